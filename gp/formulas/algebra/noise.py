"""What noise the rows may have, and how much evidence they are worth."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gp.fitness.constants import exponent_of
from gp.fitness.rows import Data, Floats
from gp.formulas import tuning

LARGEST_COUNT = 2.0**53  # above this every float is whole
WIDEST_RATIO = 1e150  # between a row's size and the typical one, so that its square is a float


def are_counts(weights: Floats) -> bool:
    """Whole weights stand for repeated rows. Of others, only the ratios matter."""
    return bool((weights == np.rint(weights)).all() and weights.max() < LARGEST_COUNT)


def repeats_of(weights: Floats, error_bars: bool = False) -> Floats:
    """How many measurements each row stands for."""
    return weights if are_counts(weights) and not error_bars else np.ones(len(weights))


def near_one(weights: Floats) -> Floats:
    """In the same ratios, and safe to add up."""
    return np.ldexp(weights, -exponent_of(weights))


def has_one_sign(values: Floats) -> bool:
    return bool((values > 0).all() or (values < 0).all())


def relative_factors(sizes: Floats, shares: Floats) -> Floats:
    """What turns errors into relative ones. Their geometric mean is 1, so that the likelihood
    under relative noise compares with that under absolute noise."""
    logs = np.log(np.abs(sizes))
    factors: Floats = np.exp(logs @ shares - logs)
    return factors.clip(1 / WIDEST_RATIO, WIDEST_RATIO)


def relative_sizes(targets: Floats, fitted: Floats, repeats: Floats) -> Floats:
    """What relative noise is in proportion to, scaled to a geometric mean of 1.

    That is the fitted value, if it can be. Going by the target favours the rows whose noise fell
    low, which biases a fit by twice the noise's variance, however many rows there are.
    """
    is_usable = np.isfinite(fitted).all() and (np.sign(fitted) == np.sign(targets)).all()
    return 1 / relative_factors(fitted if is_usable else targets, repeats / repeats.sum())


def typical_gap(gaps: Floats, shares: Floats, least_cap: float = 0.0) -> float:
    """The mean absolute error, in which no row counts for more than a few times that mean.

    Otherwise outliers would swamp it, and a formula would be paid for chasing them.
    """
    plain = mean = float(gaps @ shares)
    for _ in range(tuning.CAPPINGS):
        mean = float(np.minimum(gaps, max(tuning.OUTLIER * mean, least_cap)) @ shares)
    return max(mean, tuning.LEAST_CAPPED * plain)


def tied_step(targets: Floats, shares: Floats) -> float:
    """If many targets have one value, as counts do, how far from it the others typically are.

    Those are no outliers, however exactly a formula fits the ties.
    """
    values, which = np.unique(targets, return_inverse=True)
    masses = np.bincount(which, shares)
    gaps = np.abs(targets - values[masses.argmax()])
    return float(np.median(gaps[gaps > 0])) if masses.max() > tuning.TIED and gaps.any() else 0.0


def losses_for(loss: str, targets: Floats) -> list[str]:
    """Those among which `loss` leaves the choice to the data."""
    if loss != "auto":
        return [loss]
    return ["mse", "relative"] if has_one_sign(targets) else ["mse"]


def favours_relative(saving: float, rows: float) -> bool:
    """Whether to take noise as relative, if that saves so many nats.

    Absolute noise is the plainer story, and mistaking it for relative spoils the intervals more
    than the reverse does. So relative noise has to be clearly likelier.
    """
    return saving > tuning.RELATIVE_COST + tuning.RELATIVE_COST_PER_ROW * rows


def row_keys(columns: Iterable[Floats], count: int, seed: int = 0) -> NDArray[np.uint64]:
    """A hash of each row."""
    keys = np.full(count, seed % (1 << 64), np.uint64)
    for column in columns:
        # Adding 0 makes the two zeros one, and every NaN must have the same bits.
        keys ^= np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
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
