"""From the search's records to a front of finished formulas, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gp.evaluation.intervals import POLE
from gp.fitness.constants import exponent_of, is_finite
from gp.fitness.linear import least_squares, pseudo_inverse
from gp.fitness.rows import Floats
from gp.formulas.dataset import Dataset
from gp.formulas.projection import Projection
from gp.formulas.simplify import Inexpressible
from gp.formulas.snapping import snapped
from gp.formulas.sums.records import Record, pareto
from gp.formulas.sums.sum import LARGEST_FORMULA
from gp.formulas.sums.views import PRODUCT, SUM, View, views_of
from gp.programs.program import Program
from sexpr.syntax.reader import read

LONGEST_FRONT = 14
SIMPLICITY = 0.0004  # a node must cut the expected error by this share
CHARGE = 2.0  # for each node, against rows times the log of the error on the rows fitted
UNCHECKED_CHARGE = 7.0  # the same, where there are no validation rows to expose a lucky fit
SLIGHT = 5  # so few freely chosen nodes leave little room for a lucky fit
LUCK = 12.0  # rows times the log of a ratio of errors that searching alone can produce


@dataclass(eq=False)
class Candidate:
    program: Program
    terms: list[Program]
    fitted: float  # its relative error on the rows that it was fitted to
    losses: Floats  # on each validation row; with none, each row's when it is left out of the fit
    error: float  # their weighted mean
    is_line: bool = False

    @property
    def curved(self) -> int:
        """Nodes that a straight line has no counterpart of: those that the search chose freely."""
        if not self.terms:
            return self.program.size
        return sum(term.size for term in self.terms if term.args)


def _significant(view: View, terms: list[Program]) -> tuple[list[Program], Projection]:
    """Without the standing terms that add nothing."""
    columns = view.dataset.tuner.values(terms)
    while True:
        fit = Projection(columns, view.targets, view.roots)
        at = int(fit.worth.argmin()) if terms else 0
        if not terms or fit.worth[at] > (fit.error + view.dataset.floor) * 6 / len(view.targets):
            return terms, fit
        terms, columns = terms[:at] + terms[at + 1 :], np.delete(columns, at, axis=0)


def straight_line(dataset: Dataset, variables: list[Program], hurry: Callable[[], bool]) -> Program:
    targets = dataset.data.targets
    inputs = dataset.data.inputs[[dataset.tuner.columns[variable.value] for variable in variables]]
    # In units that bring each column near 1, where nothing overflows.
    exponents, unit = (
        np.array([exponent_of(column) for column in inputs], int),
        exponent_of(targets),
    )
    inputs, targets = np.ldexp(inputs, -exponents[:, None], out=inputs), np.ldexp(targets, -unit)
    means, level = inputs @ dataset.shares, targets @ dataset.shares
    inputs -= means[:, None]
    scales = np.abs(inputs).max(axis=1, initial=0)
    scales[np.ptp(inputs, axis=1) == 0] = np.inf
    roots = np.sqrt(dataset.shares)
    inputs /= scales[:, None]
    inputs *= roots
    scaled = least_squares(inputs.T, (targets - level) * roots, 1e-10) / scales
    slopes = np.ldexp(scaled, unit - exponents)
    lost = ~np.isfinite(slopes) | (slopes == 0)  # no float is so large, or so small
    scaled[lost] = slopes[lost] = 0.0
    intercept = float(np.ldexp(level - scaled @ means, unit))
    if not math.isfinite(intercept):
        return dataset.builder.program(float(np.ldexp(level, unit)))
    line = dataset.total(variables, slopes.tolist(), intercept)
    if dataset.absolute:
        return dataset.tuner.tune(line, iterations=30, hurry=dataset.if_slow(line, hurry))
    return line


class Finisher:
    """`search` has the rows that the search saw, and `checking` the validation rows."""

    def __init__(
        self, search: Dataset, checking: Dataset | None, hurry: Callable[[], bool]
    ) -> None:
        self.search = search
        self.views = views_of(search)
        self.checking = checking
        self.hurry = hurry
        self.shares = (checking or search).shares
        self.floor = max(1e4 * search.floor, search.slack)

    def response(self, values: Floats) -> Floats:
        """A formula's values, as predictions of the target."""
        return values

    def fitted(self, program: Program, terms: list[Program], dataset: Dataset) -> Program:
        """A sum of `terms`, fitted by least squares, as it should be under the loss."""
        return program

    def _formulas(self, record: Record) -> Iterator[tuple[Program, list[Program]]]:
        dataset, view = self.search, self.views[record.view]
        own = [dataset.primitives.parse(read(text)) for text in record.terms]
        terms, fit = _significant(view, [*view.standing, *own])
        if not fit.sound:
            return
        sizes = set()
        for tolerance in (0.13, 0.01, 1e-6) if view.name == PRODUCT else (0.0,):
            try:
                program = dataset.simplified(view.formula(terms, fit, tolerance))
            except Inexpressible:
                continue
            if program.size not in sizes and program.size <= LARGEST_FORMULA and is_finite(program):
                sizes.add(program.size)
                raw = view.name == SUM and not dataset.absolute
                yield (
                    program if raw else self._refitted(program, dataset, 6),
                    terms if view.name == SUM else [],
                )

    def _refitted(self, program: Program, dataset: Dataset, iterations: int) -> Program:
        tuned = dataset.tuner.tune(program, iterations=iterations)
        return self._unless_spoilt(tuned, program)

    def _unless_spoilt(self, changed: Program, program: Program) -> Program:
        gained_pole = self._has_pole(changed) and not self._has_pole(program)
        return program if gained_pole or not is_finite(changed) else changed

    def _has_pole(self, program: Program) -> bool:
        return self.search.ranges.value(program) is POLE

    def _candidate(
        self, program: Program, terms: list[Program], is_line: bool = False
    ) -> Candidate:
        dataset, validation_set = self.search, self.checking or self.search
        program = self.fitted(program, terms, dataset)
        tape = validation_set.tuner.tape([program])
        values, slopes = validation_set.tuner.evaluate(
            tape, tape.start, slopes=self.checking is None
        )
        gaps = np.abs(self.response(values[0]) - validation_set.data.targets) / dataset.spread
        if self.checking is None and np.isfinite(slopes).all():
            slopes = slopes * np.sqrt(validation_set.shares)
            slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
            leverage = np.einsum("ij,ji->j", slopes, pseudo_inverse(slopes, 1e-10))
            gaps = (gaps + math.sqrt(dataset.floor)) / np.maximum(1 - leverage, 1e-12)
        losses = np.fmin(gaps if dataset.absolute else gaps * gaps, 1e100)
        fitted = dataset.error(self.response(dataset.tuner.values([program])[0]))
        return Candidate(program, terms, fitted, losses, float(losses @ self.shares), is_line)

    def line(self, variables: list[Program]) -> Candidate:
        program = straight_line(self.search, variables, self.hurry)
        return self._candidate(program, variables, is_line=True)

    def candidates(self, records: Sequence[Record], variables: list[Program]) -> list[Candidate]:
        """First the straight line in `variables`, and then a constant."""
        dataset = self.search
        found = [
            self.line(variables),
            self._candidate(
                self._refitted(
                    dataset.builder.program(dataset.data.targets @ dataset.shares), dataset, 12
                ),
                [],
            ),
        ]
        best_first, least = sorted(pareto(records), key=lambda record: record.error), math.inf
        for record in best_first:
            outclassed = any(
                r.size <= record.size and 2 * r.error < record.error for r in best_first
            )
            if outclassed or (self.hurry() and record.size > 0.7 * least):
                continue
            least = min(least, record.size)
            for program, terms in self._formulas(record):
                candidate = self._candidate(program, terms)
                if candidate.fitted < 1e-9 or (
                    candidate.fitted < math.inf and not self._has_pole(program)
                ):
                    found.append(candidate)
        return found

    def _doubt(self, a: Candidate, b: Candidate) -> float:
        """The standard error of the difference between two candidates' validation errors."""
        gaps = a.losses - b.losses - (a.error - b.error)
        return float(np.sqrt((gaps * self.shares) @ (gaps * self.shares)))

    def _checked(self, candidate: Candidate) -> float:
        """Its validation error, on the squared scale of `fitted`."""
        return candidate.error ** (2 if self.search.absolute else 1)

    def _outlook(self, candidate: Candidate) -> float:
        """The log of the error to expect: validation's, steadied by a fit charged for its size."""
        rows, floor = self.search.tuner.rows, self.floor
        charge = CHARGE if self.checking else UNCHECKED_CHARGE
        fitted = math.log(candidate.fitted + floor) + charge * candidate.program.size / rows
        share = 0.5 if len(self.shares) < 1000 else 0.2
        simpler = SIMPLICITY * candidate.program.size
        return share * fitted + (1 - share) * math.log(self._checked(candidate) + floor) + simpler

    def choose(self, candidates: list[Candidate]) -> Candidate:
        """The best outlook if it beats the straight line clearly; else the line, or one as plain."""
        line, best = candidates[0], min(candidates, key=self._outlook)
        plain = [
            candidate
            for candidate in candidates
            if candidate.program.size < line.program.size
            and candidate.curved <= SLIGHT
            and self._overall(candidate) <= self._overall(line) + 0.01
            and candidate.error <= line.error + 0.005
        ]
        return best if self._beats(best, line) else min([line, *plain], key=self._outlook)

    def _overall(self, candidate: Candidate) -> float:
        """The error over the search's rows and the validation rows together."""
        share = len(self.shares) / (len(self.shares) + self.search.tuner.rows)
        return (1 - share) * candidate.fitted + share * self._checked(candidate)

    def _beats(self, best: Candidate, line: Candidate) -> bool:
        # Among so many formulas some are lucky, so a close fit alone must be very much closer.
        floor, rows = self.search.slack, self.search.tuner.rows
        ours, theirs = (c.fitted if self.checking else c.error for c in (best, line))
        evidence = rows * (math.log(theirs + floor) - math.log(ours + floor))
        striking = evidence > LUCK + 3 * max(best.program.size - line.program.size, best.curved)
        if self.checking is None:
            return striking
        # The best of many on validation is lucky there too. The less its fit says, the more
        # standard errors it must be ahead by.
        margin = 0 if striking else 1 if evidence > LUCK + best.curved else 3
        return best.error < line.error - margin * self._doubt(best, line)

    def front(self, candidates: list[Candidate], chosen: Candidate) -> list[Candidate]:
        """Those that beat everything smaller on validation, thinned, with the line and the choice."""
        kept: list[Candidate] = []
        for candidate in sorted(candidates, key=lambda c: (c.program.size, c.error)):
            if not kept or (
                candidate.error < 0.99 * kept[-1].error and kept[-1].fitted > self.floor
            ):
                kept.append(candidate)
        while len(kept) > LONGEST_FRONT:
            del kept[
                max(range(1, len(kept) - 1), key=lambda at: kept[at].error / kept[at - 1].error)
            ]
        return list(dict.fromkeys([chosen, candidates[0], *kept]))

    def polished(self, candidate: Candidate, dataset: Dataset, urgent: bool) -> Program:
        """With its constants fitted to the rows of `dataset`, and then made plain."""
        program = candidate.program
        if candidate.is_line:
            program = straight_line(dataset, candidate.terms, self.hurry)
        elif urgent or not self.hurry():
            program = self._refitted(program, dataset, 20 if candidate.fitted < 1e-6 else 4)
        if (self.hurry() and not urgent) or program.size > 4 * LARGEST_FORMULA:
            return program
        baseline = (candidate.is_line or program.size == 1) and candidate.fitted > 1e-9
        plain = snapped(program, dataset, (lambda: True) if baseline else self.hurry)
        return self._unless_spoilt(plain, program)
