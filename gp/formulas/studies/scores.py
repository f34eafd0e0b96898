"""How well a model does on some rows, measured on the model as it is printed and saved.

Rows count by their weights. A formula with no finite value on some row gets the worst scores.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gp.fitness.constants import exponent_of, spread
from gp.fitness.rows import Data, Floats
from gp.formulas.algebra.noise import has_one_sign
from gp.formulas.models.model import Model
from gp.formulas.studies.targets import positions_among

DECADES = 100  # a target whose largest value is this many times its least spans decades


class Scores(NamedTuple):
    """A score is None where it doesn't apply, or where there is nothing to measure."""

    rows: int
    undefined: int = 0  # rows on which a formula has no finite value
    quality: float | None = None  # R², or the share of rows that get their class
    rmse: float | None = None
    relative_error: float | None = None  # the median, if no target is 0
    balanced_accuracy: float | None = None  # the mean of the accuracies on each class
    confusion: list[list[int]] | None = None  # counts of rows, by actual and then predicted class


def spans_decades(targets: Floats) -> bool:
    sizes = np.abs(targets)
    return bool(has_one_sign(targets) and sizes.max() / DECADES >= sizes.min())


def _median(values: Floats, weights: Floats) -> float:
    """As if each value were repeated as often as its weight says."""
    if weights.min() == weights.max():  # which needs no sorting
        return float(np.median(values))
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    below = np.searchsorted(totals, totals[-1] / 2, "left")
    above = np.searchsorted(totals, totals[-1] / 2, "right")
    return float(values[order[below]] / 2 + values[order[above]] / 2)


def number_scores(predicted: Floats, targets: Floats, weights: Floats) -> Scores:
    rows, undefined = len(targets), int((~np.isfinite(predicted)).sum())
    if undefined:
        return Scores(rows, undefined, -math.inf, math.inf, math.inf)
    with np.errstate(all="ignore"):
        weights = np.ldexp(weights, -exponent_of(weights))
        relative = _median(np.abs(predicted / targets - 1), weights) if targets.all() else None
        # Brought near 1 and then near 0, so that neither size nor offset costs digits.
        exponent = exponent_of(targets)
        predicted, targets = np.ldexp([predicted, targets], -exponent)
        error = _root_mean_square(predicted - targets, weights)
        unit = spread(targets - targets[0], weights)
        r_squared = float(1 - np.square(np.float64(error) / unit)) if unit else None
        return Scores(rows, 0, r_squared, float(np.ldexp(error, exponent)), relative)


def _root_mean_square(values: Floats, weights: Floats) -> float:
    largest = float(np.abs(values).max())
    if largest in (0, math.inf):
        return largest
    return largest * math.sqrt(np.average((values / largest) ** 2, weights=weights))


def class_scores(
    predicted: Any, targets: Floats, weights: Floats, classes: Sequence[str]
) -> Scores:
    """`predicted` has names, and `targets` has positions among the `classes`."""
    actual, guessed = targets.astype(np.intp), positions_among(classes, predicted).astype(np.intp)
    weights = np.ldexp(weights, -exponent_of(weights))
    totals = np.bincount(actual, weights, len(classes))
    right = np.bincount(actual, weights * (guessed == actual), len(classes))
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (actual, guessed), 1)
    return Scores(
        len(targets),
        quality=float(right.sum() / totals.sum()),
        balanced_accuracy=float(np.mean(right[totals > 0] / totals[totals > 0])),
        confusion=confusion.tolist(),
    )


def scores_of(model: Model, data: Data, classes: Sequence[str]) -> Scores:
    """`data` has no gaps in the inputs that the model uses."""
    if not len(data.targets):
        return Scores(0)
    predicted = model.predict(data.inputs)
    if not classes:
        return number_scores(predicted, data.targets, data.weights)
    # Such a row still gets a class, as its test just fails, so the accuracy is a true one.
    undefined = int(np.isnan(model.values(data.inputs)).any(axis=0).sum())
    scores = class_scores(predicted, data.targets, data.weights, classes)
    return scores._replace(undefined=undefined)


def quality(model: Model, data: Data, classes: Sequence[str]) -> float | None:
    """R², or for a classifier the share that is right. None where there is nothing to measure."""
    return scores_of(model, data, classes).quality
