"""From what the searches found to a front of finished formulas, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gp.evaluation.intervals import POLE
from gp.fitness.constants import is_adjustable, is_finite
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.length import Symbols, digits, line_length, misfit, uncertainty
from gp.formulas.algebra.line import straight_line
from gp.formulas.algebra.noise import relative_factors
from gp.formulas.algebra.snapping import snapped
from gp.formulas.search.laws.archive import Law, by_length
from gp.formulas.search.laws.shapes import Shapes
from gp.formulas.search.sums.records import Record, formulas_of, pareto
from gp.formulas.search.sums.views import views_of
from gp.programs.program import Program, nodes


class Finds(NamedTuple):
    """All that the islands have found."""

    records: Sequence[Record] = ()
    laws: Sequence[Law] = ()


@dataclass(eq=False)
class Candidate:
    program: Program
    terms: list[Program]  # if it is a plain sum of them
    loss: str  # under which it was fitted
    length: float  # its description length, with that of the validation rows
    fitted: float  # its error on the search's rows, relative to the target's variance
    checked: float  # and on the validation rows, or if there are none the same again
    is_line: bool = False


class Measures(NamedTuple):
    """A formula on the search's rows."""

    error: float
    misfit: float  # the length of its errors
    influences: list[float]  # of its constants
    doubt: float
    signal: float  # the variance that it explains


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

    def __init__(
        self,
        search: Dataset,
        checking: Dataset | None,
        losses: Sequence[str],
        limit: int | None,
        hurry: Callable[[], bool],
    ) -> None:
        self.search = search
        self.checking = checking
        self.losses = losses
        self.limit = limit  # the user's, on the size of the choice
        self.largest = limit or tuning.LARGEST_FORMULA
        self.hurry = hurry
        self.weighted = {loss: search.under(loss) for loss in losses}
        self.symbols = Symbols(search.primitives)
        self.floor = search.exact

    def fitted(self, program: Program, terms: list[Program], dataset: Dataset) -> Program:
        return self._refitted(program, dataset, 6)

    def _refitted(self, program: Program, dataset: Dataset, iterations: int) -> Program:
        tuned = dataset.tuner.tune(program, iterations=iterations)
        return self._unless_spoilt(tuned, program)

    def _unless_spoilt(self, changed: Program, program: Program) -> Program:
        gained_pole = self.has_pole(changed) and not self.has_pole(program)
        return program if gained_pole or not is_finite(changed) else changed

    def has_pole(self, program: Program) -> bool:
        return self.search.ranges.value(program) is POLE

    def _factors(self, rows: Dataset, values: Floats, loss: str) -> Floats | float:
        """What turns a row's error into units of the search's spread, under that loss.

        Between kinds of noise, errors are relative to the formula: relative to the targets, a
        formula that is too small everywhere would seem a close fit.
        """
        if loss != "relative":
            return 1 / self.search.spread
        sizes = values if len(self.losses) > 1 else rows.data.targets
        return relative_factors(sizes, rows.shares) / self.search.spread

    def error(self, rows: Dataset, values: Floats, loss: str) -> float:
        gaps = np.abs(values - rows.data.targets) * self._factors(rows, values, loss)
        error = float((gaps @ rows.shares) ** 2 if loss == "mae" else gaps * gaps @ rows.shares)
        return error if error < math.inf else math.inf

    def surprise(self, error: float) -> float:
        """The length of one row's error, up to a constant."""
        return math.log(error + self.floor) / 2

    def measures(self, values: Floats, effects: Floats, loss: str) -> Measures:
        """`effects` has a row for each constant: the constant times the formula's slope by it."""
        rows, error = self.search, self.error(self.search, values, loss)
        factors, fit = (
            self._factors(rows, values, loss),
            (error + self.floor, rows.evidence, len(effects)),
        )
        influences = np.sqrt((effects * factors) ** 2 @ rows.shares).tolist()
        signal = float(((values - values @ rows.shares) * factors) ** 2 @ rows.shares)
        return Measures(error, misfit(*fit), influences, uncertainty(*fit), signal)

    def _judged(
        self, program: Program, terms: list[Program], loss: str, is_line: bool = False
    ) -> Candidate:
        rows = self.search
        tape = rows.tuner.tape([program])
        values, slopes = rows.tuner.evaluate(tape, tape.start)
        fit = self.measures(values[0], slopes * tape.start[:, None], loss)
        length = self.symbols.length(program) + digits(fit.influences, fit.doubt)
        if is_line:
            length = min(length, line_length(len(slopes), fit.signal, fit.doubt))
        length, checked = length + fit.misfit, fit.error
        if self.checking:  # whose rows count for as much as all the others
            checked = self.error(self.checking, self.checking.tuner.values([program])[0], loss)
            length += rows.evidence * self.surprise(checked)
        length = length if length < math.inf else math.inf
        return Candidate(program, terms, loss, length, fit.error, checked, is_line)

    def _candidate(self, program: Program, terms: list[Program], loss: str) -> Candidate | None:
        dataset = self.weighted[loss]
        program = self.fitted(program, terms, dataset)
        if self.largest < program.size <= self.largest + 4:  # a coefficient may turn out to be 1
            program = self._unless_spoilt(snapped(program, dataset, self.hurry), program)
        if program.size > self.largest:
            return None
        candidate = self._judged(program, terms, loss)
        sound = candidate.fitted < 1e-9 or not self.has_pole(program)
        return candidate if sound and candidate.fitted < math.inf else None

    def line(self, variables: list[Program], loss: str) -> Candidate:
        program = self.straight(variables, self.weighted[loss])
        return self._judged(program, variables, loss, is_line=True)

    def straight(self, variables: list[Program], dataset: Dataset) -> Program:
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
            if outclassed or (self.hurry() and record.size > 0.7 * least):
                continue
            least = min(least, record.size)
            for program, terms in formulas_of(record, views):
                yield self._candidate(program, terms, loss)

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
            if len(rivals) < tuning.RIVALS and not any(
                math.isclose(t.length, law.length) for t in rivals
            ):
                taken.append(law)
                yield self._candidate(self.natural(law.program), [], law.loss)

    def simplest(self) -> list[Program]:
        """What there is to choose from, whatever the search found."""
        return [self.search.builder.program(self.search.data.targets @ self.search.shares)]

    def candidates(self, finds: Finds, variables: list[Program]) -> list[Candidate]:
        """All under the loss that gives the shortest description. The straight line is first."""
        lines = {loss: self.line(variables, loss) for loss in self.losses}
        found = [
            self._judged(self.fitted(program, [], self.weighted[loss]), [], loss)
            for program in self.simplest()
            for loss in self.losses
        ]
        found += filter(None, [*self._laws(finds.laws), *self._sums(finds.records)])
        if len(self.losses) > 1:
            found += self._under_other_losses(found)
        loss = self._noise([*lines.values(), *found])
        return [lines[loss], *[candidate for candidate in found if candidate.loss == loss]]

    def _noise(self, candidates: list[Candidate]) -> str:
        """Absolute noise is the plainer story, so relative noise has to be clearly likelier.

        Nor is it noise, if another formula comes much closer to the large targets on validation.
        """
        if len(self.losses) == 1:
            return self.losses[0]
        absolute, relative = (
            self.choose([c for c in candidates if c.loss == loss]) for loss in ("mse", "relative")
        )
        handicap = tuning.RELATIVE_COST + tuning.RELATIVE_COST_PER_ROW * self.search.evidence
        if not relative.length + handicap < absolute.length:
            return "mse"
        if rows := self.checking:
            error = self.error(rows, rows.tuner.values([relative.program])[0], "mse")
            if error > tuning.RELATIVE_SHORTFALL * absolute.checked:
                return "mse"
        return "relative"

    def _under_other_losses(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        for loss in self.losses:
            others = _shortening([c for c in candidates if c.loss != loss])
            for count, other in enumerate(reversed(others)):
                if count and self.hurry():
                    break
                if twin := self._candidate(other.program, other.terms, loss):
                    yield twin

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        within = [c for c in candidates if self.limit is None or c.program.size <= self.limit]
        return min(within, key=_preference)

    def front(self, candidates: list[Candidate], chosen: Candidate) -> list[Candidate]:
        """The choice, the line, and those that are more accurate than everything smaller."""
        kept: list[Candidate] = []
        for candidate in sorted(candidates, key=lambda c: (c.program.size, c.length)):
            if not kept or (
                candidate.checked < (1 - tuning.FRONT_GAIN) * kept[-1].checked
                and kept[-1].fitted > self.floor
            ):
                kept.append(candidate)
        while len(kept) > tuning.LONGEST_FRONT:
            del kept[
                max(range(1, len(kept) - 1), key=lambda at: kept[at].checked / kept[at - 1].checked)
            ]
        return list(dict.fromkeys([chosen, candidates[0], *kept]))

    def polished(self, candidate: Candidate, rows: Dataset, urgent: bool) -> Program:
        """With its constants fitted to all the `rows`, and then made plain."""
        program, dataset = candidate.program, rows
        if candidate.loss == "relative":
            # Weights from the targets would favour the rows that noise has made small.
            values = rows.tuner.values([program])[0]
            close = (np.abs(np.log(values / rows.data.targets)) < 2).all()
            dataset = rows.under("relative", values if close else None)
        if candidate.is_line:
            program = self.straight(candidate.terms, dataset)
        elif urgent or not self.hurry():
            program = self._refitted(program, dataset, 20 if urgent else 4)
        if (self.hurry() and not urgent) or program.size > 4 * tuning.LARGEST_FORMULA:
            return program
        baseline = (candidate.is_line or program.size == 1) and candidate.fitted > 1e-9
        plain = snapped(program, dataset, (lambda: True) if baseline else self.hurry)
        return self._unless_spoilt(plain, program)
