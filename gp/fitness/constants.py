"""Fitting a program's constants by Levenberg and Marquardt's method."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gp.evaluation import instructions
from gp.evaluation.gradient import STRIDE, differentiate
from gp.evaluation.lowering import Routines
from gp.evaluation.vectorised import aligned, as_float, padded
from gp.fitness.linear import solve
from gp.fitness.rows import Data, Floats
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Primitive, Program, call, leaf, nodes

Linearise = Callable[[Floats], tuple[Floats, Floats]]  # constants to residuals and their slopes
_Step = tuple[int, tuple[int, ...], float]


def is_adjustable(node: Program) -> bool:
    return type(node.value) is float


class Tape(NamedTuple):
    """Programs as instructions. Their own constants come first, in preorder, then the routines'."""

    code: Any
    start: Floats
    fixed: Floats
    owners: list[int]  # the program that each constant is in
    outputs: int


def with_constants(
    programs: Sequence[Program], values: Floats, primitives: PrimitiveSet
) -> list[Program]:
    remaining = iter(values.tolist())

    def rebuild(node: Program) -> Program:
        if is_adjustable(node):
            value = next(remaining)
            own = node.op.name is None
            return leaf(node.op, value) if own else primitives.constant(value, node.op.result)
        return call(node.op, (*[rebuild(arg) for arg in node.args],)) if node.args else node

    return [rebuild(program) for program in programs]


def descend(linearise: Linearise, start: Floats, iterations: int, floor: float = 0.0) -> Floats:
    """Constants with a smaller sum of squared residuals, or `start`."""
    best, damping = start, 1e-3
    residuals, slopes = linearise(start)
    error = residuals @ residuals
    for _ in range(iterations):
        gram = slopes @ slopes.T
        scale = np.sqrt(gram.diagonal()) + 1e-300
        if not error > floor or not np.isfinite(scale).all():
            break
        gram = gram / scale / scale[:, None]
        gram.flat[:: len(gram) + 1] += damping
        trial = best + solve(gram, slopes @ residuals / scale) / scale
        found = linearise(trial)
        trial_error = found[0] @ found[0]
        if not trial_error < error:
            damping *= 30
            continue
        settled = trial_error > error * (1 - 1e-4) and damping < 0.1
        best, (residuals, slopes), error = trial, found, trial_error
        damping = max(damping / 30, 1e-13)
        if settled:
            break
    return best


class Tuner:
    """`absolute` fits the sum of absolute errors, by reweighting, and not of squared ones."""

    def __init__(self, routines: Routines, data: Data, absolute: bool = False) -> None:
        self.routines = routines
        self.data = data
        self.absolute = absolute
        self.rows = len(data.targets)
        self.inputs = padded(data.inputs if len(data.inputs) else np.zeros((1, self.rows)))
        self.columns = {name: at for at, name in enumerate(routines.primitives.variables)}
        self.spread = spread(data.targets, data.weights) or 1.0
        self.roots = np.sqrt(data.weights / data.weights.sum()) / self.spread
        self.slots = aligned(0)
        self._steps: dict[Primitive, tuple[list[_Step], int]] = {}

    def _lowered(self, op: Primitive) -> tuple[list[_Step], int]:
        """The primitive's routine, with a code for each operation, and where its result is."""
        routine = self.routines.routine(op)
        steps = [(instructions.CODES[s.operation], s.operands, s.value) for s in routine.steps]
        self._steps[op] = steps, routine.result
        return self._steps[op]

    def slots_for(self, tape: Tape) -> Floats:
        """Room for `differentiate` to work in."""
        if len(self.slots) < (2 * len(tape.code) + 1) * STRIDE:
            self.slots = aligned((4 * len(tape.code) + 1) * STRIDE)
        return self.slots

    def tape(self, programs: Sequence[Program]) -> Tape:
        code: list[list[int]] = []
        start: list[float] = []
        fixed: list[tuple[int, float]] = []
        owners: list[int] = []

        def emit(node: Program) -> int:
            op = node.op
            if op.kind == "call":
                local = [emit(arg) for arg in node.args]
                steps, result = self._steps.get(op) or self._lowered(op)
                for operation, operands, value in steps:
                    instruction = [operation, 0, 0, 0, 0]
                    for place, position in enumerate(operands, 1):
                        slot = instruction[place] = local[position]
                        instruction[4] |= code[slot][4]
                    if not operands:
                        fixed.append((len(code), value))
                    local.append(len(code))
                    code.append(instruction)
                return local[result]
            if op.kind == "variable":
                code.append([instructions.INPUT, self.columns[node.value], 0, 0, 0])
            elif is_adjustable(node):
                code.append([instructions.CONSTANT, len(start), 0, 0, 1])
                start.append(node.value)
            else:
                fixed.append((len(code), as_float(node.value)))
                code.append([instructions.CONSTANT, 0, 0, 0, 0])
            return len(code) - 1

        for number, program in enumerate(programs):
            code.append([instructions.OUTPUT, emit(program), 0, 0, number])
            owners += [number] * (len(start) - len(owners))
        for position, (at, _) in enumerate(fixed):
            code[at][1] = len(start) + position
        others = np.array([value for _, value in fixed])
        return Tape(np.array(code, np.int32), np.array(start), others, owners, len(programs))

    def evaluate(self, tape: Tape, constants: Floats, slopes: bool = True) -> tuple[Floats, Floats]:
        values = np.empty((tape.outputs, self.inputs.shape[1]))
        derivatives = np.empty((len(constants) if slopes else 0, self.inputs.shape[1]))
        pool = np.concatenate([constants, tape.fixed])
        differentiate(tape.code, self.slots_for(tape), pool, self.inputs, values, derivatives)
        return values[:, : self.rows], derivatives[:, : self.rows]

    def values(self, programs: Sequence[Program]) -> Floats:
        if not programs:
            return np.empty((0, self.rows))
        tape = self.tape(programs)
        return self.evaluate(tape, tape.start, slopes=False)[0]

    def reweighted(self, values: Floats) -> Floats:
        """Roots of weights under which squared errors near these values count as absolute ones."""
        gaps = np.abs(self.data.targets - values) / self.spread
        roots: Floats = self.roots / np.sqrt(
            np.maximum(gaps, max(1e-3 * float(np.median(gaps)), 1e-12))
        )
        return roots

    def fit(
        self,
        tape: Tape,
        start: Floats,
        iterations: int = 12,
        free: Any = slice(None),
        hurry: Callable[[], bool] = bool,
    ) -> Floats:
        """All the constants of a one-program tape, with those that are `free` fitted."""
        constants, roots = start.copy(), self.roots

        def linearise(trial: Floats) -> tuple[Floats, Floats]:
            constants[free] = trial
            values, slopes = self.evaluate(tape, constants)
            return (self.data.targets - values[0]) * roots, slopes[free] * roots

        if not len(start[free]) or hurry():
            return constants
        with np.errstate(all="ignore"):
            if not self.absolute:
                constants[free] = descend(linearise, start[free].copy(), iterations, 1e-31)
                return constants
            for _ in range(iterations):
                before = constants.copy()
                roots = self.reweighted(self.evaluate(tape, before, slopes=False)[0][0])
                constants[free] = descend(linearise, before[free].copy(), 2, 1e-31)
                constants[:] = self._carried_on(tape, before, constants)
                if hurry():
                    break
            is_better = self._absolute_error(tape, constants) < self._absolute_error(tape, start)
        return constants if is_better else start.copy()

    def _absolute_error(self, tape: Tape, constants: Floats) -> float:
        values = self.evaluate(tape, constants, slopes=False)[0][0]
        gaps = np.abs(self.data.targets - values) / self.spread
        return float(np.average(gaps, weights=self.data.weights))

    def _carried_on(self, tape: Tape, before: Floats, after: Floats) -> Floats:
        """The step, doubled for as long as that cuts the absolute errors.

        A row that is fitted closely gets a large weight, which makes steps far too short.
        """
        least = self._absolute_error(tape, after)
        while (error := self._absolute_error(tape, further := after + (after - before))) < least:
            after, least = further, error
        return after

    def tune(
        self,
        program: Program,
        scaled: bool = False,
        iterations: int = 12,
        hurry: Callable[[], bool] = bool,
    ) -> Program:
        """`scaled` fits it as it will be once the best line has been laid over it."""
        if scaled:
            roots = self.roots
            level = roots[None, :] / np.linalg.norm(roots)
            return self.tune_terms([program], level, self.data.targets * roots, roots, iterations)[
                0
            ]
        tape = self.tape([program])
        constants = self.fit(tape, tape.start, iterations, hurry=hurry)
        return with_constants([program], constants, self.routines.primitives)[0]

    def tune_terms(
        self,
        terms: Sequence[Program],
        others: Floats,
        targets: Floats,
        roots: Floats,
        iterations: int,
    ) -> list[Program]:
        """Fit the constants inside `terms`, given that they get least-squares coefficients beside
        the orthonormal rows `others` (variable projection). `targets` are already weighted."""
        tape = self.tape(terms)
        if not len(tape.start):
            return list(terms)
        targets = targets - (others @ targets) @ others

        def linearise(constants: Floats) -> tuple[Floats, Floats]:
            rows = np.vstack(self.evaluate(tape, constants))
            rows *= roots
            rows -= (rows @ others.T) @ others
            values, slopes = rows[: tape.outputs], rows[tape.outputs :]
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
            values /= lengths
            if tape.outputs == 1:
                duals: Any = values
            elif np.isfinite(values).all():
                duals = solve(values @ values.T + 1e-13 * np.eye(tape.outputs), values)
            else:
                return targets * np.nan, slopes
            coefficients = duals @ targets
            slopes *= (coefficients[:, None] / lengths)[tape.owners]
            before = np.einsum("ij,ij->i", slopes, slopes)
            slopes -= (slopes @ values.T) @ duals
            slopes[np.einsum("ij,ij->i", slopes, slopes) < 1e-18 * before] = 0  # it only rescales
            return targets - coefficients @ values, slopes

        with np.errstate(all="ignore"):
            return with_constants(
                terms, descend(linearise, tape.start, iterations), self.routines.primitives
            )


def is_finite(program: Program) -> bool:
    """Whether its constants are. A slope between 1e-300 and 1e300 is not."""
    return all(math.isfinite(node.value) for node in nodes(program) if is_adjustable(node))


def exponent_of(values: Floats) -> int:
    """The power of two that brings the largest near 1. Scaling by it changes no digit."""
    return math.frexp(float(np.abs(values).max()))[1]


def spread(values: Floats, weights: Floats) -> float:
    """The standard deviation, without overflow or underflow."""
    exponent = exponent_of(values)
    values = np.ldexp(values, -exponent)
    centred = values - np.average(values, weights=weights)
    largest = float(np.abs(centred).max())
    if not largest:
        return 0.0
    unit = largest * np.sqrt(np.average((centred / largest) ** 2, weights=weights))
    return float(np.ldexp(unit, exponent))
