"""Ways to hold rows out: at random, from the end, or as the first release did.

Each takes plain arrays and gives a mask of the rows that are held out. `splits` chooses among them.
Rows with the same number in `units` stay on one side. A need is a set of rows, such as a class,
of which training must have at least one.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Floats
from gp.formulas.algebra.noise import row_keys
from gp.formulas.rows.gaps import FEWEST_ROWS, Mask

Numbering = NDArray[np.intp]  # from 0, in the order of first appearance


def numbered(keys: NDArray[np.generic]) -> Numbering:
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]


def same_inputs(inputs: Floats) -> Numbering:
    """By a hash, as sorting a million whole rows takes seconds. A clash only joins two units."""
    return numbered(row_keys(inputs, inputs.shape[1]))


def too_large(units: Numbering, share: float) -> Mask:
    """For each unit, whether holding it out would miss the share by more than holding nothing."""
    return np.bincount(units) >= max(2 * share * len(units), 2)


def _drawn(units: Numbering, strata: Numbering, free: Mask, share: float, seed: int) -> Mask:
    """For each unit, whether it is drawn. A unit is in the stratum of its first row."""
    generator, sizes = np.random.default_rng(seed), np.bincount(units)
    homes = strata[np.unique(units, return_index=True)[1]]
    drawn, seen, taken = np.zeros(len(sizes), bool), 0, 0
    for stratum in np.unique(homes):
        members = np.flatnonzero((homes == stratum) & free)
        # What rounding denies one stratum goes to the next, or small strata would give nothing.
        seen += int(sizes[members].sum())
        wanted = min(round(share * seen), len(units) - FEWEST_ROWS)
        for unit in generator.permutation(members):
            if taken >= wanted:
                break
            if taken + sizes[unit] / 2 < wanted and taken + sizes[unit] <= len(units) - FEWEST_ROWS:
                drawn[unit] = True
                taken += int(sizes[unit])
    return drawn


def at_random(
    units: Numbering, strata: Numbering, needs: Sequence[Mask], share: float, seed: int
) -> Mask:
    """About `share` of each stratum. Nothing is held if no unit can be spared."""
    sizes, large = np.bincount(units), too_large(units, share)
    pinned = np.zeros(len(sizes), bool)
    while True:
        drawn = _drawn(units, strata, ~pinned & ~large, share, seed)
        if not drawn.any() and round(share * len(units)):
            drawn = _smallest(sizes, ~pinned)
        held = drawn[units]
        unmet = [rows for rows in needs if held[rows].all()]
        if not unmet:
            return held
        for rows in unmet:
            pinned[units[rows.argmax()]] = True


def _smallest(sizes: NDArray[np.intp], free: Mask) -> Mask:
    """Just the smallest free unit, if training would still have about half of the rows."""
    chosen = np.zeros(len(sizes), bool)
    if free.any():
        unit = np.flatnonzero(free)[sizes[free].argmin()]
        rest = sizes.sum() - sizes[unit]
        chosen[unit] = rest >= max(FEWEST_ROWS, 0.4 * sizes.sum())
    return chosen


def from_the_end(ties: Sequence[NDArray[np.generic]], share: float, fewest: int) -> Mask:
    """The last rows, with at least `fewest` left.

    The cut falls between two values of the first of `ties` that changes anywhere near it.
    """
    count = len(ties[0])
    wanted = max(min(round(share * count), count - fewest), 0)
    cut = count - wanted
    for values in ties:
        edges = np.flatnonzero(values[1:] != values[:-1]) + 1
        near = edges[(abs(edges - cut) <= wanted / 2) & (edges >= fewest)]
        if len(near):
            cut = int(near[abs(near - cut).argmin()])
            break
    return np.arange(count) >= cut


def as_in_format_1(
    classes: Floats | None, count: int, needs: Sequence[Mask], share: float, seed: int
) -> Mask:
    """A checkpoint's formulas were fitted to the rows that this left, so it must never change."""
    generator, held = np.random.default_rng(seed), np.zeros(count, bool)
    strata, fewest = (np.zeros(count), FEWEST_ROWS) if classes is None else (classes, 1)
    for stratum in np.unique(strata):
        rows = generator.permutation(np.flatnonzero(strata == stratum))
        held[rows[: min(round(share * len(rows)), len(rows) - fewest)]] = True
    for need in needs:
        if held[need].all():
            held[need.argmax()] = False
    return held
