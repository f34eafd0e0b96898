"""The system environment, and the decorator that puts Python procedures in one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from sexpr.values.budget import Meter
from sexpr.values.data import Symbol, Value
from sexpr.values.environment import Environment

Cost: TypeAlias = Callable[[Meter, Sequence[Value]], None]
F = TypeVar("F", bound=Callable[..., Any])

SYSTEM = Environment(title="system")
BUILTINS: dict[str, Value] = {}


@dataclass(frozen=True)
class Builtin:
    """What the compiler and the sandbox know of a built-in procedure."""

    name: str
    cost: Cost | None  # charges a meter before the call; None for constant time and space
    pure: bool  # touches nothing but its arguments, so a sandbox may have it
    leaf: bool  # calls no Scheme procedure, so a tail call to it needs no trampoline
    binary: Any = None  # a quicker function for exactly two arguments


def builtin(
    *names: str,
    cost: Cost | None = None,
    pure: bool = True,
    leaf: bool = True,
    binary: Any = None,
    environment: Environment = SYSTEM,
) -> Callable[[F], F]:
    """Define a procedure under each of `names`. Names that start with `%` and go on are private.

    A wrong argument may simply fail: `diagnosis` turns `5 .car` into "expected a pair, got 5".
    """

    def register(function: F) -> F:
        function.__dict__["builtin"] = Builtin(names[0], cost, pure, leaf, binary)
        if binary is not None:
            binary.builtin = function.__dict__["builtin"]
        BUILTINS[names[0]] = function
        for name in names:
            environment.lend(Symbol(name), function)
        return function

    return register


def builtin_of(procedure: Value) -> Builtin | None:
    info: Builtin | None = getattr(procedure, "builtin", None)
    return info
