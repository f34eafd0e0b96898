"""Whether a record that starts with # or // is a comment, or a row such as `#1001,2.5`.

It is a row if it has the table's cells. Which cells those are is known only once the table has
been found, so the first records are read twice: with `may_be_row`, and then with `row_test`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gp.tables.columns import Column, Fault, column_of_cells
from gp.tables.dialect import LABEL_WITH_MARK
from gp.tables.layout import Layout, filled, is_value
from gp.tables.records import Record, RowTest

_ERROR_VALUE = re.compile(r"\S+[!?]|\w/\w")  # #ЗНАЧ! and #N/D
_IDENTIFIER = re.compile(
    r"(?:^|[\W_])(?:id|no|nr|num|number|order|invoice|ticket|issue|code|ref|sku)(?:[\W_]|$)|#"
    r"|(?-i:[a-z]I[Dd]\b)",
    re.IGNORECASE,
)
_MARKED_CODE = re.compile(r"\s*(?:#|//).*\d.*(?<![!?])")
_MARK_OF_NUMBER = re.compile(r"^\s*#\s*(?=\d+\s*$)")


def may_be_row(record: Record, before: list[str]) -> bool:
    cells = record[1]
    if len(cells) != len(before) or not cells[0].strip("#/ "):
        return False
    return bool(LABEL_WITH_MARK.match(cells[0])) or any(map(is_value, cells[1:]))


def row_test(layout: Layout, head: list[Record]) -> RowTest:
    """`head` has the records in which `layout` was found."""
    shape = layout.shape
    header_line, names = layout.header or (0, [""])
    has_identifiers = _IDENTIFIER.search(names[0]) is not None
    firsts = (cells[0].strip() for _, cells in head[layout.start :])
    has_whole_numbers = all(map(str.isdecimal, filter(is_value, firsts)))

    def is_code(label: str, is_prose: bool) -> bool:
        """Among values #1.5 is a row that was commented out, but #1002 may be an order's."""
        if is_prose:
            return has_identifiers and label.isdecimal()
        if is_value(label):
            return has_identifiers or (has_whole_numbers and label.isdecimal())
        return bool(re.search(r"\d", label) or _ERROR_VALUE.fullmatch(label))

    def is_row(record: Record, before: list[str]) -> bool:
        line, cells = record
        if line <= header_line or not shape.fits(cells):
            return False
        label = cells[0].strip().lstrip("#/ ")
        is_prose = not LABEL_WITH_MARK.match(cells[0])  # "# rinsed", unlike "#A7"
        if label.endswith((":", "=")):  # a setting, such as "#Version: 1.0"
            return False
        if 0 in shape.value_columns and not is_code(label, is_prose):
            return False
        values, words = shape.tally(["", *cells[1:]])
        if is_prose:
            is_inside = header_line > 0 or shape.fits(before)
            return is_inside and bool(label) and values > words
        if not shape.value_columns:
            return True
        return values > 0 or (not words and (label.isdecimal() or len(filled(cells)) > 1))

    return is_row


def first_column(
    name: str, cells: Sequence[str], decimal: str | None, doubts_point: bool
) -> Column:
    """Among numbers, #1002 is 1002 if `name` is an identifier's, and otherwise in doubt."""
    column = column_of_cells(cells, decimal, doubts_point)
    if column.kind != "number" or not column.faults:
        return column
    if _IDENTIFIER.search(name):
        unmarked = [_MARK_OF_NUMBER.sub("", cell) for cell in cells]
        return column_of_cells(unmarked, decimal, doubts_point)
    cause = (
        "may be a label or a row that was commented out; remove the mark or leave out the column "
        "to use the row, or put # and a separator before the row to skip it"
    )
    marked = np.array([_MARKED_CODE.fullmatch(cell) is not None for cell in cells])
    return replace(column, faults=(Fault(marked, cause), *column.faults))
