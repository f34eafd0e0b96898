"""Budgets for sandboxed code. They are counted, never timed.

A step is about one call, or a tenth of a microsecond of bulk work. A cell is eight bytes, counted
when allocated and never refunded.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from sexpr.values.data import Value
from sexpr.values.errors import Exhausted


class Budget(NamedTuple):
    steps: int = 10_000_000
    depth: int = 20_000
    cells: int = 20_000_000


class Meter:
    """What is left of a budget during one entry into a sandbox."""

    __slots__ = ("cells", "depth", "lent", "protected", "steps")

    def __init__(self, budget: Budget, lent: Sequence[Value]) -> None:
        self.steps, self.depth, self.cells = budget
        self.lent = lent
        self.protected: dict[int, Any] | None = None  # all that `lent` reaches, once needed

    def charge(self, steps: int, cells: int = 0) -> None:
        self.steps -= steps
        self.cells -= cells
        if self.steps < 0 or self.cells < 0:
            self.stop()

    def stop(self) -> None:
        raise Exhausted("allocation" if self.cells < 0 else "step" if self.steps < 0 else "depth")
