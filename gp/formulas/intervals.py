"""Bounds on a program's value over a box of inputs. A possible pole gives `POLE`, and it spreads."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from math import inf, pi
from typing import Any

from gp.evaluation.algebras import Algebra

Interval = tuple[float, float]
POLE: Interval = (-inf, inf)
_EITHER: Interval = (0.0, 1.0)


def _checked(low: float, high: float) -> Interval:
    return (low, high) if -1e300 < low <= high < 1e300 else POLE


def _multiply(a: Interval, b: Interval) -> Interval:
    if a is POLE or b is POLE:
        return POLE
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return _checked(max(min(corners), 0.0) if a is b else min(corners), max(corners))


def _divide(a: Interval, b: Interval) -> Interval:
    return POLE if b[0] <= 0 <= b[1] else _multiply(a, (1 / b[1], 1 / b[0]))


def _absolute(a: Interval) -> Interval:
    return a if a[0] >= 0 or a is POLE else (max(-a[1], 0.0), max(-a[0], a[1]))


def _rising(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    def bound(a: Interval) -> Interval:
        try:
            return POLE if a is POLE else _checked(function(a[0]), function(a[1]))
        except (ValueError, OverflowError):
            return POLE

    return bound


def _sine(a: Interval, shift: float = 0.0) -> Interval:
    if not math.isfinite(a[1] - a[0]):
        return POLE
    low, high = a[0] + shift, a[1] + shift
    ends = math.sin(low), math.sin(high)
    trough, crest = (
        (low - top) // (2 * pi) != (high - top) // (2 * pi) for top in (-pi / 2, pi / 2)
    )
    return -1.0 if trough else min(ends), 1.0 if crest else max(ends)


def _power(a: Interval, b: Interval) -> Interval:
    if b[0] == b[1] and b[0].is_integer() and b[0] > 0:
        return _rising(lambda x: float(x ** b[0]))(a if b[0] % 2 else _absolute(a))
    return _rising(math.exp)(_multiply(b, _rising(math.log)(a)))


def _spanning(choose: Callable[[float, float], float]) -> Callable[[Interval, Interval], Interval]:
    return lambda a, b: POLE if a is POLE or b is POLE else (choose(a[0], b[0]), choose(a[1], b[1]))


def _select(test: Interval, yes: Interval, no: Interval) -> Interval:
    return POLE if test is POLE else _checked(min(yes[0], no[0]), max(yes[1], no[1]))


def _test(*operands: Interval) -> Interval:
    return POLE if any(operand is POLE for operand in operands) else _EITHER


_SQUARE, _ROOT, _LOG = _rising(lambda x: x * x), _rising(math.sqrt), _rising(math.log)
_KNOWN: dict[str, Callable[..., Any]] = {
    "constant": lambda value: _checked(value, value),
    "truth": lambda value: (value, value),
    "+": lambda a, b: _checked(a[0] + b[0], a[1] + b[1]),
    "-": lambda a, b: _checked(a[0] - b[1], a[1] - b[0]),
    "*": _multiply,
    "/": _divide,
    "%": _divide,
    "negate": lambda a: _checked(-a[1], -a[0]),
    "abs": _absolute,
    "square": lambda a: _SQUARE(_absolute(a)),
    "sqrt": _ROOT,
    "safe-sqrt": lambda a: _ROOT(_absolute(a)),
    "log": _LOG,
    "safe-log": lambda a: _LOG(_absolute(a)),
    "sin": _sine,
    "cos": lambda a: _sine(a, pi / 2),
    "tan": lambda a: _divide(_sine(a), _sine(a, pi / 2)),
    "cosh": lambda a: _rising(math.cosh)(_absolute(a)),
    "acos": lambda a: _rising(lambda x: math.acos(-x))(_checked(-a[1], -a[0])),
    "atan2": lambda a, b: POLE if a is POLE or b is POLE else (-pi, pi),
    "expt": _power,
    "min": _spanning(min),
    "max": _spanning(max),
    "select": _select,
    **{name: _rising(getattr(math, name)) for name in ("exp", "tanh", "asin", "atan", "sinh")},
    **{
        name: _rising(lambda x, f=f: float(f(x)))  # type: ignore[misc]
        for name, f in (
            ("floor", math.floor),
            ("ceiling", math.ceil),
            ("round", round),
            ("truncate", math.trunc),
        )
    },
}
INTERVALS: Algebra = defaultdict(lambda: _test, _KNOWN)  # the rest are comparisons and logic
