"""Formulas are printed as a person would write them."""

import math

import pytest

import gp
from gp.formulas.models.model import Model
from gp.formulas.models.ratios import RATIOS
from gp.formulas.models.typesetting import atom_text
from tests.gp.modelling import export, write_model
from tests.helpers import scheme

SCHEME = scheme()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("program", "text"),
    [
        ("(* (+ x 1 2) (- (+ x 1)))", "(x + 1 + 2) * (-(x + 1))"),
        ("(* 2 (+ (- x 1)) (*))", "2 * (x - 1) * 1"),
        ("(+ 1 (cond ((< x 0) 1) (else x)))", "1 + (if x < 0 then 1 else x)"),
        ("(if (and (or (< x 0) (> x 1)) #t) 1 0)", "if (x < 0 or x > 1) and #t then 1 else 0"),
        ("(* 2 (let ((a (+ x 1))) (* a a)))", "2 * (a * a where a = x + 1)"),
        ("(if (< x 0) 1 (let ((x 2)) x))", "if x < 0 then 1 else (x where x = 2)"),
        ("(let ((x (+ x 1))) x)", "{(let ((x (+ x 1))) x)}"),
        ("(+ (/ x 2) (% 1 x))", "x / 2 + 1 % x\nwhere a % b is a / b, or 0 when b is 0"),
    ],
)
def test_infix_keeps_the_brackets_that_matter(program, text):
    write_model(program)
    assert export("infix").out.strip() == text


def test_a_deep_tree_is_shown_from_python():
    plan = gp.experiment(["x", 1], ["+"], lambda f: 1)
    tree = SCHEME.do(lambda: gp.parse(plan, "(+ 1 " * 1500 + "x" + ")" * 1500))
    assert tree.infix().count("+") == tree.svg().count(">+<") == tree.dot().count('"+"') == 1500


@pytest.mark.parametrize(
    ("program", "infix", "typeset"),
    [
        ("(* 3.2 (expt x 0.75))", "3.2 * x^0.75", "3.2 x^{0.75}"),
        ("(* (expt x -2) 3.0)", "x^-2 * 3", r"x^{-2} \cdot 3"),
        (f"(expt x {-2 / 3})", "x^(-2/3)", "x^{-2/3}"),
        (f"(* {2 * math.pi} (sqrt x))", "2*π * sqrt(x)", r"2 \pi \sqrt{x}"),
        (f"(/ x {2 * math.pi})", "x / (2*π)", r"\frac{x}{2 \pi}"),
        (f"(+ x {-math.pi / 2})", "x - π/2", r"x - \frac{\pi}{2}"),
        (f"(* {1 / (4 * math.pi)} x)", "(1/(4*π)) * x", r"\frac{1}{4 \pi} x"),
        ("(* -1.9e9 x)", "-1.9e9 * x", r"-1.9 \times 10^{9} x"),
        ("(* 3.14159 x)", "3.14159 * x", "3.14159 x"),
        ("(exp (/ -72.0 x))", "exp(-72 / x)", r"\exp\left(-\frac{72}{x}\right)"),
        ("(* (* 2.0 (square mass)) x)", "2 * mass^2 * x", r"2 \, \text{mass}^{2} \cdot x"),
    ],
)
def test_a_formula_is_printed_as_a_person_would(program, infix, typeset):
    write_model(program, '(x "x") (mass "mass")')
    assert export("infix").out.strip() == infix
    assert export("latex").out.strip() == f"t = {typeset}"


def test_a_ratio_is_printed_as_the_very_float():
    atom = SCHEME.do(lambda: atom_text(Model("t", [], 0.0)))
    for value in [*RATIOS, *[-value for value in RATIOS]]:
        assert eval(atom(value), {"π": math.pi}) == value
