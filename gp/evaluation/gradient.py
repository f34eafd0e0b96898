"""Programs' values, and their derivatives by each constant, in one pass forward and one back."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import uint64

from gp.evaluation import instructions as op
from gp.evaluation.kernel import TILE
from gp.evaluation.loops import execute, pass_back
from gp.evaluation.operations import OPERATIONS
from gp.native.jit import compiled

STRIDE = TILE + 8
_PARTNERS = np.array([op.CODES.get(operation.partner, -1) for operation in OPERATIONS.values()])


@compiled
def differentiate(code: Any, v: Any, constants: Any, x: Any, values: Any, slopes: Any) -> None:
    """Fill `values` with a row for each output, and `slopes` with one for each leading constant.

    Instruction k writes slot k. Its last column says whether it depends on a constant being fitted;
    for an output, it is the output's number. `v` has two slots an instruction, and one more.
    """
    count, width = len(code), uint64(STRIDE)
    g = uint64(count) * width  # how far along in `v` a value's adjoint is
    spare = g + g
    for first in range(0, x.shape[1], TILE):
        start, n = uint64(first), uint64(min(TILE, x.shape[1] - first))
        # Forward, and then back. One call of `execute` serves both, to save time in compiling.
        for turn in range(2 * count if len(slopes) else count):
            at = turn if turn < count else 2 * count - 1 - turn
            operation, operand = code[at, 0], uint64(code[at, 1])
            a, b, c = operand * width, uint64(code[at, 2]) * width, uint64(code[at, 3]) * width
            d, backward = uint64(at) * width, turn >= count
            if operation < op.CONSTANT:
                live = backward and code[at, 4] != 0
                todo = _PARTNERS[operation] if backward else operation
                if todo >= 0 and (live or not backward):
                    execute(todo, v, (a, b, c, spare if backward else d), n)
                for position in range(3 if live else 0):
                    source = code[at, 1 + position]
                    if code[source, 4]:
                        target = g + uint64(source) * width
                        offsets = a, b, c, d, spare, g + d, target
                        pass_back(3 * operation + position, v, offsets, n)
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
