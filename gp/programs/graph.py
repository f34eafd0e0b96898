"""A population as one directed acyclic graph, with a row for each distinct subtree.

Nodes remember their rows, so adding a child costs only the path that was rebuilt. Equal rows mean
equal programs, which is how duplicates are found. Rows come after the rows of their operands.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from gp.programs.program import Program
from sexpr.values.data import Value
from sexpr.values.equality import equal_key

FEWEST_CELLS_TO_CLEAR = 300_000
_SPREAD = 0x3C6EF35F  # more than any row, and odd


class Graph:
    def __init__(self) -> None:
        self.limit = FEWEST_CELLS_TO_CLEAR
        self.clear()

    def clear(self) -> None:
        self.mark = object()
        # A row's number is its offset in `cells`, which hold the primitive's code and then the
        # operands' rows, or for a constant, its position in `constants`.
        self.cells: list[int] = []
        self.constants: list[Value] = []
        self.rows: dict[Hashable, int] = {}
        self.short: dict[int, dict[int, int]] = defaultdict(dict)  # calls of up to three, by code
        self._packed: Any = None
        self._copied = 0

    def tidy(self, living: list[Program]) -> None:
        """Forget the dead, once they far outnumber the living."""
        if len(self.cells) > self.limit:
            self.clear()
            self.add_all(living)
            self.limit = max(FEWEST_CELLS_TO_CLEAR, 8 * len(self.cells))

    def add_all(self, programs: list[Program]) -> list[int]:
        mark, add = self.mark, self.add
        return [program.index if program.mark is mark else add(program) for program in programs]

    def add(self, node: Program) -> int:
        mark, args, cells = self.mark, node.args, self.cells
        if len(args) == 2:
            a, b = args
            left = a.index if a.mark is mark else self.add(a)
            right = b.index if b.mark is mark else self.add(b)
            code, fresh = node.op.code, len(cells)
            # An integer hashes faster than a tuple, and the garbage collector needn't visit it.
            node.index = row = self.short[code].setdefault(left * _SPREAD + right, fresh)
            if row == fresh:
                cells += (code, left, right)
        elif len(args) == 1:
            only = args[0].index if args[0].mark is mark else self.add(args[0])
            code, fresh = node.op.code, len(cells)
            node.index = row = self.short[code].setdefault(only, fresh)
            if row == fresh:
                cells += (code, only)
        elif len(args) == 3:
            a, b, c = args
            left = a.index if a.mark is mark else self.add(a)
            middle = b.index if b.mark is mark else self.add(b)
            right = c.index if c.mark is mark else self.add(c)
            code, fresh = node.op.code, len(cells)
            number = (left * _SPREAD + middle) * _SPREAD + right
            node.index = row = self.short[code].setdefault(number, fresh)
            if row == fresh:
                cells += (code, left, middle, right)
        elif node.op.kind == "constant":
            return self._add_constant(node)
        else:
            key = (node.op.code, *[x.index if x.mark is mark else self.add(x) for x in args])
            fresh = len(cells)
            node.index = row = self.rows.setdefault(key, fresh)
            if row == fresh:
                cells += key
        node.mark = mark
        return row

    def _add_constant(self, node: Program) -> int:
        fresh = len(self.cells)
        node.index = self.rows.setdefault((node.op.result, equal_key(node.value)), fresh)
        if node.index == fresh:
            self.cells += (node.op.code, len(self.constants))
            self.constants.append(node.value)
        node.mark = self.mark
        return node.index

    def packed(self) -> Any:
        """`cells` as a NumPy array, for compiled code."""
        import numpy as np

        done, count = self._copied, len(self.cells)
        if self._packed is None or count > len(self._packed):
            self._packed, done = np.empty(count + self.limit, np.int64), 0
        struct.pack_into(f"{count - done}q", self._packed, 8 * done, *self.cells[done:])
        self._copied = count
        return self._packed[:count]
