"""Measures of fitness from Python, whose functions take trees."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from gp.engine import scoring
from gp.engine.tree import Tree
from gp.fitness.base import Fitness
from gp.fitness.cases import Cases
from gp.fitness.competition import Competition
from gp.fitness.objectives import Objectives
from gp.fitness.procedures import ProcedureFitness
from gp.fitness.truth_table import TruthTable
from gp.notices import log
from gp.programs.errors import ClauseError
from sexpr.builtins.exchange import (
    Foreign,
    python_procedure,
    to_scheme,
)
from sexpr.runtime.callbacks import call_python
from sexpr.syntax.reader import read
from sexpr.values.data import FALSE, TRUE, Value


def over_trees(function: Callable[..., Any], count: int = 1, counts_truth: bool = False) -> Value:
    """A Python function of `Tree`s as a procedure over programs. Its own errors stop the run."""

    def procedure(*data: Value) -> Value:
        experiment = scoring.running()
        assert experiment is not None
        result = call_python(
            function, *[Tree(experiment.primitives.parse(d), experiment) for d in data]
        )
        if isinstance(result, Tree | str):
            return read(result) if isinstance(result, str) else result.program.datum
        value = to_scheme(result)
        return int(value is TRUE) if counts_truth and value in (TRUE, FALSE) else value

    procedure.__dict__.update(arity=(count, count), python=function)
    return procedure


def _table(data: Any) -> Any:
    from gp.tables import as_table

    table = as_table(data)
    for note in () if table is data else table.notes:
        log(note)
    return table


def regression(data: Any, column: str, metric: str = "sae", weights: str | None = None) -> Fitness:
    """`data` is a file's path, a DataFrame, or a mapping from names to columns."""
    from gp.fitness.regression import METRICS, Regression

    if metric not in METRICS:
        raise ClauseError("fitness", f"the metric must be one of {', '.join(METRICS)}")
    return Regression(_table(data), column, metric, weights)


def classification(data: Any, column: str) -> Fitness:
    from gp.fitness.classification import Classification

    return Classification(_table(data), column)


def truth_table(function: Callable[..., Any]) -> Fitness:
    return TruthTable(python_procedure(lambda *bits: bool(function(*bits))))


def minimize(cost: Callable[[Tree], Any]) -> Fitness:
    return ProcedureFitness(over_trees(cost), "minimize")


def case_errors(errors: Callable[[Tree], Any]) -> Fitness:
    return ProcedureFitness(over_trees(errors), "cases")


def objectives(costs_of: Callable[[Tree], Any]) -> Fitness:
    """`costs_of(tree)` is a sequence of costs, each to be made small."""
    return Objectives(over_trees(costs_of))


def competition(payoff: Callable[[Tree, Tree], Any]) -> Fitness:
    """`payoff(tree, rival)` is what the first gains from a game. True counts as 1."""
    return Competition(over_trees(payoff, 2, counts_truth=True))


def cases(examples: Iterable[Any], error_of: Callable[[Tree, Any], Any]) -> Fitness:
    """`error_of(tree, example)` is a number from 0. The examples may be any objects."""
    held: list[Value] = [Foreign(example) for example in examples]
    if not held:
        raise ClauseError("fitness", "cases needs at least one example")
    latest: list[Any] = [None, None]  # so that a tree that is called often is compiled once

    def procedure(datum: Value, example: Foreign) -> Value:
        experiment = scoring.running()
        assert experiment is not None
        if latest[0] is not datum or latest[1].experiment is not experiment:
            latest[:] = datum, Tree(experiment.primitives.parse(datum), experiment)
        error = call_python(error_of, latest[1], example.held)
        return int(error) if isinstance(error, bool) else to_scheme(error)

    procedure.__dict__.update(arity=(2, 2), python=error_of)
    return Cases(held, procedure)


def as_fitness(fitness: Fitness | Callable[[Tree], Any]) -> Fitness:
    return fitness if isinstance(fitness, Fitness) else ProcedureFitness(over_trees(fitness))
