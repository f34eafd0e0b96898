"""The core language: what the expander makes, and every back end consumes.

Each variable is a unique object, so no pass need think about shadowing. `Letrec` appears only
before `closures.convert`, and `Fix`, `Declare`, `Loop` and `Jump` only after it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from sexpr.values.data import Value
from sexpr.values.environment import Global, Link
from sexpr.values.places import Place


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    references: int = 0
    assigned: bool = False
    boxed: bool = False


@dataclass(slots=True, eq=False)
class Constant:
    value: Value


@dataclass(slots=True, eq=False)
class Reference:
    variable: Variable
    place: Place | None = None


@dataclass(slots=True, eq=False)
class GlobalReference:
    variable: Global
    place: Place | None = None
    link: Link | None = None  # its name, and the environment that this was looked up in


@dataclass(slots=True, eq=False)
class Assign:
    variable: Variable
    value: Core


@dataclass(slots=True, eq=False)
class GlobalAssign:
    variable: Global
    value: Core
    defining: bool
    place: Place | None = None
    link: Link | None = None


@dataclass(slots=True, eq=False)
class If:
    test: Core
    consequent: Core
    alternative: Core


@dataclass(slots=True, eq=False)
class Begin:
    steps: list[Core]


@dataclass(slots=True, eq=False)
class Call:
    operator: Core
    operands: list[Core]
    place: Place | None = None


@dataclass(slots=True, eq=False)
class Let:
    variables: list[Variable]
    values: list[Core]
    body: Core


@dataclass(slots=True, eq=False)
class Letrec:
    """`letrec*`, which is also what a body's definitions become."""

    variables: list[Variable]
    values: list[Core]
    body: Core


@dataclass(slots=True, eq=False)
class Label:
    """The head of a loop, with the variables that a jump to it binds afresh."""

    variables: list[Variable]


@dataclass(slots=True, eq=False)
class Lambda:
    parameters: list[Variable]
    variadic: bool  # the last parameter takes the remaining arguments, as a list
    body: Core
    name: str = ""
    place: Place | None = None
    itself: Variable = field(default_factory=lambda: Variable("self"))
    free: list[Variable] = field(default_factory=list)
    label: Label | None = None  # set if the body jumps back to its start
    template: Any = None  # its compiled form
    written: Any = None  # and its text for the native back end
    metered: bool = True  # false for the twins of built-ins, which charge a budget by themselves


@dataclass(slots=True, eq=False)
class Fix:
    """Procedures that may refer to each other, each bound to its own `itself`."""

    procedures: list[Lambda]
    body: Core


@dataclass(slots=True, eq=False)
class Declare:
    """Variables that are referred to before an `Assign` in the body initialises them."""

    variables: list[Variable]
    body: Core


@dataclass(slots=True, eq=False)
class Loop:
    label: Label
    values: list[Core]
    body: Core


@dataclass(slots=True, eq=False)
class Jump:
    """A tail call to an enclosing loop. One made through a global holds while that is unchanged."""

    label: Label
    values: list[Core]
    through: Global | None = None
    place: Place | None = None


Core: TypeAlias = (
    Constant
    | Reference
    | GlobalReference
    | Assign
    | GlobalAssign
    | If
    | Begin
    | Call
    | Let
    | Letrec
    | Lambda
    | Fix
    | Declare
    | Loop
    | Jump
)


def children(node: Core) -> list[Core]:
    match node:
        case Call():
            return [node.operator, *node.operands]
        case If():
            return [node.test, node.consequent, node.alternative]
        case Assign() | GlobalAssign():
            return [node.value]
        case Begin():
            return node.steps
        case Let() | Letrec() | Loop():
            return [*node.values, node.body]
        case Lambda() | Declare():
            return [node.body]
        case Fix():
            return [*node.procedures, node.body]
        case Jump():
            return node.values
    return []


def weight(body: Core) -> int:
    """The steps charged for one pass through `body`: its calls and tests, taken or not.

    Inner procedures and loops pay for their own bodies.
    """
    steps, stack = 1, [body]
    while stack:
        node = stack.pop()
        if isinstance(node, Loop):
            stack += node.values
        elif not isinstance(node, Lambda):
            inner = children(node)
            steps += (len(inner) + 3) // 4
            stack += inner
    return steps
