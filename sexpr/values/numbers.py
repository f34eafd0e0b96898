"""The types of number: `int`, `float`, and `Ratio` for the exact numbers between the integers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from math import gcd, inf
from typing import Any, TypeAlias


def _comparison(holds: Callable[[Any, Any], bool]) -> Callable[[Ratio, Any], Any]:
    def compare(self: Ratio, other: Any) -> Any:
        kind = type(other)
        if kind is int or kind is Ratio:
            return holds(self.numerator * other.denominator, other.numerator * self.denominator)
        if kind is not float:
            return NotImplemented
        if not math.isfinite(other):
            return holds(0.0, other)
        return holds(self, ratio(*other.as_integer_ratio()))

    return compare


class Ratio:
    """An exact non-integer in lowest terms. Unlike `Fraction`, whole results come out as `int`."""

    __slots__ = ("denominator", "numerator")
    numerator: int
    denominator: int

    def __add__(self, other: Any) -> Any:
        kind = type(other)
        if kind is int or kind is Ratio:
            mine, theirs = self.denominator, other.denominator
            return ratio(self.numerator * theirs + other.numerator * mine, mine * theirs)
        return float(self) + other if kind is float else NotImplemented

    def __sub__(self, other: Any) -> Any:
        kind = type(other)
        if kind is int or kind is Ratio:
            mine, theirs = self.denominator, other.denominator
            return ratio(self.numerator * theirs - other.numerator * mine, mine * theirs)
        return float(self) - other if kind is float else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        kind = type(other)
        if kind is int:
            return ratio(other * self.denominator - self.numerator, self.denominator)
        return other - float(self) if kind is float else NotImplemented

    def __mul__(self, other: Any) -> Any:
        kind = type(other)
        if kind is int or kind is Ratio:
            return ratio(self.numerator * other.numerator, self.denominator * other.denominator)
        return float(self) * other if kind is float else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)

    def __hash__(self) -> int:
        return hash((self.numerator, self.denominator))

    def __neg__(self) -> Any:
        return ratio(-self.numerator, self.denominator)

    def __abs__(self) -> Any:
        return -self if self.numerator < 0 else self

    def __float__(self) -> float:
        try:
            return self.numerator / self.denominator
        except OverflowError:
            return inf if self.numerator > 0 else -inf

    def __repr__(self) -> str:
        return f"{self.numerator}/{self.denominator}"


Number: TypeAlias = Any
NUMBER_TYPES = frozenset({int, float, Ratio})


def ratio(numerator: int, denominator: int) -> Number:
    common = gcd(numerator, denominator)
    if denominator < 0:
        common = -common
    if common == denominator:
        return numerator // common
    result = Ratio()
    result.numerator = numerator // common
    result.denominator = denominator // common
    return result
