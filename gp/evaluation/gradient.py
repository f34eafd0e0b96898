"""Programs' values, and their derivatives by each constant, in one pass forward and one back."""

from __future__ import annotations

import math
from typing import Any

from numpy import uint64

from gp.evaluation import instructions as op
from gp.evaluation.kernel import TILE, execute
from gp.native.jit import compiled, inlined

STRIDE = TILE + 8


@inlined
def _slopes(code: int, x: float, y: float, value: float) -> tuple[float, float]:
    """The derivatives of one of the less common operations by its first and second operands."""
    if code == op.MIN or code == op.MAX:
        return (1.0, 0.0) if value == x else (0.0, 1.0)
    if code == op.NEGATE or code == op.ABS:
        return -1.0 if code == op.NEGATE or x < 0 else 1.0, 0.0
    if code == op.TANH or code == op.TAN:
        return 1.0 + value * (value if code == op.TAN else -value), 0.0
    if code == op.ASIN or code == op.ACOS:
        return (1.0 if code == op.ASIN else -1.0) / math.sqrt(1.0 - x * x), 0.0
    if code == op.ATAN:
        return 1.0 / (1.0 + x * x), 0.0
    if code == op.SINH or code == op.COSH:
        return math.cosh(x) if code == op.SINH else math.sinh(x), 0.0
    if code == op.ATAN2:
        return y / (x * x + y * y), -x / (x * x + y * y)
    if code == op.EXPT:
        return y * math.pow(x, y - 1.0), value * math.log(x) if x > 0 else 0.0
    return 0.0, 0.0


@inlined
def _back(code: int, v: Any, a: Any, b: Any, c: Any, d: Any, g: Any, n: Any) -> None:
    """Pass the adjoint of `d` to its operands. A value's adjoint is `g` further along in `v`."""
    ga, gb, gd, spare = g + a, g + b, g + d, g + g
    if code == op.ADD or code == op.SUBTRACT:
        sign = 1.0 if code == op.ADD else -1.0
        for i in range(n):
            v[ga + i] += v[gd + i]
        for i in range(n):
            v[gb + i] += sign * v[gd + i]
    elif code == op.MULTIPLY or code == op.SQUARE:
        other, second = (b, gb) if code == op.MULTIPLY else (a, ga)
        for i in range(n):
            v[ga + i] += v[gd + i] * v[other + i]
        for i in range(n):
            v[second + i] += v[gd + i] * v[a + i]
    elif code == op.PROTECTED or code == op.DIVIDE:
        for i in range(n):
            share = v[gd + i] / v[b + i]
            v[spare + i] = 0.0 if v[b + i] == 0.0 else share
        for i in range(n):
            v[ga + i] += v[spare + i]
        for i in range(n):
            v[gb + i] -= 0.0 if v[spare + i] == 0.0 else v[spare + i] * v[d + i]
    elif code == op.EXP:
        for i in range(n):
            v[ga + i] += v[gd + i] * v[d + i]
    elif op.SQRT <= code <= op.SAFE_LOG:
        root = code <= op.SAFE_SQRT
        for i in range(n):
            share = v[gd + i] * (0.5 * v[d + i] if root else 1.0) / v[a + i]
            v[ga + i] += 0.0 if v[a + i] == 0.0 else share
    elif code == op.SIN or code == op.COS:
        sign = 1.0 if code == op.SIN else -1.0
        for i in range(n):
            v[ga + i] += sign * v[gd + i] * v[spare + i]
    elif code == op.SELECT:
        for i in range(n):
            v[(gb if v[a + i] != 0.0 else g + c) + i] += v[gd + i]
    else:
        for i in range(n):
            first, second_slope = _slopes(code, v[a + i], v[b + i], v[d + i])
            v[ga + i] += v[gd + i] * first
            v[gb + i] += v[gd + i] * second_slope


@compiled
def differentiate(code: Any, v: Any, constants: Any, x: Any, values: Any, slopes: Any) -> None:
    """Fill `values` with a row for each output, and `slopes` with one for each leading constant.

    Instruction k writes slot k. Its last column says whether it depends on a constant being fitted;
    for an output, it is the output's number. `v` has two slots an instruction, and one more.
    """
    count, width = len(code), uint64(STRIDE)
    g = uint64(count) * width
    for first in range(0, x.shape[1], TILE):
        start, n = uint64(first), uint64(min(TILE, x.shape[1] - first))
        # Forward, and then back. One call of `execute` serves both, to halve the time to compile.
        for turn in range(2 * count if len(slopes) else count):
            at = turn if turn < count else 2 * count - 1 - turn
            operation, operand = code[at, 0], uint64(code[at, 1])
            a, b, c = operand * width, uint64(code[at, 2]) * width, uint64(code[at, 3]) * width
            d, backward = uint64(at) * width, turn >= count
            if operation < op.CONSTANT:
                wave = backward and code[at, 4] and (operation == op.SIN or operation == op.COS)
                if wave or not backward:
                    todo = op.SIN + op.COS - operation if wave else operation
                    execute(todo, v, a, b, c, g + g if wave else d, n)
                if backward and code[at, 4]:
                    _back(operation, v, a, b, c, d, g, n)
            elif operation == op.OUTPUT:
                number = uint64(code[at, 4])
                for i in range(n):
                    values[number, start + i] = v[a + i]
                    v[g + a + i] = 1.0
            elif backward:
                if code[at, 4]:
                    for i in range(n):
                        slopes[operand, start + i] = v[g + d + i]
            elif operation == op.CONSTANT:
                value = constants[operand]
                for i in range(n):
                    v[d + i] = value
            else:
                for i in range(n):
                    v[d + i] = x[operand, start + i]
            if not backward:
                for i in range(n):
                    v[g + d + i] = 0.0
