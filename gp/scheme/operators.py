"""The engine's operators as procedures, to try on quoted lists or to build one's own from."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random

from gp.breeding import selection
from gp.breeding.initialisation import Nursery
from gp.breeding.settings import Parameters
from gp.breeding.variation import Variation
from gp.engine.scoring import running
from gp.evaluation.randomness import RANDOM
from gp.fitness.base import FAILED, Score
from gp.programs.declarations import infer
from gp.programs.program import Program, loose
from gp.programs.protected import gp_builtin
from gp.scheme.procedures import experiment_of
from sexpr.builtins.checks import natural
from sexpr.runtime.calls import invoke
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.context import current
from sexpr.values.data import Pair, Value
from sexpr.values.errors import elements, expected


def variation_for(
    data: list[Value], value: Value = None, bias: float | None = Parameters.function_bias
) -> tuple[Variation, list[Program]]:
    """An experiment's operators; with none, and outside a run, those of the programs' own parts."""
    experiment = running() if value is None else experiment_of(value)
    if experiment is not None:
        return experiment.variation(RANDOM), [experiment.primitives.parse(datum) for datum in data]
    primitives, programs = infer(data, current().environment)
    size = max(Parameters.max_size, *[program.size for program in programs])
    depth = max(Parameters.max_depth, *[program.depth for program in programs])
    return Variation(primitives, RANDOM, size, depth, bias), programs


@gp_builtin("subtree-crossover")
def _crossover(host: Value, donor: Value, experiment: Value = None) -> Value:
    variation, parents = variation_for([host, donor], experiment)
    return variation.crossover(*parents).datum


def _mutation(kind: str) -> None:
    @gp_builtin(f"{kind}-mutation")
    def mutate(datum: Value, experiment: Value = None) -> Value:
        variation, [parent] = variation_for([datum], experiment)
        return getattr(variation, f"{kind}_mutation")(parent).datum


for _kind in ("subtree", "point", "hoist", "constant"):
    _mutation(_kind)


def _initialisation(name: str, least: Callable[[int], int]) -> None:
    @gp_builtin(name)
    def make(value: Value, depth: Value) -> Value:
        experiment = experiment_of(value)
        most = min(natural(depth), experiment.parameters.max_depth)
        return (
            Nursery(experiment.primitives, RANDOM)
            .program(least(most), most, experiment.max_size)
            .datum
        )


_initialisation("full-program", lambda depth: depth)
_initialisation("grow-program", lambda depth: 0)
gp_builtin("tree-depth")(lambda datum: loose(datum).depth)


def score_of(individual: Value) -> Score:
    if not isinstance(individual, Pair) or not is_number(individual.cdr):
        raise expected("(program . fitness), with the fitness known", individual)
    fitness = individual.cdr
    return (
        FAILED
        if type(fitness) is float and not math.isfinite(fitness)
        else Score(-fitness, fitness)
    )


def members_of(population: Value) -> tuple[list[Value], list[Score]]:
    members = elements(population)
    if not members:
        raise expected("a population with someone in it", population)
    return members, [score_of(member) for member in members]


def _proportionate(name: str, method: Callable[[list[float], Random], selection.Chooser]) -> None:
    @gp_builtin(name)
    def select(population: Value) -> Value:
        members, scores = members_of(population)
        return members[method([selection.as_float(score.fitness) for score in scores], RANDOM)()]


_proportionate("roulette-selection", selection.roulette)
_proportionate("over-selection", selection.over_selection)


@gp_builtin("tournament-selection")
def _tournament(population: Value, size: Value = Parameters.tournament) -> Value:
    members, scores = members_of(population)
    return members[selection.tournament([s.loss for s in scores], max(natural(size), 1), RANDOM)()]


@gp_builtin("pareto-selection")
def _pareto(population: Value, size: Value = Parameters.tournament) -> Value:
    members, scores = members_of(population)
    keys = selection.pareto_ranks([s.loss for s in scores], [loose(m.car).size for m in members])
    return members[selection.tournament(keys, max(natural(size), 1), RANDOM)()]


def _lexicase(name: str, epsilon: bool) -> None:
    @gp_builtin(name)
    def select(population: Value, errors_of: Value) -> Value:
        import numpy as np

        members = elements(population)
        rows = [[abs(inexact(x)) for x in elements(invoke(errors_of, m.car))] for m in members]
        if len({len(row) for row in rows}) != 1:
            raise expected("a population whose programs have equally many errors", population)
        return members[selection.lexicase(np.array(rows), RANDOM, epsilon)()]


_lexicase("lexicase-selection", False)
_lexicase("epsilon-lexicase-selection", True)
