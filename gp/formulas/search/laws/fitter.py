"""From any formula to a law: its shape made plain, its constants fitted, and its length known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gp.fitness.constants import Tape, with_constants
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.length import Symbols, digits, misfit, uncertainty
from gp.formulas.algebra.noise import relative_factors
from gp.formulas.algebra.poles import Pole, tolerated
from gp.formulas.search.laws.archive import Archive, Law
from gp.formulas.search.laws.shapes import Shapes
from gp.formulas.search.laws.solver import solve
from gp.programs.program import Program


class Shape(NamedTuple):
    program: Program  # with no redundant constant
    terms: list[Program]  # whose coefficients can be solved for; none, if it is no such sum


class Solution(NamedTuple):
    error: float
    tape: Tape
    coefficients: Floats
    constants: Floats
    influences: Floats

    def in_preorder(self) -> Floats:
        """Each coefficient comes before the constants of its term."""
        places = np.argsort([*range(len(self.coefficients)), *self.tape.owners], kind="stable")
        return np.concatenate([self.coefficients, self.constants])[places]


class LawFitter:
    """Its arrays are padded as the kernel needs, with rows that have no weight."""

    def __init__(self, dataset: Dataset, losses: Sequence[str], largest: int) -> None:
        self.dataset = dataset
        self.losses = losses
        self.largest = largest
        self.shapes = Shapes(dataset)
        self.symbols = Symbols(dataset.primitives)
        self.targets = self._padded(dataset.data.targets)
        self.roots = {}  # of the rows' weights, under each loss
        for loss in losses:
            relative = loss == "relative"
            factors = relative_factors(dataset.data.targets, dataset.shares) if relative else 1.0
            self.roots[loss] = self._padded(dataset.tuner.roots * factors)

    def _padded(self, values: Floats) -> Floats:
        padded = np.zeros(self.dataset.tuner.inputs.shape[1])
        padded[: len(values)] = values
        return padded

    def values(self, program: Program) -> Floats:
        return self._padded(self.dataset.tuner.values([program])[0])

    def plain(self, program: Program) -> Shape:
        terms = [self.shapes.bare(term) for term in self.shapes.terms(program)]
        return Shape(self.shapes.weighted(terms), terms)

    def pole(self, program: Program) -> Pole:
        return self.dataset.poles_and_cusps.of(program)

    def _shape(self, program: Program) -> Shape | None:
        try:
            shape = self.plain(program)
        except (ArithmeticError, ValueError):
            return None
        return shape if shape.program.size <= self.largest else None

    def solved(
        self,
        shape: Shape,
        targets: Floats,
        roots: Floats,
        absolute: bool = False,
        needed: float = math.inf,
    ) -> Solution:
        """The fit may be given up early if it seems unable to reach the error that is `needed`."""
        tuner, count = self.dataset.tuner, len(shape.terms)
        tape = tuner.tape(shape.terms or [shape.program])
        constants = np.concatenate([tape.start, tape.fixed])
        coefficients, influences = np.empty(count), np.empty(count + len(tape.start))
        error = solve(
            tape.code,
            tuner.slots_for(tape),
            constants,
            np.array(tape.owners, np.int64),
            tuner.inputs,
            targets,
            roots,
            absolute,
            tuning.ITERATIONS if count else tuning.FORM_ITERATIONS,
            math.inf if absolute else needed,
            coefficients,
            influences,
        )
        return Solution(error, tape, coefficients, constants, influences)

    def _program(self, shape: Shape, solution: Solution) -> Program:
        return with_constants([shape.program], solution.in_preorder(), self.dataset.primitives)[0]

    def roughly(self, program: Program, targets: Floats, roots: Floats) -> Program | None:
        """Fitted to other targets, and not judged."""
        if (shape := self._shape(program)) is None:
            return None
        solution = self.solved(shape, targets, roots)
        return self._program(shape, solution) if solution.error < math.inf else None

    def fitted(self, program: Program, loss: str, archive: Archive) -> Law | None:
        """None if it is unsound, or has no place in the `archive`."""
        if (shape := self._shape(program)) is None:
            return None
        rows, bar = self.dataset.evidence, archive.bar(loss, shape.program.size)
        symbols = self.symbols.length(shape.program)
        needed = math.exp(min(2 * (bar - symbols) / rows, 700))
        solution = self.solved(shape, self.targets, self.roots[loss], loss == "mae", needed)
        if not solution.error < math.inf:
            return None
        error, influences = solution.error + self.dataset.exact, solution.influences.tolist()
        doubt = uncertainty(error, rows, len(influences))
        length = symbols + digits(influences, doubt) + misfit(error, rows, len(influences))
        if not length < bar:
            return None
        program = self._program(shape, solution)
        is_sound = self.pole(program) <= tolerated(error)
        return Law(length, error, loss, program) if is_sound else None
