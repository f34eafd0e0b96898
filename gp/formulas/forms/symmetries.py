"""Choosing among fits that are equally good: the nearest to the user's start, or else the natural.

A width may have either sign, like terms may change places, and a phase may gain whole turns. Each
such change is tried, and kept only if the fit is as good, so none need be proved sound.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gp.evaluation.arrays import ARRAYS
from gp.fitness.rows import Floats
from gp.formulas.forms.curves import Curve
from gp.formulas.forms.descent import Fit, Hurry, Problem
from gp.formulas.forms.templates import with_leaves
from sexpr.values.data import Pair, Symbol, Value, unfold
from sexpr.values.printer import write

WRONG_SIGN = 100.0  # against the squared logarithm of a constant's ratio to its start
MOST_TO_PAIR = 12  # nonlinear constants; with more, signs change only one at a time
MOST_CHANGES = 40
_CHAINS = {"+": "+-", "-": "+-", "*": "*", "/": "/"}


def _links(program: Value, signs: str) -> Iterator[Value]:
    """The terms of a sum, or the factors of a product, however it is bracketed."""
    head, *operands = unfold(program)[0] if isinstance(program, Pair) else [None]
    if type(head) is Symbol and head.name in signs:
        for operand in operands:
            yield from _links(operand, signs)
    else:
        yield program


def _like_parts(curve: Curve) -> list[tuple[list[int], list[int]]]:
    """The constants of each two terms, or factors, that differ in nothing else."""
    numbers = {symbol: number for number, symbol in enumerate(curve.constants)}
    pairs: list[tuple[list[int], list[int]]] = []
    stack = [curve.program]

    def outline(part: Value) -> tuple[str, list[int]]:
        found: list[int] = []

        def blank(leaf: Value) -> Value:
            if leaf not in numbers:
                return leaf
            found.append(numbers[leaf])
            return Symbol("")

        return write(with_leaves(part, blank)), found

    while stack:
        if isinstance(program := stack.pop(), Pair):
            head, *operands = unfold(program)[0]
            parts = list(_links(program, _CHAINS[head.name])) if head.name in _CHAINS else operands
            alike = defaultdict(list)
            for text, constants in map(outline, parts):
                alike[text].append(constants)
            for group in alike.values():
                pairs += itertools.combinations(group, 2)
            stack += parts
    nonlinear = set(curve.nonlinear.tolist())
    return [(one, other) for one, other in pairs if nonlinear.intersection(one)]


def _distance(values: Floats, starts: Floats) -> float:
    given = np.isfinite(starts) & (starts != 0) & (values != 0)
    ratios = values[given] / starts[given]
    return round(float((np.log(np.abs(ratios)) ** 2 + WRONG_SIGN * (ratios < 0)).sum()), 2)


class Symmetries:
    """`starts` is NaN for a constant that the user gave no value."""

    def __init__(self, problem: Problem, starts: Floats) -> None:
        self.problem = problem
        self.curve = problem.curve
        self.starts = starts
        self.swaps = _like_parts(self.curve)

    def _angles(self, constants: Floats) -> list[Any]:
        if not self.curve.angles:
            return []
        values = [*constants, *self.problem.data.inputs]
        for operation, operands, value in self.curve.routine.steps:
            values.append(ARRAYS[operation](*([values[at] for at in operands] or [value])))
        return [values[at] for at in self.curve.angles]

    def _half_turns(self, constants: Floats) -> dict[int, float]:
        """For each phase, the change in it that adds π to an angle in every row."""
        found, angles = {}, self._angles(constants)
        for number in self.curve.nonlinear.tolist() if angles else ():
            moved, step = constants.copy(), abs(constants[number]) + 1.0
            moved[number] += step
            for before, after in zip(angles, self._angles(moved), strict=True):
                change = float(np.mean(after - before))
                if np.ptp(after - before) < 1e-7 * abs(change):
                    found[number] = math.pi * step / change
        return found

    def _oddness(self, constants: Floats, phases: Sequence[int]) -> tuple[Any, ...]:
        linear, nonlinear = self.curve.linear, self.curve.nonlinear
        # Evenly spaced rows fit a wave and its faster aliases alike.
        speed = sum(float(np.ptp(angle)) for angle in self._angles(constants))
        aims = np.nan_to_num(self.starts[list(phases)])
        others = np.setdiff1d(nonlinear, phases)
        return (
            _distance(constants[others], self.starts[others]),
            round(math.log1p(speed), 2),
            np.count_nonzero(constants[others] < 0),
            np.count_nonzero(constants[linear] * self.starts[linear] < 0),
            np.count_nonzero((constants[linear] < 0) & ~(self.starts[linear] < 0)) * bool(phases),
            float(f"{np.abs(constants[list(phases)] - aims).sum():.3g}"),
            np.count_nonzero(constants[linear] < 0),
            *[float(f"{value:.3g}") for value in constants[others]],
        )

    def _changes(self, constants: Floats, half_turns: dict[int, float]) -> Iterator[Floats]:
        nonlinear = self.curve.nonlinear.tolist()
        for count in (1, 2) if len(nonlinear) <= MOST_TO_PAIR else (1,):
            for numbers in itertools.combinations(nonlinear, count):
                changed = constants.copy()
                changed[list(numbers)] *= -1
                yield changed
        for one, other in self.swaps:
            changed = constants.copy()
            changed[one + other] = constants[other + one]
            yield changed
        for number, half_turn in half_turns.items():
            nearest = round((np.nan_to_num(self.starts[number]) - constants[number]) / half_turn)
            for count in (nearest - 1, nearest, nearest + 1):
                changed = constants.copy()
                changed[number] += count * half_turn
                yield changed

    def natural(self, fits: Sequence[Fit], hurry: Hurry) -> Fit:
        """The most natural of these equal fits, and of those that they can be changed into."""
        phases = list(self._half_turns(fits[0].constants))

        def oddness(fit: Fit) -> tuple[float, ...]:
            return self._oddness(fit.constants, phases)

        fit = min(fits, key=oddness)
        for _ in range(MOST_CHANGES):
            # Both are solved by least squares, so that they compare under any loss.
            plain = self.problem.solved(fit.constants)
            changes = self._changes(fit.constants, self._half_turns(fit.constants))
            trials = [self.problem.solved(changed) for changed in changes if not hurry()]
            equals = [trial for trial in trials if self.problem.are_equal(plain, trial)]
            if (best := min([plain, *equals], key=oddness)) is plain:
                break
            fit = best
        return fit
