"""A form is read as it was meant, and fitted with no starting values."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import gp
from gp.fitness.rows import Data
from gp.formulas.forms import descent, form_inputs, learn_form, parse_form, search
from gp.formulas.forms.curves import Curve
from gp.formulas.forms.inputs import MOST_GROUPS
from gp.formulas.forms.templates import form_template, placeholders, program_of
from gp.formulas.learning.learner import function_set
from gp.formulas.models.code import to_python
from gp.formulas.models.encoding import encode
from gp.formulas.models.model import environment_with, load_model
from gp.formulas.rows.training import Effort, Learned, Training
from gp.runs.host import Host
from gp.tables import Table
from sexpr import SchemeError, report
from sexpr.syntax.reader import read
from sexpr.values.printer import write

COLUMNS = ["x", "k", "flow rate", "L [m]", "site", "y"]
TABLE = Table.from_columns(
    {**{name: [1.0, 2.0, 4.0] for name in COLUMNS}, "site": ["north", "south", "north"]}
)
X = np.linspace(0.5, 10, 40)
CONTEXT = gp.Interpreter().context


@pytest.fixture(autouse=True)
def _in_an_interpreter():
    with CONTEXT.entered():
        yield


def noise(size, count=40, seed=0):
    return size * np.random.default_rng(seed).standard_normal(count)


class Fitted(NamedTuple):
    learned: Learned
    training: Training

    @property
    def constants(self):
        template = self.learned.chosen.template
        return dict(zip(template.names, template.values, strict=True))


def fit(text, columns, starts=None, *, loss="mse", seconds=None, host=None, own=(), **more):
    table, definitions = Table.from_columns(columns), list(map(read, own))
    form = parse_form(text, table.names, "y", definitions)
    inputs = form_inputs(form, table, (), lambda notice: None)
    weights = more.pop("weights", np.ones(len(table)))
    training = Training(
        Data(encode(table, inputs), table.numbers("y"), weights), inputs, "y", **more
    )
    effort, functions = Effort(seconds, loss=loss), function_set(["+", "-", "*"])
    host = host or Host(1)
    learned = learn_form(training, form, starts or {}, functions, definitions, effort, host)
    return Fitted(learned, training)


def spelt(text):
    """The form's program, with its constants' names."""
    form = parse_form(text, COLUMNS, "y")
    template = form_template(form, form_inputs(form, TABLE, (), lambda notice: None))
    return write(program_of(template._replace(values=list(map(read, template.names)))))


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("a - b - x", "(- (- a b) x)"),
        ("-x^a**b", "(- (expt x (expt a b)))"),
        ("a/x*2.5e-3", "(* (/ a x) 0.0025)"),
        ("x^-1 + x^2", "(+ (expt x -1.0) (square x))"),
        ("y = ln(x) * π", f"(* (log x) {math.pi})"),
        ("safe-log(x)-atan(a)", "(- (safe-log x) (atan a))"),
        ("[flow rate] + [L [m]] × [site=north]", "(+ |flow rate| (* |L [m]| site=north))"),
        ("(/ (* V x) (+ a x -1))", "(/ (* V x) (+ a x -1.0))"),
        ("(- x -1)", "(- x -1.0)"),
        ("(- a*x + b)", "(+ (* (- a) x) b)"),
    ],
)
def test_a_form_is_read_as_in_mathematics(text, program):
    assert spelt(text) == program


def test_a_form_says_what_each_name_is():
    form = parse_form("a{site}*exp(-K/x) + b*?(k, [flow rate]) + ?", COLUMNS, "y")
    assert (form.columns, form.groups, form.constants) == (["x"], ["site"], ["a", "K", "b"])
    assert [hole.columns for hole in form.holes] == [("k", "flow rate"), tuple(COLUMNS[:-1])]
    assert form.notices == ("K is a constant to fit, and not the column k",)


def test_the_numbers_in_a_filling_become_constants_that_start_there():
    form = parse_form("c1 * ? + 2", COLUMNS, "y")
    template = form_template(form, [], [read("(* 3.5 x)")])
    assert (template.names, template.values[1], template.searched) == (("c1", "c2"), 3.5, True)
    assert write(program_of(template._replace(values=(7.0, 8.0)))) == "(+ (* 7.0 (* 8.0 x)) 2.0)"


@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("a*→(x+(b)", "never closed"),
        ("a*x→)", "closes nothing"),
        ("a*→expo(x)", "no function expo; did you mean exp?"),
        ("(+ a (→foo x))", "no function foo"),
        ("→a(x+1)", "write a*(...)"),
        ("→exp(x, a)", "exp takes 1 operand, not 2"),
        ("a*→y", "y is the target"),
        ("→z = a*x", "only the target"),
        ("2→x", "needs its *"),
        ("a*flow →rate", "write [flow rate]"),
        ("a*x→²", "write a power with ^"),
        ("a*x→+", "should follow"),
        ("a*→[flow]", "no column flow"),
        ("a{site} + →a", "was a{site} before"),
        ("a*→site", "holds text"),
        ("a{x} * →x", "both a number and a group"),
        ("a*→[site=west]", "never holds 'west'"),
        ("?(x, →2)", "lists the columns"),
        ("→a*X", "uses no column"),
        ("(" * 50 + "→(x" + ")" * 51, "at most 50 deep"),
        ("x+" * 500 + "→x", "at most 1,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_shown_where_it_is(marked, cause):
    with pytest.raises(SchemeError) as caught:
        spelt(marked.replace("→", ""))
    assert caught.value.place.offset == marked.index("→")
    assert cause in report(caught.value)


@given(st.lists(st.sampled_from([*"ax2+-*^(),?={}[] .", "exp", "max", "site", "y"]), max_size=9))
def test_any_text_is_a_form_or_a_mistake_with_a_place(pieces):
    text = "".join(pieces)
    try:
        form = parse_form(text, COLUMNS, "y")
    except SchemeError as error:
        assert 0 <= error.place.offset <= len(text)
    else:
        assert form.columns or form.groups or form.holes


DAYS = np.linspace(19700, 19790, 40)
LAWS = [
    ("V*x/(K+x)", X * 1e-9, {"V": 4e12, "K": 2e-9}),
    ("A*exp(-E/x)", X + 300, {"A": 1e13, "E": 9e3}),
    ("K/(1+exp(-r*(x-m)))", DAYS, {"K": 9000, "r": 0.11, "m": 19730}),
    ("t*(x/K)**n/(1+(x/K)**n)", X - 0.5, {"t": 90, "K": 3, "n": 0.8}),
    ("c + a*exp(-(x-m)**2/s**2)", X + 400, {"c": 2, "a": 5, "m": 407, "s": 0.6}),
    ("a*exp(-x/t)*cos(w*x+p)", X, {"a": 5, "t": 4, "w": 9, "p": 2.5}),
    ("a*exp(-k*x) + b*exp(-m*x)", X, {"a": 1, "k": 0.2, "b": 3, "m": 1.5}),
]


def values_of(text, x, constants):
    return eval(text, {"x": x, "exp": np.exp, "cos": np.cos, **constants})


@pytest.mark.parametrize(("text", "x", "truth"), LAWS, ids=[law[0] for law in LAWS])
def test_the_natural_constants_are_found_with_no_starts(text, x, truth):
    found = fit(text, {"x": x, "y": values_of(text, x, truth)}).constants
    assert found == pytest.approx(truth, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("law", "starts", "wanted"),
    [
        (4, {"m": 406, "s": -1}, {"s": -0.6}),
        (4, {"m": 3, "s": -1}, {"m": 407, "s": -0.6}),  # so far off that it leads nowhere
        (5, {"t": 3, "w": 9, "p": 9}, {"p": 2.5 + 2 * math.pi}),
        (6, {"k": 200, "m": 100}, {"a": 3, "k": 1.5, "m": 0.2}),
    ],
)
def test_of_equal_fits_the_one_like_the_start_is_given(law, starts, wanted):
    text, x, truth = LAWS[law]
    found = fit(text, {"x": x, "y": values_of(text, x, truth)}, starts).constants
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("a*x", {"starts": {"b": 1}}, "no constant b to start; its constants are a"),
        ("a*x", {"starts": {"a": math.nan}}, "must be a finite number"),
        ("a*x", {"loss": "relative"}, "a target of one sign"),
        ("a*x", {"loss": "relative", "error_bars": True}, "can't be relative"),
        ("a*x", {"classes": ["no", "yes"]}, "holds classes"),
        ("a*sqrt(-x)", {}, "no constants that give every row a value"),
        ("f(a*x)", {"own": ["(define (f x) (if (< x 0) x (f (- x 1))))"]}, "pure and numeric"),
    ],
)
def test_a_fit_that_cannot_be_made_says_why(text, settings, cause):
    with pytest.raises(SchemeError, match=cause):
        fit(text, {"x": X, "y": X - 3}, **settings)


def test_a_form_may_call_the_users_primitives():
    own = ["(define (half-way x k) (/ x (+ k x)))"]
    found = fit("V*half-way(x, K)", {"x": X, "y": 3 * X / (2 + X)}, own=own)
    assert found.constants == pytest.approx({"V": 3, "K": 2})


def test_the_front_has_the_form_and_the_line_and_gaps_cost_their_rows():
    x = np.where(np.arange(40) % 7 == 0, np.nan, X)
    found = fit("a*x^b", {"x": x, "y": np.where(np.isnan(x), 1e6, 2 * X**1.5)})
    assert found.constants == pytest.approx({"a": 2, "b": 1.5})
    others = [entry for entry in found.learned.front if entry is not found.learned.chosen]
    assert [entry.is_line for entry in others] == [True]


def test_auto_works_out_the_noise():
    clean = 100 * np.exp(-0.4 * X)
    tables = [{"x": X, "y": y} for y in (clean + noise(0.3), clean * (1 + noise(0.05)))]
    assert [fit("a*exp(-k*x)", t, loss="auto").learned.loss for t in tables] == ["mse", "relative"]
    assert fit("a*exp(-k*x)", tables[1], loss="auto", error_bars=True).learned.loss == "mse"


def test_relative_noise_does_not_bias_a_fit():
    x = np.linspace(1, 100, 4000)
    found = fit("a*x", {"x": x, "y": 5 * x * (1 + noise(0.2, 4000))}, loss="relative")
    assert found.constants["a"] == pytest.approx(5, rel=0.01)  # by 1/y² it would be 8% less


def test_absolute_errors_reach_the_least_that_linear_programming_finds():
    y = 2 + 3 * X + noise(1) ** 3
    found = fit("a + b*x", {"x": X, "y": y}, loss="mae").constants
    least = -linprog(-y, A_eq=[X**0, X], b_eq=[0, 0], bounds=(-1, 1)).fun
    assert np.abs(y - found["a"] - found["b"] * X).sum() == pytest.approx(least, rel=1e-5)


def test_each_group_gets_its_own_peak():
    centres = {"a": 2.0, "b": 8.5, "c": 5.0}
    x, sites = np.tile(X, 3), np.repeat(list(centres), 40)
    y = 4 * np.exp(-((x - np.repeat(list(centres.values()), 40)) ** 2) / 0.25)
    found = fit("h*exp(-(x-m{site})^2/s^2)", {"x": x, "site": sites, "y": y}).constants
    assert found == pytest.approx({"h": 4, "m{a}": 2, "m{b}": 8.5, "m{c}": 5, "s": 0.5})


def test_a_model_with_the_most_groups_is_saved_and_exported(tmp_path):
    batch = np.arange(2 * MOST_GROUPS) // 2
    columns = {"x": 1.0 + np.arange(len(batch)) % 2, "batch": batch}
    y = (batch + 1.0) * columns["x"]
    found = fit("a{batch}*x", {**columns, "y": y})
    assert list(found.constants)[9:11] == ["a{9}", "a{10}"]
    found.learned.chosen.model.save(tmp_path / "m.scm")
    model, module = load_model(tmp_path / "m.scm"), {}
    exec(to_python(model), module)
    assert model.predict(encode(Table.from_columns(columns), model.inputs)) == pytest.approx(y)
    assert module["predict"](columns) == pytest.approx(y)
    with pytest.raises(SchemeError, match=f"at most {MOST_GROUPS} groups"):
        fit("a{batch}*x", {**columns, "batch": np.arange(len(y)), "y": y})


PEAK = "c + a*exp(-(x-m)^2/s^2)", {"x": X, "y": 2 + 5 * np.exp(-((X - 7) ** 2)) + noise(0.1)}


def test_a_seed_repeats_a_fit_whatever_time_is_left_over():
    one, other = fit(*PEAK), fit(*PEAK, seconds=1000)
    assert one.constants == other.constants
    assert one.learned.evaluations == other.learned.evaluations
    assert one.learned.stop_reason == "converged"


def test_a_fit_with_no_time_still_gives_constants():
    found = fit(*PEAK, seconds=1e-9)
    assert found.learned.stop_reason == "seconds"
    assert np.isfinite(list(found.constants.values())).all()


@pytest.mark.parametrize("where", [(search._Search, "draw", 8), (search, "Symmetries", 0)])
def test_ctrl_c_keeps_the_best_so_far(monkeypatch, where):
    owner, name, survived = where
    original, calls, host = getattr(owner, name), iter(range(10**6)), Host(1)

    def interrupting(*arguments, **keywords):
        if next(calls) == survived:
            raise KeyboardInterrupt
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, interrupting)
    found = fit(*PEAK, host=host)
    assert host.interrupted and found.learned.stop_reason == "interrupted"
    assert found.constants["m"] == pytest.approx(7, abs=0.05)


@settings(max_examples=25)
@given(st.lists(st.floats(0.5, 9), min_size=4, max_size=4), st.booleans())
def test_screening_agrees_with_solving(constants, absolute):
    form = parse_form(PEAK[0], COLUMNS, "y")
    template = form_template(form, form_inputs(form, TABLE, (), print))
    curve = Curve(template.program, placeholders(template), [read("x")], environment_with(()))
    problem = descent.Problem(curve, Data(X[None, :], PEAK[1]["y"], 1 + X), absolute)
    cost = problem.solved(np.array(constants)).cost
    assert problem.screened(np.array([constants]))[0] == pytest.approx(cost, rel=1e-6)


def test_the_quick_decomposition_agrees_with_the_plain_one():
    matrix = noise(1, 2 * descent.LARGE_MATRIX).reshape(-1, 20)
    left, sizes, right = descent._decomposed(matrix)
    assert sizes == pytest.approx(np.linalg.svd(matrix, compute_uv=False))
    np.testing.assert_allclose(left * sizes @ right, matrix, atol=1e-12)
