"""Empty cells, which are NaN, and the rows that they leave to each formula.

A formula is fitted and judged only on rows that have all its columns. The search needs one set of rows
for all its formulas, so there a gap is filled with the column's median: that costs nothing if the column
is irrelevant, and still lets the search find it if it is not.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Data, Floats
from gp.programs.program import Program, nodes
from sexpr.values.data import Symbol

Columns = frozenset[int]  # positions among the inputs
Mask = NDArray[np.bool_]
FEWEST_ROWS = 3
AMPLE_ROWS = 20  # a formula must have this many, or a quarter of the table's


def gappy_columns(inputs: Floats) -> Columns:
    return frozenset(np.flatnonzero(np.isnan(inputs).any(axis=1)).tolist())


def having(data: Data, columns: Iterable[int]) -> Mask:
    """The rows with a value in each of the columns."""
    present = np.ones(len(data.targets), bool)
    for column in columns:
        present &= ~np.isnan(data.inputs[column])
    return present


def median_of_known(values: Floats) -> float:
    """A value that occurs, so that it is no pole of a formula that has none in the data."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[len(known) // 2]) if len(known) else 0.0


class Gaps:
    """`columns` are those with gaps: in `data`, or in rows kept from it for testing."""

    def __init__(self, data: Data, names: Sequence[Symbol], elsewhere: Columns) -> None:
        self.data = data
        self.columns = gappy_columns(data.inputs) | elsewhere
        self.positions = {names[column]: column for column in self.columns}
        self.medians = {column: median_of_known(data.inputs[column]) for column in self.columns}

    def used_by(self, *programs: Program) -> Columns:
        names = {node.value for program in programs for node in nodes(program)}
        return frozenset(self.positions[name] for name in names & self.positions.keys())

    def leave_enough(self, columns: Columns) -> bool:
        """Whether a formula in these columns would have rows enough to mean something."""
        if not columns:
            return True
        targets = self.data.targets[having(self.data, columns)]
        fewest = max(FEWEST_ROWS, min(AMPLE_ROWS, len(self.data.targets) // 4))
        return len(targets) >= fewest and bool(targets.min() < targets.max())

    def rows(self, columns: Columns, most: int | None = None) -> Data:
        """The first rows that have these columns, with the other columns' gaps filled."""
        if not self.columns:
            return self.data if most is None else self.data.take(slice(most))
        part = self.data.take(np.flatnonzero(having(self.data, columns))[:most])
        for column in self.columns - columns:
            values = part.inputs[column]
            values[np.isnan(values)] = self.medians[column]
        return part

    def for_search(self, needed: Columns) -> Data:
        """`rows`, in which a column is constant if no formula could use it with the `needed`."""
        part = self.rows(needed)
        for column in self.columns - needed:
            if not self.leave_enough(needed | {column}):
                part.inputs[column] = self.medians[column]
        return part
