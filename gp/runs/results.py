"""What a run gives back. Every score in it is that of the program as printed."""

from __future__ import annotations

import copy
import heapq
import itertools
import os
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from gp.engine.experiments import Experiment
from gp.engine.fronts import costs_of, front_of
from gp.engine.packing import unpack_champion
from gp.engine.strategy import Champion, Member, Row, Strategy
from gp.programs.program import Program
from gp.runs.records import write_csv
from gp.runs.state import State
from sexpr.values.data import Opaque
from sexpr.values.errors import SchemeError
from sexpr.values.printer import brief, write
from sexpr.values.randomness import derive_seed

NEAR_TIES, MOST_LOOKED_AT = 12, 200


def _rank(member: Member) -> tuple[Any, int]:
    return member[1].loss, member[0].size


class Result(Opaque):
    def __init__(
        self, experiment: Experiment, strategy: Strategy[Any, Any], state: State, stop_reason: str
    ) -> None:
        self.strategy = strategy
        self.experiment = experiment
        self.state = state
        self.stop_reason = stop_reason
        self.seed = state.seed
        self.history = state.history
        self.evaluations = state.evaluations
        self.seconds = state.seconds
        self.handed_over = state.hand_overs.share
        champions = [unpack_champion(packed, experiment.primitives) for packed in state.champions]
        self.champion = min(filter(None, champions), key=lambda champion: champion.rank)
        # Made now, so that the scores are of the primitives as they were defined during the run.
        self._scorer = experiment.fitness.scorer(experiment)
        self._scorer.exact &= not experiment.is_sampled
        if not self._scorer.exact:
            self._settle_near_ties()

    def take_verdict(self) -> None:
        """It may take long, as with a competition's final."""
        if verdict := self.strategy.verdict(lambda: self.states, derive_seed(self.seed, "final")):
            self.champion = verdict.champion
            if verdict.fitness is not None:
                self.experiment = copy.copy(self.experiment)
                self.experiment.fitness, self.experiment.remade = verdict.fitness, None

    def _settle_near_ties(self) -> None:
        """The kernel's rounding may have hidden a program that is better on the plain path."""
        tied: dict[str, Member] = {}
        text = cache(lambda program: write(program.datum))  # most of them are copies
        for program, score in itertools.islice(self._members(), MOST_LOOKED_AT):
            if len(tied) == NEAR_TIES or score.loss > self.champion.score.loss * (1 + 1e-9):
                break
            tied[text(program)] = program, score
        rivals = [Champion(*self._scorer.confirm(*m), self.state.generation) for m in tied.values()]
        self.champion = min([self.champion, *rivals], key=lambda champion: champion.rank)

    @cached_property
    def states(self) -> list[Any]:
        """What the strategy holds on each island."""
        return [island.opened(self.strategy) for island in self.state.islands]

    def _members(self) -> Iterator[Member]:
        return heapq.merge(*map(self.strategy.members, self.states), key=_rank)

    @cached_property
    def population(self) -> list[Member]:
        """The last generation of every island, fittest first, with scores from the plain path."""
        with self.experiment.context.entered():
            members = list(self._members())
            if self._scorer.exact:
                return members
            confirmed = {
                program: self._scorer.confirm(program, s) for program, s in dict(members).items()
            }
        return sorted([confirmed[program] for program, _ in members], key=_rank)

    @cached_property
    def front(self) -> list[tuple[Program, list[Any]]]:
        """The programs that no other beats on every cost, each with its costs."""
        has_objectives = self.experiment.fitness.has_objectives
        if self.experiment.fitness.is_contest:
            raise SchemeError("", "a competition has no Pareto front, as its scores don't compare")
        members = front_of([self.champion[:2], *self.population], has_objectives)
        return [(member[0], costs_of(member, has_objectives)) for member in members]

    @property
    def best_fitness(self) -> Any:
        return self.champion.score.fitness

    def describe(self) -> str:
        best = f"{brief(self.best_fitness)} for {brief(self.champion.program.datum, 60)}"
        return f"result: {best}; generation {self.state.generation}, {self.stop_reason}"

    def write_history(self, path: str | os.PathLike[str]) -> None:
        write_csv(path, Row._fields, self.history)

    def _repr_html_(self) -> str:
        from gp.pictures.cards import result_html

        return result_html(self.describe(), self.champion.program.datum, self.history)
