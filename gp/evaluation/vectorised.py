"""Drives the vector kernel: packs the routines and the data for it, and keeps its working memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.evaluation import instructions, kernel
from gp.evaluation.kernel import LANES, TILE
from gp.evaluation.lowering import Routines
from gp.programs.graph import Graph
from gp.programs.program import Program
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
    def __init__(self, routines: Routines, graph: Graph, inputs: Floats) -> None:
        self.routines = routines
        self.graph = graph
        self.rows = inputs.shape[1]
        self.inputs = padded(inputs if len(inputs) else np.zeros((1, self.rows)))
        self.stride = (
            min(TILE, self.inputs.shape[1]) + 8
        )  # off a power of two, for the cache's sake
        self.slots = aligned(0)
        self.table = np.empty((0, 4), np.int64)
        self.mark: object = None

    def _pack_routines(self) -> None:
        primitives, table, steps = self.routines.primitives, [], list[Any]()
        self.shared: list[float] = []
        for primitive in primitives.all:
            if primitive.kind != "call":
                column = (
                    primitives.variables.index(primitive.name)
                    if primitive.kind == "variable"
                    else 0
                )
                table.append((-1 if primitive.kind == "variable" else -2, 0, 0, column))
                continue
            routine = self.routines.routine(primitive)
            table.append(
                (routine.arity, len(steps), len(steps) + len(routine.steps), routine.result)
            )
            for operation, operands, value in routine.steps:
                code = instructions.CODES[operation]
                steps.append((code, *(*operands, -1, -1, -1)[:3], len(self.shared)))
                self.shared += [value] * (code == instructions.CONSTANT)
        self.table = np.array(table, np.int64)
        self.steps = np.array(steps, np.int64).reshape(-1, 5)
        self.mark = None

    def _run(self, programs: list[Program], y: Floats, w: Floats, mode: int, out: Floats) -> None:
        graph = self.graph
        roots = np.array(graph.add_all(programs), np.int64)
        if len(self.table) != len(self.routines.primitives.all):
            self._pack_routines()
        if self.mark is not graph.mark:
            self.mark, self.constants = graph.mark, np.array(self.shared)
        if fresh := graph.constants[len(self.constants) - len(self.shared) :]:
            self.constants = np.append(self.constants, [as_float(value) for value in fresh])
        code, slots = kernel.schedule(
            graph.packed(), len(graph.cells), roots, self.table, self.steps, len(self.shared)
        )
        if slots * self.stride > len(self.slots):
            self.slots = aligned(2 * slots * self.stride)
        rows, chunk = self.inputs.shape[1], TILE * (1 + WORK_BETWEEN_SIGNALS // (TILE * len(code)))
        for begin in range(0, rows, chunk):
            end = min(begin + chunk, rows)
            kernel.run(
                code,
                self.slots,
                self.stride,
                self.constants,
                self.inputs,
                y,
                w,
                begin,
                end,
                mode,
                out,
            )

    def errors(self, programs: list[Program], y: Floats, w: Floats, squared: bool) -> Floats:
        """Each program's weighted sum of errors. `y` and `w` must be padded."""
        out = np.zeros((len(programs), 1))
        mode = instructions.SQUARED_ERROR if squared else instructions.ABSOLUTE_ERROR
        self._run(programs, y, w, mode, out)
        return out[:, 0]

    def values(self, programs: list[Program]) -> Floats:
        out = np.empty((len(programs), self.inputs.shape[1]))
        self._run(programs, self.inputs[0], self.inputs[0], instructions.VALUES, out)
        return out[:, : self.rows]
