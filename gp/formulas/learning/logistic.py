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
from gp.programs.program import Program

RIDGE = 0.05  # rows' worth of pull toward zero, so that separable classes get finite coefficients
FIRST_PULL, STRONGEST_PULL = 10.0, 1e6  # where the pull is fitted too
ITERATIONS, LONGEST_STEP = 25, 4.0


class _Fit:
    """By Newton's method. `design` has ones, and then each term with mean 0 and spread 1."""

    def __init__(self, design: Floats, dataset: Dataset, pull: float) -> None:
        self.design = design
        self.weights = dataset.shares * dataset.tuner.rows
        self.inside = dataset.data.targets > 0
        self.coefficients = np.zeros(len(design))
        self.pull = pull
        self.root = np.eye(len(design))  # of the coefficients' covariance

    def step(self) -> bool:
        """Whether it is worth taking another."""
        pulls = np.array([RIDGE, *[self.pull] * (len(self.design) - 1)])
        chance = 0.5 + 0.5 * np.tanh(self.coefficients @ self.design / 2)
        rooted = self.design * np.sqrt(self.weights * chance * (1 - chance))
        if (root := inverse_root(rooted @ rooted.T + np.diag(pulls))) is None:
            return False
        slope = self.design @ (self.weights * (self.inside - chance)) - pulls * self.coefficients
        self.root, step = root, (root @ slope) @ root
        longest = float(np.abs(step).max())
        self.coefficients += step / max(1.0, longest / LONGEST_STEP)
        return longest > 1e-12

    def adapt(self) -> None:
        """Moves the pull toward the one that makes the classes likeliest, by MacKay's rule."""
        slopes = self.coefficients[1:]
        determined = len(slopes) - self.pull * np.sum(self.root[:, 1:] ** 2)
        self.pull = float(np.clip(determined / (slopes @ slopes + 1e-300), RIDGE, STRONGEST_PULL))

    def length(self) -> float:
        """What the slopes add to the length of the errors, by Laplace's approximation."""
        slopes = self.coefficients[1:]
        narrowing = -np.log(self.root.diagonal()[1:] * math.sqrt(self.pull)).sum()
        return float(narrowing + self.pull * (slopes @ slopes) / 2)


def logistic(
    terms: list[Program],
    dataset: Dataset,
    hurry: Callable[[], bool],
    shrinks: bool = False,
) -> Line | None:
    """None if the terms overflow.

    If it `shrinks`, their weights are pulled toward zero as in `gp.formulas.algebra.ridge`.
    """
    columns, hurry = dataset.tuner.values(terms), dataset.if_slow(len(terms), hurry)
    varied = np.ptp(columns, axis=1) > 0
    terms, columns = list(itertools.compress(terms, varied)), columns[varied]
    means = columns @ dataset.shares
    scales = np.array([spread(column, dataset.shares) for column in columns])
    design = np.vstack([np.ones(dataset.tuner.rows), (columns - means[:, None]) / scales[:, None]])
    if not np.isfinite(design).all():
        return None
    fit = _Fit(design, dataset, FIRST_PULL if shrinks else RIDGE)
    for done in range(ITERATIONS):
        if shrinks and done:
            fit.adapt()
        if not fit.step() or hurry():
            break
    slopes = fit.coefficients[1:] / scales
    level = float(fit.coefficients[0] - slopes @ means)
    if not np.isfinite([level, *slopes]).all():
        return None
    return Line(dataset.total(terms, slopes.tolist(), level), fit.length() if shrinks else None)
