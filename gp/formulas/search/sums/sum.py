"""A model under construction: a least-squares sum of terms in one view, and moves that better it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gp.fitness.constants import is_adjustable
from gp.fitness.rows import Floats
from gp.formulas.algebra.projection import Projection
from gp.formulas.search.sums.views import View
from gp.programs.program import Program, nodes


class Rules(NamedTuple):
    view: View
    roots: Floats  # of the rows' weights
    charge: float  # for each node, against the number of rows times the log of the error
    most_terms: int
    largest: int  # the formula, in nodes


def cost(term: Program) -> int:
    """A term's nodes, with its coefficient and the signs that join it on."""
    return term.size + 3


class Sum:
    """Immutable. The view's standing terms come first, and cost nothing."""

    def __init__(
        self, rules: Rules, terms: Sequence[Program], columns: Floats | None = None
    ) -> None:
        self.rules = rules
        view = rules.view
        self.first = len(view.standing)
        self.terms = list(terms)
        self.everything = [*view.standing, *terms]
        self.columns = view.dataset.tuner.values(self.everything) if columns is None else columns
        self.fit = Projection(self.columns, view.targets, rules.roots)
        self.size = 1 + sum(map(cost, terms))
        self.room = rules.largest - 3 * self.first
        self.rows = rows = len(view.targets)
        self.floor = view.dataset.slack
        self.merit = self.measure(self.fit.left_out_error, self.size)
        constants = sum(is_adjustable(node) for term in terms for node in nodes(term))
        if 1 + len(self.everything) + constants >= rows:  # which could fit anything
            self.merit = math.inf

    def measure(self, error: float, size: int) -> float:
        return self.rows * math.log(error + self.floor) + self.rules.charge * size

    @property
    def exact(self) -> bool:
        return self.fit.sound and self.fit.error < self.rules.view.dataset.exact

    def changed(self, position: int, term: Program | None, column: Floats | None = None) -> Sum:
        """With `term` at `position`: past the end to add it, or None to drop the one there."""
        new = [] if term is None else [term]
        column = self.rules.view.dataset.tuner.values(new) if column is None else column[None, :]
        at = self.first + position
        columns = np.vstack([self.columns[:at], column, self.columns[at + 1 :]])
        return Sum(self.rules, [*self.terms[:position], *new, *self.terms[position + 1 :]], columns)

    def prospects(self, columns: Floats, sizes: Floats) -> Floats:
        """The change in merit, for each candidate in place of each term and last as an addition.

        An addition that is too large is charged for the terms that would have to make way.
        """
        errors = np.maximum(self.fit.trials(columns)[:, self.first :], 1e-15 * self.fit.error)
        freed = np.array([*map(cost, self.terms), 0])
        growth = sizes[:, None] + 3 - freed
        excess = self.size + growth - self.room
        if self.terms and excess.max() > 0:
            rate = np.sort(self.fit.worth[self.first :] / freed[:-1])[:2].mean()
            errors += np.where(excess > 0, (excess + 2) * rate, 0)
            growth = growth - np.maximum(excess, 0)
        changes = self.rows * np.log((errors + self.floor) / (self.fit.error + self.floor))
        changes += self.rules.charge * growth
        changes[np.isnan(changes)] = np.inf
        result: Floats = changes
        return result

    def pruned(self) -> Sum:
        """Without the terms that don't pay for themselves, or don't fit in."""
        model = self
        while model.terms and model.fit.sound:
            worth = model.fit.worth[model.first :]
            costs = np.array([cost(term) for term in model.terms])
            losses = model.rows * np.log1p(worth / (model.fit.error + model.floor))
            crowded = len(model.terms) > model.rules.most_terms
            position = int(
                np.argmin(losses - model.rules.charge * costs if crowded else losses / costs)
            )
            forced = crowded or model.size > model.room
            if not forced and losses[position] > model.rules.charge * costs[position] + 10:
                break
            smaller = model.changed(position, None)
            if not forced and not smaller.merit <= model.merit:
                break
            model = smaller
        return model

    def tuned(self, iterations: int) -> Sum:
        """With all the constants inside its terms fitted together."""
        dataset = self.rules.view.dataset
        moving = [at for at, term in enumerate(self.terms) if any(map(is_adjustable, nodes(term)))]
        if not moving:
            return self
        still = np.delete(self.columns, [self.first + at for at in moving], axis=0)
        others = Projection(still, self.rules.view.targets, self.rules.roots)
        chosen = [self.terms[at] for at in moving]
        tuned = dataset.tuner.tune_terms(
            chosen, others.spanning(), others.targets, self.rules.roots, iterations
        )
        terms = list(self.terms)
        for at, term in zip(moving, tuned, strict=True):
            terms[at] = term
        return Sum(self.rules, terms)

    def tuned_candidate(self, term: Program, position: int, iterations: int) -> Program:
        """`term` with its constants fitted for the place `position`."""
        others = self.fit.spanning(self.first + position if position < len(self.terms) else None)
        tuner = self.rules.view.dataset.tuner
        return tuner.tune_terms([term], others, self.fit.targets, self.rules.roots, iterations)[0]
