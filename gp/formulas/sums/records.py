"""The sums that set a record for their size, as islands remember them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple


class Record(NamedTuple):
    """A sum, by its estimated size in nodes and its error relative to the target's variance."""

    size: int
    error: float
    view: str
    terms: list[str]


def pareto(records: Sequence[Record]) -> list[Record]:
    """In each view, those that no smaller one matches."""
    kept, least = [], dict[str, float]()
    for record in sorted(records):
        if record.error < 0.999 * least.get(record.view, math.inf):
            least[record.view] = record.error
            kept.append(record)
    return kept


def least_error(records: Sequence[Record]) -> float:
    return float(min((record.error for record in records), default=1.0))
