"""An epoch: one island's generations between two migrations, as a pure function of its state."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from gp.engine import transport
from gp.engine.evolution import Engine, Halt, Island, Step, ranked
from gp.engine.experiments import Experiment
from gp.engine.packing import Packed, pack, pack_champion, unpack, unpack_champion
from gp.programs.primitives import PrimitiveSet
from gp.runs.variables.watch import Watch
from sexpr.values.errors import SchemeError


class Colony(NamedTuple):
    """An island between epochs. The coordinator passes `crowd` along without opening it."""

    number: int
    generation: int = -1
    crowd: Island | Packed | None = None
    champion: Packed | None = None
    emigrants: list[Packed] = []  # noqa: RUF012
    memory: Any = None

    def packed(self, primitives: PrimitiveSet) -> Colony:
        if not isinstance(self.crowd, Island):
            return self
        return self._replace(crowd=pack(self.crowd.programs, self.crowd.scores, primitives))

    def island(self, primitives: PrimitiveSet) -> Island:
        if isinstance(self.crowd, Island):
            programs, scores, champion = self.crowd.programs, self.crowd.scores, self.crowd.champion
        else:
            programs, scores = unpack(self.crowd, primitives) if self.crowd else ([], [])
            champion = unpack_champion(self.champion, primitives)
        return Island(self.number, self.generation, programs, scores, champion, self.memory)


class Task(NamedTuple):
    colony: Colony
    immigrants: list[Packed]
    until: int  # the last generation
    seed: int
    deadline: float | None  # by `time.time`, on the coordinator's clock


class Outcome(NamedTuple):
    colony: Colony
    steps: list[Step]
    cut: str | None  # why the epoch ended early: "seconds" or "interrupted"


class Job:
    """An experiment as one process holds it: the original, or the copy that a parcel brought."""

    def __init__(self, source: Experiment | transport.Parcel) -> None:
        self.source = source
        self.interrupted: Callable[[], bool] = bool
        self.clock_error = 0.0  # how far this machine's clock is ahead of the coordinator's

    @cached_property
    def experiment(self) -> Experiment:
        return self.source if isinstance(self.source, Experiment) else self.copy()

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.experiment, 0)

    @cached_property
    def watch(self) -> Watch:
        """Ask for it before any program is scored."""
        return Watch(self.experiment, self.engine.pure)

    @cached_property
    def parcel(self) -> transport.Parcel:
        if isinstance(self.source, transport.Parcel):
            return self.source
        return transport.wrap(self.source, self.watch.start.reader.modules)

    def obstacle(self) -> str | None:
        """Why the experiment can't be copied, if it can't."""
        try:
            _ = self.parcel
        except SchemeError as error:
            return str(error)
        return None

    def copy(self) -> Experiment:
        """The experiment, with the user's variables as they stood when it was first copied."""
        experiment: Experiment = self.parcel.unwrap()
        return experiment


def colony_of(island: Island, experiment: Experiment) -> Colony:
    primitives, parameters = experiment.primitives, experiment.parameters
    count = parameters.migrants if parameters.islands > 1 else 0
    leaving = zip(island.programs[:count], island.scores, strict=False)
    return Colony(
        island.number,
        island.generation,
        island,
        pack_champion(island.champion, primitives),
        [pack([program], [score], primitives) for program, score in leaving],
        island.memory,
    )


def run_epoch(job: Job, task: Task) -> Outcome:
    engine, primitives = job.engine, job.experiment.primitives
    deadline = task.deadline and task.deadline + job.clock_error
    engine.seed = task.seed
    engine.should_halt = lambda: job.interrupted() or bool(deadline and time.time() >= deadline)
    island = _settle(task.colony.island(primitives), task.immigrants, primitives)
    steps, cut = [], None
    try:
        while island.generation < task.until:
            if engine.should_halt() and (island.programs or island.number):
                raise Halt
            island, step = engine.step(island)
            steps.append(step)
    except (Halt, KeyboardInterrupt) as stop:
        cut = "seconds" if isinstance(stop, Halt) and not job.interrupted() else "interrupted"
        island = engine.salvaged(island)
    return Outcome(colony_of(island, job.experiment), steps, cut)


def _settle(island: Island, immigrants: list[Packed], primitives: PrimitiveSet) -> Island:
    """Immigrants take the places of the least fit."""
    if not immigrants:
        return island
    programs, scores = island.programs[: -len(immigrants)], island.scores[: -len(immigrants)]
    for packed in immigrants:
        [program], [score] = unpack(packed, primitives)
        programs.append(program)
        scores.append(score)
    return Island(
        island.number, island.generation, *ranked(programs, scores), island.champion, island.memory
    )
