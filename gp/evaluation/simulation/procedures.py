"""Core code to LLVM's assembly language: a function for each procedure.

Calls must be first-order, so every procedure is known here. A local one is lifted out, and takes the
addresses of the variables that it captures. Steps are charged at a rate that is never below the
sandbox's, so if they last, so would its.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from gp.evaluation.lowering import Unsupported
from gp.evaluation.problem import Problem
from gp.evaluation.simulation import layout
from gp.evaluation.simulation.operations import (
    LEAST,
    OPERATIONS,
    STOPPED,
    VOID,
    function,
    literal,
)
from sexpr.compile.compiler import template_of
from sexpr.runtime.costs import CLOSURE_CELLS
from sexpr.syntax import core
from sexpr.syntax.registry import builtin_of
from sexpr.values import data
from sexpr.values.data import Box, Value
from sexpr.values.places import Place
from sexpr.values.printer import procedure_name

MOST_FUNCTIONS = 500
_FOLDED = {"+", "-", "*", "/", "min", "max", "bitwise-and", "bitwise-ior", "bitwise-xor"}
_CHAINED = {"<", "<=", ">", ">=", "="}
_SURCHARGED = {"expt": 200, "exact": 16, "arithmetic-shift": 16, "tree-atoms": 32}
_FALSE, _TRUE = literal(layout.FALSE), literal(layout.TRUE)


class Reassigned(Exception):
    """A location that was taken to hold a fixed procedure is assigned after all."""


@dataclass(eq=False)
class _Known:
    """A Scheme procedure, with what each of its free variables means."""

    node: core.Lambda
    scope: dict[core.Variable, Any]
    symbol: str = ""

    def lifted(self) -> list[_Local]:
        """The variables on the stack that it, or a local procedure that it calls, captures."""
        found: dict[Any, None] = {self: None}
        waiting = [self]
        while waiting:
            known = waiting.pop()
            for meaning in (known.scope[variable] for variable in known.node.free):
                if isinstance(meaning, _Known | _Local) and meaning not in found:
                    found[meaning] = None
                    waiting += [meaning] if isinstance(meaning, _Known) else []
        return [meaning for meaning in found if isinstance(meaning, _Local)]


@dataclass(eq=False)
class _Local:
    """A variable on the stack: a value, or for a macro's operand, the address of its instructions."""

    name: str
    is_thunk: bool = False
    may_be_unset: bool = False


class Module:
    def __init__(self, experiment: Problem, dynamic: set[Any]) -> None:
        self.experiment = experiment
        self.dynamic = dynamic
        self.first_cell = layout.ARGUMENTS + 2 * len(experiment.primitives.variables)
        self.cells: dict[Any, int] = {}
        self.constants: dict[int, Box] = {}
        self.relied_on: dict[Any, Value] = {}
        self.closures: dict[int, _Known] = {}
        self.functions: list[str] = []
        self.count = itertools.count()

    def word(self, location: Any) -> int:
        return self.cells.setdefault(location, self.first_cell + 2 * len(self.cells))

    def held(self, value: Value) -> Box:
        if id(value) not in self.constants:
            self.constants[id(value)] = Box()
            self.constants[id(value)].value = value
        return self.constants[id(value)]

    def procedure_at(self, location: Any) -> Value:
        """The fixed procedure in a `Global` or a `Box`, or None."""
        value = getattr(location, "value", None)
        if type(value) is not FunctionType or location in self.dynamic:
            return None
        self.relied_on[location] = value
        return value

    def known(self, procedure: Value, place: Place | None) -> _Known:
        if id(procedure) not in self.closures:
            made = procedure.compiled() if "compiled" in procedure.__dict__ else procedure
            template = template_of(made)
            if template is None or template.sandbox:
                name = procedure_name(procedure) or "a procedure that it calls"
                raise Unsupported(f"{name} is not plain Scheme", place)
            captured = {template.node.itself: procedure, **template.captured(made)}
            scope = {v: x if type(x) is Box else self.held(x) for v, x in captured.items()}
            self.closures[id(procedure)] = _Known(template.node, scope)
        return self.closures[id(procedure)]

    def symbol(self, known: _Known, thunks: bool = False) -> str:
        """With `thunks`, it is a macro's form: its parameters after the first are operands."""
        if not known.symbol:
            known.symbol = f"f{next(self.count)}"
            if len(self.functions) > MOST_FUNCTIONS:
                raise Unsupported("it has too many procedures", known.node.place)
            try:
                self.functions.append(Function(self).procedure(known, thunks))
            except Unsupported as refusal:
                refusal.place = refusal.place or known.node.place
                raise
        return known.symbol


class Function:
    """Writes one function. Each expression gives the name of its value."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.slots: list[str] = []
        self.lines: list[str] = []
        self.scope: dict[core.Variable, Any] = {}
        self.heads: dict[core.Label, str] = {}
        self.known: _Known | None = None

    def fresh(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self.module.count)}"

    def let(self, instruction: str) -> str:
        self.lines.append(f"{(name := self.fresh())} = {instruction}")
        return name

    def checked(self, symbol: str, *arguments: str) -> str:
        self.lines.append(
            f"CALL {(name := self.fresh())} @{symbol}({', '.join(['ptr %h', *arguments])})"
        )
        return name

    def slot(self) -> str:
        self.slots.append(f"{(name := self.fresh())} = alloca %V")
        return name

    def bind(self, variable: core.Variable, value: str, **kind: bool) -> None:
        self.scope[variable] = _Local(self.slot(), **kind)
        self.lines.append(f"store %V {value}, ptr {self.scope[variable].name}")

    def charge(self, steps: int) -> None:
        self.checked("charge", f"i64 {steps}")

    def leave(self, label: str) -> str:
        """Jump. What follows is never reached."""
        self.lines.append(f"br label %{label}; {self.fresh('b')}:")
        return STOPPED

    def finish(self, symbol: str, parameters: list[str], result: str, attributes: str = "") -> str:
        body = "\n".join([*self.slots, *self.lines, f"VALUE {result}"])
        return function(symbol, ", ".join(["ptr %h", "i64 %depth", *parameters]), body, attributes)

    def procedure(self, known: _Known, thunks: bool) -> str:
        node, self.known = known.node, known
        if node.variadic:
            raise Unsupported(
                f"{node.name or 'a procedure'} takes any number of arguments", node.place
            )
        self.scope = {**known.scope, node.itself: known}
        self.lines.append(f"%deep = icmp sgt i64 %depth, {layout.DEEPEST_CALL}; REFUSE %deep")
        for position, variable in enumerate(node.parameters):
            self.bind(variable, f"%p{position}", is_thunk=thunks and position > 0)
        result = self.loop(node.label or core.Label([]), node.body)
        parameters = [f"%V %p{k}" for k in range(len(node.parameters))]
        return self.finish(
            known.symbol,
            parameters + [f"ptr {x.name}" for x in known.lifted()],
            result,
            "inlinehint",
        )

    def loop(self, label: core.Label, body: core.Core) -> str:
        head = self.heads[label] = self.fresh("b")
        self.lines.append(f"br label %{head}; {head}:")
        self.charge(core.weight(body))
        return self.value(body)

    def constant(self, value: Value) -> str:
        if type(value) is float:
            return literal(layout.FLOAT, 0, value)
        if type(value) is int and LEAST <= value < -LEAST:
            return literal(layout.INTEGER, value)
        truths = {id(data.TRUE): _TRUE, id(data.FALSE): _FALSE, id(data.VOID): VOID}
        return truths.get(id(value)) or self.read(self.module.held(value), None)

    def read(self, meaning: Any, place: Place | None) -> str:
        if isinstance(meaning, _Local) and not meaning.is_thunk:
            value = self.let(f"load %V, ptr {meaning.name}")
            if meaning.may_be_unset:
                self.lines.append(f"REFUSE {self.has_tag(value, layout.UNSET)}")
            return value
        if isinstance(meaning, _Local | _Known) or self.module.procedure_at(meaning):
            raise Unsupported("a procedure is used as a value", place)
        if not hasattr(meaning, "value"):
            raise Unsupported("a variable is unbound", place)
        cell = self.let(f"getelementptr i64, ptr %h, i64 {self.module.word(meaning)}")
        return self.let(f"call %V @fetch(ptr {cell})")

    def write(self, meaning: Any, value: str, place: Place | None) -> str:
        if isinstance(meaning, _Local):
            self.lines.append(f"store %V {value}, ptr {meaning.name}")
            return VOID
        if meaning not in self.module.dynamic and self.module.procedure_at(meaning):
            self.module.dynamic.add(meaning)
            raise Reassigned
        if not hasattr(meaning, "value"):
            raise Unsupported("a variable is unbound", place)
        self.let(f"call %V @assign(ptr %h, i64 {self.module.word(meaning)}, %V {value})")
        return VOID

    def has_tag(self, value: str, tag: int) -> str:
        return self.let(f"icmp eq i64 {self.let(f'extractvalue %V {value}, 0')}, {tag}")

    def close_over(self, bindings: dict[core.Variable, core.Lambda]) -> None:
        scope = dict(self.scope)
        for variable, node in bindings.items():
            scope[variable] = self.scope[variable] = _Known(node, scope)
            self.charge(CLOSURE_CELLS + 16 * len(node.free))

    def value(self, node: core.Core) -> str:
        match node:
            case core.Constant(value):
                return self.constant(value)
            case core.Reference(variable):
                return self.read(self.scope[variable], node.place)
            case core.GlobalReference(variable):
                return self.read(variable, node.place)
            case core.Assign(variable, value):
                return self.write(self.scope[variable], self.value(value), None)
            case core.GlobalAssign(variable, value):
                return self.write(variable, self.value(value), node.place)
            case core.If():
                return self.branch(node)
            case core.Begin(steps):
                return [self.value(step) for step in steps][-1]
            case core.Let(variables, values, body):
                for variable, value in zip(variables, values, strict=True):
                    if isinstance(value, core.Lambda) and not variable.assigned:
                        self.close_over({variable: value})
                    else:
                        self.bind(variable, self.value(value))
                return self.value(body)
            case core.Fix(procedures, body):
                self.close_over({procedure.itself: procedure for procedure in procedures})
                return self.value(body)
            case core.Declare(variables, body):
                for variable in variables:
                    self.bind(variable, literal(layout.UNSET), may_be_unset=True)
                return self.value(body)
            case core.Loop(label, values, body):
                for variable, value in zip(label.variables, values, strict=True):
                    self.bind(variable, self.value(value))
                return self.loop(label, body)
            case core.Jump():
                return self.jump(node)
            case core.Call():
                return self.call(node)
        raise Unsupported("a procedure is used as a value", getattr(node, "place", None))

    def branch(self, node: core.If) -> str:
        failed, result = self.has_tag(self.value(node.test), layout.FALSE), self.slot()
        yes, no, end = self.fresh("b"), self.fresh("b"), self.fresh("b")
        self.lines.append(f"br i1 {failed}, label %{no}, label %{yes}")
        for label, arm in ((yes, node.consequent), (no, node.alternative)):
            self.lines.append(f"{label}:")
            value = self.value(arm)
            self.lines.append(f"store %V {value}, ptr {result}; br label %{end}")
        self.lines.append(f"{end}:")
        return self.let(f"load %V, ptr {result}")

    def jump(self, node: core.Jump) -> str:
        if node.through is not None:
            procedure = self.module.procedure_at(node.through)
            if (
                not template_of(procedure)
                or self.module.known(procedure, node.place) is not self.known
            ):
                return self.call(
                    core.Call(core.GlobalReference(node.through), node.values, node.place)
                )
        values = [self.value(value) for value in node.values]
        for variable, value in zip(node.label.variables, values, strict=True):
            self.write(self.scope[variable], value, None)
        return self.leave(self.heads[node.label])

    def callee(self, operator: core.Core) -> Any:
        """A procedure, a `_Known`, a macro's operand, or None for one that only running will tell."""
        match operator:
            case core.Constant(value):
                return value if type(value) is FunctionType else None
            case core.Lambda():
                self.close_over({operator.itself: operator})
                return self.scope[operator.itself]
            case core.GlobalReference(variable):
                return self.module.procedure_at(variable)
            case core.Reference(variable):
                meaning = self.scope[variable]
                if isinstance(meaning, _Local):
                    return meaning if meaning.is_thunk else None
                return meaning if isinstance(meaning, _Known) else self.module.procedure_at(meaning)
        return None

    def call(self, node: core.Call) -> str:
        callee = self.callee(node.operator)
        if isinstance(callee, _Local):
            address = self.let(f"extractvalue %V {self.let(f'load %V, ptr {callee.name}')}, 1")
            self.lines.append(f"GET {(size := self.fresh())} SIZE")
            self.checked("charge", f"i64 {size}")
            return self.checked("run", "i64 %depth", f"i64 {address}")
        try:
            self.vet(callee, len(node.operands))
            arguments = [self.value(operand) for operand in node.operands]
            if callee is None:
                return self.program(self.value(node.operator), arguments)
            return self.apply(callee, arguments)
        except Unsupported as refusal:
            refusal.place = refusal.place or node.place
            raise

    def vet(self, callee: Any, count: int) -> None:
        """Blame the call, and not its operands, if it could never be native."""
        info, template = builtin_of(callee), template_of(callee)
        known = {"error", "raise", "vector", *[name for name, _ in OPERATIONS]}
        if info and info.name not in known:
            raise Unsupported(f"{info.name.lstrip('%')} is outside the compiled subset")
        if template and template.node.variadic and not template.node.place:
            raise Unsupported(
                f"{template.title or 'this procedure'} is outside the compiled subset"
            )

    def program(self, procedure: str, arguments: list[str]) -> str:
        if len(arguments) != len(self.module.experiment.primitives.variables):
            raise Unsupported(
                "this calls something that is neither a known procedure nor the program"
            )
        return self.checked("program", "i64 %depth", *[f"%V {x}" for x in (procedure, *arguments)])

    def apply(self, callee: Any, arguments: list[str], thunks: bool = False) -> str:
        if info := builtin_of(callee):
            return self.built_in(info.name, arguments)
        known = callee if isinstance(callee, _Known) else self.module.known(callee, None)
        symbol = self.module.symbol(known, thunks)
        if len(arguments) != len(known.node.parameters):
            return self.leave("stop")
        lifted = [f"ptr {local.name}" for local in known.lifted()]
        depth = self.let("add i64 %depth, 1")
        return self.checked(symbol, f"i64 {depth}", *[f"%V {x}" for x in arguments], *lifted)

    def built_in(self, name: str, xs: list[str]) -> str:
        if name in _SURCHARGED or len(xs) > 8:
            self.charge(_SURCHARGED.get(name, 0) + len(xs) ** 2)
        if (name, len(xs)) in OPERATIONS:
            return self.checked(OPERATIONS[name, len(xs)], *[f"%V {x}" for x in xs])
        match name, xs:
            case "error" | "raise", _:
                return self.leave("stop")
            case "+" | "*", []:
                return self.constant(int(name == "*"))
            case "/", [x]:
                return self.built_in("/", [self.constant(1), x])
            case "log", [_, _]:
                return self.built_in("/", [self.built_in("log", [x]) for x in xs])
            case "make-vector", [count]:
                return self.built_in(name, [count, self.constant(0)])
            case "vector", _:
                self.charge(16 * len(xs))
                vector = self.built_in("make-vector", [self.constant(len(xs))])
                for position, x in enumerate(xs):
                    self.built_in("vector-set!", [vector, self.constant(position), x])
                return vector
            case _, [*rest, last] if name in _FOLDED and len(rest) > 1:
                return self.built_in(name, [self.built_in(name, rest), last])
            case _, [*rest, last] if name in _CHAINED and len(rest) > 1:
                both = [self.built_in(name, rest), self.built_in(name, [rest[-1], last])]
                return self.built_in("not", [self.built_in("nand", both)])
        raise Unsupported(f"{name.lstrip('%') or name} is not compiled with {len(xs)} arguments")
