"""Made-up rows near the real ones, on which a formula shows whether it would stray on new data."""

from __future__ import annotations

import math

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas import tuning

MOST_CELLS = 200_000


def _limits(ordered: Floats) -> tuple[Floats, Floats]:
    """Each input's range, with its tails mirrored beyond its ends, but at most halfway to zero."""
    tail = math.ceil(tuning.NEARBY_TAIL * (ordered.shape[1] - 1))
    low, high = ordered[:, :1], ordered[:, -1:]
    lower = low - (ordered[:, [tail]] - low)
    higher = high + (high - ordered[:, [-1 - tail]])
    return (
        np.where(low >= 0, np.maximum(lower, low / 2), lower),
        np.where(high <= 0, np.minimum(higher, high / 2), higher),
    )


def nearby(data: Data) -> Data:
    """Each is a real row, moved by a share of the difference between two others.

    So inputs that go together still do. One that has only two values is left as it is.
    """
    count = min(tuning.NEARBY_ROWS, MOST_CELLS // max(len(data.inputs), 1))
    rows, first, second = np.random.default_rng(0).integers(len(data.targets), size=(3, count))
    ordered = np.sort(data.inputs, axis=1)
    is_graded = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1, keepdims=True) > 1
    steps = tuning.NEARBY_STEP * (data.inputs[:, first] - data.inputs[:, second])
    moved = data.inputs[:, rows] + np.where(is_graded, steps, 0.0)
    return data.take(rows)._replace(inputs=moved.clip(*_limits(ordered)))
