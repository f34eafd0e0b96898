"""From a table's columns to a formula's variables: numbers as they are, text as 0 or 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Floats
from gp.formulas.models.cells import recognise
from gp.programs.protected import GP
from gp.tables import Table, TableError
from gp.tables.messages import counted, error_at, listed, on_lines, quoted
from sexpr.syntax.expander import KEYWORDS
from sexpr.values.data import Symbol

MOST_CATEGORIES = 20
_UNNAMED = Symbol("")


class Range(NamedTuple):
    low: float
    high: float


class Input(NamedTuple):
    """With a `category`, the variable is 1 where the column has that text, and otherwise 0.

    `kind`, `categories` and `range` say what training saw in the column. Each is None if that is not
    known, as in a model of format 1.
    """

    variable: Symbol
    column: str
    category: str | None = None
    kind: str | None = "number"  # or "date", or "text"
    categories: tuple[str, ...] | None = None
    width: int | None = None  # of the table, if it had no header and so its columns go by number
    range: Range | None = None


def variable_names(wanted: Iterable[str], functions: Collection[str]) -> list[Symbol]:
    """Each name itself, unless Scheme or a function needs it: `if` becomes `if_`."""
    taken = {*functions, *KEYWORDS, "+", "*", ">", "", " log "}
    wanted, names = list(wanted), []
    for name in wanted:
        chosen = name
        while chosen in taken or (chosen != name and (chosen in wanted or GP.find(Symbol(chosen)))):
            chosen += "_"
        taken.add(chosen)
        names.append(Symbol(chosen))
    return names


def choose_inputs(
    table: Table, columns: Iterable[str], functions: Collection[str], notice: Callable[[str], None]
) -> list[Input]:
    found: list[Input] = []
    for column in columns:
        kind = table.kind(column)
        if kind != "text":
            values = table.numbers(column)
            known = values[~np.isnan(values)]
            if not len(known) or known.min() == known.max():
                notice(f"left out the column {column}: its value never changes")
            elif 2 * len(known) < len(values):
                notice(f"left out the column {column}: most of its cells are empty")
            else:
                found.append(Input(_UNNAMED, column, None, kind))
                if kind == "date":
                    notice(f"the column {column} holds dates, which count as days since 1970-01-01")
            continue
        counts = Counter(filter(None, table.labels(column)))
        if 2 * counts.total() < len(table):
            notice(f"left out the column {column}: most of its cells are empty")
        elif not 1 < len(counts) <= min(MOST_CATEGORIES, counts.total() // 2):
            notice(f"left out the text column {column}: it has {len(counts):,} different values")
        else:
            notice(f"the text column {column} becomes a 0-or-1 variable for each of its values")
            seen = tuple(sorted(counts))
            needed = seen[1:] if len(seen) == 2 else seen  # of two, one tells the other
            found += [Input(_UNNAMED, column, label, kind, seen) for label in needed]
    wanted = [
        (column if table.has_header else f"x{column}") + ("" if label is None else f"={label}")
        for _, column, label, *_ in found
    ]
    names = variable_names(wanted, functions)
    width = None if table.has_header else len(table.names)
    return [
        entry._replace(variable=name, width=width) for name, entry in zip(names, found, strict=True)
    ]


def encode(
    table: Table, inputs: Sequence[Input], notice: Callable[[str], None] | None = None
) -> Floats:
    """A row for each input; NaN for an empty cell or a category that training never saw.

    Columns are found by name, in any order. `notice` is told which of them cost which rows.
    """
    columns = list(dict.fromkeys(entry.column for entry in inputs))
    blank = list(filter(table.is_blank, columns))
    columns = [column for column in columns if column not in blank]
    if missing := [column for column in columns if table.named(column) is None]:
        wanted = f"column {missing[0]}" if len(missing) == 1 else f"columns {', '.join(missing)}"
        raise TableError(
            f"{table.source}: the model needs the {wanted}; there are {', '.join(table.names)}"
        )
    if len({table.named(column) for column in columns}) < len(columns):
        lost = next(column for column in columns if column not in table.names)
        raise TableError(f"{table.source}: the model needs the column {lost}, spelled just so")
    matrix, labels, notes = np.empty((len(inputs), len(table))), {}, list[str]()
    for row, entry in zip(matrix, inputs, strict=True):
        if entry.column in blank:
            row[:] = np.nan
            notes += _gaps(table, entry.column, np.isnan(row))
            continue
        if entry.category is None:
            row[:] = _numbers(table, entry, notes)
            continue
        if entry.column not in labels:
            labels[entry.column] = _labels(table, entry, known_categories(entry, inputs), notes)
        row[:] = np.where(
            labels[entry.column] == "", np.nan, labels[entry.column] == entry.category
        )
    if notice:
        for note in dict.fromkeys(notes):
            notice(note)
    return matrix


def known_categories(entry: Input, inputs: Sequence[Input]) -> tuple[str, ...]:
    """All that training saw in the entry's column or, if that wasn't recorded, the inputs' own."""
    return entry.categories or tuple(
        other.category for other in inputs if other.column == entry.column and other.category
    )


def lines_of(table: Table, rows: NDArray[np.bool_]) -> str:
    """Such as "2 rows (lines 3, 9)"."""
    lines = [table.line(row) for row in np.flatnonzero(rows).tolist()]
    return f"{counted(len(lines), 'row')} ({on_lines(lines)})"


def _gaps(table: Table, column: str, empty: NDArray[np.bool_]) -> list[str]:
    if not empty.any():
        return []
    return [f"no prediction for {lines_of(table, empty)}: the column {column} is empty there"]


def _numbers(table: Table, entry: Input, notes: list[str]) -> Floats:
    values, kind = table.numbers(entry.column), table.kind(entry.column)
    empty = np.isnan(values)
    if entry.kind not in (None, kind) and not empty.all():
        # A spreadsheet's serials count from 1900 or 1904, and other programs count seconds.
        row = int(empty.argmin())
        cause = (
            "is a plain number, but the model was trained on dates; if it is a spreadsheet's "
            "date serial, format the column as dates, or write them as year-month-day"
            if entry.kind == "date"
            else "is a date, but the model was trained on plain numbers"
        )
        cell = quoted(table.labels(entry.column)[row])
        raise error_at(
            table.source, table.line(row), f"{cell} in column {quoted(entry.column)} {cause}"
        )
    notes += _gaps(table, entry.column, empty)
    return values


def _labels(
    table: Table, entry: Input, known: tuple[str, ...], notes: list[str]
) -> NDArray[np.object_]:
    """Each row's category, or "" if it has none that the model can use."""
    column = entry.column
    cells = np.array(table.cells(column), object)
    notes += _gaps(table, column, cells == "")
    if entry.categories is None:  # any text may be one that training saw
        pairs = zip(cells, table.labels(column), strict=True)
        return np.array([cell if cell in known else label or cell for cell, label in pairs], object)
    meanings = {cell: recognise(cell, known) for cell in dict.fromkeys(cells) if cell}
    retyped = [
        f"{quoted(cell)} as {quoted(label)}"
        for cell, label in meanings.items()
        if label and label != cell
    ]
    if retyped:
        notes.append(f"in the column {column}, read {listed(retyped)}")
    labels = np.array([meanings.get(cell) or "" for cell in cells], object)
    if unseen := [quoted(cell) for cell, label in meanings.items() if label is None]:
        notes.append(
            f"no prediction for {lines_of(table, (labels == '') & (cells != ''))}: in the column "
            f"{column}, training never saw {listed(unseen)}; it saw {listed(list(map(quoted, known)))}"
        )
    return labels
