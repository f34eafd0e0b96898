"""From a path to a `Table`: the steps in order, and what only the whole table can settle.

That is the decimal mark of a column that does not show its own, and the names of the columns.
"""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from gp.tables.body import Body, read_body
from gp.tables.columns import Column, column_of_cells
from gp.tables.dialect import (
    SAMPLE_CHARACTERS,
    SAMPLE_LINES,
    Dialect,
    Record,
    detect_dialect,
    records,
    tidy,
)
from gp.tables.layout import Layout, find_layout, regroup_names
from gp.tables.messages import TableError, error_at, listed, on_lines, quoted
from gp.tables.numerals import decimal_shown_by
from gp.tables.table import Table
from gp.tables.text import read_text

MAX_COLUMNS = 20_000


def read_table(
    path: str | os.PathLike[str], *, decimal: str | None = None, header: bool | None = None
) -> Table:
    """Read the table in a text file, or raise `TableError`.

    `decimal` ("." or ",") and `header` settle what the file leaves ambiguous.
    """
    if decimal not in (None, ".", ","):
        raise TableError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    source = os.fspath(path)
    continued: list[int] = []  # the lines that go on with a cell of the line before
    dialect, layout, body, notes = _read_cells(source, decimal, header, continued)
    columns = _read_columns(body, dialect, decimal, notes)
    given = [] if layout.header is None else layout.header[1]
    titles = [" ".join(unicodedata.normalize("NFC", title).split()) for title in given]
    titles += [""] * (layout.shape.width - len(titles))

    empty = tuple(titles[i] for i in range(layout.shape.width) if i not in columns and titles[i])
    if empty:
        notes.append(f"left out for having no values: {listed([quoted(name) for name in empty])}")
    if not columns:
        raise error_at(source, body.lines[0], "the table has no values")
    if given and len(columns) > 1 and 0 in columns and _is_index(titles[0], columns[0]):
        del columns[0]
        notes.append("left out the first column, which has no name and numbers the rows")
    names = _unique_names([titles[i] for i in columns], notes if given else [])
    for name, column in zip(names, columns.values(), strict=True):
        notes += [f"column {quoted(name)}: {note}" for note in column.notes]
    lines = np.array(body.lines, np.int64)
    kept = tuple(columns.values())
    if _ends_in_sums(kept):
        # In a short table, a full row such as 6 below 1, 2, 3 can be a sum by chance.
        if len(lines) < 10 and not any(np.isnan(column.values[-1]) for column in kept):
            notes.append(f"line {lines[-1]} is kept as data, but equals the sums of the columns")
        else:
            notes.append(f"skipped line {lines[-1]}, which holds the sums of the columns")
            lines = lines[:-1]
            kept = tuple(column.take(np.arange(len(lines))) for column in kept)
    places = lines - np.searchsorted(continued, lines)
    return Table(names, source, tuple(notes), bool(given), kept, lines, places, empty)


def _read_cells(
    source: str, decimal: str | None, header: bool | None, continued: list[int]
) -> tuple[Dialect, Layout, Body, list[str]]:
    """Everything that needs the file's bytes, which are freed on return."""
    text = read_text(source)
    dialect = detect_dialect(text, decimal)
    comments: list[tuple[int, str]] = []
    rest = records(text, dialect, comments, continued)
    head = _head(source, rest)
    if dialect.spaced or dialect.separator == "\t":
        lines = (tidy(line).strip("\n") for line in islice(text.lines(), head[-1][0]))
        head = regroup_names(head, dict(enumerate(lines, 1)), dialect)
    layout = find_layout(source, head, comments, dialect, header)
    body = read_body(source, head[: layout.start], chain(head[layout.start :], rest), layout)
    if not body.lines:
        raise error_at(source, head[-1][0], "there are no rows of data below this line")
    notes = [*layout.notes, *body.notes]
    if skipped := [n for n, _ in comments if layout.header is None or n != layout.header[0]]:
        notes.insert(0, f"skipped comments on {on_lines(skipped)}")
    if text.encoding == "cp1252":
        notes.insert(0, "read as Windows-1252 text; if letters look wrong, save the file as UTF-8")
    return dialect, layout, body, notes


def _head(source: str, rest: Iterator[Record]) -> list[Record]:
    head: list[Record] = []
    size = 0
    for line, cells in islice(rest, SAMPLE_LINES):
        if len(cells) > MAX_COLUMNS:
            raise error_at(source, line, f"more than the limit of {MAX_COLUMNS:,} columns")
        head.append((line, cells))
        size += len(cells) + sum(map(len, cells))
        if size > SAMPLE_CHARACTERS and len(head) > 10:
            break
    if not head:
        raise TableError(f"{source}: the file has no cells with anything in them")
    return head


def _read_columns(
    body: Body, dialect: Dialect, decimal: str | None, notes: list[str]
) -> dict[int, Column]:
    """The columns that are not blank, by position. Their cells are freed as they are read."""
    shown = [decimal or _decimal_of(packs) for packs in body.packs]
    marks = set(shown) - {None}
    shared = next(iter(marks)) if len(marks) == 1 else None
    columns: dict[int, Column] = {}
    used: set[str | None] = set()
    for i, packs in enumerate(body.packs):
        if any(re.search(r"[^\s\0]", pack) for pack in packs):
            # Between commas a point is a decimal point, whatever a quoted cell elsewhere shows.
            has_comma = any("," in pack for pack in packs)
            mark = shown[i] or ("." if dialect.separator == "," and not has_comma else shared)
            columns[i] = column_of_cells(body.cells(i), mark)
            if columns[i].kind == "number" and (has_comma or any("." in pack for pack in packs)):
                used.add(mark if has_comma or mark != "." else "")
        packs.clear()
    if decimal is None and "," in used:
        notes.append("numbers are read with a decimal comma: 1,5 is 1.5 and 1.500 is 1500")
    if decimal is None and "." in used:
        notes.append("commas in numbers are read as separating thousands: 1,500 is 1500")
    if None in used and (dialect.separator == ";" or "," in marks):
        notes.append("points are read as decimal marks; if 1.500 is 1500, give --decimal ,")
    return columns


def _decimal_of(packs: list[str]) -> str | None:
    marked = (pack for pack in packs if "." in pack or "," in pack)
    return decimal_shown_by(chain.from_iterable(pack.split("\0") for pack in marked))


def _is_index(title: str, column: Column) -> bool:
    """Whether this is the column of row numbers that pandas and R write by default."""
    values = column.values
    if title not in ("", "Unnamed: 0") or column.kind != "number" or column.faults:
        return False
    return bool(np.all(values == np.abs(np.floor(values)))) and len(np.unique(values)) == len(
        values
    )


def _ends_in_sums(columns: tuple[Column, ...]) -> bool:
    """Whether the last row is a total with no label: two sums or more, and otherwise blank."""
    last = np.array([-1])
    ends = [column.values for column in columns if column.take(last).labels() != [""]]
    if len(ends) < 2 or len(ends[0]) < 4:
        return False
    with np.errstate(all="ignore"):
        return all(
            np.count_nonzero(values[:-1]) > 2
            and values[-1] != 0
            and abs(np.nansum(values[:-1]) / values[-1] - 1) < 1e-9
            for values in ends
        )


def _unique_names(titles: list[str], notes: list[str]) -> tuple[str, ...]:
    """A column without a title goes by its number, and a second `x` becomes `x_2`."""
    taken = set(titles)
    copies: dict[str, int] = {}
    names: list[str] = []
    renamed: list[str] = []
    for number, title in enumerate(titles, 1):
        name = stem = title or str(number)
        if not title or title in copies:
            while name in taken:
                copies[stem] = copies.get(stem, 1) + 1
                name = f"{stem}_{copies[stem]}"
            renamed.append(f"column {number} is {quoted(name)}")
        copies.setdefault(title, 1)
        taken.add(name)
        names.append(name)
    if renamed:
        notes.append(f"names are blank or repeated, so {listed(renamed)}")
    return tuple(names)
