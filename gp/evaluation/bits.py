"""Boolean programs on every case at once, 64 cases to a word. The plain twin is `algebras.BITS`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from gp.evaluation import instructions as op
from gp.evaluation.lowering import Routines
from gp.evaluation.schedule import Scheduler
from gp.native.jit import compiled
from gp.native.portable import Buffer
from gp.programs.pool import Pool

TILE = 64  # words


@intrinsic  # type: ignore[untyped-decorator]
def _bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, operands: builder.ctpop(operands[0])


@compiled
def _count_errors(
    code: Any, constants: Any, v: Any, x: Any, wanted: Any, mask: Any, out: Any
) -> None:
    width = uint64(min(TILE, len(wanted)))
    for first in range(0, len(wanted), TILE):
        start = uint64(first)
        for at in range(len(code)):
            operation, operand = code[at, 0], uint64(code[at, 1])
            a, b = operand * width, uint64(code[at, 2]) * width
            c, d = uint64(code[at, 3]) * width, uint64(code[at, 4]) * width
            if operation == op.AND:
                for i in range(width):
                    v[d + i] = v[a + i] & v[b + i]
            elif operation == op.OR:
                for i in range(width):
                    v[d + i] = v[a + i] | v[b + i]
            elif operation == op.NOT:
                for i in range(width):
                    v[d + i] = ~v[a + i]
            elif operation == op.SELECT:
                for i in range(width):
                    v[d + i] = v[c + i] ^ (v[a + i] & (v[b + i] ^ v[c + i]))
            elif operation == op.CONSTANT:
                for i in range(width):
                    v[d + i] = -1 if constants[operand] else 0
            elif operation == op.INPUT:
                for i in range(width):
                    v[d + i] = x[operand, start + i]
            else:
                wrong = 0
                for i in range(width):
                    wrong += _bit_count((v[a + i] ^ wanted[start + i]) & mask)
                out[code[at, 4]] += wrong


class BitKernel:
    def __init__(self, routines: Routines, inputs: Sequence[int], wanted: int, cases: int) -> None:
        self.scheduler = Scheduler(routines)
        words = np.array(
            [
                np.frombuffer(bits.to_bytes(max(cases // 8, 8), "little"), "<i8")
                for bits in (wanted, *inputs)
            ]
        )
        self.wanted, self.inputs = words[0], words[1:]
        self.mask = -1 if cases >= 64 else (1 << cases) - 1

    def errors(self, pool: Pool, rows: Buffer) -> Any:
        """How many cases each program gets wrong."""
        code, out = self.scheduler.code(pool, rows), np.zeros(len(rows))
        slots = np.empty(code.slots * min(TILE, len(self.wanted)), np.int64)
        _count_errors(
            code.instructions, code.constants, slots, self.inputs, self.wanted, self.mask, out
        )
        return out
