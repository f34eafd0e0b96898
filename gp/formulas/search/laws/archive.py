"""The best few shapes of each size, under each kind of noise."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gp.programs.program import Program

SAME_ERROR = 1e-3  # as a share; laws so close are most likely one function in two spellings


class Law(NamedTuple):
    """A formula whose constants have been fitted under `loss`."""

    length: float
    error: float  # as a share of the target's variance
    loss: str
    program: Program


def by_length(law: Law) -> float:
    return law.length


def _same_shape(a: Program, b: Program) -> bool:
    return a.op is b.op and all(map(_same_shape, a.args, b.args))


class Archive:
    def __init__(self, depth: int, laws: Iterable[Law] = ()) -> None:
        """It keeps `depth` shapes in each cell. `laws` are those of another such archive."""
        self.depth = depth
        self.cells: dict[tuple[str, int], list[Law]] = {}  # each with the shortest first
        for law in laws:
            self.cells.setdefault((law.loss, law.program.size), []).append(law)

    def __iter__(self) -> Iterator[Law]:
        for key in sorted(self.cells):
            yield from self.cells[key]

    def bar(self, loss: str, size: int) -> float:
        """The length that a newcomer must be under."""
        cell = self.cells.get((loss, size), [])
        return cell[-1].length if len(cell) == self.depth else math.inf

    def add(self, law: Law) -> None:
        if not law.length < self.bar(law.loss, law.program.size):
            return
        cell = self.cells.setdefault((law.loss, law.program.size), [])
        for at, other in enumerate(cell):
            same_error = math.isclose(other.error, law.error, rel_tol=SAME_ERROR)
            if same_error or _same_shape(other.program, law.program):
                if other.length <= law.length:
                    return
                del cell[at]
                break
        cell.append(law)
        cell.sort(key=by_length)
        del cell[self.depth :]
