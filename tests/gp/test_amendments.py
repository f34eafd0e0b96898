"""Tables that are nearly straight in many inputs, and formulas that only seem to beat the line."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp import SymbolicRegressor
from gp.fitness.rows import Data
from gp.formulas.algebra.length import Symbols
from gp.formulas.algebra.line import is_straight
from gp.formulas.learning.amendments import amendments
from gp.formulas.learning.criterion import Criterion
from gp.formulas.learning.front import Finds, Finisher
from gp.formulas.rows.nearby import nearby
from gp.formulas.search.laws.archive import Law
from sexpr import write
from tests.gp.shaping import box, dataset_of, formulas, parse

BRIEF = {"generations": 1, "population": 40, "islands": 1, "random_state": 1}


def table(law, rows=400, names="abcdefgh", seed=0, noise=0.3):
    generator = np.random.default_rng(seed)
    x = generator.uniform(1, 3, (len(names), rows))
    return dataset_of(dict(zip(names, x, strict=True)), law(x) + generator.normal(0, noise, rows))


def amended(dataset, bred=(), largest=100):
    terms = [parse(dataset, text) for text in bred]
    with np.errstate(all="ignore"):
        lines = amendments(dataset, dataset.variables, terms, largest, bool)
        return [{write(term.datum) for term in line} for line in lines]


def test_one_line_keeps_the_slopes_that_matter_and_another_keeps_all():
    free, whole = amended(table(lambda x: x[0] - x[1] + x[2] + 2 * (x[3] - 2) * (x[4] - 2)))
    product = {"(* d e)", "(* e d)"}
    assert set("abcde") < free and free & product and len(free) < 8
    assert set("abcdefgh") < whole and whole & product and len(whole) == 9


def test_a_bred_term_may_amend_the_line():
    dataset = table(lambda x: x[:4].sum(axis=0) + np.sin(5 * x[4]))
    assert all(
        "(sin (* 5.0 e))" in line for line in amended(dataset, ["(sin (* 5.0 e))", "(cos a)"])
    )


@pytest.mark.parametrize(("least", "has_logarithm"), [(1, False), (1.5, True), (5, True)])
def test_a_count_that_may_be_zero_in_new_rows_gets_no_logarithm(least, has_logarithm):
    generator = np.random.default_rng(0)
    x, count = generator.normal(size=200), least + generator.integers(200, size=200)
    count[0] = least
    lines = amended(dataset_of({"x": x, "n": count}, x + np.log(count)))
    assert ("safe-log" in str(lines)) == has_logarithm


@given(st.integers(1, 40), st.integers(0, 100))
def test_an_amended_line_keeps_within_its_limit(largest, seed):
    dataset = table(lambda x: x.sum(axis=0) + x[0] * x[1], rows=60, seed=seed)
    for line in amended(dataset, largest=largest):
        assert 1 + sum(parse(dataset, term).size + 3 for term in line) <= largest


def test_among_hundreds_of_inputs_lucky_ones_stay_out():
    names = [f"x{number}" for number in range(300)]
    [line] = amended(table(lambda x: x[7] + 2 * x[200], rows=100, names=names))
    names = set(re.findall(r"x\d+", str(line)))
    assert {"x7", "x200"} <= names and len(names) < 6


@pytest.mark.parametrize(("limit", "inputs"), [(None, 12), (30, 7)])
def test_fit_offers_many_slight_slopes_however_brief_the_search(limit, inputs):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(600, 12))
    y = (
        x @ np.linspace(1, 2, 12)
        + (0 if limit else 3 * x[:, 0] * x[:, 1])
        + generator.normal(size=600)
    )
    model = SymbolicRegressor(max_size=limit, **BRIEF).fit(x, y)
    assert len(set(re.findall(r"x\d+", model.program_))) >= inputs
    assert model.score(x, y) > (0.7 if limit else 0.95)


def test_under_absolute_errors_outliers_hide_no_amendment():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(400, 8))
    law = x @ np.linspace(1, 2, 8) + 2 * x[:, 0] * x[:, 1]
    y = law + generator.normal(0, 0.2, 400)
    y[:9] += 1000
    model = SymbolicRegressor(loss="mae", **BRIEF).fit(x, y)
    assert np.abs(model.predict(x) - law).mean() < 0.1


@given(formulas)
def test_what_is_called_straight_is(text):
    dataset = box()
    program = parse(dataset, text)
    if is_straight(program):
        design = np.vstack([dataset.data.inputs, np.ones(21)]).T
        values = dataset.tuner.values([program])[0]
        assert design @ np.linalg.lstsq(design, values)[0] == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("text", ["1.0", "x", "(* 2.0 (- x (% y 3.0)))", "(+ (* x 2.0) 1.0)"])
def test_a_line_is_straight_however_it_is_written(text):
    assert is_straight(parse(box(), text))


@pytest.mark.parametrize(("bend", "owes"), [(0, "nothing"), (0.55, "its lead"), (1, "an error")])
def test_a_curves_lead_on_validation_counts_only_beyond_its_standard_error(bend, owes):
    def law(x):
        return (1 - bend) * 2 * (x[0] + x[1] - 2) + bend * x[0] * x[1]

    search, checking = table(law, 240, "ab"), table(law, 60, "ab", seed=1)
    texts = "(* 1.1 (* a b))", "(- (* 2.1 (+ a b)) 4.1)"
    finds = Finds(laws=[Law(at, 0.1, "mse", parse(search, text)) for at, text in enumerate(texts)])
    finisher = Finisher(search, checking, ["mse"], None, bool)
    line, *others = finisher.candidates(finds, search.variables)
    _, curve, straight = (other for other in others if not other.terms)

    def luck(candidate):
        return candidate.length - finisher.criterion.candidate(candidate.program, [], "mse").length

    def surprises(candidate):
        gaps = checking.tuner.values([candidate.program])[0] - checking.data.targets
        return gaps**2 / np.mean(gaps**2) / 2

    lead = 60 * np.log(line.checked / curve.checked)
    error = 120 * np.std(surprises(line) - surprises(curve)) / np.sqrt(60)
    assert luck(curve) == pytest.approx({"nothing": 0, "its lead": lead, "an error": error}[owes])
    assert luck(straight) == 0


def test_a_term_that_would_explode_just_past_the_rows_does_not_pay_for_the_outlier_that_it_fits():
    generator = np.random.default_rng(0)
    x, y = generator.uniform(1, 3, 300), generator.lognormal(0, 1, 300)
    targets = x + generator.normal(0, 0.5, 300)
    targets[y.argmax()] += 6
    dataset = dataset_of({"x": x, "y": y}, targets)
    spike = f"(+ x (* 6.0 (expt (* y {1 / y.max()}) 60.0)))"
    criterion = Criterion(dataset, None, False)
    plain, chasing = (criterion.candidate(parse(dataset, t), [], "mse") for t in ("x", spike))
    assert chasing.fitted < 0.8 * plain.fitted and chasing.length > plain.length


def test_a_steep_law_that_fits_closely_pays_next_to_nothing_for_leaving_the_range():
    x = np.linspace(1, 3, 300)
    dataset = dataset_of({"x": x}, x**-12 + np.random.default_rng(0).normal(0, 0.005, 300))
    assert (
        0 < Criterion(dataset, None, False).straying(parse(dataset, "(expt x -12.0)"), 1e-3) < 0.1
    )


@given(st.integers(0, 1000), st.integers(3, 300))
def test_nearby_rows_keep_signs_and_flags_and_stay_close(seed, rows):
    generator = np.random.default_rng(seed)
    sizes, flags = generator.lognormal(0, 2, rows), generator.integers(2, size=rows)
    inputs = np.array([sizes, -sizes, flags, generator.normal(size=rows)])
    moved = nearby(Data(inputs, np.zeros(rows), np.ones(rows))).inputs
    assert moved[0].min() >= sizes.min() / 2 and (moved[1] == -moved[0]).all()
    assert set(moved[2]) <= set(flags) and not set(moved[3]) <= set(inputs[3])
    assert np.ptp(moved[3]) <= 1.3 * np.ptp(inputs[3]) + 1e-9


def test_a_varying_power_costs_what_it_would_through_a_logarithm():
    dataset = box()
    power, spelt, fixed = (
        Symbols(dataset.primitives).length(parse(dataset, text))
        for text in ("(expt x y)", "(exp (* y (safe-log x)))", "(expt x 1.5)")
    )
    assert power == pytest.approx(spelt) and fixed < power / 2


def test_a_sum_of_many_slopes_is_told_as_the_line_and_one_of_curves_is_spelt_out():
    dataset = table(lambda x: x.sum(axis=0))
    criterion = Criterion(dataset, None, False)

    def saving(*texts):
        terms = [parse(dataset, text) for text in texts]
        program = dataset.total(terms, np.linspace(0.9, 1.1, len(terms)).tolist(), 0.5)
        spelt, told = (criterion.candidate(program, known, "mse") for known in ([], terms))
        return spelt.length - told.length

    assert saving(*"abcdefg", "(safe-sqrt h)") > 10
    assert saving("a", "(square b)", "(square c)") == 0
