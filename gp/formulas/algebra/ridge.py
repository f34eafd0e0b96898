"""Least squares for slopes that are too many for the rows, by pulling them all toward zero.

The slopes are taken as drawn from one normal distribution, whose width is the one that makes the
targets likeliest. That likelihood is a description length, even with more slopes than rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gp.fitness.rows import Floats

PULLS = np.geomspace(1e-9, 1e4, 105)  # the penalties that are tried, for the squares of the slopes
AS_LIKELY = 0.5  # nats; of the pulls within so much of the likeliest, the strongest is taken
DEPENDENT = 1e-13  # a direction with less than this share of the largest variance is only rounding


class Shrunk(NamedTuple):
    slopes: Floats
    length: float  # what they add to the length of the errors that they leave


def shrunk(inputs: Floats, targets: Floats, rows: float) -> Shrunk | None:
    """None if the fit is so close, with rows to spare, that the pull would do next to nothing.

    Each input and the targets are centred and weighted, and `rows` is how many they are worth.
    """
    sizes = np.linalg.norm(inputs, axis=1)
    if not (sizes.any() and targets.any() and np.isfinite([*sizes, *targets]).all()):
        return None
    sizes[sizes == 0] = np.inf
    inputs = inputs / sizes[:, None]
    variances, components = principal_components(inputs)
    along = components @ targets
    outside = float(np.sum((targets - along @ components) ** 2))
    unfitted = PULLS[:, None] / (PULLS[:, None] + variances)  # the share of each component
    lengths = (rows - 1) / 2 * np.log(outside + unfitted @ along**2)
    lengths -= np.log(unfitted).sum(axis=1) / 2
    best = np.flatnonzero(lengths <= lengths.min() + AS_LIKELY)[-1]
    if best == 0 or (unfitted[best].sum() < 1 and len(variances) < rows - 1):
        return None
    slopes = inputs @ ((along / (variances + PULLS[best])) @ components) / sizes
    error = outside + np.sum((unfitted[best] * along) ** 2)
    total = targets @ targets
    saving = (rows - 1) / 2 * np.log(total) - lengths[best]  # on a constant
    return Shrunk(slopes, float(rows / 2 * np.log(total / error) - saving))


def principal_components(inputs: Floats) -> tuple[Floats, Floats]:
    """The variances of the principal components, and for each its values, of length 1."""
    is_wide = len(inputs) > inputs.shape[1]
    variances, vectors = np.linalg.eigh(inputs.T @ inputs if is_wide else inputs @ inputs.T)
    kept = variances > DEPENDENT * variances[-1]
    variances, vectors = variances[kept], vectors[:, kept].T
    return variances, vectors if is_wide else vectors @ inputs / np.sqrt(variances)[:, None]
