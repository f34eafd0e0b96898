"""One island's search for whole formulas.

A child is a mutation of a law in the island's archive, and has all its constants fitted, starting
from its parent's. An island that stops improving starts afresh, and keeps only a note of its best.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from gp.formulas import tuning
from gp.formulas.laws.archive import Archive, Law, by_length
from gp.formulas.laws.fitter import LawFitter
from gp.formulas.laws.mutation import Mutation
from gp.formulas.proposals import LawProposals as Proposals
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Program
from sexpr.syntax.reader import read
from sexpr.values.printer import write


class Laws(NamedTuple):
    breeding: tuple[Law, ...] = ()
    found: tuple[Law, ...] = ()  # the best of each size since the run began
    stale: int = 0  # generations without a shorter description

    def saved(self) -> list[Any]:
        """As JSON."""
        breeding, found = (
            [[*law[:3], write(law.program.datum)] for law in laws] for laws in self[:2]
        )
        return [breeding, found, self.stale]

    @classmethod
    def restored(cls, saved: list[Any], primitives: PrimitiveSet) -> Laws:
        breeding, found = (
            tuple(Law(*fields, program=primitives.parse(read(text))) for *fields, text in laws)
            for laws in saved[:2]
        )
        return cls(breeding, found, saved[2])


def shortest(laws: Sequence[Law]) -> float:
    return min(map(by_length, laws), default=math.inf)


class _Parents:
    """Half are among the shortest descriptions, and half of any size up to a little past theirs."""

    def __init__(self, archive: Archive, random: Random) -> None:
        self.random = random
        self.ranked = sorted(archive, key=by_length)
        best = self.ranked[0]
        self.ranked = [
            law for law in self.ranked if law.program.size <= best.program.size + tuning.GROWTH
        ]

    def draw(self) -> Law:
        dart = self.random.random()
        return self.ranked[int(len(self.ranked) * dart**tuning.PRESSURE)]


def breed(
    fitter: LawFitter, laws: Laws, seeds: Sequence[Program], children: int, random: Random
) -> Laws:
    archive, losses = Archive(laws.breeding), list(fitter.roots)
    proposals = Proposals(fitter.dataset, random)

    def offer(program: Program, loss: str) -> None:
        if law := fitter.fitted(program, loss, archive):
            archive.add(law)

    for program in [*seeds] if laws.breeding else [*seeds, fitter.dataset.builder.program(1.0)]:
        for loss in losses:
            offer(program, loss)
    if not archive.cells:
        return laws
    for child in range(children):
        if child % 40 == 0:
            parents = _Parents(archive, random)
            mutation = Mutation(proposals, lambda: parents.draw().program)
        parent = parents.draw()
        loss = random.choice(losses) if random.random() < tuning.SWITCH else parent.loss
        offer(mutation.child(parent.program), loss)
    found = Archive(laws.found, depth=1)
    for cell in sorted(archive.cells):
        found.add(archive.cells[cell][0])
    breeding = tuple(archive)
    stale = 0 if shortest(breeding) < shortest(laws.breeding) - 1 else laws.stale + 1
    return (
        Laws(breeding, tuple(found), stale) if stale < tuning.PATIENCE else Laws((), tuple(found))
    )
