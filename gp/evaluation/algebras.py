"""Running programs by their routines, over any kind of value: columns, bit vectors, intervals, text."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from gp.evaluation.lowering import Routines
from gp.programs.graph import Graph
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


class Calculator:
    def __init__(self, routines: Routines, algebra: Algebra, inputs: Bindings) -> None:
        self.routines = routines
        self.algebra = algebra
        self.inputs = inputs
        self.functions: dict[Primitive, Callable[..., Any]] = {}
        self._mark: object = None
        self._values: dict[int, Any] = {}
        self._done = 0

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

    def shared_values(self, programs: list[Program], graph: Graph) -> list[Any]:
        """Many programs' values. Each row of the graph is computed once, in all generations."""
        if self.routines.primitives.adfs:  # a call's value depends on the program that it is in
            return [self.value(program) for program in programs]
        roots = graph.add_all(programs)
        if self._mark is not graph.mark:
            self._mark, self._values, self._done = graph.mark, {}, 0
        cells, values, primitives = graph.cells, self._values, self.routines.primitives.all
        row, functions = self._done, self.functions
        while row < len(cells):
            op = primitives[cells[row]]
            width = len(op.operands)
            if width == 2:
                function = functions.get(op) or self.function(op)
                values[row] = function(values[cells[row + 1]], values[cells[row + 2]])
            elif op.kind == "call":
                function = functions.get(op) or self.function(op)
                values[row] = function(*[values[x] for x in cells[row + 1 : row + 1 + width]])
            elif op.kind == "variable":
                values[row] = self.inputs[op.name]
            else:
                values[row], width = self.constant(graph.constants[cells[row + 1]]), 1
            row += width + 1
        self._done = row
        return [values[root] for root in roots]
