"""Constants moved to simple values, and cut to the digits that the data support.

A change is judged by what it adds to chi-square once the other constants have made up for it, with
the noise estimated from the residuals. Moving a constant by one standard error adds 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gp.fitness import linear
from gp.fitness.constants import is_adjustable, with_constants
from gp.fitness.rows import Floats
from gp.formulas.algebra.cubes import with_a_cube
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.noise import typical_gap
from gp.formulas.models.ratios import RATIOS, ratio_of
from gp.programs.declarations import built_in_name
from gp.programs.program import Program

SIMPLE_COST = 3.84  # the chi-square at which the data reject a value, at the 5% level
DIGIT_COST = 0.3  # rounding at the first digit of the standard error adds at most 0.25
TYPICAL_DIGIT_COST = 0.02  # and on average this
# Something simple is always near by chance, so candidates must be this many standard errors apart.
EXPONENTS_APART, COEFFICIENTS_APART, RATIOS_APART = 6, 50, 1000
MOST_TRIALS, REFITTING_STEPS = 16, 8
LARGEST = 400  # nodes; in a larger formula, a trial for each constant would take too long
RIDGE = 1e-13  # keeps the covariance finite where the others can make up for a constant entirely

Allows = Callable[[Program], bool]


def _simple_values(value: float, error: float, is_exponent: bool) -> Iterator[list[float]]:
    """Groups of equally plain values near `value`, the plainest first."""
    yield [0.0]
    yield [math.copysign(1.0, value)]
    if not abs(value) <= 1000:
        return
    if is_exponent:
        for parts in ((1,), (2,), (3, 4)):
            yield [round(value * n) / n for n in parts if error * n * EXPONENTS_APART < 1]
        return
    for n in (1, 2, 4):
        if error * n * COEFFICIENTS_APART < 1 and (n == 1 or abs(value * n) <= 12):
            yield [round(value * n) / n]
    if error * RATIOS_APART < abs(value):
        # The larger its parts, the more ratios there are like it.
        room = abs(value) / (error * RATIOS_APART or 1e-300)
        yield [
            math.copysign(simple, value)
            for simple, ratio in RATIOS.items()
            if ratio.numerator * ratio.denominator < room
        ]


def _is_simple(value: float) -> bool:
    return ratio_of(value) is not None or (abs(value) <= 1000 and (4 * value).is_integer())


def _exponent_flags(program: Program) -> Iterator[bool]:
    """For each constant, in preorder, whether it is the exponent of a power."""
    stack = [(program, False)]
    while stack:
        node, is_exponent = stack.pop()
        if is_adjustable(node):
            yield is_exponent
        is_power = built_in_name(node.op) == "expt"
        stack += reversed([(arg, is_power and at == 1) for at, arg in enumerate(node.args)])


class _Covariance(NamedTuple):
    """Of the free constants, in units that keep it from overflowing."""

    matrix: Floats
    units: Floats  # each constant's standard error, were the others known

    def error(self, at: int) -> float:
        return float(self.units[at] * np.sqrt(np.abs(self.matrix[at, at])))

    def is_redundant(self, at: int) -> bool:
        return bool(self.matrix[at, at] > 0.01 / RIDGE)

    def shifts(self, at: int, shift: float) -> Floats:
        """How all the constants move, to first order, to make up for a shift in one."""
        shifts: Floats = (
            self.matrix[at] / self.matrix[at, at] * (shift / self.units[at]) * self.units
        )
        return shifts

    def given(self, at: int) -> _Covariance:
        """Once one constant is fixed."""
        row = self.matrix[at]
        matrix = self.matrix - np.outer(row, row) / row[at]
        matrix[at], matrix[:, at] = 0, 0
        return self._replace(matrix=matrix)


class _Snapper:
    def __init__(self, program: Program, dataset: Dataset, allows: Allows | None) -> None:
        self.program = program
        self.allows = allows
        self.dataset = dataset
        self.tape = dataset.tuner.tape([program])
        self.constants = self.tape.start
        self.is_exponent = list(_exponent_flags(program))
        # A whole exponent stays, as its base may be negative.
        self.free = [
            index
            for index, value in enumerate(self.constants.tolist())
            if not (self.is_exponent[index] and value.is_integer())
        ]
        self.fitted = self.values(self.constants)
        spare_rows = max(dataset.tuner.rows - len(self.free), 1)
        error = dataset.error(self.fitted)
        if dataset.absolute:  # outliers are not noise
            gaps = np.abs(self.fitted - dataset.data.targets) / dataset.spread
            error = float(np.square(typical_gap(gaps, dataset.shares)))
        self.variance = error + 100 * dataset.floor
        self.noise = self.variance / spare_rows
        self.cost = self.chi_square(self.constants)

    def values(self, constants: Floats) -> Floats:
        values: Floats = self.dataset.tuner.evaluate(self.tape, constants, slopes=False)[0][0]
        return values

    def chi_square(self, constants: Floats) -> float:
        error = self.dataset.error(self.values(constants))
        if self.dataset.absolute:  # twice minus the log likelihood, as chi-square is
            return 2 * math.sqrt(error * self.variance) / self.noise
        return error / self.noise

    def roots(self) -> Floats:
        """One over each row's noise."""
        roots: Floats = self.dataset.tuner.roots / math.sqrt(self.noise)
        return roots

    def covariance(self) -> _Covariance:
        slopes = self.dataset.tuner.evaluate(self.tape, self.constants)[1][self.free]
        slopes = np.nan_to_num(slopes * self.roots())
        largest = np.abs(slopes).max(axis=1) + 1e-300
        slopes /= largest[:, None]
        lengths = np.maximum(np.linalg.norm(slopes, axis=1), 1.0)
        slopes /= lengths[:, None]
        matrix = linear.inverse(slopes @ slopes.T + RIDGE * np.eye(len(slopes)))
        return _Covariance(matrix, 1 / largest / lengths)

    def moved(self, covariance: _Covariance, at: int, value: float) -> Floats:
        """The constants with one set to `value`, and the others making up for it to first order."""
        constants = self.constants.copy()
        constants[self.free] += covariance.shifts(at, value - constants[self.free[at]])
        constants[self.free[at]] = value
        return constants

    def refitted(self, constants: Floats, free: list[int]) -> Floats:
        return self.dataset.tuner.fit(self.tape, constants, REFITTING_STEPS, free)

    def accept(self, constants: Floats, allowance: float) -> bool:
        cost = self.chi_square(constants)
        if not (cost <= self.cost + allowance and np.isfinite(constants).all()):
            return False
        if self.allows and not self.allows(self._with(constants)):
            return False
        self.constants, self.cost = constants, cost
        return True

    def simplest(
        self, covariance: _Covariance, tried: set[tuple[int, float]]
    ) -> tuple[int, float] | None:
        """The plainest value that is within its constant's error, and that constant's place."""
        options = []
        for at, index in enumerate(self.free):
            value, is_exponent = float(self.constants[index]), self.is_exponent[index]
            error = 1e3 * (abs(value) + 1) if covariance.is_redundant(at) else covariance.error(at)
            for order, group in enumerate(_simple_values(value, error, is_exponent)):
                for simple in group:
                    distance = abs(simple - value) / (error or 1e-300)
                    if distance <= math.sqrt(SIMPLE_COST) and (index, simple) not in tried:
                        # A coefficient has units, so that a simple exponent is the likelier.
                        rank = order if order == 0 or is_exponent else order + 10
                        options.append((rank, distance, at, simple))
        return min(options)[2:] if options else None

    def snap(self, hurry: Callable[[], bool]) -> None:
        tried: set[tuple[int, float]] = set()
        while self.free and len(tried) < MOST_TRIALS and not hurry():
            covariance = self.covariance()
            if (found := self.simplest(covariance, tried)) is None:
                return
            at, value = found
            tried.add((self.free[at], value))
            rest = self.free[:at] + self.free[at + 1 :]
            if self.accept(self.refitted(self.moved(covariance, at, value), rest), SIMPLE_COST):
                self.free = rest

    def shorten(self, hurry: Callable[[], bool]) -> None:
        """Round each in turn at the first digit of its error, or as near to that as the fit allows."""
        self.free = [index for index in self.free if not _is_simple(float(self.constants[index]))]
        if not self.free:
            return
        covariance = self.covariance()
        for at, index in enumerate(self.free):
            value = float(self.constants[index])
            for digits in range(_supported_digits(value, covariance.error(at)), 16):
                trial, rest = (
                    self.moved(covariance, at, float(f"{value:.{digits}g}")),
                    self.free[at + 1 :],
                )
                if self.accept(trial, DIGIT_COST):
                    break
                # First order is not enough for a and b in a exp(-b / T).
                if rest and not hurry() and self.accept(self.refitted(trial, rest), DIGIT_COST):
                    break
            covariance = covariance.given(at)

    def shorten_alike(self) -> None:
        """Round all to one number of digits, which is quick however many there are."""
        for digits in range(2, 16):
            trial = np.array([float(f"{value:.{digits}g}") for value in self.constants.tolist()])
            if self.accept(trial, TYPICAL_DIGIT_COST * len(trial)):
                return

    def _with(self, constants: Floats) -> Program:
        return with_constants([self.program], constants, self.dataset.primitives)[0]

    def result(self) -> Program:
        return self._with(self.constants)


class _ClassSnapper(_Snapper):
    """Values are log-odds, so deviance stands for chi-square. No right answer may turn wrong."""

    def chi_square(self, constants: Floats) -> float:
        targets = self.dataset.data.targets
        values = self.values(constants)
        was_right = (self.fitted > 0) == (targets > 0)
        if ((values > 0) != (targets > 0))[was_right].any():
            return math.inf
        return float(2 * len(targets) * np.logaddexp(0, -targets * values) @ self.dataset.shares)

    def roots(self) -> Floats:
        rows = len(self.fitted) * self.dataset.shares
        roots: Floats = np.sqrt(rows) / (2 * np.cosh(self.fitted / 2))
        return roots

    def refitted(self, constants: Floats, free: list[int]) -> Floats:
        return constants  # least squares would not fit log-odds


def _cubed_if_as_good(snapper: _Snapper) -> _Snapper:
    for program in with_a_cube(snapper.program, snapper.dataset):
        cubed = _Snapper(program, snapper.dataset, snapper.allows)
        cubed.constants = cubed.refitted(cubed.constants, cubed.free)
        fitted = _Snapper(cubed.result(), snapper.dataset, snapper.allows)
        if fitted.variance - snapper.variance <= SIMPLE_COST * snapper.noise:
            return fitted
    return snapper


def _supported_digits(value: float, error: float) -> int:
    """As far as the first digit of `error`, and at least two."""
    if not (0 < error < abs(value) < math.inf):
        return 2
    return max(math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 1, 2)


def snapped(
    program: Program,
    dataset: Dataset,
    hurry: Callable[[], bool] = bool,
    allows: Allows | None = None,
) -> Program:
    """`program`, whose constants have been fitted, with plainer ones that fit as well within noise.

    A classifier's are only rounded, as their scale is free where the classes don't overlap. Each
    change must be one that `allows` allows, which is slow.
    """
    with np.errstate(all="ignore"):
        if program.size > LARGEST:
            kind = _ClassSnapper if dataset.loss == "classes" else _Snapper
            snapper = kind(program, dataset, allows)
            snapper.shorten_alike()
            return snapper.result()
        if dataset.loss == "classes":
            snapper = _ClassSnapper(dataset.simplified(program), dataset, allows)
        else:
            snapper = _Snapper(program, dataset, allows)
            if not math.isfinite(snapper.cost):
                return program
            if not hurry():
                snapper = _cubed_if_as_good(snapper)
            snapper.snap(hurry)
            snapper = _Snapper(dataset.simplified(snapper.result()), dataset, allows)
        if not math.isfinite(snapper.cost):
            return program
        snapper.shorten(dataset.if_slow(len(snapper.free), hurry))
        return snapper.result()
