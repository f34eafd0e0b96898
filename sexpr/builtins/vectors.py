"""Vectors and bytevectors."""

from __future__ import annotations

from typing import Any

from sexpr.builtins.checks import copy_into, index, predicate, size, span
from sexpr.builtins.text import joined, part
from sexpr.runtime.costs import copies, counted, lists, per_argument, scans
from sexpr.syntax.registry import builtin
from sexpr.values.data import VOID, Bytevector, Char, String, Value, Vector, make_list
from sexpr.values.errors import elements, expected


def byte(value: Value) -> int:
    if type(value) is not int or not 0 <= value < 256:
        raise expected("a byte", value)
    return value


def cut(contents: Any, start: Value, end: Value) -> Any:
    return contents[span(len(contents), start, end)]


def _family(name: str, element: str, kind: Any, field: str, make: Any, check: Any) -> None:
    """The procedures that vectors and bytevectors have alike. `field` holds a `make`."""
    predicate(f"{name}?", lambda x: type(x) is kind)
    builtin(name, cost=per_argument)(lambda *items: kind(make(map(check, items))))
    builtin(f"make-{name}", cost=counted(1))(lambda k, fill=0: kind(make([check(fill)]) * size(k)))
    builtin(f"{name}-length")(lambda vector: len(getattr(vector, field)))

    @builtin(f"{element}-ref")
    def ref(vector: Value, k: Value) -> Value:
        contents = getattr(vector, field)
        return contents[index(k, len(contents))]

    @builtin(f"{element}-set!")
    def store(vector: Value, k: Value, value: Value) -> Value:
        contents = getattr(vector, field)
        contents[index(k, len(contents))] = check(value)
        return VOID

    @builtin(f"{name}-copy", cost=copies)
    def copy(vector: Value, start: Value = 0, end: Value = None) -> Value:
        return kind(cut(getattr(vector, field), start, end))

    @builtin(f"{name}-copy!", cost=scans)
    def copy_to(
        target: Value, at: Value, source: Value, start: Value = 0, end: Value = None
    ) -> Value:
        copy_into(getattr(target, field), at, cut(getattr(source, field), start, end))
        return VOID

    @builtin(f"{name}-fill!", cost=scans)
    def fill(vector: Value, value: Value, start: Value = 0, end: Value = None) -> Value:
        contents = getattr(vector, field)
        copy_into(contents, start, make([check(value)]) * len(cut(contents, start, end)))
        return VOID

    @builtin(f"{name}-append", cost=copies)
    def append(*vectors: Value) -> Value:
        contents = make()
        for vector in vectors:
            contents += getattr(vector, field)
        return kind(contents)


_family("vector", "vector", Vector, "items", list, lambda value: value)
_family("bytevector", "bytevector-u8", Bytevector, "octets", bytearray, byte)
builtin("list->vector", cost=copies)(lambda chain: Vector(elements(chain)))
builtin("vector->list", cost=lists)(
    lambda v, start=0, end=None: make_list(cut(v.items, start, end))
)
builtin("vector->string", cost=copies)(
    lambda v, start=0, end=None: joined(cut(v.items, start, end))
)


@builtin("string->vector", cost=copies)
def _string_to_vector(string: Value, start: Value = 0, end: Value = None) -> Vector:
    return Vector(list(map(Char, part(string, start, end))))


@builtin("string->utf8", cost=copies)
def _encode(string: Value, start: Value = 0, end: Value = None) -> Bytevector:
    return Bytevector(bytearray(part(string, start, end).encode()))


@builtin("utf8->string", cost=copies)
def _decode(vector: Value, start: Value = 0, end: Value = None) -> String:
    try:
        return String(cut(vector.octets, start, end).decode())
    except UnicodeDecodeError:
        raise expected("valid UTF-8", vector) from None
