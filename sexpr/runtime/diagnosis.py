"""Python exceptions to Scheme errors.

Compiled code checks almost nothing, and keeps no call stack of its own. When something fails, the
Python traceback has it all: each generated line maps to a `Site`, and the frames hold the values.
"""

from __future__ import annotations

from types import FrameType, FunctionType, TracebackType
from typing import Any, NamedTuple

from sexpr.runtime.calls import accepts, arity_text
from sexpr.syntax.registry import builtin_of
from sexpr.values.data import Box, String, Value
from sexpr.values.environment import Global
from sexpr.values.errors import ArgumentError, SchemeError, expected
from sexpr.values.places import innermost_frames
from sexpr.values.printer import procedure_name

_OWNERS = {
    **dict.fromkeys(["car", "cdr", "mutable"], "a pair"),
    **dict.fromkeys(["text", "glyphs", "editable"], "a string"),
    "items": "a vector",
    "octets": "a bytevector",
    "name": "a symbol",
    "glyph": "a character",
}
_CALLERS = ("sexpr.runtime.calls", "sexpr.compile.walker")


class _Call(NamedTuple):
    procedure: Value
    arguments: list[Value]
    site: Any


def runs_scheme(frame: FrameType) -> bool:
    return "SITES" in frame.f_globals or frame.f_globals.get("__name__") in _CALLERS


def _failed_call(error: BaseException) -> _Call:
    """The innermost call that Scheme code made."""
    for frame, line in innermost_frames(error.__traceback__, 40):
        names = frame.f_locals
        if "SITES" in frame.f_globals:
            site = frame.f_globals["SITES"].get(line)
            try:
                values = [eval(x, frame.f_globals, names) for x in (site.operator, *site.operands)]
            except (AttributeError, SyntaxError):
                return _Call(None, [], site)
            return _Call(values[0], values[1:], site)
        if frame.f_globals.get("__name__") in _CALLERS:
            if type(names.get("call")) is tuple:
                return _Call(names["call"][0], list(names["call"][2:]), None)
            if "procedure" in names:
                pair = [names[name] for name in "xy" if name in names]
                return _Call(names["procedure"], list(names.get("arguments", pair)), None)
    return _Call(None, [], None)


def diagnose(error: BaseException) -> SchemeError:
    """The Scheme error that `error` amounts to."""
    if isinstance(error, SchemeError) and not getattr(error, "anonymous", False):
        return error
    result: SchemeError
    if isinstance(error, RecursionError):
        result = SchemeError("", "recursion is too deep; does it have a base case?", kind="depth")
    elif isinstance(error, MemoryError):
        result = SchemeError("", "out of memory")
    else:
        result = _explain(error, _failed_call(error))
    return result.with_traceback(error.__traceback__)


def _explain(error: BaseException, call: _Call) -> SchemeError:
    procedure, arguments, site = call
    if isinstance(error, AttributeError) and error.name == "value":
        if isinstance(error.obj, Global):
            return _unbound(error.obj, error.__traceback__)
        if isinstance(error.obj, Box) and site:
            early = SchemeError("", f"{site.variable} is used before its definition has run")
            early.is_mistake = site.place is not None
            return early
    if procedure is not None and type(procedure) is not FunctionType:
        return SchemeError("", "not a procedure:", procedure)
    who = procedure_name(procedure) if procedure else ""
    if procedure and isinstance(error, TypeError) and not accepts(procedure, len(arguments)):
        given = f"but was given {len(arguments)}{':' if arguments else ''}"
        message = f"{who or 'the procedure'} takes {arity_text(procedure)}, {given}"
        return SchemeError("", message, *arguments)
    if procedure and site and site.inlined and builtin_of(procedure):
        try:
            procedure(*arguments)
        except Exception as proper:
            error = proper
    if isinstance(error, AttributeError) and error.name in _OWNERS:
        error = expected(_OWNERS[error.name], error.obj)
    if isinstance(error, ArgumentError) and error.anonymous:
        error.anonymous = False
        if who:
            error.payload.message = String(
                f"{who.lstrip('%') or who}: {error.payload.message.text}"
            )
    if isinstance(error, SchemeError):
        return error
    if isinstance(error, OSError):
        path = f": {error.filename}" if error.filename else ""
        return SchemeError(who, f"{error.strerror or error}{path}", kind="file")
    if procedure and isinstance(
        error, AttributeError | LookupError | TypeError | ValueError | ArithmeticError
    ):
        result = SchemeError(who, "cannot handle these arguments:", *arguments)
    else:
        result = SchemeError(who, f"internal error: {error!r}")
    result.__cause__ = error
    return result


def _unbound(variable: Global, traceback: TracebackType | None) -> SchemeError:
    """A name that nobody typed, in a sandbox's own text, is that program's failure."""
    [(frame, line)] = innermost_frames(traceback, 1)
    site = frame.f_globals.get("SITES", {}).get(line)
    error = SchemeError("", "unbound variable:", variable.symbol, place=site and site.place)
    error.unbound = variable
    error.is_mistake = error.place is not None or variable.home.budget is None
    return error
