"""Tables with few rows for their inputs, where the straight line's slopes are shrunk."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from gp import SymbolicClassifier, SymbolicRegressor
from gp.formulas.algebra.ridge import AS_LIKELY, PULLS, shrunk
from gp.formulas.learning.logistic import logistic
from tests.gp.modelling import run
from tests.gp.shaping import dataset_of

BRIEF = {"generations": 1, "population": 40, "islands": 1, "random_state": 1}


def dense(rows, inputs, noise, seed=0):
    """Training rows and new ones. Every input matters, and the signal has a spread of about 1."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows + 1000, inputs))
    y = x @ generator.normal(size=inputs) / np.sqrt(inputs) + generator.normal(0, noise, len(x))
    return x[:rows], y[:rows], x[rows:], y[rows:]


@given(st.integers(5, 14), st.integers(2, 20), st.sampled_from([0.1, 1, 5]), st.integers(0, 99))
def test_slopes_are_those_of_ridge_regression_at_a_likeliest_pull(rows, inputs, noise, seed):
    x, y, _, _ = dense(rows, inputs, noise, seed)
    x, y = x - x.mean(axis=0), y - y.mean()
    x /= np.linalg.norm(x, axis=0)
    units = np.geomspace(1e-3, 1e3, inputs)
    found = shrunk((x * units).T, y, rows)
    assume(found)
    slopes = found.slopes * units
    residuals = y - x @ slopes
    pull = (x.T @ residuals) @ slopes / (slopes @ slopes)
    assert slopes == pytest.approx(Ridge(pull).fit(x, y).coef_, rel=1e-4, abs=1e-8)

    def length(pull):
        covariance = np.eye(rows) + x @ x.T / pull
        error = y @ np.linalg.solve(covariance, y)
        return (rows - 1) / 2 * np.log(error) + np.linalg.slogdet(covariance)[1] / 2

    total = found.length + rows / 2 * np.log(residuals @ residuals) - np.log(y @ y) / 2
    assert total == pytest.approx(length(pull), abs=1e-3)
    assert total <= min(map(length, PULLS[::4])) + AS_LIKELY + 1e-3


def test_a_classifiers_slopes_are_those_of_ridge_regression_and_cost_what_their_prior_says():
    x, y, _, _ = dense(200, 2, 1.5)
    x, inside = (x - x.mean(axis=0)) / x.std(axis=0), y > np.median(y)
    dataset = dataset_of({"a": x[:, 0], "b": x[:, 1]}, 2.0 * inside - 1, loss="classes")
    line = logistic(dataset.variables, dataset, bool, shrinks=True)
    [odds] = dataset.tuner.values([line.program])
    slopes = LinearRegression().fit(x, odds).coef_
    pull = (inside - 1 / (1 + np.exp(-odds))) @ x @ slopes / (slopes @ slopes)
    plain = LogisticRegression(C=1 / pull, tol=1e-9).fit(x, inside)
    assert pull > 0.5 and slopes == pytest.approx(plain.coef_[0], rel=1e-2)

    def misfit(odds):
        return np.logaddexp(0, -odds * dataset.data.targets).sum(axis=-1)

    draws = multivariate_normal(cov=np.eye(2) / pull, seed=0).rvs(20_000)
    likelihoods = np.exp(misfit(odds) - misfit(draws @ x.T + plain.intercept_))
    assert line.slopes_length == pytest.approx(-np.log(likelihoods.mean()), abs=0.1)


@pytest.mark.parametrize("loss", ["auto", "mae"])
@pytest.mark.parametrize(("rows", "inputs"), [(40, 40), (110, 120)])
def test_a_relation_in_as_many_inputs_as_there_are_rows_is_found(rows, inputs, loss):
    x, y, new_x, new_y = dense(rows, inputs, 0.1)
    model = SymbolicRegressor(**BRIEF, loss=loss).fit(x, y)
    assert model.score(new_x, new_y) > 0.7
    assert "shrunk" in model.notes_[0] and {c["error"] for c in model.constants_} == {None}
    assert max(map(len, re.findall(r"(?<![\w.])[0.]*([\d.]+)", model.formula_))) <= 5


def test_noise_in_as_many_inputs_is_seldom_taken_for_a_relation():
    tables = np.random.default_rng(0).normal(size=(8, 30, 31))
    sizes = [SymbolicRegressor(**BRIEF).fit(table[:, 1:], table[:, 0]).size_ for table in tables]
    assert sizes.count(1) >= 7


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_close_fit_with_rows_to_spare_keeps_its_least_squares_slopes_and_their_errors(noise):
    x, y, new_x, _ = dense(30, 8, noise, seed=3)
    model = SymbolicRegressor(**BRIEF).fit(x, y)
    expected = LinearRegression().fit(x, y).predict(new_x)
    assert model.predict(new_x) == pytest.approx(expected, abs=noise + 1e-9)
    assert not model.notes_ and None not in {c["error"] for c in model.constants_}


def test_a_wide_classifier_keeps_all_its_classes():
    x, y, new_x, new_y = dense(450, 110, 0.1)
    edges = np.quantile(y, [1 / 3, 2 / 3])
    model = SymbolicClassifier(**BRIEF).fit(x, np.digitize(y, edges))
    assert model.score(new_x, np.digitize(new_y, edges)) > 0.7


def test_classes_with_a_few_rows_each_are_told_apart_by_many_inputs():
    generator = np.random.default_rng(0)
    kinds = np.arange(220) % 4
    x = generator.normal(size=(4, 90))[kinds] + generator.normal(size=(220, 90))
    assert SymbolicClassifier(**BRIEF).fit(x[:20], kinds[:20]).score(x[20:], kinds[20:]) > 0.97


@pytest.mark.parametrize("rows", [22, 39])
def test_an_outlier_does_not_spoil_a_crowded_line_under_absolute_errors(rows):
    x, y, new_x, new_y = dense(rows, 20, 0.05)
    y[3] = 500
    model = SymbolicRegressor(**BRIEF, loss="mae").fit(x, y)
    assert model.score(new_x, new_y) > 0.6


def test_a_shrunk_line_is_printed_with_a_reason_in_place_of_its_errors(tmp_path):
    x, y, _, _ = dense(16, 16, 0.3)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(tmp_path / "wide.csv", index=False)
    flags = "--target", "y", "--generations", "1", "--workers", "1", "--seed", "1"
    out = run("fit", tmp_path / "wide.csv", *flags, "--pick", "line").out
    assert "shrunk toward zero" in out and "±" not in out
