"""The fast paths over rows, against the Scheme evaluator."""

import itertools
import math
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.engine.scoring import score
from gp.evaluation import gradient, kernel, operations
from gp.evaluation.algebras import INTERVALS, Calculator
from gp.evaluation.arrays import ARRAYS
from gp.evaluation.intervals import POLE
from gp.evaluation.lowering import Routines
from gp.evaluation.vectorised import Vectorised, padded
from gp.fitness.constants import Tuner
from gp.fitness.rows import Data
from gp.fitness.scores import Scores
from gp.native import sources
from gp.programs.types import NUMBER
from sexpr import Symbol, read
from sexpr.runtime.calls import invoke
from tests.gp.expressions import every_operation, expression
from tests.helpers import POINTS, operators, pooled, printed, scheme

SCHEME = scheme("""
(define (koza-divide a b) (if (zero? b) 1.0 (/ a b)))
(define weights '(3.0 -2.0 0.5))
(define (horner x) (fold (lambda (w total) (+ w (* x total))) 0.0 weights))
(define (clip x) (let ((y x)) (when (> y 2.0) (set! y 2.0)) (cond ((< -1 y 1) 0.0) (else y))))
(define-syntax either (syntax-rules () ((_ a b) (if (or (nan? a) (negative? a)) b a))))
(define (implies a b) (or (not a) b))""")
EXACT = """(+ _ _) (- _ _) (* _ _) (% _ _) (/ _ _) (- _) (abs _) (min _ _) (max _ _) (square _) (sqrt _) (safe-sqrt _)
  (if _ _ _) (< _ _) (>= _ _) (= _ _) (and _ _) (or _ _) (not _) (floor _) (round _) (+ _ _ _)
  (koza-divide _ _) (horner _) (clip _) (either _ _)"""
ROUNDED = ["exp", "log", "safe-log", "sin", "cos", "tanh", "tan", "asin", "atan", "sinh"]
SPECIAL = [0.0, -0.0, 1.0, -2.5, 5e-324, 1e-200, 1e308, -1e200, math.inf, -math.inf, math.nan]
X, Y = Symbol("x"), Symbol("y")


def prepared(functions):
    experiment = SCHEME.eval(
        f"(experiment (terminals x y 0.0 random-real) (functions {functions}) (fitness tree-size))"
    )
    return experiment, SCHEME.do(
        lambda: Routines(experiment.primitives, experiment.callables, NUMBER)
    )


def by_scheme(experiment, program, inputs):
    def values():
        procedure = experiment.callables.procedure(program)
        return np.array([invoke(procedure, *row) for row in inputs.T.tolist()], float)

    return SCHEME.do(values)


ARITHMETIC, ROUTINES = prepared(EXACT)
ELEMENTARY, ELEMENTARY_ROUTINES = prepared(" ".join(f"({name} _)" for name in ROUNDED))


@every_operation
def test_an_operations_record_agrees_with_its_built_in(operation):
    name = f"with-{operation.name}"
    SCHEME.eval(f"(define ({name} x y) {expression(operation)})")
    experiment, routines = prepared(f"({name} _ _) (+ _ _)")
    program = experiment.primitives.parse(read(f"({name} x y)"))
    assert operation.name in [step.operation for step in routines.routine(program.op).steps]

    ordinary = np.random.default_rng(0).uniform(-3, 3, (2, 400))
    inputs = np.hstack([ordinary, np.array(list(itertools.product(SPECIAL, repeat=2))).T])
    wanted = by_scheme(experiment, program, inputs)
    [native] = Vectorised(routines, inputs).values(*pooled(experiment.primitives, [program]))
    with np.errstate(all="ignore"):
        plain = Calculator(routines, ARRAYS, {X: inputs[0], Y: inputs[1]}).value(program)
    np.testing.assert_allclose(native, wanted, rtol=1e-15, atol=1e-323, err_msg="kernel")
    np.testing.assert_allclose(plain, wanted, rtol=1e-15, atol=1e-323, err_msg="numpy")

    tuner = Tuner(routines, Data(ordinary, ordinary[0], np.ones(400)))
    shifted = experiment.primitives.parse(read(f"(+ ({name} (+ x 0.0) (+ y 0.0)) 0.0)"))
    tape = tuner.tape([shifted])
    [values], slopes = tuner.evaluate(tape, tape.start)
    defined = np.isfinite(values)
    assert defined.sum() > 100
    for step, slope in zip(1e-7 * np.eye(3), slopes, strict=True):
        [above], [below] = tuner.evaluate(tape, step)[0], tuner.evaluate(tape, -step)[0]
        differences = (above[defined] - below[defined]) / 2e-7
        np.testing.assert_allclose(slope[defined], differences, rtol=1e-4, atol=1e-5)

    bounded = 0
    for corner, width in zip(ordinary.T, itertools.cycle([0.01, 0.5, 4.0])):
        box = {X: (corner[0], corner[0] + width), Y: (corner[1], corner[1] + width)}
        low, high = bounds = Calculator(routines, INTERVALS, box).value(program)
        if bounds is not POLE:
            grid = dict(zip(box, np.meshgrid(*[np.linspace(*box[v], 9) for v in box]), strict=True))
            inside = Calculator(routines, ARRAYS, grid).value(program)
            margin = 1e-9 * (1 + np.abs(inside))
            assert (low - margin <= inside).all() and (inside <= high + margin).all(), box
            bounded += 1
    assert bounded > 50


def test_a_change_to_a_record_outdates_the_compiled_code(monkeypatch):
    functions = kernel.run.py_func, gradient.differentiate.py_func
    before, text_digest = [*map(sources.sources_digest, functions)], sources._text_digest
    monkeypatch.setattr(
        sources, "_text_digest", lambda module: "" if module is operations else text_digest(module)
    )
    assert not set(before) & set(map(sources.sources_digest, functions))


def test_the_records_need_no_slow_library():
    source = "import sys, gp.evaluation.lowering; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", source], text=True).split()
    assert "gp.evaluation.operations" in loaded
    assert not {"numpy", "numba", "sympy"} & set(loaded)


@given(st.integers(), st.lists(st.floats(), max_size=3))
def test_the_kernel_and_numpy_give_what_scheme_gives(seed, numbers):
    random = Random(seed)
    make = operators(ARITHMETIC, seed, 40)
    programs = [make.program(0, 3) for _ in range(4)]
    programs += [make.vary("crossover", *random.sample(programs, 2)) for _ in range(4)]
    inputs = np.array(list(itertools.product(random.sample(SPECIAL, 5) + numbers, repeat=2))).T
    rows = pooled(ARITHMETIC.primitives, programs)
    calculator = Calculator(ROUTINES, ARRAYS, {X: inputs[0], Y: inputs[1]})
    with np.errstate(all="ignore"):
        native, shared = (
            Vectorised(ROUTINES, inputs).values(*rows),
            calculator.shared_values(*rows),
        )
        for program, *others in zip(
            programs, native, shared, map(calculator.value, programs), strict=True
        ):
            wanted = by_scheme(ARITHMETIC, program, inputs)
            for values in others:
                np.testing.assert_array_equal(
                    np.broadcast_to(values, wanted.shape), wanted, repr(program)
                )


@pytest.mark.parametrize("name", ROUNDED)
def test_elementary_functions_are_within_four_ulp_everywhere(name):
    generator = np.random.default_rng(1)
    hard = [
        709.78,
        709.79,
        -745.1,
        -745.2,
        2.0**47,
        1e22,
        1 + 2e-16,
        1 - 1e-16,
    ]
    x = np.concatenate([
        generator.integers(0, 2**64, 20_000, np.uint64).view(float), generator.uniform(-750, 750, 5000),
        generator.normal(0, 2, 10_000), 10 ** generator.uniform(5, 18, 5000),
        np.arange(2000) * (np.pi / 2), SPECIAL, hard,
    ])  # fmt: skip
    inputs, program = np.array([x, x]), ELEMENTARY.primitives.parse(read(f"({name} x)"))
    [got], wanted = (
        Vectorised(ELEMENTARY_ROUTINES, inputs).values(*pooled(ELEMENTARY.primitives, [program])),
        by_scheme(ELEMENTARY, program, inputs),
    )
    finite = np.isfinite(wanted)
    np.testing.assert_array_equal(got[~finite], wanted[~finite])
    assert (np.abs(got[finite] - wanted[finite]) / np.spacing(np.abs(wanted[finite]))).max() <= 4


def test_the_double_that_is_nearest_a_multiple_of_half_pi():
    """The C library itself may be several ulp out here."""
    inputs, program = np.full((2, 1), 6381956970095103 * 2.0**797), read("(cos x)")
    vectorised = Vectorised(ELEMENTARY_ROUTINES, inputs)
    [[cosine]] = vectorised.values(
        *pooled(ELEMENTARY.primitives, [ELEMENTARY.primitives.parse(program)])
    )
    assert cosine == pytest.approx(-4.687165924254628e-19, rel=5e-16, abs=0)


@given(st.integers(1, 700), st.booleans())
def test_the_kernels_errors_are_weighted_sums(rows, squared):
    x, y, targets, weights = np.random.default_rng(rows).uniform(0, 1, (4, rows))
    program = ARITHMETIC.primitives.parse(read("(% x y)"))
    vectorised = Vectorised(ROUTINES, np.array([x, y]))
    [error] = vectorised.errors(
        *pooled(ARITHMETIC.primitives, [program]),
        padded(targets),
        padded(weights, "constant"),
        squared,
    )
    assert error == pytest.approx(weights @ np.abs(x / y - targets) ** (1 + squared), rel=1e-12)


SMOOTH, SMOOTH_ROUTINES = prepared(
    "(+ _ _) (- _ _) (* _ _) (% _ _) (square _) (safe-sqrt _) (safe-log _) (exp _) (sin _) (cos _)"
    " (tanh _) (abs _) (max _ _) (atan _) (koza-divide _ _)"
)


@given(st.integers(0))
def test_derivatives_match_differences_and_intervals_hold_the_values(seed):
    program = operators(SMOOTH, seed).program(1, 3)
    inputs = np.random.default_rng(seed).uniform(0.5, 2, (2, 300))
    tuner = Tuner(SMOOTH_ROUTINES, Data(inputs, inputs[0], np.ones(300)))
    tape = tuner.tape([program])
    [values], slopes = tuner.evaluate(tape, tape.start)
    low, high = Calculator(SMOOTH_ROUTINES, INTERVALS, {X: (0.5, 2.0), Y: (0.5, 2.0)}).value(
        program
    )
    with np.errstate(all="ignore"):
        assert not (
            (values < low - 1e-9 * (1 + abs(low))) | (values > high + 1e-9 * (1 + abs(high)))
        ).any()
        for k in np.flatnonzero(tape.start) if np.abs(values).max() < 1e4 else ():
            step = 1e-7 * np.eye(len(tape.start))[k]
            above, below = (
                tuner.evaluate(tape, tape.start + sign * step)[0][0] for sign in (1, -1)
            )
            assert (
                np.isclose((above - below) / 2e-7, slopes[k], rtol=1e-3, atol=1e-3).mean() > 0.9
            ), program


@given(
    st.integers(),
    st.sampled_from(["", "(adfs (f p q) (g p q r))"]),
    st.sampled_from(["a", "a b c", "a b c d e h i"]),
    st.booleans(),
)
def test_bit_parallel_scores_are_those_of_each_case_in_turn(seed, adfs, names, compiled):
    experiment = SCHEME.eval(f"""(experiment (terminals {names} #t) {adfs} (fitness (truth-table xor))
        (functions (and _ _) (or _ _) (not _) (if _ _ _) (nand _ _) (nor _ _) (xor _ _) (implies _ _) (eq? _ _)))""")
    programs = [operators(experiment, seed + k, 60).program(0, 3) for k in range(4)]

    def compare():
        scorer = experiment.fitness.scorer(experiment)
        assert scorer.explain().path == "bits"
        scorer.run.compiled, scores = compiled, Scores(scorer.scale)
        scorer.score(*pooled(experiment.primitives, programs), 0, scores)
        assert list(scores) == [score(experiment, program) for program in programs]

    SCHEME.do(compare)


@pytest.mark.parametrize(
    ("definition", "path", "detail"),
    [
        ("(define (% a b) (if (zero? b) 1 (/ a b)))", "kernel", ""),
        ("(define (% a b)\n  (display a) 1)", "plain", "display has effects, at test.scm:2:3"),
        ("(define n 0) (define (% a b) (set! n a) 1)", "plain", "assigns a shared variable"),
        ("(define (% a b) (if (> a 1) (% (- a 1) b) 1))", "plain", "depends on its operands"),
    ],
)
def test_primitives_go_by_their_bindings(definition, path, detail):
    run = scheme(f"""{definition} {POINTS}
        (define e (experiment (terminals x) (functions (% _ _)) (fitness (regression points 'y))
                              (parameters (population 5000))))""")
    assert run.eval("(explain e)") is Symbol(path)
    assert detail in printed(run)
    assert run.eval("(score e '(% x 0))") == 1 / (1 + 862 + 14 + 437 + 7189 + 40307 - 5)
