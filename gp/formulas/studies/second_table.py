"""The test rows of a fit, from a table of their own. It is read as `predict` would read it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Data
from gp.formulas.models.encoding import Input, encode, lines_of
from gp.formulas.studies.holding import same_inputs
from gp.formulas.studies.options import TableReader
from gp.formulas.studies.targets import labels_as_trained, positions_among, weights_of
from gp.tables import Table, TableError
from gp.tables.messages import counted, listed, quoted


class Layout(NamedTuple):
    """What the columns of the training table were taken for."""

    table: Table
    inputs: list[Input]
    target: str
    classes: list[str]
    weights: str | None
    error_bars: bool


class TestRows(NamedTuple):
    data: Data
    positions: NDArray[np.intp]  # in their table
    source: str
    new_classes: list[str]  # which are numbered after training's


def _check_columns(table: Table, layout: Layout) -> None:
    trained = layout.table
    if not (trained.has_header or table.has_header) and len(table.names) != len(trained.names):
        raise TableError(
            f"{table.source}: there is no header, and {trained.source} has "
            f"{len(trained.names)} columns, not {len(table.names)}; keep each in its place"
        )
    if table.is_blank(layout.target):
        raise TableError(f"{table.source}: the target {layout.target} has no values to test on")
    wanted = dict.fromkeys([layout.target, *[entry.column for entry in layout.inputs]])
    missing = [name for name in wanted if table.named(name) is None and not table.is_blank(name)]
    if missing:
        raise TableError(
            f"{table.source}: a test table needs the target and every input, but it lacks "
            f"{listed(missing)}; there are {listed(table.names, 100)}"
        )


def _targets(table: Table, layout: Layout, notice: Callable[[str], None]) -> tuple[Data, list[str]]:
    """With no inputs yet, and NaN for an empty cell. Also the classes that training lacks."""
    column, new_classes = layout.weights, []
    if column is not None and table.named(column) is None:
        notice(f"there is no column {column}, so the test rows count equally")
        column = None
    if layout.classes:
        labels = labels_as_trained(table, layout.target, layout.classes)
        new_classes = sorted(set(labels) - {"", *layout.classes})
        targets = positions_among([*layout.classes, *new_classes], labels)
    else:
        targets = table.numbers(layout.target)
        if table.kind(layout.target) != layout.table.kind(layout.target):
            raise TableError(
                f"{table.source}: the target {layout.target} holds {table.kind(layout.target)}s, "
                f"but in {layout.table.source} it holds {layout.table.kind(layout.target)}s"
            )
    if new_classes:
        unseen = listed([quoted(label) for label in new_classes])
        notice(f"training never saw the class {unseen}, so those rows count as wrong")
    weights = weights_of(table, column, layout.error_bars)
    return Data(np.empty((0, len(table))), targets, weights), new_classes


def rows_to_test(
    read: TableReader, layout: Layout, train: Data, notice: Callable[[str], None]
) -> TestRows:
    texts = [entry.column for entry in layout.inputs if entry.category is not None]
    table = read([*texts, layout.target] if layout.classes else texts)

    def tell(text: str) -> None:
        notice(f"{table.source}: {text}")

    for note in table.notes:
        tell(note)
    _check_columns(table, layout)
    data, new_classes = _targets(table, layout, tell)
    empty = np.isnan(data.targets) | np.isnan(data.weights)
    if empty.any():
        tell(f"left out {lines_of(table, empty)} with no target or no weight")
    kept = np.flatnonzero(~empty & (data.weights > 0))
    if not len(kept):
        raise TableError(f"{table.source}: there is no row with a target to test on")
    inputs = encode(table.take(kept), layout.inputs, tell)
    settings = same_inputs(np.hstack([train.inputs, inputs]))
    seen = settings[len(train.targets) :] <= settings[: len(train.targets)].max()
    if seen.any():
        tell(f"training has the same inputs as {counted(int(seen.sum()), 'test row')}")
    return TestRows(data.take(kept)._replace(inputs=inputs), kept, table.source, new_classes)
