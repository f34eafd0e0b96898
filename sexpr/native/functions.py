"""The core language to LLVM's assembly language, one function for each `lambda`.

A user's code is charged exactly as `codegen` charges it in a sandbox. It is always charged, so that
one function serves inside and out; outside, the budget is too large to spend.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sexpr.native import words
from sexpr.native.builder import (
    A_VALUE,
    NOTHING,
    SLOT,
    UNCHANGING,
    UNWINDING,
    VARIABLE,
    Block,
    Form,
    Operand,
    constant,
    literal,
    of_word,
)
from sexpr.native.calls import GIVEN, TOUCHES, Caller, Unit, shape
from sexpr.native.idioms import congruence
from sexpr.native.library import REGISTERS, Primitive, Special, declaration
from sexpr.native.procedures import can_call_python, is_uncompiled
from sexpr.native.words import Kind
from sexpr.runtime.calls import accepts
from sexpr.runtime.costs import CLOSURE_CELLS, PAIR_CELLS
from sexpr.syntax import core
from sexpr.syntax.core import Core, Lambda, Variable
from sexpr.syntax.registry import builtin_of
from sexpr.values.data import Symbol, Value
from sexpr.values.environment import Global
from sexpr.values.places import Place

_FOLDED = {"+", "-", "*", "/", "min", "max", "bitwise-and", "bitwise-ior", "bitwise-xor"}
_MOST_FOLDED = 16  # a product of more has a cost
_CONSTRUCTORS = {"vector": Kind.VECTOR, "%make-record": Kind.RECORD, "values": Kind.VALUES}


class _Cell(NamedTuple):
    """An assigned variable that no closure shares."""

    address: str


class _Captured(NamedTuple):
    slot: int


class _Head(NamedTuple):
    block: Block
    cells: list[str]


class Function(Caller):
    def __init__(self, unit: Unit, node: Lambda) -> None:
        super().__init__(unit)
        self.node = node
        self.is_rare = declaration(node) in TOUCHES
        self.metered = node.metered  # of the code at hand, which may be an inlined twin's
        self.place: Place | None = None  # of the call that is being written
        self.heads: dict[core.Label, _Head] = {}
        self.scope: dict[Variable, Operand | _Cell | _Captured] = {
            variable: _Captured(slot) for slot, variable in enumerate(node.free, 1)
        }
        self.scope[node.itself] = Operand("%self", code=node)
        arguments = self.arguments(len(node.parameters))
        if node.metered:
            if node.variadic:
                self.helper("%charge-rest", arguments[-1])
            if unit.calls_out(node):
                self.descend()
        if node.label:
            result = self.loop(node.label, arguments, node.body, True)
        else:
            self.begin_pass(node.parameters, arguments, node.body, "%pay")
            result = self.value(node.body, True)
        if node.metered and result.form is Form.WORD:  # so that, inlined, it needs no check
            ordinary = self.let(f"icmp ne i64 {result.text}, {UNWINDING.text}")
            self.line(f"call void @llvm.assume(i1 {ordinary})")
        self.finish(result)

    def value(self, node: Core, tail: bool = False) -> Operand:
        if not self.block.reached:
            return NOTHING
        match node:
            case core.Call():
                return self.call(node, tail)
            case core.Constant(value):
                return self.datum(value)
            case core.Reference(variable):
                return self.read(variable)
            case core.GlobalReference():
                return self.read_global(node)
            case core.If(test, consequent, alternative):
                yes, no = self.new_block(), self.new_block()
                self.test(test, yes, no)
                arms = []
                for self.block, arm in ((yes, consequent), (no, alternative)):
                    arms.append((self.value(arm, tail), self.block))
                return self.join(arms)
            case core.Begin(steps):
                for step in steps[:-1]:
                    self.value(step)
                return self.value(steps[-1], tail)
            case core.Let(variables, values, body):
                for variable, value in zip(variables, values, strict=True):
                    if isinstance(value, Lambda) and not variable.assigned:
                        self.unit.remember(variable, value)
                    self.bind(variable, self.value(value))
                return self.value(body, tail)
            case core.Assign(variable, value):
                self.write(variable, self.value(value))
            case core.GlobalAssign():
                self.write_global(node, self.value(node.value))
            case Lambda():
                return self.closures([node])[0]
            case core.Fix(procedures, body):
                self.closures(procedures)
                return self.value(body, tail)
            case core.Declare(variables, body):
                for variable in variables:
                    self.bind(variable, constant(words.UNSET))
                return self.value(body, tail)
            case core.Loop(label, values, body):
                return self.loop(label, [self.value(value) for value in values], body, tail)
            case core.Jump():
                self.again(node)
            case _:
                raise AssertionError(node)
        return NOTHING

    def test(self, node: Core, yes: Block, no: Block) -> None:
        if not self.block.reached:
            return
        match node:
            case core.If(test, consequent, alternative):
                first, second = self.new_block(), self.new_block()
                self.test(test, first, second)
                for self.block, arm in ((first, consequent), (second, alternative)):
                    self.test(arm, yes, no)
            case core.Let(  # (or first rest)
                [kept], [value], core.If(core.Reference(tested), core.Reference(given), rest)
            ) if kept is tested is given and kept.references == 2 and not kept.assigned:
                second = self.new_block()
                self.test(value, yes, second)
                self.block = second
                self.test(rest, yes, no)
            case _:
                self.branch(self.truth(self.value(node)), yes, no)

    # Variables.

    def datum(self, value: Value) -> Operand:
        if type(value) is Symbol:
            return of_word(self.unit.atom(value))
        return literal(value) or Operand(self.load_root(self.unit.root(value), UNCHANGING))

    def bind(self, variable: Variable, operand: Operand) -> None:
        if variable.boxed:
            self.scope[variable] = self.make(Kind.BOX, [operand])
        elif variable.assigned:
            self.scope[variable] = _Cell(self.cell())
            self.write(variable, operand)
        else:
            self.scope[variable] = operand

    def held(self, variable: Variable) -> Operand:
        """Its value, or its box."""
        found = self.scope[variable]
        if isinstance(found, _Cell):
            return Operand(self.let(f"load i64, ptr {found.address}"))
        if isinstance(found, _Captured):
            word = self.let(f"load i64, ptr {self.slot('%self', found.slot)}{SLOT}{A_VALUE}")
            return Operand(word, code=self.unit.code_in(variable))
        return found

    def read(self, variable: Variable) -> Operand:
        held = self.held(variable)
        return self.helper("%unboxed", held) if variable.boxed else held

    def write(self, variable: Variable, operand: Operand) -> None:
        found = self.scope[variable]
        if isinstance(found, _Cell):
            self.line(f"store i64 {self.word(operand)}, ptr {found.address}")
        else:
            self.fill(self.held(variable).text, [operand])

    def read_global(self, node: core.GlobalReference) -> Operand:
        if node.variable in REGISTERS:
            return Operand(self.load_root(REGISTERS[node.variable]))
        if (procedure := self.unit.fixed(node)) is not None:
            return self.datum(procedure)
        root = self.unit.variable(node)
        return self.helper("%mistake") if root is None else Operand(self.load_root(root, VARIABLE))

    def write_global(self, node: core.GlobalAssign, operand: Operand) -> None:
        if node.variable in REGISTERS:
            self.store_root(REGISTERS[node.variable], self.word(operand))
        elif (root := self.unit.variable(node)) is not None:
            self.store_root(root, self.word(operand), VARIABLE)
        else:
            self.helper("%mistake")

    def closures(self, nodes: list[Lambda]) -> list[Operand]:
        """They may refer to each other, so all are made before any is filled."""
        made = []
        for node in nodes:
            if self.metered:
                self.charge(10, CLOSURE_CELLS + 16 * len(node.free))
            word = self.blank(Kind.CLOSURE, 1 + len(node.free), self.unit.code(node))
            made.append(Operand(word, code=node))
            self.scope[node.itself] = made[-1]
            self.unit.remember(node.itself, node)
        for node, closure in zip(nodes, made, strict=True):
            self.fill(closure.text, [constant(shape(node)), *map(self.held, node.free)])
        return made

    # Loops.

    def begin_pass(
        self, variables: list[Variable], values: list[Operand], body: Core, paying: str
    ) -> None:
        if self.metered:
            self.helper(paying, constant(core.weight(body)))
        for variable, operand in zip(variables, values, strict=True):
            self.bind(variable, operand)

    def loop(self, label: core.Label, values: list[Operand], body: Core, tail: bool) -> Operand:
        head = self.heads[label] = _Head(self.new_block(), [self.cell() for _ in values])
        self._enter(head, values)
        self.block = head.block
        present = [Operand(self.let(f"load i64, ptr {cell}")) for cell in head.cells]
        self.begin_pass(label.variables, present, body, "%pay-and-poll")
        return self.value(body, tail)

    def _enter(self, head: _Head, values: list[Operand]) -> None:
        for cell, operand in zip(head.cells, values, strict=True):
            self.line(f"store i64 {self.word(operand)}, ptr {cell}")
        self.jump(head.block)

    def again(self, node: core.Jump) -> None:
        values = [self.value(value) for value in node.values]
        if node.through is not None and self.node.metered and not self.is_itself(node.through):
            procedure = self.read_global(core.GlobalReference(node.through))
            other = self.new_block()
            self.leave_if(self.let(f"icmp ne i64 {procedure.text}, %self"), other)
            present, self.block = self.block, other
            self.indirect(procedure, values, self.leaving_at(node.place), True)
            self.block = present
        self._enter(self.heads[node.label], values)

    def is_itself(self, variable: Global) -> bool:
        procedure = self.unit.fixed(core.GlobalReference(variable))
        return self.unit.code_of(procedure) is self.node and not self.node.free

    # Calls.

    def charge(self, steps: int, cells: int) -> None:
        self.helper("%charge", constant(steps), constant(cells))

    def helper(self, name: str, *operands: Operand) -> Operand:
        return self.twin(self.unit.library.helper(name), operands, False)

    def operator(self, node: core.Call) -> Value:
        """What is called, if that is known now."""
        if isinstance(node.operator, core.Constant):
            return node.operator.value
        if isinstance(node.operator, core.GlobalReference):
            return self.unit.fixed(node.operator)
        return None

    def call(self, node: core.Call, tail: bool) -> Operand:
        callee = self.operator(node)
        if isinstance(callee, Special):
            return self.special(callee, node.operands, tail)
        if self.metered and (found := congruence(node, self.operator)):
            return self.congruence(node, *found)
        operands = [self.value(operand) for operand in node.operands]
        if isinstance(callee, Primitive):
            return callee.intrinsic.write(self, operands)
        closure = self.value(node.operator) if callee is None else NOTHING
        outer, self.place = self.place, node.place or self.place
        if isinstance(callee, Lambda):
            result = self.twin(callee, operands, tail)
        elif builtin_of(callee):
            result = self.built_in(callee, operands, tail)
        else:
            if callee is not None:
                closure = self.known(callee, len(operands))
            if is_uncompiled(closure.code):
                named = isinstance(node.operator, core.GlobalReference) and node.operator.variable
                self.unit.note_gap(named.symbol.name if named else "a procedure", self.place)
            result = self.general(closure, operands, tail, node.place)
        self.place = outer
        return result

    def congruence(self, node: core.Call, steps: list[core.Call], parts: list[Core]) -> Operand:
        """The three calls as they are written, unless the product is too large for a fixnum."""
        a, b, *rest = [self.value(part) for part in parts]
        wide, narrow = self.new_block(), self.new_block()
        addend = rest[0] if len(rest) == 2 else constant(0)
        self.branch(self.truth(self.helper("%wide?", a, b, addend, rest[-1])), wide, narrow)
        self.block, outer, self.place = wide, self.place, node.place
        name = self.datum(Symbol(self.operator(node).builtin.name))
        arms = [(self.helper("%congruence", name, a, b, addend, rest[-1]), self.block)]
        self.block, result = narrow, a
        for step, operand in zip(steps, [b, *rest], strict=True):
            self.place = step.place
            result = self.built_in(self.operator(step), [result, operand], False)
        self.place = outer
        return self.join([*arms, (result, self.block)])

    def known(self, callee: Value, count: int) -> Operand:
        """If its code has no use for the closure, there need be none, nor any copy that isn't inlined."""
        code = self.unit.code_of(callee)
        needless = code and code.metered and not code.free and not code.itself.references
        if needless and accepts(callee, count):
            return NOTHING._replace(code=code)
        return self.datum(callee)._replace(code=code)

    def general(
        self, closure: Operand, operands: list[Operand], tail: bool, place: Place | None
    ) -> Operand:
        if not self.block.reached:
            return NOTHING
        leaving = tail and self.node.metered
        trace = self.leaving_at(place) if leaving else self.waiting_at(self.place)
        if closure.code is not None:
            return self.direct(closure.code, closure, operands, trace, tail)
        return self.indirect(closure, operands, trace, tail)

    def twin(self, code: Lambda, operands: Sequence[Operand], tail: bool) -> Operand:
        if not self.block.reached:
            return NOTHING
        if declaration(code) is not Special.INLINE:
            if not self.node.metered:
                trace = self.trace
            else:
                trace = self.leaving_at(self.place) if tail else self.waiting_at(self.place)
            return self.direct(code, NOTHING, operands, trace, tail)
        outer = self.scope, self.metered, self.trace
        self.scope, self.metered = {}, False
        if tail and self.node.metered:
            self.trace = GIVEN
        for variable, operand in zip(code.parameters, operands, strict=True):
            self.bind(variable, operand)
        result = self.value(code.body, tail)
        self.scope, self.metered, self.trace = outer
        return result

    def built_in(self, procedure: Value, operands: list[Operand], tail: bool) -> Operand:
        info, count, library = procedure.builtin, len(operands), self.unit.library
        if not accepts(procedure, count):  # which is an error, and Python has the words for it
            return self.in_python(info.name, operands)
        if info.leaf and self.node.metered:
            tail = False
        if exact := library.twin(f"{info.name}/{count}"):
            return self.twin(exact, operands, tail)
        if info.name in _FOLDED and 2 < count <= _MOST_FOLDED:
            result = operands[0]
            for operand in operands[1:]:
                result = self.built_in(procedure, [result, operand], False)
            return result
        if info.name in _CONSTRUCTORS:
            self.charge(count, PAIR_CELLS * (count + 1))
            return self.make(_CONSTRUCTORS[info.name], operands)
        if twin := library.twin(info.name):
            missing = 0 if twin.variadic else len(twin.parameters) - count
            defaults = procedure.__defaults__[-missing:] if missing else ()
            return self.twin(twin, [*operands, *map(self.datum, defaults)], tail)
        if can_call_python(info):
            return self.in_python(info.name, operands)
        self.unit.note_gap(info.name, self.place)
        return self.helper("%uncompiled", self.datum(Symbol(info.name)))

    def in_python(self, name: str, operands: list[Operand]) -> Operand:
        return self.helper("%call-python", self.datum(Symbol(name)), self.list_of(operands))

    def special(self, special: Special, nodes: list[Core], tail: bool) -> Operand:
        match special, nodes:
            case Special.TRY, [expression]:
                outer, caught = self.unwind, self.new_block()
                self.unwind = caught
                result, self.unwind = self.value(expression), outer
                return self.join([(result, self.block), (UNWINDING, caught)])
            case Special.WITH_DEPTH, [depth, expression]:
                left = self.let(f"ashr i64 {self.word(self.value(depth))}, 1")
                before, self.trace = self.trace, self.trace._replace(depth=left)
                result, self.trace = self.value(expression), before
                return result
            case Special.DESCEND, [expression]:
                before = self.trace
                self.descend()
                result, self.trace = self.value(expression, tail), before
                return result
        match special, [self.value(node) for node in nodes]:
            case Special.DEPTH, []:
                return Operand(self.let(f"shl i64 {self.trace.depth}, 1"), Form.FIXNUM)
            case Special.CONS, [car, cdr]:
                return self.cons(car, cdr)
            case Special.OBJECT, [Operand(word=int(kind)), *slots]:
                return self.make(Kind(kind >> 1), slots)
            case Special.BLANK, [kind, size]:
                return self.blank_of_size(kind, size)
            case Special.CALL, [closure, *operands]:
                return self.indirect(closure, operands, self.trace, tail)
            case Special.APPLY, [closure, arguments]:
                trace = self.leaving_at(None) if tail else self.waiting_at(self.place)
                return self.apply(closure, arguments, trace, tail)
            case Special.UNWIND, []:
                self.jump(self.unwind)
        return NOTHING
