"""What the built-in procedures cost a sandbox. They are charged first, by the size of the result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sexpr.values.budget import Meter
from sexpr.values.data import Bytevector, Pair, String, Value, Vector, reachable, unfold
from sexpr.values.numbers import NUMBER_TYPES, Ratio

PAIR_CELLS = 8
CLOSURE_CELLS = 100  # with its twin
SMALL = 1 << 64  # arithmetic on integers below this, and their ratios, costs no more than the call


def is_large(x: Value) -> bool:
    if type(x) is int:
        return not -SMALL < x < SMALL
    return type(x) is Ratio and not (-SMALL < x.numerator < SMALL and x.denominator < SMALL)


def words(x: Value) -> int:
    """The 64-bit words in a large exact number, less one; 0 for anything else."""
    if not is_large(x):
        return 0
    if type(x) is int:
        return x.bit_length() >> 6
    return int(1 + (x.numerator.bit_length() + x.denominator.bit_length() >> 6))


def length(value: Value) -> int:
    """The size of a value, not counting its elements' own."""
    if isinstance(value, Pair):
        return len(unfold(value)[0])
    if type(value) is Vector:
        return len(value.items)
    if type(value) is String:
        return len(value.glyphs)
    return len(value.octets) if type(value) is Bytevector else words(value)


def charge_product(meter: Meter, size: int) -> None:
    meter.charge(10 + size + size * size // 32, size)


def sums(meter: Meter, arguments: Sequence[Value]) -> None:
    """Linear in the operands' digits, unless a ratio brings a gcd in."""
    for x in arguments:
        if type(x) not in NUMBER_TYPES:  # an error, which comes before any work on the rest
            return
        if type(x) is not float and is_large(x):
            size = sum(map(words, arguments))
            if any(type(x) is Ratio for x in arguments):
                charge_product(meter, size * len(arguments) // 2 + 1)
            else:
                meter.charge(10 + size * len(arguments) // 8, size)
            return


def products(meter: Meter, arguments: Sequence[Value]) -> None:
    """Quadratic in the operands' digits."""
    for x in arguments:
        if type(x) not in NUMBER_TYPES:
            break
        if type(x) is not float and is_large(x):
            charge_product(meter, sum(map(words, arguments)) + len(arguments))
            return
    if len(arguments) > 16:
        charge_product(meter, len(arguments))


def compares(meter: Meter, arguments: Sequence[Value]) -> None:
    """Of `eqv?`, which looks at digits only if both numbers have many."""
    if all(map(is_large, arguments)):
        sums(meter, arguments)


def one_pair(meter: Meter, arguments: Sequence[Value]) -> None:
    meter.charge(0, PAIR_CELLS)


def per_argument(meter: Meter, arguments: Sequence[Value]) -> None:
    meter.charge(len(arguments), PAIR_CELLS * (len(arguments) + 1))


def scans(meter: Meter, arguments: Sequence[Value]) -> None:
    """Reads each argument once."""
    for argument in arguments:
        meter.charge(2 + 2 * length(argument))


def copies(meter: Meter, arguments: Sequence[Value]) -> None:
    """Makes an object the size of its arguments together."""
    for argument in arguments:
        size = length(argument)
        meter.charge(2 + size, 8 + (PAIR_CELLS if isinstance(argument, Pair) else 1) * size)


def lists(meter: Meter, arguments: Sequence[Value]) -> None:
    """Makes a list as long as its arguments together."""
    for argument in arguments:
        size = length(argument)
        meter.charge(2 + size, PAIR_CELLS * size)


def traverses(meter: Meter, arguments: Sequence[Value]) -> None:
    """Reads its arguments to their full depth."""
    for part in reachable(arguments):
        meter.charge(4 if isinstance(part, Pair) else 4 + length(part) // 8)


def counted(cells: int) -> Any:
    """Makes as many elements, of `cells` each, as its first argument says."""

    def cost(meter: Meter, arguments: Sequence[Value]) -> None:
        if arguments and type(arguments[0]) is int and arguments[0] > 0:
            meter.charge(arguments[0] * cells // 8, arguments[0] * cells + 16)

    return cost
