"""Random integers too wide for a float. A leaf holds such a value's index, which is not."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from gp.programs.program import Primitive

LARGEST_WHOLE = 1 << 52


class WideRange(NamedTuple):
    """Up to LARGEST_WHOLE different integers, spread evenly over a range, and each one's index."""

    low: int
    span: int
    stride: int  # it shares no factor with `span`, so no two indices meet

    @property
    def indices(self) -> int:
        return min(self.span, LARGEST_WHOLE)

    def value(self, index: int) -> int:
        return self.low + index * self.stride % self.span

    def index_of(self, value: int) -> int | None:
        index = (value - self.low) * pow(self.stride, -1, self.span) % self.span
        return index if index < self.indices and self.value(index) == value else None


@functools.lru_cache
def _between(low: int, high: int) -> WideRange:
    span = high - low + 1
    stride = (math.isqrt(5 * span * span) - span) // 2  # the golden section spreads them best
    while math.gcd(stride, span) != 1:
        stride += 1
    return WideRange(low, span, stride)


def wide_range(primitive: Primitive) -> WideRange | None:
    low, high = primitive.draw or (0, 0)
    if type(low) is int and max(abs(low), abs(high)) > LARGEST_WHOLE:
        return _between(low, int(high))
    return None
