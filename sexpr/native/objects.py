"""Scheme's objects as rows of slots: how to read each kind, to make a blank one, and to fill it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sexpr.builtins.control import Parameter
from sexpr.native.words import UNSET, Kind
from sexpr.values.data import (
    TRUE,
    VOID,
    Box,
    Bytevector,
    Char,
    Pair,
    Record,
    String,
    Symbol,
    Value,
    Values,
    Vector,
    boolean,
)
from sexpr.values.errors import Condition
from sexpr.values.randomness import RandomSource

_HALF = (1 << 32) - 1


class Private:
    """An object for the twins' own use. What they do to it is never copied back."""

    def __init__(self, slots: list[Value]) -> None:
        self.slots = slots


class Foreign(NamedTuple):
    """Stands for its value as an atom, whatever that value is."""

    value: Value


class Layout(NamedTuple):
    kind: Kind | None  # None for a pair, which has no header
    slots: Callable[[Any], Sequence[Value]]
    blank: Callable[[int], Any]
    put: Callable[[Any, int, Value], object]
    mutable: bool = True
    watched: Callable[[Any], Sequence[Any]] | None = None  # if it is quicker to read than `slots`


def _put_in_pair(pair: Pair, slot: int, value: Value) -> None:
    setattr(pair, "cdr" if slot else "car", value)


def _put_in_record(record: Record, slot: int, value: Value) -> None:
    if slot:
        record.fields[slot - 1] = value
    else:
        record.record_type = value


def _put_in_box(box: Box, _: int, value: Value) -> None:
    if value is not UNSET:
        box.value = value


def _put_in_condition(condition: Condition, slot: int, value: Value) -> None:
    match slot:
        case 0:
            condition.message = value
        case 1:
            condition.kind = value.name
        case 2:
            condition.is_mistake = value is TRUE
        case _:
            condition.irritants[slot - 3] = value


def _put_in_source(source: RandomSource, slot: int, half: Value) -> None:
    high, low = divmod(source.state, 1 << 32)
    source.state = high << 32 | half if slot else half << 32 | low


PAIR = Layout(None, attrgetter("car", "cdr"), lambda _: Pair(), _put_in_pair)
_LAYOUTS: dict[type, Layout] = {
    Pair: PAIR,
    Vector: Layout(
        Kind.VECTOR,
        attrgetter("items"),
        lambda size: Vector([VOID] * size),
        lambda vector, slot, value: vector.items.__setitem__(slot, value),
    ),
    String: Layout(
        Kind.STRING,
        lambda string: [*map(Char, string.glyphs)],
        lambda size: String(" " * size),
        lambda string, slot, char: string.editable().__setitem__(slot, char.glyph),
        watched=attrgetter("glyphs"),
    ),
    Bytevector: Layout(
        Kind.BYTEVECTOR,
        attrgetter("octets"),
        lambda size: Bytevector(bytearray(size)),
        lambda vector, slot, byte: vector.octets.__setitem__(slot, byte),
    ),
    Record: Layout(
        Kind.RECORD,
        lambda record: [record.record_type, *record.fields],
        lambda size: Record(VOID, [VOID] * (size - 1)),  # type: ignore[arg-type]
        _put_in_record,
    ),
    Box: Layout(Kind.BOX, lambda box: [getattr(box, "value", UNSET)], lambda _: Box(), _put_in_box),
    RandomSource: Layout(
        Kind.RANDOM,
        lambda source: [source.state >> 32, source.state & _HALF],
        lambda _: RandomSource(0),
        _put_in_source,
    ),
    Values: Layout(
        Kind.VALUES,
        attrgetter("results"),
        lambda size: Values([VOID] * size),
        lambda values, slot, value: values.results.__setitem__(slot, value),
        mutable=False,
    ),
    Condition: Layout(
        Kind.CONDITION,
        lambda c: [c.message, Symbol(c.kind), boolean(c.is_mistake), *c.irritants],
        lambda size: Condition(VOID, [VOID] * (size - 3)),
        _put_in_condition,
        mutable=False,
    ),
    Parameter: Layout(
        Kind.PARAMETER,
        attrgetter("initial", "converter"),
        lambda _: Parameter(VOID, None),
        lambda parameter, slot, value: setattr(
            parameter, "converter" if slot else "initial", value
        ),
        mutable=False,
    ),
}
BY_KIND = {layout.kind: layout for layout in _LAYOUTS.values()}


def layout_of(value: Value) -> Layout | None:
    """None for what has no slots, and for procedures, hash tables and frozen pairs."""
    layout = _LAYOUTS.get(type(value))
    if layout is None and isinstance(value, Pair) and value.mutable:
        return PAIR
    return layout
