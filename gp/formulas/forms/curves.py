"""A template as a function of its constants: its values on rows, and its slopes by each constant."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.evaluation import instructions
from gp.evaluation.gradient import STRIDE, differentiate
from gp.evaluation.vectorised import aligned, padded
from gp.fitness.rows import Floats
from gp.formulas.models.routines import routine_for
from sexpr.values.context import deep_recursion
from sexpr.values.data import Symbol, Value
from sexpr.values.environment import Environment

Numbers = NDArray[np.intp]  # of constants
PERIODIC = ("sin", "cos", "tan")
_CURVED = 2  # a degree: neither free of the constants in question, nor linear in them


def _degree(operation: str, degrees: Sequence[int]) -> int:
    match operation:
        case "+" | "-" | "negate":
            return max(degrees)
        case "*":
            return min(sum(degrees), _CURVED)
        case "/" | "%" if not degrees[1]:
            return degrees[0]
        case "select" if not degrees[0]:
            return max(degrees)
    return _CURVED if any(degrees) else 0


class Curve:
    """Raises `Unsupported` if the program has no vector form.

    Positions in its routine are those of the constants, then the variables, then the steps.
    """

    def __init__(
        self,
        program: Value,
        constants: Sequence[Symbol],
        variables: Sequence[Symbol],
        environment: Environment,
    ) -> None:
        self.program = program
        self.constants = constants
        self.count = len(constants)
        with deep_recursion():
            self.routine = routine_for([*constants, *variables], program, environment, None)
        self._code, self._literals = self._tape()
        self._slots = aligned((2 * len(self._code) + 1) * STRIDE)

    def _tape(self) -> tuple[Any, Floats]:
        """Instructions for `differentiate`, one for each position, and the numbers in them."""
        variables, literals = self.routine.arity - self.count, list[float]()
        code = [[instructions.CONSTANT, number, 0, 0, 1] for number in range(self.count)]
        code += [[instructions.INPUT, number, 0, 0, 0] for number in range(variables)]
        for operation, operands, value in self.routine.steps:
            if operands:
                live = any(code[operand][4] for operand in operands)
                code.append([instructions.CODES[operation], *(*operands, 0, 0)[:3], live])
            else:
                code.append([instructions.CONSTANT, self.count + len(literals), 0, 0, 0])
                literals.append(value)
        code.append([instructions.OUTPUT, self.routine.result, 0, 0, 0])
        return np.array(code, np.int32), np.array(literals)

    def _is_linear_in(self, numbers: set[int]) -> bool:
        degrees = [int(position in numbers) for position in range(self.routine.arity)]
        for step in self.routine.steps:
            degrees.append(_degree(step.operation, [degrees[at] for at in step.operands]))
        return degrees[self.routine.result] < _CURVED

    @cached_property
    def linear(self) -> Numbers:
        """Constants that can be solved for all at once, given the others."""
        found: set[int] = set()
        for number in range(self.count):
            if self._is_linear_in(found | {number}):
                found.add(number)
        return np.array(sorted(found), np.intp)

    @cached_property
    def nonlinear(self) -> Numbers:
        return np.setdiff1d(np.arange(self.count), self.linear)

    @cached_property
    def sources(self) -> list[frozenset[int]]:
        """For each position, those of the constants and variables that it depends on."""
        found = [frozenset([position]) for position in range(self.routine.arity)]
        for step in self.routine.steps:
            found.append(frozenset[int]().union(*[found[at] for at in step.operands]))
        return found

    @cached_property
    def angles(self) -> list[int]:
        """The positions of the operands of periodic functions, where they hold a constant."""
        operands = [step.operands[0] for step in self.routine.steps if step.operation in PERIODIC]
        return [at for at in operands if min(self.sources[at], default=self.count) < self.count]

    def evaluate(self, constants: Floats, rows: Rows, slopes: bool = True) -> tuple[Floats, Floats]:
        """The values, and if `slopes` is set, a row of slopes for each constant."""
        width = rows.inputs.shape[1]
        values, derivatives = np.empty((1, width)), np.empty((self.count if slopes else 0, width))
        pool = np.concatenate([constants, self._literals])
        differentiate(self._code, self._slots, pool, rows.inputs, values, derivatives)
        derivatives = derivatives[:, : rows.count]
        # At x = 0, 1/(1 + (K/x)^n) is 0 whatever K is, but the chain rule gives 0 times ∞.
        derivatives[~np.isfinite(derivatives)] = 0.0
        return values[0, : rows.count], derivatives

    def bases(self, draws: Floats, rows: Rows) -> tuple[Floats, Floats]:
        """For each row of constants: the values with the linear ones at 0, and the slopes by those."""
        pools = np.hstack([draws, np.tile(self._literals, (len(draws), 1))])
        pools[:, self.linear] = 0.0
        width = rows.inputs.shape[1]
        values = np.empty((len(draws), 1, width))
        slopes = np.empty((len(draws), self.count if len(self.linear) else 0, width))
        for pool, own_values, own_slopes in zip(pools, values, slopes, strict=True):
            differentiate(self._code, self._slots, pool, rows.inputs, own_values, own_slopes)
        return values[:, 0, : rows.count], slopes[:, self.linear, : rows.count]


class Rows:
    """Inputs, a row for each variable, laid out for the kernel."""

    def __init__(self, inputs: Floats) -> None:
        self.count = inputs.shape[1]
        self.inputs = padded(inputs if len(inputs) else np.zeros((1, self.count)))
