"""Searching within a user's form, for what should fill its holes.

The form becomes one primitive, whose operands are its constants, its variables, and a filling for
each hole. So all that works on formulas works on it, and only the fillings are ever bred.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.poles import Pole
from gp.formulas.search.laws.archive import Law
from gp.formulas.search.laws.fitter import LawFitter, Shape
from gp.formulas.search.laws.search import LawSearch, Parents
from gp.formulas.search.mutation import Mutation
from gp.formulas.search.proposals import Proposals
from gp.programs.program import Primitive, Program, call
from sexpr.syntax.reader import read
from sexpr.values.data import Symbol

FORM = Symbol(" form ")  # no column has such a name, since names are trimmed


class Frame(NamedTuple):
    text: str  # the form as it was given
    op: Primitive
    holes: Sequence[Sequence[Symbol]]  # for each of the last operands, the variables it may use
    starts: Sequence[str]  # calls of `op`, with simple fillings and fitted constants

    def programs(self, dataset: Dataset) -> list[Program]:
        return [dataset.primitives.parse(read(text)) for text in self.starts]


def with_operand(program: Program, position: int, operand: Program) -> Program:
    operands = list(program.args)
    operands[position] = operand
    return call(program.op, tuple(operands))


class FramedFitter(LawFitter):
    def __init__(self, dataset: Dataset, losses: Sequence[str], largest: int, frame: Frame) -> None:
        super().__init__(dataset, losses, largest)
        self.frame = frame

    def plain(self, program: Program) -> Shape:
        shapes = self.shapes
        operands = [shapes.program(shapes.terms(x)) if x.args else x for x in program.args]
        return Shape(call(program.op, tuple(operands)), [])

    @cached_property
    def _has_own_pole(self) -> bool:
        return all(LawFitter.pole(self, p) for p in self.frame.programs(self.dataset))

    def pole(self, program: Program) -> Pole:
        parts = program.args if self._has_own_pole else (program,)
        return max(LawFitter.pole(self, part) for part in parts)


class FramedSearch(LawSearch):
    def __init__(self, fitter: FramedFitter) -> None:
        super().__init__(fitter)
        self.frame = fitter.frame

    def starts(self, seeds: Sequence[Program]) -> list[Program]:
        return self.frame.programs(self.dataset)

    def _like(self, filling: Program, before: Program) -> Program:
        """Scaled to the size of what it replaces, so that the form's constants still about suit."""
        sizes = [np.mean(np.abs(self.dataset.samples.value(part))) for part in (before, filling)]
        return self.dataset.builder("*", sizes[0] / sizes[1], filling)

    def variation(self, parents: Parents, random: Random) -> Callable[[Law], Program]:
        def within(hole: int, names: Sequence[Symbol]) -> Mutation:
            variables = [leaf for leaf in self.dataset.variables if leaf.value in names]
            proposals = Proposals(self.dataset, random, variables)
            return Mutation(proposals, tuning.FORMULA_MOVES, lambda: parents().program.args[hole])

        holes = dict(enumerate(self.frame.holes, -len(self.frame.holes)))
        mutations = [(hole, within(hole, names)) for hole, names in holes.items()]

        def child(law: Law) -> Program:
            parent = law.program
            hole, mutation = random.choice(mutations)
            filling = mutation.child(parent.args[hole])
            if random.random() < 0.5:
                filling = self._like(filling, parent.args[hole])
            return with_operand(parent, hole, filling)

        return child
