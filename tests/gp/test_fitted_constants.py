"""`fit-constants` and `linear-scaling`, whatever the types and however programs are run."""

import pytest

from tests.helpers import scheme

PRELUDE = """
(define (scale rate x) (* rate x))
(define (shift a b) (+ a b))
(define (listed rate x) (apply * (list rate x)))  ; which has no vector form
(define t (table '(x y) (map (lambda (i) (list i (+ 2 (* 3.14159 i)))) (iota 20))))
"""


def experiment(terminals, functions, parameters, metric="mse", depth=4):
    return f"""(experiment (terminals {terminals}) (functions {functions})
                 (fitness (regression t 'y '{metric}))
                 (parameters (population 100) (depth 1 2) (max-depth {depth}) {parameters})
                 (termination (generations 5)))"""


def best_program(plan):
    """As printed, once it has been seen to follow the law."""
    interpreter = scheme(f"{PRELUDE} (define best (best-program (run {plan})))")
    text = interpreter.eval("(call-with-output-string (lambda (port) (write best port)))")
    assert interpreter.eval(f"((lambda (x) {text}) 30)") == pytest.approx(2 + 30 * 3.14159, 1e-5)
    return text


@pytest.mark.parametrize("metric", ["mse", "sae"])
@pytest.mark.parametrize("product", ["scale", "listed"])
@pytest.mark.parametrize("rate", ["(random-real 1 2)", "(random-int 1 5)", "1.5"])
def test_constants_of_any_type_are_fitted_on_any_path(rate, product, metric):
    terminals = f"(x : m/s) ({rate} : flow-rate) ((random-real 0 1) : kg/s)"
    functions = f"({product} flow-rate m/s -> kg/s) (shift kg/s kg/s -> kg/s)"
    best_program(experiment(terminals, functions, "(fit-constants #t)", metric))


@pytest.mark.parametrize("fitting", ["#t", "#f"])
@pytest.mark.parametrize(
    ("variable", "function"),
    [
        ("x", "(* number flow-rate -> number)"),
        ("(x : m/s)", "(scale flow-rate m/s -> kg/s)"),
        ("(x : m/s)", "(listed flow-rate m/s -> kg/s)"),
        ("(x : m/s)", "(+ m/s flow-rate -> kg/s)"),
    ],
)
def test_a_scaled_program_is_one_of_its_experiments(variable, function, fitting):
    terminals = f"{variable} ((random-real 1 2) : flow-rate)"
    scaling = f"(linear-scaling #t) (fit-constants {fitting})"
    text = best_program(experiment(terminals, function, scaling))
    best_program(experiment(terminals, function, f"{scaling} (start-with '{text})", depth=6))
