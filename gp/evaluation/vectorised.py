"""Drives the vector kernel: packs the data for it, and keeps its working memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.evaluation import instructions, kernel
from gp.evaluation.kernel import LANES, TILE
from gp.evaluation.lowering import Routines
from gp.evaluation.schedule import Scheduler
from gp.native.portable import Buffer
from gp.programs.pool import Pool
from sexpr.values.arithmetic import inexact
from sexpr.values.data import FALSE, TRUE, Value

Floats = NDArray[np.float64]
WORK_BETWEEN_SIGNALS = 400_000_000  # instructions times rows: a tenth of a second or so


def as_float(value: Value) -> float:
    return float(value is TRUE) if value is TRUE or value is FALSE else inexact(value)


def aligned(count: int) -> Floats:
    raw = np.zeros(count + 8)
    return raw[-raw.ctypes.data % 64 // 8 :][:count]


def padded(columns: Floats, mode: Any = "edge") -> Floats:
    extra = -columns.shape[-1] % LANES
    return np.ascontiguousarray(np.pad(columns, [(0, 0)] * (columns.ndim - 1) + [(0, extra)], mode))


class Vectorised:
    def __init__(self, routines: Routines, inputs: Floats) -> None:
        self.scheduler = Scheduler(routines)
        self.rows = inputs.shape[1]
        self.inputs = padded(inputs if len(inputs) else np.zeros((1, self.rows)))
        self.stride = (
            min(TILE, self.inputs.shape[1]) + 8
        )  # off a power of two, for the cache's sake
        self.slots = aligned(0)

    def _run(
        self, pool: Pool, programs: Buffer, y: Floats, w: Floats, mode: int, out: Floats
    ) -> None:
        code, constants, slots = self.scheduler.code(pool, programs)
        if slots * self.stride > len(self.slots):
            self.slots = aligned(2 * slots * self.stride)
        rows, chunk = self.inputs.shape[1], TILE * (1 + WORK_BETWEEN_SIGNALS // (TILE * len(code)))
        for begin in range(0, rows, chunk):
            end = min(begin + chunk, rows)
            kernel.run(
                code,
                self.slots,
                self.stride,
                constants,
                self.inputs,
                y,
                w,
                begin,
                end,
                mode,
                out,
            )

    def errors(self, pool: Pool, programs: Buffer, y: Floats, w: Floats, squared: bool) -> Floats:
        """Each program's weighted sum of errors. `y` and `w` must be padded."""
        out = np.zeros((len(programs), 1))
        mode = instructions.SQUARED_ERROR if squared else instructions.ABSOLUTE_ERROR
        self._run(pool, programs, y, w, mode, out)
        return out[:, 0]

    def values(self, pool: Pool, programs: Buffer) -> Floats:
        out = np.empty((len(programs), self.inputs.shape[1]))
        self._run(pool, programs, self.inputs[0], self.inputs[0], instructions.VALUES, out)
        return out[:, : self.rows]
