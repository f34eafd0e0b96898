"""One island's search for whole formulas.

A child is a mutation of a law in the island's archive, and has all its constants fitted, starting
from its parent's. An island that stops improving starts afresh, and keeps only a note of its best.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

from gp.formulas import tuning
from gp.formulas.search.laws.archive import Archive, Law, by_length
from gp.formulas.search.laws.fitter import LawFitter
from gp.formulas.search.laws.links import Linking
from gp.formulas.search.mutation import Mutation
from gp.formulas.search.proposals import Proposals
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Program
from sexpr.syntax.reader import read
from sexpr.values.printer import write

Parents = Callable[[], Law]


class Laws(NamedTuple):
    breeding: tuple[Law, ...] = ()
    found: tuple[Law, ...] = ()  # the best of each size since the run began
    stale: int = 0  # generations without a shorter description

    def saved(self) -> list[Any]:
        """As JSON."""
        breeding, found = (
            [[law.length, law.error, law.loss, write(law.program.datum)] for law in laws]
            for laws in (self.breeding, self.found)
        )
        return [breeding, found, self.stale]

    @classmethod
    def restored(cls, saved: list[Any], primitives: PrimitiveSet) -> Laws:
        def law(length: float, error: float, loss: str, text: str) -> Law:
            return Law(length, error, loss, primitives.parse(read(text)))

        breeding, found = (tuple(law(*fields) for fields in laws) for laws in saved[:2])
        return cls(breeding, found, saved[2])


def _shortest(laws: Sequence[Law]) -> float:
    return min(map(by_length, laws), default=math.inf)


def _parents(archive: Archive, random: Random) -> Parents:
    """The shorter a description the likelier, among laws not much larger than the best."""
    ranked = sorted(archive, key=by_length)
    largest = ranked[0].program.size + tuning.GROWTH
    ranked = [law for law in ranked if law.program.size <= largest]
    return lambda: ranked[int(len(ranked) * random.random() ** tuning.PRESSURE)]


class LawSearch:
    def __init__(self, fitter: LawFitter) -> None:
        self.fitter = fitter
        self.dataset = fitter.dataset

    def starts(self, seeds: Sequence[Program]) -> list[Program]:
        return [*seeds, self.dataset.builder.program(1.0)]

    def variation(self, parents: Parents, random: Random) -> Callable[[Law], Program | None]:
        proposals = Proposals(self.dataset, random)
        mutation = Mutation(proposals, tuning.FORMULA_MOVES, lambda: parents().program)
        linking = Linking(self.fitter, proposals)

        def child(parent: Law) -> Program | None:
            if random.random() < tuning.LINKED:
                return linking.child(parent)
            return mutation.child(parent.program)

        return child

    def step(self, laws: Laws, seeds: Sequence[Program], children: int, random: Random) -> Laws:
        """If the island is starting afresh, it does so from the `seeds`."""
        archive, losses = Archive(tuning.SHAPES_KEPT, laws.breeding), self.fitter.losses

        def offer(program: Program, loss: str) -> None:
            if law := self.fitter.fitted(program, loss, archive):
                archive.add(law)

        for program in [] if laws.breeding else self.starts(seeds):
            for loss in losses:
                offer(program, loss)
        for done in range(0, children if archive.cells else 0, tuning.BROOD):
            parents = _parents(archive, random)
            child_of = self.variation(parents, random)
            for _ in range(min(tuning.BROOD, children - done)):
                parent = parents()
                switch = random.random() < tuning.SWITCH
                if child := child_of(parent):
                    offer(child, random.choice(losses) if switch else parent.loss)
        found = Archive(1, laws.found)
        for cell in sorted(archive.cells):
            found.add(archive.cells[cell][0])
        breeding = tuple(archive)
        stale = 0 if _shortest(breeding) < _shortest(laws.breeding) - 1 else laws.stale + 1
        if stale < tuning.PATIENCE:
            return Laws(breeding, tuple(found), stale)
        return Laws((), tuple(found))
