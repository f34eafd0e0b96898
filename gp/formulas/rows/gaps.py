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
from gp.formulas import tuning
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

    def rows(self, columns: Columns, most: int | None = None, among: Mask | None = None) -> Data:
        """The first rows that have these columns, with the other columns' gaps filled."""
        present = having(self.data, columns)
        part = self.data.take(np.flatnonzero(present if among is None else present & among)[:most])
        for column in self.columns - columns:
            values = part.inputs[column]
            values[np.isnan(values)] = self.medians[column]
        return part

    def divided(self, columns: Columns, held: Mask) -> tuple[Data, Data | None]:
        """Of the rows that have these columns: those for the search, and those for validation."""
        checking = self.rows(columns, tuning.VALIDATION_ROWS, held)
        sample = self.rows(columns, tuning.SEARCH_ROWS, ~held)
        if len(checking.targets) < AMPLE_ROWS or len(sample.targets) < AMPLE_ROWS:
            sample, checking = self.rows(columns, tuning.SEARCH_ROWS), checking.take(slice(0))
        if np.ptp(sample.targets) == 0:  # a rare value must not be left out of the search
            whole = self.rows(columns)
            rare_first = np.argsort(whole.targets == sample.targets[0], kind="stable")
            return whole.take(rare_first[: tuning.SEARCH_ROWS]), None
        return sample, checking if len(checking.targets) else None

    def for_search(self, needed: Columns, held: Mask) -> Data:
        """A column is constant there if no formula could use it with the `needed`."""
        part, _ = self.divided(needed, held)
        for column in self.columns - needed:
            if not self.leave_enough(needed | {column}):
                part.inputs[column] = self.medians[column]
        return part
