"""Argument checks, and makers of families of procedures, shared by the built-ins."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

from sexpr.syntax.registry import Cost, builtin
from sexpr.values.data import FALSE, TRUE, String, Value
from sexpr.values.errors import ArgumentError, expected

LARGEST_OBJECT = 1 << 29  # elements
ORDERS = {
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def natural(k: Value) -> int:
    if type(k) is not int or k < 0:
        raise expected("an exact integer from 0 up", k)
    return k


def size(k: Value) -> int:
    if natural(k) > LARGEST_OBJECT:
        raise ArgumentError("", f"an object holds at most {LARGEST_OBJECT:,} elements, not", k)
    return int(k)


def index(k: Value, length: int) -> int:
    if type(k) is not int:
        raise expected("an exact integer as the index", k)
    if not 0 <= k < length:
        raise ArgumentError("", f"index out of range for length {length}:", k)
    return k


def span(length: int, start: Value, end: Value) -> slice:
    end = length if end is None else end
    if not natural(start) <= natural(end) <= length:
        raise ArgumentError("", f"range out of bounds for length {length}:", start, end)
    return slice(start, end)


def copy_into(target: Any, at: Value, part: Any) -> None:
    if natural(at) + len(part) > len(target):
        raise ArgumentError("", f"{len(part)} elements don't fit in {len(target)}, from index", at)
    target[at : at + len(part)] = part


def procedure(value: Value) -> Value:
    if type(value) is not FunctionType:
        raise expected("a procedure", value)
    return value


def file_name(value: Value) -> str:
    if type(value) is not String:
        raise expected("a file's name", value)
    return value.text


def predicate(name: str, test: Callable[[Any], object], cost: Cost | None = None) -> None:
    builtin(name, cost=cost)(lambda value: TRUE if test(value) else FALSE)


def comparison(
    name: str, holds: Callable[[Any, Any], bool], key: Callable[[Any], Any], cost: Cost | None
) -> None:
    """A procedure that is true when `holds` for each neighbouring pair of its arguments' keys."""

    def compare(first: Value, *rest: Value) -> Value:
        if len(rest) == 1:
            return TRUE if holds(key(first), key(rest[0])) else FALSE
        keys = [key(first), *map(key, rest)]
        return TRUE if all(itertools.starmap(holds, itertools.pairwise(keys))) else FALSE

    builtin(name, cost=cost, binary=lambda a, b: TRUE if holds(key(a), key(b)) else FALSE)(compare)
