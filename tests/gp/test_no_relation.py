"""Noise gives a constant, however it is shaped or weighted, and a real relation does not."""

import numpy as np
import pytest

from gp import SymbolicRegressor
from gp.formulas.learning.front import Finds, Finisher
from gp.formulas.search.laws.archive import Law
from tests.gp.shaping import dataset_of, parse

NOISE = np.random.default_rng(0).normal(size=400)


def fitted(x, y, weights=None, **settings):
    quick = {"generations": 1, "islands": 1, "population": 120, "random_state": 1}
    return SymbolicRegressor(**quick | settings).fit(x, y, sample_weight=weights)


def chosen(dataset, *laws, error_bars=False):
    finisher = Finisher(dataset, None, ["mse"], None, bool, error_bars)
    finds = Finds(laws=[Law(0, 0.1, "mse", parse(dataset, law)) for law in laws])
    with np.errstate(all="ignore"):
        return finisher.choose(finisher.candidates(finds, dataset.variables))


@pytest.mark.parametrize("level", [0, 1000])
@pytest.mark.parametrize(("rows", "inputs"), [(20, 1), (60, 3), (300, 1)])
def test_noise_is_no_relation_wherever_its_zero_is(rows, inputs, level):
    x = np.random.default_rng(1).uniform(1, 3, (rows, inputs))
    assert fitted(x, level + NOISE[:rows]).size_ == 1


def test_a_formula_that_is_only_lucky_on_the_validation_rows_does_not_beat_the_constant():
    x = np.linspace(-1, 1, 400)
    noise = NOISE - np.polyval(np.polyfit(x, NOISE, 1), x)
    search = dataset_of({"x": x}, noise + 0.12 * x)

    def choice(slope):
        checking = dataset_of({"x": x[::4]}, noise[::4] + slope * x[::4])
        finisher = Finisher(search, checking, ["mse"], None, bool)
        return finisher.choose(finisher.candidates(Finds(), search.variables))

    assert not choice(0.55).is_line and choice(1.5).is_line


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_skewed_noise_under_absolute_errors_gives_its_median(seed):
    generator = np.random.default_rng(seed)
    x, y = generator.normal(size=(400, 5)), generator.lognormal(size=400)
    model = fitted(x, y, loss="mae")
    assert model.size_ == 1 and model.predict(x) == pytest.approx(np.median(y), abs=0.03)


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_counts_that_are_mostly_zero_give_exactly_zero_under_absolute_errors(seed):
    generator = np.random.default_rng(seed)
    x, y = generator.uniform(1, 5, (40, 2)), generator.poisson(0.3, 40)
    assert fitted(x, y, loss="mae", generations=3).formula_ == "0"


@pytest.mark.parametrize(("width", "size"), [(0.005, 1), (0.05, 11)])
def test_a_peak_is_a_relation_unless_it_is_one_wild_target(width, size):
    x = np.linspace(0, 1, 61)
    dataset = dataset_of({"x": x}, 3 + NOISE[:61] + 50 * np.exp(-(((x - 0.5) / width) ** 2)))
    peak = f"(+ 3.0 (* 50.0 (exp (* {-(width**-2)} (square (- x 0.5))))))"
    assert chosen(dataset, peak).program.size == size


def test_an_exact_law_may_rest_on_one_row():
    a, b = np.eye(20)[:2] + np.eye(20)[2]
    assert chosen(dataset_of({"a": a, "b": b}, a * b), "(* a b)").program.size == 3


@pytest.mark.parametrize("error_bars", [False, True])
def test_a_few_heavy_rows_make_a_relation_only_if_they_have_small_error_bars(error_bars):
    x, y, weights = np.linspace(-1, 1, 40), NOISE[:40].copy(), np.ones(40)
    y[[0, -1]], weights[[0, -1]] = (-1, 1), 25.5
    dataset = dataset_of({"x": x}, y, weights=weights)
    assert (chosen(dataset, error_bars=error_bars).program.size > 1) == error_bars
