"""Running programs by their routines, over any kind of value: columns, bit vectors, intervals, text."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from gp.evaluation.intervals import checked
from gp.evaluation.lowering import Routines
from gp.evaluation.operations import OPERATIONS
from gp.native.portable import Buffer
from gp.programs.nodes import OP, OPERANDS, WIDTH
from gp.programs.pool import Pool
from gp.programs.primitives import Adf
from gp.programs.program import Primitive, Program
from sexpr.values.arithmetic import inexact
from sexpr.values.data import FALSE, TRUE, Symbol, Value

Algebra: TypeAlias = Mapping[str, Callable[..., Any]]
Bindings: TypeAlias = Mapping[Symbol, Any]

# One bit for each case. Python's integers are signed, so a complement needs no width.
BITS: Algebra = {
    "truth": lambda value: -int(value),
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "select": lambda test, yes, no: no ^ (test & (yes ^ no)),
}

# Bounds on a program's value over a box of inputs.
INTERVALS: Algebra = {
    "constant": lambda value: checked(value, value),
    "truth": lambda value: (value, value),
    **{name: operation.interval for name, operation in OPERATIONS.items()},
}

MOST_REMEMBERED = 100_000


class Calculator:
    def __init__(self, routines: Routines, algebra: Algebra, inputs: Bindings) -> None:
        self.routines = routines
        self.algebra = algebra
        self.inputs = inputs
        self.functions: dict[Primitive, Callable[..., Any]] = {}
        self._values = WeakKeyDictionary[Pool, dict[int, Any]]()

    def function(self, primitive: Primitive) -> Callable[..., Any]:
        if primitive not in self.functions:
            self.functions[primitive] = self.routines.routine(primitive).function(self.algebra)
        return self.functions[primitive]

    def constant(self, value: Value) -> Any:
        if value is TRUE or value is FALSE:
            return self.algebra["truth"](float(value is TRUE))
        return self.algebra["constant"](inexact(value))

    def value(self, program: Program) -> Any:
        """One program's value, with no memory of others."""
        adfs: dict[Symbol, Callable[..., Any]] = {}
        if program.op.layout is not None:
            for adf, body in zip(self.routines.primitives.adfs, program.args, strict=False):
                adfs[adf.name] = self.define(adf, body, adfs)
            program = program.args[-1]
        return self.walk(program, self.inputs, adfs)

    def define(self, adf: Adf, body: Program, adfs: Bindings) -> Callable[..., Any]:
        names = [name for name, _ in adf.parameters]
        return lambda *values: self.walk(body, dict(zip(names, values, strict=True)), adfs)

    def walk(self, node: Program, inputs: Bindings, adfs: Bindings) -> Any:
        op = node.op
        if node.value is not None:
            return inputs[node.value] if op.kind == "variable" else self.constant(node.value)
        function = self.functions.get(op)
        if function is None:
            function = adfs[op.name] if isinstance(op.binding, Adf) else self.function(op)
        if len(node.args) == 2:
            return function(
                self.walk(node.args[0], inputs, adfs), self.walk(node.args[1], inputs, adfs)
            )
        return function(*[self.walk(arg, inputs, adfs) for arg in node.args])

    def shared_values(self, pool: Pool, rows: Buffer) -> list[Any]:
        """Many programs' values. A subtree's is remembered, for later generations too."""
        primitives = self.routines.primitives
        if primitives.adfs:  # a call's value depends on the program that it is in
            return [self.value(pool.program(row)) for row in rows]
        if sum(map(len, self._values.values())) > MOST_REMEMBERED:
            self._values.clear()
        known = self._values.setdefault(pool, {})
        return [known[row] if row in known else self._of_row(pool, row, known) for row in rows]

    def _of_row(self, pool: Pool, row: int, known: dict[int, Any]) -> Any:
        words, first = pool.words, row * WIDTH + OPERANDS
        op = pool.primitives.all[words[row * WIDTH + OP]]
        if op.kind == "call":
            operands = words[first : first + len(op.operands)]
            values = [known[x] if x in known else self._of_row(pool, x, known) for x in operands]
            value = (self.functions.get(op) or self.function(op))(*values)
        else:
            value = self.walk(pool.program(row), self.inputs, {})
        known[row] = value
        return value
