"""Weights for the terms of a sum, so that it gives the log-odds of a class."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from gp.fitness.constants import spread
from gp.fitness.linear import inverse_root
from gp.fitness.rows import Floats
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.line import Line
from gp.formulas.algebra.ridge import principal_components
from gp.programs.program import Program

RIDGE = 0.05  # rows' worth of pull toward zero, so that separable classes get finite coefficients
FIRST_PULL, STRONGEST_PULL = 10.0, 1e6  # where the pull is fitted too
SETTLED = 1e-3  # and then a step so small a share of the largest slope is the last
ITERATIONS, LONGEST_STEP = 25, 4.0


class _Fit:
    """By Newton's method. `columns` has a row for each term, and `design` has ones before them."""

    def __init__(self, columns: Floats, dataset: Dataset, pull: float) -> None:
        self.design = np.vstack([np.ones(dataset.tuner.rows), columns])
        self.weights = dataset.shares * dataset.tuner.rows
        self.inside = dataset.data.targets > 0
        self.coefficients = np.zeros(len(self.design))
        self.pull = pull
        self.root = np.eye(len(self.design))  # of the coefficients' covariance

    @property
    def odds(self) -> Floats:
        odds: Floats = self.coefficients @ self.design
        return odds

    def _derivatives(self) -> tuple[Floats, Floats]:
        """Of each row's log likelihood by its odds: the first, and minus the second."""
        chance = 0.5 + 0.5 * np.tanh(self.odds / 2)
        return self.weights * (self.inside - chance), self.weights * chance * (1 - chance)

    def _step(self) -> float:
        """Gives its length."""
        pulls = np.array([RIDGE, *[self.pull] * (len(self.design) - 1)])
        slopes, curvatures = self._derivatives()
        rooted = self.design * np.sqrt(curvatures)
        if (root := inverse_root(rooted @ rooted.T + np.diag(pulls))) is None:
            return 0.0
        self.root, step = root, (root @ (self.design @ slopes - pulls * self.coefficients)) @ root
        longest = float(np.abs(step).max())
        self.coefficients += step / max(1.0, longest / LONGEST_STEP)
        return longest

    def settle(self, hurry: Callable[[], bool] = bool) -> _Fit:
        for _ in range(ITERATIONS):
            if not self._step() > 1e-12 or hurry():
                break
        return self

    def settle_with_pull(self, hurry: Callable[[], bool]) -> _Fit:
        """The pull moves toward the one that makes the classes likeliest, by MacKay's rule."""
        self._step()
        for _ in range(ITERATIONS):
            slopes = self.coefficients[1:]
            determined = len(slopes) - self.pull * np.sum(self.root[:, 1:] ** 2)
            wanted = determined / (slopes @ slopes + 1e-300)
            self.pull = float(np.clip(wanted, RIDGE, STRONGEST_PULL))
            if not self._step() > SETTLED * np.abs(slopes).max() or hurry():
                break
        return self

    def misfit(self, odds: Floats) -> float:
        return float(np.logaddexp(0, np.where(self.inside, -odds, odds)) @ self.weights)

    def length(self) -> float:
        """Minus the log of the marginal likelihood, by Laplace's approximation."""
        slopes = self.coefficients[1:]
        narrowing = -np.log(self.root.diagonal()[1:] * math.sqrt(self.pull)).sum()
        return self.misfit(self.odds) + float(narrowing + self.pull * (slopes @ slopes) / 2)

    def left_out_odds(self) -> Floats:
        """Each row's, after a step toward the fit to all the others."""
        slopes, curvatures = self._derivatives()
        reach = np.sum((self.root @ self.design) ** 2, axis=0)
        odds: Floats = self.odds - reach * slopes / np.maximum(1 - reach * curvatures, 1e-6)
        return odds


def _shrunk(columns: Floats, dataset: Dataset, hurry: Callable[[], bool]) -> tuple[Floats, float]:
    """The intercept and the slopes, and what they add to the length of the errors.

    New rows of a small class get weaker odds than those that were fitted, and would all be missed.
    So the odds are then scaled and shifted to suit rows that are left out.
    """
    variances, components = principal_components(columns)
    sizes = np.sqrt(variances)[:, None]
    fit = _Fit(components * sizes, dataset, FIRST_PULL).settle_with_pull(hurry)
    left_out = fit.left_out_odds()
    mean, unit = left_out @ dataset.shares, spread(left_out, dataset.shares) or 1.0
    scaling = _Fit((left_out - mean) / unit, dataset, RIDGE).settle()
    (level, scale), coefficients, length = scaling.coefficients, fit.coefficients, fit.length()
    if scale > unit:
        coefficients = coefficients * scale / unit
        coefficients[0] += level - mean * scale / unit
        if len(columns) >= len(left_out):  # any classes can be parted, and Laplace's length is poor
            length = min(length, scaling.misfit(scaling.odds) + math.log(len(left_out)) / 2)
    slopes = columns @ (coefficients[1:] @ (components / sizes))
    return np.append(coefficients[0], slopes), length - fit.misfit(coefficients @ fit.design)


def logistic(
    terms: list[Program], dataset: Dataset, hurry: Callable[[], bool], shrinks: bool = False
) -> Line | None:
    """None if the terms overflow.

    If it `shrinks`, their weights are pulled toward zero as in `gp.formulas.algebra.ridge`.
    """
    columns, hurry = dataset.tuner.values(terms), dataset.if_slow(len(terms), hurry)
    varied = np.ptp(columns, axis=1) > 0
    terms, columns = list(itertools.compress(terms, varied)), columns[varied]
    means = columns @ dataset.shares
    scales = np.array([spread(column, dataset.shares) for column in columns])
    columns = (columns - means[:, None]) / scales[:, None]
    if not np.isfinite(columns).all():
        return None
    if shrinks and terms:
        coefficients, length = _shrunk(columns, dataset, hurry)
    else:
        coefficients, length = _Fit(columns, dataset, RIDGE).settle(hurry).coefficients, None
    slopes = coefficients[1:] / scales
    level = float(coefficients[0] - slopes @ means)
    if not np.isfinite([level, *slopes]).all():
        return None
    return Line(dataset.total(terms, slopes.tolist(), level), length)
