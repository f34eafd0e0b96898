"""Calls, allocation and unwinding: what a function does besides following its code.

Every procedure takes a trace, its own closure and its arguments, and tail calls don't grow the stack.
An error, an escape and a spent budget all unwind alike: each call returns `UNWINDING` at once, until
one that was made under `%try`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sexpr.compile.assumptions import Mention
from sexpr.native import words
from sexpr.native.builder import (
    HEADER,
    NO_VARIABLE,
    NOTHING,
    REGISTER,
    SLOT,
    UNWINDING,
    Block,
    Builder,
    Operand,
    constant,
)
from sexpr.native.library import Library, Special, declaration
from sexpr.native.registers import Register
from sexpr.native.words import Kind
from sexpr.syntax import core
from sexpr.values.data import NIL, Value
from sexpr.values.places import Place

# Arguments past these are passed in memory. So all functions have one type, which is what LLVM needs to be sure of a
# tail call: its other convention for them drops the arguments that don't fit in registers.
IN_REGISTERS = 3
SIGNATURE = "i64 %depth, i64 %sites, i64 %self, i64 %p0, i64 %p1, i64 %p2"
# A function that is seldom called keeps its caller's registers, so that they needn't be saved for it.
RARELY = "preserve_mostcc"
# What a call may read or write, so that what was known before it need not be found again.
TOUCHES: dict[Special | None, str] = {Special.RARE: NO_VARIABLE, Special.BUDGET: REGISTER}


class Trace(NamedTuple):
    """What a call is told of how it came to be made."""

    depth: str  # that is left
    # Its upper half is the site of the call that waits for the result. Its lower is the site at which an
    # error is put if it has none of its own, which is that of the tail call, if it was one.
    sites: str


GIVEN = Trace("%depth", "%sites")


class Unit(Protocol):
    """What a function needs of the module that it is in."""

    library: Library

    def name(self, node: core.Lambda) -> str: ...
    def code(self, node: core.Lambda) -> int: ...
    def remember(self, variable: core.Variable, node: core.Lambda) -> None: ...
    def code_in(self, variable: core.Variable) -> core.Lambda | None: ...
    def calls_out(self, node: core.Lambda) -> bool: ...
    def dispatcher(self, count: int) -> str: ...
    def applier(self) -> str: ...
    def site(self, place: Place) -> int: ...
    def atom(self, value: Value) -> int: ...
    def root(self, value: Value) -> int: ...
    def variable(self, node: Mention) -> int | None: ...
    def fixed(self, node: Mention) -> Value: ...
    def code_of(self, procedure: Value) -> core.Lambda | None: ...
    def note_gap(self, name: str, place: Place | None) -> None: ...


def passed(*operands: str) -> str:
    """A trace, a closure and the first arguments, as LLVM's list for a call."""
    unused = ["poison"] * (3 + IN_REGISTERS - len(operands))
    return ", ".join([f"i64 {operand}" for operand in (*operands, *unused)])


def _spare(position: int) -> str:
    return f"getelementptr inbounds (i64, ptr @spare, i64 {position - IN_REGISTERS})"


def shape(node: core.Lambda) -> int:
    return words.shape_of(len(node.parameters), node.variadic)


class Caller(Builder):
    def __init__(self, unit: Unit) -> None:
        super().__init__()
        self.unit = unit
        self.trace = GIVEN  # for the calls that this one waits for
        self.callees: Counter[core.Lambda | None] = Counter()  # None for any closure
        self.awaited: set[core.Lambda | None] = set()
        self.is_rare = False
        self.widest = 0  # the most arguments that it takes or passes
        self.unwind = self.new_block()
        self.unwind.lines.append(f"ret i64 {UNWINDING.text}")
        self._when_full: dict[Block, Block] = {}

    def arguments(self, count: int) -> list[Operand]:
        """They must be taken before any call is made."""
        self.widest = max(self.widest, count)
        return [
            Operand(
                f"%p{k}" if k < IN_REGISTERS else self.let(f"load i64, ptr {_spare(k)}{REGISTER}")
            )
            for k in range(count)
        ]

    def finish(self, result: Operand) -> None:
        self.end(f"ret i64 {self.word(result)}")

    # Traces.

    def waiting_at(self, place: Place | None) -> Trace:
        """For a call that is waited for. Without a place, errors stay where they would be put."""
        if place is not None:
            return Trace(self.trace.depth, str(self.unit.site(place) * (1 << 32 | 1)))
        site = self.let(f"and i64 %sites, {(1 << 32) - 1}")
        return Trace(self.trace.depth, self.let(f"mul i64 {site}, {1 << 32 | 1}"))

    def leaving_at(self, place: Place | None) -> Trace:
        """For a tail call, which gives its depth back. Without a place, errors go to the waiting call."""
        site = self.let("lshr i64 %sites, 32") if place is None else self.unit.site(place)
        waiting = self.let(f"and i64 %sites, {-1 << 32}")
        return Trace("%depth", self.let(f"or i64 {waiting}, {site}"))

    def descend(self) -> None:
        deep, depth = self.new_block(), self.trace.depth
        self.leave_if(self.let(f"icmp slt i64 {depth}, 1"), deep)
        self.trace = self.trace._replace(depth=self.let(f"sub nsw i64 {depth}, 1"))
        self._give_up(deep, "%too-deep")

    def _give_up(self, block: Block, helper: str) -> None:
        present, self.block = self.block, block
        self.direct(self.unit.library.helper(helper), NOTHING, [], GIVEN, False)
        self.block = present

    # Calls.

    def invoke(
        self,
        function: str,
        closure: str,
        operands: Sequence[Operand],
        trace: Trace,
        tail: bool,
        touches: str = "",
        attributes: str = "",
    ) -> Operand:
        given = [self.word(operand) for operand in operands]
        for position, word in enumerate(given[IN_REGISTERS:], IN_REGISTERS):
            self.line(f"store i64 {word}, ptr {_spare(position)}{REGISTER}")
        self.widest = max(self.widest, len(given))
        arguments = passed(*trace, closure, *given[:IN_REGISTERS])
        call = f"i64 {function}({arguments}) {attributes}"
        if tail and not (touches or self.is_rare):
            self.end(f"ret i64 {self.let(f'musttail call {call}')}")
            return NOTHING
        result = Operand(self.let(f"call {RARELY if touches else ''} {call}{touches}"))
        if tail:
            self.finish(result)
        return result

    def _checked(self, result: Operand, callee: core.Lambda | None, tail: bool) -> Operand:
        self.callees[callee] += 1
        if not tail:
            self.awaited.add(callee)
            self.leave_if(self.let(f"icmp eq i64 {result.text}, {UNWINDING.text}"), self.unwind)
        return result

    def direct(
        self,
        code: core.Lambda,
        closure: Operand,
        operands: Sequence[Operand],
        trace: Trace,
        tail: bool,
    ) -> Operand:
        if not self.block.reached:
            return NOTHING
        required = len(code.parameters) - code.variadic
        if len(operands) < required or (len(operands) > required and not code.variadic):
            miscall = self.unit.library.helper("%miscall")
            return self.direct(miscall, NOTHING, [closure, self.list_of(operands)], trace, False)
        if code.variadic:
            operands = [*operands[:required], self.list_of(operands[required:])]
        declared = declaration(code)
        fatal, touches = declared is Special.FATAL, TOUCHES.get(declared, "")
        name = self.unit.name(code)
        result = self.invoke(name, closure.text, operands, trace, tail and not fatal, touches)
        if fatal:
            self.jump(self.unwind)
            return NOTHING
        return self._checked(result, code, tail)

    def indirect(
        self, closure: Operand, operands: Sequence[Operand], trace: Trace, tail: bool
    ) -> Operand:
        dispatcher = self.unit.dispatcher(len(operands))
        result = self.invoke(dispatcher, self.word(closure), operands, trace, tail)
        return self._checked(result, None, tail)

    def apply(self, closure: Operand, arguments: Operand, trace: Trace, tail: bool) -> Operand:
        result = self.invoke(self.unit.applier(), self.word(closure), [arguments], trace, tail)
        return self._checked(result, None, tail)

    # The heap.

    def allocate(self, size: int | str, tag: int) -> str:
        """A block of `size` bytes. Nothing is collected while an evaluation lasts."""
        top = self.load_root(Register.TOP)
        end, limit = self.let(f"add i64 {top}, {size}"), self.load_root(Register.LIMIT)
        full = self._when_full.get(self.unwind) or self.new_block()
        self.leave_if(self.let(f"icmp ugt i64 {end}, {limit}"), full)
        if full.reached and self.unwind not in self._when_full:
            self._when_full[self.unwind] = full
            self._give_up(full, "%out-of-memory")
        self.store_root(Register.TOP, end)
        return self.let(f"or disjoint i64 {top}, {tag}")

    def cons(self, car: Operand, cdr: Operand) -> Operand:
        first, second = self.word(car), self.word(cdr)
        pair = self.allocate(16, words.PAIR)
        self.line(f"store i64 {first}, ptr {self.address(pair, -words.PAIR)}{SLOT}")
        self.line(f"store i64 {second}, ptr {self.address(pair, 8 - words.PAIR)}{SLOT}")
        return Operand(pair)

    def list_of(self, items: Sequence[Operand]) -> Operand:
        chain = constant(NIL)
        for item in reversed(items):
            chain = self.cons(item, chain)
        return chain

    def blank(self, kind: Kind, size: int, code: int = 0) -> str:
        word = self.allocate(words.block_bytes(size), words.OBJECT)
        header = words.header(kind, size, code)
        self.line(f"store i64 {header}, ptr {self.address(word, -words.OBJECT)}{HEADER}")
        return word

    def blank_of_size(self, kind: Operand, size: Operand) -> Operand:
        count = self.word(size)
        padded = self.let(f"add i64 {self.let(f'shl i64 {count}, 2')}, 16")
        word = self.allocate(self.let(f"and i64 {padded}, -16"), words.OBJECT)
        header = self.let(f"or i64 {self.let(f'shl i64 {count}, 31')}, {self.word(kind)}")
        self.line(f"store i64 {header}, ptr {self.address(word, -words.OBJECT)}{HEADER}")
        return Operand(word)

    def fill(self, word: str, slots: Sequence[Operand]) -> Operand:
        for index, operand in enumerate(slots):
            self.line(f"store i64 {self.word(operand)}, ptr {self.slot(word, index)}{SLOT}")
        return Operand(word)

    def make(self, kind: Kind, slots: Sequence[Operand]) -> Operand:
        return self.fill(self.blank(kind, len(slots)), slots)
