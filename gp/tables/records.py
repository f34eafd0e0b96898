"""From lines to records. A record is one row of the sheet, however many lines its cells hold.

Only a line that starts a record can be a comment, and the caller says whether it is a row instead.
"""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gp.tables.dialect import COMMENT, SEP_LINE, Dialect
from gp.tables.messages import error_at
from gp.tables.numerals import is_number
from gp.tables.text import Text

Record = tuple[int, list[str]]  # the line it starts on, and its cells
# Whether a record that starts like a comment is a row, given the cells of the record before it.
RowTest = Callable[[Record, list[str]], bool]

_UNCLOSED = "a quotation mark opens a cell and does not close it"
_TOO_LONG = f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
_OPEN_SPACED_CELL = re.compile(r'(?:\s*+(?:"(?:[^"]|"")*+"\S*+|[^\s"]\S*+))*+\s*"(?:[^"]|"")*+')


@dataclass
class Records:
    """The records that are not blank, to be read once. The lists fill as they are read."""

    text: Text
    dialect: Dialect
    is_row: RowTest
    comments: list[tuple[int, str]] = field(default_factory=list)
    continued: list[int] = field(default_factory=list)  # lines that go on with a cell
    doubtful: list[int] = field(default_factory=list)  # records whose lines could each be a row

    def __iter__(self) -> Iterator[Record]:
        dialect, lines = self.dialect, self.text.lines()
        unread: list[str] = []
        taken: list[str] = []  # the lines of the present record

        def take() -> str:
            taken.append(unread.pop() if unread else next(lines, ""))
            if not taken[-1]:
                raise csv.Error(_UNCLOSED)
            return taken[-1]

        quoted = _quoted_records(iter(take, ""), dialect)
        number = 0
        before: list[str] = []
        while line := unread.pop() if unread else next(lines, ""):
            number += 1
            if number == 1 and SEP_LINE.match(line):
                continue
            taken.clear()
            is_marked = COMMENT.match(line)
            try:
                if '"' in line:
                    unread.append(line)
                    cells = next(quoted)
                    if len(taken) > 1:
                        self._check_closed(taken, cells)
                else:
                    cells = dialect.split(line)
            except csv.Error:
                if not is_marked:
                    cause = _UNCLOSED if len(taken) > 1 else _TOO_LONG
                    raise error_at(self.text.source, number, cause) from None
                cells = []
            if is_marked and not (cells and self.is_row((number, cells), before)):
                self.comments.append((number, line.strip()))
                rest = list(filter(None, taken[1:]))
                is_whole = dialect.of_workbook or line.startswith('"') or len(cells) == len(before)
                hides_rows = not is_whole and any(self._may_be_row(x, len(before)) for x in rest)
                if not cells or hides_rows:  # its quotation mark was a stray one
                    unread.extend(reversed(rest))
                    continue
            elif cells and (cells[0].strip() or "".join(cells).strip()):
                before = cells
                yield number, cells
            if len(taken) > 1 and not dialect.of_workbook:
                if all(self._may_be_row(part, len(cells)) for part in taken):
                    self.doubtful.append(number)
                self.continued.extend(range(number + 1, number + len(taken)))
                number += len(taken) - 1

    def _check_closed(self, lines: list[str], cells: list[str]) -> None:
        """A cell that was left open seems to end where another opens, but not on strict reading."""
        if not self.dialect.spaced:
            unpadded = [re.sub('" +', '"', line) for line in lines]
            separator = self.dialect.separator
            next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
        elif not any("\n" in cell for cell in cells):
            raise csv.Error(_UNCLOSED)

    def _may_be_row(self, line: str, width: int) -> bool:
        cells = self.dialect.split(line.replace('"', "'"))
        return len(cells) == width and any(map(is_number, cells))


def _quoted_records(lines: Iterator[str], dialect: Dialect) -> Iterator[list[str]]:
    """Takes only the lines that each record needs, and can go on after a `csv.Error`."""
    if not dialect.spaced:
        return csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)

    def spaced_record() -> list[str]:
        record = line = next(lines)
        while '"' not in line or _OPEN_SPACED_CELL.fullmatch(record):
            line = next(lines)
            record += line
            if len(record) > csv.field_size_limit():
                raise csv.Error(_UNCLOSED)
        return dialect.split(record)

    return iter(spaced_record, None)
