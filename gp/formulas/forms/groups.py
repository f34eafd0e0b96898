"""Fitting a template in which some constants have a value for each group.

Drawing them all at once would rarely get every group right. So the groups start from one fit to
all the rows, and then each is searched alone, with the other constants held.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas.encoding import Input
from gp.formulas.forms.curves import Curve
from gp.formulas.forms.descent import FINE, ROUGH, Fit, Problem
from gp.formulas.forms.search import SEARCH_ROWS, Work, best_fit
from gp.formulas.forms.templates import expanded, indicators, placeholder, placeholders
from gp.formulas.training import Template
from sexpr.values.environment import Environment

MOST_SWEEPS = 3  # over all the groups
SAMPLED_GROUPS = 5  # that are fitted with nothing held, to suggest values for the shared constants


class Groups:
    """`pooled` has one constant where `whole` has one for each group. With no groups, they agree."""

    def __init__(self, template: Template, inputs: Sequence[Input], environment: Environment):
        self.template = template
        self.inputs = inputs
        self.environment = environment
        self.variables = [entry.variable for entry in inputs]
        self.columns = list(dict.fromkeys(filter(None, template.groups)))
        self.expansion, origins = expanded(template, inputs)
        self.origins = np.array(origins, np.intp)
        self.pooled = self.whole = self._curve(template)
        if self.columns:
            self.whole = self._curve(self.expansion)

    def _curve(self, template: Template) -> Curve:
        return Curve(template.program, placeholders(template), self.variables, self.environment)

    def _membership(self, data: Data, column: str | None) -> Floats:
        """A row for each group, which is 1 in the table's rows that belong to it."""
        return data.inputs[[self.inputs.index(e) for e in indicators(self.inputs, column)]]

    def _in_each_row(self, data: Data, constants: Floats, number: int) -> Floats:
        own, column = constants[self.origins == number], self.template.groups[number]
        return own @ self._membership(data, column) if column else np.full(len(data.targets), own)

    def _swept(
        self, problem: Problem, constants: Floats, column: str, starts: Floats, work: Work
    ) -> Floats:
        """With the constants of each of the column's groups fitted to its own rows."""
        data, groups = problem.data, self.template.groups
        own = [number for number, group in enumerate(groups) if group == column]
        held = [number for number, group in enumerate(groups) if group != column]
        variables = [*self.variables, *map(placeholder, held)]
        curve = Curve(self.template.program, [*map(placeholder, own)], variables, self.environment)
        inputs = np.vstack([data.inputs, *[self._in_each_row(data, constants, n) for n in held]])
        places = np.array([np.flatnonzero(self.origins == number) for number in own]).T
        constants = constants.copy()
        for member, place in zip(self._membership(data, column), places, strict=True):
            rows = np.flatnonzero(member)[:SEARCH_ROWS]
            if len(rows) and not work.hurry():
                part = Problem(curve, data._replace(inputs=inputs).take(rows), problem.absolute)
                start = np.where(np.isnan(starts[place]), constants[place], starts[place])
                fit = best_fit(part, start, work)
                if fit.cost < np.inf:
                    constants[place] = fit.constants
        return constants

    def _first_fits(self, problem: Problem, starts: Floats, work: Work) -> list[Floats]:
        """Values for the pooled constants: from all the rows, and from a few groups alone."""
        shared = np.array([starts[self.origins == n][0] for n in range(self.pooled.count)])
        data, parts = problem.data, [np.arange(len(problem.data.targets))]
        if len(self.whole.nonlinear):
            members = sorted(self._membership(data, self.columns[0]), key=np.sum, reverse=True)
            ample = [rows for rows in members if rows.sum() > self.pooled.count]
            parts += map(np.flatnonzero, ample[:SAMPLED_GROUPS])
        samples = [data.take(rows[:SEARCH_ROWS]) for rows in parts]
        fits = [best_fit(Problem(self.pooled, s, problem.absolute), shared, work) for s in samples]
        return [fit.constants for fit in fits]

    def best_fit(self, problem: Problem, starts: Floats, work: Work) -> Fit:
        """`problem` is one of `whole`, and `starts` has a value or NaN for each of its constants."""
        if not self.columns:
            sample = Problem(self.whole, problem.data.take(slice(SEARCH_ROWS)), problem.absolute)
            fit = best_fit(sample, starts, work)
            return problem.refined(fit.constants, FINE, work.hurry)
        pooled, *alone = self._first_fits(problem, starts, work)
        firsts = [pooled, np.median(alone, axis=0), *alone[:1]] if alone else [pooled]
        curved = {self.template.groups[number] for number in self.origins[self.whole.nonlinear]}
        fits = []
        for first in firsts:
            start = np.where(np.isnan(starts), first[self.origins], starts)
            fits.append(problem.refined(start, ROUGH, work.hurry))
        best = min(fits, key=lambda fit: fit.cost)
        constants = np.where(np.isnan(starts), firsts[len(firsts) // 2][self.origins], starts)
        for sweep in range(MOST_SWEEPS if curved - {None} else 0):
            for column in self.columns:
                constants = self._swept(problem, constants, column, starts, work)
            fit = problem.refined(constants, ROUGH, work.hurry)
            if sweep and problem.are_equal(fit, best):
                best = fit  # its groups have natural values
                break
            best = min(best, fit, key=lambda fit: fit.cost)
            constants = best.constants
        return problem.refined(best.constants, FINE, work.hurry)
