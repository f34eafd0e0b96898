"""A weighted least-squares sum of columns, and what adding, dropping or swapping one would do."""

from __future__ import annotations

import numpy as np

from gp.fitness.linear import inverse_root
from gp.fitness.rows import Floats

DEPENDENT = 1e-11  # a column with less than this share of its variance outside the others is lost


class Projection:
    """`columns` has a row for each term; there is also an intercept. `roots`, the square roots of
    the weights, have length 1, so errors are weighted means."""

    def __init__(self, columns: Floats, targets: Floats, roots: Floats) -> None:
        self.roots = roots
        self.means = columns @ (roots * roots)
        self.level = float(targets @ (roots * roots))
        self.targets = (targets - self.level) * roots
        centred = (columns - self.means[:, None]) * roots
        self.lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        centred /= self.lengths[:, None]
        self.inverse = np.eye(len(columns))  # of the triangle that takes `basis` to the columns
        self.sound = bool(np.isfinite(centred).all()) and len(columns) < len(targets)
        for _ in range(2 if len(columns) and self.sound else 0):  # twice, to be truly orthogonal
            step = inverse_root(centred @ centred.T, DEPENDENT / 100)
            if step is None:
                self.sound = False
                break
            centred, self.inverse = step @ centred, step @ self.inverse
        self.basis = centred if self.sound else np.zeros_like(centred)
        self.shares = self.basis @ self.targets
        self.residuals = self.targets - self.shares @ self.basis
        self.error = float(self.residuals @ self.residuals)
        # For each term, the direction that it alone adds, in terms of the basis.
        self.alone = self.inverse / np.sqrt(np.einsum("ij,ij->j", self.inverse, self.inverse))
        self.worth = (self.shares @ self.alone) ** 2  # the error that dropping it would add

    @property
    def coefficients(self) -> Floats:
        coefficients: Floats = self.shares @ self.inverse / self.lengths
        return coefficients

    @property
    def intercept(self) -> float:
        return self.level - float(self.coefficients @ self.means)

    @property
    def left_out_error(self) -> float:
        """Each row's error when it is left out of the fit, which exposes a term that fits one row."""
        leverage = np.einsum("ij,ij->j", self.basis, self.basis) + self.roots**2
        residuals = self.residuals / np.maximum(1 - leverage, 1e-6)
        return float(residuals @ residuals) if self.sound else np.inf

    def spanning(self, without: int | None = None) -> Floats:
        """Orthonormal rows for the intercept and the terms, or all but one of them."""
        basis = self.basis
        if without is not None:
            direction = self.alone[:, without]
            basis = basis - np.outer(direction, direction @ basis)
        return np.vstack([self.roots, basis])

    def trials(self, columns: Floats) -> Floats:
        """For each candidate, the error with it in place of each term, and last with it added.

        NaN for one that isn't finite or adds nothing. `columns` is overwritten.
        """
        columns -= columns[:, :1].copy()
        columns *= self.roots
        whole = np.einsum("ij,ij->i", columns, columns)
        products = columns @ np.vstack([self.basis, self.roots, self.residuals]).T
        inside, along = products[:, :-2], products[:, -1:]
        outside = (whole - np.einsum("ij,ij->i", products[:, :-1], products[:, :-1]))[:, None]
        freed = np.hstack([inside @ self.alone, np.zeros_like(along)])
        lost = np.append(self.shares @ self.alone, 0.0)
        room = outside + freed * freed
        room[room <= DEPENDENT * whole[:, None]] = np.nan
        errors: Floats = self.error + lost * lost - (along + freed * lost) ** 2 / room
        return errors
