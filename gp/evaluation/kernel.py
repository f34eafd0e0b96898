"""The vector kernel: a population's instructions, from `schedule`, run over the rows in tiles.

Each distinct subtree is computed once a tile, into a slot that is reused after its last use, so the
working set stays in cache. Booleans are 1.0 and 0.0. The plain twin is `arrays`.
"""

from __future__ import annotations

from typing import Any

from numpy import uint64

from gp.evaluation import instructions as op
from gp.evaluation.loops import execute
from gp.native.jit import compiled, summing

TILE = 256
LANES = 32  # row counts are padded to a multiple of this, so no loop has a scalar remainder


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
                execute(operation, v, (a, b, c, d), n)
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
