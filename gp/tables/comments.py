"""Whether a record that starts with # or // is a comment, or a row such as `#1001,2.5`.

It is a row if it has the table's cells. Which cells those are is known only once the table has
been found, so the first records are read twice: with `may_be_row`, and then with `row_test`.
"""

import re

from gp.tables.dialect import LABEL_WITH_MARK
from gp.tables.layout import Layout, filled, is_value
from gp.tables.records import Record, RowTest

_ERROR_VALUE = re.compile(r"\S+[!?]|\w/\w")  # #ЗНАЧ! and #N/D
_IDENTIFIER = re.compile(
    r"(?:^|[\W_])(?:id|no|nr|num|number|order|invoice|ticket|issue|code|ref|sku)(?:[\W_]|$)|#",
    re.IGNORECASE,
)


def may_be_row(record: Record, before: list[str]) -> bool:
    cells = record[1]
    if len(cells) != len(before) or not cells[0].strip("#/ "):
        return False
    return bool(LABEL_WITH_MARK.match(cells[0])) or any(map(is_value, cells[1:]))


def row_test(layout: Layout) -> RowTest:
    shape = layout.shape
    header_line, names = layout.header or (0, [""])

    def is_row(record: Record, before: list[str]) -> bool:
        line, cells = record
        if line <= header_line or not shape.fits(cells):
            return False
        label = cells[0].strip().lstrip("#/ ")
        is_prose = not LABEL_WITH_MARK.match(cells[0])  # "# rinsed", unlike "#A7"
        if label.endswith((":", "=")):  # a setting, such as "#Version: 1.0"
            return False
        if 0 in shape.value_columns:
            # Among numbers #1.5 is a row that was commented out, but #1002 may be an order's.
            is_code = header_line and _IDENTIFIER.search(names[0]) and re.search(r"\d", label)
            if is_prose or not (is_code or _ERROR_VALUE.fullmatch(label)):
                return False
        values, words = shape.tally(["", *cells[1:]])
        if is_prose:
            is_inside = header_line > 0 or shape.fits(before)
            return is_inside and bool(label) and values > words
        if not shape.value_columns:
            return True
        return values > 0 or (not words and (label.isdecimal() or len(filled(cells)) > 1))

    return is_row
