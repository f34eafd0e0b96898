"""The numeric tower: exact integers, exact ratios and IEEE doubles, with no complex numbers.

Where Python raises (overflow, division by 0.0, a domain error), these give an infinity or a NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from math import inf, nan

from sexpr.values.data import Value
from sexpr.values.errors import ArgumentError, expected
from sexpr.values.numbers import NUMBER_TYPES, Number, Ratio, ratio

LARGEST_BITS = 1 << 31


def is_number(value: Value) -> bool:
    return type(value) in NUMBER_TYPES


def number(value: Value) -> Number:
    if type(value) not in NUMBER_TYPES:
        raise expected("a number", value)
    return value


def inexact(x: Value) -> float:
    if type(x) is float:
        return x
    try:
        return float(number(x))
    except OverflowError:
        return inf if x > 0 else -inf


def exact(x: Value) -> Number:
    if type(x) is not float:
        return number(x)
    if not math.isfinite(x):
        raise ArgumentError("", "no exact number equals", x)
    return ratio(*x.as_integer_ratio())


def add(a: Value, b: Value) -> Number:
    try:
        return a + b
    except (OverflowError, TypeError):
        return inexact(a) + inexact(b)


def subtract(a: Value, b: Value) -> Number:
    try:
        return a - b
    except (OverflowError, TypeError):
        return inexact(a) - inexact(b)


def multiply(a: Value, b: Value) -> Number:
    try:
        return a * b
    except (OverflowError, TypeError):
        return inexact(a) * inexact(b)


def divide(a: Value, b: Value) -> Number:
    if type(a) is int is type(b) and b:
        return ratio(a, b)
    if type(a) is float or type(b) is float:
        a, b = inexact(a), inexact(b)
        return a / b if b else a * math.copysign(inf, b)
    if type(a) not in NUMBER_TYPES or type(b) not in NUMBER_TYPES:
        raise expected("a number", b if is_number(a) else a)
    if not b:
        raise ArgumentError("", "division by zero, of", a)
    return ratio(a.numerator * b.denominator, a.denominator * b.numerator)


def square_root(x: Value) -> Number:
    if type(x) is float:
        return math.sqrt(x) if x >= 0 else nan
    if number(x) < 0:
        return nan
    top, bottom = math.isqrt(x.numerator), math.isqrt(x.denominator)
    if top * top == x.numerator and bottom * bottom == x.denominator:
        return ratio(top, bottom)
    if 1e-300 < x < 1e300:
        return math.sqrt(x)
    return inexact(ratio(math.isqrt((x.numerator * x.denominator) << 128), x.denominator << 64))


def logarithm(x: Value) -> float:
    if number(x) > 0:
        if type(x) is Ratio and not 1e-300 < x < 1e300:
            return math.log(x.numerator) - math.log(x.denominator)
        return math.log(x)
    return -inf if x == 0 else nan


def total(function: Callable[[float], float], x: Value) -> float:
    """`function(x)`, for one from `math` whose only overflow is upward."""
    try:
        return function(inexact(x))
    except ValueError:
        return nan
    except OverflowError:
        return inf


def power(base: Value, exponent: Value) -> Number:
    number(base), number(exponent)
    if type(exponent) is int and type(base) is not float:
        top, bottom = base.numerator, base.denominator
        if (max(abs(top), bottom).bit_length() - 1) * abs(exponent) > LARGEST_BITS:
            raise ArgumentError("", "the result is too large to hold, with exponent", exponent)
        if exponent < 0:
            return divide(bottom**-exponent, top**-exponent)
        return ratio(top**exponent, bottom**exponent)
    x, y = inexact(base), inexact(exponent)
    if math.isinf(x) and type(base) is not float and base > 0:
        return total(math.exp, y * logarithm(base))
    try:
        return math.pow(x, y)
    except (OverflowError, ValueError):
        if x < 0 and not y.is_integer():
            return nan
        return math.copysign(inf, x) if y % 2 == 1 else inf
