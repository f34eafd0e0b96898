"""Sorting a population: by a key and a tie-break, and into Pareto fronts."""

from __future__ import annotations

import math
from array import array

from gp.native.portable import Buffer, Runner, floats, integers, portable


@portable
def _merge_sort(keys: Buffer, seconds: Buffer, order: Buffer, spare: Buffer) -> None:
    count, in_order = len(keys), True
    for at in range(count):
        order[at] = at
        if at and (keys[at], seconds[at]) < (keys[at - 1], seconds[at - 1]):
            in_order = False
    source, target, width, swapped = order, spare, 1, False
    while width < count and not in_order:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for at in range(start, end):
                takes_left = right == end
                if left < middle and right < end:
                    a, b = source[left], source[right]
                    takes_left = keys[a] < keys[b] or (
                        keys[a] == keys[b] and seconds[a] <= seconds[b]
                    )
                target[at] = source[left if takes_left else right]
                left, right = left + takes_left, right + 1 - takes_left
        source, target, width, swapped = target, source, 2 * width, not swapped
    for at in range(count if swapped else 0):
        order[at] = spare[at]


def sorted_positions(run: Runner, keys: Buffer, seconds: Buffer) -> Buffer:
    """By `keys`, which are floats, then by `seconds`, which are integers, and then as they came."""
    order = integers(len(keys))
    run(_merge_sort, keys, seconds, order, integers(len(keys)))
    return order


@portable
def _pareto_keys(losses: Buffer, sizes: Buffer, order: Buffer, work: Buffer, keys: Buffer) -> None:
    """`work` has five numbers for each program: its neighbours, and for a front its ends and level."""
    count, fronts = len(order), 0
    before, after, level_of, first, last = 0, count, 2 * count, 3 * count, 4 * count
    for rank in range(count):
        at = order[rank]
        work[before + at] = work[after + at] = work[level_of + at] = -1
        twin = order[max(rank - 1, 0)]
        if losses[at] == math.inf or (
            rank and losses[twin] == losses[at] and sizes[twin] == sizes[at]
        ):
            continue
        low, high = 0, fronts  # the first front whose members are all larger than this one
        while low < high:
            middle = (low + high) // 2
            if sizes[work[last + middle]] <= sizes[at]:
                low = middle + 1
            else:
                high = middle
        if low == fronts:
            work[first + low], fronts = at, fronts + 1
        else:
            work[before + at], work[after + work[last + low]] = work[last + low], at
        work[last + low], work[level_of + at] = at, low
    for rank in range(count):
        at = order[rank]
        level, left, right = work[level_of + at], work[before + at], work[after + at]
        if level < 0:
            keys[at] = math.inf if losses[at] == math.inf else keys[order[rank - 1]]
        elif left < 0 or right < 0:
            keys[at] = level
        else:
            best, worst = work[first + level], work[last + level]
            room = (sizes[left] - sizes[right]) / (sizes[best] - sizes[worst])
            span = losses[worst] / 2 - losses[best] / 2  # halves, so that it stays finite
            if span > 0:
                room += (losses[right] / 2 - losses[left] / 2) / span
            keys[at] = level + 0.5 / (1 + room)


def pareto_keys(run: Runner, losses: Buffer, sizes: Buffer) -> Buffer:
    """NSGA-II's order on error and size: the front, plus a fraction that grows with the crowding."""
    keys, order = floats(len(losses)), sorted_positions(run, losses, sizes)
    run(_pareto_keys, losses, sizes, order, array("i", [0]) * (5 * len(losses)), keys)
    return keys
