"""One island's search for a sum of terms.

Its programs are candidate terms, and one is as fit as the sum would be with it. After each
generation the best few, and their subtrees, get their constants fitted and a chance to join. Every
sum that sets a record for its size is kept for the front.
"""

from __future__ import annotations

import dataclasses
from random import Random
from typing import NamedTuple

import numpy as np

from gp.engine.experiments import Experiment
from gp.engine.populations import Population
from gp.engine.reproduction import Reproduction
from gp.evaluation.vectorised import Vectorised
from gp.fitness.scores import Score, Scores
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.search.sums.roles import Memory, first_role
from gp.formulas.search.sums.terms import SumFitter
from gp.formulas.search.sums.views import views_of
from gp.native.portable import Buffer, Runner
from gp.programs.pool import Pool

UNFIT = 1e9  # a finite loss, so that a generation of such terms is no failure


class Terms(NamedTuple):
    """A term's loss is the change in the sum's merit that it would bring."""

    memory: Memory
    population: Population | None = None


def term_score(change: float) -> Score:
    return Score(change, 0.0)


class SumSearch:
    def __init__(self, experiment: Experiment, dataset: Dataset, largest: int) -> None:
        self.experiment = experiment
        self.dataset = dataset
        self.largest = largest
        self.run = Runner()
        self.run.insist()
        self.reproduction = Reproduction(experiment, self.run, bool)
        self.views = views_of(dataset)
        self.kernel = Vectorised(dataset.tuner.routines, dataset.data.inputs)

    def start(self, island: int) -> Terms:
        views = [name for name, view in self.views.items() if view.usable]
        return Terms(Memory(first_role(island, views), views))

    def _breed(self, state: Terms, island: int, seed: int) -> tuple[Pool, Buffer]:
        if state.population is None:
            return self.reproduction.first(island, seed, bool)
        parents = state.population.compacted()
        return parents.pool, self.reproduction.next(parents, seed)

    def step(self, state: Terms, island: int, seed: int) -> tuple[Terms, int]:
        """And how many terms were tried."""
        pool, rows = self._breed(state, island, seed)
        memory = dataclasses.replace(state.memory)
        terms = [self.dataset.term(text) for text in memory.terms]
        distinct, places = pool.distinct(rows)
        view = self.views[memory.role[0]]
        fitter = SumFitter(view, self.kernel, pool, memory, terms, self.largest, Random(seed))
        losses = np.fmin(fitter.appraise(distinct), UNFIT)[places]
        newcomers, tried = fitter.improve(len(rows) // 8, float(losses.min()))
        # The newcomers take the places of the least fit.
        newcomers = [(term, loss) for term, loss in newcomers if self.experiment.fits(term)]
        worst = np.argsort(-losses, kind="stable").tolist()
        new_rows = pool.intern([term for term, _ in newcomers])
        for at, row, (_, loss) in zip(worst, new_rows, newcomers, strict=False):
            rows[at], losses[at] = row, loss
        scores = Scores(term_score)
        scores.extend_losses(losses)
        return Terms(memory, Population(pool, rows, scores).ranked()), len(distinct) + tried
