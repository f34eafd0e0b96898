"""Lexicase selection: go through the cases in random order, keeping those who are best on each.

With epsilon, "best" allows the case's median absolute deviation. NumPy prepares a generation's
tables, and a portable function makes the picks. Programs with the same errors go as one group.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from gp.breeding.generator import below
from gp.native.portable import Buffer, Runner, floats, integers, portable

MOST_ERRORS = 1 << 24  # cases times population that are held: 128 MB
BLOCK = 1 << 17  # errors that are worked on at once
UNCOMPILED_WORK, COMPILED_WORK = 200_000, 100_000_000  # errors looked at between looks at the clock
IDLE_CASES = 24  # in a row that part nobody, before the rest are sifted all at once


class _Tables(NamedTuple):
    by_case: Buffer  # each case's error for each group
    by_program: Buffer  # each program's error on each case
    slack: Buffer
    members: Buffer  # the programs, group by group
    starts: Buffer  # of each group among them, and the end
    cases: Buffer  # in the order of the latest pick
    alive: Buffer
    lowest: Buffer  # scratch, for each case
    highest: Buffer


def sample_cases(cases: int, population: int, random: Random, most: int = MOST_ERRORS) -> list[int]:
    """The cases for one generation: all, or as many as are allowed, drawn afresh."""
    room = max(1, min(most, MOST_ERRORS // population))
    return list(range(cases)) if cases <= room else sorted(random.sample(range(cases), room))


@portable
def _sift(t: _Tables, living: int, done: int, end: int) -> int:
    """Move to the front the cases that could still part the living. Gives where those end."""
    count, lowest, highest = len(t.cases), t.lowest, t.highest
    for at in range(living):
        first = t.members[t.starts[t.alive[at]]] * count
        errors = t.by_program[first : first + count]
        for case in range(count if at == 0 else 0):
            lowest[case] = highest[case] = errors[case]
        for case in range(count):
            error = errors[case]
            lowest[case] = error if error < lowest[case] else lowest[case]
            highest[case] = error if error > highest[case] else highest[case]
    for at in range(done, end):
        case = t.cases[at]
        if highest[case] > lowest[case] + t.slack[case]:
            t.cases[at], t.cases[done] = t.cases[done], case
            done += 1
    return done


@portable
def _pick(t: _Tables, random: Buffer, chosen: Buffer, start: int, budget: int) -> int:
    """Fill `chosen` from `start` until the `budget` of work is spent. Gives how far it got."""
    groups, alive, cases = len(t.alive), t.alive, t.cases
    while start < len(chosen) and budget > 0:
        for group in range(groups):
            alive[group] = group
        living, done, end, idle = groups, 0, len(cases), 0
        while done < end and living > 1:
            swap = done + below(random, end - done)
            case = cases[swap]
            cases[swap], cases[done] = cases[done], case
            done, first, kept = done + 1, case * groups, 0
            best = t.by_case[first + alive[0]]
            for at in range(1, living):
                error = t.by_case[first + alive[at]]
                best = error if error < best else best
            best += t.slack[case]
            for at in range(living):
                alive[kept] = alive[at]
                kept += t.by_case[first + alive[at]] <= best
            budget -= living
            idle, living = idle + 1 if kept == living else 0, kept
            if idle == IDLE_CASES and end == len(cases):
                end = _sift(t, living, done, end)
                budget -= living * len(cases)
        total = 0
        for at in range(living):
            total += t.starts[alive[at] + 1] - t.starts[alive[at]]
        winner, at = below(random, total), 0
        while winner >= t.starts[alive[at] + 1] - t.starts[alive[at]]:
            winner -= t.starts[alive[at] + 1] - t.starts[alive[at]]
            at += 1
        chosen[start] = t.members[t.starts[alive[at]] + winner]
        start, budget = start + 1, budget - groups
    return start


def _medians(values: Any) -> Any:
    """Of each row, which is reordered. One partition is vectorised, unlike `np.median`'s two."""
    middle = values.shape[1] // 2
    values.partition(middle, axis=1)
    lower = values[:, middle] if values.shape[1] % 2 else values[:, :middle].max(axis=1)
    return lower / 2 + values[:, middle] / 2


def lexicase_positions(
    errors: Any, epsilon: bool, count: int, random: Buffer, run: Runner, poll: Callable[[], object]
) -> Buffer:
    import numpy as np

    errors = np.ascontiguousarray(errors, float)
    valid = np.flatnonzero(np.isfinite(errors).all(axis=1))
    if not len(valid):
        return array("i", [below(random, len(errors)) for _ in range(count)])
    groups: dict[tuple[int, int], list[int]] = {}
    for position in valid.tolist():
        row = errors[position].tobytes()
        key = hash(row), 0
        while key in groups and errors[groups[key][0]].tobytes() != row:
            key = key[0], key[1] + 1
        groups.setdefault(key, []).append(position)
    leaders, cases = [group[0] for group in groups.values()], errors.shape[1]
    counts = [len(group) for group in groups.values()]
    group_of = np.repeat(np.arange(len(leaders)), counts)
    by_case, slack = np.empty((cases, len(leaders))), np.zeros(cases)
    for start in range(0, cases, width := BLOCK // len(valid) + 1):
        poll()
        part = slice(start, start + width)
        by_case[part] = errors[leaders, part].T
        if epsilon:
            block = by_case[part].take(group_of, axis=1)
            block -= _medians(block)[:, None]
            slack[part] = _medians(np.abs(block, out=block))
    tables = _Tables(
        by_case.ravel().data,
        errors.ravel().data,
        slack.data,
        array("i", [position for group in groups.values() for position in group]),
        array("i", np.cumsum([0, *counts]).tolist()),
        array("i", range(cases)),
        integers(len(leaders)),
        floats(cases),
        floats(cases),
    )
    chosen, done = integers(count), 0
    while done < count:
        poll()
        done = run(
            _pick, tables, random, chosen, done, COMPILED_WORK if run.compiled else UNCOMPILED_WORK
        )
    return chosen
