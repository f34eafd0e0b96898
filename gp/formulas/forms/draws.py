"""Places to start a fit from: constants drawn at the scales that the form and the data suggest.

The form is walked from the top, with the size wanted of each part. The operand of `exp` should be
near 1; a factor should make up what the other factor lacks; a term should be like the one it is
added to; and an offset, as in `x - c`, should be a value that the other term takes. So the units of
the columns don't matter. Many draws are made at once: an array has a row for each.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gp.evaluation.arrays import ARRAYS
from gp.fitness.rows import Floats
from gp.formulas.forms.descent import Problem

SAMPLE = 48  # rows on which sizes are measured
SCATTERS = (0.3, 0.6, 1.2)  # in decades; each draw takes one, so that some are tame and some wild
POSITIVE = 0.75  # the chance of a plus sign, since people write forms so that constants have one
WITHIN = 0.6  # the chance that an offset is a value that the other term takes
NUDGE = 0.1  # of an offset from that value, in standard deviations of the term
ONE_ROW = 0.5  # the chance that a size is that in one row, and not the mean
LEVEL = 1e-12  # values that vary by less than this share don't vary
POWER = 1.5  # the typical exponent
FEWEST_CYCLES = 0.2  # of a wave, over the range of the data
_RADIANS_PER_CYCLE = 2 * math.pi / math.sqrt(12)  # the standard deviation of an even angle
_POWERS = {"square": 2.0, "sqrt": 0.5, "safe-sqrt": 0.5, "negate": 1.0, "abs": 1.0}


class _Want(NamedTuple):
    size: Any
    varying: Any  # it is the standard deviation that should have this size, if there is one


def most_cycles(problem: Problem, angle: int) -> float:
    """How many cycles the rows could show, two rows to each, where they are fairly close."""
    curve, most = problem.curve, 1.0
    for position in curve.sources[angle]:
        if position >= curve.count:
            distinct = np.unique(problem.data.inputs[position - curve.count])
            if len(distinct) > 1:
                most = max(most, np.ptp(distinct) / np.quantile(np.diff(distinct), 0.25) / 2)
    return float(min(most, 2 * len(problem.data.targets)))


class Drawer:
    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem = problem
        self.curve = problem.curve
        self.random = random
        self.cycles = {angle: most_cycles(problem, angle) for angle in self.curve.angles}

    def draws(self, kept: Floats, count: int) -> Floats:
        """A row for each draw: the constants `kept`, with new values where they are NaN."""
        data = self.problem.data
        rows = self.random.permutation(len(data.targets))[:SAMPLE]
        walk = _Walk(self, kept, data.inputs[:, rows], count)
        typical = np.abs(data.targets[rows]).mean()
        walk.settle(self.curve.routine.result, _Want(typical, False))
        columns = [walk.settle(number, None) for number in range(self.curve.count)]
        return np.hstack([np.broadcast_to(column, (count, 1)) for column in columns])


class _Walk:
    def __init__(self, drawer: Drawer, kept: Floats, inputs: Floats, count: int) -> None:
        self.curve, self.random, self.cycles = drawer.curve, drawer.random, drawer.cycles
        self.shape = (count, 1)
        self.scatter = self.random.choice(SCATTERS, self.shape)
        self.open = set(np.flatnonzero(np.isnan(kept)).tolist())
        self.values: dict[int, Any] = {
            number: np.full((1, 1), value)
            for number, value in enumerate(kept)
            if number not in self.open
        }
        self.values |= {at: row[None, :] for at, row in enumerate(inputs, self.curve.count)}

    def chance(self, probability: float) -> Any:
        return self.random.random(self.shape) < probability

    def jitter(self) -> Any:
        return 10 ** (self.scatter * self.random.standard_normal(self.shape))

    def in_any_row(self, values: Any) -> Any:
        """For each draw, the value in a row of its own choosing."""
        width = values.shape[1]
        rows = self.random.integers(0, width, self.shape)
        return np.take_along_axis(np.broadcast_to(values, (self.shape[0], width)), rows, axis=1)

    def size(self, values: Any, varying: Any) -> Any:
        level, spread = np.abs(values).mean(axis=1)[:, None], values.std(axis=1)[:, None]
        # Where values span decades, a mean tells only of the largest.
        typical = np.where(self.chance(ONE_ROW), np.abs(self.in_any_row(values)), level)
        size = np.where(varying & (spread > LEVEL * level), spread, typical)
        return np.where(np.isfinite(size) & (size > 0), size, 1.0)

    def settle(self, position: int, want: _Want | None) -> Any:
        """The values at `position`, once each constant below it has been drawn."""
        if position in self.values:
            return self.values[position]
        if position < self.curve.count:
            size = self.jitter() if want is None else want.size
            return self.assign(position, np.where(self.chance(POSITIVE), size, -size))
        step = self.curve.routine.steps[position - self.curve.routine.arity]
        if self.curve.sources[position] & self.open:
            self.draw_below(step.operation, step.operands, want)
        operands = [self.settle(at, None) for at in step.operands] or [step.value]
        self.values[position] = np.atleast_2d(ARRAYS[step.operation](*operands))
        return self.values[position]

    def assign(self, number: int, values: Any) -> Any:
        self.open.discard(number)
        self.values[number] = values
        return values

    def in_turn(self, operands: tuple[int, ...]) -> list[int]:
        """First the one that has less freedom to suit the other."""

        def freedom(position: int) -> tuple[bool, bool, bool]:
            sources = self.curve.sources[position]
            is_level = max(sources, default=0) < self.curve.count
            return bool(sources & self.open), is_level, position in self.open

        return sorted(operands, key=freedom)

    def draw_below(self, operation: str, operands: tuple[int, ...], want: _Want | None) -> None:
        match operation:
            case "+" | "-" | "min" | "max" | "<" | "<=" | "=":
                self.draw_terms(operands, want, cancelling=-1.0 if operation == "+" else 1.0)
            case "*" | "/" | "%":
                self.draw_factors(operation, operands, want)
            case "expt":
                moderate = _Want(np.sqrt(self.jitter()) * POWER, False)
                power = self.settle(operands[1], moderate).mean(axis=1, keepdims=True)
                self.settle(operands[0], _root(want, power) or _Want(self.jitter(), False))
            case _ if operation in _POWERS:
                self.settle(operands[0], _root(want, _POWERS[operation]))
            case _ if operands[0] in self.cycles:
                self.settle(operands[0], self.angle(self.cycles[operands[0]]))
            case "select":
                self.settle(operands[1], want)
                self.settle(operands[2], want)
            case _:
                self.settle(operands[0], _Want(self.jitter(), self.chance(0.5)))

    def angle(self, most: float) -> _Want:
        """Even draws find a fast wave, and draws that are even in the logarithm a slow one."""
        share = self.random.random(self.shape)
        slow = FEWEST_CYCLES * (most / FEWEST_CYCLES) ** share
        return _Want(_RADIANS_PER_CYCLE * np.where(self.chance(0.5), most * share, slow), True)

    def draw_terms(self, operands: tuple[int, ...], want: _Want | None, cancelling: float) -> None:
        first, second = self.in_turn(operands)
        values = self.settle(first, want)
        size = self.size(values, self.chance(0.5)) * self.jitter()
        if want is not None:
            size = np.where(self.chance(0.5), size, want.size)
        if second not in self.open:
            self.settle(second, _Want(size, False if want is None else want.varying))
            return
        # A little to one side, since the very value would make a pole of 1/(x - c).
        nudge = NUDGE * self.size(values, True) * self.random.standard_normal(self.shape)
        taken = self.in_any_row(values) + nudge
        apart = np.where(self.chance(POSITIVE), size, -size)
        self.assign(second, np.where(self.chance(WITHIN), cancelling * taken, apart))

    def draw_factors(self, operation: str, operands: tuple[int, ...], want: _Want | None) -> None:
        first, second = self.in_turn(operands)
        values = self.settle(first, None)
        if want is None:
            return
        size = self.size(values, want.varying)
        if operation == "*":
            needed = want.size / size
        elif second == operands[1]:
            needed = size / want.size
        else:
            needed = want.size / self.size(1 / values, want.varying)
        self.settle(second, _Want(needed, want.varying))


def _root(want: _Want | None, power: Any) -> _Want | None:
    return None if want is None else _Want(want.size ** (1 / power), want.varying)
