"""The search for formulas, as a strategy for the one loop.

Each island keeps a sum of terms. Its programs are candidate terms, and one is as fit as the sum
would be with it. After each generation the best few, and their subtrees, get their constants
fitted and a chance to join. Every sum that sets a record for its size is kept for the front.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np

from gp.engine.experiments import Experiment
from gp.engine.migration import migrate
from gp.engine.populations import Population, Travelling, arrived, restored
from gp.engine.reproduction import Reproduction
from gp.engine.stagnation import Standing
from gp.engine.strategy import Arrival, Champion, Member, Step, Strategy
from gp.evaluation.intervals import Interval
from gp.evaluation.lowering import Routines
from gp.evaluation.problem import Problem
from gp.evaluation.vectorised import Vectorised
from gp.fitness.base import Fitness, Scorer
from gp.fitness.rows import Data, RowScorer
from gp.fitness.scores import Score, Scores
from gp.formulas.dataset import LOGARITHM, Dataset
from gp.formulas.sums.records import least_error
from gp.formulas.sums.roles import Memory, first_role, next_roles
from gp.formulas.sums.terms import SumFitter
from gp.formulas.sums.views import views_of
from gp.native.portable import Buffer, Runner
from gp.programs.pool import Pool
from gp.programs.program import Primitive, Program
from gp.programs.types import NUMBER
from sexpr.syntax.reader import read
from sexpr.syntax.registry import BUILTINS
from sexpr.values.data import Symbol

UNFIT = 1e9  # a finite loss, so that a generation of such terms is no failure
MOST_PARSED = 5000


class SearchData(Fitness):
    """The rows that the search sees."""

    floats = relative = True

    def __init__(self, data: Data, box: Sequence[Interval], loss: str, whole: str = "") -> None:
        self.data = data
        self.box = box
        self.loss = loss
        self.whole = whole  # identifies all the data, of which the search may see only a sample

    def prepare(self, experiment: Problem) -> None:
        primitives = experiment.primitives
        primitives.register(Primitive(LOGARITHM, (NUMBER,), binding=BUILTINS["safe-log"]))
        for name in "+*":
            if not primitives.variant(Symbol(name), 2, NUMBER):
                primitives.register(
                    Primitive(Symbol(name), (NUMBER, NUMBER), binding=BUILTINS[name])
                )

    def scorer(self, experiment: Problem) -> Scorer:
        return _Summariser(experiment, self.data)

    def identity(self) -> list[Any]:
        return ["formula", self.loss, *self.data, self.whole]


class _Summariser(RowScorer):
    def __init__(self, experiment: Problem, data: Data) -> None:
        super().__init__(experiment, data)
        self.exact = True

    def plain(self, program: Program, seed: int) -> Score:
        """A term has no score apart from a sum. Its values show whether the functions have changed."""
        summary = float(np.nansum(2 + np.arctan(self.outputs(program))))
        return Score(summary, summary)


class Terms(NamedTuple):
    """An island's state. A term's loss is the change in the sum's merit that it would bring."""

    island: int
    memory: Memory
    population: Population | None = None


class _Offer(NamedTuple):
    emigrants: Travelling
    memory: Memory


def _scale(change: float) -> Score:
    return Score(change, 0.0)


class SumSearch(Strategy[Terms, _Offer]):
    def __init__(self, experiment: Experiment) -> None:
        search = experiment.fitness
        assert isinstance(search, SearchData)
        self.experiment = experiment
        self.run = Runner()
        self.run.insist()
        self.reproduction = Reproduction(experiment, self.run, bool)
        routines = Routines(experiment.primitives, experiment.callables, NUMBER)
        self.dataset = Dataset(routines, search.data, search.box, search.loss)
        self.views = views_of(self.dataset)
        self.kernel = Vectorised(routines, search.data.inputs)
        self.parsed: dict[str, Program] = {}

    def start(self, island: int) -> Terms:
        views = [name for name, view in self.views.items() if view.usable]
        return Terms(island, Memory(first_role(island, views), views))

    def _term(self, text: str) -> Program:
        if text not in self.parsed:
            if len(self.parsed) > MOST_PARSED:
                self.parsed.clear()
            self.parsed[text] = self.experiment.primitives.parse(read(text))
        return self.parsed[text]

    def _breed(self, state: Terms, seed: int) -> tuple[Pool, Buffer]:
        if state.population is None:
            return self.reproduction.first(state.island, seed, bool)
        parents = state.population.compacted()
        return parents.pool, self.reproduction.next(parents, seed)

    def step(self, state: Terms, generation: int, seed: int) -> tuple[Terms, Step]:
        pool, rows = self._breed(state, seed)
        memory = dataclasses.replace(state.memory)
        terms = [self._term(text) for text in memory.terms]
        distinct, places = pool.distinct(rows)
        with np.errstate(all="ignore"):
            fitter = SumFitter(
                self.views[memory.role[0]],
                self.kernel,
                pool,
                memory,
                terms,
                state.island,
                Random(seed),
            )
            losses = np.fmin(fitter.appraise(distinct), UNFIT)[places]
            newcomers, tried = fitter.improve(len(rows) // 8, float(losses.min()))
        # The newcomers take the places of the least fit.
        newcomers = [(term, loss) for term, loss in newcomers if self.experiment.fits(term)]
        worst = np.argsort(-losses, kind="stable").tolist()
        new_rows = pool.intern([term for term, _ in newcomers])
        for at, row, (_, loss) in zip(worst, new_rows, newcomers, strict=False):
            rows[at], losses[at] = row, loss
        scores = Scores(_scale)
        scores.extend_losses(losses)
        population = Population(pool, rows, scores).ranked()
        error = least_error(memory.records)
        summary = population.row(generation, len(distinct) + tried)._replace(best=1 - error)
        standing = Standing(least_error(state.memory.records), error)
        return Terms(state.island, memory, population), Step(summary, standing, {})

    def best(self, state: Terms) -> Champion | None:
        """The most promising term stands for the island's best sum, with that sum's error and R²."""
        if state.population is None:
            return None
        error = least_error(state.memory.records)
        return Champion(state.population[0][0], Score(error, 1 - error), 0)

    def members(self, state: Terms) -> Sequence[Member]:
        return state.population or ()

    def save(self, state: Terms) -> Any:
        assert state.population is not None
        return {"population": state.population.saved(), "memory": dataclasses.asdict(state.memory)}

    def restore(self, island: int, saved: Any) -> Terms:
        population = restored(saved["population"], self.experiment.primitives, self.run, _scale)
        return Terms(island, Memory.from_json(saved["memory"]), population)

    def pack(self, state: Terms) -> Any:
        return state.memory, state.population and state.population.travelling()

    def unpack(self, island: int, packed: Any) -> Terms:
        memory, sent = packed
        return Terms(
            island, memory, sent and arrived(sent, self.experiment.primitives, self.run, _scale)
        )

    def offer(self, state: Terms) -> _Offer:
        assert state.population is not None
        return _Offer(state.population.emigrants(self.experiment.parameters.migrants), state.memory)

    def exchange(self, offers: list[_Offer], generation: int, seed: int) -> list[Arrival]:
        parameters = self.experiment.parameters
        arrivals = migrate(
            [offer.emigrants for offer in offers], parameters.topology, seed, generation
        )
        epoch = generation // parameters.migration_interval
        roles = next_roles([offer.memory for offer in offers], epoch)
        return [
            Arrival(a.sources, (a.content, role)) for a, role in zip(arrivals, roles, strict=True)
        ]

    def receive(self, state: Terms, arrival: Arrival) -> Terms:
        assert state.population is not None
        immigrants, role = arrival.content
        return Terms(
            state.island, state.memory.in_role(role), state.population.joined_by(immigrants)
        )

    def solved(self, offers: list[_Offer]) -> bool:
        return any(offer.memory.solved for offer in offers)
