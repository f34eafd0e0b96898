"""A redefinition reaches everything that uses the name, however that was compiled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gp
from gp.engine.transport import wrap
from sexpr import Interpreter, SchemeError, report, write
from sexpr.compile.evaluator import run_source
from sexpr.compile.inlining import INLINES
from sexpr.values.places import Source
from tests.generated import ATOMS, CALLS, FORMS, programs

MINE = "(lambda arguments 7)"
WAYS = [
    f"(define car {MINE})",
    f"(set! car {MINE})",
    f"(eval '(set! car {MINE}) (interaction-environment))",
    f"(eval (list 'define 'car '{MINE}))",
    f"(environment-define! (interaction-environment) 'car {MINE})",
    '(load "mine.scm")',
    "(from-python)",
    f"(define-syntax swap! (syntax-rules () ((_ name) (set! name {MINE})))) (swap! car)",
    "(import (scheme base)) (define (car x) 7)",
    "(define-library (mine) (import (only (scheme base) define)) (export car)"
    " (begin (define (car x) 7))) (import (mine))",
]
RUNNING = WAYS[2:7]


@pytest.fixture
def scheme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.scm").write_text("(define (car x) 7)")
    scheme = Interpreter()
    scheme["from-python"] = lambda: scheme.define("car", lambda x: 7)
    return scheme


def typed(scheme, *forms):
    return [scheme.eval(form) for form in forms][-1]


@pytest.mark.parametrize("way", WAYS)
def test_procedures_that_were_made_earlier_see_it(scheme, way):
    scheme.eval("""
      (define (plain x) (+ 0 (car x)))
      (define (maker n) (lambda (x . more) (+ n (car x))))
      (define stored (vector (maker 0)))
      (define walked (eval (list 'lambda (list 'x) (list 'car 'x))))
      (define (all)
        (let ((each (list plain (vector-ref stored 0) (maker 0) walked)))
          (append (map (lambda (f) (f '(1))) each)
                  (map (lambda (f) (eval-with-bindings ((f f)) '(f '(1)))) each))))""")
    assert scheme.eval("(all)") == [1] * 8
    assert typed(scheme, way, "(all)") == [7] * 8
    assert scheme.eval("(list (first '(1)) (assq 'a '((a))) (unzip1 '((2))))")[::2] == [1, [2]]


@pytest.mark.parametrize("way", RUNNING)
@pytest.mark.parametrize("call", ["(f '(1))", "(eval-with-bindings ((f f)) '(f '(1)))"])
@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("(let ((old (car x))) (change) (list old (car x)))", [1, 7]),
        ("(car (begin (change) x))", 7),
        ("(if (= (car x) 1) (begin (change) (f (list 2))) (car x))", 7),
        ("(change) (do ((i 0 (+ i 1)) (sum 0 (+ sum (car x)))) ((= i 3) sum))", 21),
        ("(do ((i 0 (+ i 1)) (sum 0 (+ sum (car x)))) ((= i 3) sum) (if (= i 1) (change)))", 15),
        (
            "(do ((i 0 (+ i 1)) (s 0 (+ s (do ((j 0 1)) ((= j 1) (car x)))))) ((= i 2) s) (change))",
            14,
        ),
    ],
)
def test_a_running_procedure_sees_it(scheme, way, call, body, result):
    assert typed(scheme, f"(define (change) {way}) (define (f x) {body})", call) == result


def test_a_walked_tree_sees_it_part_way_through():
    change = "(define (change) (environment-define! (interaction-environment) '+ *) 5)"
    assert typed(Interpreter(), change, "(eval (list '+ (list 'change) 2))") == 10


@pytest.mark.parametrize(("name", "count"), [*[k for k in INLINES if k[0][0] != "%"], ("+", 3)])
def test_every_inlined_call_gives_way_as_a_value_and_as_a_test(name, count):
    call = f"({name} {'x ' * count})"
    scheme = Interpreter()
    scheme["change"] = lambda: scheme.define(name, lambda *arguments: len(arguments))
    uses = f"{call} (list {call} (if {call} 1 0) (if (or {call} x) 1 0))"
    scheme.eval(f"(define (earlier x) {uses}) (define (running x) (change) {uses})")
    assert scheme.eval("(list (running #f) (earlier #f))") == [[count, 1, 1]] * 2


@settings(max_examples=60)
@given(programs(CALLS + FORMS * 2, ATOMS), st.sampled_from(["+", "-", "*", "car", "not", "<"]))
def test_it_makes_no_difference_when_a_name_was_redefined(body, name):
    def outcome(*forms):
        scheme = Interpreter()
        scheme.eval(
            f"(define (change) (environment-define! (interaction-environment) '{name} list))"
        )
        for form in forms:
            scheme.eval(form)
        try:  # under a budget, as the redefinition may have made a loop endless
            run = Source("", "(sandbox-eval '(f 3 -2) `((f . ,f)) '((steps . 5000)))")
            return write(scheme.do(lambda: run_source(run, scheme.environment)))
        except SchemeError:
            return "error"

    before = outcome("(change)", f"(define (f x y) {body})")
    assert outcome(f"(define (f x y) {body})", "(change)") == before
    assert outcome(f"(define (f x y) (change) {body})") == before


def test_a_procedure_stays_itself_and_its_loops_stay_flat():
    f = "(define f (letrec ((g (lambda (n) (if (= n 0) g (g (- n (abs 1))))))) g))"
    assert typed(Interpreter(), f, "(define (abs x) x)", "(eq? f (f 2000000))") is True


def test_an_error_after_a_redefinition_keeps_its_place():
    scheme = Interpreter()
    scheme.eval("(define (f x)\n  (list (car x)))", "f.scm")
    with pytest.raises(SchemeError) as caught:
        typed(scheme, "(define (car a b) a)", "(f 1)")
    assert report(caught.value).startswith("f.scm:2:9: error: car takes 2 arguments")


@pytest.mark.parametrize("name", ["square", "inherited", "later"])
@pytest.mark.parametrize("where", ["place", "(interaction-environment)"])
def test_an_environment_follows_its_own_definitions_and_its_parents(name, where):
    made = "(define (inherited x) 0) (define place (make-environment (interaction-environment)))"
    use = f"(define f (eval '(lambda (x) ({name} x)) place))"
    change = f"(environment-define! {where} '{name} -)"
    assert typed(Interpreter(), made, use, change, "(f 3)") == -3


def test_a_definition_in_a_child_leaves_the_parent_alone():
    made = "(define (f) (square 3)) (define place (make-environment (interaction-environment)))"
    assert typed(Interpreter(), made, "(eval '(define square -) place)", "(f)") == 9


@pytest.mark.parametrize(
    "text", ["'(lambda (x) (square x))", "(list 'lambda (list 'x) (list 'square 'x))"]
)
def test_a_kept_sandbox_follows_its_definitions(text):
    made = f"(define box (sandbox-environment)) (define f (eval {text} box)) (f 3)"
    assert typed(Interpreter(), made, "(eval '(define square -) box)", "(f 3)") == -3


def test_imports_and_definitions_replace_each_other():
    library = "(define-library (a) (import (scheme base)) (export g h) (begin (define (g) {}) (define (h) (g))))"
    scheme = Interpreter()
    assert typed(scheme, "(define (f) (g))", library.format(1), "(import (a))", "(f)") == 1
    assert typed(scheme, library.format(2), "(import (a))", "(f)") == 2
    assert typed(scheme, "(define (g) 3)", "(list (f) (h))") == [3, 2]


def test_a_copy_for_a_worker_follows_its_own_definitions():
    scheme = gp.Interpreter()
    scheme.eval("(define (f x) (square x))")
    copy = Interpreter()
    copy.environment = scheme.do(lambda: wrap(scheme.environment).unwrap())
    assert typed(copy, "(f 3)", "(define square -)", "(f 3)") == -3
    assert scheme.eval("(f 3)") == 9


@pytest.mark.parametrize("native", ["#t", "#f"])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("(define (f x) (square x))", "(define (square x) (- x))"),
        (
            "(define (g x n) (if (= n 0) x (g x 0))) (define old g) (define (f x) (old x 1))",
            "(define (g x n) (- x))",
        ),
    ],
)
def test_scores_follow_a_redefinition(earlier, later, native):
    run = f"""(best-fitness (run (experiment (terminals x) (functions (f _))
      (fitness (regression (table '(x y) '((2 -2) (3 -3))) 'y))
      (parameters (population 20) (seed 1) (native {native})) (termination (generations 1)))))"""
    assert typed(gp.Interpreter(), earlier, later, run) == 1
