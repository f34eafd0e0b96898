"""The machine's memory, and Python's values copied into it and out."""

from __future__ import annotations

import ctypes
import mmap
from array import array
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from sexpr.builtins.tables import HashTable
from sexpr.compile.compiler import capture
from sexpr.compile.evaluator import procedure_for
from sexpr.native import words
from sexpr.native.calls import shape
from sexpr.native.linking import Linked
from sexpr.native.module import Module
from sexpr.native.objects import BY_KIND, Foreign, Private, layout_of
from sexpr.native.procedures import spent_continuation, twins_procedure
from sexpr.native.refusal import CHANGED_KEY, KEPT_OPERAND, Unsupported
from sexpr.native.registers import Register
from sexpr.native.words import Kind
from sexpr.syntax import core
from sexpr.values.data import FALSE, NIL, Char, Pair, String, Symbol, Value, unfold
from sexpr.values.numbers import Ratio, ratio

HEAP_BYTES = 1 << 29  # addresses, of which only those in use take memory
_SPARE_BYTES = 4096  # for `box_in_heap`
_UNCHANGING = (Kind.FROZEN, Kind.CLOSURE, Kind.PARAMETER)
EQUIVALENCE, HASHER, COUNT, USED, ENTRIES = range(5)  # a table's slots, as in tables.scm
HASHES = 8


class Full(Exception):
    """There is no room in the heap."""


class Region:
    def __init__(self, size: int) -> None:
        self.memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        self.start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.end = self.start + size


class Heap:
    def __init__(self, module: Module, linked: Linked) -> None:
        self.module = module
        self.roots = linked.roots
        self.region = Region(HEAP_BYTES + _SPARE_BYTES)
        self.base = self.region.start
        self.words = memoryview(self.region.memory).cast("q")
        self.codes = list(module.codes)
        self.roots[Register.BASE], self.roots[Register.LIMIT] = self.base, self.base + HEAP_BYTES
        self.clear()

    def clear(self) -> None:
        self.roots[Register.TOP] = self.base
        self.atoms: list[Value] = list(self.module.atoms)
        self._numbers = {id(atom): number for number, atom in enumerate(self.atoms)}

    def atom(self, value: Value) -> int:
        number = self._numbers.setdefault(id(value), len(self.atoms))
        if number == len(self.atoms):
            self.atoms.append(value)
        return number << 8 | (words.SYMBOL if type(value) is Symbol else words.FOREIGN)

    def allocate(self, kind: Kind | None, size: int, code: int = 0) -> int:
        """The word for a new object, or with no `kind`, a pair."""
        top: int = self.roots[Register.TOP]
        end = top + (16 if kind is None else words.block_bytes(size))
        if end > self.base + HEAP_BYTES:
            raise Full
        self.roots[Register.TOP] = end
        if kind is None:
            return top | words.PAIR
        self.words[self.index(end) - 1] = 0
        self.words[self.index(top)] = words.header(kind, size, code)
        return top | (words.FROZEN_PAIR if kind is Kind.FROZEN else words.OBJECT)

    def list_of(self, items: list[int]) -> int:
        """Of these words."""
        chain = words.immediate(NIL) or 0
        for item in items:
            pair = self.allocate(None, 2)
            self.words[self.index(pair)], self.words[self.index(pair) + 1] = item, chain
            chain = pair
        return chain

    def index(self, word: int) -> int:
        """In `words`, of the block that this points into."""
        return (word - self.base) >> 4 << 1

    def first_slot(self, word: int) -> int:
        return self.index(word) + (word & words.TAG_MASK != words.PAIR)

    def kind(self, word: int) -> Kind | None:
        if word & words.TAG_MASK in (words.OBJECT, words.FROZEN_PAIR):
            return words.kind_of(self.words[self.index(word)])
        return None

    def slots(self, word: int) -> list[int]:
        first = self.first_slot(word)
        size = 2 if word & words.TAG_MASK == words.PAIR else words.size_of(self.words[first - 1])
        return self.words[first : first + size].tolist()


class Known:
    """Objects that are both in Python and in the heap."""

    def __init__(self) -> None:
        self.words: dict[int, int] = {}  # by identity
        self.objects: dict[int, Value] = {}  # by word

    def add(self, value: Value, word: int) -> None:
        self.words.setdefault(id(value), word)
        self.objects[word] = value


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
        parts = [number.numerator, number.denominator]
        if is_huge(number):
            return self._object(Kind.HUGE, [Foreign(number)])
        return self._object(Kind.RATIO, parts)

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


class Decoder:
    """Adds to `known` what it makes. It uses what is `lasting`, too, of the objects that can't change.

    `origin` gives the frozen pair that a twin has marked with a number.
    """

    def __init__(
        self, heap: Heap, known: Known, lasting: Known, origin: Callable[[int], Value]
    ) -> None:
        self.heap = heap
        self.known = known
        self.lasting = lasting
        self.origin = origin
        self.saw_huge = False
        self.table_words: list[int] = []
        self._waiting: list[tuple[Value, Callable[[Any, int, Value], object], list[int]]] = []
        self._pairs: list[tuple[Pair, int]] = []  # each with its index in the heap
        self._tables: list[tuple[HashTable, list[Value]]] = []

    def decode(self, word: int) -> Value:
        value = self.begin(word)
        self.finish()
        return value

    def finish(self) -> None:
        self.fill()
        for table, entries in self._tables:  # their keys are complete only now
            for key, value in zip(entries[::2], entries[1::2], strict=True):
                if key is not words.UNSET:
                    table.put(key, value)
        self._tables.clear()

    def fill(self) -> None:
        """All but the hash tables."""
        memory, begin = self.heap.words, self.begin
        while self._waiting or self._pairs:
            while self._pairs:
                pair, index = self._pairs.pop()
                pair.car, pair.cdr = begin(memory[index]), begin(memory[index + 1])
            if self._waiting:
                value, put, slots = self._waiting.pop()
                for slot, word in enumerate(slots):
                    put(value, slot, begin(word))

    def put_entries(self, word: int, table: HashTable, entries: list[int]) -> None:
        self.table_words.append(word)
        values: list[Value] = [None] * len(entries)
        self._waiting.append((values, list.__setitem__, entries))
        self._tables.append((table, values))

    def begin(self, word: int) -> Value:
        """The value, which is hollow until `finish`."""
        if not word & 1:
            return word >> 1
        if word & 3 == words.FLONUM:
            return words.flonum_value(word)
        if word & words.TAG_MASK == words.IMMEDIATE:
            if word & 0xFF == words.CHAR:
                return Char(chr(word >> 8))
            return (words.CONSTANTS if word & 0xFF == words.CONSTANT else self.heap.atoms)[
                word >> 8
            ]
        if (value := self.known.objects.get(word)) is not None:
            return value
        if word & words.TAG_MASK == words.PAIR:
            return self._pair(word)
        kind = self.heap.kind(word)
        if kind in _UNCHANGING and word in self.lasting.objects:
            return self.lasting.objects[word]
        slots = self.heap.slots(word)
        match kind:
            case Kind.REAL:
                return words.real_of(slots[0] << 31 | slots[1] >> 1)
            case Kind.RATIO:
                return ratio(slots[0] >> 1, slots[1] >> 1)
            case Kind.HUGE:
                self.saw_huge = True
                return self.begin(slots[0])
            case Kind.PRIVATE:  # a program's frame
                raise Unsupported(KEPT_OPERAND)
            case Kind.STRING:
                value = String("".join([chr(slot >> 8) for slot in slots]))
            case Kind.FROZEN:
                value = self._frozen(word, slots[2])
            case Kind.CLOSURE:
                code = self.heap.codes[words.code_of(self.heap.words[self.heap.index(word)])]
                value = self._procedure(code, slots[1:])
            case Kind.TABLE:
                value = HashTable(self.begin(slots[EQUIVALENCE]).name, self.begin(slots[HASHER]))
                self.put_entries(word, value, self.heap.slots(slots[ENTRIES])[: slots[USED]])
            case _:
                layout = BY_KIND[kind]
                value = layout.blank(len(slots))
                self._waiting.append((value, layout.put, slots))
        self.known.add(value, word)
        return value

    def _pair(self, word: int) -> Pair:
        pair = Pair()
        self.known.add(pair, word)
        self._pairs.append((pair, (word - self.heap.base) >> 3))
        return pair

    def _frozen(self, word: int, origin: int) -> Value:
        """It came from a number, or else is part of the frozen pair that it names."""
        if origin & 1:
            self.begin(origin)
            return self.known.objects[word]
        # The number may mean nothing later, so all of its parts are noted now.
        parts = [(word, self.origin(origin >> 1))]
        for part, value in parts:
            self.known.add(value, part)
            inner = zip(self.heap.slots(part), (value.car, value.cdr), strict=False)
            parts += [each for each in inner if each[0] & words.TAG_MASK == words.FROZEN_PAIR]
        return parts[0][1]

    def _procedure(self, code: core.Lambda, captured: list[int]) -> Value:
        if code.metered:
            procedure = code.template.make(*[None] * len(captured))
            self._waiting.append((procedure, _capture, captured))
            return procedure
        if code.name == "continuation":
            return spent_continuation()
        if code.name != "walked":
            return twins_procedure(code, lambda: self.begin(captured[0]))
        walker, parameters, body, *_ = self.heap.slots(captured[0])
        own, names, tree = (
            self.begin(self.heap.slots(walker)[0]),
            *map(self.begin, (parameters, body)),
        )
        self.fill()
        return procedure_for(unfold(names)[0], tree, own.environment, own.forms)


def _capture(procedure: Value, slot: int, value: Value) -> None:
    capture(procedure, f"c{slot}", value)
