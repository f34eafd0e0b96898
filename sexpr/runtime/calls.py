"""Calling procedures: the trampoline, and its metered twin.

A procedure makes a tail call by returning the tuple `(procedure, site, argument, ...)`, and whoever
wanted a value runs it with `settle`. Only a plain `f(a, b)` stays off the C stack, so there is a
small caller for each number of arguments.

Every procedure has a twin that takes a `Meter` before its arguments and charges it. While a
sandbox runs, only twins are called, so the host procedures that it was granted are metered too.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any

from sexpr.values.budget import Meter
from sexpr.values.context import current
from sexpr.values.data import Value
from sexpr.values.errors import SchemeError
from sexpr.values.recursion import THREAD

WIDEST_CALL = 26  # CPython compiles calls of more than 30 arguments to `f(*arguments)`
DEEPEST_WIDE_CALL = 4000
_NESTED_CALL = 8


def _callers(extra: str) -> list[Callable[..., Value]]:
    def caller(length: int) -> Value:
        arguments = "".join(f"call[{index}], " for index in range(2, length))
        return eval(f"lambda procedure, call, meter: procedure({extra}{arguments})", globals())

    return [caller(length) for length in range(WIDEST_CALL + 3)]


_PLAIN, _METERED = _callers(""), _callers("meter, ")


def _call_wide(procedure: Value, call: tuple[Value, ...], meter: Meter | None) -> Value:
    context = current()
    if context.wide_calls >= DEEPEST_WIDE_CALL:
        raise RecursionError
    context.wide_calls += 1
    try:
        return procedure(*call[2:]) if meter is None else procedure(meter, *call[2:])
    finally:
        context.wide_calls -= 1


def settle(call: Value) -> Value:
    """Run a pending tail call, and those it leads to, down to a value."""
    while True:
        length = len(call)
        if length == 3:
            result = call[0](call[2])
        elif length == 4:
            result = call[0](call[2], call[3])
        elif length == 2:
            result = call[0]()
        elif length == 5:
            result = call[0](call[2], call[3], call[4])
        else:
            result = (_PLAIN[length] if length < len(_PLAIN) else _call_wide)(call[0], call, None)
        if type(result) is not tuple:
            return result
        call = result


def settle_metered(meter: Meter, call: Value) -> Value:
    while type(call) is tuple:
        caller = _METERED[len(call)] if len(call) < len(_METERED) else _call_wide
        call = caller(twin(call[0]), call, meter)
    return call


def settle_escaping(meter: Meter | None, call: Value, capture: Value, continuation: Value) -> Value:
    """`settle`, under a `call/cc`. A tail call to `capture` has the very same continuation."""
    callers = _PLAIN if meter is None else _METERED
    while type(call) is tuple:
        if call[0] is capture and len(call) == 3:
            if meter is not None:
                meter.charge(16, 32)  # what it would have cost
            call = (call[2], call[1], continuation)
            continue
        caller = callers[len(call)] if len(call) < len(callers) else _call_wide
        call = caller(call[0] if meter is None else twin(call[0]), call, meter)
    return call


def invoke(procedure: Value, *arguments: Value) -> Value:
    """Call a procedure from Python, metered if a sandbox is running."""
    meter = current().meter
    call = (procedure, None, *arguments)
    if THREAD.recursion.withheld:  # from within a callback
        with THREAD.recursion:
            return settle(call) if meter is None else settle_metered(meter, call)
    return settle(call) if meter is None else settle_metered(meter, call)


def invoke_nested(procedure: Value, *arguments: Value) -> Value:
    """`invoke`, for a caller that is on the C stack, and so counts as a few wide calls."""
    context = current()
    if context.wide_calls >= DEEPEST_WIDE_CALL:
        raise RecursionError
    context.wide_calls += _NESTED_CALL
    try:
        return invoke(procedure, *arguments)
    finally:
        context.wide_calls -= _NESTED_CALL


def twin(procedure: Value) -> Any:
    try:
        return procedure.metered
    except AttributeError:
        if type(procedure) is not FunctionType:
            raise SchemeError("", "not a procedure:", procedure) from None
    if template := procedure.__globals__.get("TEMPLATE"):
        metered = template.twin_of(procedure)
    elif compiled := procedure.__dict__.get("compiled"):  # a walked procedure
        metered = twin(compiled())
    else:
        metered = _python_twin(procedure)
    procedure.__dict__["metered"] = metered
    return metered


def _python_twin(procedure: Value) -> Any:
    info = procedure.__dict__.get("builtin")
    cost = info.cost if info else None
    if info and info.leaf:
        binary = info.binary

        def leaf(meter: Meter, *arguments: Value) -> Value:
            if cost is not None:
                cost(meter, arguments)
            if binary is not None and len(arguments) == 2:
                return binary(arguments[0], arguments[1])
            return procedure(*arguments)

        return leaf

    def general(meter: Meter, *arguments: Value) -> Value:
        meter.charge(8, 16)
        if cost is not None:
            cost(meter, arguments)
        call = (procedure, None, *arguments)
        return (_PLAIN[len(call)] if len(call) < len(_PLAIN) else _call_wide)(procedure, call, None)

    return general


def arity(procedure: Value) -> tuple[int, int | None]:
    """The fewest and the most arguments that `procedure` takes; None for any number."""
    if "arity" in procedure.__dict__:
        stated: tuple[int, int | None] = procedure.arity
        return stated
    code = procedure.__code__
    variadic = code.co_flags & 0x04
    return code.co_argcount - len(
        procedure.__defaults__ or ()
    ), None if variadic else code.co_argcount


def accepts(procedure: Value, count: int) -> bool:
    fewest, most = arity(procedure)
    return fewest <= count and (most is None or count <= most)


def arity_text(procedure: Value) -> str:
    fewest, most = arity(procedure)
    span = f"at least {fewest}" if most is None else f"{fewest} to {most}"
    return f"{fewest if fewest == most else span} argument{'' if (most or fewest) == 1 else 's'}"
