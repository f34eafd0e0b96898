"""Refusing a primitive set that can't make its programs, or has a primitive that none could hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gp.programs.binders import Request
from gp.programs.errors import ClauseError
from gp.programs.instances import matches
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Primitive
from gp.programs.reach import UNREACHABLE, Need
from gp.programs.types import Type
from sexpr.values.data import Symbol


def _usable(primitives: PrimitiveSet) -> set[Primitive]:
    """Those that some whole program holds."""
    reach, usable = primitives.reach, set[Primitive]()
    wanted: list[Need] = [(0, primitives.root)]
    for context, kind in wanted:
        usable.update(primitives.terminals[kind])
        for function in primitives.functions[kind]:
            if reach.depth(function, context) < UNREACHABLE:
                usable.add(function)
                needs = dict.fromkeys(reach.needs(function, context))
                wanted += [need for need in needs if need not in wanted]
    return usable


def _root_cause(primitives: PrimitiveSet, kind: Type) -> Type:
    """For a type that can't be made: the one furthest down that it lacks."""
    reach, lacking = primitives.reach, [(0, kind)]
    for context, wanted in lacking:
        for function in primitives.functions[wanted]:
            needs = [(c, k) for c, k in reach.needs(function, context) if (c, k) not in lacking]
            lacking += [(c, k) for c, k in needs if reach.lowest(k, c) == UNREACHABLE]
    return lacking[-1][1]


def _lack(kind: Type, needer: str = "") -> ClauseError:
    message = f"the type {kind} is needed, but no tree can give it"
    return ClauseError("functions", f"{message} to {needer}" if needer else message, entry=needer)


def _lacking(primitives: PrimitiveSet, primitive: Primitive) -> Type | None:
    """The type for want of which it can't be fed, if that is why no program holds it."""
    reach = primitives.reach
    made = [kind for _, kind in reach.smallest[-1]]
    widened = {kind.widened for kind in made}.difference(made)
    for kind in primitive.operands:
        wanted = kind.parts[-1] if kind.is_function else kind
        if not any(matches(wanted, other) for other in (*made, *widened)):
            return _root_cause(primitives, wanted)
    concrete = [kind for kind in primitive.operands if kind.is_concrete and kind not in widened]
    return next((kind for kind in concrete if reach.lowest(kind) == UNREACHABLE), None)


def _stems_from(instance: Primitive, declared: Primitive) -> bool:
    wanted = [declared.result.widened if instance.widened else declared.result, *declared.operands]
    found = [instance.result, *instance.operands]
    alike = instance.kind == declared.kind and (instance.name is None) == (declared.name is None)
    return alike and len(found) == len(wanted) and all(map(matches, wanted, found))


def _unusable(primitives: PrimitiveSet, declared: Sequence[Primitive]) -> Iterator[Primitive]:
    usable = _usable(primitives)
    named: dict[Symbol, list[Primitive]] = {}
    for instance in usable:
        if type(instance.name) is Symbol:
            named.setdefault(instance.name, []).append(instance)
    for primitive in declared:
        instances = named.get(primitive.name, []) if type(primitive.name) is Symbol else usable
        if not any(_stems_from(instance, primitive) for instance in instances):
            yield primitive


def check(primitives: PrimitiveSet, declared: Sequence[Primitive]) -> None:
    """`declared` are the primitives as the user gave them, type variables and all."""
    declared = [primitive for primitive in declared if primitive.binding != Request("self")]
    if all(primitive.operands for primitive in declared):
        raise ClauseError("terminals", "there must be at least one terminal")
    unusable = list(_unusable(primitives, declared))
    for primitive in unusable:
        if kind := _lacking(primitives, primitive):
            raise _lack(kind, primitive.name.name)
    if primitives.reach.lowest(primitives.root) == UNREACHABLE:
        raise _lack(_root_cause(primitives, primitives.root))
    for primitive in unusable:
        clause = "functions" if primitive.operands else "terminals"
        message = f"the type {primitive.result} is unreachable: nothing takes the value of"
        raise ClauseError(clause, message, primitive.name or Symbol("random-constant"))
