"""From the cells of a column to its values.

What is wrong with a column is recorded as a `Fault` and not raised, since a column that nobody
uses must not stop the rest of the table from being read.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import median_low
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.tables.codes import NUMBER_OR_CODE, are_codes, has_codes
from gp.tables.dates import parse_date, parse_time
from gp.tables.messages import quoted
from gp.tables.numerals import (
    EMPTY_LABELS,
    Numerals,
    decimal_shown_by,
    is_empty,
    is_number,
    parse_numbers,
    spell,
)
from gp.tables.typed import cell_of

Kind = Literal["number", "text", "date"]

TRUTH = {"true": 1.0, "false": 0.0}
_SAMPLE = 200
_YEAR_2000, _YEAR_2030 = 10_957, 21_915
_RATIO = re.compile(r"\d+:\d+")
_LAP_TIME = re.compile(r"\d+:\d+[.,]\d+")


class Fault(NamedTuple):
    """Why some rows have no number. The message is the first such cell followed by `cause`."""

    rows: NDArray[np.bool_]
    cause: str


@dataclass(frozen=True, eq=False)
class Column:
    kind: Kind
    values: NDArray[np.float64]
    texts: NDArray[np.object_] | None = None  # None where the values say it all
    faults: tuple[Fault, ...] = ()
    notes: tuple[str, ...] = ()
    cells: NDArray[np.object_] | None = None  # as they were typed, if that was asked for

    def with_cells(self, cells: Sequence[str]) -> "Column":
        return replace(self, cells=_labels(cells))

    def labels(self) -> list[str]:
        if self.texts is None:
            return [spell(value) for value in self.values.tolist()]
        return list(self.texts)

    def take(self, rows: NDArray[np.intp]) -> "Column":
        return replace(
            self,
            values=self.values[rows],
            texts=None if self.texts is None else self.texts[rows],
            cells=None if self.cells is None else self.cells[rows],
            faults=tuple(Fault(fault.rows[rows], fault.cause) for fault in self.faults),
        )


def column_of_numbers(values: NDArray[np.float64]) -> Column:
    infinite = np.isinf(values)
    faults = (Fault(infinite, "is not a finite number"),) if infinite.any() else ()
    return Column("number", values, faults=faults)


def column_of_cells(
    cells: Sequence[str], decimal: str | None, doubts_point: bool = False
) -> Column:
    """Read `cells`. With no `decimal`, 1,234 is ambiguous, and so is 1.234 if `doubts_point`."""
    # An even sample spares a long column of text or dates the attempt to read it as numbers.
    sample = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_empty(cell)]
    sample = sample or [cell for cell in cells if not is_empty(cell)][:_SAMPLE]
    if _mostly(is_number, sample):
        return _numbers(cells, decimal, doubts_point)
    if _mostly(lambda cell: parse_date(cell) is not None, sample):
        return _dates(cells)
    if _mostly(lambda cell: parse_time(cell) is not None, sample):
        return _times(cells)
    if all(is_empty(cell) or cell.strip().lower() in TRUTH for cell in set(cells)):
        return _truths(cells)
    return _text(cells)


def column_of_values(values: Iterable[object]) -> Column:
    """Read a list, an array or a pandas Series. None, NaN, NaT and NA are empty cells."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    elif hasattr(values, "__array__"):
        values = array = np.asarray(values)
        if array.dtype.kind in "fiu":
            return column_of_numbers(array.astype(np.float64))
        if array.dtype.kind == "M":
            return _column_of_moments(array)
    values = list(values)
    if all(type(value) is float for value in values):
        return column_of_numbers(np.array(values, np.float64))
    cells = list(map(cell_of, values))
    return column_of_cells(cells, decimal_shown_by(cells))


def _column_of_moments(moments: NDArray[np.datetime64]) -> Column:
    """What `_dates` makes of the same moments, without spelling and parsing each."""
    days = moments.astype("datetime64[D]")
    seconds = (moments - days) / np.timedelta64(1, "s")
    texts = np.where(np.isnat(moments), "", np.datetime_as_string(moments, "auto"))
    return Column("date", days.astype(np.int64) + seconds / 86400, texts.astype(object))


def _mostly(test: Callable[[str], bool], sample: Sequence[str]) -> bool:
    return 2 * sum(map(test, sample)) >= len(sample)


def _numbers(cells: Sequence[str], decimal: str | None, doubts_point: bool) -> Column:
    read = parse_numbers(cells, decimal or ".")
    column = column_of_numbers(read.values)
    faults = [*_word_faults(cells, read, decimal or "."), *column.faults]
    if decimal is None:
        faults += _mark_faults(cells, ",", "comma", ".")
        if doubts_point:
            faults += _mark_faults(cells, ".", "point", ",")
    units = sorted(read.units, key=read.units.__getitem__)
    if len(units) > 1 and ("%" in units or len(set(units) - {""}) > 1):
        rows = np.arange(len(cells)) == read.units[units[-1]]
        other = quoted(cells[read.units[units[0]]].strip())
        faults.append(Fault(rows, f"is not in the same unit as {other} above it"))
    notes = ["percentages are read as fractions (50% is 0.5)"] if "%" in units else []
    if set(units) - {"", "%"}:
        notes.append("currency signs are ignored")
    if read.bracketed:
        notes.append("numbers in brackets are read as negative")
    texts = None
    # Codes are whole numbers, which spares most columns the search for them.
    is_coded = not np.any(read.values > np.floor(read.values)) and has_codes(cells)
    if is_coded and are_codes(cells):
        return _text(cells)
    if faults or is_coded:
        texts = np.array(column.labels(), dtype=object)
        if is_coded:  # a model may know 007 as a category, though here it stands among numbers
            for row, cell in enumerate(map(str.strip, cells)):
                if NUMBER_OR_CODE.fullmatch(cell):
                    texts[row] = cell
        for row in np.flatnonzero(np.any([fault.rows for fault in faults], axis=0)).tolist():
            texts[row] = _label(cells[row])
    return Column("number", read.values, texts, tuple(faults), tuple(notes))


def _mark_faults(cells: Sequence[str], mark: str, name: str, other: str) -> list[Fault]:
    if mark not in "".join(cells):
        return []
    cause = (
        f"is ambiguous: give --decimal {mark} if the {name} is a decimal mark, "
        f"or --decimal {other} if it separates thousands"
    )
    return [Fault(np.array([mark in cell for cell in cells]), cause)]


def _word_faults(cells: Sequence[str], read: Numerals, decimal: str) -> list[Fault]:
    if not read.words.any():
        return []
    other_mark = np.zeros_like(read.words)
    other_mark[read.words] = [is_number(cell) for cell in compress(cells, read.words)]
    return [
        Fault(read.words & ~other_mark, "is not a number; correct it or leave the cell empty"),
        Fault(other_mark, f"does not fit the decimal mark {decimal!r} of this column"),
    ]


def _dates(cells: Sequence[str]) -> Column:
    known = {cell: parse_date(cell) or (None, None) for cell in set(cells)}
    day_first, month_first = np.array([known[cell] for cell in cells], np.float64).T
    filled = np.array([not is_empty(cell) for cell in cells])
    one_way = np.isnan(day_first) ^ np.isnan(month_first)
    values = min(day_first, month_first, key=lambda reading: int(np.isnan(reading).sum()))
    rewrite = "write the dates as year-month-day"
    faults = [
        Fault(filled & np.isnan(values) & ~one_way, "is not a date"),
        Fault(np.isnan(values) & one_way, f"swaps the day and month of the other dates; {rewrite}"),
    ]
    if not one_way.any():
        cause = f"is ambiguous: the day or the month may come first; {rewrite}"
        faults.append(Fault(np.abs(day_first - month_first) > 0, cause))
    if np.any(values < _YEAR_2000) and np.any(is_late := values >= _YEAR_2030):
        # Read by one rule, births in '68 and '69 would lie 99 years apart.
        is_short = np.array([re.search(r"\d{4}", cell) is None for cell in cells])
        faults.append(Fault(is_late & is_short, f"is ambiguous: the century is missing; {rewrite}"))
    return Column("date", values.copy(), _labels(cells), tuple(faults))


def _times(cells: Sequence[str]) -> Column:
    known = {cell: parse_time(cell) for cell in set(cells)}
    strays = {cell for cell, days in known.items() if days is None and not is_empty(cell)}
    if any(_RATIO.fullmatch(cell.strip()) for cell in strays):  # 1:20 and 1:40, but then 1:80
        return _text(cells)
    fault = Fault(np.array([cell in strays for cell in cells]), "is not a time")
    values = np.array([known[cell] for cell in cells], np.float64)
    note = "times are read as days, as in a spreadsheet: 6:00 is 0.25, and 36:00:00 is 1.5"
    faults = (fault, *_minute_faults(cells, known))
    return Column("number", values, _labels(cells), faults, (note,))


def _minute_faults(cells: Sequence[str], known: dict[str, float | None]) -> list[Fault]:
    """58:30 has no hours beside 1:01:05 or 58:30.5, though 6:00 has beside 9:15:30."""
    times = {cell: days for cell, days in known.items() if days is not None}
    short = {cell: days for cell, days in times.items() if _RATIO.fullmatch(cell.strip())}
    if not short:
        return []
    full = [days for cell, days in times.items() if cell.count(":") == 2]
    is_out_of_scale = full and median_low(short.values()) > min(2 * max(full), max(1, *full))
    if not is_out_of_scale and not any(_LAP_TIME.fullmatch(cell.strip()) for cell in times):
        return []
    cause = "is ambiguous: it may start with hours or minutes; write hours:minutes:seconds"
    return [Fault(np.array([cell in short for cell in cells]), cause)]


def _truths(cells: Sequence[str]) -> Column:
    words = ["" if is_empty(cell) else cell.strip().lower() for cell in cells]
    return Column("number", np.array([TRUTH.get(word, np.nan) for word in words]), _labels(words))


def _text(cells: Sequence[str]) -> Column:
    texts = _labels(cells)
    words = texts != ""
    numbers = {label for label in set(texts[:_SAMPLE]) if is_number(label)}
    if numbers:  # the message should not point at a cell that is a number
        words &= np.array([label not in numbers for label in texts])
    fault = Fault(words, "is not a number; the column holds text")
    return Column("text", np.full(len(cells), np.nan), texts, (fault,), _near_twins(texts))


def _near_twins(texts: NDArray[np.object_]) -> tuple[str, ...]:
    """A note on labels that may be one label typed twice. They stay apart: Aa is not aa."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(texts):
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if key and seen.setdefault(key, label) != label:
            return (f"{quoted(seen[key])} and {quoted(label)} count as different values",)
    return ()


def _labels(cells: Sequence[str]) -> NDArray[np.object_]:
    known = {cell: _label(cell) for cell in set(cells)}  # equal labels share one string
    return np.array([known[cell] for cell in cells], dtype=object)


def _label(cell: str) -> str:
    label = unicodedata.normalize("NFC", cell.strip())
    return "" if label in EMPTY_LABELS else label
