"""Whatever a program or its host does wrong, the outcome is a `SchemeError` that says what."""

import io
import itertools
import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from sexpr import Interpreter, SchemeError, Symbol, report, write
from sexpr.builtins.standard import is_public
from sexpr.runtime.calls import accepts, invoke
from sexpr.syntax.registry import SYSTEM
from sexpr.values.environment import Global

ODD_VALUES = """(list 0 -1 2 (expt 10 400) 1/2 1.5 +inf.0 +nan.0 #t #f '() 'a #\\a (if #f #f)
  (string) (string #\\a #\\x0) (list 1 2) (cons 1 2) (list (list 'a 1)) (vector) (vector 1 2)
  (bytevector 255) car (lambda arguments #t) (eof-object) (delay 1) (make-hash-table)
  (make-environment) (make-random-source) (make-parameter 1) (open-input-string "(")
  (open-output-string) (let ((port (open-output-string))) (close-port port) port)
  (guard (e (#t e)) (car 1)) (values 1 2))"""
# These leave, or run for as long as their arguments rightly say.
SKIPPED = {"exit", "emergency-exit", "unfold", "unfold-right", "bitwise-unfold"}


def test_no_built_in_fails_in_pythons_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", None)
    scheme, chance, complaints = Interpreter(output=io.StringIO()), random.Random(1), []
    fresh = scheme.eval(f"(lambda () (list->vector {ODD_VALUES}))").procedure
    for name in sorted(set(filter(is_public, SYSTEM.names())) - SKIPPED):
        binding = SYSTEM.find(Symbol(name))
        if not (isinstance(binding, Global) and callable(binding.value)):
            continue
        values = scheme.do(lambda: invoke(fresh)).items
        counts = [count for count in range(6) if accepts(binding.value, count)]
        for count in itertools.islice(itertools.cycle(counts), 40):
            call = binding.value, *chance.choices(values, k=count)
            try:
                scheme.do(lambda call=call: write(invoke(*call)))
            except SchemeError as error:
                if "internal error" in report(error):
                    complaints.append(f"{name}: {error}")
    assert complaints == []


def closed():
    stream = io.TextIOWrapper(io.BytesIO())
    stream.close()
    return stream


@pytest.mark.parametrize("stream", [None, closed()])
def test_without_standard_streams_input_is_empty_and_output_is_an_error(monkeypatch, stream):
    for name in ("stdin", "stdout", "stderr"):
        monkeypatch.setattr(sys, name, stream)
    scheme = Interpreter()
    assert scheme.eval("(map eof-object? (list (read) (read-line) (peek-char)))") == [True] * 3
    assert scheme.eval("(char-ready?)") is True
    for text in ("(display 1)", "(flush-output-port)", "(newline (current-error-port))"):
        assert scheme.eval(f"(guard (e ((file-error? e) #t)) {text})") is True
        with pytest.raises(SchemeError, match=r"cannot write to standard \w+: it is closed"):
            scheme.eval(text)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
@pytest.mark.parametrize("ending", ["", "(close-port port)", "(flush-output-port port)", "(exit)"])
def test_a_full_disk_is_told_once(ending):
    scheme = Interpreter()
    with pytest.raises(SchemeError, match="cannot write to /dev/full: No space left"):
        scheme.eval(f'(define port (open-output-file "/dev/full")) (display 1 port) {ending}')
    assert scheme.eval("(+ 1 2)") == 3


# In a process of its own, as the failure would be a crash.
ENDLESS = """
import functools, threading, gp, sexpr

class Loop:
    def __repr__(self): return repr(self)
    def __lt__(self, other): return [self, self].sort()
    def __getattr__(self, name): return self.other

@functools.cache
def cached(n=0): return cached(n + 1)
def keyed(_=0): return sorted([1], key=keyed)
def plain(): return plain()
def generated(): return sum(generated() for _ in [1])
def nested():
    inner = sexpr.Interpreter()
    inner["again"] = nested
    return inner.eval("(again)")

def attempts():
    scheme = gp.Interpreter()
    scheme["call"] = lambda f: sorted([1], key=lambda _: f())
    texts = ["(define (g) (+ 1 (call g))) (g)"]
    loops = [lambda: repr(Loop()), lambda: Loop() < Loop(), lambda: Loop().x]
    for number, function in enumerate([*loops, cached, keyed, plain, generated, nested]):
        scheme[f"f{number}"] = function
        texts += [f"(f{number})", f"(eval-with-bindings ((f f{number})) '(f))"]
    texts.append("(define t (make-hash-table eq? hash)) (define (h x) (hash-table-set! t x 1))"
                 "(set! t (make-hash-table (lambda (a b) #t) h)) (eval-with-bindings ((h h)) '(h 1))")
    texts.append("(define e (experiment (terminals x) (functions (+ _ _)) (fitness (lambda (p) (run e)))"
                 "(parameters (population 2) (native #f)) (termination (generations 0)))) (run e)")
    for text in texts:
        try:
            scheme.eval(text)
        except sexpr.SchemeError as error:
            print(error.kind in ("depth", "limit") or error)
    scheme["loop"] = Loop()

attempts()
thread = threading.Thread(target=attempts)
thread.start()
thread.join()
"""


def test_endless_recursion_in_a_callback_is_an_error_on_any_thread():
    done = subprocess.run([sys.executable, "-c", ENDLESS], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == ["True"] * 38


def depth(n):
    return n and 1 + depth(n - 1)


DEEP = "(define (deep n then) (if (= n 0) (then) (+ 1 (deep (- n 1) then))))"


def test_scheme_and_its_callbacks_each_keep_their_depth():
    scheme = Interpreter()
    scheme["depth"], scheme["call"] = depth, lambda f: f()
    inner = "(deep 400000 (lambda () (depth 700)))"
    assert scheme.eval(f"{DEEP} (deep 600000 (lambda () (call (lambda () {inner}))))") == 1_000_700
    assert scheme.eval("(define (g n) (if (= n 0) 0 (call (lambda () (g (- n 1)))))) (g 150)") == 0


def test_a_callback_has_the_limit_that_the_host_set():
    scheme, limit = Interpreter(), sys.getrecursionlimit()
    scheme["depth"] = depth
    with pytest.raises(SchemeError, match=r"too deep for Python's limit .* test_robustness.py:"):
        scheme.eval(f"(depth {limit})")
    sys.setrecursionlimit(200_000)
    try:
        assert scheme.eval("(depth 150000)") == 150_000
    finally:
        sys.setrecursionlimit(limit)


def test_one_threads_depth_is_no_other_threads_business():
    scheme, found = Interpreter(), []

    def elsewhere():
        found.append(Interpreter().eval(f"{DEEP} (deep 100000 (lambda () 0))"))
        with pytest.raises(RecursionError):
            depth(100_000)
        found.append("limited")

    def wait():
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        return 0

    scheme["wait"] = wait
    assert scheme.eval(f"{DEEP} (deep 100000 wait)") == 100_000
    assert found == [100_000, "limited"]


def test_an_error_that_is_among_its_own_irritants_can_be_shown():
    text = """(define v (vector 0))
        (vector-set! v 0 (guard (e (#t e)) (error "oh" v)))
        (call-with-output-string (lambda (port) (write v port)))"""
    assert Interpreter().eval(text) == "#(#<error oh #(#<error oh ...>)>)"
