"""Interval arithmetic, for the operations' bounds. A possible pole gives `POLE`, and it spreads."""

from __future__ import annotations

import math
from collections.abc import Callable
from math import inf, pi

Interval = tuple[float, float]
POLE: Interval = (-inf, inf)


def checked(low: float, high: float) -> Interval:
    return (low, high) if -1e300 < low <= high < 1e300 else POLE


def add(a: Interval, b: Interval) -> Interval:
    return checked(a[0] + b[0], a[1] + b[1])


def subtract(a: Interval, b: Interval) -> Interval:
    return checked(a[0] - b[1], a[1] - b[0])


def negate(a: Interval) -> Interval:
    return checked(-a[1], -a[0])


def multiply(a: Interval, b: Interval) -> Interval:
    if a is POLE or b is POLE:
        return POLE
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return checked(max(min(corners), 0.0) if a is b else min(corners), max(corners))


def divide(a: Interval, b: Interval) -> Interval:
    return POLE if b[0] <= 0 <= b[1] else multiply(a, (1 / b[1], 1 / b[0]))


def absolute(a: Interval) -> Interval:
    return a if a[0] >= 0 or a is POLE else (max(-a[1], 0.0), max(-a[0], a[1]))


def rising(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    def bound(a: Interval) -> Interval:
        try:
            return POLE if a is POLE else checked(function(a[0]), function(a[1]))
        except (ValueError, OverflowError):
            return POLE

    return bound


def falling(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    mirrored = rising(lambda x: function(-x))
    return lambda a: mirrored(negate(a))


def stepped(rounding: Callable[[float], int]) -> Callable[[Interval], Interval]:
    return rising(lambda x: float(rounding(x)))


def sign_blind(bound: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    """For a function of its operand's size."""
    return lambda a: bound(absolute(a))


def sine(a: Interval, shift: float = 0.0) -> Interval:
    if not math.isfinite(a[1] - a[0]):
        return POLE
    low, high = a[0] + shift, a[1] + shift
    ends = math.sin(low), math.sin(high)
    trough, crest = (
        (low - top) // (2 * pi) != (high - top) // (2 * pi) for top in (-pi / 2, pi / 2)
    )
    return -1.0 if trough else min(ends), 1.0 if crest else max(ends)


def cosine(a: Interval) -> Interval:
    return sine(a, pi / 2)


def power(a: Interval, b: Interval) -> Interval:
    exponent = b[0]
    if exponent == b[1] and exponent < 0:
        return divide((1.0, 1.0), power(a, negate(b)))
    if exponent == b[1] and exponent > 0:
        return rising(lambda x: math.pow(x, exponent))(a if exponent % 2 else absolute(a))
    if a[0] == 0 < b[0] and b is not POLE:  # which has no logarithm
        return checked(0.0, power((a[1], a[1]), b)[1] if a[1] else 0.0)
    return rising(math.exp)(multiply(b, rising(math.log)(a)))


def spanning(choose: Callable[[float, float], float]) -> Callable[[Interval, Interval], Interval]:
    return lambda a, b: POLE if a is POLE or b is POLE else (choose(a[0], b[0]), choose(a[1], b[1]))


def select(test: Interval, yes: Interval, no: Interval) -> Interval:
    return POLE if test is POLE else checked(min(yes[0], no[0]), max(yes[1], no[1]))


def within(low: float, high: float) -> Callable[..., Interval]:
    """For an operation that stays in these bounds whatever its operands."""
    return lambda *operands: POLE if any(x is POLE for x in operands) else (low, high)


either = within(0.0, 1.0)  # of a Boolean
