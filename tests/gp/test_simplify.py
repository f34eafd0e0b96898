"""A simplified program has the values of the one that it came from."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.formulas.encoding import Input
from gp.formulas.models import Model
from gp.formulas.simplify import Builder, simplify
from sexpr import Symbol
from tests.helpers import operators, scheme

SCHEME = scheme()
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
