"""Whether there is any relation at all, which takes firmer evidence than choosing among relations.

A formula may beat the constant only because validation rows count extra, because it fits one wild
target, or because a few rows have most of the weight.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.noise import typical_gap
from gp.formulas.learning.criterion import Candidate, Criterion


class Flukes:
    """`simplest` is the constant. With `error_bars`, a heavy row is truly worth many light ones."""

    def __init__(self, criterion: Criterion, simplest: Candidate, error_bars: bool) -> None:
        self.criterion = criterion
        self.simplest = simplest
        self.rows = rows = criterion.search
        self.values = rows.tuner.values([simplest.program])[0]
        self.unevenness = 1.0 if error_bars else self._design_effect()
        self.tame = self._tame_shares()

    def _design_effect(self) -> float:
        """By what factor uneven weights overstate the evidence. It is 1 if they suit the noise."""
        rows, shares = self.rows, self.rows.shares
        parts = shares * self.criterion.surprises(rows, self.values, self.simplest.loss)
        effect = len(shares) * float(shares @ parts / parts.sum())
        return effect if effect > 1 else 1.0

    def _tame_shares(self) -> Floats | None:
        """Without the one row that is farthest out, if it is an outlier and errors are squared."""
        rows = self.rows
        gaps = np.abs(self.values - rows.data.targets)
        is_wild = gaps.max() > tuning.OUTLIER * typical_gap(gaps, rows.shares)
        if self.simplest.loss != "mse" or not is_wild:
            return None
        shares = np.where(np.arange(len(gaps)) == gaps.argmax(), 0.0, rows.shares)
        return shares / float(shares.sum())

    def _tame_surprise(self, values: Floats, shares: Floats) -> float:
        gaps = (values - self.rows.data.targets) / self.rows.spread
        return self.criterion.surprise(float((gaps - gaps @ shares) ** 2 @ shares))

    def _doubtful(self, candidate: Candidate) -> float:
        """The part of what it saves on the constant's errors that may be a fluke."""
        criterion, rows, simplest = self.criterion, self.rows, self.simplest
        if candidate.fitted <= rows.exact:
            return 0.0
        lead = firm = criterion.surprise(simplest.fitted) - criterion.surprise(candidate.fitted)
        if self.tame is not None:
            values = rows.tuner.values([candidate.program])[0]
            before, after = (self._tame_surprise(v, self.tame) for v in (self.values, values))
            firm = min(lead, before - after)
        counted, sound = rows.evidence * lead, rows.evidence * firm
        if criterion.checking:
            lead = criterion.surprise(simplest.checked) - criterion.surprise(candidate.checked)
            counted += criterion.validation_rows * lead
            sound += criterion.checking.evidence * lead
        return counted - sound / self.unevenness

    def discount(self, candidates: Sequence[Candidate]) -> None:
        """If none would beat the constant without its doubtful savings, they all lose them."""
        leaders = [c for c in candidates if c.length < self.simplest.length]
        lengths = [leader.length + self._doubtful(leader) for leader in leaders]
        if all(length > self.simplest.length for length in lengths):
            for leader, length in zip(leaders, lengths, strict=True):
                leader.length = length
