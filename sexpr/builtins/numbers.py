"""Arithmetic on the whole tower, and numbers as text."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence

from sexpr.builtins.checks import ORDERS, comparison, predicate
from sexpr.runtime import costs
from sexpr.runtime.costs import products, sums
from sexpr.syntax.numerals import parse_number
from sexpr.syntax.registry import builtin
from sexpr.values import arithmetic
from sexpr.values.arithmetic import divide, exact, inexact, is_number, number, total
from sexpr.values.budget import Meter
from sexpr.values.data import FALSE, String, Value
from sexpr.values.errors import ArgumentError, expected
from sexpr.values.numbers import Number, Ratio
from sexpr.values.numerals import format_number


def is_finite(x: Value) -> bool:
    return type(number(x)) is not float or math.isfinite(x)


def is_integer(x: Value) -> bool:
    return type(x) is int or (type(x) is float and x.is_integer())


for _name in ("number?", "complex?", "real?"):
    predicate(_name, is_number)
predicate("rational?", lambda x: is_number(x) and is_finite(x))
predicate("integer?", is_integer)
predicate("exact-integer?", lambda x: type(x) is int)
predicate("exact-rational?", lambda x: type(x) in (int, Ratio))
predicate("exact?", lambda x: type(number(x)) is not float)
predicate("inexact?", lambda x: type(number(x)) is float)
predicate("finite?", is_finite)
predicate("infinite?", lambda x: type(number(x)) is float and math.isinf(x))
predicate("nan?", lambda x: type(number(x)) is float and math.isnan(x))
predicate("zero?", lambda x: number(x) == 0, sums)
predicate("positive?", lambda x: number(x) > 0, sums)
predicate("negative?", lambda x: number(x) < 0, sums)
for _name, _holds in ORDERS.items():
    comparison(_name, _holds, number, sums)


@builtin("+", cost=sums, binary=arithmetic.add)
def _add(first: Value = 0, *rest: Value) -> Number:
    return functools.reduce(arithmetic.add, rest, number(first))


@builtin("*", cost=products, binary=arithmetic.multiply)
def _multiply(first: Value = 1, *rest: Value) -> Number:
    return functools.reduce(arithmetic.multiply, rest, number(first))


@builtin("-", cost=sums, binary=arithmetic.subtract)
def _subtract(first: Value, *rest: Value) -> Number:
    return functools.reduce(arithmetic.subtract, rest, first) if rest else -number(first)


@builtin("/", cost=products, binary=divide)
def _divide(first: Value, *rest: Value) -> Number:
    return functools.reduce(divide, rest, first) if rest else divide(1, first)


def _extreme(name: str, choose: Callable[[Number, Number], Number]) -> None:
    def pick(a: Value, b: Value) -> Number:
        if type(a) is float or type(b) is float:
            a, b = inexact(a), inexact(b)
            return choose(a, b) if b == b else b
        return choose(number(a), number(b))

    builtin(name, cost=sums, binary=pick)(
        lambda first, *rest: functools.reduce(pick, rest, number(first))
    )


_extreme("max", max)
_extreme("min", min)
builtin("abs", "magnitude", cost=sums)(lambda x: abs(number(x)))
builtin("square", cost=lambda meter, xs: products(meter, [*xs, *xs]))(lambda x: number(x) * x)
builtin("exact", "inexact->exact", cost=lambda meter, _: meter.charge(4, 8))(lambda x: exact(x))
builtin("inexact", "exact->inexact", cost=sums)(lambda x: inexact(x))
builtin("sqrt", cost=products)(lambda x: arithmetic.square_root(x))


def _rounding(
    name: str, of_float: Callable[[float], int], of_ratio: Callable[[int, int], int]
) -> None:
    @builtin(name, cost=products)
    def rounded(x: Value) -> Number:
        if type(number(x)) is not float:
            return of_ratio(x.numerator, x.denominator)
        return math.copysign(of_float(x), x) if math.isfinite(x) else x


def _nearest(top: int, bottom: int) -> int:
    whole, left = divmod(top, bottom)
    return whole + (2 * left > bottom or (2 * left == bottom and whole % 2 == 1))


_rounding("floor", math.floor, lambda top, bottom: top // bottom)
_rounding("ceiling", math.ceil, lambda top, bottom: -(-top // bottom))
_rounding(
    "truncate", math.trunc, lambda top, bottom: -(-top // bottom) if top < 0 else top // bottom
)
_rounding("round", round, _nearest)


def like(result: Number, *operands: Value) -> Number:
    """`result`, made inexact if any operand is."""
    return inexact(result) if float in map(type, operands) else result


builtin("numerator")(lambda x: like(exact(x).numerator, x))
builtin("denominator")(lambda x: like(exact(x).denominator, x))


def _rationalize_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    size = 2 + sum(map(costs.words, arguments))
    meter.charge(size**3 + 500 * size, size * size)


@builtin("rationalize", cost=_rationalize_cost)
def _rationalize(x: Value, tolerance: Value) -> Number:
    if not is_finite(tolerance):
        return 0.0 if is_finite(x) and tolerance == tolerance else math.nan
    if not is_finite(x):
        return x
    low, high = abs(exact(x)) - abs(exact(tolerance)), abs(exact(x)) + abs(exact(tolerance))
    simplest = _simplest(low, high) if low > 0 else 0
    return like(-simplest if x < 0 else simplest, x, tolerance)


def _simplest(low: Number, high: Number) -> Number:
    whole = low.numerator // low.denominator
    if whole == low or whole + 1 <= high:
        return whole + (whole != low)
    return whole + divide(1, _simplest(divide(1, high - whole), divide(1, low - whole)))


def _transcendental(function: Callable[[float], float]) -> None:
    builtin(function.__name__, cost=sums)(lambda x: total(function, x))


for _function in (
    math.exp,
    math.sin,
    math.cos,
    math.tan,
    math.asin,
    math.acos,
    math.cosh,
    math.tanh,
):
    _transcendental(_function)
builtin("sinh", cost=sums)(lambda x: math.copysign(total(math.sinh, x), inexact(x)))


@builtin("atan", cost=sums)
def _atan(y: Value, x: Value = None) -> float:
    return math.atan(inexact(y)) if x is None else math.atan2(inexact(y), inexact(x))


@builtin("log", cost=sums)
def _log(x: Value, base: Value = None) -> Number:
    natural = arithmetic.logarithm(x)
    return natural if base is None else divide(natural, arithmetic.logarithm(base))


def _power_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    products(meter, arguments)
    if len(arguments) == 2 and type(arguments[0]) in (int, Ratio) and type(arguments[1]) is int:
        base, exponent = arguments
        largest = max(abs(base.numerator), base.denominator)
        costs.charge_product(meter, (largest - 1).bit_length() * abs(exponent) >> 6)


builtin("expt", cost=_power_cost)(lambda base, exponent: arithmetic.power(base, exponent))
builtin("real-part")(lambda x: number(x))
builtin("imag-part")(lambda x: 0 if is_number(x) else number(x))
builtin("angle")(lambda x: math.pi if number(x) < 0 else 0)


@builtin("make-rectangular", "make-polar")
def _make_complex(real: Value, other: Value) -> Number:
    if number(other) != 0:
        raise ArgumentError("", "there are no complex numbers:", real, other)
    return number(real)


def _radix(radix: Value) -> int:
    if type(radix) is not int or not 2 <= radix <= 36:
        raise expected("a radix from 2 to 36", radix)
    return radix


def _printing_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    size = 1 + sum(map(costs.words, arguments))
    meter.charge(size * size // 8 + 200 * size * (len(arguments) - 1) + 20, 20 * size)


def _parsing_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    if arguments and type(arguments[0]) is String:
        text = arguments[0].text.lower()
        costs.charge_product(meter, len(text) // 12)
        if "#e" in text and (exponent := re.search(r"[0-9.][esfdl][+-]?0*([0-9]{1,12})", text)):
            costs.charge_product(meter, int(exponent[1]) // 18)


@builtin("number->string", cost=_printing_cost)
def _number_to_string(x: Value, radix: Value = 10) -> String:
    return String(format_number(number(x), _radix(radix)))


@builtin("string->number", cost=_parsing_cost)
def _string_to_number(text: Value, radix: Value = 10) -> Value:
    result = parse_number(text.text, _radix(radix))
    return FALSE if result is None else result
