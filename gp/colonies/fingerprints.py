"""Digests that tell whether a checkpoint belongs to an experiment.

Procedures count by their core code and all that it reaches, so comments, layout and local names
don't matter. The termination isn't part of it, so that a finished run can be extended.
"""

from __future__ import annotations

import dataclasses
import hashlib
import types
from typing import Any

from gp.experiments import Experiment
from gp.protected import GP
from sexpr import core
from sexpr.builtins.tables import HashTable
from sexpr.compiler import template_of
from sexpr.data import Box, Bytevector, Pair, Record, Symbol, Vector
from sexpr.environment import Global
from sexpr.printer import brief, procedure_name, write
from sexpr.registry import builtin_of

_STATE = (Box, Vector, Bytevector, Record, HashTable)
_UNIMPORTANT = ("place", "link", "name", "references", "template")


def digest(roots: list[Any], with_state: bool) -> str:
    """Without `with_state`, whatever an earlier run could have changed is left out."""
    hashed = hashlib.sha256()
    seen: dict[int, tuple[int, Any]] = {}
    assigned: set[Global] = set()
    values: list[Global] = []
    stack = roots[::-1]
    while stack or values:
        if not stack:  # code first, so that it is known which variables are assigned
            callable_first = max(values, key=lambda g: callable(getattr(g, "value", None)))
            values.remove(callable_first)
            if with_state or callable_first not in assigned:
                stack.append(getattr(callable_first, "value", None))
            continue
        value = stack.pop()
        label, parts = _describe(value, with_state)
        if parts is not None:
            if id(value) in seen:
                label, parts = f"#{seen[id(value)][0]}".encode(), []
            elif isinstance(value, Global):
                values.append(value)
            elif isinstance(value, core.GlobalAssign):
                assigned.add(value.variable)
            seen.setdefault(id(value), (len(seen), value))
            stack += reversed(parts)
        hashed.update(len(label).to_bytes(8) + label)
    return hashed.hexdigest()


def _describe(value: Any, with_state: bool) -> tuple[bytes, list[Any] | None]:
    """A label, and the parts of anything that has an identity."""
    label = type(value).__name__.encode()
    if hasattr(value, "tobytes"):
        return f"{value.shape}".encode() + value.tobytes(), None
    if type(value).__name__ == "SchemeTable":
        return label, [[name, value.table.labels(name)] for name in value.table.names]
    if isinstance(value, list | tuple):
        return f"sequence {len(value)}".encode(), list(value) or None
    if value is None or isinstance(value, bool | str | bytes):
        return repr(value).encode(), None
    if isinstance(value, _STATE) and not with_state:
        return label, []
    match value:
        case Pair():
            return b"pair", [value.car, value.cdr]
        case Vector() | Record():
            return label, [value.items if isinstance(value, Vector) else value.fields]
        case HashTable():
            return label, list(value.entries.values())
        case Box() | Global():
            return label, [getattr(value, "value", None)] if isinstance(value, Box) else []
        case types.CodeType():
            return value.co_code, [value.co_consts, value.co_names]
        case types.FunctionType():
            return _describe_procedure(value)
    if dataclasses.is_dataclass(value) and type(value).__module__ == core.__name__:
        names = [field.name for field in dataclasses.fields(value)]
        return label, [getattr(value, name) for name in names if name not in _UNIMPORTANT]
    return (write(value) if type(value) is int else brief(value, 100_000)).encode(), None


def _describe_procedure(procedure: Any) -> tuple[bytes, list[Any] | None]:
    name = procedure_name(procedure)
    if builtin_of(procedure) or getattr(GP.find(Symbol(name)), "value", None) is procedure:
        return name.encode(), None  # however a release happens to write it
    if "compiled" in procedure.__dict__:
        procedure = procedure.compiled()
    if template := template_of(procedure):
        return b"closure", [template.node, *template.captured(procedure).values()]
    if "fitness" in procedure.__dict__:
        return b"fitness", [
            getattr(procedure.fitness, name, None) for name in ("procedure", "targets")
        ]
    function = procedure.__dict__.get("python", procedure)
    return b"python", [getattr(function, "__code__", None)]


def fingerprints(experiment: Experiment, with_state: bool) -> dict[str, str]:
    """A digest for each part of an experiment, so that a refusal can say which differs."""
    primitives = experiment.primitives
    offered = primitives.all[: primitives.offered]
    settings = dataclasses.replace(experiment.parameters, seed=None, native=True)
    # Only what differs from the defaults, by name, so that adding a parameter changes no digest.
    changed = [
        [field.name, getattr(settings, field.name)]
        for field in dataclasses.fields(settings)
        if getattr(settings, field.name) != field.default
    ]
    made_of = [
        [primitives.signature(p), p.lazy or (p.binding if callable(p.binding) else None)]
        for p in offered
    ]
    return {
        "primitives": digest(made_of, with_state),
        "fitness or data": digest(experiment.fitness.identity(), with_state),
        "parameters": digest(changed, with_state),
    }
