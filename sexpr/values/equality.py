"""`eqv?` and `equal?`, and hashable keys that agree with them. Nothing recurses."""

from __future__ import annotations

import math
from collections.abc import Hashable

from sexpr.values.data import Bytevector, Pair, String, Value, Vector
from sexpr.values.numbers import Ratio


def eqv(a: Value, b: Value) -> bool:
    if a is b:
        return True
    kind = type(a)
    if kind is not type(b):
        return False
    if kind is float:
        return (a == b and math.copysign(1, a) == math.copysign(1, b)) or (a != a and b != b)
    return (kind is int or kind is Ratio) and bool(a == b)


def equal(a: Value, b: Value) -> bool:
    """After a quick start, objects compared so far are merged, so cycles and sharing cost nothing."""
    stack = [(a, b)]
    merged: dict[int, int] = {}
    unchecked = 500
    while stack:
        a, b = stack.pop()
        if a is b:
            continue
        if isinstance(a, Pair):
            if not isinstance(b, Pair):
                return False
        elif type(a) is not type(b):
            return False
        elif type(a) is Vector:
            if len(a.items) != len(b.items):
                return False
            unchecked -= len(a.items)
        elif type(a) is String:
            if a.text != b.text:
                return False
            continue
        elif eqv(a, b) or (type(a) is Bytevector and a.octets == b.octets):
            continue
        else:
            return False
        unchecked -= 1
        if unchecked < 0:
            left, right = _root(merged, id(a)), _root(merged, id(b))
            if left == right:
                continue
            merged[left] = right
        if type(a) is Vector:
            stack += zip(a.items, b.items, strict=True)
        else:
            stack += ((a.cdr, b.cdr), (a.car, b.car))
    return True


def _root(merged: dict[int, int], key: int) -> int:
    while (parent := merged.get(key)) is not None:
        merged[key] = merged.get(parent, parent)
        key = merged[key]
    return key


def eqv_key(value: Value) -> Hashable:
    """Python would merge 1 with 1.0, and 0.0 with -0.0."""
    if type(value) is float:
        return value.hex()
    key: Hashable = (value.numerator, value.denominator) if type(value) is Ratio else value
    return key


class EqualKey:
    """A compound value as a dictionary key. Only its first parts are hashed, so cycles are safe."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EqualKey) and equal(self.value, other.value)

    def __hash__(self) -> int:
        parts: list[Hashable] = []
        stack = [self.value]
        while stack and len(parts) < 400:
            value = stack.pop()
            if isinstance(value, Pair):
                parts.append(None)
                stack += (value.cdr, value.car)
            elif type(value) is Vector:
                parts.append(len(value.items))
                stack += reversed(value.items[:400])
            else:
                parts.append(equal_key(value))
        return hash(tuple(parts))


def equal_key(value: Value) -> Hashable:
    if isinstance(value, Pair | Vector):
        return EqualKey(value)
    if type(value) is String:
        return (value.text,)
    return bytes(value.octets) if type(value) is Bytevector else eqv_key(value)
