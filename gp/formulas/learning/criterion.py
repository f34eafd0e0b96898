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
    level_length,
    misfit,
    slopes_length,
    uncertainty,
    written_digits,
)
from gp.formulas.algebra.line import Line, is_straight
from gp.formulas.algebra.noise import favours_relative, relative_factors, tied_step, typical_gap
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
    level: float  # the length of its mean


class Criterion:
    """`search` has the rows that the search saw, and `checking` the validation rows."""

    def __init__(self, search: Dataset, checking: Dataset | None, compares_noise: bool) -> None:
        self.search = search
        self.checking = checking
        self.compares_noise = compares_noise
        self.symbols = Symbols(search.primitives)
        self.validation_rows = tuning.VALIDATION_WEIGHT * search.evidence  # that they count as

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

    @cached_property
    def _tied_step(self) -> float:
        return tied_step(self.search.data.targets, self.search.shares) / self.search.spread

    def error(self, rows: Dataset, values: Floats, loss: str) -> float:
        gaps = self._gaps(rows, values, loss)
        error = float(
            np.square(typical_gap(gaps, rows.shares, self._tied_step))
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
            tuning.LINE_COST
            + fit.level
            + slopes_length(len(terms), fit.signal, fit.doubt)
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
        level = level_length(float(values @ rows.shares) / rows.spread)
        return Measures(error, misfit(*fit), influences, uncertainty(*fit), signal, level)

    def _spelt_out(self, program: Program, loss: str) -> tuple[Measures, float]:
        """With the length of its symbols and its digits."""
        tuner = self.search.tuner
        tape = tuner.tape([program])
        values, slopes = tuner.evaluate(tape, tape.start)
        fit = self.measures(values[0], slopes * tape.start[:, None], loss)
        length = digits(fit.influences, fit.doubt)
        if fit.error <= self.search.exact:
            length = min(length, written_digits(tape.start.tolist()))
        return fit, length + self.symbols.length(program)

    def _validated(self, candidate: Candidate) -> Candidate:
        if rows := self.checking:
            values = rows.tuner.values([candidate.program])[0]
            candidate.checked = self.error(rows, values, candidate.loss)
            candidate.length += self.validation_rows * self.surprise(candidate.checked)
        if math.isnan(candidate.length):
            candidate.length = math.inf
        return candidate

    def _discounted(self, length: float) -> float:
        """Each further term of a long approximation is less of a surprise than a term of a law."""
        excess = length - tuning.LONGEST_LAW
        if self.checking is None or len(self.search.variables) <= tuning.FEW_INPUTS or excess < 0:
            return length
        return tuning.LONGEST_LAW + tuning.APPROXIMATION_SHARE * excess

    def candidate(self, program: Program, terms: list[Program], loss: str) -> Candidate:
        fit, length = self._spelt_out(program, loss)
        is_constant = program.op.kind == "constant"
        length = min(length, fit.level if is_constant else self._as_amended_line(terms, fit))
        length = self._discounted(length) + self.straying(program, fit.error) + fit.misfit
        return self._validated(Candidate(program, terms, loss, length, fit.error, fit.error))

    def line(self, line: Line, variables: list[Program], loss: str) -> Candidate:
        program, slopes = line
        if slopes is None:
            fit, spelt_out = self._spelt_out(program, loss)
            slopes = slopes_length(len(fit.influences) - 1, fit.signal, fit.doubt)
        else:
            values, spelt_out = self.search.tuner.values([program])[0], math.inf
            fit = self.measures(values, np.empty((0, len(values))), loss)
        length = self._discounted(min(spelt_out, tuning.LINE_COST + fit.level + slopes))
        return self._validated(
            Candidate(program, variables, loss, length + fit.misfit, fit.error, fit.error, True)
        )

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
            return self.validation_rows * min(lead, error)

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
