"""The best few shapes of each size, under each kind of noise."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gp.formulas import tuning
from gp.programs.program import Program, nodes


class Law(NamedTuple):
    """A formula whose constants have been fitted under `loss`."""

    length: float
    error: float  # relative to the target's spread
    loss: str
    program: Program


def by_length(law: Law) -> float:
    return law.length


def shape_of(program: Program) -> list[int]:
    return [node.op.code for node in nodes(program)]


class Archive:
    def __init__(self, laws: Iterable[Law] = (), depth: int = 0) -> None:
        """`laws` are those of another archive."""
        self.depth = depth or tuning.SHAPES_KEPT
        self.cells: dict[tuple[str, int], list[Law]] = {}  # each with the shortest first
        for law in laws:
            self.cells.setdefault((law.loss, law.program.size), []).append(law)

    def __iter__(self) -> Iterator[Law]:
        for key in sorted(self.cells):
            yield from self.cells[key]

    def bar(self, loss: str, size: int) -> float:
        """The length that a newcomer must be under."""
        cell = self.cells.get((loss, size), ())
        return cell[-1].length if len(cell) == self.depth else math.inf

    def add(self, law: Law) -> None:
        if not law.length < self.bar(law.loss, law.program.size):
            return
        cell, shape = self.cells.setdefault((law.loss, law.program.size), []), shape_of(law.program)
        for at, other in enumerate(cell):
            # With the same error, it is most likely the same function in another spelling.
            if math.isclose(other.error, law.error, rel_tol=1e-3) or shape == shape_of(
                other.program
            ):
                if other.length <= law.length:
                    return
                del cell[at]
                break
        cell.append(law)
        cell.sort(key=by_length)
        del cell[self.depth :]
