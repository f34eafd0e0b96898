"""Calling the user's Python functions. What they raise comes out as a `SchemeError` with its place."""

from __future__ import annotations

import functools
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from sexpr.context import current
from sexpr.diagnosis import diagnose, runs_scheme
from sexpr.errors import SchemeError
from sexpr.runtime import DEEPEST_WIDE_CALL

_CROSSING = 20  # a call into Python and back takes as much C stack as this many wide calls
_OUR_PACKAGES = ("sexpr", "gp", "repl")


def call_python(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, for Python values."""
    context = current()
    if context.wide_calls >= DEEPEST_WIDE_CALL:
        raise RecursionError
    context.wide_calls += _CROSSING
    try:
        return function(*arguments)
    except (SchemeError, RecursionError):
        raise
    except Exception as error:
        raise _converted(error, function) from error
    finally:
        context.wide_calls -= _CROSSING


def _converted(error: Exception, function: Callable[..., Any]) -> SchemeError:
    """Its text ends with the file and line that `where` gives, for those who see no report."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if any(runs_scheme(frame) for frame, _ in frames):  # it arose in a call back into Scheme
        return diagnose(error)
    line = _users_line(frames)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    name = getattr(function, "__name__", "a Python function")
    result = SchemeError(name, f"{message}, at {line}" if line else message)
    result.location = line
    result.is_mistake = isinstance(error, NameError | ImportError) or (
        isinstance(error, AttributeError) and isinstance(error.obj, ModuleType)
    )
    return result


def _users_line(frames: list[tuple[FrameType, int]]) -> str:
    """The innermost line outside installed packages; failing that, the outermost that isn't ours."""
    lines = [
        (frame.f_code.co_filename, line)
        for frame, line in frames
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _OUR_PACKAGES
    ]
    if not lines:
        return ""
    own = [(file, line) for file, line in lines if not file.startswith(_installed())]
    file, line = own[-1] if own else lines[0]
    return f"{Path(file).name}:{line}"


@functools.cache
def _installed() -> tuple[str, ...]:
    return ("<frozen ", *[sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")])
