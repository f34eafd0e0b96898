"""Scheme's values.

Exact integers are `int`, inexact reals are `float` and procedures are plain functions. Everything
else has a class of its own with no arithmetic, so compiled code may write `a + b` or `x.car` and
leave the type check to Python. For the same reason no two classes here share a field's name.
Python's `bool`, `str`, `None` and `tuple` are never Scheme values: a tuple is a pending tail call.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, TypeAlias

Value: TypeAlias = Any


class Unique:
    """A value that is equal only to itself, such as the empty list."""

    __slots__ = ("binding", "spelling")

    def __init__(self, spelling: str, binding: str) -> None:
        self.spelling = spelling
        self.binding = binding

    def __repr__(self) -> str:
        return self.spelling

    def __reduce__(self) -> str:
        return self.binding


NIL = Unique("()", "NIL")
TRUE = Unique("#t", "TRUE")
FALSE = Unique("#f", "FALSE")
VOID = Unique("#<unspecified>", "VOID")
EOF = Unique("#<eof>", "EOF")


def boolean(flag: object) -> Unique:
    return TRUE if flag else FALSE


class Symbol:
    """An interned name: `Symbol("a") is Symbol("a")`."""

    __slots__ = ("name",)
    name: str
    _interned: ClassVar[dict[str, Symbol]] = {}

    def __new__(cls, name: str) -> Symbol:
        symbol = cls._interned.get(name)
        if symbol is None:
            symbol = super().__new__(cls)
            symbol.name = name
            symbol = cls._interned.setdefault(name, symbol)
        return symbol

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[type[Symbol], tuple[str]]:
        return Symbol, (self.name,)


class Char:
    """An interned character."""

    __slots__ = ("glyph",)
    glyph: str
    _interned: ClassVar[dict[str, Char]] = {}

    def __new__(cls, glyph: str) -> Char:
        char = cls._interned.get(glyph)
        if char is None:
            char = super().__new__(cls)
            char.glyph = glyph
            char = cls._interned.setdefault(glyph, char)
        return char

    def __repr__(self) -> str:
        return f"Char({self.glyph!r})"

    def __reduce__(self) -> tuple[type[Char], tuple[str]]:
        return Char, (self.glyph,)


class Pair:
    """Has no `__init__`, which would double the cost of making one: use `cons`.

    Its `repr` is set by `printer`.
    """

    __slots__ = ("car", "cdr")
    car: Value
    cdr: Value
    mutable: ClassVar[bool] = True


class String:
    """A mutable string. `glyphs` is a `str` until the first change, and then a list."""

    __slots__ = ("glyphs",)

    def __init__(self, text: str) -> None:
        self.glyphs: str | list[str] = text

    @property
    def text(self) -> str:
        glyphs = self.glyphs
        return glyphs if isinstance(glyphs, str) else "".join(glyphs)

    def editable(self) -> list[str]:
        if isinstance(self.glyphs, str):
            self.glyphs = list(self.glyphs)
        return self.glyphs


class Vector:
    __slots__ = ("items",)

    def __init__(self, items: list[Value]) -> None:
        self.items = items


class Bytevector:
    __slots__ = ("octets",)

    def __init__(self, octets: bytearray) -> None:
        self.octets = octets


class Values:
    """Zero results, or more than one."""

    __slots__ = ("results",)

    def __init__(self, results: Sequence[Value]) -> None:
        self.results = results


class RecordType:
    __slots__ = ("field_names", "title")

    def __init__(self, title: str, field_names: Sequence[str]) -> None:
        self.title = title
        self.field_names = field_names


class Record:
    __slots__ = ("fields", "record_type")

    def __init__(self, record_type: RecordType, fields: list[Value]) -> None:
        self.record_type = record_type
        self.fields = fields


class Box:
    """The location of a variable that closures share and assign. Empty until initialised."""

    __slots__ = ("value",)
    value: Value


class Opaque:
    """A value that prints as `#<description>`, such as a port or an environment."""

    __slots__ = ()

    def describe(self) -> str:
        return type(self).__name__.lower()


def cons(car: Value, cdr: Value) -> Pair:
    pair = Pair()
    pair.car = car
    pair.cdr = cdr
    return pair


def make_list(items: Iterable[Value], tail: Value = NIL) -> Value:
    for item in reversed(items if isinstance(items, list | tuple) else list(items)):
        pair = Pair()
        pair.car = item
        pair.cdr = tail
        tail = pair
    return tail


def form(*items: Value) -> Value:
    return make_list(items)


def unfold(chain: Value) -> tuple[list[Value], Value]:
    """The cars along a chain of pairs, and what ends it: a pair, if the chain is circular."""
    items: list[Value] = []
    marker, lap = None, 64
    while isinstance(chain, Pair) and chain is not marker:
        if len(items) == lap:
            marker, lap = chain, 2 * lap
        items.append(chain.car)
        chain = chain.cdr
    return items, chain


def pairs(chain: Value) -> Iterator[Pair]:
    """The pairs of a chain that is known to end."""
    while isinstance(chain, Pair):
        yield chain
        chain = chain.cdr


def reachable(roots: Iterable[Value]) -> Iterator[Value]:
    """Each pair and vector under `roots` once, and the atoms in them, whatever their sharing."""
    seen: set[int] = set()
    stack = list(roots)
    while stack:
        value = stack.pop()
        if isinstance(value, (Pair, Vector)):
            if id(value) in seen:
                continue
            seen.add(id(value))
            stack += (value.cdr, value.car) if isinstance(value, Pair) else value.items
        yield value
