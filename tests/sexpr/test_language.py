import io
from pathlib import Path

import pytest

from sexpr import Interpreter, SchemeError, Symbol, read, report, write
from sexpr.builtins.standard import LIBRARIES
from sexpr.syntax.registry import SYSTEM

HERE = Path(__file__).parent
HARNESS = """
(define-syntax test
  (syntax-rules ()
    ((_ expected expression)
     (let ((got (guard (e (#t e)) expression)))
       (note (equal? got expected) 'expression got)))))
(define-syntax test-error
  (syntax-rules ()
    ((_ expression) (note (guard (e (#t #t)) expression #f) 'expression "no error"))))
(define (note passed? expression got)
  (record passed? (with-output-to-string (lambda () (write (list expression 'gave got))))))
"""


@pytest.mark.parametrize("path", sorted(HERE.glob("cases/*.scm")), ids=lambda path: path.stem)
def test_a_program_prints_what_other_schemes_print(path):
    output = io.StringIO()
    Interpreter(output=output).load(path)
    assert output.getvalue() == path.with_suffix(".out").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", sorted(HERE.glob("language/*.scm")), ids=lambda path: path.stem)
def test_expressions_have_their_values(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scheme, results = Interpreter(), []
    scheme["record"] = lambda passed, text: results.append((passed, text))
    scheme.eval(HARNESS)
    scheme.load(path)
    assert len(results) > 20
    assert [text for passed, text in results if not passed] == []


def test_every_exported_name_is_bound_and_compiles():
    names = {name for library in LIBRARIES.values() for name in library.split()}
    assert [n for n in names | set(SYSTEM.names()) if SYSTEM.find(Symbol(n)) is None] == []


def failure(text):
    with pytest.raises(SchemeError) as caught:
        Interpreter().eval(text, "test.scm")
    return report(caught.value)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("(car 5)", "1:1: error: car: expected a pair, got 5"),
        ("(define (f x)\n  (+ 1 (* x 2)))\n(f 'a)", "2:8: error: *: expected a number, got a"),
        ("(vector-ref (vector 1) 3)", "1:1: error: vector-ref: index out of range for length 1: 3"),
        ("(define (f a) a)\n(define (g) (f 1 2))\n(g)", "2:13: error: f takes 1 argument, but"),
        ("(list 1 (5 2))", "1:9: error: not a procedure: 5"),
        ("(list 1 nothing)", "1:9: error: unbound variable: nothing"),
        ("(string-length 'a)", "1:1: error: string-length: expected a string, got a"),
        ("(list (map car '(1)))", "1:7: error: car: expected a pair, got 1"),
        ("(define (f)\n  (let ((x 1)\n x)", "2:3: error: this bracket is never closed"),
        ("(let ((x)) x)", "1:7: error: let: expected (let [name]"),
        ("(a]", "1:3: error: expected ) for the bracket at test.scm:1:1"),
        ("(raise 'up)", "1:1: error: uncaught exception: up"),
        ('(error "no good:" "text" 2)', '1:1: error: no good: "text" 2'),
        ("(/ 1 0)", "1:1: error: /: division by zero"),
        ("(import (no such))", "1:9: error: import: there is no library (no such)"),
        ('(open-output-file "no/such/folder")', "1:1: error: open-output-file: No such file"),
    ],
)
def test_an_error_gives_its_place_and_the_offending_value(text, start):
    assert failure(text).startswith(f"test.scm:{start}")


def test_an_error_shows_the_line_and_the_callers():
    assert failure(
        "(define (f x) (car x))\n(define (g) (list (f 1)))\n(list (g))"
    ).splitlines() == [
        "test.scm:1:15: error: car: expected a pair, got 1",
        "    (define (f x) (car x))",
        "                  ^",
        "  in f, at test.scm:1:15",
        "  in g, at test.scm:2:19",
        "  at test.scm:3:7",
    ]


def test_an_unbound_name_suggests_near_ones():
    assert "Did you mean if?" in failure("(IF 1 2 3)")
    assert "--fold-case" in failure("(IF 1 2 3)")
    assert "vector-ref" in failure("(vectr-ref 1 2)")


def test_a_built_in_redefined_later_in_the_file_is_not_inlined_earlier():
    assert Interpreter().eval("(define (f) (square 3)) (define (square x) 'mine) (f)") is read(
        "mine"
    )


def test_files_are_found_beside_the_one_that_names_them(tmp_path):
    (tmp_path / "lib" / "my").mkdir(parents=True)
    (tmp_path / "main.scm").write_bytes(b'\xef\xbb\xbf(load "lib/a.scm")\r\n(list a b (c))\r\n')
    (tmp_path / "lib" / "a.scm").write_text('(import (my tools)) (define a 1) (include "b.scm")')
    (tmp_path / "lib" / "b.scm").write_text("(define b 2)")
    (tmp_path / "lib" / "my" / "tools.sld").write_text(
        "(define-library (my tools) (import (scheme base)) (export (rename three c))"
        " (begin (define (three) 3)))"
    )
    assert Interpreter().load(tmp_path / "main.scm") == [1, 2, 3]


@pytest.mark.parametrize("form", ["load", "include"])
def test_a_file_that_loads_itself_is_refused(tmp_path, form):
    (tmp_path / "a.scm").write_text(f'({form} "a.scm")')
    with pytest.raises(SchemeError, match="without end"):
        Interpreter().load(tmp_path / "a.scm")


def test_code_nested_past_the_limit_is_refused():
    assert Interpreter().eval("(+ 1 " * 20_000 + "0" + ")" * 20_000) == 20_000
    assert "more than 50,000 deep" in failure("(+ 1 " * 60_000 + "0" + ")" * 60_000)
    assert write(read("(" * 100_000 + ")" * 100_000)) == "(" * 100_000 + ")" * 100_000
