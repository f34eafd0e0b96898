"""What has changed in some variables since a snapshot, as JSON.

A patch is applied in another process, where the script has made its variables afresh. It sets only
the parts that changed, in the objects that are there, so sharing survives and so does an edit to the
rest. Its `objects` are those that it mentions. Each is one of

    ["variable", name]    ["part", object, key]    ["type", name]    ["new", class, contents]
    ["new defaultdict", factory, contents]

and its `changes` are [object, length before, pairs of key and value], or [object, None, contents].
"""

from __future__ import annotations

import base64
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from gp.engine.experiments import Experiment
from gp.engine.packing import pack, unpack
from gp.engine.tree import Tree
from gp.programs.program import Program
from gp.runs.variables.containers import (
    INSTANCE,
    KINDS,
    Contents,
    Kind,
    is_atom,
    is_numpy,
    kind_of,
    same,
)
from gp.runs.variables.snapshots import Snapshot, parts
from sexpr.syntax.reader import read
from sexpr.values import data
from sexpr.values.printer import write

Patch: TypeAlias = dict[str, Any]

_CLASSES = {kind.__name__: kind for kind in KINDS}
_UNIQUES = {x.spelling: x for x in (data.NIL, data.TRUE, data.FALSE, data.VOID, data.EOF)}
_FACTORIES = {kind.__name__: kind for kind in (int, float, str, list, dict, set, Counter)}
_ABSENT = object()


class Misfit(Exception):
    """The variable that a patch is for is gone, or holds something of another shape."""

    def __init__(self, variable: str) -> None:
        self.variable = variable


def _text(octets: bytes) -> str:
    return base64.b64encode(octets).decode()


class _Writer:
    def __init__(self, start: Snapshot, now: Snapshot, experiment: Experiment) -> None:
        self.start, self.now = start, now
        self.primitives = experiment.primitives
        self.types = {id(kind): name for name, kind in start.types.items()}
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []
        self.programs: list[Program] = []
        self.plain = True

    def number(self, value: Any) -> int:
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return self.numbers[id(value)]

    def value(self, value: Any) -> Any:
        if not is_atom(value):
            return ["object", self.number(value)]
        match value:
            case _ if is_numpy(value, "generic"):
                return ["numpy", value.dtype.str, _text(value.tobytes())]
            case int() if abs(value) >= 1 << 53:
                return ["integer", hex(value)]
            case None | int() | float() | str():
                return value
            case bytes():
                return ["bytes", _text(value)]
            case complex():
                return ["complex", value.real, value.imag]
            case Fraction():
                return ["fraction", self.value(value.numerator), self.value(value.denominator)]
            case Tree():
                return ["tree", repr(value)]
            case Program() if self.primitives.owns(value.op):
                self.programs.append(value)
                return ["program", len(self.programs) - 1]
        return ["scheme", write(value)]

    def contents(self, contents: Contents) -> Any:
        if isinstance(contents, list):
            return [self.value(part) for part in contents]
        return {"pairs": [[self.value(key), self.value(part)] for key, part in contents.items()]}

    def change(self, held: Any, then: Contents, now: Contents) -> list[Any]:
        before = dict(parts(then))
        after = dict(parts(now))
        if list(after)[: len(before)] != list(before):
            return [self.number(held), None, self.contents(now)]
        pairs = [
            [self.value(key), self.value(part)]
            for key, part in after.items()
            if not same(before.get(key, _ABSENT), part)
        ]
        return [self.number(held), len(then), pairs]

    def describe(self, value: Any) -> list[Any]:
        if id(value) in self.types:
            return ["type", self.types[id(value)]]
        old = self.start.entries.get(id(value))
        if old is not None and old.parent is not None:
            return ["part", self.number(old.parent), self.value(old.key)]
        if old is not None and self.start.variables.get(old.variable) is value:
            return ["variable", old.variable]
        kind, entry = kind_of(value), self.now.entries.get(id(value))
        known = type(value) in KINDS or id(type(value)) in self.types or is_numpy(value, "ndarray")
        factory: Any = value.default_factory if type(value) is defaultdict else None
        if factory in _FACTORIES.values():
            return ["new defaultdict", factory.__name__, self.contents(dict(value))]
        if kind is not INSTANCE and getattr(value, "__dict__", None):
            known = False
        if not known or not (kind.blank or kind.build):
            self.plain = False
            return ["not plain", type(value).__name__]
        contents = entry.contents if entry else kind.read(value)
        return [
            "new",
            self.types.get(id(type(value)), type(value).__name__),
            self.contents(contents),
        ]


def make_patch(
    start: Snapshot, now: Snapshot, variables: Collection[str], experiment: Experiment
) -> Patch:
    """From `start` to `now`. Unless it is marked `plain`, it serves only to compare with another."""
    writer, changes = _Writer(start, now, experiment), []
    for number, entry in start.entries.items():
        later = now.entries[number]
        if later is not entry and entry.variable in variables:
            writer.plain &= entry.kind.write is not None and entry.kind.plain
            changes.append(writer.change(entry.held, entry.contents, later.contents))
    objects = [writer.describe(value) for value in writer.objects]  # which grows meanwhile
    programs = pack(writer.programs, [], experiment.primitives)
    return {"changes": changes, "objects": objects, "programs": programs, "plain": writer.plain}


class _Reader:
    def __init__(self, patch: Patch, start: Snapshot, experiment: Experiment) -> None:
        self.start = start
        self.experiment = experiment
        self.descriptions = patch["objects"]
        self.programs = unpack(patch["programs"], experiment.primitives)[0]
        self.renamed: Mapping[str, str | None] = {}
        self.objects: dict[int, Any] = {}
        self.empty: list[tuple[Any, Any]] = []  # new objects, with the contents that they await

    def variable_of(self, number: int) -> str:
        while self.descriptions[number][0] == "part":
            number = self.descriptions[number][1]
        return str(self.descriptions[number][1])

    def object(self, number: int) -> Any:
        if number not in self.objects:
            try:
                self.objects[number] = self._find(*self.descriptions[number])
            except LookupError:
                raise Misfit(self.variable_of(number)) from None
        return self.objects[number]

    def _find(self, way: str, name: Any, detail: Any = None) -> Any:
        if way == "variable":
            return self.start.variables[self.renamed.get(name) or name]
        if way == "type":
            return self.start.types[name]
        if way == "part":
            return self.start.entries[id(self.object(name))].contents[self.value(detail)]
        example: Any
        if way == "new defaultdict":
            example = defaultdict(_FACTORIES[name])
        elif name == "ndarray":
            import numpy as np

            example = np.empty(0)
        else:
            made = self.start.types.get(name) or _CLASSES[name]
            base: Any = next((b for b in made.__mro__ if b in KINDS), object)
            example = base.__new__(made)
        kind: Kind = kind_of(example)
        if kind.build is not None:
            return kind.build(type(example), self.contents(detail))
        self.empty.append((example, detail))
        return example

    def value(self, written: Any) -> Any:
        match written:
            case ["object", number]:
                return self.object(number)
            case ["numpy", dtype, text]:
                import numpy as np

                return np.frombuffer(base64.b64decode(text), dtype)[0]
            case ["integer", digits]:
                return int(digits, 16)
            case ["bytes", text]:
                return base64.b64decode(text)
            case ["complex", real, imaginary]:
                return complex(real, imaginary)
            case ["fraction", numerator, denominator]:
                return Fraction(self.value(numerator), self.value(denominator))
            case ["tree", text]:
                return Tree(self.experiment.primitives.parse(read(text)), self.experiment)
            case ["program", position]:
                return self.programs[position]
            case ["scheme", text]:
                return _UNIQUES.get(text) or read(text)
        return written

    def contents(self, written: Any) -> Contents:
        if isinstance(written, list):
            return [self.value(part) for part in written]
        return {self.value(key): self.value(part) for key, part in written["pairs"]}

    def changed(self, number: int, length: int | None, written: Any) -> tuple[Any, Contents]:
        held = self.object(number)
        entry = self.start.entries.get(id(held))
        if entry is None or entry.kind.write is None:
            raise Misfit(self.variable_of(number))
        if length is None:
            return held, self.contents(written)
        mapping = isinstance(entry.contents, dict)
        if not mapping and len(entry.contents) != length:
            raise Misfit(self.variable_of(number))
        contents = dict(parts(entry.contents))
        contents.update({self.value(key): self.value(part) for key, part in written})
        return held, contents if mapping else list(contents.values())


def variables_in(patch: Patch) -> list[str]:
    return [name for way, name, *_ in patch["objects"] if way == "variable"]


def apply_patch(
    patch: Patch, start: Snapshot, experiment: Experiment, renamed: Mapping[str, str | None] = {}
) -> None:
    """A variable that is `renamed` to None is passed over. Raises `Misfit` before changing anything."""
    reader = _Reader(patch, start, experiment)
    reader.renamed = renamed
    changes = [c for c in patch["changes"] if renamed.get(reader.variable_of(c[0]), "") is not None]
    settings = [reader.changed(*change) for change in changes]
    settings += [(held, reader.contents(written)) for held, written in reader.empty]
    for held, contents in sorted(settings, key=lambda setting: kind_of(setting[0]).keyed):
        write_contents = kind_of(held).write
        assert write_contents is not None
        write_contents(held, contents)
