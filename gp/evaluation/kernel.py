"""The vector kernel: a population's instructions, from `schedule`, run over the rows in tiles.

Each distinct subtree is computed once a tile, into a slot that is reused after its last use, so the
working set stays in cache. Booleans are 1.0 and 0.0. The plain twin is `arrays`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy import uint64

from gp.evaluation import elementary
from gp.evaluation import instructions as op
from gp.evaluation.elementary import LARGE_ANGLE
from gp.native.jit import compiled, inlined, summing

TILE = 256
LANES = 32  # row counts are padded to a multiple of this, so no loop has a scalar remainder


@inlined
def _wave(v: Any, a: Any, d: Any, n: Any, phase: float) -> None:
    far = 0
    for i in range(n):
        x = v[a + i]
        v[d + i] = elementary.wave(x, phase)
        far += (abs(x) >= LARGE_ANGLE) & (abs(x) < math.inf)
    for i in range(n if far else uint64(0)):
        if LARGE_ANGLE <= abs(v[a + i]) < math.inf:
            v[d + i] = elementary.far_wave(v[a + i], phase)


@inlined
def _exp(v: Any, a: Any, d: Any, n: Any) -> None:
    for i in range(n):
        v[d + i] = elementary.exp(v[a + i])


@inlined
def _log(v: Any, a: Any, d: Any, n: Any, safe: bool) -> None:
    for i in range(n):
        x = v[a + i]
        v[d + i] = elementary.log((1.0 if x == 0.0 else abs(x)) if safe else x)


@inlined
def _tanh(v: Any, a: Any, d: Any, n: Any) -> None:
    for i in range(n):
        v[d + i] = elementary.tanh(v[a + i])


@inlined
def _rare(code: int, x: float, y: float) -> Any:
    if code == op.TAN:
        return math.tan(x)
    if code == op.ASIN:
        return math.asin(x)
    if code == op.ACOS:
        return math.acos(x)
    if code == op.ATAN:
        return math.atan(x)
    if code == op.SINH:
        return math.sinh(x)
    if code == op.COSH:
        return math.cosh(x)
    if code == op.ATAN2:
        return math.atan2(x, y)
    if code == op.FLOOR:
        return np.floor(x)
    if code == op.CEILING:
        return np.ceil(x)
    if code == op.ROUND:
        return np.rint(x)
    return np.trunc(x) if code == op.TRUNCATE else math.pow(x, y)


@inlined
def execute(code: int, v: Any, a: Any, b: Any, c: Any, d: Any, n: Any) -> None:
    """One operation on `n` values, at the unsigned offsets `a`, `b` and `c`, into those at `d`."""
    if code == op.ADD:
        for i in range(n):
            v[d + i] = v[a + i] + v[b + i]
    elif code == op.SUBTRACT:
        for i in range(n):
            v[d + i] = v[a + i] - v[b + i]
    elif code == op.MULTIPLY or code == op.AND:
        for i in range(n):
            v[d + i] = v[a + i] * v[b + i]
    elif code == op.PROTECTED:
        for i in range(n):
            quotient = v[a + i] / v[b + i]
            v[d + i] = 0.0 if v[b + i] == 0.0 else quotient
    elif code == op.DIVIDE:
        for i in range(n):
            v[d + i] = v[a + i] / v[b + i]
    elif code == op.NEGATE:
        for i in range(n):
            v[d + i] = -v[a + i]
    elif code == op.ABS:
        for i in range(n):
            v[d + i] = abs(v[a + i])
    elif code == op.SQUARE:
        for i in range(n):
            v[d + i] = v[a + i] * v[a + i]
    elif code == op.SQRT or code == op.SAFE_SQRT:
        for i in range(n):
            v[d + i] = math.sqrt(v[a + i] if code == op.SQRT else abs(v[a + i]))
    elif code == op.EXP:
        _exp(v, a, d, n)
    elif code == op.LOG or code == op.SAFE_LOG:
        _log(v, a, d, n, code == op.SAFE_LOG)
    elif code == op.SIN or code == op.COS:
        _wave(v, a, d, n, 0.5 if code == op.COS else 0.0)
    elif code == op.TANH:
        _tanh(v, a, d, n)
    elif code == op.MIN:
        for i in range(n):
            x, y = v[a + i], v[b + i]
            v[d + i] = y if (y < x) | (y != y) else x
    elif code == op.MAX or code == op.OR:
        for i in range(n):
            x, y = v[a + i], v[b + i]
            v[d + i] = y if (y > x) | (y != y) else x
    elif code == op.LESS:
        for i in range(n):
            v[d + i] = 1.0 if v[a + i] < v[b + i] else 0.0
    elif code == op.AT_MOST:
        for i in range(n):
            v[d + i] = 1.0 if v[a + i] <= v[b + i] else 0.0
    elif code == op.EQUAL:
        for i in range(n):
            v[d + i] = 1.0 if v[a + i] == v[b + i] else 0.0
    elif code == op.NOT:
        for i in range(n):
            v[d + i] = 1.0 - v[a + i]
    elif code == op.SELECT:
        for i in range(n):
            x, y = v[b + i], v[c + i]
            v[d + i] = x if v[a + i] != 0.0 else y
    else:
        for i in range(n):
            v[d + i] = _rare(code, v[a + i], v[b + i])


@summing
def _error(v: Any, a: Any, y: Any, w: Any, start: Any, n: Any, squared: bool) -> float:
    total = 0.0
    for i in range(n):
        gap = abs(v[a + i] - y[start + i])
        total += w[start + i] * (gap * gap if squared else gap)
    return total


@compiled
def run(
    code: Any,
    v: Any,
    stride: int,
    constants: Any,
    x: Any,
    y: Any,
    w: Any,
    begin: int,
    end: int,
    mode: int,
    out: Any,
) -> None:
    """Add each program's error on rows `begin` to `end` to `out[:, 0]`, or store its values there.

    `v` has `stride` numbers for each slot. `x` has a row for each variable; it, the targets `y` and
    the weights `w` are padded, with copies of the last row that have no weight.
    """
    width = uint64(stride)
    for first in range(begin, end, TILE):
        start, n = uint64(first), uint64(min(TILE, end - first))
        for at in range(len(code)):
            operation, operand = code[at, 0], uint64(code[at, 1])
            a, d = operand * width, uint64(code[at, 4]) * width
            if operation < op.CONSTANT:
                b, c = uint64(code[at, 2]) * width, uint64(code[at, 3]) * width
                execute(operation, v, a, b, c, d, n)
            elif operation == op.CONSTANT:
                value = constants[operand]
                for i in range(n):
                    v[d + i] = value
            elif operation == op.INPUT:
                for i in range(n):
                    v[d + i] = x[operand, start + i]
            elif mode == op.VALUES:
                number = uint64(code[at, 4])
                for i in range(n):
                    out[number, start + i] = v[a + i]
            else:
                out[code[at, 4], 0] += _error(v, a, y, w, start, n, mode == op.SQUARED_ERROR)
