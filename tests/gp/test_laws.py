"""The search for whole formulas, and the choice by description length."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gp import SymbolicClassifier, SymbolicRegressor
from gp.fitness.constants import is_adjustable
from gp.fitness.rows import Data
from gp.formulas import tuning
from gp.formulas.algebra.length import misfit
from gp.formulas.algebra.noise import evidence, typical_gap
from gp.formulas.learning.criterion import Criterion
from gp.formulas.learning.front import Finisher
from gp.formulas.rows.training import Training
from gp.formulas.rows.validation import prepared
from gp.formulas.search.laws.archive import Archive
from gp.formulas.search.laws.fitter import LawFitter
from gp.formulas.search.mutation import Mutation
from gp.formulas.search.proposals import Proposals
from gp.programs.program import nodes
from sexpr import write
from tests.gp.modelling import run
from tests.gp.shaping import dataset_of, parse

X = np.linspace(1, 10, 40)
NOISE = np.random.default_rng(0).normal(size=400)
STORED = Path(__file__).parent / "stored"


def fitted(x, y, **settings):
    quick = {"generations": 6, "islands": 1, "population": 120, "random_state": 1}
    return SymbolicRegressor(**quick | settings).fit(np.reshape(x, (len(y), -1)), y)


def names_in(model):
    return set(re.findall(r"[a-z][\w-]+", model.program_)) - {"x0", "x1"}


# Fitting one formula


def mutant(dataset, seed):
    proposals = Proposals(dataset, Random(seed))
    mutation = Mutation(proposals, tuning.FORMULA_MOVES, proposals.atom)
    with np.errstate(all="ignore"):
        return mutation.child(mutation.child(proposals.atom()))


ROWS = dataset_of({"x": X, "z": np.sqrt(X[::-1])}, 3 * np.exp(-0.4 * X) + 1 + 0.01 * NOISE[:40])
FITTER = LawFitter(ROWS, ["mse", "mae"], 100)


@given(st.integers())
def test_a_plain_shape_has_the_same_values(seed):
    program = mutant(ROWS, seed)
    before = ROWS.tuner.values([program])[0]
    assume(not FITTER.pole(program) and np.abs(before).max() < 1e6)
    for terms in (FITTER.shapes.terms(program), FITTER.shapes.multiplied_out(program)):
        after = ROWS.tuner.values([FITTER.shapes.program(terms)])[0]
        np.testing.assert_allclose(after, before, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("(* 2.0 (+ (* 3.0 x) 4.0))", 2),
        ("(* 2.0 (exp (+ (* 0.3 x) 4.0)))", 2),
        ("(% (* 2.0 x) (+ (* 3.0 x) 4.0))", 2),
        ("(+ (safe-log (* 2.0 x)) (sin 3.0))", 2),
        ("(expt (* 2.0 x) 0.7)", 2),
    ],
)
def test_a_plain_shape_has_no_redundant_constant(text, count):
    shape = FITTER.plain(parse(ROWS, text)).program
    assert sum(map(is_adjustable, nodes(shape))) == count


@given(st.integers(), st.sampled_from(["mse", "mae"]))
def test_a_laws_error_is_that_of_its_program(seed, loss):
    with np.errstate(all="ignore"):
        law = FITTER.fitted(mutant(ROWS, seed), loss, Archive(1))
    assume(law is not None)
    gaps = np.abs(ROWS.tuner.values([law.program])[0] - ROWS.data.targets) / ROWS.spread
    error = typical_gap(gaps, ROWS.shares) ** 2 if loss == "mae" else np.mean(gaps**2)
    assert law.error == pytest.approx(error, rel=1e-3)


@settings(max_examples=30)
@given(st.floats(-0.8, -0.2), st.sampled_from(["(exp (* {} x))", "(expt x {})"]))
def test_the_solver_reaches_the_fit_of_its_plain_twin(start, text):
    term = parse(ROWS, text.format(start))
    law = FITTER.fitted(ROWS.builder("+", term, 1.0), "mse", Archive(1))
    tuned = ROWS.tuner.tune(term, scaled=True, iterations=50)
    residual = np.polyfit(ROWS.tuner.values([tuned])[0], ROWS.data.targets, 1, full=True)[1][0]
    assert law.error == pytest.approx(residual / 40 / ROWS.spread**2, rel=1e-2)


# Finding and choosing


@pytest.mark.parametrize(
    ("law", "loss", "functions", "size"),
    [
        (lambda x: 3.2 * x**0.75, "relative", {"expt"}, 5),
        (lambda x: 12 * x / (3 + x), "mse", set(), 7),
        (lambda x: 5 * np.exp(-0.3 * (x - 6) ** 2), "mse", {"exp", "square"}, 9),
    ],
)
def test_a_noisy_law_is_found_with_its_kind_of_noise(law, loss, functions, size):
    x = np.geomspace(0.1, 300, 40) if loss == "relative" else X
    y = law(x) + 0.03 * NOISE[:40] * (law(x) if loss == "relative" else 1)
    model = fitted(x, y, generations=16)
    assert (model.loss_, names_in(model), model.size_) == (loss, functions, size), model.formula_


def test_a_slight_departure_from_a_law_gets_no_term_of_its_own():
    x = np.geomspace(0.4, 30, 8)
    model = fitted(x, 365 * x**1.49985 * (1 + 2e-4 * NOISE[:8]), generations=12)
    assert model.size_ <= 6, model.formula_


def test_no_relation_gives_a_constant():
    assert fitted(NOISE[100:160].reshape(30, 2), 5 + NOISE[:30]).size_ == 1


def test_a_wide_line_does_not_displace_a_short_law():
    x = np.random.default_rng(0).uniform(1, 3, (60, 20))
    model = fitted(x, x[:, 3] * x[:, 11] + 0.2 * NOISE[:60], islands=2, population=240)
    assert model.size_ <= 5, model.formula_


def test_under_absolute_errors_no_formula_chases_mistyped_readings():
    y = 3 * X**2 + NOISE[:40]
    y[[10, 20, 30]] *= 10
    model = fitted(X, y, loss="mae", generations=20)
    assert model.size_ <= 5 and model.predict([[12]]) == pytest.approx([432], abs=10)


@pytest.mark.parametrize("seed", [0, 6, 8])
def test_one_or_two_huge_validation_rows_do_not_hide_relative_noise(seed):
    generator = np.random.default_rng(seed)
    x = generator.lognormal(0, 1.5, (300, 2))
    model = fitted(x, x[:, 0] / x[:, 1] * (1 + 0.05 * generator.normal(size=300)))
    assert model.loss_ == "relative" and model.size_ <= 5, model.formula_


def test_a_target_near_zero_does_not_drag_a_relative_fit_down():
    y = 5 * X * (1 + 0.2 * NOISE[:40])
    y[7] /= 20
    dataset = dataset_of({"x": X}, y)
    finisher = Finisher(dataset, None, ["relative"], None, bool)
    candidate = finisher.criterion.candidate(parse(dataset, "(* 5.0 x)"), [], "relative")
    polished = finisher.polished(candidate, dataset, urgent=True).program
    assert dataset.tuner.values([polished])[0] == pytest.approx(5 * X, rel=0.2)


def test_constants_are_rounded_even_if_bold_rounding_would_bring_a_pole_too_near():
    x = np.linspace(0, 1, 40)
    dataset = dataset_of({"x": x}, 2.3456789 / (1.0345678 - x) + 15 * NOISE[:40])
    finisher = Finisher(dataset, None, ["mse"], None, bool)
    plain = finisher.plainer(parse(dataset, "(% 2.3456789 (- 1.0345678 x))"), dataset, bool)
    assert not finisher.pole(plain) and len(write(plain.datum)) < 22


def test_large_noise_of_one_size_is_not_taken_for_relative():
    x = np.random.default_rng(0).uniform(0, 1, 150)
    assert fitted(x, np.abs(100 + 100 * x + 50 * NOISE[:150]) + 20).loss_ == "mse"


@pytest.mark.parametrize("limit", [1, 3, 5])
def test_the_choice_keeps_within_max_size(limit):
    x = np.random.default_rng(0).uniform(1, 3, (60, 3))
    model = fitted(
        x, x[:, 0] * x[:, 1] + x[:, 2] + np.sin(5 * x[:, 2]) / 9, max_size=limit, generations=3
    )
    assert model.size_ == limit


def test_classes_that_one_input_parts_need_no_other():
    x = np.random.default_rng(0).uniform(1, 3, (80, 4))
    x[:40, 2] += 3
    quick = {"generations": 1, "islands": 1, "population": 60, "random_state": 1}
    model = SymbolicClassifier(**quick).fit(x, np.arange(80) < 40)
    assert set(re.findall(r"x\d", model.program_)) == {"x2"}


def test_a_tight_limit_costs_a_classifier_its_scale_and_not_its_rule():
    quick = {"generations": 1, "islands": 1, "population": 60, "random_state": 1}
    model = SymbolicClassifier(max_size=8, **quick).fit(X[:, None], X > 4)
    assert (model.size_, model.score(X[:, None], X > 4)) == (8, 1)


def test_outliers_are_no_licence_to_round_a_constant():
    y = 3.3 * X + 0.01 * NOISE[:40]
    y[[10, 20, 30]] *= 100
    assert fitted(X, y, loss="mae").predict([[1]]) == pytest.approx([3.3], abs=0.005)


def test_a_classifier_keeps_within_max_size_or_says_why_not():
    x = np.random.default_rng(0).uniform(1, 3, (90, 2))
    labels = np.digitize(x[:, 0] * x[:, 1], [3, 5])
    quick = {"generations": 1, "islands": 1, "population": 60, "random_state": 1}
    assert 11 < SymbolicClassifier(max_size=23, **quick).fit(x, labels).size_ <= 23
    with pytest.raises(ValueError, match="at least 11 nodes"):
        SymbolicClassifier(max_size=10, **quick).fit(x, labels)


# Validation rows


def rows_of(x, **fields):
    data = Data(np.array([x], float), NOISE[: len(x)], np.ones(len(x)))
    return prepared(Training(data, [], "y", **fields), 1)


def test_validation_keeps_replicates_and_groups_whole_and_takes_the_latest():
    settings = np.arange(400) // 8
    for (data, held), block in [
        (rows_of(settings), 1),
        (rows_of(np.arange(400), groups=settings), 8),
    ]:
        blocks = data.inputs[0] // block
        assert held.sum() == 80
        assert not set(blocks[held]) & set(blocks[~held])
    data, held = rows_of(np.arange(400), in_order=True)
    assert sorted(data.inputs[0][held]) == list(range(320, 400))


def test_few_settings_are_all_left_to_the_search():
    assert not rows_of(np.arange(400) % 4).held.any()


def test_close_replicates_are_little_more_evidence_than_one_reading():
    x, ones = np.arange(120.0)[None, :] // 10, np.ones(120)
    assert evidence(Data(x, x[0] + 0.01 * NOISE[:120], ones), classes=False) == 36
    assert evidence(Data(x, x[0] + 2 * NOISE[:120], ones), classes=False) == 120


# Forms with holes


def holes_table():
    t, p, q = np.random.default_rng(0).uniform([[290], [0.5], [1]], [[400], [5], [4]], (3, 50))
    y = 2e6 * np.exp(-5000 / t) * p / q * (1 + 0.01 * NOISE[:50])
    return pd.DataFrame({"T": t, "p": p, "q": q}), y


def filled(form, **settings):
    quick = {"generations": 3, "islands": 1, "population": 100, "random_state": 1}
    return SymbolicRegressor(form=form, loss="relative", **quick | settings).fit(*holes_table())


def test_a_hole_is_filled_and_leaves_the_forms_constants_their_errors():
    model = filled("a*exp(-E/T) * ?(p, q)")
    assert model.program_.endswith("(/ p q))")
    for constant, truth in zip(model.constants_, (2e6, 5000), strict=True):
        assert abs(constant["value"] - truth) < 3 * constant["error"] < truth / 5


def test_a_hole_uses_only_its_own_columns():
    names = re.findall(r"\w+", filled("a*exp(-E/T) * ?(p) + 0*q").program_)
    assert names.count("p") >= names.count("q") == names.count("T") == 1


@pytest.mark.parametrize("form", ["?", "a*exp(?)", "?(p)+?(q)"])
def test_a_form_may_read_no_column_but_in_its_holes(form):
    assert filled(form, max_size=9).score(*holes_table()) > -1


def test_a_hole_that_is_a_constant_is_fitted_in_full():
    y = 3 * X + 2 + 0.1 * NOISE[:40]
    y[[10, 20, 30]] *= 10
    model = fitted(X, y, form="a*x0+?", loss="mae", generations=2)
    assert [entry["value"] for entry in model.constants_] == pytest.approx([3, 2], abs=0.1)


def test_a_hole_is_filled_alike_after_a_checkpoint(tmp_path):
    settings = {"islands": 2, "population": 20, "generations": 12}
    filled("a*exp(-E/T) * ?", **settings | {"generations": 5, "checkpoint": tmp_path / "run"})
    resumed = filled("a*exp(-E/T) * ?", checkpoint=tmp_path / "run", **settings)
    assert resumed.front_ == filled("a*exp(-E/T) * ?", **settings).front_


# Checkpoints of format 1


def test_a_format_1_fit_resumes_and_keeps_its_split_once_it_is_saved_again(tmp_path):
    shutil.copy(STORED / "checkpoint-1-fit", tmp_path / "run")
    flags = ["--target", "y", "--islands", 1, "--workers", 1, "--checkpoint", tmp_path / "run"]
    for before, after in ((3, 5), (5, 6)):
        done = run("fit", STORED / "checkpoint-1-fit.csv", *flags, "--generations", after, "--json")
        assert f"after generation {before}" in done.err
        report = json.loads(done.out)
        assert report["test_rows"][:6] == [6, 14, 15, 16, 17, 20]
        assert report["infix"] == "x^2"


@pytest.mark.parametrize(("noise", "is_offered"), [(0.01, True), (0.3, False)])
def test_only_a_close_fit_may_have_a_pole_just_outside_the_range(noise, is_offered):
    x = np.linspace(0, 1, 60)
    model = fitted(x, (1 + noise * NOISE[:60]) / (1.02 - x), loss="mse")
    assert bool(re.fullmatch(r"1(\.\d+)? / \(1\.0\d* - x0\)", model.formula_)) == is_offered


@pytest.mark.parametrize(
    ("at", "pole"), [(0.5, "WITHIN"), (1.001, "WITHIN"), (1.01, "NEAR"), (1.04, "NONE")]
)
def test_a_pole_that_could_fit_only_the_last_row_counts_as_within_the_range(at, pole):
    dataset = dataset_of({"x": np.linspace(0, 1, 40)}, X)
    assert dataset.poles.of(parse(dataset, f"(% 1.0 (- {at} x))")).name == pole


def test_a_long_formula_is_cheaper_only_with_many_inputs_and_rows_to_check_it():
    text = "(+ (sin (* 2.0 (exp a))) (* (cos (square b)) (safe-log (+ a (exp (* 0.5 b))))))"
    x = np.random.default_rng(1).uniform(1, 2, (4, 400))

    def excess(names, is_checked):
        rows = dataset_of(dict(zip(names, x, strict=False)), 9 * NOISE)
        criterion = Criterion(rows, rows if is_checked else None, False)
        candidate = criterion.candidate(parse(rows, text), [], "mse")
        checks = 100 * np.log(candidate.checked) * is_checked
        return candidate.length - checks - misfit(candidate.fitted, 400, 2) - tuning.LONGEST_LAW

    assert excess("ab", True) == pytest.approx(excess("ab", False))
    assert excess("abcd", True) == pytest.approx(excess("abcd", False) / 2)
    assert excess("abcd", True) > 5


def test_a_class_that_is_never_the_answer_is_named(tmp_path):
    x = np.linspace(0, 1, 120)
    kinds = np.where(np.arange(120) % 15 == 7, "rare", np.where(x < 0.5, "low", "high"))
    pd.DataFrame({"x": x, "kind": kinds}).to_csv(tmp_path / "kinds.csv", index=False)
    flags = "--target", "kind", "--generations", "1", "--workers", "1", "--seed", "1", "--json"
    [notice] = json.loads(run("fit", tmp_path / "kinds.csv", *flags).out)["notices"]
    assert "never answers rare" in notice
