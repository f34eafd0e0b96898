"""Which rows are totals, subtotals, means and the like by their labels, in any position.

A label alone settles little, since Total is also a company and Average a rating. So the rows
with one label must hold what it says, and beyond what chance would give.
"""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.tables.columns import Column, Kind
from gp.tables.summaries import STATISTICS, Floats, Scale, Statistic
from gp.tables.sums import Mask, lacks_a_cell, mark_sums

# These are seldom anything else, and the next few are more often a name.
_CERTAIN = re.compile(r"\b(?:(?:sub|grand|sous)\W?totals?|zwischensumme|gesamtergebnis)\b")
_LIKELY = {"total", "totals", "sum", "summe", "gesamt", "totale", "mean", "average", "avg"}
_WORD = re.compile(r"[^\W\d_]+|∑")

# Evidence is counted in bits: 10 is one chance in a thousand.
_ENOUGH = 10
_ENOUGH_FOR_A_SUM = 2
_MISS = 3  # what a cell or a row that is not as its label says counts against it
_SAMPLE = 100  # rows


class Totals(NamedTuple):
    skipped: list[int]
    misnamed: list[int]  # labelled as totals, but with other values
    coincident: list[int]  # equal to the sums above them, perhaps by chance


class _Label(NamedTuple):
    column: int
    word: str
    is_alone: bool  # "Total:", and not "Total nitrogen" or "North total"
    is_certain: bool

    @property
    def is_likely(self) -> bool:
        return self.is_alone and self.word in _LIKELY


_UNLABELLED = _Label(-1, "all", is_alone=False, is_certain=False)  # a blank among names


def find_totals(columns: Sequence[Column]) -> Totals:
    numbers = [column.values for column in columns if column.kind == "number"]
    if not numbers:
        return Totals([], [], [])
    labelled = _labelled_rows(columns)
    totals = np.zeros(len(numbers[0]), np.bool_)
    suspects = totals.copy()
    for rows in labelled.values():
        suspects[rows] = True
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a statistic of no values is NaN
        for label, rows in labelled.items():
            if label.is_certain and not _may_be_data(columns, label, rows, suspects):
                totals[rows] = True
        for excluded in (suspects, totals):  # the second round counts suspects that are data
            for label, rows in labelled.items():
                if not totals[rows].all():
                    totals[_Trial(numbers, label, rows, excluded).confirmed(totals)] = True
        coincident = mark_sums(columns, totals)
    likely = [
        row
        for label, rows in labelled.items()
        if label.is_likely or label.is_certain
        for row in rows
    ]
    skipped = [] if totals.all() else np.flatnonzero(totals).tolist()
    return Totals(skipped, sorted({row for row in likely if not totals[row]}), coincident)


def _may_be_data(columns: Sequence[Column], label: _Label, rows: list[int], suspects: Mask) -> bool:
    """Whether rows are like any others but for a category, as in subtotal resection, or a side note."""
    others = np.flatnonzero(~suspects)[:_SAMPLE]
    is_category = columns[label.column].kind == "text" and len(rows) > 2
    if not len(others):
        return is_category
    used = [2 * column.take(others).labels().count("") < len(others) for column in columns]
    if used[label.column] and not is_category:
        return False
    table = list(compress(columns, used))
    numbers = [column.values for column in table if column.kind == "number"]
    scales = [Scale.of(column[~suspects]) for column in numbers]
    sample = rows[:_SAMPLE]
    odd = sum(
        lacks_a_cell(table, row, others)
        or any(scale.is_beyond(column[row]) for column, scale in zip(numbers, scales, strict=True))
        for row in sample
    )
    return 2 * odd < len(sample)


def _labelled_rows(columns: Sequence[Column]) -> dict[_Label, list[int]]:
    found: dict[_Label, list[int]] = {}
    for position, column in enumerate(columns):
        if column.texts is None:
            continue
        rows = np.flatnonzero(np.isnan(column.values))
        texts = column.texts[rows].tolist()
        labels = dict(_labels(set(texts), position, column.kind))
        if position == 0 and column.kind == "text" and 2 * texts.count("") < len(texts):
            labels[""] = _UNLABELLED
        if labels:
            for row, text in zip(rows.tolist(), texts, strict=True):
                if text in labels:
                    found.setdefault(labels[text], []).append(row)
    return found


def _labels(texts: set[str], position: int, kind: Kind) -> Iterator[tuple[str, _Label]]:
    if STATISTICS.keys().isdisjoint(_WORD.findall(" ".join(texts).casefold())):
        return
    for text in texts:
        words = _WORD.findall(text.casefold())
        is_alone = len(words) == 1 and not re.search(r"\d", text)
        is_sentence = len(words) > 6
        named = [
            word
            for word in (words[:1] if is_sentence else words)
            if word in STATISTICS
            and (is_alone or len(word) > 2 or not word.isascii())  # N7 and "SE 2" are codes
        ]
        if named:
            word = next((word for word in named if word in _LIKELY), named[0])  # "Max Total"
            among_values = kind != "text" and word in _LIKELY
            is_certain = among_values or _CERTAIN.search(text.casefold()) is not None
            yield text, _Label(position, word, is_alone, is_certain and not is_sentence)


class _Trial:
    """Whether the rows with one label sum up the rows that are not `excluded`."""

    def __init__(self, numbers: list[Floats], label: _Label, rows: list[int], excluded: Mask):
        self.numbers, self.label, self.rows = numbers, label, rows
        is_data = ~excluded
        is_data[rows] = False
        self.data = np.flatnonzero(is_data)
        self.scales = [Scale.of(column[self.data]) for column in numbers]
        # Positions in `data`: where any run of it ends, and where the rows with this label stand.
        breaks = np.searchsorted(self.data, np.flatnonzero(~is_data))
        self.edges = np.unique(np.concatenate([[0], breaks, [len(self.data)]]))
        self.places = [0, *np.searchsorted(self.data, rows).tolist(), len(self.data)]

    def confirmed(self, totals: Mask) -> list[int]:
        """The rows that are totals. Beside known `totals`, any agreement will do."""
        beside = np.pad(totals, 1)
        is_stacked = self.label != _UNLABELLED and all(
            beside[row] or beside[row + 2] for row in self.rows
        )
        best: list[int] = []
        for way, is_above in product(STATISTICS[self.label.word], (True, False)):
            found: list[int] = []
            bits = 0.0
            for i, row in enumerate(self.rows):
                tries = (self._evidence(row, way, block) for block in self._blocks(i, is_above))
                if (evidence := next((e for e in tries if e is not None), None)) is not None:
                    found.append(row)
                bits += -_MISS if evidence is None else evidence
                if i > 2 * len(found) + 3:  # it is a category
                    break
            is_whole = len(found) == len(self.rows)
            if (is_whole and is_stacked) or (
                2 * len(found) >= len(self.rows) and bits >= self._enough(way)
            ):
                best = max(best, found, key=len)
        return best

    def _enough(self, way: Statistic) -> float:
        """The evidence needed. A lone "Total" or "Mean" needs little, least of all at an end."""
        if len(self.rows) == 1 and self.label.is_likely:
            is_at_end = self.places[1] in (0, len(self.data))
            return -math.inf if is_at_end and way is np.nansum else -1
        if self.label == _UNLABELLED:
            return _ENOUGH if len(self.rows) > 1 else 1.5 * _ENOUGH
        if way is np.nansum:
            return _ENOUGH_FOR_A_SUM
        return _ENOUGH / 2 if self.label.word in _LIKELY else _ENOUGH

    def _blocks(self, i: int, is_above: bool) -> Iterator[NDArray[np.intp]]:
        """The runs of data that the i-th row may sum up."""
        before, here, after = self.places[i : i + 3]
        edge = int(np.searchsorted(self.edges, here))
        if is_above:
            spans = [(self.edges[max(edge - 1, 0)], here), (before, here)]
        else:
            spans = [(here, self.edges[min(edge + 1, len(self.edges) - 1)]), (here, after)]
        if i in (0, len(self.rows) - 1):
            spans.append((0, len(self.data)))
        return (self.data[start:end] for start, end in dict.fromkeys(spans) if start < end)

    def _evidence(self, row: int, way: Statistic, block: NDArray[np.intp]) -> float | None:
        """None unless half the cells of `row` are that statistic, not counting ratios beside sums."""
        agreeing: list[float] = []
        misses = ratios = 0
        for column, scale in zip(self.numbers, self.scales, strict=True):
            value, values = column[row], column[block]
            if np.isnan(value) or (len(block) > 1 and np.all(values == value)):
                continue  # a key, such as the year, that the whole block shares
            if (bits := scale.surprise(value, way, values)) is not None:
                agreeing.append(bits if len(block) > 1 else bits / 2)
            elif way is np.nansum and self.label.is_likely and _is_stale(value, values, scale):
                agreeing.append(_ENOUGH_FOR_A_SUM + 1)
            elif way is np.nansum and np.nanmin(values) < value < np.nanmax(values):
                ratios += 1  # such as a price, which in a total lies among the rows' own
            else:
                misses += 1
        if not agreeing:
            is_blank = all(np.isnan(column[row]) for column in self.numbers)
            return 0.0 if is_blank else None
        if len(agreeing) < misses or (len(agreeing) == misses and way is not np.nansum):
            return None
        # Each ratio was one more chance for some cell to agree.
        return sum(agreeing) - _MISS * misses - 2 * math.log2(1 + ratios) - 1


def _is_stale(value: float, values: Floats, scale: Scale) -> bool:
    """A total that was typed, or not brought up to date, is near the sum and beyond any row."""
    return scale.is_beyond(value, 1.5) and bool(abs(np.nansum(values) / value - 1) <= 0.2)
