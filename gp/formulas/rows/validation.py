"""The training rows in an order of their own, and which of them are kept from the search."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.fitness.constants import exponent_of
from gp.fitness.rows import Data
from gp.formulas import tuning
from gp.formulas.algebra.noise import row_keys
from gp.formulas.rows.gaps import Mask
from gp.formulas.rows.training import Training


class Rows(NamedTuple):
    data: Data
    held: Mask  # for validation


def distinct_rows(data: Data, seed: int) -> tuple[Data, NDArray[np.intp]]:
    """Equal rows merged, their weights added, and all shuffled by their contents and the seed.

    So a weight of 2 is the same as a repeated row, and the order of the rows doesn't matter. Also
    gives where each first appeared.
    """
    keys = row_keys([*data.inputs, data.targets], len(data.targets), seed)
    if abs(exponent := exponent_of(data.weights)) > 300:  # their sum would overflow, or lack digits
        data = data._replace(weights=np.ldexp(data.weights, -exponent))
    kept = np.flatnonzero(data.weights > 0)
    _, first, group = np.unique(keys[kept], return_index=True, return_inverse=True)
    weights = np.bincount(group, data.weights[kept]).astype(float)
    return data.take(kept[first])._replace(weights=weights), kept[first]


def _first_blocks(keys: NDArray[np.uint64], wanted: int) -> Mask:
    """About as many rows as are `wanted`. Those with one key stay together, and if that can't be
    done there are none."""
    _, first, block, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)
    order = order[sizes[order] <= wanted]
    taken = order[np.cumsum(sizes[order]) - sizes[order] / 2 <= wanted]
    enough = len(sizes) >= tuning.FEWEST_BLOCKS and sizes[taken].sum() >= wanted / 2
    return np.isin(block, taken if enough else [])


def prepared(training: Training, seed: int) -> Rows:
    data, places = distinct_rows(training.data, seed)
    count = len(places)
    wanted = int(tuning.VALIDATION_SHARE * count)
    if count < tuning.FEWEST_TO_VALIDATE:
        held = np.zeros(count, bool)
    elif training.in_order:
        held = places >= np.sort(places)[-wanted]
    elif training.groups is not None:
        held = _first_blocks(training.groups[places].astype(np.uint64), wanted)
    else:
        held = _first_blocks(row_keys(data.inputs, count), wanted)
    for values in data.inputs if held.any() else ():
        if np.ptp(values[~held]) == 0:  # the search could learn nothing of this input
            held &= values == values[~held][0]
    return Rows(data, held)
