"""The tiny engine's procedures, over lists of `(program . fitness)`, as fronts on ours."""

from __future__ import annotations

import dataclasses
import itertools
import math

from gp.breeding import selection
from gp.breeding.initialisation import Nursery
from gp.breeding.settings import Parameters, Termination
from gp.engine.evolution import Engine
from gp.engine.scoring import fitness_of, improvised
from gp.evaluation.randomness import RANDOM
from gp.fitness.base import FAILED
from gp.programs import declarations
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import (
    DEEPEST_PROGRAM,
    LARGEST_PROGRAM,
    NUMBER,
    Primitive,
    Program,
    loose,
    path_to,
    tree_combine,
    tree_ref,
)
from gp.programs.protected import gp_builtin
from gp.runs import loop
from gp.runs.host import Host, Observer, Progress, host
from gp.scheme.operators import members_of, score_of, variation_for
from gp.scheme.procedures import final_population
from sexpr.builtins.checks import natural
from sexpr.builtins.ports import output
from sexpr.compile.evaluator import evaluate
from sexpr.runtime.calls import invoke
from sexpr.values.arithmetic import inexact, is_number, number
from sexpr.values.context import current
from sexpr.values.data import FALSE, NIL, Pair, Symbol, Value, Vector, cons, make_list, unfold
from sexpr.values.errors import ArgumentError, elements, expected
from sexpr.values.printer import labels, write

_CROSSOVER_ONLY = Parameters(
    selection="roulette", subtree_mutation=0.0, point_mutation=0.0, remember_scores=True
)


@gp_builtin("tree-atoms", "tree-size")
def _tree_atoms(tree: Value) -> int:
    count, stack = 0, [tree]
    while stack:
        part = stack.pop()
        if type(part) is Program and part.op.layout is None and not isinstance(part.car, Pair):
            count += part.size
        elif isinstance(part, Pair):
            stack += (part.car, part.cdr)
        elif part is not NIL:
            count += 1
        if count + len(stack) == LARGEST_PROGRAM and labels(tree):
            raise expected("a tree, which has no cycles", tree)
    return count


@gp_builtin("tree-ref")
def _tree_ref(tree: Value, index: Value) -> Value:
    program = loose(tree)
    if program is tree:
        return tree_ref(program, index).datum
    tree_ref(program, index)
    for _, position in path_to(program, index)[0]:  # the user's own sublist, and not a copy
        tree = unfold(tree)[0][position + 1]
    return tree


gp_builtin("tree-combine")(
    lambda host, index, guest: tree_combine(loose(host), index, loose(guest)).datum
)


@gp_builtin("tree-random-recombine")
def _recombine(male: Value, female: Value) -> Value:
    variation, (donor, host) = variation_for([male, female], bias=None)
    return variation.crossover(host, donor).datum


def _nursery(functions: Value, terminals: Value) -> Nursery:
    primitives = []
    for entry in functions.items if type(functions) is Vector else elements(functions):
        if not isinstance(entry, Pair) or type(entry.cdr) is not int or not 0 <= entry.cdr <= 1000:
            raise expected("(name . arity)", entry)
        primitives.append(Primitive(entry.car, (NUMBER,) * entry.cdr))
    for entry in terminals.items if type(terminals) is Vector else elements(terminals):
        if type(entry) is Symbol and entry.name in declarations.RANDOM_CONSTANTS:
            primitives.append(declarations.random_constant(entry.name, kind=NUMBER))
        elif isinstance(entry, Pair) and entry.cdr is not NIL:
            raise expected("a variable, a constant or a call with no operands", entry)
        elif isinstance(entry, Pair):
            primitives.append(Primitive(entry.car))
        else:
            primitives.append(
                Primitive(entry, kind="variable" if type(entry) is Symbol else "constant")
            )
    chosen = PrimitiveSet(primitives)
    if not chosen.terminals[NUMBER]:
        raise expected("at least one terminal", terminals)
    return Nursery(chosen, RANDOM, leaf_chance=0.5)


def _grown(nursery: Nursery, least: Value, most: Value) -> Value:
    program = nursery.tree(NUMBER, natural(least), min(natural(most), DEEPEST_PROGRAM))
    if program is None:
        raise ArgumentError(
            "", f"a program has at most {LARGEST_PROGRAM:,} nodes; lower the depth of", most
        )
    return program.datum


@gp_builtin("make-random-program")
def _make_program(functions: Value, terminals: Value, least: Value, most: Value) -> Value:
    return _grown(_nursery(functions, terminals), least, most)


@gp_builtin("make-population")
def _make_population(
    size: Value, functions: Value, terminals: Value, least: Value, most: Value
) -> Value:
    nursery = _nursery(functions, terminals)
    return make_list([cons(_grown(nursery, least, most), FALSE) for _ in range(natural(size))])


@gp_builtin("evaluate-population")
def _evaluate(population: Value, measure: Value) -> Value:
    members = elements(population)
    unknown = [member.car for member in members if member.cdr is FALSE]
    experiment, programs = improvised(unknown, fitness_of(measure), _CROSSOVER_ONLY, Termination())
    engine = Engine(experiment, 0)
    fresh = iter([engine.scorer.plain(program, current().random.word()) for program in programs])
    scores = [next(fresh) if member.cdr is FALSE else score_of(member) for member in members]
    if len(scores) > 1 and engine.scorer.error and all(score is FAILED for score in scores):
        raise engine.total_failure(programs[0], "the population", 0)
    order = sorted(range(len(members)), key=lambda position: scores[position].loss)
    return make_list([cons(members[position].car, scores[position].fitness) for position in order])


@gp_builtin("make-fitness-index")
def _fitness_index(population: Value) -> Vector:
    values = [inexact(score_of(member).fitness) for member in elements(population)]
    floor = min([0.0, *filter(math.isfinite, values)])
    weights = [value - floor if math.isfinite(value) else 0.0 for value in values]
    return Vector(list(itertools.accumulate(weights, initial=0.0))[:-1])


def _probability(value: Value) -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise expected("a probability from 0 to 1", value)
    return inexact(value)


@gp_builtin("breed-population")
def _breed(population: Value, probability: Value) -> Value:
    members, scores = members_of(population)
    variation, programs = variation_for([member.car for member in members], bias=None)
    choose = selection.roulette([selection.as_float(score.fitness) for score in scores], RANDOM)
    crossings = min(int(len(members) * _probability(probability)), len(members) - 1)
    elite = members[min(range(len(members)), key=lambda position: scores[position].loss)]
    copies = [members[choose()] for _ in range(len(members) - 1 - crossings)]
    children = [
        variation.crossover(programs[choose()], programs[choose()]) for _ in range(crossings)
    ]
    return make_list([elite, *copies, *[cons(child.datum, FALSE) for child in children]])


@gp_builtin("show-best")
def _show_best(population: Value) -> Value:
    members, scores = members_of(population)
    return output().put(
        write(members[min(range(len(members)), key=lambda at: scores[at].loss)]) + "\n"
    )


class _ShowingBest(Observer):
    """Calls whatever `show-best` is now: it may be the user's own."""

    def __init__(self, primitives: PrimitiveSet) -> None:
        self.primitives = primitives

    def notice(self, text: str) -> None:
        host().notice(text)

    def progressed(self, progress: Progress) -> None:
        island = progress.colonies[0].island(self.primitives)
        members = [
            cons(p.datum, s.fitness) for p, s in zip(island.programs, island.scores, strict=True)
        ]
        if progress.rows:
            invoke(evaluate(Symbol("show-best"), current().environment), make_list(members))


@gp_builtin("evolve")
def _evolve(
    population: Value, measure: Value, generations: Value, probability: Value, target: Value
) -> Value:
    data = [member.car for member in elements(population)]
    if not data:
        raise expected("a population with someone in it", population)
    parameters = dataclasses.replace(
        _CROSSOVER_ONLY, population=len(data), crossover=_probability(probability)
    )
    termination = Termination(natural(generations), number(target))
    experiment, programs = improvised(data, fitness_of(measure), parameters, termination)
    experiment.seeds = programs
    own = Host(observer=_ShowingBest(experiment.primitives), interrupted=host().interrupted)
    result = loop.run(experiment, own)
    host().interrupted = own.interrupted
    return final_population(result)
