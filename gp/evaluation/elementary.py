"""exp, log, sin, cos and tanh without branches or calls, so that loops over them vectorise.

Each reduces its argument exactly, or nearly, and sums a Taylor series. They are within four units in
the last place over their whole domain, and give what `math` does at infinities and NaN.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gp.native.jit import inlined

_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)


def _three_way(builder: Any, name: str, operands: Any) -> Any:
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * 3)
    return builder.call(builder.module.declare_intrinsic(name, [_DOUBLE], kind), operands)


@intrinsic  # type: ignore[untyped-decorator]
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return types.float64(*[types.float64] * 3), lambda _, b, __, xs: _three_way(b, "llvm.fma", xs)


@intrinsic  # type: ignore[untyped-decorator]
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """The polynomial with these coefficients, lowest power first, by Estrin's short chains."""

    def generate(_: Any, builder: Any, __: Any, operands: Any) -> Any:
        power = operands[0]
        terms = [builder.extract_value(operands[1], i) for i in range(len(coefficients))]
        while len(terms) > 1:
            pairs = zip(terms[1::2], terms[::2], strict=False)
            paired = [
                _three_way(builder, "llvm.fmuladd", [high, power, low]) for high, low in pairs
            ]
            terms, power = paired + terms[2 * len(paired) :], builder.fmul(power, power)
        return terms[0]

    return types.float64(types.float64, coefficients), generate


@intrinsic  # type: ignore[untyped-decorator]
def bits_of(_: Any, x: Any) -> Any:
    return types.int64(types.float64), lambda _, b, __, xs: b.bitcast(xs[0], _WORD)


@intrinsic  # type: ignore[untyped-decorator]
def from_bits(_: Any, x: Any) -> Any:
    return types.float64(types.int64), lambda _, b, __, xs: b.bitcast(xs[0], _DOUBLE)


def _pi(bits: int) -> int:
    """π times 2**bits, by Machin's formula."""

    def arctan_of_inverse(n: int) -> int:
        one = 1 << (bits + 32)
        return sum((-1) ** k * (one // n ** (2 * k + 1)) // (2 * k + 1) for k in range(bits // 4))

    return (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)) >> 32


def _turns() -> Any:
    """For each exponent e of a double m * 2**e, (2**e / π) mod 2 in four pieces of 52 bits."""
    table, inverse = np.zeros((2048, 4)), (1 << 2800) // _pi(1400)
    for biased in range(1000, 2047):
        fixed = inverse >> (1400 - 207 - (biased - 1075))
        for piece in range(4):
            table[biased, piece] = math.ldexp(
                (fixed >> (156 - 52 * piece)) % (1 << 52), -51 - 52 * piece
            )
    return table.ravel()


TURNS = _turns()
LARGE_ANGLE = 2.0**47  # beyond this, three doubles of π are not enough
_PI_1, _PI_2, _PI_3 = math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33
_LN2_1, _LN2_2 = math.log(2), 2.3190468138462996e-17
_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in the low bits
_SINE = tuple((-1.0) ** k / math.factorial(2 * k + 1) for k in range(1, 11))
_EXPONENTIAL = tuple(1 / math.factorial(k) for k in range(2, 14))
_ARTANH = tuple(2 / (2 * k + 1) for k in range(1, 11))
_ROOT_HALF = 0x3FE6A09E667F3BCD


@inlined
def _exp_parts(x: float) -> tuple[int, float]:
    """k and m such that exp(x) = 2**k * (1 + m)."""
    shifted = x * (1 / _LN2_1) + _ROUNDER
    k = shifted - _ROUNDER
    r = fma(-k, _LN2_2, fma(-k, _LN2_1, x))
    return bits_of(shifted) - bits_of(_ROUNDER), fma(r * r, polynomial(r, _EXPONENTIAL), r)


@inlined
def exp(x: float) -> Any:
    x = 710.0 if x > 710.0 else x
    x = -746.0 if x < -746.0 else x
    k, m = _exp_parts(x)
    half = k >> 1  # in two steps, to reach the subnormals and infinity
    return (1.0 + m) * from_bits((half + 1023) << 52) * from_bits((k - half + 1023) << 52)


@inlined
def tanh(x: float) -> Any:
    k, m = _exp_parts(2.0 * (20.0 if abs(x) > 20.0 else abs(x)))
    scale = from_bits((k + 1023) << 52)
    grown = fma(scale, m, scale - 1.0)
    return math.copysign(grown / (grown + 2.0), x)


@inlined
def _log_parts(x: float) -> tuple[float, float]:
    """e and f such that x = 2**e * (1 + f), where 1 + f is within a factor of √2 from 1."""
    tiny = x < 1e-300
    bits = bits_of(x * 2.0**64 if tiny else x)
    power = (bits - _ROOT_HALF) >> 52
    e = from_bits(power + bits_of(_ROUNDER)) - _ROUNDER - (64.0 if tiny else 0.0)
    return e, from_bits(bits - (power << 52)) - 1.0


@inlined
def log_ratio(x: float) -> float:
    f = _log_parts(x)[1]
    return f / (2.0 + f)


@inlined
def log(x: float, s: float) -> Any:
    """`s` is x's `log_ratio`."""
    e, f = _log_parts(x)
    result = fma(e, _LN2_1, fma(e, _LN2_2, fma(-s, f - s * s * polynomial(s * s, _ARTANH), f)))
    result = result if x < math.inf else x
    result = -math.inf if x == 0.0 else result
    return math.nan if x < 0.0 else result


@inlined
def sine(r: float) -> Any:
    """sin(r) for |r| ≤ π/2."""
    return math.copysign(fma(r * (r * r), polynomial(r * r, _SINE), r), r)


@inlined
def _negated_if_odd(r: float, shifted: float) -> Any:
    return from_bits(bits_of(r) ^ (bits_of(shifted) << 63))


@inlined
def angle(x: float, phase: float) -> Any:
    """The angle within ±π/2 with the sine of x + phase * π, for a phase of 0 or 0.5 and an x not far."""
    shifted = fma(x, 1 / _PI_1, phase) + _ROUNDER
    k = shifted - _ROUNDER - phase
    r = fma(-k, _PI_3, fma(-k, _PI_2, fma(-k, _PI_1, x)))
    return _negated_if_odd(x if k == 0.0 else r, shifted)


@inlined
def is_far(x: float) -> bool:
    return (abs(x) >= LARGE_ANGLE) & (abs(x) < math.inf)


@inlined
def far_angle(x: float, phase: float) -> Any:
    """`angle` for a finite x of at least LARGE_ANGLE: Payne and Hanek's reduction, from a table."""
    row = np.uint64((bits_of(x) >> 52) & 2047) * np.uint64(4)
    m = math.copysign(from_bits((bits_of(x) & ((1 << 52) - 1)) | (1075 << 52)), x)
    t0, t1 = TURNS[row], TURNS[row + np.uint64(1)]
    t2, t3 = TURNS[row + np.uint64(2)], TURNS[row + np.uint64(3)]
    p0, p1, p2 = m * t0, m * t1, m * t2
    whole = (p0 - 2.0 * np.rint(0.5 * p0)) + fma(m, t0, -p0)
    part = p1 - 2.0 * np.rint(0.5 * p1)  # whole turns go first, so that these sums are exact
    shifted = (whole + part + phase) + _ROUNDER
    left = (whole - (shifted - _ROUNDER - phase)) + part
    left = ((left + fma(m, t1, -p1)) + p2) + fma(m, t3, fma(m, t2, -p2))
    return _negated_if_odd(fma(left, _PI_1, left * _PI_2), shifted)
