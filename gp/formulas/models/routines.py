"""A model's formula as one routine: straight-line code, with the user's primitives written out.

`predict` and every export start from the same routine, which is why they agree.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from gp.evaluation.algebras import Algebra
from gp.evaluation.lowering import MOST_CALLS, Routine, Step, lower
from gp.programs.program import loose
from gp.programs.types import NUMBER
from sexpr.compile.closures import convert
from sexpr.compile.compiler import template_of
from sexpr.native.refusal import Unsupported
from sexpr.runtime.sandbox import Sandbox, enter
from sexpr.syntax import core
from sexpr.syntax.expander import Expander, system
from sexpr.values.budget import Budget
from sexpr.values.data import Box, Symbol, Value, form, make_list
from sexpr.values.environment import Environment
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place

LONGEST_ROUTINE = 250_000  # calls, with the primitives written out


def expand(
    variables: Sequence[Symbol], formula: Value, environment: Environment, place: Place | None
) -> core.Lambda:
    """`(lambda (variable ...) formula)` in the core language. Its own names must be bound."""
    datum = form(system("lambda"), make_list(list(variables)), formula)
    # Macros run here, so there is a budget, with room for the largest formula.
    budget = Budget(steps=10 * Budget().steps, cells=10 * Budget().cells)
    code: core.Lambda = enter(
        Sandbox(budget, ()), (lambda: Expander().expand(datum, environment, place), None)
    )
    if error := unbound_name(code, within_primitives=False):
        raise error
    return code


def unbound_name(code: core.Core, within_primitives: bool) -> SchemeError | None:
    """The error for the first one in `code`, or in the procedures that it leads to."""
    stack, seen = [code], set()

    def follow(value: Value) -> None:
        value = getattr(value, "value", None) if isinstance(value, Box) else value
        if (template := template_of(value)) and template.sandbox and value not in seen:
            seen.add(value)
            stack.append(template.node)
            for captured in template.captured(value).values():
                follow(captured)

    while stack:
        node = stack.pop()
        stack += reversed(core.children(node))
        if isinstance(node, core.GlobalReference | core.GlobalAssign):
            if not hasattr(node.variable, "value"):
                error = SchemeError("", "unbound variable:", node.variable.symbol, place=node.place)
                error.unbound = node.variable
                return error
            if within_primitives:
                follow(node.variable.value)
    return None


def routine_for(
    variables: Sequence[Symbol], formula: Value, environment: Environment, place: Place | None
) -> Routine:
    """Raises `Unsupported` if the formula has no vector form."""
    code = convert(expand(variables, formula, environment, place))
    most_calls = min(MOST_CALLS * loose(formula).size, LONGEST_ROUTINE)
    try:
        routine = lower(code, [NUMBER] * len(variables), most_calls=most_calls)
    except RecursionError:
        raise Unsupported("it recurs too deeply", place) from None
    if routine.kind != NUMBER:
        raise Unsupported("its value is not a number", place)
    return routine


def schedule(routine: Routine) -> Iterator[tuple[Step, list[int]]]:
    """Each step, with the earlier steps' positions that nothing after it needs."""
    last_use = {operand: k for k, step in enumerate(routine.steps) for operand in step.operands}
    for k, step in enumerate(routine.steps):
        operands = dict.fromkeys(step.operands)
        yield step, [x for x in operands if x >= routine.arity and last_use[x] == k]


def compute(routine: Routine, algebra: Algebra, inputs: Sequence[Any]) -> Any:
    """The routine's value. A step's value is dropped after its last use, to bound the memory."""
    values = list(inputs)
    for step, spent in schedule(routine):
        operands = [values[position] for position in step.operands] or [step.value]
        values.append(algebra[step.operation](*operands))
        for position in spent:
            values[position] = None
    return values[routine.result]
