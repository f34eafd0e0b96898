"""From a start to the nearest best fit, by Levenberg and Marquardt's method.

Only the nonlinear constants are stepped. The others are solved for at each step, which is variable
projection, with Kaufman's slopes. Steps come from singular values and not from normal equations,
since a form's constants are wanted in full even where they are barely told apart.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas.forms.curves import Curve, Rows

Hurry = Callable[[], bool]
NEGLIGIBLE = 1e-13  # a singular value, as a share of the largest
EXACT = 1e-30  # a cost that no descent could lower
ROUNDING = 1e4  # times as much may still be all rounding
SAME_SQUARES, SAME_ABSOLUTE = (
    1e-6,
    1e-3,
)  # the share by which two descents to one minimum may differ
FIRST_DAMPING, MOST_DAMPING = 1e-2, 1e12
DAMPING_UP, DAMPING_DOWN = 8, 5  # after a step that fails, and one that doesn't
LARGE_MATRIX = 20_000  # cells
WELL_CONDITIONED = 1e-6  # the least squared singular value, as a share of the largest
SCREENED_CELLS = 200_000  # slopes held at once, so that they stay in cache
RIDGE = 1e-13  # keeps the normal equations of a screening from being singular
STEPS_PER_REWEIGHTING = 2
SMALLEST_GAP = 1e-6  # of the mean; a row that is fitted exactly must not get all the weight


class Fit(NamedTuple):
    constants: Floats
    cost: float  # the mean loss, in units of the largest target; for absolute errors, squared after


class Care(NamedTuple):
    steps: int
    tolerance: float  # a descent ends when the next step promises less than this share of the cost
    reweightings: int  # under absolute errors


ROUGH, FINE = Care(60, 1e-8, 12), Care(2000, 1e-17, 300)


class _Point(NamedTuple):
    constants: Floats
    residuals: Floats  # weighted
    squares: float
    span: Floats  # orthonormal rows: all that the linear constants can fit


def _peaks(rows: Floats) -> Floats:
    """Each row's largest size, or 1 for a row of zeros."""
    peaks: Floats = np.abs(rows).max(axis=1)
    peaks[peaks == 0] = 1.0
    return peaks


def _decomposed(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The singular value decomposition: from the columns' products, where that is safe and pays."""
    if matrix.size > LARGE_MATRIX:
        squares, right = np.linalg.eigh(matrix.T @ matrix)
        if squares[0] > WELL_CONDITIONED * squares[-1]:
            sizes, right = np.sqrt(squares[::-1]), right[:, ::-1]
            return matrix @ (right / sizes), sizes, right.T
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    return left, sizes, right


class Problem:
    """A curve and the rows to fit it to. Use it under `np.errstate(all="ignore")`."""

    def __init__(self, curve: Curve, data: Data, absolute: bool = False) -> None:
        self.curve = curve
        self.data = data
        self.absolute = absolute  # the loss is the absolute error, and not its square
        self.rows = Rows(data.inputs)
        self.shares = data.weights / data.weights.sum()
        self.unit = float(np.abs(data.targets).max()) or 1.0
        self.roots = np.sqrt(self.shares) / self.unit
        # Weights may make the largest target count for little, and its rounding with it.
        self.floor = EXACT * float(np.square(data.targets * self.roots).sum())
        self.rounding = ROUNDING * self.floor
        self.best = Fit(np.full(curve.count, np.nan), math.inf)  # so far, to fall back on

    def values(self, constants: Floats) -> Floats:
        return self.curve.evaluate(constants, self.rows, slopes=False)[0]

    def _gaps(self, constants: Floats) -> Floats:
        gaps: Floats = np.abs(self.data.targets - self.values(constants)) / self.unit
        return gaps

    def judged(self, constants: Floats) -> Fit:
        """The constants as they are. The cost is infinite if any row has no value."""
        gaps = self._gaps(constants)
        cost = np.square(gaps @ self.shares) if self.absolute else gaps * gaps @ self.shares
        is_sound = math.isfinite(cost) and np.isfinite(constants).all()
        fit = Fit(constants, float(cost) if is_sound else math.inf)
        if fit.cost < self.best.cost:
            self.best = fit
        return fit

    def solved(self, constants: Floats) -> Fit:
        """With the linear constants solved for by least squares."""
        return self.judged(self._point(constants, self.roots).constants)

    def screened(self, draws: Floats) -> Floats:
        """The cost that `solved` would give each row of constants, roughly and much sooner."""
        step = max(1, SCREENED_CELLS // (self.rows.count * max(self.curve.count, 1)))
        batches = [draws[at : at + step] for at in range(0, len(draws), step)]
        costs = np.concatenate([self._screened(batch) for batch in batches])
        return np.where(np.isnan(costs), np.inf, costs)

    def _screened(self, draws: Floats) -> Floats:
        values, bases = self.curve.bases(draws, self.rows)
        residuals = (self.data.targets - values) * self.roots
        if count := bases.shape[1]:
            bases *= self.roots
            bases /= np.abs(bases).max(axis=2, keepdims=True) + np.finfo(float).tiny
            bases[~np.isfinite(bases).all(axis=(1, 2))] = 0.0
            products = bases @ bases.transpose(0, 2, 1) + RIDGE * self.rows.count * np.eye(count)
            coefficients = np.linalg.solve(products, bases @ residuals[:, :, None])
            residuals -= (coefficients.transpose(0, 2, 1) @ bases)[:, 0]
        costs: Floats = np.square(residuals).sum(axis=1)
        if self.absolute:
            costs = np.square(np.abs(residuals) @ np.sqrt(self.shares))
        return costs

    def _point(self, constants: Floats, roots: Floats) -> _Point:
        linear, constants = self.curve.linear, constants.copy()
        constants[linear] = 0.0
        values, slopes = self.curve.evaluate(constants, self.rows, slopes=len(linear) > 0)
        residuals, span = (self.data.targets - values) * roots, slopes[linear] * roots
        if not (np.isfinite(residuals).all() and np.isfinite(span).all()):
            return _Point(constants, residuals, math.inf, span)
        if len(linear):
            peaks = _peaks(span)
            left, sizes, right = _decomposed(span.T / peaks)
            rank = np.count_nonzero(sizes > NEGLIGIBLE * sizes[0])
            span = left[:, :rank].T
            along = span @ residuals
            constants[linear] = (along / sizes[:rank]) @ right[:rank] / peaks
            # Measured afresh, since huge terms that cancel fit worse than the algebra says.
            residuals = (self.data.targets - self.values(constants)) * roots
        squares = float(residuals @ residuals)
        return _Point(constants, residuals, squares if math.isfinite(squares) else math.inf, span)

    def _descended(self, start: Floats, roots: Floats, care: Care, hurry: Hurry) -> Floats:
        free, damping = self.curve.nonlinear, FIRST_DAMPING
        point, scales = self._point(start, roots), np.zeros(len(free))
        for _ in range(care.steps if len(free) else 0):
            if not self.floor < point.squares < math.inf or hurry():
                break
            slopes = self.curve.evaluate(point.constants, self.rows)[1][free] * roots
            before = _peaks(slopes)
            slopes -= slopes @ point.span.T @ point.span
            if not np.isfinite(slopes).all():
                break
            slopes[_peaks(slopes) < NEGLIGIBLE * before] = 0.0  # as for b in a*b*x
            # A scale falls slowly, or a constant whose effect is fading would be flung away.
            scales = np.maximum(scales / 2, np.abs(slopes).max(axis=1) + np.finfo(float).tiny)
            left, sizes, right = _decomposed(slopes.T / scales)
            along = np.where(sizes > NEGLIGIBLE * sizes[0], point.residuals @ left, 0.0)
            if along @ along <= care.tolerance * point.squares:
                break
            while damping < MOST_DAMPING:
                trial = point.constants.copy()
                trial[free] += (along * sizes / (sizes * sizes + damping)) @ right / scales
                if (reached := self._point(trial, roots)).squares < point.squares:
                    break
                damping *= DAMPING_UP
            else:
                break
            point, damping = reached, max(damping / DAMPING_DOWN, NEGLIGIBLE**2)
        return point.constants

    def refined(self, start: Floats, care: Care, hurry: Hurry) -> Fit:
        """The best fit downhill of `start`."""
        if not self.absolute:
            return self.judged(self._descended(start, self.roots, care, hurry))
        fit = self.judged(start)
        if fit.cost == math.inf:
            fit = self.solved(start)
        brief = care._replace(steps=STEPS_PER_REWEIGHTING)
        for _ in range(care.reweightings):
            if not self.floor < fit.cost < math.inf or hurry():
                break
            # Under these weights, squared errors near this fit count as absolute ones.
            gaps = np.maximum(self._gaps(fit.constants), SMALLEST_GAP * math.sqrt(fit.cost))
            roots = self.roots / np.sqrt(gaps)
            reached = self.judged(self._descended(fit.constants, roots, brief, hurry))
            if not reached.cost < fit.cost * (1 - care.tolerance):
                break
            fit = reached
        return fit

    def is_better(self, fit: Fit, other: Fit) -> bool:
        share = SAME_ABSOLUTE if self.absolute else SAME_SQUARES
        return fit.cost < other.cost * (1 - share) - self.rounding

    def is_exact(self, fit: Fit) -> bool:
        return fit.cost <= self.rounding

    def are_equal(self, fit: Fit, other: Fit) -> bool:
        return not (self.is_better(fit, other) or self.is_better(other, fit))
