"""A table made ready to fit: its target, its inputs, and its training and test rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Data, Floats
from gp.formulas.classes import MOST_CLASSES
from gp.formulas.encoding import Input, choose_inputs, encode
from gp.formulas.gaps import FEWEST_ROWS, Columns, Mask, having
from gp.formulas.models import Model
from gp.tables import Table, TableError

MOST_INPUTS = 1000
MOST_NOTICES = 8  # of gaps, for a column each; more columns share one
FEWEST_TO_TEST = 10  # with fewer rows, all are needed for training, unless the user says otherwise
TEST_SHARE = 0.25


@dataclass
class Study:
    """`train` and `test` share out all the rows that have a target. Their inputs may have gaps."""

    target: str
    classes: list[str]  # empty for regression
    inputs: list[Input]
    train: Data
    test: Data
    held_out: NDArray[np.intp]  # the test rows' positions in the table
    left_out: int  # rows with no target or no weight
    gaps: dict[str, int]  # how many of the rows each column with gaps lacks

    @property
    def gappy(self) -> Columns:
        return frozenset(at for at, entry in enumerate(self.inputs) if entry.column in self.gaps)

    def rows_having(self, part: Data, *models: Model) -> Mask:
        """Those of `train` or `test` that have all the models' inputs."""
        read = {entry for model in models for entry in model.inputs if entry.column in self.gaps}
        return having(part, map(self.inputs.index, read))

    def data_for(self, model: Model, part: Data, *others: Model) -> Data:
        """The model's own inputs, in the rows of `part` that it and the `others` can predict."""
        positions = {entry: position for position, entry in enumerate(self.inputs)}
        own = part._replace(inputs=part.inputs[[positions[entry] for entry in model.inputs]])
        rows = self.rows_having(part, model, *others)
        return own if rows.all() else own.take(rows)


def _empty_cells(table: Table, rows: NDArray[np.intp]) -> str:
    lines = [str(table.line(row)) for row in rows[:5].tolist()]
    if len(rows) == 1:
        return f"1 row with an empty cell (line {lines[0]})"
    more = ", ..." if len(rows) > len(lines) else ""
    return f"{len(rows):,} rows with empty cells (lines {', '.join(lines)}{more})"


def _gaps(
    table: Table,
    inputs: list[Input],
    data: Data,
    kept: NDArray[np.intp],
    notice: Callable[[str], None],
) -> dict[str, int]:
    """For `Study.gaps`. The user is told, since they may not know."""
    empty = {
        entry.column: kept[np.isnan(values)]
        for entry, values in zip(inputs, data.inputs, strict=True)
        if np.isnan(values).any()
    }
    if len(empty) > MOST_NOTICES:
        notice(
            f"the columns {', '.join(empty)} have empty cells; "
            "each costs rows only if the formula uses it"
        )
    else:
        for column, rows in empty.items():
            notice(
                f"the column {column} has {_empty_cells(table, rows)}; "
                "it costs rows only if the formula uses it"
            )
    return {column: len(rows) for column, rows in empty.items()}


def _targets(table: Table, column: str, classify: bool) -> tuple[Floats, list[str]]:
    if table.kind(column) == "date":
        return table.numbers(column), []
    if table.kind(column) == "number" and not classify:
        numbers = table.numbers(column)
        flags = set(np.unique(numbers[~np.isnan(numbers)])[:3].tolist()) == {0, 1}
        if not flags or "true" not in table.labels(column):
            return numbers, []
    labels = table.labels(column)
    classes = sorted(set(labels) - {""})
    if len(classes) > MOST_CLASSES or (len(classes) > 5 and len(classes) > 0.8 * len(labels)):
        count = f"{len(classes):,} different values in {len(labels):,} rows"
        raise TableError(f"{table.source}: the target {column} has {count}, too many to be classes")
    positions = {label: float(position) for position, label in enumerate(classes)}
    return np.array([positions.get(label, np.nan) for label in labels]), classes


def _test_rows(data: Data, classified: bool, share: float, seed: int) -> Floats:
    """Each class gives its own share, and keeps at least one row to train on."""
    generator, held = np.random.default_rng(seed), np.zeros(len(data.targets), bool)
    groups = data.targets if classified else np.zeros(len(held))
    for group in np.unique(groups):
        rows = generator.permutation(np.flatnonzero(groups == group))
        held[
            rows[: min(round(share * len(rows)), len(rows) - (1 if classified else FEWEST_ROWS))]
        ] = True
    return held


def _train_on_each_category(inputs: list[Input], data: Data, held: Mask) -> None:
    """The model answers for every category that it lists, so none may be held out whole."""
    for entry, values in zip(inputs, data.inputs, strict=True):
        if entry.category is not None:
            for rows in (values == 1, values == 0):
                if held[rows].all():
                    held[rows.argmax()] = False


def prepare(
    table: Table,
    target: str,
    functions: Collection[str],
    seed: int,
    notice: Callable[[str], None],
    *,
    ignore: Sequence[str] = (),
    weights: str | None = None,
    test_share: float | None = None,
    classify: bool = False,
) -> Study:
    target, where = table.find(target), table.source
    weights = weights and table.find(weights)
    skipped = {target, weights, *map(table.find, ignore)}
    targets, classes = _targets(table, target, classify)
    heaviness = table.numbers(weights) if weights else np.ones(len(table))
    if (heaviness < 0).any():
        raise TableError(
            f"{where}, line {table.line(int((heaviness < 0).argmax()))}: a weight is negative"
        )
    for column, values in ((target, targets), (weights, heaviness)):
        if len(rows := np.flatnonzero(np.isnan(values))):
            notice(
                f"left out {_empty_cells(table, rows)} in the column {column}, of {len(table):,}"
            )
    empty = np.isnan(targets) | np.isnan(heaviness)
    kept = np.flatnonzero(~empty & (heaviness > 0))
    if len(kept) < FEWEST_ROWS:
        wanted = f"{FEWEST_ROWS} complete rows{' with a weight above 0' if weights else ''}"
        raise TableError(f"{where}: a fit needs at least {wanted}, and there are {len(kept)}")
    if targets[kept].min() == targets[kept].max():
        value, span = (
            table.labels(target)[kept[0]],
            f"lines {table.line(kept[0])} to {table.line(kept[-1])}",
        )
        raise TableError(
            f"{where}: the target {target} is constant, {value} on {span}: there is nothing to fit"
        )
    # A category that is only in rows that were left out is one that training never saw.
    usable = table if len(kept) == len(table) else table.take(kept)
    inputs = choose_inputs(
        usable, [name for name in table.names if name not in skipped], functions, notice
    )
    if len(inputs) > MOST_INPUTS:
        excess = f"{len(inputs):,} inputs, and a fit takes at most {MOST_INPUTS:,}"
        raise TableError(f"{where}: there are {excess}; leave some out with --ignore")
    if not inputs:
        raise TableError(f"{where}: no column is left to predict {target} from")
    data = Data(encode(usable, inputs), targets[kept], heaviness[kept])
    gaps = _gaps(table, inputs, data, kept, notice)
    if len(kept) - min(gaps.get(entry.column, 0) for entry in inputs) < FEWEST_ROWS:
        raise TableError(
            f"{where}: a fit needs at least {FEWEST_ROWS} complete rows, and no column has as many"
        )
    if test_share is None and len(kept) < FEWEST_TO_TEST:
        notice(f"with only {len(kept)} rows, all of them are used for training")
        test_share = 0.0
    share = TEST_SHARE if test_share is None else test_share
    held = _test_rows(data, bool(classes), share, seed).astype(bool)
    _train_on_each_category(inputs, data, held)
    train, test = data.take(~held), data.take(held)
    return Study(target, classes, inputs, train, test, kept[held], int(empty.sum()), gaps)
