"""New parts such as `exp(s)` and `1/s`, where the sum `s` is fitted before the function is applied.

Drawn blindly, the constants inside a function are seldom near enough for a fit to find them. But if
the target is `exp(s)` then its logarithm is `s`, whose coefficients can be solved for.
"""

from __future__ import annotations

import numpy as np

from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.simplify import Inexpressible
from gp.formulas.search.laws.archive import Law
from gp.formulas.search.laws.fitter import LawFitter
from gp.formulas.search.proposals import Proposals
from gp.programs.program import Program

# To which a part is raised to give the sum inside it; 0 stands for its logarithm.
POWERS = (0, 0, -1, -1, 2, -2)


class Linking:
    def __init__(self, fitter: LawFitter, proposals: Proposals) -> None:
        self.fitter = fitter
        self.proposals = proposals
        self.random = proposals.random
        self.builder = fitter.dataset.builder

    def _part(self, wanted: Floats, roots: Floats) -> Program | None:
        """A function of a sum, close to the `wanted` values where they have their usual sign."""
        builder, power = self.builder, self.random.choice(POWERS)
        inner = builder("+", self.proposals.atom(), 1.0)
        if self.random.random() < tuning.SECOND_TERM:
            inner = builder("+", self.proposals.atom(), inner)
        sign = np.sign(np.nansum(np.sign(wanted) * (wanted * roots) ** 2))
        usable = wanted * sign > 0
        sizes = np.where(usable, wanted * sign, 1.0)
        # Weighted so that an error in the sum counts as it would in the part.
        roots = np.where(usable, roots * sizes ** (1 - power), 0.0)
        part = self.fitter.roughly(inner, sizes**power if power else np.log(sizes), roots)
        if part is None:
            return None
        if abs(power) != 1:
            part = builder("safe-sqrt" if power else "exp", part)
        return builder(builder.divide if power < 0 else "*", sign, part)

    def child(self, parent: Law) -> Program | None:
        """Such a part alone, times a product of variables, times the parent, or added to it."""
        fitter, builder = self.fitter, self.builder
        [way] = self.random.choices(list(tuning.LINKS), list(tuning.LINKS.values()))
        targets, roots = fitter.targets, fitter.roots[parent.loss]
        try:
            if way == "alone":
                return self._part(targets, roots)
            other = self.proposals.monomial() if way == "product" else parent.program
            values = fitter.values(other)
            if way == "term":
                part = self._part(targets - values, roots)
                return part and builder("+", other, part)
            part = self._part(targets / values, roots * np.abs(values))
            return part and builder("*", other, part)
        except Inexpressible:
            return None
