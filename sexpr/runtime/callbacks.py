"""Calling the user's Python functions. What they raise comes out as a `SchemeError` with its place."""

from __future__ import annotations

import contextlib
import functools
import sys
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from sexpr.runtime.diagnosis import diagnose, runs_scheme
from sexpr.values.errors import SchemeError
from sexpr.values.recursion import THREAD

_OUR_PACKAGES = ("sexpr", "gp", "repl")


def call_python(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, for Python values, under the recursion limit that Python had."""
    recursion = THREAD.recursion
    left, withheld = recursion.left, recursion.withheld
    calls_left = left.value
    spare = calls_left - recursion.allowance
    if spare < 0:
        spare = 0
    try:
        try:
            recursion.withheld = withheld + spare
            left.value = calls_left - spare
            return function(*arguments)
        finally:
            left.value += spare
            recursion.withheld = withheld
    except SchemeError:
        raise
    except Exception as error:
        frames = list(traceback.walk_tb(error.__traceback__))
        in_scheme = any(runs_scheme(frame) for frame, _ in frames)  # it called back
        if isinstance(error, RecursionError) and (in_scheme or not spare):
            raise
        if in_scheme:
            raise diagnose(error) from None
        raise _converted(error, function, _users_line(frames)) from error


def _converted(error: Exception, function: Callable[..., Any], line: str) -> SchemeError:
    """Its text ends with the file and line that `where` gives, for those who see no report."""
    message, kind = type(error).__name__, "error"
    if isinstance(error, RecursionError):
        message += f": recursion is too deep for Python's limit of {sys.getrecursionlimit():,}"
        kind = "depth"
    else:
        with contextlib.suppress(Exception):  # its `__str__` is the user's code too
            message += f": {error}".removesuffix(": ")
    name = getattr(function, "__name__", "a Python function")
    result = SchemeError(name, f"{message}, at {line}" if line else message, kind=kind)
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
