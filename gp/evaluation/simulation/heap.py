"""The user's variables and vectors, copied into native memory and back."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from gp.evaluation.simulation import layout
from gp.evaluation.simulation.operations import LEAST
from gp.evaluation.simulation.translation import Translation
from sexpr.values import data
from sexpr.values.arithmetic import is_number
from sexpr.values.data import Value, Vector

ARENA = 1 << 23  # words for the vectors that native code makes; untouched ones cost nothing
_REAL, _WORD = struct.Struct("d"), struct.Struct("q")


class Heap:
    def __init__(self, translation: Translation) -> None:
        self.cells = translation.cells
        self.first = translation.first_cell
        self.words: Any = np.zeros(0, np.int64)
        self.objects: list[Value] = [data.VOID]
        self.numbers = {id(data.VOID): 0}
        self.vectors: dict[int, Vector] = {}  # by offset
        self.shadows: list[tuple[Any, list[Value]]] = []  # what each vector held at the last copy
        self.current = False

    def _contents(self) -> list[tuple[Any, list[Value]]]:
        variables = [(None, [cell.value for cell in self.cells])]
        return variables + [(vector, vector.items) for vector in self.vectors.values()]

    def _remember(self) -> None:
        self.shadows = [(owner, list(items)) for owner, items in self._contents()]
        self.before = self.words[: self.base].copy()

    def encode(self, value: Value) -> tuple[int, int]:
        """Of anything but a vector."""
        if type(value) is int and LEAST <= value < -LEAST:
            return layout.INTEGER, value
        if type(value) is float:
            return layout.FLOAT, _WORD.unpack(_REAL.pack(value))[0]
        if value is data.TRUE or value is data.FALSE:
            return layout.TRUE if value is data.TRUE else layout.FALSE, 0
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return layout.BIG if is_number(value) else layout.OTHER, self.numbers[id(value)]

    def load(self) -> None:
        """Bring native memory up to date, unless Scheme has changed nothing since the last copy."""
        pairs = zip(self._contents(), self.shadows, strict=False)
        if not self.current or not all(all(map(operator.is_, a, b)) for (_, a), (_, b) in pairs):
            self._rebuild()
        self.words[layout.TOP] = self.base

    def _rebuild(self) -> None:
        image, self.vectors = [0] * self.first, {}
        offsets: dict[int, int] = {}
        queue = [[cell.value for cell in self.cells]]
        end = self.first + 2 * len(self.cells)
        for number, items in enumerate(queue):
            image += [len(items), 0] if number else []
            for value in items:
                if type(value) is not Vector:
                    image += self.encode(value)
                    continue
                if id(value) not in offsets:
                    offsets[id(value)], self.vectors[end] = end, value
                    end += 2 + 2 * len(value.items)
                    queue.append(value.items)
                image += layout.VECTOR, offsets[id(value)]
        if len(self.words) < end + ARENA // 2:
            self.words = np.zeros(end + ARENA, np.int64)
        self.words[:end], self.base, self.current = image, end, True
        self.words[layout.CAPACITY] = len(self.words)
        self._remember()

    def store(self, results: Any, program_at: Callable[[int, int], Value]) -> list[Value]:
        """Write back what native code changed, and give the values of these rows of tag and bits."""
        words, made = self.words, dict[int, Vector]()
        waiting: list[int] = []

        def decode(tag: int, bits: int) -> Value:
            if tag <= layout.FLOAT:
                return bits if tag == layout.INTEGER else _REAL.unpack(_WORD.pack(bits))[0]
            if tag <= layout.TRUE:
                return data.TRUE if tag == layout.TRUE else data.FALSE
            if tag >= layout.OTHER:
                return self.objects[bits]
            if bits in self.vectors and tag == layout.VECTOR:
                return self.vectors[bits]
            if tag != layout.VECTOR:
                self.current = False
                return program_at(tag, bits)
            if bits not in made:
                made[bits], self.current = Vector([]), False
                waiting.append(bits)
            return made[bits]

        changed = np.flatnonzero(words[self.first : self.base] != self.before[self.first :])
        places = np.unique(changed // 2) * 2 + self.first
        starts = np.array([self.first - 2, *self.vectors])
        owners = starts[np.searchsorted(starts, places) - 1].tolist()
        for place, owner, tag, bits in zip(
            places.tolist(), owners, words[places].tolist(), words[places + 1].tolist(), strict=True
        ):
            if owner < self.first:
                self.cells[(place - self.first) // 2].value = decode(tag, bits)
            else:
                self.vectors[owner].items[(place - owner) // 2 - 1] = decode(tag, bits)
        values: list[Value] = results[:, 1].tolist()
        for at in np.flatnonzero(results[:, 0] != layout.INTEGER).tolist():
            tag = int(results[at, 0])
            values[at] = None if tag == layout.STOP else decode(tag, values[at])
        for offset in waiting:
            cells = words[offset + 2 : offset + 2 + 2 * words[offset]].tolist()
            made[offset].items = list(map(decode, cells[::2], cells[1::2]))
        if len(places):
            self._remember()
        return values
