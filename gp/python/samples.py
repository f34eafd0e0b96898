"""From what an estimator's `fit` is told of each row to the training rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array

from gp.fitness.rows import Data, Floats
from gp.formulas.models.encoding import Input
from gp.formulas.models.ranges import with_ranges
from gp.formulas.rows.training import Training
from gp.formulas.studies.holding import Numbering, numbered
from gp.formulas.studies.splits import direction
from gp.formulas.studies.targets import weights_from_error_bars


class Samples(NamedTuple):
    targets: Floats
    weights: Floats
    error_bars: bool
    groups: Numbering | None


def _numbers(values: Any, name: str) -> Floats:
    numbers: Floats = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    return numbers


def _weights(sample_weight: Any, count: int) -> Floats:
    if sample_weight is None:
        return np.ones(count)
    weights = _numbers(sample_weight, "sample_weight")
    if weights.shape != (count,) or (weights < 0).any():
        raise ValueError(f"sample_weight must be {count} numbers, none of them negative")
    if not weights.any():
        raise ValueError("sample_weight is all zero")
    return weights


def _weights_of_errors(errors: Any, count: int) -> Floats:
    bars = _numbers(np.full(count, errors) if np.isscalar(errors) else errors, "errors")
    if bars.shape != (count,) or (bars <= 0).any():
        raise ValueError(f"errors must be one number or {count}, all above 0")
    weights = weights_from_error_bars(bars)
    if not weights.all() or np.isinf(weights).any():
        raise ValueError("errors are too large or too small to be squared; change y's unit")
    return weights


def _groups(groups: Any, count: int) -> Numbering:
    labels = np.asarray(groups)
    if labels.shape != (count,):
        raise ValueError(f"groups must be {count} labels, one for each row")
    return numbered(labels.astype(str) if labels.dtype == object else labels)


def checked(y: Any, sample_weight: Any, errors: Any, groups: Any) -> Samples:
    if errors is not None and sample_weight is not None:
        raise ValueError("give errors or sample_weight, not both: error bars set the weights")
    count = len(y)
    return Samples(
        np.asarray(y, float),
        _weights(sample_weight, count) if errors is None else _weights_of_errors(errors, count),
        errors is not None,
        None if groups is None else _groups(groups, count),
    )


def check_relative(rows: Samples) -> None:
    if rows.error_bars:
        raise ValueError("errors gives each row's noise, so the loss can't be relative")
    if (zeros := (rows.targets == 0) & (rows.weights > 0)).any():
        raise ValueError(f"y[{zeros.argmax()}] is 0, so no error can be relative to it")


def training_of(
    variables: Floats, inputs: Sequence[Input], rows: Samples, classes: list[str]
) -> Training:
    """As in a table, rows in date order are validated on the latest, unless they have groups."""
    dated = [
        values for entry, values in zip(inputs, variables, strict=True) if entry.kind == "date"
    ]
    way = next(filter(None, map(direction, dated)), 0) if rows.groups is None else 0
    data = Data(variables, rows.targets, rows.weights)
    return Training(
        data.take(np.arange(len(rows.targets))[::-1]) if way < 0 else data,
        with_ranges(inputs, variables[:, rows.weights > 0]),
        "y",
        classes,
        groups=rows.groups,
        in_order=bool(way),
        error_bars=rows.error_bars,
    )
