"""The last pass keeps a formula's values, and writes it as a person would."""

import numpy as np
import pytest
from hypothesis import given

from gp.formulas.algebra.plain import plainly
from gp.formulas.models.typesetting import conventions, to_infix
from gp.programs.program import loose
from sexpr.values.printer import write
from tests.gp.shaping import SCHEME, box, formulas, model_of, parse, tame_rows, values

BOX = box()


def printed(text):
    model = model_of(BOX, plainly(parse(BOX, text), BOX))
    return SCHEME.do(lambda: "; ".join([to_infix(model), *conventions(model)]))


@given(formulas)
def test_a_plain_formula_has_the_same_values_and_no_more_nodes(text):
    program = parse(BOX, text)
    plain, rows = plainly(program, BOX), tame_rows(BOX, program)
    assert loose(plain).size <= program.size
    before, after = (values(BOX, datum)[rows] for datum in (program.datum, plain))
    np.testing.assert_allclose(after, before, rtol=1e-7, atol=1e-7, err_msg=write(plain))


@pytest.mark.parametrize(
    ("program", "text"),
    [
        ("(% (* x 12.0) (+ x 3.0))", "12 * x / (x + 3)"),
        ("(* (* (safe-log x) (safe-sqrt t)) (abs y))", "y * log(x) * sqrt(t)"),
        ("(safe-log (* -2.0 x))", "log(2 * x)"),
        ("(square (square z))", "z^4"),
        ("(* z (* 2.0 (square z)))", "2 * z^3"),
        ("(* (* 1.0 y) (expt x 1.0))", "y * x"),
        ("(+ x (* -1.0 y))", "x - y"),
        ("(+ (* x -1.0) 5.0)", "5 - x"),
        ("(% 2.0 (exp (* t 0.3)))", "2 * exp(-0.3 * t)"),
        ("(exp (* -1.0 (* x y)))", "exp(-x * y)"),
        ("(square (- 5.0 z))", "(z - 5)^2"),
        ("(% y (- y 1.5))", "y / (y - 1.5)"),
        ("(safe-sqrt (- y 1.5))", "sqrt(abs(y - 1.5))"),
        ("(% (safe-log x) z)", "log(x) / z; a / b is 0 when b is 0"),
        ("(+ (% 1.0 x) (% 1.0 z))", "1 / x + 1 / z; a / b is 0 when b is 0"),
        ("(% (safe-log t) (safe-sqrt x))", "log(abs(t)) / sqrt(x); log(0) is 0"),
    ],
)
def test_a_formula_is_written_as_a_person_would(program, text):
    assert printed(program) == text


def test_a_whole_exponent_is_exact():
    assert write(plainly(parse(BOX, "(expt x 4.0)"), BOX)) == "(expt x 4)"


def test_no_name_is_brought_in_that_is_shadowed_or_not_offered():
    dataset = box("+ * % square safe-sqrt safe-log", {"log": (1, 2)})
    text = "(% (safe-log log) (safe-sqrt (square (square log))))"
    assert write(plainly(parse(dataset, text), dataset, {"/", "sqrt"})) == text
