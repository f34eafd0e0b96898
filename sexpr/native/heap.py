"""The machine's memory, as Python sees it."""

from __future__ import annotations

import ctypes
import mmap

from sexpr.native import words
from sexpr.native.linking import Linked
from sexpr.native.module import Module
from sexpr.native.registers import Register
from sexpr.native.words import Kind
from sexpr.values.data import NIL, Symbol, Value

HEAP_BYTES = 1 << 29  # addresses, of which only those in use take memory
_SPARE_BYTES = 4096  # for `box_in_heap`
EQUIVALENCE, HASHER, USED, ENTRIES, HASHES = 0, 1, 3, 4, 8  # a table's slots, as in tables.scm


class Full(Exception):
    """There is no room in the heap."""


class Region:
    def __init__(self, size: int) -> None:
        self.memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        self.start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.end = self.start + size

    def release(self, start: int, end: int) -> None:
        """Give back the memory between these offsets, which one greedy evaluation may have taken."""
        start, end = (
            -(-start // mmap.PAGESIZE) * mmap.PAGESIZE,
            end // mmap.PAGESIZE * mmap.PAGESIZE,
        )
        if start < end and hasattr(mmap, "MADV_DONTNEED"):
            self.memory.madvise(mmap.MADV_DONTNEED, start, end - start)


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
        chain = words.constant(NIL)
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

    def extent(self, word: int) -> tuple[int, int]:
        """In `words`, where its slots start and end."""
        first = self.first_slot(word)
        size = 2 if word & words.TAG_MASK == words.PAIR else words.size_of(self.words[first - 1])
        return first, first + size

    def slots(self, word: int) -> list[int]:
        start, end = self.extent(word)
        return self.words[start:end].tolist()


class Known:
    """Objects that are both in Python and in the heap."""

    def __init__(self) -> None:
        self.words: dict[int, int] = {}  # by identity
        self.objects: dict[int, Value] = {}  # by word

    def add(self, value: Value, word: int) -> None:
        self.words.setdefault(id(value), word)
        self.objects[word] = value
