"""From what the searches found to a front of finished formulas, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gp.fitness.constants import is_adjustable, is_finite
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.line import Line, straight_line
from gp.formulas.algebra.poles import Pole, tolerated
from gp.formulas.algebra.snapping import snapped
from gp.formulas.learning.amendments import amendments, without_outliers
from gp.formulas.learning.criterion import Candidate, Criterion
from gp.formulas.learning.flukes import Flukes
from gp.formulas.search.laws.archive import Law, by_length
from gp.formulas.search.laws.shapes import Shapes
from gp.formulas.search.sums.records import Record, formulas_of, pareto
from gp.formulas.search.sums.views import SUM, View, views_of
from gp.programs.program import Program, nodes


class Finds(NamedTuple):
    """All that the islands have found."""

    records: Sequence[Record] = ()
    laws: Sequence[Law] = ()


class Polished(NamedTuple):
    program: Program
    is_shrunk: bool = False  # it is a line, whose slopes were pulled toward zero


def _preference(candidate: Candidate) -> tuple[float, int]:
    return candidate.length, candidate.program.size


def _shortening(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Smallest first, those with a shorter description than any smaller one's."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: (c.program.size, c.length)):
        if not kept or candidate.length < kept[-1].length:
            kept.append(candidate)
    return kept


class Finisher:
    """`search` has the rows that the search saw, and `checking` the validation rows."""

    kind = Criterion

    def __init__(
        self,
        search: Dataset,
        checking: Dataset | None,
        losses: Sequence[str],
        limit: int | None,
        hurry: Callable[[], bool],
        error_bars: bool = False,
    ) -> None:
        self.search = search
        self.checking = checking
        self.losses = losses
        self.limit = limit  # the user's, on the size of the choice
        self.largest = limit or tuning.LARGEST_FORMULA
        self.hurry = hurry
        self.error_bars = error_bars  # the weights come from them
        self.weighted = {loss: search.under(loss) for loss in losses}
        self.criterion = self.kind(search, checking, compares_noise=len(losses) > 1)

    def fitted(self, program: Program, terms: list[Program], dataset: Dataset) -> Program:
        return self._refitted(program, dataset, tuning.QUICK_FIT)

    def _refitted(self, program: Program, dataset: Dataset, iterations: int) -> Program:
        tuned = dataset.tuner.tune(program, iterations=iterations)
        return self._unless_spoilt(tuned, program)

    def _unless_spoilt(self, changed: Program, program: Program) -> Program:
        gained_pole = self.pole(changed) > self.pole(program)
        return program if gained_pole or not is_finite(changed) else changed

    def plainer(self, program: Program, dataset: Dataset, hurry: Callable[[], bool]) -> Program:
        plain, pole = snapped(program, dataset, hurry), self.pole(program)
        if self.pole(plain) > pole:  # which is rare, and checking every change is slow
            plain = snapped(program, dataset, hurry, lambda changed: self.pole(changed) <= pole)
        return self._unless_spoilt(plain, program)

    def size_of(self, program: Program) -> int:
        """Once it is finished."""
        return program.size

    def _is_allowed(self, candidate: Candidate) -> bool:
        return self.limit is None or self.size_of(candidate.program) <= self.limit

    def pole(self, program: Program) -> Pole:
        return self.search.poles.of(program)

    def _candidate(self, program: Program, terms: list[Program], loss: str) -> Candidate | None:
        dataset = self.weighted[loss]
        program = self.fitted(program, terms, dataset)
        is_exact = dataset.error(dataset.tuner.values([program])[0]) <= dataset.exact
        is_just_over = (
            self.largest < self.size_of(program) <= self.largest + 4
        )  # a coefficient may be 1
        if is_exact or is_just_over:
            program = self.plainer(program, dataset, self.hurry)
            named = {node.value for node in nodes(program)}  # an idle term must not cost its gaps
            terms = [
                t
                for t in terms
                if all(n.value in named for n in nodes(t) if n.op.kind == "variable")
            ]
        if self.size_of(program) > self.largest:
            return None
        candidate = self.criterion.candidate(program, terms, loss)
        error = candidate.fitted
        is_sound = error < tuning.NO_FLUKE or self.pole(program) <= tolerated(error)
        return candidate if is_sound and error < math.inf else None

    def line(self, variables: list[Program], loss: str) -> Candidate:
        return self.criterion.line(self.straight(variables, self.weighted[loss]), variables, loss)

    def straight(self, variables: list[Program], dataset: Dataset) -> Line:
        return straight_line(dataset, variables, self.hurry)

    def _sums(self, records: Sequence[Record]) -> Iterator[Candidate | None]:
        """The most accurate first. When time is short, only ones that are much smaller follow."""
        loss, least = self.losses[0], math.inf
        views = views_of(self.weighted[loss])
        best_first = sorted(pareto(records), key=lambda record: record.error)
        for record in best_first:
            outclassed = any(
                r.size <= record.size and 2 * r.error < record.error for r in best_first
            )
            if outclassed or (self.hurry() and record.size > tuning.HURRIED_STEP * least):
                continue
            least = min(least, record.size)
            for program, terms in formulas_of(record, views):
                yield self._candidate(program, terms, loss)

    def amended_lines(
        self, records: Sequence[Record], line: Candidate
    ) -> Iterator[Candidate | None]:
        dataset = self.weighted[line.loss]
        if dataset.absolute:  # as terms are chosen by least squares
            dataset = without_outliers(dataset, line.program)
        view = View(SUM, dataset)
        texts = [text for record in pareto(records) if record.view == SUM for text in record.terms]
        bred = map(dataset.term, dict.fromkeys(texts))
        for terms in amendments(dataset, line.terms, bred, self.largest, self.hurry):
            program = dataset.simplified(view.formula(terms, view.project(terms)))
            yield self._candidate(program, terms, line.loss)

    def natural(self, law: Program) -> Program:
        """Multiplied out, if that takes no more constants: `a*x + b*x^3` says what each term does."""
        dataset, shapes = self.search, Shapes(self.search)
        simple = dataset.simplified(law)
        try:
            wide = dataset.simplified(shapes.program(shapes.multiplied_out(law)))
        except (ArithmeticError, ValueError):
            return simple
        counts = [sum(map(is_adjustable, nodes(program))) for program in (wide, simple)]
        fits = counts[0] <= counts[1] and wide.size <= min(simple.size + 1, self.largest)
        return wide if fits else simple

    def _laws(self, laws: Sequence[Law]) -> Iterator[Candidate | None]:
        """The shortest description first, and none that a smaller law beats by far."""
        taken: list[Law] = []
        for law in sorted(laws, key=by_length):
            if law.loss not in self.losses or (taken and self.hurry()):
                continue
            rivals = [t for t in taken if t.program.size <= law.program.size and t.loss == law.loss]
            is_copy = any(math.isclose(rival.length, law.length) for rival in rivals)
            if len(rivals) < tuning.RIVALS and not is_copy:
                taken.append(law)
                yield self._candidate(self.natural(law.program), [], law.loss)

    def simplest(self) -> list[Program]:
        """What there is to choose from, whatever the search found."""
        return [self.search.builder.program(self.search.centre)]

    def candidates(self, finds: Finds, variables: list[Program]) -> list[Candidate]:
        """All under the loss that gives the shortest description. The straight line is first."""
        lines = {loss: self.line(variables, loss) for loss in self.losses}
        found = [
            self.criterion.candidate(self.fitted(program, [], self.weighted[loss]), [], loss)
            for program in self.simplest()
            for loss in self.losses
        ]
        found += filter(None, self._laws(finds.laws))
        found += filter(None, self.amended_lines(finds.records, lines[self.losses[0]]))
        found += filter(None, self._sums(finds.records))
        loss = self.losses[0]
        if len(self.losses) > 1:
            found += list(self._under_other_losses(found))
            absolute, relative = (
                self.choose([lines[name], *[c for c in found if c.loss == name]])
                for name in ("mse", "relative")
            )
            loss = "relative" if self.criterion.is_relative(absolute, relative) else "mse"
        found = [candidate for candidate in found if candidate.loss == loss]
        line, simplest = lines[loss], found[0]
        for candidate, luck in zip(found, self.criterion.luck(found, line), strict=True):
            candidate.length += luck
        Flukes(self.criterion, simplest, self.error_bars).discount([line, *found])
        return [line, *found]

    def _under_other_losses(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        for loss in self.losses:
            others = _shortening([c for c in candidates if c.loss != loss])
            for count, other in enumerate(reversed(others)):
                if count and self.hurry():
                    break
                if twin := self._candidate(other.program, other.terms, loss):
                    yield twin

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        return min(filter(self._is_allowed, candidates), key=_preference)

    def front(self, candidates: list[Candidate], chosen: Candidate) -> list[Candidate]:
        """The choice, the line, and those that are more accurate than everything smaller."""
        kept: list[Candidate] = []
        allowed = filter(self._is_allowed, candidates)
        for candidate in sorted(allowed, key=lambda c: (c.program.size, c.length)):
            if not kept or (
                candidate.checked < (1 - tuning.FRONT_GAIN) * kept[-1].checked
                and kept[-1].fitted > self.search.exact
            ):
                kept.append(candidate)
        while len(kept) > tuning.LONGEST_FRONT:
            ratios = {at: kept[at].checked / kept[at - 1].checked for at in range(1, len(kept) - 1)}
            del kept[max(ratios, key=ratios.__getitem__)]
        return list(dict.fromkeys([chosen, candidates[0], *kept]))

    def polished(self, candidate: Candidate, rows: Dataset, urgent: bool) -> Polished:
        """With its constants fitted to all the `rows`, and then made plain."""
        program, dataset, is_shrunk = candidate.program, rows, False
        if candidate.loss == "relative":
            # Weights from the targets would favour the rows that noise has made small.
            ratios = np.nan_to_num(rows.tuner.values([program])[0] / rows.data.targets, nan=1.0)
            ratios = ratios.clip(1 / tuning.FARTHEST_RATIO, tuning.FARTHEST_RATIO)
            dataset = rows.under("relative", ratios * rows.data.targets)
        if candidate.is_line:
            program, slopes_length = self.straight(candidate.terms, dataset)
            is_shrunk = slopes_length is not None
        elif urgent or not self.hurry():
            program = self._refitted(
                program, dataset, tuning.LAST_FIT if urgent else tuning.QUICK_FIT
            )
        if self.hurry() and not urgent:
            return Polished(program, is_shrunk)
        baseline = (candidate.is_line or program.size == 1) and candidate.fitted > tuning.NO_FLUKE
        plain = self.plainer(program, dataset, (lambda: True) if baseline else self.hurry)
        return Polished(plain, is_shrunk)
