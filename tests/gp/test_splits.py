"""A test row is as new to the formula as the rows that it will be used on."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gp.formulas.forms import parse_form
from gp.formulas.studies import holding
from gp.formulas.studies.options import Options
from gp.formulas.studies.study import prepare
from gp.formulas.studies.tasks import Task
from gp.runs.host import Host
from gp.tables import Table, TableError
from tests.helpers import Notices, scheme

X, Y = np.random.default_rng(0).uniform(1, 3, (2, 40))
DAYS = np.datetime64("2024-01-01") + np.arange(40)
SCHEME = scheme()


def studied(columns, checkpoint=None, **options):
    """The study, and what the user was told."""
    table, notices = Table.from_columns({"y": Y} | columns), Notices()
    form = options.get("form") and SCHEME.do(lambda: parse_form(options["form"], table.names, "y"))
    host = Host(1, checkpoint=checkpoint, observer=notices)
    return prepare(table, Options("y", **options), Task([], [], form, {}), host), notices


def sides(study, values):
    held = np.isin(np.arange(len(values)), study.held_out)
    return set(np.array(values)[~held].tolist()), set(np.array(values)[held].tolist())


@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), min_size=3, max_size=30),
    share=st.floats(0, 0.99),
    seed=st.integers(0, 9),
)
def test_units_stay_whole_and_training_keeps_each_class(rows, share, seed):
    labels, classes = np.array(rows).T
    needs = [classes == number for number in set(classes)]
    held = holding.at_random(holding.numbered(labels), classes, needs, share, seed)
    assert not set(labels[held]) & set(labels[~held])
    assert set(classes[~held]) == set(classes)
    assert (~held).sum() >= 3


def test_inputs_are_the_same_whatever_the_sign_of_a_zero_or_a_gap():
    inputs = np.array([[0.0, -0.0, np.nan, -np.nan, 1, 2], [5, 5, 5, 5, 2, 1]])
    assert holding.same_inputs(inputs).tolist() == [0, 0, 1, 1, 2, 3]


def test_replicates_stay_on_one_side():
    x = np.tile(X[:20], 2)
    study, _ = studied({"x": x})
    train, test = sides(study, x)
    assert (len(train), len(test), study.split.rule) == (15, 5, "inputs")


@pytest.mark.parametrize(
    "values", [np.repeat([1, 2, 4, 8], 10), ["a", "b"] * 20, list("abcdefghij") * 4]
)
def test_a_few_settings_are_all_trained_on_and_the_user_is_told(values):
    study, notices = studied({"x": values})
    assert sides(study, values)[0] == set(values)
    assert (len(study.held_out), study.split.rule) == (10, "replicates")
    assert notices.about("says nothing about other settings")


def test_one_huge_setting_does_not_push_all_the_others_out_of_training():
    study, notices = studied({"x": np.where(np.arange(40) < 28, 0, X)})
    assert len(study.held_out) == 3
    assert study.held_out.min() >= 28
    assert notices.about("28 of the 40 rows have the same inputs")


@pytest.mark.parametrize("ignore", [[], ["day"]])
@pytest.mark.parametrize("step", [1, -1])
def test_a_table_in_date_order_is_tested_and_validated_on_its_latest_rows(step, ignore):
    study, notices = studied({"day": DAYS[::step], "x": X}, ignore=ignore)
    assert set(DAYS[::step][study.held_out]) == set(DAYS[30:])
    assert study.training.in_order
    assert study.train.targets.tolist() == Y[::step][:30].tolist()
    assert notices.about("in order of day")


def test_a_day_is_not_cut_in_two_unless_the_days_are_too_few():
    assert studied({"day": DAYS[np.arange(40) // 7], "x": X})[0].held_out[0] == 28
    assert studied({"day": DAYS[np.arange(40) // 20], "x": X})[0].held_out[0] == 30


def test_dates_out_of_order_or_waived_give_a_random_split():
    for study, _ in studied({"day": np.roll(DAYS, 5)}), studied({"day": DAYS}, test_random=True):
        assert (study.split.rule, study.training.in_order) == ("random", False)


def test_the_last_rows_can_be_asked_for():
    study, _ = studied({"x": X}, test_last=True, test_share=0.1)
    assert (study.held_out.tolist(), study.training.in_order) == ([36, 37, 38, 39], True)


@pytest.mark.parametrize("column", ["kind", "y"])
@pytest.mark.parametrize("late", ["a", "z"])
def test_training_gets_the_first_rows_of_a_category_or_class_that_comes_late(column, late):
    study, notices = studied({"day": DAYS, column: ["m"] * 36 + [late] * 4})
    assert study.held_out.tolist() == [30, 31, 32, 33, 34, 35, 39]
    assert notices.about(f"'{late}' comes only in the last rows")


def test_whole_groups_are_held_out_and_their_column_is_no_input():
    batch = np.arange(40) % 8
    study, _ = studied({"batch": batch, "day": DAYS, "x": X}, group="batch")
    train, test = sides(study, batch)
    assert (len(train), len(test), study.training.in_order) == (6, 2, False)
    assert [entry.column for entry in study.inputs] == ["day", "x"]
    assert study.training.groups.tolist() == np.delete(batch, study.held_out).tolist()


@pytest.mark.parametrize(("sizes", "held"), [([20, 20], 20), ([36, 2, 2], 2)])
def test_a_few_uneven_groups_still_give_a_test(sizes, held):
    batch = np.repeat(range(len(sizes)), sizes)
    assert len(studied({"batch": batch, "x": X}, group="batch")[0].held_out) == held


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"batch": [1] * 40}, "has one value"),
        ({"batch": [1, 2] * 20, "name": ["p", "q"] * 20}, "no batch can be held out"),
    ],
)
def test_groups_that_cannot_be_held_out_are_refused(columns, message):
    with pytest.raises(TableError, match=message):
        studied(columns | {"x": X}, group="batch")


@pytest.mark.parametrize("more", [{}, {"day": DAYS}])
@pytest.mark.parametrize("group", [None, "site"])
def test_a_constant_for_each_site_is_tested_within_sites(more, group):
    site = np.repeat(range(10), 4)
    study, _ = studied({"site": site, "x": X, "z": -X} | more, form="a{site} * x", group=group)
    assert site[study.held_out].tolist() == list(range(10))
    assert {entry.column for entry in study.inputs} == {"site", "x"}


def test_a_hole_gets_the_columns_that_it_may_use():
    columns = {"p": X, "q": -X, "r": X * X, "s": 1 / X}
    for form, wanted in ("a*q + ?(p, q)", "qp"), ("a*q + ?", "qpr"):
        study, _ = studied(columns, form=form, ignore=["s"])
        assert [entry.column for entry in study.inputs] == list(wanted)


@pytest.mark.parametrize(
    ("y", "rows"),
    [
        (Y, [0, 6, 7, 9, 15, 16, 17, 22, 23, 28]),
        (["a", "b"] * 20, [1, 2, 14, 15, 19, 20, 21, 32, 36, 39]),
    ],
)
def test_a_checkpoint_of_format_1_keeps_its_split(y, rows):
    columns = {"day": DAYS, "x": np.tile(X[:20], 2), "y": y}
    study, _ = studied(columns, SimpleNamespace(first_format=1))
    assert (study.held_out.tolist(), study.training.in_order) == (rows, False)
    assert studied(columns, SimpleNamespace(first_format=2))[0].split.rule == "latest"
    assert studied(columns, SimpleNamespace(first_format=1), test_last=True)[0].split.rule == "last"


def test_error_bars_become_weights_and_ranges_are_the_training_rows():
    study, _ = studied({"x": np.arange(40), "sd": X}, errors="sd", test_last=True)
    assert study.training.error_bars
    assert study.train.weights == pytest.approx(X[:30] ** -2)
    assert [entry.range for entry in study.inputs] == [(0, 29)]


@pytest.mark.parametrize(("wanted", "weights"), [("balanced", [2 / 3, 2]), ({"B": 3}, [1, 3])])
def test_class_weights_reach_the_search_and_not_the_rows(wanted, weights):
    study, _ = studied({"x": X, "y": list("aaab") * 10}, class_weights=wanted, test_share=0)
    assert study.training.class_weights == pytest.approx(weights)
    assert set(study.train.weights) == {1}
