"""A misspelt name is named, with its place, and is told from a candidate's failure."""

import math
import pickle

import pytest

import gp
from sexpr import Interpreter, SchemeError, report
from sexpr.values.errors import where

RUN = """(run (experiment (terminals x y) (functions (+ _ _) (damp _)) (fitness fit)
  (parameters (population 40) (seed 1)) (termination (generations 2))))"""
JUDGES = [
    "((program->procedure p) 1. 2.)",
    "(eval-with-bindings ((x 1.) (y 2.) (damp damp)) p)",
    "((eval `(lambda (x y) ,p) (interaction-environment)) 1. 2.)",
    "(eval `(let ((x 1.) (y 2.)) ,p) (interaction-environment))",
]


def raised(text, scheme=None):
    with pytest.raises(SchemeError) as caught:
        (scheme or gp.Interpreter()).eval(text, "job.scm")
    return caught.value


@pytest.mark.parametrize(
    "text",
    [
        "lenght",
        "(lenght 1)",
        "(display (lenght 1))",
        "(define (f x) (+ 1 (lenght x))) (f 2)",
        "(define (f x) (lenght x)) (f 2)",
        "(if (lenght) 1 2)",
        "(if (not lenght) 1 2)",
        "(begin lenght 1)",
        "(car lenght)",
        "(+ 1 2 lenght)",
        "(set! lenght 1)",
        "(list (lenght" + " 1" * 40 + "))",
        "(map lenght '(1))",
        "(do ((i 0 (lenght i))) (#f))",
        "(cond (1 => lenght))",
        "`(1 ,@(lenght))",
        "(force (delay (list (lenght))))",
        "(guard (e ((string? e) 0)) (list (lenght)))",
        "(guard (e (#t (list (lenght)))) (raise 1))",
        "(define-syntax m (syntax-rules () ((_ a) (list (lenght a))))) (m 1)",
        "(define-syntax m (syntax-rules () ((_) lenght))) (m)",
        "(define-syntax m (syntax-rules () ((_) (set! lenght 1)))) (m)",
        "(eval '(list (lenght 1)) (interaction-environment))",
        "(sandbox-eval '(list (lenght 1)))",
        "(define (f) (list (lenght))) (eval-with-bindings ((f f)) (list 'f))",
        "(define-library (a) (import (scheme base)) (export f) (begin (define (f) (- (lenght)))))"
        " (import (a)) (f)",
    ],
)
def test_an_unbound_name_is_named_where_it_stands(text):
    error, place = raised(text), f"job.scm:1:{text.index('lenght') + 1}"
    for copy in (error, pickle.loads(pickle.dumps(error))):
        assert report(copy).startswith(f"{place}: error: unbound variable: lenght")
        assert "Did you mean length" in report(copy)
        assert copy.is_mistake
        assert where(copy) == place


@pytest.mark.parametrize("datum", ["(list 'lenght 1)", "(list '- (list 'lenght 1 2))", "'lenght"])
@pytest.mark.parametrize("evaluate", ["eval", "sandbox-eval"])
def test_an_unbound_name_in_made_code_has_the_place_of_its_eval(evaluate, datum):
    text = report(raised(f"(list ({evaluate} {datum}))"))
    assert text.startswith("job.scm:1:7: error: unbound variable: lenght")
    assert "Did you mean length" in text


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize(
    "damp",
    [
        "(define (damp a) (* a y))",
        "(define (damp a) (- (y a)))",
        "(define (damp a) (guard (e (#t (raise e))) y))",
        "(eval (list 'define (list 'damp 'a) 'factr))",
    ],
)
def test_an_unbound_name_in_a_primitive_stops_the_run(damp, judge):
    error = raised(f"{damp} (define (fit p) {judge}) {RUN}")
    assert "unbound variable" in str(error)
    assert "every program" not in report(error)


@pytest.mark.parametrize("judge", [JUDGES[0], *JUDGES[2:]])
def test_an_unbound_name_in_a_macro_primitive_stops_the_run(judge):
    damp = "(define-syntax damp (syntax-rules () ((_ a) (* a y))))"
    assert where(raised(f"{damp}\n(define (fit p) {judge}) {RUN}")) == "job.scm:1:50"


@pytest.mark.parametrize(
    "judge", ["(eval-with-bindings ((x 1.) (damp -)) p)", "((eval `(lambda (x) ,p)) 1.)"]
)
def test_a_candidate_with_an_unbound_name_of_its_own_only_fails(judge):
    text = f"(define (damp a) a) (define (fit p) {judge}) (best-fitness {RUN})"
    assert math.isfinite(gp.Interpreter().eval(text))


@pytest.mark.parametrize("call", ["(list 'f 1)", "(list '- (list 'f 1))", "'(let () (f 1))"])
def test_an_error_in_a_granted_procedure_is_placed_in_it(call):
    error = raised(f"(define (f x)\n (car x))\n(eval-with-bindings ((f f)) {call})")
    assert (where(error), error.is_mistake) == ("job.scm:2:2", False)


def misspelt():
    return factr  # noqa: F821


def unimported():
    import no_such_module  # noqa: F401


def unexported():
    return math.sine(1)


def dividing():
    return 1 / 0


def unattributed():
    return (1).real_part


@pytest.mark.parametrize(
    ("function", "kind", "is_mistake"),
    [
        (misspelt, "NameError", True),
        (unimported, "ModuleNotFoundError", True),
        (unexported, "AttributeError", True),
        (dividing, "ZeroDivisionError", False),
        (unattributed, "AttributeError", False),
    ],
)
def test_a_python_exception_keeps_its_type_and_line(function, kind, is_mistake):
    scheme = Interpreter()
    scheme["f"] = function
    error = raised("(eval-with-bindings ((f f)) '(f))", scheme)
    line = f"test_mistakes.py:{function.__code__.co_firstlineno + 1}"
    assert str(error).startswith(f"{function.__name__}: {kind}: ")
    assert line in report(error)
    assert (where(error), error.is_mistake) == (line, is_mistake)
    assert error.from_candidate is not is_mistake
