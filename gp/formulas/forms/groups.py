"""Fitting a template in which some constants have a value for each group.

Drawing them all at once would rarely get every group right. So the groups start from one fit to
all the rows, and then each is searched alone, with the other constants held.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas.forms.curves import Curve
from gp.formulas.forms.descent import FINE, ROUGH, Fit, Problem
from gp.formulas.forms.search import Work, best_fit
from gp.formulas.forms.templates import expanded, indicators, placeholder, placeholders
from gp.formulas.models.encoding import Input
from gp.formulas.rows.training import Template
from sexpr.values.environment import Environment

MOST_SWEEPS = 5  # over the groups that fit badly
BAD_FIT = 3.0  # a group's mean squared error, over that of the group at the lower quartile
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
        self, problem: Problem, constants: Floats, column: str, work: Work, everyone: bool
    ) -> Floats:
        """With groups' constants fitted to their own rows: all, or those that fit badly."""
        data, groups = problem.data, self.template.groups
        own = [number for number, group in enumerate(groups) if group == column]
        held = [number for number, group in enumerate(groups) if group != column]
        variables = [*self.variables, *map(placeholder, held)]
        curve = Curve(self.template.program, [*map(placeholder, own)], variables, self.environment)
        inputs = np.vstack([data.inputs, *[self._in_each_row(data, constants, n) for n in held]])
        places = np.array([np.flatnonzero(self.origins == number) for number in own]).T
        members, constants = self._membership(data, column), constants.copy()
        squares = np.square((data.targets - problem.values(constants)) * problem.roots)
        misfits = members @ np.nan_to_num(squares, nan=np.inf).clip(max=1e200) / members.sum(axis=1)
        usual = np.nanquantile(misfits, 0.25)
        for member, place, misfit in zip(members, places, misfits, strict=True):
            rows = np.flatnonzero(member)
            if len(rows) and (everyone or misfit > BAD_FIT * usual) and not work.hurry():
                part = Problem(curve, data._replace(inputs=inputs).take(rows), problem.absolute)
                fit = best_fit(part, constants[place], work, is_brief=everyone)
                if fit.cost < np.inf:
                    constants[place] = fit.constants
        return constants

    def _first_values(self, problem: Problem, starts: Floats, work: Work) -> list[Floats]:
        """For the pooled constants: from all the rows, and from the largest groups one by one."""
        shared = np.array([starts[self.origins == n][0] for n in range(self.pooled.count)])
        data, parts = problem.data, [problem.data]
        if len(self.whole.nonlinear):
            members = sorted(self._membership(data, self.columns[0]), key=np.sum, reverse=True)
            ample = [rows for rows in members if rows.sum() > self.pooled.count]
            parts += [data.take(rows > 0) for rows in ample[:SAMPLED_GROUPS]]
        problems = [Problem(self.pooled, part, problem.absolute) for part in parts]
        return [best_fit(part, shared, work).constants for part in problems]

    def _first_fit(self, problem: Problem, starts: Floats, work: Work) -> Fit:
        pooled, *alone = self._first_values(problem, starts, work)
        # The median of each constant resists a group that is odd; one group's own values agree.
        choices = [np.median(alone, axis=0), alone[0], pooled] if alone else [pooled]
        firsts = [np.where(np.isnan(starts), values[self.origins], starts) for values in choices]
        for column in self._curved_columns():
            firsts[0] = self._swept(problem, firsts[0], column, work, everyone=True)
        return min(map(problem.solved, firsts), key=lambda fit: fit.cost)

    def _curved_columns(self) -> list[str]:
        """Those whose groups have constants that can't simply be solved for."""
        curved = {self.template.groups[number] for number in self.origins[self.whole.nonlinear]}
        return [column for column in self.columns if column in curved]

    def best_fit(
        self, problem: Problem, starts: Floats, work: Work, hint: Floats | None = None
    ) -> Fit:
        """`problem` is one of `whole`, and `starts` has a value or NaN for each of its constants.

        `hint` is the best fit under other weights, which saves searching every group again.
        """
        if not self.columns:
            return best_fit(problem, starts, work, hint=hint)
        first = self._first_fit(problem, starts, work).constants if hint is None else hint
        best = problem.refined(first, ROUGH, work.hurry)
        for _ in range(MOST_SWEEPS):
            constants = best.constants
            for column in self._curved_columns():
                constants = self._swept(problem, constants, column, work, everyone=False)
            fit = problem.refined(constants, ROUGH, work.hurry)
            if not problem.is_better(fit, best):
                break
            best = fit
        return problem.refined(best.constants, FINE, work.hurry)
