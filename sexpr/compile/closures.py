"""Prepares expanded code for a back end: finds loops, free variables and shared locations.

Closures are flat: each copies the values that it captures, so every turn of a loop binds afresh
for free. A variable that is both captured and assigned lives in a `Box`.
"""

from __future__ import annotations

from collections.abc import Callable

from sexpr.syntax.core import (
    Assign,
    Begin,
    Call,
    Core,
    Declare,
    Fix,
    GlobalAssign,
    GlobalReference,
    If,
    Jump,
    Label,
    Lambda,
    Let,
    Letrec,
    Loop,
    Reference,
    Variable,
)

# CPython allows 100 levels of indentation and 20 of loops, so deeper code moves to a procedure.
DEEPEST_BLOCK = 48
LOOP_DEPTH = 4


def convert(procedure: Lambda) -> Lambda:
    converter = _Converter()
    converter.procedure(procedure, 0)
    for survivor in converter.procedures:
        for variable in survivor.free:
            variable.boxed |= variable.assigned
    return procedure


class _Converter:
    def __init__(self) -> None:
        self.used: dict[Variable, None] = {}  # free in the code converted so far, in order
        self.procedures: dict[Lambda, None] = {}

    def convert(self, node: Core, depth: int) -> Core:
        if depth > DEEPEST_BLOCK and isinstance(node, If | Letrec):
            return Call(self.procedure(Lambda([], False, node), 0), [])
        match node:
            case Call():
                node.operator = self.convert(node.operator, depth)
                node.operands = [self.convert(operand, depth) for operand in node.operands]
            case Reference():
                self.used[node.variable] = None
            case If():
                node.test = self.convert(node.test, depth + 1)
                node.consequent = self.convert(node.consequent, depth + 1)
                node.alternative = self.convert(node.alternative, depth + 1)
            case Assign():
                self.used[node.variable] = None
                node.value = self.convert(node.value, depth)
            case GlobalAssign(variable=variable):
                node.value = self.convert(node.value, depth)
                if node.defining and isinstance(node.value, Lambda):
                    _tie(
                        node.value,
                        lambda operator: (
                            isinstance(operator, GlobalReference) and operator.variable is variable
                        ),
                    )
            case Begin():
                node.steps = [self.convert(step, depth) for step in node.steps]
            case Let():
                node.values = [self.convert(value, depth) for value in node.values]
                node.body = self.convert(node.body, depth)
                self.forget(node.variables)
            case Lambda():
                self.procedure(node, 0)
            case Letrec():
                return self.letrec(node, depth)
        return node

    def forget(self, variables: list[Variable]) -> None:
        for variable in variables:
            self.used.pop(variable, None)

    def tracked(self, node: Core, depth: int) -> tuple[Core, list[Variable]]:
        """The converted node, and the variables free in it."""
        outer, self.used = self.used, {}
        node = self.convert(node, depth)
        inner, self.used = self.used, outer
        outer.update(inner)
        return node, list(inner)

    def procedure(self, node: Lambda, depth: int) -> Lambda:
        node.body, used = self.tracked(node.body, depth)
        self.forget(node.parameters)
        own = {node.itself, *node.parameters}
        node.free = [variable for variable in used if variable not in own]
        self.procedures[node] = None
        return node

    def letrec(self, node: Letrec, depth: int) -> Core:
        """Each procedure is made just before it is first needed, so few variables need a box."""
        waiting: dict[Variable, Lambda] = {}
        others = []
        for variable, value in zip(node.variables, node.values, strict=True):
            if isinstance(value, Lambda) and not variable.assigned:
                value.itself = variable
                waiting[variable] = self.procedure(value, depth + LOOP_DEPTH)
                variable.references -= _tie(value, _is_reference_to(variable))
            else:
                others.append((variable, *self.tracked(value, depth)))
        body, used = self.tracked(node.body, depth)
        self.forget(node.variables)

        if isinstance(body, Call) and isinstance(body.operator, Reference):
            loop = waiting.get(body.operator.variable)
            if loop and loop.itself.references == 1 and _fits(loop, body):
                del waiting[loop.itself], self.procedures[loop]
                body = Loop(loop.label or Label(loop.parameters), body.operands, loop.body)
                used += loop.free

        unset = {variable for variable, _, _ in others}
        early: list[Variable] = []

        def needed_by(variables: list[Variable]) -> list[Lambda]:
            batch = []
            for variable in variables:
                if (procedure := waiting.pop(variable, None)) is not None:
                    batch += [*needed_by(procedure.free), procedure]
                elif variable in unset and not variable.boxed:
                    variable.boxed = True
                    early.append(variable)
            return batch

        steps = []
        for variable, value, free in others:
            steps.append((needed_by(free), variable, value))
            unset.remove(variable)
        if batch := needed_by(used):
            body = Fix(batch, body)
        declared = set(early)
        for batch, variable, value in reversed(steps):
            if variable in declared:
                body = Begin([Assign(variable, value), body])
            elif variable.references or variable.assigned:
                body = Let([variable], [value], body)
            else:
                body = Begin([value, body])
            body = Fix(batch, body) if batch else body
        return Declare(early, body) if early else body


def _is_reference_to(variable: Variable) -> Callable[[Core], bool]:
    return lambda node: isinstance(node, Reference) and node.variable is variable


def _fits(procedure: Lambda, call: Call) -> bool:
    return not procedure.variadic and len(procedure.parameters) == len(call.operands)


def _tie(procedure: Lambda, is_itself: Callable[[Core], bool]) -> int:
    """Turn the tail calls of `procedure` to itself into jumps, and count them."""
    label, count = Label(procedure.parameters), 0

    def visit(node: Core) -> Core:
        nonlocal count
        match node:
            case Call(operator=operator) if is_itself(operator) and _fits(procedure, node):
                count += 1
                through = operator.variable if isinstance(operator, GlobalReference) else None
                return Jump(label, node.operands, through, node.place)
            case If():
                node.consequent, node.alternative = visit(node.consequent), visit(node.alternative)
            case Begin():
                node.steps[-1] = visit(node.steps[-1])
            case Let() | Fix() | Declare() | Loop():
                node.body = visit(node.body)
        return node

    procedure.body = visit(procedure.body)
    procedure.label = label if count else None
    return count
