"""From a path to a `Table`: the steps in order, and what only the whole table can settle.

That is the decimal mark of a column that does not show its own, and the names of the columns.
"""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from gp.tables.body import Body, read_body
from gp.tables.columns import Column, column_of_cells
from gp.tables.comments import first_column, may_be_row, row_test
from gp.tables.dialect import (
    LABEL_WITH_MARK,
    SAMPLE_CHARACTERS,
    SAMPLE_LINES,
    Dialect,
    detect_dialect,
)
from gp.tables.layout import Layout, find_layout, regroup_names, show
from gp.tables.messages import TableError, error_at, listed, on_lines, quoted
from gp.tables.numerals import decimal_shown_by
from gp.tables.records import Record, Records
from gp.tables.table import Table, loose_name
from gp.tables.text import Text, decode, read_bytes
from gp.tables.totals import find_totals
from gp.tables.workbook import is_workbook, read_sheet

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class _Cells:
    dialect: Dialect
    decimal: str | None
    layout: Layout
    body: Body
    continued: list[int]
    notes: list[str]


def read_table(
    path: str | os.PathLike[str],
    *,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    verbatim: Collection[str] = (),
) -> Table:
    """Read the table in a text file or a workbook, or raise `TableError`.

    `decimal` ("." or ","), `header` and `sheet` (a name, or a number from 1) settle what the file
    leaves ambiguous. The columns named in `verbatim` keep their spelling, for `Table.cells`.
    """
    if decimal not in (None, ".", ","):
        raise TableError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    source = os.fspath(path)
    cells = _read_cells(source, decimal, header, sheet)
    layout, notes = cells.layout, cells.notes
    columns, marks = _read_columns(cells, decimal, set(map(loose_name, verbatim)))
    lines = np.array(cells.body.lines, np.int64)
    if not columns:
        raise error_at(source, lines[0], "the table has no values")
    lines = _drop_totals(columns, marks, lines, notes)
    given = [] if layout.header is None else layout.header[1]
    titles = [" ".join(unicodedata.normalize("NFC", title).split()) for title in given]
    titles += [""] * (layout.shape.width - len(titles))

    empty = tuple(titles[i] for i in range(layout.shape.width) if i not in columns and titles[i])
    if empty:
        notes.append(f"left out for having no values: {listed([quoted(name) for name in empty])}")
    if given and len(columns) > 1 and 0 in columns and _is_index(titles[0], columns[0]):
        del columns[0]
        notes.append("left out the first column, which has no name and numbers the rows")
    names = _unique_names([titles[i] for i in columns], notes if given else [])
    for name, column in zip(names, columns.values(), strict=True):
        notes += [f"column {quoted(name)}: {note}" for note in column.notes]
    places = lines - np.searchsorted(cells.continued, lines) if cells.continued else lines
    kept = tuple(columns.values())
    return Table(names, source, tuple(notes), bool(given), kept, lines, places, empty)


def _open(
    source: str, decimal: str | None, sheet: str | int | None
) -> tuple[Text, Dialect, str | None]:
    data = read_bytes(source)
    if is_workbook(data):
        text, decimal = read_sheet(source, data, sheet, decimal)
        return text, Dialect(",", of_workbook=True), decimal
    text = decode(source, data)
    if sheet is not None:
        raise TableError(f"{source}: the file is text, so it has no sheet {quoted(str(sheet))}")
    return text, detect_dialect(text, decimal), decimal


def _read_cells(
    source: str, decimal: str | None, header: bool | None, sheet: str | int | None
) -> _Cells:
    """Everything that needs the file's text, which is freed on return."""
    text, dialect, decimal = _open(source, decimal, sheet)
    records = Records(text, dialect, may_be_row)
    first = _head(records, iter(records))
    if not first:  # every line starts like #1001
        records = Records(
            text, dialect, lambda record, _: bool(LABEL_WITH_MARK.match(record[1][0]))
        )
        first = _head(records, iter(records))
    if not first:
        raise TableError(f"{source}: the file has no cells with anything in them")
    layout = find_layout(source, first, records.comments, dialect, header)

    records = Records(text, dialect, row_test(layout, first))
    rest = iter(records)
    head = _head(records, rest)
    if not head:
        raise TableError(f"{source}: the file is empty or has only comments")
    if head != first:
        layout = find_layout(source, head, records.comments, dialect, header)
    body = read_body(source, head[: layout.start], chain(head[layout.start :], rest), layout)
    if not body.lines:
        raise error_at(source, head[-1][0], "there are no rows of data below this line")

    notes = list(text.notes)
    header_line = layout.header[0] if layout.header else 0
    if skipped := [line for line, _ in records.comments if line != header_line]:
        notes.append(f"skipped comments on {on_lines(skipped)}")
    if records.doubtful:
        notes.append(
            f"a quoted cell on {on_lines(records.doubtful)} holds lines that look like rows; "
            "if they are, remove its quotation marks"
        )
    notes += [*layout.notes, *body.notes]
    return _Cells(dialect, decimal, layout, body, records.continued, notes)


def _head(records: Records, rest: Iterator[Record]) -> list[Record]:
    text, dialect = records.text, records.dialect
    head: list[Record] = []
    size = 0
    for line, cells in islice(rest, SAMPLE_LINES):
        if len(cells) > MAX_COLUMNS:
            raise error_at(text.source, line, f"more than the limit of {MAX_COLUMNS:,} columns")
        head.append((line, cells))
        size += len(cells) + sum(map(len, cells))
        if size > SAMPLE_CHARACTERS and len(head) > 10:
            break
    if head and (dialect.spaced or dialect.separator == "\t"):
        lines = (line.strip("\n") for line in islice(text.lines(), head[-1][0]))
        return regroup_names(head, dict(enumerate(lines, 1)), dialect)
    return head


def _read_columns(
    cells: _Cells, given: str | None, verbatim: Collection[str]
) -> tuple[dict[int, Column], dict[int, str | None]]:
    """The columns that are not blank, and their decimal marks, by position. Frees their cells."""
    body, dialect = cells.body, cells.dialect
    titles = dict(enumerate(cells.layout.header[1] if cells.layout.header else []))
    is_settled = given or dialect.of_workbook  # how we spelled a sheet's numbers shows nothing
    shown = [cells.decimal if is_settled else _decimal_of(packs) for packs in body.packs]
    known = set(shown) - {None}
    shared = next(iter(known)) if len(known) == 1 else None
    doubts_point = dialect.separator == ";" or "," in known
    columns: dict[int, Column] = {}
    marks: dict[int, str | None] = {}
    used: set[str | None] = set()
    for i, packs in enumerate(body.packs):
        if any(re.search(r"[^\s\0]", pack) for pack in packs):
            # Between commas a point is a decimal point, whatever a quoted cell elsewhere shows.
            has_comma = any("," in pack for pack in packs)
            mark = shown[i] or ("." if dialect.separator == "," and not has_comma else shared)
            read = partial(first_column, titles.get(0, "")) if i == 0 else column_of_cells
            columns[i], marks[i] = read(body.cells(i), mark, doubts_point), mark
            if loose_name(titles.get(i) or str(len(columns))) in verbatim:
                columns[i] = columns[i].with_cells(body.cells(i))
            if columns[i].kind == "number" and (
                has_comma or (mark == "," and any("." in pack for pack in packs))
            ):
                used.add(mark)
        packs.clear()
    if given is None and "," in used:
        cells.notes.append("numbers are read with a decimal comma: 1,5 is 1.5 and 1.500 is 1500")
    if given is None and "." in used:
        cells.notes.append("commas in numbers are read as separating thousands: 1,500 is 1500")
    return columns, marks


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


def _drop_totals(
    columns: dict[int, Column],
    marks: dict[int, str | None],
    lines: NDArray[np.int64],
    notes: list[str],
) -> NDArray[np.int64]:
    """Take the totals out of `columns`, and return the lines that remain."""
    totals = find_totals(list(columns.values()))

    def described(rows: list[int]) -> str:
        cells = [column.take(np.array(rows[:1])).labels()[0] for column in columns.values()]
        return f"{on_lines(lines[rows].tolist())} ({show(cells)})"

    if totals.misnamed:
        notes.append(
            f"kept {described(totals.misnamed)} as data: the values do not sum up other rows"
        )
    if totals.coincident:
        notes.append(f"kept {described(totals.coincident)} as data, though equal to the sums above")
    if not totals.skipped:
        return lines
    notes.append(f"skipped {described(totals.skipped)} for summing up other rows")
    kept = np.delete(np.arange(len(lines)), totals.skipped)
    for i, column in list(columns.items()):
        columns[i] = column.take(kept)
        if column.kind == "text":  # perhaps only the totals' labels made it so
            labels = columns[i].labels()
            columns[i] = replace(column_of_cells(labels, marks[i]), cells=columns[i].cells)
            if not any(labels):
                del columns[i]
    return lines[kept]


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
