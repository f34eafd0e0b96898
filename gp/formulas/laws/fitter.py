"""From any formula to a law: its shape made plain, its constants fitted, and its length known."""

from __future__ import annotations

import math

import numpy as np

from gp.evaluation.gradient import STRIDE
from gp.evaluation.intervals import POLE
from gp.evaluation.vectorised import aligned
from gp.fitness.constants import with_constants
from gp.formulas import tuning
from gp.formulas.dataset import Dataset
from gp.formulas.laws.archive import Archive, Law
from gp.formulas.laws.shapes import Shapes
from gp.formulas.laws.solver import solve
from gp.formulas.length import Symbols, fit_length
from gp.formulas.noise import relative_factors
from gp.programs.program import Program


class LawFitter:
    def __init__(self, dataset: Dataset, losses: list[str], largest: int) -> None:
        self.dataset = dataset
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
        self.slots = aligned(0)

    def fitted(self, program: Program, loss: str, archive: Archive) -> Law | None:
        """None if it is unsound, or has no place in the `archive`."""
        dataset, shapes = self.dataset, self.shapes
        try:
            terms = [shapes.bare(term) for term in shapes.terms(program)]
        except (ArithmeticError, ValueError):
            return None
        shape = shapes.weighted(terms, [1.0] * len(terms))
        if shape.size > self.largest:
            return None
        tape = dataset.tuner.tape(terms)
        if len(self.slots) < (2 * len(tape.code) + 1) * STRIDE:
            self.slots = aligned((4 * len(tape.code) + 1) * STRIDE)
        constants = np.concatenate([tape.start, tape.fixed])
        coefficients, influences = np.empty(len(terms)), np.empty(len(terms) + len(tape.start))
        symbols, bar = self.symbols.length(shape), archive.bar(loss, shape.size)
        room = 2 * (bar - symbols - 2*len(influences)) / dataset.evidence
        error = dataset.slack + solve(
            tape.code,
            self.slots,
            constants,
            np.array(tape.owners, np.int64),
            dataset.tuner.inputs,
            self.targets,
            self.roots[loss],
            loss == "mae",
            tuning.ITERATIONS,
            math.inf if loss == "mae" else math.exp(min(room, 700)),
            coefficients,
            influences,
        )
        if not error < math.inf:
            return None
        length = symbols + fit_length(error, dataset.evidence, influences.tolist())
        if not length < bar:
            return None
        [program] = with_constants(
            [shape], _in_order(shape, tape, coefficients, constants), dataset.primitives
        )
        if dataset.smooth_ranges.value(program) is POLE:
            return None
        return Law(length, error, loss, program)


def _in_order(shape, tape, coefficients, constants):
    values = []
    for term, coefficient in enumerate(coefficients.tolist()):
        values += [
            coefficient,
            *[c for c, owner in zip(constants.tolist(), tape.owners) if owner == term],
        ]
    return np.array(values)
