"""A table: named columns of equal length, and the line of the file that each row came from."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.tables.columns import Column, Kind, column_of_values
from gp.tables.messages import TableError, counted, error_at, listed, quoted


def loose_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `read_table` or `from_columns`. Methods take any name that `find` takes."""

    names: tuple[str, ...]
    source: str
    notes: tuple[str, ...]
    has_header: bool
    _columns: tuple[Column, ...] = field(repr=False)
    _lines: NDArray[np.int64] = field(repr=False)
    _places: NDArray[np.int64] = field(repr=False)  # the rows' numbers in a spreadsheet
    _empty_names: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def from_columns(
        cls,
        columns: Mapping[str, Iterable[Any]],
        source: str = "table",
    ) -> "Table":
        """A table of copies of `columns`. Each value means what it would as a cell of a file."""
        made: list[Column] = []
        for name, values in columns.items():
            is_series = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
            if not is_series or getattr(values, "ndim", 1) != 1:
                raise TableError(f"{source}: column {quoted(name)} is not a sequence of values")
            made.append(column_of_values(values))
            if (count := len(made[-1].values)) != len(made[0].values):
                raise TableError(
                    f"{source}: column {quoted(name)} has {counted(count, 'value')}, "
                    f"but the first column has {len(made[0].values):,}"
                )
        lines = np.arange(len(made[0].values) if made else 0, dtype=np.int64) + 1
        return cls(tuple(columns), source, (), True, tuple(made), lines, lines)

    def __len__(self) -> int:
        return len(self._lines)

    def named(self, name: str) -> str | None:
        """The column called `name`, or else the only one that differs in case, spaces or `_`."""
        if name in self._by_name:
            return name
        matches = [other for other in self.names if loose_name(other) == loose_name(name)]
        return matches[0] if len(matches) == 1 else None

    def find(self, name: str) -> str:
        """The column that a user means by a name, a number from 1 or from -1, or "last"."""
        if (found := self.named(name)) is not None:
            return found
        key = loose_name(name)
        if key in map(loose_name, self._empty_names):
            raise TableError(f"{self.source}: column {quoted(name)} has no values")
        number = -1 if key == "last" else int(key) if re.fullmatch(r"-?\d{1,9}", key) else 0
        if 1 <= abs(number) <= len(self.names):
            return self.names[number - 1 if number > 0 else number]
        problem = "more than one column like" if key in map(loose_name, self.names) else "no column"
        known = "the columns are" if self.has_header else "with no header, the columns are"
        raise TableError(
            f"{self.source}: there is {problem} {quoted(name)}; "
            f"{known} {listed([quoted(other, 200) for other in self.names], 100)}"
        )

    def kind(self, name: str) -> Kind:
        """What most cells of the column hold. `numbers` may still object to the others."""
        return self._column(name).kind

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A new array, with NaN for an empty cell and dates as days since 1970-01-01."""
        column = self._column(name)
        faults = [fault for fault in column.faults if fault.rows.any()]
        if faults:
            rows, cause = min(faults, key=lambda fault: int(fault.rows.argmax()))
            row, count = int(rows.argmax()), int(rows.sum())
            cell = quoted(column.take(np.array([row])).labels()[0])
            more = f" ({count:,} such cells)" if count > 1 and column.kind != "text" else ""
            where = f"in column {quoted(self.find(name))}"
            raise error_at(self.source, self.line(row), f"{cell} {where} {cause}{more}")
        if column.kind == "text":
            raise TableError(f"{self.source}: column {quoted(self.find(name))} holds text")
        return column.values.copy()

    def labels(self, name: str) -> list[str]:
        """The trimmed cells: "" for an empty one, and one spelling for each number but a code."""
        return self._column(name).labels()

    def cells(self, name: str) -> list[str]:
        """Like `labels`, but 1.50 stays 1.50 in a column that was read `verbatim`."""
        column = self._column(name)
        return column.labels() if column.cells is None else list(column.cells)

    def is_blank(self, name: str) -> bool:
        """Whether the file has this column, which was left out for having no values."""
        if self.named(name) is not None:
            return name in self._empty_names and name not in self._by_name
        return loose_name(name) in map(loose_name, self._empty_names)

    def line(self, row: int) -> int:
        """The line of the file, from 1, on which `row`, from 0, starts."""
        return int(self._lines[row])

    @property
    def sheet_rows(self) -> NDArray[np.intp]:
        """For each row of the sheet, from the first of data to the last, its index here or -1.

        Rows count as a spreadsheet shows them: a cell with several lines is in one row.
        """
        if not len(self):
            return np.empty(0, np.intp)
        offsets = self._places - self._places.min()
        rows = np.full(offsets.max() + 1, -1, np.intp)
        rows[offsets] = np.arange(len(self))
        return rows

    def take(self, rows: NDArray[np.intp] | Sequence[int]) -> "Table":
        """The table of these rows. They keep their lines, and columns keep their kinds."""
        index = np.asarray(rows, np.intp)
        columns = tuple(column.take(index) for column in self._columns)
        return replace(
            self, _columns=columns, _lines=self._lines[index], _places=self._places[index]
        )

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return dict(zip(self.names, self._columns, strict=True))

    def _column(self, name: str) -> Column:
        return self._by_name[self.find(name)]
