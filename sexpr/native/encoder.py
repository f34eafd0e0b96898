"""Copying Python's values into the heap, with their sharing and cycles. Nothing recurses."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from types import FunctionType

from sexpr.builtins.tables import HashTable
from sexpr.native import words
from sexpr.native.calls import shape
from sexpr.native.heap import Heap, Known
from sexpr.native.objects import Foreign, Private, layout_of
from sexpr.native.refusal import CHANGED_KEY, Unsupported
from sexpr.native.words import Kind
from sexpr.syntax import core
from sexpr.values.data import FALSE, Pair, String, Symbol, Value
from sexpr.values.numbers import Ratio


class Encoder:
    """Adds to `known` what it copies. It uses what is `lasting`, too, of the objects that can't change."""

    def __init__(self, heap: Heap, known: Known, lasting: Known) -> None:
        self.heap = heap
        self.known = known
        self.lasting = lasting
        self._waiting: list[tuple[int, Sequence[Value]]] = []

    def encode(self, value: Value) -> int:
        word = self._word(value)
        self._finish()
        return word

    def refill(self, word: int, slots: Sequence[Value]) -> None:
        self._waiting.append((self.heap.first_slot(word), slots))
        self._finish()

    def _finish(self) -> None:
        memory, word_of = self.heap.words, self._word
        while self._waiting:
            first, slots = self._waiting.pop()
            for index, value in enumerate(slots, first):
                memory[index] = word_of(value)

    def _word(self, value: Value) -> int:
        word = words.immediate(value)
        if word is not None:
            return word
        if word := self.known.words.get(id(value)) or self.lasting.words.get(id(value)):
            return word
        if type(value) in (int, float, Ratio):
            return self._number(value)
        if type(value) is String:
            word = self._string(value.text)
        elif layout := layout_of(value):
            word = self._object(layout.kind, layout.slots(value))
        elif isinstance(value, Pair):
            word = self._object(Kind.FROZEN, [value.car, value.cdr, FALSE])
        elif isinstance(value, FunctionType | core.Lambda):
            word = self._closure(value)
        elif isinstance(value, Private):
            word = self._object(Kind.PRIVATE, value.slots)
        elif type(value) is HashTable:
            word = self._object(Kind.TABLE, table_slots(value))
        else:
            return self.heap.atom(value.value if type(value) is Foreign else value)
        self.known.add(value, word)
        return word

    def _object(self, kind: Kind | None, slots: Sequence[Value], code: int = 0) -> int:
        word = self.heap.allocate(kind, len(slots), code)
        self._waiting.append((self.heap.first_slot(word), slots))
        return word

    def _string(self, text: str) -> int:
        word = self.heap.allocate(Kind.STRING, len(text))
        first = self.heap.first_slot(word)
        chars = array("q", [ord(glyph) << 8 | words.CHAR for glyph in text])
        self.heap.words[first : first + len(text)] = chars
        return word

    def _number(self, number: Value) -> int:
        if type(number) is float:
            return self._object(Kind.REAL, divmod(words.bits_of(number), 1 << 32))
        if is_huge(number):
            return self._object(Kind.HUGE, [Foreign(number)])
        return self._object(Kind.RATIO, [number.numerator, number.denominator])

    def _closure(self, procedure: Value) -> int:
        procedures, numbers = self.heap.module.procedures, self.heap.module.codes
        code, captured = procedures.closure(procedure)
        if code not in numbers:
            code, captured = procedures.uncompiled(procedure)
        return self._object(Kind.CLOSURE, [shape(code), *captured], numbers[code])


def is_huge(value: Value) -> bool:
    if type(value) not in (int, Ratio):
        return False
    return words.immediate(value.numerator) is None or words.immediate(value.denominator) is None


def table_slots(table: HashTable) -> list[Value]:
    """Its index is left for the machine to build, which it does from the keys as they now are."""
    for entry in table.entries.values():
        if layout_of(entry[0]) and table.entries.get(table.key(entry[0])) is not entry:
            raise Unsupported(CHANGED_KEY)
    entries = Private([part for entry in table.entries.values() for part in entry])
    count = len(table.entries)
    return [Symbol(table.equivalence), table.hasher, count, count, entries, FALSE, FALSE, 0, FALSE]
