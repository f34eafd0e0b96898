"""An experiment as a module: its fitness procedure, and what `twins.scm` must know of its primitives."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from importlib.resources import files

from gp.evaluation.problem import Problem
from gp.programs import nodes
from gp.programs.primitives import Adf, PrimitiveSet
from gp.programs.program import DEEPEST_PROGRAM, LARGEST_PROGRAM, Primitive
from gp.programs.types import BOOLEAN, NUMBER, Type
from sexpr.builtins.purity import sandbox_environment
from sexpr.compile.compiler import template_of
from sexpr.native.library import Library, standard
from sexpr.native.module import Gap, Module
from sexpr.native.objects import Foreign, Private
from sexpr.native.refusal import Unsupported
from sexpr.native.walkers import Walker, entry_maker
from sexpr.runtime.calls import WIDEST_CALL
from sexpr.syntax import core
from sexpr.values.budget import Budget
from sexpr.values.data import FALSE, TRUE, Value, boolean, cons, make_list
from sexpr.values.environment import Global

_ENTRY = "(lambda (input position) (%kept (fitness (%candidate position))))"


@functools.cache
def library() -> Library:
    constants = {
        "%first-operand": nodes.OPERANDS,
        "%fixed-leaf": nodes.FIXED,
        "%real-leaf": nodes.REAL,
        "%whole-leaf": nodes.WHOLE,
        "%truth-leaf": nodes.TRUTH,
        "%object-leaf": nodes.OBJECT,
        "%deepest-program": DEEPEST_PROGRAM,
        "%largest-program": LARGEST_PROGRAM,
    }
    return Library([files("gp") / "evaluation" / "simulation" / "twins.scm"], constants, standard())


def translate(fitness: Value, experiment: Problem, dynamic: Iterable[Global] = ()) -> Module:
    """Raises `Unsupported` if no evaluation could be done natively."""
    primitives, callables = experiment.primitives, experiment.callables
    own = Walker(callables.environment, callables.forms)
    calls = [p for p in primitives.all if _is_call(p) and not isinstance(p.binding, Adf)]
    for primitive in calls:
        own.learn(primitive.name, len(primitive.operands))
        if own.operators[primitive.name, len(primitive.operands)] is None:
            wide = len(primitive.operands) > WIDEST_CALL
            fault = f"has over {WIDEST_CALL} operands" if wide else "takes its operands apart"
            raise Unsupported(f"the primitive {primitive.name} {fault}")
    pure = Walker(sandbox_environment([], Budget()), None)
    numbers = _type_numbers(primitives)
    branches = [
        Private([name, make_list([p for p, _ in parameters]), numbers[result.within(name.name)]])
        for name, parameters, result in primitives.adfs
    ]
    data = Private(
        [
            Private([_code(primitive) for primitive in primitives.all]),
            Private([_type(primitives, kind, numbers) for kind in numbers]),
            make_list(branches),
            make_list(primitives.variables),
            own,
            entry_maker(len(primitives.variables)),
            pure,
            Foreign(experiment),
        ]
    )
    entry = library().procedure(_ENTRY, fitness=fitness)
    module = Module(entry, library(), data, [own, pure], dynamic)
    if module.reaches(library().twin("program->procedure/2")):
        # With a list of variables, a program may use any pure built-in: so, those that are in sight.
        learnt = [pure.learn(primitive.name, len(primitive.operands)) for primitive in calls]
        if any(learnt + [pure.learn_call(pair) for pair in module.pairs]):
            module = Module(entry, library(), data, [own, pure], module.dynamic)
    if gap := _certain_gap(fitness, module):
        raise Unsupported(f"{gap.name} is not compiled", gap.place, gap.name)
    return module


def _is_call(primitive: Primitive) -> bool:
    return primitive.kind == "call" and primitive.layout is None


def _code(primitive: Primitive) -> Private:
    """Its name; and its arity, or #t for the root of a program with ADFs, or #f for a leaf."""
    if _is_call(primitive):
        return Private([primitive.name, len(primitive.operands)])
    return Private([primitive.name, FALSE if primitive.layout is None else TRUE])


def _type_numbers(primitives: PrimitiveSet) -> dict[Type, int]:
    """That of the main branch is 0."""
    kinds = [kind for p in primitives.all for kind in (p.result, *p.operands)]
    return {kind: n for n, kind in enumerate(dict.fromkeys([primitives.result, *kinds]))}


def _type(primitives: PrimitiveSet, kind: Type, numbers: dict[Type, int]) -> Private:
    own = [primitive for primitive in primitives.all if primitive.result == kind]
    calls = [cons(p.name, make_list([numbers[k] for k in p.operands])) for p in own if _is_call(p)]
    terminals = [p.name for p in own if p.kind != "call" and p.name is not None]
    takes = [boolean(primitives.takes_any(general, kind)) for general in (NUMBER, BOOLEAN)]
    return Private([make_list(calls), make_list(terminals), *takes])


def _certain_gap(fitness: Value, module: Module) -> Gap | None:
    """A call that isn't compiled, and that the procedure makes whatever happens."""
    gaps, template = {gap.place: gap for gap in module.gaps if gap.place}, template_of(fitness)
    waiting = [template.node.body] if template else []
    for node in waiting:
        if isinstance(node, core.Call) and node.place in gaps:
            return gaps[node.place]
        if isinstance(node, core.If):
            waiting.append(node.test)
        elif not isinstance(node, core.Lambda):
            waiting += core.children(node)
    return None
