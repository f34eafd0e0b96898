"""A fitted formula's errors and its description length, under a loss."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gp.fitness.constants import Tuner
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.length import (
    Symbols,
    digits,
    line_length,
    misfit,
    uncertainty,
    written_digits,
)
from gp.formulas.algebra.line import is_straight
from gp.formulas.algebra.noise import favours_relative, relative_factors, typical_gap
from gp.formulas.rows.nearby import nearby
from gp.programs.program import Program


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


class Criterion:
    """`search` has the rows that the search saw, and `checking` the validation rows."""

    def __init__(self, search: Dataset, checking: Dataset | None, compares_noise: bool) -> None:
        self.search = search
        self.checking = checking
        self.compares_noise = compares_noise
        self.symbols = Symbols(search.primitives)

    def _factors(self, rows: Dataset, values: Floats, loss: str) -> Floats | float:
        """What turns a row's error into units of the search's spread, under that loss.

        Between kinds of noise, errors are relative to the formula: relative to the targets, a
        formula that is too small everywhere would seem a close fit.
        """
        if loss != "relative":
            return 1 / self.search.spread
        sizes = values if self.compares_noise else rows.data.targets
        return relative_factors(sizes, rows.shares) / self.search.spread

    def _gaps(self, rows: Dataset, values: Floats, loss: str) -> Floats:
        gaps: Floats = np.abs(values - rows.data.targets) * self._factors(rows, values, loss)
        return gaps

    def error(self, rows: Dataset, values: Floats, loss: str) -> float:
        gaps = self._gaps(rows, values, loss)
        error = float(
            np.square(typical_gap(gaps, rows.shares))
            if loss == "mae"
            else gaps * gaps @ rows.shares
        )
        return error if error < math.inf else math.inf

    def surprise(self, error: float) -> float:
        """The length of one row's error, up to a constant."""
        return math.log(error + self.search.exact) / 2

    def surprises(self, rows: Dataset, values: Floats, loss: str) -> Floats:
        """What each row adds to that length, to first order."""
        typical = math.sqrt(self.error(rows, values, loss) + self.search.exact)
        gaps = self._gaps(rows, values, loss) / typical
        return np.minimum(gaps, tuning.OUTLIER) if loss == "mae" else gaps * gaps / 2

    @cached_property
    def _nearby(self) -> Tuner:
        return Tuner(self.search.tuner.routines, nearby(self.search.data))

    def straying(self, program: Program, error: float) -> float:
        """The length of the errors that it would make by leaving the targets' range near the rows.

        A term that chases a few outliers does so. A steep law may too, so the closer the fit, the
        less it counts.
        """
        rows = self.search
        if error <= rows.exact or not program.args:
            return 0.0
        values, targets = self._nearby.values([program])[0], rows.data.targets
        beyond = np.nan_to_num(values - values.clip(targets.min(), targets.max())) / rows.spread
        square = float(np.mean(np.minimum(np.abs(beyond), tuning.FARTHEST_STRAY) ** 2))
        return rows.evidence * math.log1p(square * min(error, 1.0))

    def _as_amended_line(self, terms: list[Program], fit: Measures) -> float:
        """The length of a sum that is mostly slopes, told as the line and how it differs."""
        curves = [term for term in terms if term.args]
        slopes = len(terms) - len(curves)
        if slopes <= len(curves):
            return math.inf
        # Those within the curves are taken to be the dearest.
        inner = sorted(fit.influences)[len(terms) + 1 :]
        return (
            line_length(len(terms) + 1, fit.signal, fit.doubt)
            + math.log(math.comb(len(self.search.variables), slopes))
            + sum(self.symbols.length(curve) + tuning.CURVE_COST for curve in curves)
            + digits(inner, fit.doubt)
        )

    def measures(self, values: Floats, effects: Floats, loss: str) -> Measures:
        """`effects` has a row for each constant: the constant times the formula's slope by it."""
        rows, error = self.search, self.error(self.search, values, loss)
        factors = self._factors(rows, values, loss)
        fit = error + rows.exact, rows.evidence, len(effects)
        influences = np.sqrt((effects * factors) ** 2 @ rows.shares).tolist()
        signal = float(((values - values @ rows.shares) * factors) ** 2 @ rows.shares)
        return Measures(error, misfit(*fit), influences, uncertainty(*fit), signal)

    def candidate(
        self, program: Program, terms: list[Program], loss: str, is_line: bool = False
    ) -> Candidate:
        rows = self.search
        tape = rows.tuner.tape([program])
        values, slopes = rows.tuner.evaluate(tape, tape.start)
        fit = self.measures(values[0], slopes * tape.start[:, None], loss)
        length = digits(fit.influences, fit.doubt)
        if fit.error <= rows.exact:
            length = min(length, written_digits(tape.start.tolist()))
        length += self.symbols.length(program)
        if is_line:
            length = min(length, line_length(len(slopes), fit.signal, fit.doubt))
        else:
            length = min(length, self._as_amended_line(terms, fit))
            length += self.straying(program, fit.error)
        length, checked = length + fit.misfit, fit.error
        if self.checking:  # whose rows count for as much as all the others
            checked = self.error(self.checking, self.checking.tuner.values([program])[0], loss)
            length += rows.evidence * self.surprise(checked)
        length = length if length < math.inf else math.inf
        return Candidate(program, terms, loss, length, fit.error, checked, is_line)

    def luck(self, candidates: list[Candidate], line: Candidate) -> list[float]:
        """For each, the part of its lead over the line on the validation rows that may be noise.

        The best of many curves owes about one standard error to that. A straight one owes none.
        """
        rows = self.checking
        if rows is None:
            return [0.0] * len(candidates)

        def surprises(candidate: Candidate) -> Floats:
            return self.surprises(rows, rows.tuner.values([candidate.program])[0], line.loss)

        baseline = surprises(line)

        def luck_of(candidate: Candidate) -> float:
            lead = self.surprise(line.checked) - self.surprise(candidate.checked)
            if not 0 < lead < math.inf or is_straight(candidate.program):
                return 0.0
            leads = baseline - surprises(candidate)
            error = float(np.linalg.norm((leads - leads @ rows.shares) * rows.shares))
            return self.search.evidence * min(lead, error)

        return [luck_of(candidate) for candidate in candidates]

    def is_relative(self, absolute: Candidate, relative: Candidate) -> bool:
        """Given the best under each noise. What seems relative noise is a wrong formula, if another
        comes much closer to the large targets on validation. But where targets span decades, one
        or two rows decide that, so it can't outweigh a saving on every row."""
        saving, rows = absolute.length - relative.length, self.search.evidence
        if absolute.fitted <= self.search.exact or not favours_relative(saving, rows):
            return False
        if self.checking is None or saving > tuning.PLAINLY_RELATIVE * rows:
            return True
        values = self.checking.tuner.values([relative.program])[0]
        error = self.error(self.checking, values, "mse")
        return error <= tuning.RELATIVE_SHORTFALL * absolute.checked
