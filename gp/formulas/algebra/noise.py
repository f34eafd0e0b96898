"""What noise the rows may have, and how much evidence they are worth."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gp.fitness.constants import exponent_of
from gp.fitness.rows import Data, Floats
from gp.formulas import tuning


def relative_factors(sizes: Floats, shares: Floats) -> Floats:
    """What turns errors into relative ones. Their geometric mean is 1, so that the likelihood
    under relative noise compares with that under absolute noise."""
    logs = np.log(np.abs(sizes))
    factors: Floats = np.exp(logs @ shares - logs)
    return factors


def losses_for(loss: str, targets: Floats) -> list[str]:
    """Those among which `loss` leaves the choice to the data."""
    if loss != "auto":
        return [loss]
    one_sign = (targets > 0).all() or (targets < 0).all()
    return ["mse", "relative"] if one_sign else ["mse"]


def row_keys(columns: Iterable[Floats], count: int, seed: int = 0) -> NDArray[np.uint64]:
    """A hash of each row."""
    keys = np.full(count, seed % (1 << 64), np.uint64)
    for column in columns:
        keys ^= (column + 0.0).view(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            keys ^= keys >> np.uint64(31)
            keys *= np.uint64(factor)
    return keys


def evidence(data: Data, classes: bool) -> float:
    """How many independent observations distinct rows are worth.

    Equal rows are common in classes, and whole weights count them. Replicates that agree closely
    most likely share their errors, so only a few of each count.
    """
    rows = len(data.targets)
    if classes:
        sides = [data.weights[data.targets == sign] for sign in np.unique(data.targets)]
        counts = np.concatenate([weights / weights.min() for weights in sides])
        return float(counts.sum()) if np.allclose(counts, np.rint(counts), rtol=1e-9) else rows
    _, block, sizes = np.unique(
        row_keys(data.inputs, rows), return_inverse=True, return_counts=True
    )
    if len(sizes) == rows:
        return rows
    targets = np.ldexp(data.targets, -exponent_of(data.targets))
    within = targets - (np.bincount(block, targets) / sizes)[block]
    if within @ within / (rows - len(sizes)) > tuning.CLOSE_REPLICATES**2 * targets.var():
        return rows
    return min(rows, max(tuning.REPLICATES * len(sizes), tuning.FEWEST_BLOCKS))
