"""From an estimator's X to a formula's variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gp.fitness.rows import Floats
from gp.formulas.models.encoding import Input, encode
from gp.tables import Table
from gp.tables.columns import column_of_values


def in_days(data: Any) -> tuple[Any, set[int]]:
    """`data` with dates and durations as days, and the positions of its columns of dates.

    scikit-learn would count them in whatever unit they happen to be stored in.
    """
    if is_frame(data):
        kinds = [dtype.kind for dtype in data.dtypes]
        timed = [position for position, kind in enumerate(kinds) if kind in "mM"]
        if timed:
            data = data.copy()
        for position in timed:
            data.isetitem(position, column_of_values(data.iloc[:, position]).values)
        return data, {position for position in timed if kinds[position] == "M"}
    kind = getattr(getattr(data, "dtype", None), "kind", None)
    if kind not in ("m", "M"):
        return data, set()
    days = column_of_values(np.ravel(data)).values.reshape(data.shape)
    return days, set(range(days.shape[-1])) if kind == "M" else set()


def is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def table_of(data: Any, names: Sequence[str]) -> Table:
    """`data` is a data frame or an array, with a column for each name."""
    columns = data.iloc if is_frame(data) else data
    return Table.from_columns({name: columns[:, at] for at, name in enumerate(names)}, "X")


def variables_of(data: Any, names: Sequence[str], inputs: Sequence[Input]) -> Floats:
    """A row for each input. Estimators take no gaps, and so no group that training never saw."""
    positions = {name: at for at, name in enumerate(names)}
    if not is_frame(data) and all(entry.category is None for entry in inputs):
        return np.ascontiguousarray(data.T[[positions[entry.column] for entry in inputs]])
    faults: list[str] = []
    undated = [entry._replace(kind=None) for entry in inputs]  # dates are days by now
    variables = encode(table_of(data, names), undated, faults.append)
    if np.isnan(variables).any():
        raise ValueError(f"X can't be used: {'; '.join(faults)}")
    return variables
