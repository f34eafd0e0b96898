"""Terminals and functions from Python: built-ins by name, or the user's own functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from gp.programs import declarations, notation
from gp.programs.errors import ClauseError
from gp.programs.program import Primitive
from gp.programs.protected import GP
from gp.programs.types import ANY
from gp.python.annotations import type_of
from sexpr.builtins.exchange import (
    in_transit,
    python_procedure,
    to_python,
    to_scheme,
)
from sexpr.runtime.callbacks import call_python
from sexpr.runtime.calls import arity, invoke
from sexpr.values.context import current
from sexpr.values.data import Symbol, Value
from sexpr.values.environment import Syntax


def variable(name: str, type: Any = "_") -> Primitive:
    return declarations.variable(Symbol(name), type_of(type))


def constant(value: Any, type: Any = "_") -> Primitive:
    return declarations.constant(to_scheme(value), type_of(type))


def random_int(low: int = 0, high: int = 9, type: Any = "_") -> Primitive:
    return declarations.random_constant("random-int", (low, high), type_of(type))


def random_real(low: float = -5.0, high: float = 5.0, type: Any = "_") -> Primitive:
    return declarations.random_constant("random-real", (low, high), type_of(type))


def random_constant(draw: Callable[[], Any], type: Any = "_") -> Primitive:
    """`draw` gives a new value each time that it is called."""
    if not callable(draw):
        raise ClauseError("terminals", f"random_constant takes a function, not {draw!r}")
    return declarations.drawn_constant(python_procedure(draw), type_of(type))


def let(value: Any = "?a", body: Any = "?b") -> Primitive:
    """Programs may name a value of one type, within a body of another."""
    return declarations.let(type_of(value), type_of(body))


def self() -> Primitive:
    """Programs may call themselves."""
    return declarations.recursion()


def random() -> float:
    """Uniform between 0 and 1, from the run's seed. For use inside fitness and primitives."""
    return current().random.real()


def function(
    what: str | Callable[..., Any],
    takes: int | Sequence[Any] | None = None,
    gives: Any = "_",
    *,
    name: str | None = None,
    lazy: bool = False,
) -> Primitive:
    """A built-in, by name, or a Python function. `takes` is the arity, or the operands' types.

    A `lazy` function gets, for each operand, a function of no arguments that evaluates it.
    """
    form = None
    if what == "self":
        return self()
    if what == "let":
        return let(*takes) if isinstance(takes, Sequence) else let()
    if isinstance(what, str):
        found = GP.find(Symbol(what))
        binding = found if isinstance(found, Syntax) else getattr(found, "value", None)
        if binding is None:
            raise ClauseError("functions", f"there is no built-in {what}")
        count = notation.ARITIES.get(what) or (arity(binding)[0] if callable(binding) else 0)
    else:
        binding = python_procedure(what, in_transit)
        count = required_arguments(what) if takes is None else 0
        form = _lazy_form(what) if lazy else None
    takes = count if takes is None else takes
    kinds = [ANY] * takes if isinstance(takes, int) else [type_of(kind) for kind in takes]
    title = name or (what if isinstance(what, str) else what.__name__)
    if title == "<lambda>":
        raise ClauseError("functions", "a lambda needs a name: gp.function(f, name=...)")
    return declarations.function(Symbol(title), binding, kinds, type_of(gives), form)


def required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise ClauseError("functions", f"give the arity of {function}: gp.function(f, 2)") from None
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _lazy_form(function: Callable[..., Any]) -> Value:
    def form(frame: Value, *thunks: Value) -> Value:
        operands = [lambda thunk=thunk: to_python(invoke(thunk, frame)) for thunk in thunks]
        return in_transit(call_python(function, *operands))

    form.__dict__["python"] = function
    return form


def as_terminal(item: Any) -> Primitive:
    if isinstance(item, Primitive):
        return item
    if isinstance(item, str):
        return (
            declarations.random_constant(item)
            if item in declarations.RANDOM_CONSTANTS
            else variable(item)
        )
    return function(item, 0) if callable(item) else constant(item)
