"""Functions that give the same bits whether Python runs them or numba compiles them.

They keep to numba's subset, take buffers (`array.array`, `memoryview`) and named tuples of them,
allocate nothing, and never let an integer pass 63 bits. So a run can start at once, uncompiled, and
switch at any moment: the clock chooses, and the result can't tell.
"""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

from gp.native.ledger import Ledger
from sexpr.native.cache import entry_name, folders_for, has_entry

P = ParamSpec("P")
R = TypeVar("R")
Buffer: TypeAlias = Any

SECONDS_TO_LOAD, SECONDS_TO_COMPILE = 1.0, 8.0  # numba and its cached code; all, the first time
FUNCTIONS: list[Callable[..., Any]] = []


def portable(function: Callable[P, R]) -> Callable[P, R]:
    FUNCTIONS.append(function)
    return function


def integers(count: int) -> Buffer:
    return array("i", [0]) * count


def floats(count: int) -> Buffer:
    return array("d", [0.0]) * count


def _is_cached(function: Callable[..., Any]) -> bool:
    path = Path(function.__code__.co_filename)
    return has_entry(folders_for(path), entry_name(path, function.__name__))


class Runner:
    """Calls portable functions: uncompiled, until that has cost as much as compiling would."""

    def __init__(self, allowed: bool = True) -> None:
        self.allowed = allowed
        self.compiled = allowed and Ledger.loaded
        self.expected = 0.0  # seconds that the work ahead is sure to take uncompiled
        self.cost: float | None = None

    def insist(self) -> None:
        """numba is being loaded anyway."""
        self.compiled = self.allowed

    def __call__(self, function: Callable[P, R], *arguments: P.args, **_: P.kwargs) -> R:
        ahead = Ledger.uncompiled + self.expected
        if self.allowed and not self.compiled and ahead > SECONDS_TO_LOAD:
            if self.cost is None:
                self.cost = SECONDS_TO_LOAD if _is_cached(function) else SECONDS_TO_COMPILE
            self.compiled = ahead > self.cost
        if self.compiled:
            from gp.native.jit import machine_code

            Ledger.loaded = True
            compiled: Callable[P, R] = machine_code(function, FUNCTIONS)
            return compiled(*arguments, **_)
        start = time.perf_counter()
        result = function(*arguments, **_)
        if self.allowed:
            Ledger.uncompiled += time.perf_counter() - start
        return result

    def take(self, values: Buffer, positions: Buffer) -> Buffer:
        """The `values` at these positions, as a new array."""
        taken = array(values.typecode, [0]) * len(positions)
        self(_take, values, positions, taken)
        return taken


@portable
def _take(values: Buffer, positions: Buffer, taken: Buffer) -> None:
    for at in range(len(positions)):
        taken[at] = values[positions[at]]
