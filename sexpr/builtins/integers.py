"""Integer division, divisors and bitwise operations."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence

from sexpr.builtins.checks import natural, predicate
from sexpr.builtins.numbers import is_integer, like
from sexpr.runtime.costs import products, sums
from sexpr.syntax.registry import builtin
from sexpr.values.arithmetic import LARGEST_BITS
from sexpr.values.budget import Meter
from sexpr.values.data import Value, Values, boolean
from sexpr.values.errors import ArgumentError, expected
from sexpr.values.numbers import Number


def _whole(x: Value) -> int:
    if not is_integer(x):
        raise expected("an integer", x)
    return int(x)


def _bits(x: Value) -> int:
    if type(x) is not int:
        raise expected("an exact integer", x)
    return x


predicate("even?", lambda x: _whole(x) % 2 == 0, sums)
predicate("odd?", lambda x: _whole(x) % 2 == 1, sums)


def _division(divide: Callable[[int, int], tuple[int, int]], *names: list[str]) -> None:
    """Define a kind of division's quotient, its remainder, and the procedure that gives both."""

    def both(a: Value, b: Value) -> list[Number]:
        if _whole(b) == 0:
            raise ArgumentError("", "division by zero, of", a)
        return [like(part, a, b) for part in divide(_whole(a), int(b))]

    builtin(*names[0], cost=products)(lambda a, b: both(a, b)[0])
    builtin(*names[1], cost=products)(lambda a, b: both(a, b)[1])
    builtin(*names[2], cost=products)(lambda a, b: Values(both(a, b)))


def _truncating(a: int, b: int) -> tuple[int, int]:
    quotient = a // b if (a < 0) == (b < 0) else -(-a // b)
    return quotient, a - b * quotient


def _euclidean(a: int, b: int) -> tuple[int, int]:
    return (a - a % abs(b)) // b, a % abs(b)


_division(divmod, ["floor-quotient"], ["modulo", "floor-remainder"], ["floor/"])
_division(
    _truncating,
    ["quotient", "truncate-quotient"],
    ["remainder", "truncate-remainder"],
    ["truncate/"],
)
_division(_euclidean, ["div"], ["mod"], ["div-and-mod"])
builtin("gcd", cost=products)(lambda *xs: like(math.gcd(*map(_whole, xs)), *xs))
builtin("lcm", cost=products)(lambda *xs: like(math.lcm(*map(_whole, xs)), *xs))


@builtin("exact-integer-sqrt", cost=products)
def _integer_root(n: Value) -> Values:
    root = math.isqrt(natural(n))
    return Values([root, n - root * root])


def _bitwise_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    sums(meter, list(itertools.takewhile(lambda x: type(x) is int, arguments)))


def _bitwise(names: list[str], combine: Callable[[int, int], int], identity: int) -> None:
    builtin(*names, cost=_bitwise_cost, binary=lambda a, b: combine(_bits(a), _bits(b)))(
        lambda *xs: functools.reduce(combine, map(_bits, xs), identity)
    )


_bitwise(["bitwise-and"], operator.and_, -1)
_bitwise(["bitwise-ior", "bitwise-or"], operator.or_, 0)
_bitwise(["bitwise-xor"], operator.xor, 0)
builtin("bitwise-not", cost=sums)(lambda x: ~_bits(x))
builtin("bit-count", cost=sums)(lambda x: (~x if _bits(x) < 0 else x).bit_count())
builtin("integer-length", cost=sums)(lambda x: (~x if _bits(x) < 0 else x).bit_length())
builtin("bit-set?", cost=sums)(lambda position, x: boolean(_bits(x) >> natural(position) & 1))


def _shift_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    sums(meter, arguments)
    if len(arguments) == 2 and type(arguments[1]) is int and arguments[1] > 0:
        meter.charge(arguments[1] >> 9, arguments[1] >> 6)


@builtin("arithmetic-shift", "bitwise-arithmetic-shift", "ash", cost=_shift_cost)
def _shift(x: Value, count: Value) -> int:
    if _bits(count) > LARGEST_BITS:
        raise ArgumentError("", "the result is too large to hold, with a shift of", count)
    result: int = _bits(x) << count if count >= 0 else _bits(x) >> -count
    return result
