"""A primitive set: the typed functions and terminals that programs are made of.

Every set is typed. An untyped one has a single type, or numbers and Booleans if it holds built-in
comparisons. Each branch of a program with automatically defined functions (ADFs) has types of its
own.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gp.programs.program import (
    DEEPEST_PROGRAM,
    LARGEST_PROGRAM,
    Primitive,
    Program,
    call,
    frozen,
    leaf,
    loose,
    nodes,
)
from gp.programs.types import BOOLEAN, NUMBER, WITH_ADFS, Type
from sexpr.runtime.calls import accepts
from sexpr.syntax.reader import read
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.data import NIL, Pair, Symbol, Value, unfold
from sexpr.values.environment import Syntax
from sexpr.values.equality import equal, equal_key
from sexpr.values.errors import SchemeError
from sexpr.values.printer import write

UNREACHABLE = 1 << 30


class ClauseError(SchemeError):
    """A fault in an experiment. It names the clause, and perhaps the entry within it."""

    def __init__(self, clause: str, message: str, *irritants: Value, entry: str = "") -> None:
        super().__init__("experiment", f"in ({clause} ...): {message}", *irritants)
        self.clause = clause
        self.entry = entry


class Adf(NamedTuple):
    """An automatically defined function. It sees its parameters, and the ADFs before it."""

    name: Symbol
    parameters: list[tuple[Symbol, Type]]
    result: Type


class UnknownPrimitive(LookupError):
    """A stored program has one that this set lacks."""


class _Mismatch(Exception):
    def __init__(self, part: Value) -> None:
        self.part = part


@dataclasses.dataclass(frozen=True)
class _Layout:
    """(let* ((name (lambda (parameter ...) body)) ...) main), without the `let*`."""

    adfs: Sequence[Adf]

    def __call__(self, bodies: tuple[Program, ...]) -> Value:
        bindings = []
        for adf, body in zip(self.adfs, bodies, strict=False):
            parameters = frozen([name for name, _ in adf.parameters])
            bindings.append(frozen([adf.name, frozen([Symbol("lambda"), parameters, body.datum])]))
        return frozen([frozen(bindings), bodies[-1].datum])


class PrimitiveSet:
    def __init__(
        self,
        primitives: Sequence[Primitive],
        result: Type = NUMBER,
        adfs: Sequence[Adf] = (),
        floats: bool = False,
    ) -> None:
        self.floats = floats  # every constant is inexact
        self.adfs = adfs
        self.above = 1 if adfs else 0  # levels that only join the branches, which no limit counts
        self.result = self.root = result
        self.all: list[Primitive] = []
        self._by_signature: dict[tuple[str, ...], Primitive] = {}
        self._signatures: list[list[str]] = []
        self._offers: dict[Hashable, Primitive] = {}  # only while the set is being made
        self.functions: dict[Type, list[Primitive]] = defaultdict(list)
        self.terminals: dict[Type, list[Primitive]] = defaultdict(list)
        self.named: dict[tuple[Value, Type], list[Primitive]] = defaultdict(list)
        self.constants: dict[Type, Primitive] = {}  # carries the constants that users write
        self.scaled: Type | None = None  # a type that linear scaling gives constants
        self.variables = list(dict.fromkeys(p.name for p in primitives if p.kind == "variable"))
        self.given = [self._offer(dataclasses.replace(primitive)) for primitive in primitives]
        if adfs:
            self._add_branches(primitives)
        self.typed = len({*self.functions, *self.terminals}) > 1
        self.lowest: dict[Type, int] = defaultdict(_unreachable)  # the least depth of each type
        self.smallest: list[dict[Type, int]] = []  # for each depth, the least size within it
        self._measure()
        self.offered = len(self.all)
        self._offers.clear()

    def register(self, primitive: Primitive) -> Primitive:
        """Let programs hold `primitive`, without offering it to initialisation and mutation."""
        primitive.code = len(self.all)
        self.all.append(primitive)
        if primitive.kind != "constant":
            self.named[primitive.name, primitive.result].append(primitive)
        return primitive

    def _offer(self, primitive: Primitive) -> Primitive:
        if self.floats and primitive.kind == "constant" and is_number(primitive.name):
            primitive.name = inexact(primitive.name)
        if self.floats and any(abs(end) >= 1e300 for end in primitive.draw or ()):
            raise ClauseError("terminals", "on a table, a constant's bounds must be under 1e300")
        group = self.functions if primitive.operands else self.terminals
        shape = primitive.kind, primitive.draw, primitive.operands, primitive.result
        key = equal_key(primitive.name), repr(shape)
        if key not in self._offers:  # one that is listed twice is chosen twice as often
            self._offers[key] = self.register(primitive)
        group[primitive.result].append(self._offers[key])
        return self._offers[key]

    def _add_branches(self, primitives: Sequence[Primitive]) -> None:
        shared = [primitive for primitive in primitives if primitive.kind != "variable"]
        for adf in self.adfs:
            own = [Primitive(name, (), kind, "variable") for name, kind in adf.parameters]
            for primitive in (*shared, *own):
                operands = tuple(kind.within(adf.name.name) for kind in primitive.operands)
                result = primitive.result.within(adf.name.name)
                self._offer(dataclasses.replace(primitive, operands=operands, result=result))
            caller = Primitive(
                adf.name, tuple(k for _, k in adf.parameters), adf.result, binding=adf
            )
            self._offer(dataclasses.replace(caller))
            shared.append(caller)
        branches = (*[adf.result.within(adf.name.name) for adf in self.adfs], self.result)
        self.root = WITH_ADFS
        self._offer(Primitive(Symbol("let*"), branches, self.root, layout=_Layout(self.adfs)))

    def _measure(self) -> None:
        sizes: dict[Type, int] = {}
        while True:
            deeper = dict(sizes)
            for primitive in self.all:
                if all(kind in sizes for kind in primitive.operands):
                    size = 1 + sum(sizes[kind] for kind in primitive.operands)
                    deeper[primitive.result] = min(deeper.get(primitive.result, size), size)
                    self.lowest.setdefault(primitive.result, len(self.smallest))
            self.smallest.append(deeper)
            if deeper == sizes:
                return
            sizes = deeper

    def least_size(self, kind: Type, depth: int) -> int:
        """Of a tree of that type that is no deeper."""
        sizes = self.smallest[min(depth, len(self.smallest) - 1)]
        return sizes.get(kind, UNREACHABLE)

    def reach(self, primitive: Primitive) -> int:
        """The least depth of a tree with `primitive` at its root."""
        return max([self.lowest[kind] + 1 for kind in primitive.operands], default=0)

    def check(self) -> None:
        if not any(self.terminals.values()):
            raise ClauseError("terminals", "there must be at least one terminal")
        wanted = [self.root]
        for kind in wanted:
            wanted += {k: 0 for p in self.functions[kind] for k in p.operands if k not in wanted}
        for kind in reversed(wanted):
            if self.lowest[kind] >= UNREACHABLE:
                raise ClauseError(
                    "functions", f"the type {kind} is needed, but no tree can give it"
                )
        for primitive in self.all:
            if primitive.result not in wanted and not primitive.result.branch:
                clause = "functions" if primitive.operands else "terminals"
                message = f"the type {primitive.result} is unreachable: nothing takes the value of"
                raise ClauseError(clause, message, primitive.name or Symbol("a-constant"))

    def constant(self, value: Value, kind: Type = NUMBER) -> Program:
        if kind not in self.constants:
            drawn = [terminal for terminal in self.terminals[kind] if terminal.draw]
            self.constants[kind] = (
                drawn[0] if drawn else self.register(Primitive(None, (), kind, "constant"))
            )
        return leaf(
            self.constants[kind], inexact(value) if self.floats and is_number(value) else value
        )

    def variant(self, name: Symbol, arity: int, kind: Type) -> list[Primitive]:
        """The calls with this name, arity and type. `(+ a b c)` is one if `(+ _ _)` is."""
        namesakes = [p for p in self.named.get((name, kind), ()) if p.kind == "call"]
        if exact := [p for p in namesakes if len(p.operands) == arity]:
            return exact
        for primitive in namesakes:
            binding = primitive.binding
            if len(set(primitive.operands)) == 1 and arity and not isinstance(binding, Adf):
                variadic = name.name in ("and", "or", "begin")
                if (
                    variadic
                    if isinstance(binding, Syntax)
                    else binding is None or accepts(binding, arity)
                ):
                    operands = primitive.operands[:1] * arity
                    wider = dataclasses.replace(primitive, operands=operands, lazy=None)
                    return [self.register(wider)]
        return []

    def owns(self, primitive: Primitive) -> bool:
        return 0 <= primitive.code < len(self.all) and self.all[primitive.code] is primitive

    def parse(self, datum: Value, kind: Type | None = None) -> Program:
        """The program that `datum` spells, which must be made of these primitives."""
        try:
            return self._parse(datum, kind or self.root, 0, {})
        except _Mismatch as mismatch:
            message = (
                "this is not made of the experiment's primitives, with their arities and types:"
            )
            raise SchemeError("", message, mismatch.part) from None

    def _parse(
        self, datum: Value, kind: Type, depth: int, seen: dict[object, Program | None]
    ) -> Program:
        if not isinstance(datum, Pair):
            return self._terminal(datum, kind)
        if type(datum) is Program and datum.op.result == kind and self._holds(datum):
            return datum
        key = id(datum), kind
        if key in seen:
            if (program := seen[key]) is None:
                raise _Mismatch(datum)
            return program
        seen[key] = None
        (name, *operands), tail = unfold(datum)
        if self.adfs and kind == self.root:
            operands = self._bodies(datum, operands)
        failure = _Mismatch(datum)
        if depth >= DEEPEST_PROGRAM:
            raise SchemeError("", f"a program is at most {DEEPEST_PROGRAM:,} deep")
        if tail is not NIL or type(name) is not Symbol:
            raise failure
        for primitive in self.variant(name, len(operands), kind):
            try:
                pairs = zip(operands, primitive.operands, strict=True)
                args = [self._parse(operand, wanted, depth + 1, seen) for operand, wanted in pairs]
            except _Mismatch as inner:
                failure = inner
                continue
            program = seen[key] = call(primitive, tuple(args))
            if program.size > LARGEST_PROGRAM:
                raise SchemeError("", f"a program has at most {LARGEST_PROGRAM:,} nodes")
            return program
        raise failure

    def _holds(self, program: Program) -> bool:
        if program.checked:
            return self.owns(program.op)
        return program.size <= LARGEST_PROGRAM and all(
            self.owns(node.op)
            and all(a.op.result == k for a, k in zip(node.args, node.op.operands, strict=True))
            for node in nodes(program)
        )

    def _bodies(self, datum: Value, operands: list[Value]) -> list[Value]:
        try:
            bindings, main = operands
            bodies = [binding.cdr.car.cdr.cdr.car for binding in unfold(bindings)[0]] + [main]
            if equal(_Layout(self.adfs)(tuple(map(loose, bodies))), datum.cdr):
                return bodies
        except (AttributeError, ValueError):
            pass
        raise _Mismatch(datum)

    def _terminal(self, datum: Value, kind: Type) -> Program:
        if type(datum) is Symbol:
            for primitive in self.named.get((datum, kind), ()):
                if primitive.kind == "variable":
                    return leaf(primitive)
            raise _Mismatch(datum)
        value = inexact(datum) if self.floats and is_number(datum) else datum
        listed = [p for p in self.terminals[kind] if p.kind == "constant"]
        for primitive in listed:
            if primitive.name is not None and equal(primitive.name, value):
                return leaf(primitive)
        general = NUMBER if is_number(datum) else BOOLEAN if write(datum) in ("#t", "#f") else None
        if general is not None and self.takes_any(general, kind):
            return self.constant(value, kind)
        raise _Mismatch(datum)

    def takes_any(self, general: Type, kind: Type) -> bool:
        """Whether any number, or any Boolean, may be written where `kind` is wanted."""
        if not self.typed or kind.base == general:
            return True
        listed = [p for p in self.terminals.get(kind, ()) if p.kind == "constant"]
        numeric = kind == self.scaled or any(p.draw or is_number(p.name) for p in listed)
        return general == NUMBER and numeric

    def signature(self, primitive: Primitive) -> list[str]:
        """Names a primitive in any copy of this set, for checkpoints and other processes."""
        name = "" if primitive.name is None else write(primitive.name)
        drawn = " ".join(map(write, primitive.draw or ()))
        return [primitive.kind, name, drawn, *map(str, (primitive.result, *primitive.operands))]

    def signatures(self) -> list[list[str]]:
        """Of every primitive, in order."""
        for primitive in self.all[len(self._signatures) :]:
            self._signatures.append(self.signature(primitive))
            self._by_signature.setdefault(tuple(self._signatures[-1]), primitive)
        return list(self._signatures)

    def find(self, signature: list[str]) -> Primitive:
        if len(self._signatures) < len(self.all):
            self.signatures()
        if found := self._by_signature.get(tuple(signature)):
            return found
        kind, name, _, written, *operands = signature
        types = {str(known): known for known in (*self.functions, *self.terminals)}
        if (result := types.get(written)) is None:
            raise UnknownPrimitive(f"the type {written}")
        if kind == "constant" and not name:
            return self.constant(0, result).op
        for primitive in self.variant(read(name), len(operands), result) if kind == "call" else ():
            return primitive
        raise UnknownPrimitive(name)


def _unreachable() -> int:
    return UNREACHABLE
