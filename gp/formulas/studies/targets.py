"""From a table's columns to what a formula should give, and how much each row and class counts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas.learning.classes import MOST_CLASSES
from gp.formulas.models.cells import recognise
from gp.formulas.rows.gaps import Mask
from gp.formulas.studies.options import ClassWeights
from gp.tables import Table, TableError
from gp.tables.messages import error_at, listed, quoted


def targets_of(table: Table, column: str, classify: bool) -> tuple[Floats, list[str]]:
    """Numbers, or else positions among the classes, and those. An empty cell is NaN."""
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
    return positions_among(classes, labels), classes


def positions_among(classes: Sequence[str], labels: Sequence[str]) -> Floats:
    positions = {label: float(position) for position, label in enumerate(classes)}
    return np.array([positions.get(label, np.nan) for label in labels])


def labels_as_trained(table: Table, column: str, classes: Sequence[str]) -> list[str]:
    """Another table's classes, in training's spelling where they have one. An empty cell is ""."""
    cells = table.cells(column)
    meanings = {cell: recognise(cell, classes) for cell in set(cells)}
    # The classes of a numeric target have one spelling for each number, as `labels` has.
    return [
        meanings[cell] or label for cell, label in zip(cells, table.labels(column), strict=True)
    ]


def refuse_any(table: Table, rows: Mask, cause: str) -> None:
    if rows.any():
        raise error_at(table.source, table.line(int(rows.argmax())), cause)


def weights_of(table: Table, column: str | None, are_error_bars: bool) -> Floats:
    if column is None:
        return np.ones(len(table))
    values = table.numbers(column)
    if not are_error_bars:
        refuse_any(table, values < 0, "a weight is negative")
        return values
    refuse_any(table, values <= 0, f"an error bar in the column {column} is not above 0")
    weights = weights_from_error_bars(values)
    refuse_any(
        table,
        (weights == 0) | np.isinf(weights),
        f"an error bar in the column {column} can't be squared; change the target's unit",
    )
    return weights


def weights_from_error_bars(bars: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return 1 / (bars * bars)


def class_weights_of(wanted: ClassWeights, classes: Sequence[str], data: Data) -> list[float]:
    """One for each class. Balanced weights give each the same total, and leave the sum as it is."""
    if isinstance(wanted, str):
        shares = data.weights / data.weights.max()
        totals = np.bincount(data.targets.astype(np.intp), shares, len(classes)).tolist()
        mean = math.fsum(totals) / np.count_nonzero(totals)
        return [float(mean / total) if total else 1.0 for total in totals]
    weights = dict.fromkeys(classes, 1.0)
    for name, weight in wanted.items():
        if (label := recognise(name, classes)) is None:
            known = listed([quoted(label) for label in classes], MOST_CLASSES)
            raise TableError(f"there is no class {quoted(name)} to weight; the classes are {known}")
        weights[label] = weight
    return list(weights.values())
