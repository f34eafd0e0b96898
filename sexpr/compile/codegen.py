"""The core language to Python source, one small module for each `lambda`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from sexpr.compile.assumptions import (
    calls_out,
    calls_out_between_turns,
    takes_depth,
)
from sexpr.compile.emitter import EFFECT, RETURN, Emitter, Module, Site, Target, new_namespace
from sexpr.compile.inlining import Inline, inline_for
from sexpr.runtime.calls import WIDEST_CALL
from sexpr.runtime.costs import CLOSURE_CELLS, PAIR_CELLS, SMALL
from sexpr.syntax import core
from sexpr.syntax.core import Constant, Core, Lambda, Variable
from sexpr.syntax.registry import BUILTINS
from sexpr.values.data import FALSE, VOID, Value

_SIMPLE = (Constant, core.Reference, core.GlobalReference)


def generate(node: Lambda, metered: bool, template_of: Callable[[Lambda], Any]) -> Module:
    return _Generator(node, metered, template_of).module()


def generate_entry(node: Lambda) -> Module:
    """A sandboxed procedure: it only holds its captured values, and enters its own twin."""
    free = ", ".join(f"c{index}" for index in range(len(node.free)))
    parameters = [f"v{index}" for index in range(len(node.parameters))]
    if node.variadic:
        parameters[-1] = "*" + parameters[-1]
    arguments = ", ".join(parameters)
    source = (
        f"def make({free}):\n"
        f" def itself({arguments}):\n"
        f"  if False: [{free}]\n"
        f"  return enter(SANDBOX, (itself, None, {arguments}))\n"
        " return itself"
    )
    return Module(source, new_namespace())


def _mentions(node: Core, variable: Variable) -> bool:
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, core.Reference | core.Assign) and node.variable is variable:
            return True
        stack += core.children(node)
    return False


class _Generator(Emitter):
    def __init__(self, node: Lambda, metered: bool, template_of: Callable[[Lambda], Any]) -> None:
        super().__init__(node, metered)
        self.template_of = template_of
        self.copies_loops = True
        self.loops: list[core.Label] = []
        self.flags: dict[core.Label, str] = {}  # set to leave inner loops for an outer one's head

    def module(self) -> Module:
        node = self.node
        free = [self.name(variable) for variable in node.free]
        parameters = [self.name(variable) for variable in node.parameters]
        formals = [*parameters[:-1], "*" + parameters[-1]] if node.variadic else parameters
        if self.metered:
            free, formals = ["itself", *free], ["meter", *formals]
        result = "metered" if self.metered else "itself"
        self.open(f"def make({', '.join(free)}):")
        self.open(f"def {result}({', '.join(formals)}):")
        self.mark_entry()
        if node.variadic:
            if self.metered:
                self.line(f"meter.charge(0, {PAIR_CELLS} * len({parameters[-1]}))")
            self.line(f"{parameters[-1]} = make_list({parameters[-1]})")
        descends = self.metered and takes_depth(node)
        if descends:
            self.line("meter.depth -= 1")
            self.open("try:")
            self.line("if meter.depth < 0: meter.stop()")
        if node.label:
            self.turns(node.label, node.body, RETURN)
        else:
            self.begin_pass(node.parameters, node.body)
            self.emit(node.body, RETURN)
        if descends:
            self.indent -= 1
            self.line("finally: meter.depth += 1")
        self.indent = 1
        if self.namespace["ASSUMED"]:
            arguments = ", ".join(formals[1:] if self.metered else formals)
            self.lines[self.entry] += f"if STALE: return ({self.renewal(free)}, None, {arguments})"
        self.line(f"return {result}")
        return Module("\n".join(self.lines), self.namespace)

    def operand(self, node: Core, literal: bool = True, snapshot: bool = False) -> str:
        """A name or a literal for the value of `node`. `snapshot` guards against a later `set!`."""
        if isinstance(node, Constant):
            value = node.value
            small = type(value) is int and abs(value) < SMALL
            if literal and (small or (type(value) is float and math.isfinite(value))):
                return f"({value!r})"
            return self.constant(value)
        if isinstance(node, core.Reference):
            variable = node.variable
            if not variable.boxed and not (snapshot and variable.assigned):
                return self.name(variable)
        name = self.temporary()
        self.emit(node, Target("value", name))
        return name

    def operands(self, nodes: list[Core], literal: bool = True) -> list[str]:
        last = max([i for i, node in enumerate(nodes) if not isinstance(node, _SIMPLE)], default=0)
        return [self.operand(node, literal, i < last) for i, node in enumerate(nodes)]

    def emit(self, node: Core, target: Target) -> None:
        temporaries = self.temporaries
        match node:
            case core.Call():
                self.call(node, target)
            case Constant() if target.kind == "test":
                self.line(f"{target.name} = {node.value is not FALSE}")
            case Constant():
                self.deliver(self.operand(node), target)
            case core.Reference(variable) if variable.boxed:
                site = self.site(node.place, variable=variable.name)
                self.deliver(f"{self.name(variable)}.value", target, site)
            case core.Reference(variable):
                self.deliver(self.name(variable), target)
            case core.GlobalReference():
                self.deliver(self.location(node), target, self.site(node.place))
            case core.If():
                self.branch(node.test)
                self.temporaries, exposed = temporaries, self.exposed
                self.emit(node.consequent, target)
                self.indent -= 1
                self.open("else:")
                exposed, self.exposed = self.exposed, exposed
                self.emit(node.alternative, target)
                self.exposed |= exposed
                self.indent -= 1
            case core.Begin(steps):
                for step in steps[:-1]:
                    self.emit(step, EFFECT)
                self.emit(steps[-1], target)
            case core.Let():
                self.let(node, target)
            case core.Assign(variable, value):
                if variable.boxed:
                    self.line(f"{self.name(variable)}.value = {self.operand(value)}")
                else:
                    self.emit(value, Target("value", self.name(variable)))
                self.emit(Constant(VOID), target)
            case core.GlobalAssign():
                source, location = self.operand(node.value), self.location(node)
                if not node.defining and not hasattr(node.variable, "value"):
                    self.line(location, self.site(node.place))
                self.line(f"{location} = {source}")
                self.emit(Constant(VOID), target)
            case Lambda():
                self.deliver(self.closure(node, set()), target)
            case core.Fix(procedures, body):
                self.fix(procedures)
                self.emit(body, target)
            case core.Declare(variables, body):
                for variable in variables:
                    self.line(f"{self.name(variable)} = Box()")
                self.emit(body, target)
            case core.Loop(label, values, body):
                for variable, value in zip(label.variables, values, strict=True):
                    self.emit(value, Target("value", self.name(variable)))
                self.loop(label, body, target)
            case core.Jump():
                self.jump(node)
            case _:
                raise AssertionError(node)
        self.temporaries = temporaries

    def let(self, node: core.Let, target: Target) -> None:
        match node:
            case core.Let(  # (or first second), when only its truth matters
                [kept], [first], core.If(core.Reference(tested), core.Reference(given), second)
            ) if target.kind == "test" and kept is tested is given and kept.references == 2:
                if not kept.assigned:
                    self.emit(first, target)
                    self.open(f"if not {target.name}:")
                    self.emit(second, target)
                    self.indent -= 1
                    return
        for variable, value in zip(node.variables, node.values, strict=True):
            self.emit(value, Target("value", self.name(variable)))
        self.box(node.variables)
        self.emit(node.body, target)

    def branch(self, test: Core) -> None:
        """Open the block that runs when `test` is true."""
        match test:
            case core.Call(operator, [operand]) if (  # (not operand), which needs no check
                self.leaf(operator) is BUILTINS["not"]
                and not (self.exposed or calls_out([operand]))
            ):
                self.assume(operator)
                condition, site = self.condition(operand)
                self.open(f"if not ({condition}):", site)
            case _:
                condition, site = self.condition(test)
                self.open(f"if {condition}:", site)

    def condition(self, test: Core) -> tuple[str, Site | None]:
        if isinstance(test, core.Reference):
            return f"{self.operand(test)} is not FALSE", None
        if isinstance(test, core.Call):
            procedure = self.leaf(test.operator)
            inline = inline_for(procedure, test.operands)
            if inline and inline.kind == "test":
                operands = self.operands(test.operands, inline.numeric)
                code, site = self.inlined(test, procedure, inline, operands)
                if location := self.assume(test.operator):
                    site = site._replace(operator=location)
                    redefined = self.settled(self.pending(site))
                    code = f"{redefined} is not FALSE if STALE else ({code})"
                return code, site
        name = self.temporary()
        self.emit(test, Target("test", name))
        return name, None

    def closure(self, node: Lambda, unmade: set[Variable]) -> str:
        if self.metered:
            self.line(f"meter.charge(10, {CLOSURE_CELLS + 16 * len(node.free)})")
        captured = ["None" if variable in unmade else self.name(variable) for variable in node.free]
        return f"{self.constant(self.template_of(node))}.make({', '.join(captured)})"

    def fix(self, procedures: list[Lambda]) -> None:
        unmade = {procedure.itself for procedure in procedures}
        patches = []
        for procedure in procedures:
            name = self.name(procedure.itself)
            self.line(f"{name} = {self.closure(procedure, unmade)}")
            patches += [
                f"capture({name}, 'c{index}', {self.name(variable)})"
                for index, variable in enumerate(procedure.free)
                if variable in unmade
            ]
            unmade.remove(procedure.itself)
        for patch in patches:
            self.line(patch)

    def loop(self, label: core.Label, body: Core, target: Target) -> None:
        if calls_out_between_turns(body):
            self.exposed = True
        elif self.exposed and self.copies_loops:
            # One look at `STALE` serves for every turn, and the checks go in a second copy.
            self.open("if STALE:")
            self.copies_loops = False
            self.turns(label, body, target)
            self.indent -= 1
            self.open("else:")
            self.copies_loops, self.exposed = True, False
            self.turns(label, body, target)
            self.indent -= 1
            self.exposed = True
            return
        self.turns(label, body, target)

    def turns(self, label: core.Label, body: Core, target: Target) -> None:
        self.open("while True:")
        head = len(self.lines)
        self.line("")
        if label is self.node.label and calls_out_between_turns(body):
            self.mark_entry()  # each turn is a call, so one look there serves for its start
        self.loops.append(label)
        self.begin_pass(label.variables, body)
        self.emit(body, target)
        self.line("break")
        self.loops.pop()
        if label in self.flags:
            self.lines[head] += f"{self.flags[label]} = False"
        self.indent -= 1
        if self.loops and self.loops[-1] in self.flags:
            self.line(f"if {self.flags[self.loops[-1]]}: continue")

    def jump(self, node: core.Jump) -> None:
        variables = node.label.variables
        names = [self.name(variable) for variable in variables]
        values: list[str] = []
        for position, (variable, value) in enumerate(zip(variables, node.values, strict=True)):
            later = node.values[position + 1 :]
            if (
                len(later) > 8
                or names[position] in values[:position]
                or any([_mentions(other, variable) for other in later])  # noqa: C419
            ):
                values.append(self.operand(value, snapshot=True))
            else:
                unchanged = isinstance(value, core.Reference) and value.variable is variable
                if variable.boxed or not unchanged:
                    self.emit(value, Target("value", names[position]))
                values.append(names[position])
        if node.through is not None:
            procedure, site = f"{self.constant(node.through)}.value", self.site(node.place)
            call = ", ".join([procedure, self.constant(site), *values])
            self.line(f"if {procedure} is not itself: return ({call})", site)
        moves = [(name, value) for name, value in zip(names, values, strict=True) if name != value]
        if moves:
            self.line(" = ".join(", ".join(side) for side in zip(*moves, strict=True)))
        if node.label is self.loops[-1]:
            self.line("continue")
        else:
            self.line(f"{self.flags.setdefault(node.label, f'again{len(self.flags)}')} = True")
            self.line("break")

    def call(self, node: core.Call, target: Target) -> None:
        procedure = self.leaf(node.operator)
        if procedure is None:
            self.general_call(node, target)
            return
        inline = inline_for(procedure, node.operands)
        folds = procedure.builtin.name in ("+", "-", "*") and 2 < len(node.operands) <= 8
        operands = self.operands(node.operands, inline is None or inline.numeric)
        if location := self.assume(node.operator):
            site = self.site(node.place, operator=location, operands=tuple(operands))
            self.open("if STALE:")
            pending = self.pending(site)
            self.deliver(pending if target is RETURN else self.settled(pending), target, site)
            self.indent -= 1
            self.open("else:")
        if folds:
            self.fold(node, procedure, operands, target)
        elif inline:
            self.inline(node, procedure, inline, operands, target)
        else:
            site = self.site(
                node.place, operator=self.constant(procedure), operands=tuple(operands)
            )
            self.deliver(self.direct(site), target, site)
        if location:
            self.indent -= 1

    def fold(self, node: core.Call, procedure: Value, operands: list[str], target: Target) -> None:
        """`(+ a b c)` is `(+ (+ a b) c)`, once all three have been evaluated."""
        variables = [Variable("operand") for _ in node.operands]
        result: Core = core.Reference(variables[0])
        for variable in variables[1:]:
            result = core.Call(Constant(procedure), [result, core.Reference(variable)], node.place)
        self.names.update(zip(variables, operands, strict=True))
        self.emit(result, target)

    def inline(
        self, node: core.Call, procedure: Value, inline: Inline, operands: list[str], target: Target
    ) -> None:
        code, site = self.inlined(node, procedure, inline, operands)
        if procedure is BUILTINS["cons"]:
            if self.metered:
                self.line(f"meter.charge(0, {PAIR_CELLS})", site)
            pair = self.temporary()
            self.line(
                f"{pair} = Pair(); {pair}.car = {site.operands[0]}; {pair}.cdr = {site.operands[1]}"
            )
            self.deliver(pair, target)
        elif inline.kind == "effect":
            self.line(code, site)
            self.emit(Constant(VOID), target)
        elif inline.kind == "test" and target.kind == "test":
            self.line(f"{target.name} = {code}", site)
        elif inline.kind == "test":
            self.deliver(f"TRUE if ({code}) else FALSE", target, site)
        elif inline.may_overflow and not self.metered:
            self.open("try:")
            self.deliver(code, target, site)
            self.indent -= 1
            self.open("except OverflowError:")
            self.deliver(f"{site.operator}({', '.join(site.operands)})", target, site)
            self.indent -= 1
        else:
            self.deliver(code, target, site)

    def general_call(self, node: core.Call, target: Target) -> None:
        if isinstance(node.operator, core.GlobalReference):
            operands = self.operands(node.operands)
            procedure = self.operand(node.operator)
        else:
            *operands, procedure = self.operands([*node.operands, node.operator], literal=False)
        site = self.site(node.place, operator=procedure, operands=tuple(operands))
        if target is RETURN:
            self.line(f"return {self.pending(site)}", site)
            return
        self.exposed = True
        if len(operands) > WIDEST_CALL:
            self.deliver(self.settled(self.pending(site)), target, site)
        else:
            result = target.name if target.kind == "value" else self.temporary()
            self.line(f"{result} = {self.direct(site)}", site)
            resumed = self.site(node.place)
            self.line(f"if type({result}) is tuple: {result} = {self.settled(result)}", resumed)
            if target.kind == "test":
                self.deliver(result, target)
