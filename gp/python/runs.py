"""Running experiments from Python, once or over many seeds, and what a run gives back."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cached_property
from typing import Any

from gp.engine.experiments import Experiment
from gp.engine.strategy import Row
from gp.engine.tree import Tree
from gp.runs import loop, results, studies, trials
from gp.runs.checkpoints.files import Checkpoint
from gp.runs.comparisons import Comparison
from gp.runs.host import Host, Logged, Observer
from gp.runs.records import write_csv
from sexpr.builtins.exchange import (
    run_in,
    to_python,
)


class Result:
    """It pickles without the fitness and its data."""

    def __init__(self, result: results.Result) -> None:
        self.raw = result
        self.best_program = Tree(result.champion.program, result.experiment)
        self.best_fitness = to_python(result.best_fitness)
        self.stop_reason = result.stop_reason
        self.evaluations = result.evaluations
        self.handed_over = result.handed_over
        self.seed = result.seed
        self.history: list[Row] = result.history
        self.failures = {cause.example: cause.programs for cause in result.state.failures.values()}
        self._description = result.describe()

    @cached_property
    def final_population(self) -> list[tuple[Tree, Any]]:
        return [
            (Tree(p, self.raw.experiment), to_python(s.fitness)) for p, s in self.raw.population
        ]

    def write_history(self, path: str | os.PathLike[str]) -> None:
        write_csv(path, Row._fields, self.history)

    @cached_property
    def pareto_front(self) -> list[tuple[Tree, list[Any]]]:
        """The trees that no other beats on every cost, each with its costs."""
        experiment = self.raw.experiment
        return [(Tree(p, experiment), [*map(to_python, costs)]) for p, costs in self.raw.front]

    def __getstate__(self) -> dict[str, Any]:
        state = {"final_population": self.final_population, **self.__dict__}
        if "raw" in state and not state["raw"].experiment.fitness.is_contest:
            state["pareto_front"] = self.pareto_front
        state.pop("raw", None)
        return state

    def __repr__(self) -> str:
        return f"<{self._description}>"

    def _repr_html_(self) -> str:
        from gp.pictures.cards import result_html

        return result_html(self._description, self.best_program.program.datum, self.history)


def make_host(
    seed: int | None = None,
    workers: int | None = None,
    cluster: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    observer: Observer | None = None,
) -> Host:
    """`cluster` is a Dask client, or a scheduler's address."""
    if seed is not None and operator.index(seed) < 0:
        raise ValueError(f"seed must be a whole number from 0 up, not {seed}")
    if workers is not None and operator.index(workers) < 1:
        raise ValueError(f"workers must be a whole number from 1 up, not {workers}")
    return Host(
        None if seed is None else int(seed),
        None if workers is None else int(workers),
        cluster,
        Checkpoint(checkpoint) if checkpoint else None,
        Logged() if observer is None else observer,
    )


def run(experiment: Experiment, **options: Any) -> Result:
    """The options are `seed`, `workers`, `cluster`, `checkpoint` and `observer`."""
    with closing(make_host(**options)) as host:
        result: Result = run_in(experiment.context, lambda: Result(loop.run(experiment, host)))
    return result


def pareto_front(result: Result) -> list[tuple[Tree, list[Any]]]:
    return result.pareto_front


def _count(count: int) -> int:
    if operator.index(count) < 1:
        raise ValueError(f"count must be a whole number from 1 up, not {count}")
    return int(count)


def compare_runs(
    experiments: Mapping[str, Experiment] | Iterable[tuple[str, Experiment]],
    count: int,
    **options: Any,
) -> Comparison:
    """Each experiment, by name, over the same `count` seeds. The options are those of `run`."""
    named = list(experiments.items() if isinstance(experiments, Mapping) else experiments)
    if not all(isinstance(x, tuple) and isinstance(x[-1], Experiment) for x in named) or not named:
        raise TypeError('expected experiments by name, as in {"tournament": experiment}')
    named, runs = [(str(name), experiment) for name, experiment in named], _count(count)
    with closing(make_host(**options)) as host:
        comparison: Comparison = run_in(
            named[0][1].context, lambda: studies.compare_runs(named, runs, host)
        )
    return comparison


def run_many(experiment: Experiment, count: int, **options: Any) -> trials.Trials:
    runs = _count(count)
    with closing(make_host(**options)) as host:
        many: trials.Trials = run_in(
            experiment.context, lambda: studies.run_many(experiment, runs, host)
        )
    return many
