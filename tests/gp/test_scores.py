"""Scores agree with scikit-learn's, and a constant is rounded to its error."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from gp.formulas.models.rounding import with_error
from gp.formulas.studies.scores import class_scores, number_scores, spans_decades

WEIGHTS = st.integers(1, 4)


@settings(max_examples=30)
@given(
    rows=st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 9), WEIGHTS), max_size=9),
    scale=st.sampled_from([1, 1e300, 1e-300]),
)
def test_a_weight_is_a_repeated_row_at_any_scale(rows, scale):
    predicted, targets, weights = np.array([(0, 1, 1), (1, 2, 1), *rows]).T
    scores = number_scores(predicted * scale, targets * scale, weights * 1.0)
    predicted, targets = predicted.repeat(weights), targets.repeat(weights)
    assert scores.quality == pytest.approx(metrics.r2_score(targets, predicted))
    assert scores.rmse / scale == pytest.approx(metrics.root_mean_squared_error(targets, predicted))
    assert scores.relative_error == pytest.approx(np.median(abs(predicted / targets - 1)))


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_one_row_without_a_value_spoils_every_score(value):
    scores = number_scores(np.array([1, 2, value]), np.array([1.0, 2, 3]), np.ones(3))
    assert scores[:5] == (3, 1, -math.inf, math.inf, math.inf)


@settings(max_examples=20)
@given(rows=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), WEIGHTS), max_size=9))
def test_class_scores_are_scikit_learns(rows):
    guesses, targets, weights = np.array([(0, 0, 1), (0, 1, 1), (0, 2, 1), *rows]).T
    scores = class_scores(np.array(list("abc"))[guesses], targets * 1.0, weights * 1.0, "abc")
    assert scores.confusion == metrics.confusion_matrix(targets, guesses).tolist()
    assert [scores.quality, scores.balanced_accuracy] == pytest.approx(
        [
            measure(targets, guesses, sample_weight=weights)
            for measure in (metrics.accuracy_score, metrics.balanced_accuracy_score)
        ]
    )


def test_a_target_that_crosses_zero_spans_no_decades():
    spans = [spans_decades(np.array(ends)) for ends in ([1, 200], [-200, -1], [1, 50], [-1, 200])]
    assert spans == [True, True, False, False]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (9.8123, 0.1249, "9.81 ± 0.12"),
        (9.8123, 0.0996, "9.81 ± 0.10"),
        (-0.001, 1.5, "0.0 ± 1.5"),
        (5234.5, 126.0, "5230 ± 130"),
        (6.6743e-11, 1.5e-13, "(6.674 ± 0.015)e-11"),
        (52345.0, 2600.0, "(5.23 ± 0.26)e4"),
        (1e-300, 1e300, "(0.0 ± 1.0)e300"),
        (2.0, 1e-17, "2 ± 0"),
        (1.23456789, None, "1.23457 ± ?"),
    ],
)
def test_a_constant_has_the_digits_that_its_error_allows(value, error, text):
    assert with_error(value, error) == text
