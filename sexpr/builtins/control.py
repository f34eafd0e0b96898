"""Application, multiple values, escapes, exceptions and parameters."""

from __future__ import annotations

from types import FunctionType

from sexpr.builtins.checks import predicate, procedure
from sexpr.runtime import dynamic
from sexpr.runtime.calls import accepts, invoke
from sexpr.runtime.costs import copies, per_argument
from sexpr.syntax.registry import builtin
from sexpr.values.context import current
from sexpr.values.data import FALSE, VOID, Opaque, String, Symbol, Value, Values, make_list
from sexpr.values.errors import Condition, SchemeError, elements, expected
from sexpr.values.printer import brief

predicate("procedure?", lambda x: type(x) is FunctionType)
builtin("void")(lambda *_: VOID)


@builtin("apply", cost=lambda meter, arguments: copies(meter, arguments[-1:]), leaf=False)
def _apply(function: Value, first: Value, *rest: Value) -> Value:
    *leading, last = first, *rest
    return (function, None, *leading, *elements(last))


@builtin("values", cost=per_argument)
def _values(*results: Value) -> Value:
    return results[0] if len(results) == 1 else Values(results)


@builtin("call-with-values", leaf=False)
def _call_with_values(producer: Value, consumer: Value) -> Value:
    result = invoke(producer)
    if type(result) is not Values:
        return (consumer, None, result)
    if (meter := current().meter) is not None:
        meter.charge(len(result.results))
    return (consumer, None, *result.results)


@builtin("call-with-current-continuation", "call/cc", "call-with-escape-continuation", leaf=False)
def _call_cc(receiver: Value) -> Value:
    return dynamic.call_with_escape(receiver, _call_cc)


@builtin("dynamic-wind", leaf=False)
def _dynamic_wind(before: Value, thunk: Value, after: Value) -> Value:
    return dynamic.wind(procedure(before), procedure(thunk), procedure(after))


@builtin("with-exception-handler", leaf=False)
def _with_handler(handler: Value, thunk: Value) -> Value:
    context = current()
    handlers = procedure(handler), context.handlers
    return dynamic.within(context, handlers, context.parameters, (procedure(thunk), None))


builtin("%guard", leaf=False)(lambda body, select: dynamic.guard(body, select))
builtin("raise-continuable", leaf=False)(lambda payload: dynamic.raise_continuable(payload))


@builtin("raise")
def _raise(payload: Value) -> Value:
    raise SchemeError.carrying(payload)


@builtin("error", "assertion-violation", cost=per_argument)
def _error(message: Value, *irritants: Value) -> Value:
    if (type(message) is Symbol or message is FALSE) and irritants and type(irritants[0]) is String:
        who = "" if message is FALSE else brief(message)  # R6RS: (error 'who "message" ...)
        raise SchemeError(who, irritants[0].text, *irritants[1:])
    raise SchemeError.carrying(Condition(message, list(irritants)))


def _condition(value: Value) -> Condition:
    if type(value) is not Condition:
        raise expected("an error object", value)
    return value


def _kind_predicate(name: str, *kinds: str) -> None:
    predicate(name, lambda x: type(x) is Condition and (not kinds or x.kind in kinds))


_kind_predicate("error-object?")
_kind_predicate("error?")
_kind_predicate("read-error?", "read", "incomplete")
_kind_predicate("file-error?", "file")
_kind_predicate("sandbox-limit?", "limit")
builtin("error-object-message", "condition-message")(lambda error: _condition(error).message)


@builtin("error-object-irritants", "condition-irritants")
def _irritants(error: Value) -> Value:
    if (meter := current().meter) is not None:
        per_argument(meter, _condition(error).irritants)
    return make_list(_condition(error).irritants)


class Parameter(Opaque):
    """The identity and default of a parameter procedure."""

    __slots__ = ("converter", "initial")

    def __init__(self, initial: Value, converter: Value) -> None:
        self.initial = initial
        self.converter = converter


def parameter_procedure(parameter: Parameter, initial: Value = None) -> Value:
    """`initial` is a Python function for a default that depends on the interpreter."""

    def value() -> Value:
        found = current().parameters.get(parameter, parameter.initial)
        return initial() if found is None else found

    value.__dict__["parameter"] = parameter
    return value


@builtin("make-parameter", leaf=False)
def _make_parameter(initial: Value, converter: Value = None) -> Value:
    first = initial if converter is None else invoke(converter, initial)
    return parameter_procedure(Parameter(first, converter))


@builtin("%parameterize", leaf=False)
def _parameterize(procedures: Value, values: Value, body: Value) -> Value:
    context = current()
    parameters = dict(context.parameters)
    if context.meter is not None:
        context.meter.charge(len(parameters), 8 * len(parameters) + 32)
    for function, value in zip(elements(procedures), elements(values), strict=True):
        parameter = getattr(function, "parameter", None)
        if parameter is None:
            raise expected("a parameter", function)
        converter = parameter.converter
        parameters[parameter] = value if converter is None else invoke(converter, value)
    return dynamic.within(context, context.handlers, parameters, (body, None))


@builtin("%dispatch", leaf=False)
def _dispatch(clauses: Value, arguments: Value) -> Value:
    """Call the first of a `case-lambda`'s clauses that takes these arguments."""
    given = elements(arguments)
    if (meter := current().meter) is not None:
        meter.charge(len(given) + len(clauses.items))
    for clause in clauses.items:
        if accepts(clause, len(given)):
            return (clause, None, *given)
    raise SchemeError("case-lambda", f"no clause takes {len(given)} arguments:", arguments)
