"""The dynamic environment: exception handlers, escapes, winds and parameters.

Errors travel as Python exceptions, so that inlined code needs no checks. R7RS wants a handler to
run where the error arose, and all that a handler can see of that place is its dynamic environment.
So every construct that changes the dynamic environment is a boundary: it catches an error on its
way out, and offers it to the handlers before undoing the change.
"""

from __future__ import annotations

from typing import Any, NoReturn

from sexpr.runtime.calls import invoke, settle, settle_escaping, settle_metered
from sexpr.runtime.diagnosis import diagnose
from sexpr.values.context import Context, Wind, current
from sexpr.values.data import FALSE, Value, Values
from sexpr.values.errors import Exhausted, Exit, SchemeError

_DECLINED = object()  # from a `guard` none of whose clauses applies


class Escape(BaseException):
    """A continuation was invoked: unwind to `target`, and go on with `result`."""

    def __init__(self, target: object, result: Value) -> None:
        self.target = target
        self.result = result


def within(context: Context, handlers: Any, parameters: dict[Any, Value], call: Value) -> Value:
    """Run a pending call behind a boundary, with these handlers and parameters."""
    outer_handlers, outer_parameters = context.handlers, context.parameters
    context.handlers, context.parameters = handlers, parameters
    try:
        try:
            return settle(call) if context.meter is None else settle_metered(context.meter, call)
        except (RecursionError, MemoryError) as overflow:
            if context.meter is not None:
                raise Exhausted("depth") from None
            if handlers is outer_handlers:
                raise  # there is no room for a handler here: wait for the one that installed it
            error = diagnose(overflow)
        except Exception as caught:
            error = diagnose(caught)
        _offer(context, error)
    finally:
        context.handlers, context.parameters = outer_handlers, outer_parameters


def _offer(context: Context, error: SchemeError) -> NoReturn:
    handlers = None if error.offered else context.handlers
    while handlers is not None:
        handler, handlers = handlers
        result = within(context, handlers, context.parameters, (handler, None, error.payload))
        if result is not _DECLINED:
            error = SchemeError(
                "", "a handler returned from a non-continuable exception:", error.payload
            ).with_traceback(error.__traceback__)
    error.offered = True
    raise error


def raise_continuable(payload: Value) -> Value:
    context = current()
    handlers = context.handlers
    while handlers is not None:
        handler, handlers = handlers
        result = within(context, handlers, context.parameters, (handler, None, payload))
        if result is not _DECLINED:
            return result
    error = SchemeError.carrying(payload)
    error.offered = True
    raise error


def call_with_escape(receiver: Value, capture: Value) -> Value:
    """`capture` is `call/cc` itself."""
    context, live = current(), [True]

    def continuation(*results: Value) -> Value:
        if not live:
            raise SchemeError(
                "", "this continuation's call has returned: continuations only escape"
            )
        raise Escape(live, results[0] if len(results) == 1 else Values(results))

    def body() -> Value:
        return settle_escaping(context.meter, (receiver, None, continuation), capture, continuation)

    try:
        return within(context, context.handlers, context.parameters, (body, None))
    except Escape as escape:
        if escape.target is not live:
            raise
        return escape.result
    finally:
        live.clear()


def wind(before: Value, thunk: Value, after: Value) -> Value:
    context = current()
    invoke(before)
    mine = context.wind = Wind(before, after, context.wind, context.handlers, context.parameters)
    try:
        result = within(context, context.handlers, context.parameters, (thunk, None))
    except BaseException as leaving:
        if context.wind is mine:  # otherwise a `guard` has already left it
            context.wind = mine.outer
            if _runs_after_thunks(context, leaving):
                invoke(after)
        raise
    context.wind = mine.outer
    invoke(after)
    return result


def _runs_after_thunks(context: Context, leaving: BaseException) -> bool:
    if isinstance(leaving, Exit):
        return leaving.unwind
    return context.meter is None or isinstance(leaving, Exception | Escape)


def guard(body: Value, select: Value) -> Value:
    """Run `body`. `select` takes a raised value to the thunk of the clause that applies, or #f."""
    context = current()
    outer_wind, handlers, parameters = context.wind, context.handlers, context.parameters
    target = object()

    def handler(payload: Value) -> Value:
        left = []
        while context.wind is not outer_wind and context.wind is not None:
            left.append(inner := context.wind)
            context.wind = inner.outer
            within(context, inner.handlers, inner.parameters, (inner.after, None))
        clause = within(context, handlers, parameters, (select, None, payload))
        if clause is not FALSE:
            raise Escape(target, (clause, None))
        for inner in reversed(left):
            within(context, inner.handlers, inner.parameters, (inner.before, None))
            context.wind = inner
        return _DECLINED

    try:
        return within(context, (handler, handlers), parameters, (body, None))
    except Escape as escape:
        if escape.target is not target:
            raise
        return escape.result
