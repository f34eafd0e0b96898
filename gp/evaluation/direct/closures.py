"""A program as nested closures over Python's values, which costs almost nothing to make.

Each closure takes the tuple of arguments, and charges the meter just as the plain path would. A
closure's source depends only on its kind and on which of its operands are leaves, so a few serve all.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple, NoReturn, TypeAlias

from gp.evaluation.direct import formulas
from gp.evaluation.direct.formulas import Formula
from gp.evaluation.direct.fuel import PYTHON_CALL, Charge, connective_steps, counts_cells
from gp.evaluation.direct.meanings import CONNECTIVES, Vocabulary
from gp.evaluation.direct.values import NUMBERS
from gp.programs.program import Program, nodes
from sexpr.builtins.exchange import in_transit, to_python
from sexpr.runtime.callbacks import call_python
from sexpr.runtime.calls import twin
from sexpr.runtime.costs import SMALL
from sexpr.values.budget import Meter
from sexpr.values.data import Symbol, Value
from sexpr.values.recursion import THREAD

Node: TypeAlias = Callable[[tuple[Any, ...]], Any]
Function: TypeAlias = Callable[..., Any]
Operand: TypeAlias = tuple[str, Any]  # how it is read, and what from
Kept: TypeAlias = dict[tuple[Program, str, bool], Any]  # what was made of each subtree

_READINGS = {
    "node": "{0}(frame)",
    "constant": "{0}",
    "number": "frame[{0}]",
    "copy": "crossed({0})",
    "variable": "(v if type(v := frame[{0}]) in unchanged else crossed(v))",
    "thunk": "MethodType({0}, frame)",
}
_STOP = "if meter.steps < 0: meter.stop()"
_LATE = "if context.meter is None: return _late(vocabulary, node, frame)"
_OPENINGS = {
    "": [],
    "body": ["meter.steps -= weight", _STOP],
    "prepaid operand": [_LATE],
    "operand": [_LATE, "meter.steps -= weight", _STOP],
}


def _late(vocabulary: Vocabulary, operand: Node, frame: tuple[Any, ...]) -> Any:
    """A lazy function's operand that is called after its program has returned."""

    def metered(fresh: Meter) -> Value:
        meter = vocabulary.context.meter = vocabulary.meter
        meter.steps, meter.cells = fresh.steps, fresh.cells
        return in_transit(operand(frame))

    return to_python(vocabulary.entered(metered))


def _fail(error: Exception, function: Function) -> NoReturn:
    """As `call_python` would have, had the function been called through it."""

    def again() -> NoReturn:
        raise error

    again.__name__ = getattr(function, "__name__", "a Python function")
    with THREAD.recursion:
        call_python(again)
    raise error


def _built_in(procedure: Value, meter: Meter, *operands: Any) -> Any:
    return to_python(twin(procedure)(meter, *map(in_transit, operands)))


def _guard(formula: Formula, names: list[str]) -> str:
    if formula.takes == "anything":
        return "True"
    if formula.takes == "truths":
        return " and ".join(f"type({x}) is bool" for x in names)
    tests = [
        f"(type({x}) is float or type({x}) is int and {-SMALL} < {x} < {SMALL})" for x in names
    ]
    if formula.takes == "a float":
        tests.append(f"({' or '.join(f'type({x}) is float' for x in names)})")
    return " and ".join(tests)


def _lines(kind: str, formula: Formula | None, operands: list[str], cells: bool) -> list[str]:
    names = [f"x{at}" for at in range(len(operands))]
    evaluations = [f"{name} = {operand}" for name, operand in zip(names, operands, strict=True)]
    listed = "".join(f"{name}, " for name in names)
    charge = ["meter.steps -= steps", _STOP]
    if cells and kind in ("python", "lazy", "arithmetic"):
        charge = ["meter.steps -= steps", "meter.cells -= cells"]
        charge.append("if meter.steps < 0 or meter.cells < 0: meter.stop()")
    match kind:
        case "formula" if formula:
            return [*evaluations, f"return {formula.text.format(*names)}"]
        case "arithmetic" if formula:
            attempt = _indented([*evaluations, f"result = {formula.text.format(*names)}"])
            fallback = "except Exception: result = None"
            return [
                "try:",
                *attempt,
                fallback,
                "if result is None: return callee(frame)",
                *charge,
                "return result",
            ]
        case "leaf":
            return [f"return {operands[0]}"]
        case "if":
            return [f"return {operands[2]} if {operands[0]} is False else {operands[1]}"]
        case "and":
            tests = [f"if {test} is False: return False" for test in operands[:-1]]
            return [*charge, *tests, f"return {operands[-1]}"]
        case "or":
            tests = [f"if (x := {test}) is not False: return x" for test in operands[:-1]]
            return [*charge, *tests, f"return {operands[-1]}"]
        case "begin":
            return [*charge, *operands[:-1], f"return {operands[-1]}"]
        case "adf":
            return [*evaluations, f"return callee(({listed}))"]
        case "built-in":
            quick = formula and [
                f"if {_guard(formula, names)}:",
                f" try: return {formula.text.format(*names)}",
                " except (ArithmeticError, ValueError): pass",
            ]
            return [*evaluations, *(quick or ()), f"return _built_in(callee, meter, {listed})"]
    return [
        *evaluations,
        *charge,
        f"try: result = callee({listed})",
        "except Exception as error: _fail(error, function)",
        "return result if type(result) in unchanged else crossed(result)",
    ]


def _indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines]


@functools.lru_cache(4096)
def _maker(
    kind: str, formula: Formula | None, opening: str, cells: bool, *readings: str
) -> Callable[..., Node]:
    sources = [f"o{at}" for at in range(len(readings))]
    operands = [_READINGS[how].format(o) for how, o in zip(readings, sources, strict=True)]
    body = [*_OPENINGS[opening], *_lines(kind, formula, operands, cells)]
    shared = "vocabulary, context, meter, unchanged, crossed"
    lines = [
        f"def make({shared}, weight, steps, cells, function, callee, {', '.join(sources)}):",
        *_indented(["def node(frame=()):", *_indented(body), "return node"]),
    ]
    namespace: dict[str, Any] = {"__name__": __name__, **formulas.NAMES}
    namespace.update({f.__name__: f for f in (_fail, _built_in, _late)})
    namespace["MethodType"] = MethodType
    exec(compile("\n".join(lines), "<program>", "exec"), namespace)
    make: Callable[..., Node] = namespace["make"]
    return make


class Arithmetic(NamedTuple):
    node: Node  # which charges nothing
    calls: int
    formula: Formula
    operands: list[Operand]


class _Builder:
    """If it is `numeric`, every variable holds an integer, a float or a Boolean."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        kept: Kept,
        stand_in: Callable[[Function], Function] | None,
    ) -> None:
        crossing = vocabulary.crossing
        self.vocabulary = vocabulary
        self.counts_cells = counts_cells(vocabulary)
        self.kept = kept
        self.stand_in = stand_in
        self.shared = (
            *(vocabulary, vocabulary.context, vocabulary.meter),
            *(crossing.unchanged, crossing.crossed),
        )
        self.numeric = False
        self.variables: list[Symbol] = []
        self.adfs: dict[Symbol, Node] = {}

    def leaf(self, value: Value) -> Operand:
        if type(value) is Symbol:
            return "number" if self.numeric else "variable", self.variables.index(value)
        crossing = self.vocabulary.crossing
        if type(value) not in NUMBERS:
            value = crossing.crossed(to_python(value))
        return "constant" if type(value) in crossing.unchanged else "copy", value

    def operand(self, program: Program) -> Operand:
        return ("node", self.node(program)) if program.value is None else self.leaf(program.value)

    def delayed(self, program: Program) -> Operand:
        return "node", self.node(program, "operand")

    def thunk(self, program: Program) -> Operand:
        """One that needs no arguments is made once."""
        needs_arguments = self.variables and any(n.op.kind == "variable" for n in nodes(program))
        return "thunk" if needs_arguments else "constant", self.delayed(program)[1]

    def node(self, program: Program, opening: str = "") -> Node:
        key = program, opening, self.numeric
        node: Node | None = self.kept.get(key)
        if node is None:
            node = self.kept[key] = self.new_node(program, opening)
        return node

    def new_node(self, program: Program, opening: str) -> Node:
        weight = program.size if opening else 0
        if program.value is not None:
            return self.made("leaf", None, opening, [self.leaf(program.value)], weight)
        if self.numeric and (found := self.arithmetic(program)):
            charge = Charge(found.calls * PYTHON_CALL.steps, found.calls * PYTHON_CALL.cells)
            exact = functools.partial(self.call_by_call, program)
            work = "arithmetic", found.formula, opening, found.operands
            return self.made(*work, weight, charge, None, exact)
        kind, function, formula = self.vocabulary.meanings[program.op]
        callee, read, charge = function, self.operand, PYTHON_CALL
        if kind == "python" and self.stand_in:
            callee = self.stand_in(function)
        elif kind == "adf":
            callee = self.adfs[program.op.name]
        elif kind == "lazy":
            read = self.thunk
        elif kind in CONNECTIVES:
            charge, read = Charge(connective_steps(kind, len(program.args))), self.delayed
        operands = [*map(read, program.args)]
        if opening == "operand" and (kind == "lazy" or (kind == "python" and not operands)):
            # Nothing comes between the two charges.
            opening, charge = "prepaid operand", Charge(charge.steps + weight, charge.cells)
        return self.made(kind, formula, opening, operands, weight, charge, function, callee)

    def made(
        self,
        kind: str,
        formula: Formula | None,
        opening: str,
        operands: list[Operand],
        weight: int = 0,
        charge: Charge = PYTHON_CALL,
        function: Any = None,
        callee: Any = None,
    ) -> Node:
        readings, sources = zip(*operands, strict=True) if operands else ((), ())
        make = _maker(kind, formula, opening, self.counts_cells, *readings)
        return make(*self.shared, weight, *charge, function, callee, *sources)

    def arithmetic(self, program: Program) -> Arithmetic | None:
        """A subtree of Python functions that all have formulas. It has no effects, so it can be
        paid for all at once, and be run again if it raises an error."""
        key = program, "arithmetic", True
        if key not in self.kept:
            self.kept[key] = self.new_arithmetic(program)
        found: Arithmetic | None = self.kept[key]
        return found

    def new_arithmetic(self, program: Program) -> Arithmetic | None:
        kind, function, _ = self.vocabulary.meanings[program.op]
        text = formulas.of_function(function, len(program.args)) if kind == "python" else None
        if text is None:
            return None
        operands, calls = [], 1
        for operand in program.args:
            if operand.value is not None:
                operands.append(self.leaf(operand.value))
                if type(operands[-1][1]) not in NUMBERS:
                    return None
            elif inner := self.arithmetic(operand):
                operands.append(("node", inner.node))
                calls += inner.calls
            else:
                return None
        formula = Formula(text)
        return Arithmetic(self.made("formula", formula, "", operands), calls, formula, operands)

    def call_by_call(self, program: Program, frame: tuple[Any, ...]) -> Any:
        general = copy.copy(self)
        general.numeric = False
        return general.node(program)(frame)


def arithmetic(vocabulary: Vocabulary, program: Program, kept: Kept) -> Arithmetic | None:
    """For arguments that are all numbers, if the whole program is made of formulas."""
    if vocabulary.primitives.adfs or program.value is not None:
        return None
    builder = _Builder(vocabulary, kept, None)
    builder.variables, builder.numeric = vocabulary.primitives.variables, True
    return builder.arithmetic(program)


def build(
    vocabulary: Vocabulary,
    program: Program,
    kept: Kept,
    numeric: bool,
    stand_in: Callable[[Function], Function] | None = None,
) -> Node:
    """For arguments that have crossed, and are all numbers if it is `numeric`. Its caller makes the
    charge for entry. `stand_in` gives what to call for a Python function.

    A child shares most of its subtrees with its parents, so their closures are `kept`, unless what
    they do depends on the rest of the program.
    """
    alone = vocabulary.primitives.adfs or stand_in is not None
    builder = _Builder(vocabulary, {} if alone else kept, stand_in)
    primitives = vocabulary.primitives
    *bodies, main = program.args if primitives.adfs else (program,)
    for adf, body in zip(primitives.adfs, bodies, strict=True):
        builder.variables = [name for name, _ in adf.parameters]
        builder.adfs[adf.name] = builder.node(body, "body")
    builder.variables, builder.numeric = primitives.variables, numeric
    return builder.node(main)
