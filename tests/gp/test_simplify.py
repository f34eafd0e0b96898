"""A simplified program has the values of the one that it came from."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.formulas.algebra.simplify import Builder, simplify
from gp.formulas.models.encoding import Input
from gp.formulas.models.model import Model
from sexpr import Symbol
from sexpr.values.printer import write
from tests.gp.shaping import FUNCTIONS, SCHEME, box, formulas, parse, tame_rows, values
from tests.helpers import operators

BOX = box()
WITHOUT_EXPT = box(FUNCTIONS.removesuffix(" expt"))
INPUTS = [Input(Symbol("x"), "x"), Input(Symbol("y"), "y")]


@given(st.integers())
def test_simplifying_respects_the_protected_operators(seed):
    arithmetic = SCHEME.eval(
        "(experiment (terminals x y 0.0 1.0 -2.0) (functions (+ _ _) (- _ _) (* _ _) (% _ _) (square _) (abs _))"
        " (fitness tree-size))"
    )
    program = operators(arithmetic, seed, 15).program(2, 3)
    simpler = simplify(program, Builder(arithmetic.primitives))
    assert simpler.size <= program.size
    exact = np.array([[x, y] for x in (0.0, -1.0, 0.5, 2.0) for y in (0.0, -2.0, 1.0, 4.0)]).T
    before, after = (
        SCHEME.do(lambda p=p: Model("z", INPUTS, p.datum).predict(exact))
        for p in (program, simpler)
    )
    np.testing.assert_allclose(after, before, atol=1e-9, err_msg=f"{program} {simpler}")


@pytest.mark.parametrize(
    ("program", "simpler"),
    [
        ("(% x x)", "(% x x)"),
        ("(% (* x x) x)", "x"),
        ("(% x 0)", "0.0"),
        ("(+ (* x 2) (- x (* y 0)))", "(* 3.0 x)"),
        ("(* (% x y) y)", "(% (* x y) y)"),
    ],
)
def test_simplifications(program, simpler):
    assert SCHEME.eval(f"(equal? (simplify '{program}) '{simpler})")


@given(formulas)
def test_simplifying_keeps_the_values_within_the_bounds(text):
    program = parse(BOX, text)
    simpler, rows = BOX.simplified(program), tame_rows(BOX, program)
    assert simpler.size <= program.size
    before, after = (values(BOX, p.datum)[rows] for p in (program, simpler))
    np.testing.assert_allclose(after, before, rtol=1e-7, atol=1e-7, err_msg=str(simpler))


@pytest.mark.parametrize(
    ("program", "simpler"),
    [
        ("(exp (* 0.75 (safe-log x)))", "(expt x 0.75)"),
        ("(exp (+ z (* -0.75 (safe-log x))))", "(* (expt x -0.75) (exp z))"),
        ("(square (square x))", "(expt x 4.0)"),
        ("(* t (square t))", "(expt t 3.0)"),
        ("(expt z 1.0)", "z"),
        ("(expt z 2.0)", "(square z)"),
        ("(expt x 0.5)", "(safe-sqrt x)"),
        ("(* y (expt x -1.0))", "(% y x)"),
        ("(* x (safe-sqrt x))", "(expt x 1.5)"),
        ("(* 3.0 (expt (* 4.0 x) 1.5))", "(* 24.0 (expt x 1.5))"),
        ("(% (expt x 0.3) (expt y 0.3))", "(expt (% x y) 0.3)"),
        ("(- (square (safe-sqrt (+ x y))) y)", "x"),
        ("(* 2.0 (exp (+ z 1.0)))", f"(* {2 * math.e} (exp z))"),
        ("(safe-log (exp (+ z 1.0)))", "(+ z 1.0)"),
        ("(safe-sqrt (* -1.0 (square y)))", "y"),
        ("(* (exp z) (exp x))", "(exp (+ z x))"),
        ("(% y (exp (* 0.3 t)))", "(* y (exp (* -0.3 t)))"),
    ],
)
def test_powers_are_gathered(program, simpler):
    assert write(BOX.simplified(parse(BOX, program)).datum) == simpler


@pytest.mark.parametrize(
    "program",
    [
        "(square (square z))",
        "(exp (* 0.75 (safe-log t)))",
        "(* z (safe-sqrt z))",
        "(* 2.0 (exp (- y 1000.0)))",
    ],
)
def test_what_the_bounds_do_not_allow_is_left(program):
    assert write(BOX.simplified(parse(BOX, program)).datum) == program


def test_expt_is_not_brought_in():
    program = parse(WITHOUT_EXPT, "(+ (* 1.0 (exp (* 0.75 (safe-log x)))) (square (square y)))")
    simpler = "(+ (exp (* 0.75 (safe-log x))) (square (square y)))"
    assert write(WITHOUT_EXPT.simplified(program).datum) == simpler
