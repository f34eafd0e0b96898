"""Templates, which are programs with numbered constants: from forms and formulas, and back."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import assert_never

from gp.formulas.forms.form import Call, Column, Form, Hole, Node, Number, Unknown, mistake
from gp.formulas.models.encoding import Input
from gp.formulas.rows.training import Template
from sexpr.values.context import deep_recursion
from sexpr.values.data import Pair, Symbol, Value, make_list, unfold


def placeholder(number: int) -> Symbol:
    """What stands for a constant. No column has such a name, since names are trimmed."""
    return Symbol(f" {number}")


def placeholders(template: Template) -> list[Symbol]:
    return [placeholder(number) for number in range(len(template.names))]


@deep_recursion()
def with_leaves(program: Value, change: Callable[[Value], Value]) -> Value:
    """`program` with `change` made to each leaf, from left to right."""

    def rebuild(part: Value) -> Value:
        if not isinstance(part, Pair):
            return change(part)
        return make_list([rebuild(item) for item in unfold(part)[0]])

    return rebuild(program)


def _substituted(template: Template, replacements: Sequence[Value]) -> Value:
    table = dict(zip(placeholders(template), replacements, strict=True))
    return with_leaves(template.program, lambda x: table.get(x, x) if type(x) is Symbol else x)


def program_of(template: Template) -> Value:
    """With each constant's value in its places."""
    return _substituted(template, template.values)


class _Numbering:
    def __init__(self, taken: Collection[str]) -> None:
        self.numbers: dict[str, int] = {}
        self.values: list[float] = []
        self.groups: list[str | None] = []
        names = (f"c{count}" for count in itertools.count(1))
        self.unused: Iterator[str] = (name for name in names if name not in taken)

    def named(self, name: str, value: float = math.nan, group: str | None = None) -> Symbol:
        if name not in self.numbers:
            self.numbers[name] = len(self.values)
            self.values.append(value)
            self.groups.append(group)
        return placeholder(self.numbers[name])

    def floats_of(self, program: Value) -> Value:
        return with_leaves(
            program, lambda x: self.named(next(self.unused), x) if type(x) is float else x
        )

    def template(self, program: Value, searched: bool) -> Template:
        names, values = tuple(self.numbers), tuple(self.values)
        return Template(program, names, values, tuple(self.groups), searched)


def _names_in(inputs: Sequence[Input]) -> set[str]:
    return {name for entry in inputs for name in (entry.column, entry.variable.name)}


def formula_template(program: Value, inputs: Sequence[Input], target: str) -> Template:
    """Each float of a searched formula is a constant: c1, c2 and so on, unless a column is."""
    numbering = _Numbering({target, *_names_in(inputs)})
    return numbering.template(numbering.floats_of(program), searched=True)


@deep_recursion()
def form_template(form: Form, inputs: Sequence[Input], fillings: Sequence[Value] = ()) -> Template:
    """`fillings` has a program for each hole. Its floats become constants that start there."""
    variables = {(entry.column, entry.category): entry.variable for entry in inputs}
    filled = dict(zip(form.holes, fillings, strict=True))
    numbering = _Numbering({*form.constants, *_names_in(inputs)})

    def program(node: Node) -> Value:
        match node:
            case Number(value):
                return value
            case Column(name, category, offset):
                if (name, category) not in variables:
                    raise mistake(form.text, offset, f"the column {name} is not among the inputs")
                return variables[name, category]
            case Unknown(name, group):
                return numbering.named(name, group=group)
            case Hole():
                return numbering.floats_of(filled[node])
            case Call(function, operands):
                return make_list([Symbol(function), *[program(operand) for operand in operands]])
            case _:
                assert_never(node)

    return numbering.template(program(form.root), searched=bool(fillings))


def indicators(inputs: Sequence[Input], column: str | None) -> list[Input]:
    return [entry for entry in inputs if entry.column == column and entry.category is not None]


def expanded(template: Template, inputs: Sequence[Input]) -> tuple[Template, list[int]]:
    """With `a{site}` as `a{north} * [site=north] + ...`; and each new constant's old number."""
    numbering, replacements, origins = _Numbering(()), list[Value](), list[int]()
    for number, (name, group) in enumerate(zip(template.names, template.groups, strict=True)):
        value = template.values[number]
        terms = [
            make_list([Symbol("*"), numbering.named(f"{name}{{{e.category}}}", value), e.variable])
            for e in indicators(inputs, group)
        ]
        replacements.append(
            make_list([Symbol("+"), *terms]) if terms else numbering.named(name, value)
        )
        origins += [number] * (len(terms) or 1)
    return numbering.template(_substituted(template, replacements), template.searched), origins
