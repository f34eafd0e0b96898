"""Every solve in the package. None raises: a system that has no finite answer gives NaN.

Terms can be collinear, or overflow, on any table. LAPACK raises on the first, and on the second
some of its routines print to the terminal or never converge.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from gp.fitness.rows import Floats

WIDE = 100  # columns; past this, the normal equations save seconds over a decomposition
RIDGE = 1e-11  # of the largest column's square, to keep those equations regular


def pseudo_inverse(matrix: Floats, cutoff: float = 1e-15) -> Floats:
    """Singular values below `cutoff` times the largest count as zero."""
    try:
        if np.isfinite(matrix).all():
            return np.asarray(np.linalg.pinv(matrix, cutoff), float)
    except np.linalg.LinAlgError:
        pass
    return np.full(matrix.shape[::-1], np.nan)


def solve(matrix: Floats, right: Floats) -> Floats:
    """For a singular matrix, the shortest of the best solutions."""
    try:
        return np.asarray(np.linalg.solve(matrix, right), float)
    except np.linalg.LinAlgError:
        return pseudo_inverse(matrix) @ right


def inverse(matrix: Floats) -> Floats:
    return solve(matrix, np.eye(len(matrix)))


def least_squares(design: Floats, targets: Floats, cutoff: float | None = None) -> Floats:
    """A coefficient for each column of `design`, whose columns should be of like size."""
    try:
        if np.isfinite(design).all() and np.isfinite(targets).all():
            if design.shape[1] > WIDE:
                return _by_normal_equations(design, targets)
            return np.asarray(np.linalg.lstsq(design, targets, cutoff)[0], float)
    except np.linalg.LinAlgError:
        pass
    return np.full(design.shape[1], np.nan)


def _by_normal_equations(design: Floats, targets: Floats) -> Floats:
    gram = design.T @ design
    gram.flat[:: len(gram) + 1] += RIDGE * gram.diagonal().max()
    solution, root = np.zeros(len(gram)), inverse_root(gram)
    if root is not None:
        for _ in range(3):  # fitting the residuals again wins back the digits that squaring lost
            solution += (root @ ((targets - design @ solution) @ design)) @ root
    return solution


def inverse_root(gram: Floats, least_pivot: float = 0.0) -> Floats | None:
    """The inverse of the lower Cholesky factor, or None if `gram` is singular or nearly so."""
    triangle, failed = lapack.dpotrf(gram, lower=1, clean=1)
    if failed or not triangle.diagonal().min() ** 2 >= least_pivot:
        return None
    root, failed = lapack.dtrtri(triangle, lower=1)
    return None if failed else root
