"""The floats that are written as ratios, such as 2/3, 2*π and 1/(4*π).

Each is the very float that its text works out to, so that writing it so changes no bit.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

LARGEST_PART = 16  # of a numerator or a denominator


class Ratio(NamedTuple):
    numerator: int
    denominator: int
    pi: int  # the power of π: 1, 0 or -1

    @property
    def value(self) -> float:
        above = self.numerator * (math.pi if self.pi > 0 else 1)
        return above / (self.denominator * (math.pi if self.pi < 0 else 1))

    def sides(self, pi: str, times: str) -> tuple[str, str]:
        """The text above the line and below it, with no sign. A denominator of 1 is empty."""

        def side(number: int, has_pi: bool) -> str:
            if not has_pi:
                return str(number)
            return pi if number == 1 else f"{number}{times}{pi}"

        below = side(self.denominator, self.pi < 0)
        return side(abs(self.numerator), self.pi > 0), "" if below == "1" else below


def _ratios() -> dict[float, Ratio]:
    parts = range(1, LARGEST_PART + 1)
    found = {}
    for numerator, denominator, pi in itertools.product(parts, parts, (0, 1, -1)):
        is_decimal = not pi and 10**LARGEST_PART % denominator == 0  # 0.75 is as plain as 3/4
        if math.gcd(numerator, denominator) == 1 and not is_decimal:
            ratio = Ratio(numerator, denominator, pi)
            found[ratio.value] = ratio
    return found


RATIOS = _ratios()  # the positive ones, by their values


def ratio_of(value: float, with_pi: bool = True) -> Ratio | None:
    ratio = RATIOS.get(abs(value))
    if ratio is None or (ratio.pi and not with_pi):
        return None
    return ratio if value > 0 else ratio._replace(numerator=-ratio.numerator)
