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

        def next_line() -> str:
            return unread.pop() if unread else next(lines, "")

        number = 0
        before: list[str] = []
        while line := next_line():
            number += 1
            if number == 1 and SEP_LINE.match(line):
                continue
            taken = [line]
            is_marked = COMMENT.match(line)
            try:
                cells = self._cells(taken, next_line) if '"' in line else dialect.split(line)
            except csv.Error as error:
                if not is_marked:
                    is_long = len(taken) == 1 and str(error) != _UNCLOSED
                    too_long = (
                        f"a cell has more than the limit of {csv.field_size_limit():,} characters"
                    )
                    raise error_at(
                        self.text.source, number, too_long if is_long else _UNCLOSED
                    ) from None
                cells = []
            if is_marked and not (cells and self.is_row((number, cells), before)):
                self.comments.append((number, line.strip()))
                hides_rows = any(self._may_be_row(part, len(before)) for part in taken[1:])
                if not cells or (hides_rows and not dialect.of_workbook):  # a stray quotation mark
                    unread.extend(reversed(taken[1:]))
                    continue
            elif cells and (cells[0].strip() or "".join(cells).strip()):
                before = cells
                yield number, cells
            if len(taken) > 1 and not dialect.of_workbook:
                if all(self._may_be_row(part, len(cells)) for part in taken):
                    self.doubtful.append(number)
                self.continued.extend(range(number + 1, number + len(taken)))
                number += len(taken) - 1

    def _cells(self, taken: list[str], next_line: Callable[[], str]) -> list[str]:
        """The cells of the record that starts in `taken`, to which its other lines are added."""

        def lines() -> Iterator[str]:
            yield taken[0]
            while line := next_line():
                taken.append(line)
                yield line
            raise csv.Error(_UNCLOSED)

        if self.dialect.spaced:
            record = ""
            for line in lines():
                record += line
                if len(taken) > 1 and len(record) > csv.field_size_limit():
                    raise csv.Error(_UNCLOSED)
                if '"' in line and not _OPEN_SPACED_CELL.fullmatch(record):
                    break
            cells = self.dialect.split(record)
            if len(taken) > 1 and not any("\n" in cell for cell in cells):
                raise csv.Error(_UNCLOSED)
            return cells
        separator = self.dialect.separator
        cells = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
        if len(taken) > 1:  # an unclosed cell ends where another opens, which strict reading sees
            unpadded = [re.sub('" +', '"', line) for line in taken]
            next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
        return cells

    def _may_be_row(self, line: str, width: int) -> bool:
        cells = self.dialect.split(line.replace('"', "'"))
        return len(cells) == width and any(map(is_number, cells))
