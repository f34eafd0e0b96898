"""After the search: the rows on which formulas are compared, and those to which each is fitted."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from gp.fitness.rows import Data
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.plain import plainly
from gp.formulas.learning.criterion import Candidate
from gp.formulas.learning.front import Finds, Finisher, Polished
from gp.formulas.rows.gaps import Columns, Gaps, Mask
from gp.programs.program import Program
from sexpr.values.data import Value

MOST_NARROWINGS = 3


class Formula(NamedTuple):
    program: Program
    datum: Value  # the program as it is printed
    length: float
    error: float  # on the validation rows if there are any, under its loss
    validation: float | None  # R² on those rows
    is_line: bool
    is_shrunk: bool


class Front(NamedTuple):
    formulas: list[Formula]  # the chosen one first
    loss: str


@dataclasses.dataclass
class Finishing:
    gaps: Gaps
    held: Mask
    dataset_of: Callable[[Data], Dataset]
    finisher_of: Callable[[Dataset, Dataset | None], Finisher]
    taken: Collection[str]  # the names that the user's definitions bind
    datasets: dict[Columns, Dataset] = dataclasses.field(default_factory=dict)  # to polish in

    def front(self, finds: Finds, needed: Columns) -> Front:
        finisher, candidates = self._comparable(finds, needed)
        chosen = finisher.choose(candidates)
        polished = {chosen: self._polished(finisher, chosen, urgent=True)}
        if self.gaps.columns and not chosen.is_line:
            # With the chosen formula's gaps and no others, the line is scored on the same rows.
            variables = self._variables(finisher, self.gaps.used_by(polished[chosen].program))
            candidates[0] = finisher.line(variables, chosen.loss)
        front = finisher.front(candidates, chosen)
        polished |= {other: self._polished(finisher, other, urgent=False) for other in front[1:]}
        return Front([self._formula(finisher, c, polished[c]) for c in front], chosen.loss)

    def _formula(self, finisher: Finisher, candidate: Candidate, polished: Polished) -> Formula:
        program, is_shrunk = polished
        rows, validation = finisher.checking, None
        if rows and rows.loss != "classes" and np.ptp(rows.data.targets):
            gaps = (rows.tuner.values([candidate.program])[0] - rows.data.targets) / rows.spread
            validation = 1 - float(gaps * gaps @ rows.shares)
        datum = plainly(program, finisher.search, self.taken)
        length, error = candidate.length, candidate.checked
        return Formula(program, datum, length, error, validation, candidate.is_line, is_shrunk)

    def _variables(self, finisher: Finisher, allowed: Columns) -> list[Program]:
        return [v for v in finisher.search.variables if self.gaps.used_by(v) <= allowed]

    def _comparable(self, finds: Finds, columns: Columns) -> tuple[Finisher, list[Candidate]]:
        """Candidates, the line first, all judged on the same rows and on no filled gap.

        Where the best reads filled gaps, those rows are dropped and all are judged again.
        """
        gaps, narrowings = self.gaps, 0
        while True:
            sample, held = gaps.divided(columns, self.held)
            checking = None if held is None else self.dataset_of(held)
            finisher = self.finisher_of(self.dataset_of(sample), checking)
            candidates = finisher.candidates(finds, self._variables(finisher, columns))
            reads = {c: columns | gaps.used_by(c.program, *c.terms) for c in candidates}
            best = finisher.choose([c for c in candidates if gaps.leave_enough(reads[c])])
            if reads[best] == columns or narrowings == MOST_NARROWINGS:
                return finisher, [c for c in candidates if reads[c] == columns]
            columns, narrowings = reads[best], narrowings + 1

    def _polished(self, finisher: Finisher, candidate: Candidate, urgent: bool) -> Polished:
        """Fitted to the rows that its own columns have."""
        gaps = self.gaps
        columns = gaps.used_by(candidate.program, *candidate.terms)
        if columns not in self.datasets:
            self.datasets[columns] = self.dataset_of(gaps.rows(columns, tuning.POLISH_ROWS))
        polished = finisher.polished(candidate, self.datasets[columns], urgent)
        kept = gaps.used_by(polished.program)
        if kept == columns:
            return polished
        terms = [term for term in candidate.terms if gaps.used_by(term) <= kept]
        freer = dataclasses.replace(candidate, program=polished.program, terms=terms)
        return self._polished(finisher, freer, urgent)  # a column went, and its gaps with it
