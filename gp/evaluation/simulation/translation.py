"""A whole simulator: the fitness procedure, and an interpreter for the experiment's primitives.

A program is laid out as instructions, each the primitive's code, the address for its result (0 to
return it), and for each operand the address of its value, or for a macro, of its own instructions.
"""

from __future__ import annotations

from types import FunctionType
from typing import Any, NamedTuple

from gp.evaluation.lowering import Unsupported, is_lazy, lazy_form
from gp.evaluation.problem import Problem
from gp.evaluation.simulation import layout
from gp.evaluation.simulation.operations import PRELUDE, VOID, function, literal, needed_by
from gp.evaluation.simulation.procedures import Function, Module, Reassigned
from gp.programs.declarations import built_in_name
from gp.programs.program import Primitive
from sexpr.values.data import Box, Value
from sexpr.values.environment import Global

ENTRY = "evoscheme_entry"


class Translation(NamedTuple):
    source: str
    cells: list[
        Any
    ]  # the `Global`s and `Box`es behind the user's variables, in their order in memory
    relied_on: list[tuple[Any, Value]]  # locations taken to hold these procedures for good
    first_cell: int
    modes: list[tuple[int, int]]  # each primitive's, with its arity or a variable's place in memory


def _mode(primitive: Primitive, experiment: Problem) -> tuple[int, int]:
    if primitive.kind == "variable":
        return layout.VARIABLE, layout.ARGUMENTS + 2 * experiment.primitives.variables.index(
            primitive.name
        )
    if primitive.kind == "constant":
        return layout.CONSTANT, 0
    lazy = is_lazy(primitive) and built_in_name(primitive) != "begin"
    return layout.LAZY if lazy else layout.EAGER, len(primitive.operands)


def _instruction(module: Module, primitive: Primitive | None, floats: bool = False) -> str:
    """The function that carries out the instruction at `%at`. With no primitive, it copies a value.

    With `floats`, it is a second copy for when every operand is one, which needs no more checks.
    """
    writer, count = Function(module), len(primitive.operands) if primitive else 1
    places = [writer.let(f"getelementptr i64, ptr %at, i64 {2 + k}") for k in range(count)]
    if primitive and _mode(primitive, module.experiment)[0] == layout.LAZY:
        operands = [
            writer.let(f"insertvalue %V {VOID}, i64 {writer.let(f'load i64, ptr {p}')}, 1")
            for p in places
        ]
        result = writer.apply(
            lazy_form(primitive, module.experiment.callables), [VOID, *operands], thunks=True
        )
        return writer.finish(f"primitive{primitive.code}", ["ptr %at"], result, "alwaysinline")
    values = [writer.let(f"call %V @fetch(ptr {writer.let(f'load ptr, ptr {p}')})") for p in places]
    if floats:
        tagged = f"insertvalue %V {literal(layout.FLOAT)}"
        values = [
            writer.let(f"{tagged}, double {writer.let(f'extractvalue %V {v}, 2')}, 2")
            for v in values
        ]
    if primitive is None:
        return writer.finish("copy", ["ptr %at"], values[0], "alwaysinline")
    if is_lazy(primitive):  # `begin`, charged as the macro that it is on the plain path
        writer.lines.append("GET %size SIZE")
        writer.checked("charge", f"i64 {writer.let(f'mul i64 %size, {2 * count + 2}')}")
        result = [VOID, *values][-1]
    elif type(primitive.binding) is FunctionType:
        writer.vet(primitive.binding, count)
        result = writer.apply(primitive.binding, values)
    else:
        raise Unsupported("it is not a procedure")
    suffix = ".floats" if floats else ""
    return writer.finish(f"primitive{primitive.code}{suffix}", ["ptr %at"], result, "alwaysinline")


def _has_float_form(primitive: Primitive) -> bool:
    return bool(primitive.operands) and not is_lazy(primitive)


def _run(calls: list[Primitive]) -> str:
    """Runs instructions until one returns. Each ends in its own switch, which predicts better."""
    targets = " ".join(f"i64 {p.code}, label %primitive{p.code}" for p in calls)

    def dispatch(n: str, address: str) -> str:
        return f"""store ptr {address}, ptr %pc; %code{n} = load i64, ptr {address}
            switch i64 %code{n}, label %copy [{targets}]"""

    def perform(n: str, count: int) -> str:
        return f"""%at.{n} = load ptr, ptr %pc; CALL %v.{n} @{n}(ptr %h, i64 %depth, ptr %at.{n})
            %to.{n} = getelementptr i64, ptr %at.{n}, i64 1; %cell.{n} = load ptr, ptr %to.{n}
            %last.{n} = icmp eq ptr %cell.{n}, null; br i1 %last.{n}, label %end.{n}, label %on.{n}
            end.{n}:; VALUE %v.{n}; on.{n}:; call %V @keep(ptr %cell.{n}, %V %v.{n})
            %next.{n} = getelementptr i64, ptr %at.{n}, i64 {2 + count}
            {dispatch(f".{n}", f"%next.{n}")}"""

    blocks = [f"%pc = alloca ptr; %first = inttoptr i64 %address to ptr; {dispatch('', '%first')}"]
    blocks.append(f"copy:; {perform('copy', 1)}")
    for primitive in calls:
        n, count = f"primitive{primitive.code}", len(primitive.operands)
        blocks.append(f"{n}:; %here.{n} = load ptr, ptr %pc")
        if _has_float_form(primitive):
            for k in range(count):
                m = f"{n}.{k}"
                blocks.append(f"""%slot.{m} = getelementptr i64, ptr %here.{n}, i64 {2 + k}
                    %operand.{m} = load ptr, ptr %slot.{m}; %tag.{m} = load i64, ptr %operand.{m}
                    %real.{m} = icmp eq i64 %tag.{m}, {layout.FLOAT}
                    br i1 %real.{m}, label %checked.{m}, label %any.{n}, !prof !0; checked.{m}:""")
            blocks.append(f"{perform(f'{n}.floats', count)}; any.{n}:")
        blocks.append(perform(n, count))
    return function("run", "ptr %h, i64 %depth, i64 %address", "\n".join(blocks), "noinline")


def _program(count: int) -> str:
    """A call of the result of `program->procedure`: a fresh budget, and a value that must be finite."""
    stores = [
        f"%c{k} = getelementptr i64, ptr %h, i64 {layout.ARGUMENTS + 2 * k}; call %V @keep(ptr %c{k}, %V %p{k})"
        for k in range(count)
    ]
    body = f"""%tag = extractvalue %V %f, 0; %is = icmp eq i64 %tag, {layout.PROCEDURE}; NEED %is
        %of = extractvalue %V %f, 1; GET %position POSITION; %this = icmp eq i64 %of, %position; NEED %this
        GET %inside INSIDE; %outside = icmp eq i64 %inside, 0; NEED %outside; {";".join(stores)}
        GET %outer STEPS; GET %fuel FUEL; GET %size SIZE; %allowed = sub i64 %fuel, %size
        PUT %allowed STEPS; PUT 1 INSIDE; GET %root ROOT; CALL %r @run(ptr %h, i64 %depth, i64 %root)
        GET %left STEPS; %lasted = icmp sge i64 %left, 0; NEED %lasted; PUT 0 INSIDE
        %used = sub i64 %fuel, %left; %rest = sub i64 %outer, %used; PUT %rest STEPS
        %t = extractvalue %V %r, 0; %x = extractvalue %V %r, 2; %gap = fsub double %x, %x
        %wild = fcmp uno double %gap, %gap; %real = icmp eq i64 %t, 1; %bad = and i1 %wild, %real
        br i1 %bad, label %failed, label %fine, !prof !1; failed:; PUT {layout.FAILED} STATUS; br label %stop
        fine:; VALUE %r"""
    parameters = ", ".join(["ptr %h", "i64 %depth", "%V %f", *[f"%V %p{k}" for k in range(count)]])
    return function("program", parameters, body)


def _interpreter(module: Module) -> list[str]:
    primitives = module.experiment.primitives
    calls, functions = [p for p in primitives.all if p.kind == "call"], [_instruction(module, None)]
    for primitive in calls:
        try:
            functions.append(_instruction(module, primitive))
            if _has_float_form(primitive):
                functions.append(_instruction(module, primitive, floats=True))
        except Unsupported as refusal:
            raise Unsupported(f"in {primitive.name}, {refusal.reason}", refusal.place) from None
    return [*functions, _run(calls), _program(len(primitives.variables))]


def _entry(module: Module, fitness: Value) -> str:
    """Scores one program. A vector that it gives is copied, as a later evaluation might change it."""
    writer = Function(module)
    writer.lines.append("GET %position POSITION")
    result = writer.apply(
        fitness, [writer.let(f"insertvalue %V {literal(layout.TREE)}, i64 %position, 1")]
    )
    is_vector = writer.has_tag(result, layout.VECTOR)
    writer.lines.append(
        f"br i1 {is_vector}, label %copy, label %end; end:; VALUE {result}; copy:; PUT 1 ESCAPED"
    )
    return (
        writer.finish("score", [], writer.built_in("vector-copy", [result]))
        + f"""define void @{ENTRY}(ptr %h) nounwind {{
  %v = call %V @score(ptr %h, i64 0)
  %cell = getelementptr i64, ptr %h, i64 {layout.RESULT}
  call %V @keep(ptr %cell, %V %v)
  ret void
}}"""
    )


def translate(fitness: Value, experiment: Problem) -> Translation:
    """Raises `Unsupported`, with the place of the expression that is outside the subset."""
    if experiment.primitives.adfs:
        raise Unsupported("it has ADFs")
    dynamic: set[Global | Box] = set()
    while True:
        module = Module(experiment, dynamic)
        try:
            parts = [_entry(module, fitness), *_interpreter(module), *module.functions]
        except Reassigned:
            continue
        text = "\n".join(parts)
        modes = [_mode(primitive, experiment) for primitive in experiment.primitives.all]
        source = "\n".join([PRELUDE, *needed_by(text), text])
        return Translation(
            source, list(module.cells), list(module.relied_on.items()), module.first_cell, modes
        )
