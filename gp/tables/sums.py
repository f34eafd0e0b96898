"""Totals that only arithmetic shows: those with no label, or with one that we do not know.

Such a row must be exact, and stand where a total would: 6 below 1, 2, 3 can be a sum by chance.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gp.tables.columns import Column
from gp.tables.summaries import Floats, Scale, Statistic

Mask = NDArray[np.bool_]

_LONG = 9  # rows, whose sum the next row will not equal by chance
_LONGEST_SUBTOTAL = 32_768  # rows


def mark_sums(columns: Sequence[Column], totals: Mask) -> list[int]:
    """Add these rows to `totals`, and return those that are left since they may be chance."""
    numbers = [column.values for column in columns if column.kind == "number"]
    last = len(totals) - 1
    sums = list(_running_sums(numbers, totals))
    longest = max((row - start for start, row, _ in sums), default=0)
    is_pattern = len(sums) > 1 and last - sums[-1][1] <= longest + 1
    has_labels = any(column.kind == "text" for column in columns)
    coincident: list[int] = []
    for start, row, count in sums:
        if count > 1 or is_pattern or row == last:
            is_odd = lacks_a_cell(columns, row, np.arange(start, row))
            if is_odd or row - start >= _LONG or (is_pattern and has_labels):
                totals[row] = True
            else:
                coincident.append(row)
    for row in (last, last - 1, 0) if last > 2 else ():
        if not totals[row]:
            others = ~totals
            others[row] = False
            totals[row] = _sums_up_all(columns, row, np.flatnonzero(others))
    return [row for row in coincident if not totals[row]]


def _running_sums(numbers: list[Floats], totals: Mask) -> Iterator[tuple[int, int, int]]:
    """Where a block starts, the row that holds its sums, and in how many columns it does."""
    start = 0
    for end in [*np.flatnonzero(totals).tolist(), len(totals)]:
        window = 64
        while end - start > 2:
            stop = min(start + window, end)
            counts = _count_sums(np.array([column[start:stop] for column in numbers[:50]]))
            if counts.any():
                row = start + int(np.flatnonzero(counts)[0])
                yield start, row, int(counts[row - start])
                start, window = row + 1, 64
            elif stop == end or window >= _LONGEST_SUBTOTAL:
                break
            else:
                window *= 8
        start = end + 1


def _count_sums(block: Floats) -> NDArray[np.intp]:
    """For each row, how many cells are the sum of those above, or 0 if too few are."""
    values = np.nan_to_num(block)
    above = np.pad(values[:, :-1], ((0, 0), (1, 0)))
    is_sum = abs(above.cumsum(1) - values) < 1e-9 * abs(values)
    doubles = abs(values - 2 * above) <= 1e-9 * abs(values)
    is_sum[:, 1:] &= ~(doubles[:, 1:] & doubles[:, :-1])  # not 1, 1, 2, 4, 8
    terms = (above != 0).cumsum(1)  # 1, 2, 3 is no sum, but 1.52, 2.31, 3.83 is
    is_sum &= (terms > 2) | ((terms == 2) & (values != values.round(1)))
    agree = is_sum.sum(0)
    differ = (~np.isnan(block) & ~is_sum & (values != above)).sum(0)
    stands_out = (is_sum & (abs(values) > np.maximum.accumulate(abs(above), 1))).any(0)
    return np.where(stands_out & (agree > differ), agree, 0)


def _sums_up_all(columns: Sequence[Column], row: int, block: NDArray[np.intp]) -> bool:
    filled = [c.values for c in columns if c.kind == "number" and not np.isnan(c.values[row])]
    if not filled or len(block) < 3:
        return False

    def holds(way: Statistic) -> bool:
        return all(
            Scale.of(column[block]).surprise(column[row], way, column[block]) is not None
            for column in filled
        )

    is_odd = lacks_a_cell(columns, row, block)
    if holds(np.nansum):
        margin = 1.2 if is_odd else 2.1  # 1, 2, 4, 8 ends near its sum
        is_beyond = any(Scale.of(column[block]).is_beyond(column[row], margin) for column in filled)
        return is_beyond and (is_odd or len(block) >= _LONG)
    # The middle row of an even series is its mean, so a mean must also lack its label.
    labels = [c.texts[row] for c in columns if c.kind == "text" and c.texts is not None]
    if not is_odd or labels[:1] != [""]:
        return False
    return sum(bool(np.nanstd(column[block]) > 0) for column in filled) > 1 and holds(np.nanmean)


def lacks_a_cell(columns: Sequence[Column], row: int, block: NDArray[np.intp]) -> bool:
    """Whether `row` has nothing, or a word among numbers, in a column that `block` fills."""
    for column in columns:
        if column.kind == "text" and column.texts is not None:
            if not column.texts[row] and column.texts[block].all():
                return True
        elif np.isnan(column.values[row]) and not np.isnan(column.values[block]).any():
            return True
    return False
