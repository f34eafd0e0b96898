"""Values between Python and Scheme. Compound values are copied; procedures are wrapped."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Mapping
from fractions import Fraction
from types import FunctionType
from typing import Any

from sexpr.builtins.ports import flush_files
from sexpr.builtins.tables import HashTable
from sexpr.runtime.callbacks import call_python
from sexpr.runtime.calls import invoke
from sexpr.runtime.diagnosis import diagnose
from sexpr.values import data
from sexpr.values.context import Context, current
from sexpr.values.data import (
    FALSE,
    NIL,
    TRUE,
    VOID,
    Bytevector,
    Pair,
    String,
    Value,
    Values,
    Vector,
)
from sexpr.values.errors import Exit, SchemeError
from sexpr.values.numbers import Ratio, ratio
from sexpr.values.printer import labels
from sexpr.values.recursion import THREAD

_OURS = (
    *(data.Unique, data.Symbol, data.Char, Pair, String, Vector, Bytevector, Values, Ratio),
    *(data.Record, data.RecordType, data.Opaque),
)
_SHARED_TYPES = frozenset({int, float})


class Foreign(data.Opaque):
    """A Python object that Scheme can hold and hand back, but not look into."""

    __slots__ = ("held",)

    def __init__(self, held: object) -> None:
        self.held = held

    def describe(self) -> str:
        return "foreign object"


class Procedure:
    """A Scheme procedure as a Python callable, which runs in the interpreter that it came from."""

    def __init__(self, procedure: Value, context: Context) -> None:
        self.procedure = procedure
        self.context = context

    def __call__(self, *arguments: Any) -> Any:
        return run_in(
            self.context, lambda: to_python(invoke(self.procedure, *map(to_scheme, arguments)))
        )


def run_in(context: Context, action: Callable[[], Any]) -> Any:
    """Run `action` inside an interpreter. Whatever goes wrong comes out as a `SchemeError`."""
    with THREAD.recursion, context.entered():  # in this order, to spend only one frame on it
        try:
            try:
                result = action()
            except (Exit, KeyboardInterrupt):
                flush_files(context)
                raise
            flush_files(context)
            return result
        except Exception as caught:
            error = diagnose(caught)
        with contextlib.suppress(SchemeError):  # the first error is the one to tell
            flush_files(context)
        raise error


def in_transit(value: Any) -> Value:
    """For a value that is on its way from one Python function to another.

    What would come back as something else, such as an array, a dictionary or a named tuple, goes whole.
    """
    kind = type(value)
    if kind is list:
        return data.make_list([in_transit(item) for item in value])
    if kind is tuple:
        return Vector([in_transit(item) for item in value])
    whole = isinstance(value, list | tuple | bytearray | Mapping) or (
        hasattr(kind, "ndim") and value.ndim > 0
    )
    return Foreign(value) if whole else to_scheme(value)


def to_scheme(value: Any) -> Value:
    if type(value) in _SHARED_TYPES or isinstance(value, _OURS):
        return value
    match value:
        case None:
            return VOID
        case bool():
            return TRUE if value else FALSE
        case str():
            return String(str(value))
        case bytes() | bytearray():
            return Bytevector(bytearray(value))
        case numbers.Rational():
            return ratio(int(value.numerator), int(value.denominator))
        case numbers.Real():
            return float(value)
        case list():
            return data.make_list([to_scheme(item) for item in value])
        case tuple():
            return Vector([to_scheme(item) for item in value])
        case Mapping():
            table = HashTable("equal?")
            for key, item in value.items():
                table.put(to_scheme(key), to_scheme(item))
            return table
        case Procedure() if value.context is current(None):
            return value.procedure
    if hasattr(type(value), "dtype") and hasattr(type(value), "tolist"):  # NumPy
        plain = call_python(value.tolist)
        return to_scheme(tuple(plain) if isinstance(plain, list) else plain)
    return python_procedure(value) if callable(value) else Foreign(value)


def python_procedure(
    function: Callable[..., Any], convert: Callable[[Any], Value] = to_scheme
) -> Value:
    def procedure(*arguments: Value) -> Value:
        # Primitives are called in inner loops, mostly on numbers, which need no converting.
        for argument in arguments:
            if type(argument) not in _SHARED_TYPES:
                arguments = tuple(map(to_python, arguments))
                break
        result = call_python(function, *arguments)
        return result if type(result) in _SHARED_TYPES else convert(result)

    procedure.__dict__["python"] = function
    return procedure


def to_python(value: Value) -> Any:
    """Improper and circular lists, symbols, characters, records and the like stay as they are."""
    if type(value) in _SHARED_TYPES:
        return value
    if isinstance(value, Pair | Vector) and labels(value):
        return value
    return _copy(value, {})


def _copy(value: Value, done: dict[int, Any]) -> Any:
    if isinstance(value, data.Unique):
        return [] if value is NIL else {TRUE: True, FALSE: False, VOID: None}.get(value, value)
    if id(value) in done:
        return done[id(value)]
    result = value
    match value:
        case Pair():
            items, tail = data.unfold(value)
            if tail is NIL:
                result = [_copy(item, done) for item in items]
        case Vector(items=items) | Values(results=items):
            result = tuple([_copy(item, done) for item in items])
        case String():
            result = value.text
        case Bytevector():
            result = bytes(value.octets)
        case Ratio():
            result = Fraction(value.numerator, value.denominator)
        case Foreign():
            result = value.held
        case FunctionType():
            result = value.__dict__.get("python") or Procedure(value, current())
    done[id(value)] = result
    return result
