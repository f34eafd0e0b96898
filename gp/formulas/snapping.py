"""Constants moved to simple values, and cut to the digits that the data support."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from gp.fitness import linear
from gp.fitness.constants import Tape, with_constants
from gp.fitness.rows import Floats
from gp.formulas.dataset import Dataset
from gp.programs.program import Program

SIMPLE_ALLOWANCE = 3.0  # rows' worth of error that one simple value may cost
DIGIT_ALLOWANCE = 0.005  # and that dropping digits may
MOST_TRIALS = 16


def _simple_values(value: float, doubt: float) -> Iterator[float]:
    """Nearby values that are plainer, where the data pin `value` down well enough to tell."""
    if not math.isfinite(value):
        return
    yield 0.0
    yield math.copysign(1.0, value)
    if abs(value) > 1e4:  # none of the rest is so large
        return
    for unit, most in ((1.0, 1000), (0.5, 12), (0.25, 12), (0.1, 12)):
        if doubt < unit / 25 and 0 < abs(round(value / unit)) <= most:
            yield round(round(value / unit) * unit, 2)
    if doubt < abs(value) / 2000:  # by chance alone, something is always near one of these
        for unit in (1 / 3, math.pi / 2):
            if 0 < abs(round(value / unit)) <= 16:
                yield round(value / unit) * unit
        for turns in (1, 2, 4, 8):
            yield math.copysign(1 / (turns * math.pi), value)


class _Snapper:
    def __init__(self, dataset: Dataset, tape: Tape) -> None:
        self.dataset = dataset
        self.tape = tape
        self.constants = tape.start
        self.free = list(range(len(tape.start)))
        self.error = self.error_of(tape.start)
        self.row = (self.error + 100 * dataset.floor) / max(dataset.tuner.rows - len(self.free), 1)

    def error_of(self, constants: Floats) -> float:
        return self.dataset.error(
            self.dataset.tuner.evaluate(self.tape, constants, slopes=False)[0][0]
        )

    def covariance(self) -> Floats:
        """Of the free constants, per unit of added error."""
        tuner = self.dataset.tuner
        slopes = np.nan_to_num(
            tuner.evaluate(self.tape, self.constants)[1][self.free] * tuner.roots
        )
        lengths = self.lengths = np.linalg.norm(slopes, axis=1) + 1e-150
        slopes /= lengths[:, None]
        inverse = linear.inverse(np.nan_to_num(slopes @ slopes.T) + 1e-13 * np.eye(len(slopes)))
        result: Floats = inverse / lengths / lengths[:, None]
        return result

    def simplest(self, tried: set[tuple[int, float]]) -> tuple[int, float, Floats] | None:
        covariance = self.covariance()
        options = []
        for at, index in enumerate(self.free):
            value, variance = float(self.constants[index]), float(covariance[at, at])
            doubt = math.sqrt(abs(variance) * self.row)
            if variance * self.lengths[at] ** 2 > 1e11:  # redundant: the others can make up for it
                doubt = 1e3 * (abs(value) + 1)
            for order, simple in enumerate(_simple_values(value, doubt)):
                if (index, simple) not in tried and abs(
                    simple - value
                ) <= SIMPLE_ALLOWANCE**0.5 * doubt:
                    options.append((order, abs(simple - value) / (doubt or 1), at, simple))
        if not options:
            return None
        _, _, at, simple = min(options)
        return at, simple, self.moved(covariance, at, simple)

    def moved(self, covariance: Floats, at: int, value: float) -> Floats:
        """The constants with one set to `value`, and the others making up for it to first order."""
        constants = self.constants.copy()
        constants[self.free] += (
            covariance[at] / covariance[at, at] * (value - constants[self.free[at]])
        )
        constants[self.free[at]] = value
        return constants

    def snap(self, hurry: Callable[[], bool]) -> None:
        tried: set[tuple[int, float]] = set()
        while (
            self.free
            and len(tried) < MOST_TRIALS
            and not hurry()
            and (found := self.simplest(tried))
        ):
            at, value, start = found
            tried.add((self.free[at], value))
            rest = self.free[:at] + self.free[at + 1 :]
            trial = self.dataset.tuner.fit(self.tape, start, 8, rest)
            if (error := self.error_of(trial)) <= self.error + SIMPLE_ALLOWANCE * self.row:
                self.constants, self.error, self.free = trial, error, rest

    def shorten(self) -> None:
        if not self.free:
            return
        kept, limit = self.constants, self.error + 4 * DIGIT_ALLOWANCE * self.row * len(self.free)
        covariance = self.covariance()
        for at, index in enumerate(self.free):
            value, variance = float(self.constants[index]), abs(float(covariance[at, at]))
            for digits in range(3, 16):
                short = float(f"{value:.{digits}g}")
                if abs(short - value) <= math.sqrt(DIGIT_ALLOWANCE * self.row * variance):
                    self.constants = self.moved(covariance, at, short)
                    break
            covariance = covariance - np.outer(covariance[at], covariance[at]) / covariance[at, at]
            covariance[at], covariance[:, at] = 0, 0
        if not self.error_of(self.constants) <= limit:
            self.constants = kept


def snapped(program: Program, dataset: Dataset, hurry: Callable[[], bool] = bool) -> Program:
    """`program`, whose constants have been fitted, with plainer ones that fit about as well."""
    for stage in ("snap", "shorten"):
        snapper = _Snapper(dataset, dataset.tuner.tape([program]))
        if not math.isfinite(snapper.error):
            break
        if stage == "snap":
            snapper.snap(hurry)
        else:
            plain = {*_plain(snapper.constants)}
            snapper.free = [index for index in snapper.free if index not in plain]
            snapper.shorten()
        [program] = with_constants([program], snapper.constants, dataset.primitives)
        program = dataset.simplified(program) if stage == "snap" else program
    return program


def _plain(constants: Floats) -> Iterator[int]:
    for index, value in enumerate(constants.tolist()):
        if abs(value) in {abs(simple) for simple in _simple_values(value, 0.0)}:
            yield index
