"""Copying values out of the heap, with their sharing and cycles. Each is made first and filled later."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sexpr.builtins.tables import HashTable
from sexpr.compile.compiler import capture
from sexpr.compile.evaluator import procedure_for
from sexpr.native import words
from sexpr.native.heap import ENTRIES, EQUIVALENCE, HASHER, USED, Heap, Known
from sexpr.native.objects import BY_KIND
from sexpr.native.procedures import spent_continuation, twins_procedure
from sexpr.native.refusal import KEPT_OPERAND, Unsupported
from sexpr.native.words import Kind
from sexpr.syntax import core
from sexpr.values.data import Char, Pair, String, Value, unfold
from sexpr.values.numbers import ratio

_UNCHANGING = (Kind.FROZEN, Kind.CLOSURE, Kind.PARAMETER)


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
            is_constant = word & 0xFF == words.CONSTANT
            return words.CONSTANTS[word >> 8] if is_constant else self.heap.atoms[word >> 8]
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
        own = self.begin(self.heap.slots(walker)[0])
        names, tree = self.begin(parameters), self.begin(body)
        self.fill()
        return procedure_for(unfold(names)[0], tree, own.environment, own.forms)


def _capture(procedure: Value, slot: int, value: Value) -> None:
    capture(procedure, f"c{slot}", value)
