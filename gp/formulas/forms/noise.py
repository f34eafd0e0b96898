"""How much each row counts, when the noise is absolute and when it is relative."""

from __future__ import annotations

import numpy as np

from gp.fitness.constants import exponent_of
from gp.fitness.rows import Floats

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


def relative_sizes(targets: Floats, fitted: Floats, repeats: Floats) -> Floats:
    """What relative noise is in proportion to, scaled to a geometric mean of 1.

    That is the fitted value, if it can be. Going by the target favours the rows whose noise fell
    low, which biases a fit by twice the noise's variance, however many rows there are.
    """
    is_usable = np.isfinite(fitted).all() and (np.sign(fitted) == np.sign(targets)).all()
    logarithms = np.log(np.abs(fitted if is_usable else targets))
    sizes: Floats = np.exp(logarithms - np.average(logarithms, weights=repeats))
    return sizes.clip(1 / WIDEST_RATIO, WIDEST_RATIO)
