"""The search for formulas, as a strategy for the one loop.

Each island runs two searches by turns: for a sum of terms, and for a whole formula. The second gets
most of the generations for as long as the best formula that either knows is a small one.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np

from gp.engine.experiments import Experiment
from gp.engine.migration import migrate
from gp.engine.populations import Travelling, arrived, restored
from gp.engine.stagnation import Standing
from gp.engine.strategy import Arrival, Champion, Member, Step, Strategy
from gp.evaluation.intervals import Interval
from gp.evaluation.lowering import Routines
from gp.evaluation.problem import Problem
from gp.fitness.base import Fitness, Scorer
from gp.fitness.rows import Data, RowScorer
from gp.fitness.scores import Score
from gp.formulas import tuning
from gp.formulas.algebra.dataset import LOGARITHM, Dataset
from gp.formulas.algebra.noise import losses_for
from gp.formulas.search.laws.archive import by_length
from gp.formulas.search.laws.fitter import LawFitter
from gp.formulas.search.laws.frames import Frame, FramedFitter, FramedSearch
from gp.formulas.search.laws.search import Laws, LawSearch
from gp.formulas.search.sums.records import formulas_of, least_error
from gp.formulas.search.sums.roles import Memory, next_roles
from gp.formulas.search.sums.search import SumSearch, Terms, term_score
from gp.programs.program import Primitive, Program
from gp.programs.types import NUMBER
from sexpr.syntax.registry import BUILTINS
from sexpr.values.data import Symbol


@dataclasses.dataclass(eq=False)
class SearchData(Fitness):
    """The rows that the search sees, and what it is to look for."""

    data: Data
    box: Sequence[Interval]
    loss: str
    largest: int  # of a formula, in nodes
    whole: str  # identifies all the data, of which the search may see only a sample
    unbred: Sequence[Primitive] = ()  # functions that only whole formulas use
    frame: Frame | None = None  # the form within which it is to stay
    released: Sequence[Any] = ()  # its identity in a checkpoint of format 1

    floats = relative = True

    def prepare(self, experiment: Problem) -> None:
        primitives = experiment.primitives
        primitives.register(Primitive(LOGARITHM, (NUMBER,), binding=BUILTINS["safe-log"]))
        for name in "+*":
            if not primitives.variant(Symbol(name), 2, NUMBER):
                primitives.register(
                    Primitive(Symbol(name), (NUMBER, NUMBER), binding=BUILTINS[name])
                )
        for function in [*self.unbred, *([self.frame.op] if self.frame else [])]:
            primitives.register(dataclasses.replace(function))

    def scorer(self, experiment: Problem) -> Scorer:
        return _Summariser(experiment, self.data)

    def identity(self) -> list[Any]:
        unbred = [function.name.name for function in self.unbred]
        shape = self.frame.text if self.frame else "formula"
        return [shape, self.loss, f"of {self.largest} nodes", *unbred, *self.data, self.whole]

    def released_identity(self) -> list[Any]:
        return list(self.released)


class _Summariser(RowScorer):
    def __init__(self, experiment: Problem, data: Data) -> None:
        super().__init__(experiment, data)
        self.exact = True

    def plain(self, program: Program, seed: int) -> Score:
        """A term has no score apart from a sum. Its values show whether the functions have changed."""
        summary = float(np.nansum(2 + np.arctan(self.outputs(program))))
        return Score(summary, summary)


class Island(NamedTuple):
    number: int
    terms: Terms
    laws: Laws
    share: float  # of the generations that go to whole formulas

    @property
    def error(self) -> float:
        """The least so far, as a share of the target's variance."""
        errors = [law.error for law in self.laws.found if law.loss != "relative"]
        return min([least_error(self.terms.memory.records), *errors])


class _Offer(NamedTuple):
    emigrants: Travelling
    memory: Memory
    shortest: tuple[float, int]  # a rough description length, and that formula's size
    solved: bool


class FormulaSearch(Strategy[Island, _Offer]):
    def __init__(self, experiment: Experiment) -> None:
        search = experiment.fitness
        assert isinstance(search, SearchData)
        self.experiment = experiment
        routines = Routines(experiment.primitives, experiment.callables, NUMBER)
        rows = Dataset(routines, search.data, search.box, search.loss)
        self.dataset = rows.under(search.loss)
        largest = search.largest + 2  # for a coefficient that turns out to be 1
        self.sums = SumSearch(
            experiment, self.dataset, min(largest, max(search.largest, tuning.LARGEST_FORMULA))
        )
        few = Dataset(routines, search.data.take(slice(tuning.LAW_ROWS)), search.box, search.loss)
        losses = losses_for(search.loss, search.data.targets)
        self.is_framed = search.frame is not None
        if search.frame is None:
            self.laws = LawSearch(LawFitter(few, losses, min(largest, tuning.LARGEST_LAW)))
        else:
            self.laws = FramedSearch(FramedFitter(few, losses, largest, search.frame))

    def _share(self, best_is_small: bool) -> float:
        """Of the generations, for whole formulas."""
        if self.is_framed or self.dataset.loss == "classes":
            return float(self.is_framed)
        share = tuning.LEAST_SHARE + (tuning.SMALL_BEST_SHARE if best_is_small else 0.0)
        few = len(self.dataset.variables) <= tuning.FEW_INPUTS
        return share + tuning.FEW_INPUTS_SHARE if few else share

    def start(self, island: int) -> Island:
        share = self._share(self.dataset.tuner.rows <= tuning.LAW_ROWS)
        return Island(island, self.sums.start(island), Laws(), share)

    def _seeds(self, state: Island, random: Random) -> list[Program]:
        """For some fresh starts, the island's own small sums."""
        if state.laws.breeding or random.random() >= tuning.SEEDED:
            return []
        records = [r for r in state.terms.memory.records if r.size <= self.laws.fitter.largest]
        return [
            program for record in records for program, _ in formulas_of(record, self.sums.views)
        ]

    def step(self, state: Island, generation: int, seed: int) -> tuple[Island, Step]:
        is_laws_turn = int(generation * state.share) < int((generation + 1) * state.share)
        with np.errstate(all="ignore"):
            if is_laws_turn and state.terms.population is not None:
                random = Random(seed)
                tried = tuning.CHILDREN * len(state.terms.population)
                laws = self.laws.step(state.laws, self._seeds(state, random), tried, random)
                after = state._replace(laws=laws)
            else:
                terms, tried = self.sums.step(state.terms, state.number, seed)
                if self.is_framed:  # which needs a population only to show that it is under way
                    terms = terms._replace(memory=state.terms.memory)
                after = state._replace(terms=terms)
        assert after.terms.population is not None
        row = after.terms.population.row(generation, tried)._replace(best=1 - after.error)
        return after, Step(row, Standing(state.error, after.error), {})

    def best(self, state: Island) -> Champion | None:
        """The most promising term stands for the island's best formula, with its error and R²."""
        if state.terms.population is None:
            return None
        return Champion(state.terms.population[0][0], Score(state.error, 1 - state.error), 0)

    def members(self, state: Island) -> Sequence[Member]:
        return state.terms.population or ()

    def save(self, state: Island) -> Any:
        memory, population = state.terms
        assert population is not None
        return {
            "population": population.saved(),
            "memory": dataclasses.asdict(memory),
            "laws": state.laws.saved(),
            "share": state.share,
        }

    def restore(self, island: int, saved: Any) -> Island:
        """Format 1 has only sums."""
        primitives, fresh = self.experiment.primitives, self.start(island)
        population = restored(saved["population"], primitives, self.sums.run, term_score)
        terms = Terms(Memory.from_json(saved["memory"]), population)
        laws = Laws.restored(saved["laws"], primitives) if "laws" in saved else fresh.laws
        return Island(island, terms, laws, saved.get("share", fresh.share))

    def pack(self, state: Island) -> Any:
        memory, population = state.terms
        return memory, population and population.travelling(), state.laws.saved(), state.share

    def unpack(self, island: int, packed: Any) -> Island:
        (memory, sent, laws, share), primitives = packed, self.experiment.primitives
        terms = Terms(memory, sent and arrived(sent, primitives, self.sums.run, term_score))
        return Island(island, terms, Laws.restored(laws, primitives), share)

    def offer(self, state: Island) -> _Offer:
        (memory, population), dataset = state.terms, self.dataset
        assert population is not None
        known = [(record.error, record.size) for record in memory.records]
        solved = memory.solved
        if state.laws.found:
            program = min(state.laws.found, key=by_length).program
            with np.errstate(all="ignore"):
                error = max(dataset.error(dataset.tuner.values([program])[0]), dataset.floor)
            known.append((error, program.size))
            solved |= error < dataset.exact
        lengths = [
            (dataset.evidence / 2 * math.log(error) + tuning.NODE_COST * size, size)
            for error, size in known
        ]
        emigrants = population.emigrants(self.experiment.parameters.migrants)
        return _Offer(emigrants, memory, min(lengths, default=(math.inf, 0)), solved)

    def exchange(self, offers: list[_Offer], generation: int, seed: int) -> list[Arrival]:
        parameters = self.experiment.parameters
        arrivals = migrate(
            [offer.emigrants for offer in offers], parameters.topology, seed, generation
        )
        epoch = generation // parameters.migration_interval
        roles = next_roles([offer.memory for offer in offers], epoch)
        _, size = min(offer.shortest for offer in offers)
        share = self._share(size <= tuning.LARGEST_LAW)
        return [
            Arrival(arrival.sources, (arrival.content, role, share))
            for arrival, role in zip(arrivals, roles, strict=True)
        ]

    def receive(self, state: Island, arrival: Arrival) -> Island:
        (memory, population), (immigrants, role, share) = state.terms, arrival.content
        assert population is not None
        terms = Terms(memory.in_role(role), population.joined_by(immigrants))
        return state._replace(terms=terms, share=share)

    def solved(self, offers: list[_Offer]) -> bool:
        return any(offer.solved for offer in offers)
