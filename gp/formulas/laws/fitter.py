"""From any formula to a law: its shape made plain, its constants fitted, and its length known."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gp.evaluation.intervals import POLE
from gp.fitness.constants import with_constants
from gp.formulas import tuning
from gp.formulas.dataset import Dataset
from gp.formulas.laws.archive import Archive, Law
from gp.formulas.laws.shapes import Shapes
from gp.formulas.laws.solver import solve
from gp.formulas.length import Symbols, digits, misfit, uncertainty
from gp.formulas.noise import relative_factors
from gp.programs.program import Program


class LawFitter:
    def __init__(self, dataset: Dataset, losses: Sequence[str], largest: int) -> None:
        self.dataset = dataset
        self.losses = losses
        self.largest = largest
        self.shapes = Shapes(dataset)
        self.symbols = Symbols(dataset.primitives)
        tuner, targets = dataset.tuner, dataset.data.targets
        padding = 0, tuner.inputs.shape[1] - tuner.rows
        self.targets = np.pad(targets, padding)
        self.roots = {}
        for loss in losses:
            factors = relative_factors(targets, dataset.shares) if loss == "relative" else 1.0
            self.roots[loss] = np.pad(tuner.roots * factors, padding)

    def plain(self, program: Program) -> tuple[Program, list[Program]]:
        """With no redundant constant; and its terms, whose coefficients can be solved for."""
        shapes = self.shapes
        terms = [shapes.bare(term) for term in shapes.terms(program)]
        return shapes.weighted(terms), terms

    def is_smooth(self, program: Program) -> bool:
        return self.dataset.smooth_ranges.value(program) is not POLE

    def fitted(self, program: Program, loss: str, archive: Archive) -> Law | None:
        """None if it is unsound, or has no place in the `archive`."""
        dataset, tuner = self.dataset, self.dataset.tuner
        try:
            shape, terms = self.plain(program)
        except (ArithmeticError, ValueError):
            return None
        if shape.size > self.largest:
            return None
        tape = tuner.tape(terms or [shape])
        constants = np.concatenate([tape.start, tape.fixed])
        coefficients, influences = np.empty(len(terms)), np.empty(len(terms) + len(tape.start))
        symbols, bar = self.symbols.length(shape), archive.bar(loss, shape.size)
        room = (bar - symbols - len(influences) * tuning.LEAST_DIGITS) / dataset.evidence
        error = 1e4 * dataset.floor + solve(
            tape.code,
            tuner.slots_for(tape),
            constants,
            np.array(tape.owners, np.int64),
            tuner.inputs,
            self.targets,
            self.roots[loss],
            loss == "mae",
            tuning.ITERATIONS * (1 if terms else 3),
            math.inf if loss == "mae" else math.exp(min(2 * room, 700)),
            coefficients,
            influences,
        )
        if not error < math.inf:
            return None
        fit = error, dataset.evidence, len(influences)
        length = symbols + misfit(*fit) + digits(influences.tolist(), uncertainty(*fit))
        if not length < bar:
            return None
        # In preorder, each coefficient comes before the constants of its term.
        places = np.argsort([*range(len(terms)), *tape.owners], kind="stable")
        values = np.concatenate([coefficients, constants])[places]
        [program] = with_constants([shape], values, dataset.primitives)
        return Law(length, error, loss, program) if self.is_smooth(program) else None
