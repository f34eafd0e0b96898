"""What a run gives back. Every score in it is that of the program as printed."""

from __future__ import annotations

import csv
import io
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from gp.engine.evolution import Champion, Row, ranked
from gp.engine.experiments import Experiment
from gp.engine.packing import unpack_champion
from gp.files import write_atomically
from gp.fitness.base import Score
from gp.programs.graph import Graph
from gp.programs.program import Program
from gp.runs.state import State
from sexpr.values.arithmetic import inexact
from sexpr.values.data import Opaque
from sexpr.values.printer import brief

NEAR_TIES = 12


class Result(Opaque):
    def __init__(self, experiment: Experiment, state: State, stop_reason: str) -> None:
        self.experiment = experiment
        self.state = state
        self.stop_reason = stop_reason
        self.seed = state.seed
        self.history = state.history
        self.evaluations = state.evaluations
        self.seconds = state.seconds
        champions = [unpack_champion(packed, experiment.primitives) for packed in state.champions]
        self.champion = min(filter(None, champions), key=lambda champion: champion.rank)
        # Made now, so that the scores are of the primitives as they were defined during the run.
        self._scorer = experiment.fitness.scorer(experiment, Graph())
        if not self._scorer.exact:
            self._settle_near_ties()

    def _settle_near_ties(self) -> None:
        """The kernel's rounding may have hidden a program that is better on the plain path."""
        scorer = self._scorer
        tied: dict[int, tuple[Program, Score]] = {}
        for program, score in zip(*self._last_generation, strict=True):
            if len(tied) == NEAR_TIES or score.loss > self.champion.score.loss * (1 + 1e-9):
                break
            tied[scorer.graph.add(program)] = program, score
        rivals = [
            Champion(*scorer.confirm(*member), self.state.generation) for member in tied.values()
        ]
        self.champion = min([self.champion, *rivals], key=lambda champion: champion.rank)

    @cached_property
    def _last_generation(self) -> tuple[list[Program], list[Score]]:
        islands = [colony.island(self.experiment.primitives) for colony in self.state.colonies]
        programs = [program for island in islands for program in island.programs]
        return ranked(programs, [score for island in islands for score in island.scores])

    @cached_property
    def population(self) -> tuple[list[Program], list[Score]]:
        """The last generation of every island, fittest first."""
        if self._scorer.exact:
            return self._last_generation
        with self.experiment.context.entered():
            members = list(map(self._scorer.confirm, *self._last_generation))
        return ranked([program for program, _ in members], [score for _, score in members])

    @property
    def best_fitness(self) -> Any:
        return self.champion.score.fitness

    def describe(self) -> str:
        best = f"{brief(self.best_fitness)} for {brief(self.champion.program.datum, 60)}"
        return f"result: {best}; generation {self.state.generation}, {self.stop_reason}"


def write_history(history: list[Row], path: str | os.PathLike[str]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(Row._fields)
    for row in history:
        writer.writerow(row._replace(best=row.best if type(row.best) is int else inexact(row.best)))
    write_atomically(Path(path), text.getvalue().encode())
