"""After the search: the rows on which formulas are compared, and those to which each is fitted."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gp.fitness.rows import Data
from gp.formulas.dataset import Dataset
from gp.formulas.front import Candidate, Finisher
from gp.formulas.gaps import Columns, Gaps
from gp.formulas.sums.records import Record
from gp.programs.program import Program

SEARCH_ROWS, VALIDATION_ROWS, POLISH_ROWS = 2000, 10_000, 20_000
FEWEST_TO_VALIDATE = 50  # with fewer rows, each is left out in turn instead
VALIDATION_SHARE = 0.2
MOST_NARROWINGS = 3


class Formula(NamedTuple):
    program: Program
    validation: float  # the loss on rows that it wasn't fitted to, relative to the target's spread
    is_line: bool


def divided(data: Data) -> tuple[Data, Data | None]:
    """The rows that the search sees, and those kept for validation. `data` is already shuffled."""
    rows = len(data.targets)
    held = min(int(VALIDATION_SHARE * rows), VALIDATION_ROWS) if rows >= FEWEST_TO_VALIDATE else 0
    sample = data.take(slice(held, held + SEARCH_ROWS))
    if np.ptp(sample.targets) == 0:  # a rare value must not be left out of the search
        rare_first = np.argsort(data.targets == sample.targets[0], kind="stable")
        return data.take(rare_first[:SEARCH_ROWS]), None
    return sample, data.take(slice(held)) if held else None


@dataclasses.dataclass
class Finishing:
    gaps: Gaps
    dataset_of: Callable[[Data], Dataset]
    kind: type[Finisher]
    hurry: Callable[[], bool]
    shops: dict[Columns, Dataset] = dataclasses.field(default_factory=dict)  # to polish in

    def front(self, records: Sequence[Record], needed: Columns) -> list[Formula]:
        """The chosen formula, and then the others."""
        finisher, candidates = self._comparable(records, needed)
        chosen = finisher.choose(candidates)
        programs = {chosen: self._polished(finisher, chosen, urgent=True)}
        if self.gaps.columns and not chosen.is_line:
            # With the chosen formula's gaps and no others, the line is scored on the same rows.
            candidates[0] = finisher.line(
                self._variables(finisher, self.gaps.used_by(programs[chosen]))
            )
        front = finisher.front(candidates, chosen)
        programs |= {other: self._polished(finisher, other, urgent=False) for other in front[1:]}
        dataset, validation_set = finisher.search, finisher.checking or finisher.search
        ratio = (
            dataset.spread / validation_set.spread if np.ptp(validation_set.data.targets) else 1.0
        )
        return [Formula(programs[c], c.error * ratio * ratio, c.is_line) for c in front]

    def _variables(self, finisher: Finisher, allowed: Columns) -> list[Program]:
        return [v for v in finisher.search.variables if self.gaps.used_by(v) <= allowed]

    def _comparable(
        self, records: Sequence[Record], columns: Columns
    ) -> tuple[Finisher, list[Candidate]]:
        """Candidates, the line first, all judged on the same rows and on no filled gap.

        Where the best reads filled gaps, those rows are dropped and all are judged again.
        """
        gaps, narrowings = self.gaps, 0
        while True:
            sample, held = divided(gaps.rows(columns))
            checking = None if held is None else self.dataset_of(held)
            finisher = self.kind(self.dataset_of(sample), checking, self.hurry)
            candidates = finisher.candidates(records, self._variables(finisher, columns))
            reads = {c: columns | gaps.used_by(c.program, *c.terms) for c in candidates}
            best = finisher.choose([c for c in candidates if gaps.leave_enough(reads[c])])
            if reads[best] == columns or narrowings == MOST_NARROWINGS:
                return finisher, [c for c in candidates if reads[c] == columns]
            columns, narrowings = reads[best], narrowings + 1

    def _polished(self, finisher: Finisher, candidate: Candidate, urgent: bool) -> Program:
        """Fitted to the rows that its own columns have."""
        gaps = self.gaps
        columns = gaps.used_by(candidate.program, *candidate.terms)
        if columns not in self.shops:
            self.shops[columns] = self.dataset_of(gaps.rows(columns, POLISH_ROWS))
        program = finisher.polished(candidate, self.shops[columns], urgent)
        kept = gaps.used_by(program)
        if kept == columns:
            return program
        terms = [term for term in candidate.terms if gaps.used_by(term) <= kept]
        freer = dataclasses.replace(candidate, program=program, terms=terms)
        return self._polished(finisher, freer, urgent)  # a column went, and its gaps with it
