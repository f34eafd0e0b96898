"""Standard errors agree with the textbook's, and are withheld where the data can't give them."""

import math

import numpy as np
import pytest
from scipy.optimize import curve_fit

from gp.fitness.rows import Data
from gp.formulas.forms import uncertainty
from gp.formulas.forms.uncertainty import estimates_of
from gp.formulas.models.encoding import Input
from gp.formulas.models.model import Model
from gp.formulas.rows.training import Entry, Training
from sexpr.syntax.reader import read
from tests.gp.test_forms import CONTEXT, X, fit, noise

KINETICS = {"x": X, "y": 10 * X / (2 + X) + noise(0.2)}


@pytest.fixture(autouse=True)
def _in_an_interpreter():
    with CONTEXT.entered():
        yield


def estimates(text, columns, **settings):
    learned, training = fit(text, columns, **settings)
    return estimates_of(learned.chosen, training, learned.loss)


def errors(found):
    return [constant.error for constant in found.constants]


def of_formula(program, columns, targets, loss="mse", **more):
    inputs = [Input(read(name), name) for name in columns]
    data = Data(np.array(list(columns.values())), targets, np.ones(len(targets)))
    entry = Entry(Model("y", inputs, read(program)), None, False)
    return estimates_of(entry, Training(data, inputs, "y", **more), loss)


def by_scipy(**settings):
    _, covariance = curve_fit(lambda x, v, k: v * x / (k + x), X, KINETICS["y"], **settings)
    return pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)


def test_errors_agree_with_scipy():
    found = estimates("V*x/(K+x)", KINETICS)
    assert errors(found) == by_scipy()
    assert (found.reduced_chi_square, found.given_the_form, found.notes) == (None, False, [])


def test_error_bars_are_taken_as_given():
    bars = np.where(X < 5, 0.5, 0.25)  # their weights are whole, yet are no counts
    found = estimates("V*x/(K+x)", KINETICS, weights=bars**-2, error_bars=True)
    assert errors(found) == by_scipy(sigma=bars, absolute_sigma=True)
    v, k = (constant.value for constant in found.constants)
    pulls = (KINETICS["y"] - v * X / (k + X)) / bars
    assert found.reduced_chi_square == pytest.approx(pulls @ pulls / 38)


@pytest.mark.parametrize("loss", ["mse", "mae", "relative"])
def test_a_whole_weight_is_a_repeated_row(loss):
    counts = 1 + np.arange(40) % 3
    repeated = {name: values.repeat(counts) for name, values in KINETICS.items()}
    weighted = estimates("a*sqrt(x)+b", KINETICS, weights=counts * 1.0, loss=loss)
    assert errors(weighted) == pytest.approx(errors(estimates("a*sqrt(x)+b", repeated, loss=loss)))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_of_other_weights_only_the_ratios_matter(scale):
    assert errors(estimates("V*x/(K+x)", KINETICS, weights=scale / X)) == by_scipy(sigma=X**0.5)


def test_tiny_error_bars_on_a_huge_input_do_not_overflow():
    bars = {"weights": np.full(40, 1e20), "error_bars": True}
    found = estimates("a*x", {"x": X * 1e299, "y": 5e10 * X}, **bars)
    assert errors(found) == pytest.approx([1e-309 / np.linalg.norm(X)], rel=1e-3, abs=0)


def test_relative_errors_go_by_the_fitted_values():
    found = estimates("a*x", {"x": X, "y": 5 * X * (1 + noise(0.1))}, loss="relative")
    assert errors(found) == pytest.approx([5 * noise(0.1).std(ddof=1) / math.sqrt(40)])


def test_absolute_errors_have_the_spread_of_a_median():
    x, y = np.ones(20_000), np.random.default_rng(1).standard_cauchy(20_000)
    found = of_formula(f"(* {np.median(y)} x)", {"x": x}, y, "mae")
    assert errors(found) == pytest.approx([math.pi / 2 / math.sqrt(20_000)], rel=0.15)


def test_constants_that_the_data_cannot_part_are_named_and_the_rest_keep_their_errors():
    found = estimates("a*b*x/(K+x) + 0*z", KINETICS)
    plain = errors(estimates("V*x/(K+x)", KINETICS))
    assert errors(found) == [None, None, pytest.approx(plain[1]), None]
    assert found.notes[0] == "the data say nothing of z"
    assert found.notes[1].startswith("the data can't tell a and b apart")


def test_each_tangle_has_its_own_note():
    notes = estimates("a*x + b*x + c*exp(d - x)", KINETICS).notes
    assert [note.split(" apart")[0][-7:] for note in notes] == ["a and b", "c and d"]


def test_a_badly_conditioned_fit_is_not_taken_for_a_tangle():
    text, y = "a + b*x + c*x^2 + d*x^3", KINETICS["y"]
    far, near = (estimates(text, {"x": x, "y": y}) for x in (X + 2000, X))
    assert far.notes == []
    assert errors(far)[3] == pytest.approx(errors(near)[3], rel=1e-4)


def test_with_no_degrees_of_freedom_there_are_no_errors():
    found = estimates("a + b*x + c*x^2", {"x": [1, 2, 3], "y": [1, 5, 2]})
    assert errors(found) == [None] * 3
    assert "no degrees of freedom" in found.notes[0]


def test_a_searched_formula_has_its_floats_numbered_around_the_columns_names():
    (slope, level), covariance = np.polyfit(X, KINETICS["y"], 1, cov=True)
    found = of_formula(f"(+ (* {slope} c2) {level})", {"c2": X}, KINETICS["y"])
    assert [constant[:2] for constant in found.constants] == [("c1", slope), ("c3", level)]
    assert errors(found) == pytest.approx(np.sqrt(covariance.diagonal()))
    assert found.given_the_form


def test_a_searched_formula_is_no_surer_than_the_rows_that_it_was_fitted_to(monkeypatch):
    monkeypatch.setattr(uncertainty, "POLISH_ROWS", 2000)
    found = of_formula("(* 1.0 x)", {"x": np.ones(8000)}, 1 + noise(1, 8000))
    assert errors(found) == pytest.approx([1 / math.sqrt(2000)], rel=0.05)


def test_rows_taken_in_chunks_give_the_same_errors(monkeypatch):
    monkeypatch.setattr(uncertainty, "CELLS", 14)
    assert errors(estimates("V*x/(K+x)", KINETICS)) == by_scipy()


def test_a_classifier_has_no_constants():
    program = '(if (> (- x 4.5) 0.0) "yes" "no")'
    assert of_formula(program, {"x": X}, (X > 4.5) * 1.0, classes=["no", "yes"]).constants == []


def test_a_dose_of_zero_adds_a_row_and_no_slope():
    x = X - X[0]
    y = 9 / (1 + (3 / np.maximum(x, 1e-300)) ** 0.8) + noise(0.1)
    at_zero, near_zero = (estimates("t/(1+(K/x)^n)", {"x": x + d, "y": y}) for d in (0, 1e-30))
    assert errors(at_zero) == pytest.approx(errors(near_zero), rel=1e-5)
