"""The ranges that a model saw, and the rows that lie outside them, where it may be far wrong."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Floats
from gp.formulas.models.encoding import Input, Range
from gp.formulas.models.model import Model
from gp.tables.messages import listed

_EPOCH = datetime.datetime(1970, 1, 1)


def with_ranges(inputs: Sequence[Input], columns: Floats) -> list[Input]:
    """`columns` has a row for each input, of its values in the training rows."""
    ranged = []
    for entry, values in zip(inputs, columns, strict=True):
        known = values[~np.isnan(values)]
        if entry.category is None and len(known):
            entry = entry._replace(range=Range(float(known.min()), float(known.max())))
        ranged.append(entry)
    return ranged


def outside(model: Model, columns: Floats) -> dict[Input, NDArray[np.bool_]]:
    """For each input that the program uses, and whose range is known, the rows beyond that."""
    found = {}
    for position in model.used:
        entry, values = model.inputs[position], columns[position]
        if entry.range is not None:
            found[entry] = (values < entry.range.low) | (values > entry.range.high)
    return found


def outside_any(model: Model, columns: Floats) -> NDArray[np.bool_]:
    rows = np.zeros(columns.shape[1], bool)
    for beyond in outside(model, columns).values():
        rows |= beyond
    return rows


def _end(value: float, kind: str | None) -> str:
    if kind == "date":
        with suppress(OverflowError):
            moment = _EPOCH + datetime.timedelta(seconds=round(value * 86400))
            return moment.isoformat(" ").removesuffix(" 00:00:00")
    return f"{value:.6g}"


def outside_notice(model: Model, columns: Floats) -> str | None:
    causes = []
    for entry, rows in outside(model, columns).items():
        if entry.range is not None and rows.any():
            low, high = (_end(end, entry.kind) for end in entry.range)
            causes.append(f"{rows.sum():,} in {entry.column} ({low} to {high})")
    if not causes:
        return None
    count = int(outside_any(model, columns).sum())
    share = f"{count:,} of {columns.shape[1]:,} rows {'lies' if count == 1 else 'lie'}"
    return f"{share} outside the ranges that the model saw: {listed(causes)}"
