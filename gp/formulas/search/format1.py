"""How a checkpoint of format 1 knows the rows of its fit."""

from __future__ import annotations

from typing import Any

import numpy as np

from gp.fitness.rows import Data


def identity(data: Data, loss: str, whole: str) -> list[Any]:
    """It has a digest of the rows that its search saw: up to 2,000, after a fifth for validation."""
    rows = len(data.targets)
    held = min(int(0.2 * rows), 10_000) if rows >= 50 else 0
    sample = data.take(slice(held, held + 2000))
    if np.ptp(sample.targets) == 0:
        sample = data.take(np.argsort(data.targets == sample.targets[0], kind="stable")[:2000])
    return ["formula", "mse" if loss == "auto" else loss, *sample, whole]
