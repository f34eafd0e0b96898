"""Choosing parents. Each method takes a population, fittest first, and gives a `Chooser`.

A chooser returns the position of one parent each time it is called. A failed program is chosen only
by a tournament that holds nothing better.
"""

from __future__ import annotations

import bisect
import functools
import hashlib
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, TypeAlias

from sexpr.values.arithmetic import inexact

if TYPE_CHECKING:
    from numpy.typing import NDArray

Chooser: TypeAlias = Callable[[], int]
FEW = 24  # candidates, below which a Python loop beats NumPy
MOST_ERRORS = 1 << 24  # cases times population that lexicase holds: 128 MB
BLOCK = 1 << 20  # errors that are worked on at once


def as_float(number: Any) -> float:
    """An exact number past the floats' range becomes the largest float, which is no failure."""
    if type(number) is float:
        return number
    return max(-sys.float_info.max, min(inexact(number), sys.float_info.max))


def median(numbers: Sequence[float]) -> float:
    """Unlike `statistics.median`, it doesn't overflow."""
    ordered = sorted(numbers)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return low if low == high else low / 2 + high / 2


def tournament(keys: Sequence[Any], size: int, random: Random) -> Chooser:
    """The lowest key among `size` entrants drawn with replacement, ties being broken at random.

    The best of k uniform ranks has a known distribution, so one draw stands for all k.
    """
    order = sorted(range(len(keys)), key=keys.__getitem__)
    ties: list[list[int]] = []  # for each rank, all who share its key
    for _, group in itertools.groupby(order, keys.__getitem__):
        members = list(group)
        ties += [members] * len(members)
    ties.append(ties[-1])
    count, root, draw = len(keys), 1 / size, random.random

    def choose() -> int:
        members = ties[int(count * (1 - draw() ** root))]
        return members[int(draw() * len(members))]

    return choose


def shares(fitnesses: Sequence[float]) -> list[float]:
    """Weights in proportion to fitness. Negative ones are shifted up, and failures get none."""
    valid = [fitness for fitness in fitnesses if math.isfinite(fitness)]
    scale = max(map(abs, valid), default=0) or 1
    floor = min(0, *valid, 0) / scale
    weights = [fitness / scale - floor if math.isfinite(fitness) else 0.0 for fitness in fitnesses]
    return weights if any(weights) else [float(math.isfinite(f) or not valid) for f in fitnesses]


def _wheel(weights: Sequence[float], positions: Sequence[int], random: Random) -> Chooser:
    sums, draw = list(itertools.accumulate(weights)), random.random
    total = sums[-1]
    last = bisect.bisect_left(sums, total)
    return lambda: positions[bisect.bisect(sums, draw() * total, 0, last)]


def roulette(fitnesses: Sequence[float], random: Random) -> Chooser:
    return _wheel(shares(fitnesses), range(len(fitnesses)), random)


def over_selection(fitnesses: Sequence[float], random: Random) -> Chooser:
    """Koza's: 80% of the picks go to the best, who hold 320/population of all fitness, or 32%."""
    weights = shares(fitnesses)
    order = list(range(len(weights)))
    random.shuffle(order)  # so that chance, and not size, says which of equals are in the top group
    order.sort(key=lambda position: -weights[position])
    ranked = [weights[position] for position in order]
    sums = list(itertools.accumulate(ranked))
    cut = bisect.bisect_left(sums, sums[-1] * min(0.32, 320 / len(weights))) + 1
    top = _wheel(ranked[:cut], order[:cut], random)
    rest = _wheel(ranked[cut:], order[cut:], random) if any(ranked[cut:]) else top
    return lambda: top() if random.random() < 0.8 else rest()


def sample_cases(cases: int, population: int, random: Random, most: int = MOST_ERRORS) -> list[int]:
    """The cases for one generation of lexicase: all, or as many as are allowed, drawn afresh."""
    room = max(1, min(most, MOST_ERRORS // population))
    return list(range(cases)) if cases <= room else sorted(random.sample(range(cases), room))


def _deviations(
    errors: NDArray[Any], valid: NDArray[Any], poll: Callable[[], object]
) -> list[float]:
    """Each case's median absolute deviation."""
    import numpy as np

    found, width = [], max(1, BLOCK // len(valid))
    for start in range(0, errors.shape[1], width):
        poll()
        halves = errors[valid, start : start + width] / 2  # so that medians can't overflow
        found += (2 * np.median(np.abs(halves - np.median(halves, axis=0)), axis=0)).tolist()
    return found


def lexicase(
    errors: NDArray[Any], random: Random, epsilon: bool = False, poll: Callable[[], object] = bool
) -> Chooser:
    """Go through the cases in random order, keeping those who are best on each.

    `errors` has a row for each program, not finite for a failure. With `epsilon`, "best" allows
    the case's median absolute deviation. `poll` is called now and then, and may raise.
    """
    import numpy as np

    valid = np.flatnonzero(np.isfinite(errors).all(axis=1))
    if not len(valid):
        return lambda: random.randrange(len(errors))
    groups: dict[bytes, list[int]] = {}  # of programs with the same errors
    for position in valid.tolist():
        groups.setdefault(hashlib.sha256(errors[position].data).digest(), []).append(position)
    members: list[list[int]] = list(groups.values())
    by_case = np.empty((errors.shape[1], len(members)))
    for column, group in enumerate(members):
        by_case[:, column] = errors[group[0]]
    slack = _deviations(errors, valid, poll) if epsilon else [0.0] * len(by_case)
    cases = list(range(len(by_case)))

    def survivors(alive: Any, case: int) -> Any:
        if len(alive) > FEW:
            row = by_case[case][alive]
            alive = alive[row <= float(row.min()) + slack[case]]
            return alive if len(alive) > FEW else alive.tolist()
        view = by_case[case].data
        limit = min([view[group] for group in alive]) + slack[case]
        return [group for group in alive if view[group] <= limit]

    first = functools.cache(lambda case: survivors(np.arange(len(members), dtype=np.int32), case))

    def choose() -> int:
        alive: list[int] = []
        for done in range(len(cases)):
            swap = done + int(random.random() * (len(cases) - done))
            cases[done], cases[swap] = cases[swap], cases[done]
            alive = survivors(alive, cases[done]) if done else first(cases[0])
            if len(alive) == 1:
                break
        return random.choice([position for group in alive for position in members[group]])

    return choose


def pareto_ranks(losses: Sequence[Any], sizes: Sequence[int]) -> list[tuple[float, float]]:
    """NSGA-II's keys on error and size: the front, then minus the distance to its neighbours."""
    fronts: list[list[tuple[Any, int]]] = []
    smallest: list[int] = []  # in each front so far
    for point in sorted(
        {(loss, size) for loss, size in zip(losses, sizes, strict=True) if loss < math.inf}
    ):
        level = bisect.bisect_right(smallest, point[1])
        if level == len(fronts):
            fronts.append([])
            smallest.append(0)
        fronts[level].append(point)
        smallest[level] = point[1]
    keys = {}
    for level, front in enumerate(fronts):
        halves = [(as_float(loss) / 2, size / 2) for loss, size in front]  # so spans stay finite
        spans = [abs(halves[-1][axis] - halves[0][axis]) or 1.0 for axis in (0, 1)]
        for at, point in enumerate(front):
            room = math.inf
            if 0 < at < len(front) - 1:
                room = sum(abs(halves[at + 1][a] - halves[at - 1][a]) / spans[a] for a in (0, 1))
            keys[point] = float(level), -room
    return [keys.get(point, (math.inf, 0.0)) for point in zip(losses, sizes, strict=True)]
