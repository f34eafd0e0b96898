"""The options of Scheme's `fit`, such as `(seconds 5)`, as the job takes them.

This module loads NumPy, so it is imported only when `fit` is called.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from gp.formulas.forms.tokens import bracketed
from gp.formulas.rows.training import LOSSES
from gp.formulas.studies.options import Options, TableReader
from gp.scheme.tables import checked_table
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.data import FALSE, NIL, TRUE, Pair, String, Symbol, Value, make_list, unfold
from sexpr.values.errors import ArgumentError, elements, expected
from sexpr.values.printer import display, write

Reader = Callable[[list[Value]], Any]  # of an option's values; raises `_Unfit` if they are wrong


class _Unfit(Exception):
    pass


def _require(holds: bool) -> None:
    if not holds:
        raise _Unfit


def _only(values: list[Value]) -> Value:
    _require(len(values) == 1)
    return values[0]


def _name(value: Value) -> str:
    _require(type(value) in (Symbol, String, int))
    return display(value)


def _real(value: Value, holds: Callable[[float], bool]) -> float:
    _require(is_number(value) and math.isfinite(inexact(value)) and holds(inexact(value)))
    return inexact(value)


def _whole(least: int) -> Reader:
    def read(values: list[Value]) -> int:
        value = _only(values)
        _require(type(value) is int and value >= least)
        return int(value)

    return read


def _column(values: list[Value]) -> str:
    return _name(_only(values))


def _names(values: list[Value]) -> list[str]:
    return [_name(value) for value in values]


def _switch(values: list[Value]) -> bool:
    value = _only(values) if values else TRUE
    _require(value is TRUE or value is FALSE)
    return value is TRUE


def _named_numbers(values: list[Value], holds: Callable[[float], bool]) -> dict[str, float]:
    found = {}
    for value in values:
        parts, tail = unfold(value)
        parts = parts if tail is NIL else [*parts, tail]
        _require(len(parts) == 2 and _name(parts[0]) not in found)
        found[_name(parts[0])] = _real(parts[1], holds)
    return found


def _class_weights(values: list[Value]) -> str | dict[str, float]:
    if values == [Symbol("balanced")]:
        return "balanced"
    return _named_numbers(values, lambda weight: weight > 0)


def _loss(values: list[Value]) -> str:
    _require(_column(values) in LOSSES)
    return _column(values)


def _pick(values: list[Value]) -> int | str:
    return "line" if values == [Symbol("line")] else _whole(0)(values)


def _test(values: list[Value]) -> TableReader:
    table = checked_table(_only(values))
    return lambda _: table


# Each option's shape, for messages, and how to read it.
_OPTIONS: dict[str, tuple[str, Reader]] = {
    "seconds": ("number-above-0", lambda values: _real(_only(values), lambda x: x > 0)),
    "generations": ("count", _whole(0)),
    "seed": ("whole-number", _whole(0)),
    "islands": ("count-above-0", _whole(1)),
    "functions": ("name ...", _names),
    "primitives": ("definition ...", list),
    "form": ("expression-or-string", _only),
    "start": ("(name number) ...", lambda values: _named_numbers(values, math.isfinite)),
    "max-size": ("count-above-0", _whole(1)),
    "loss": ("-or-".join(LOSSES), _loss),
    "ignore": ("column ...", _names),
    "weights": ("column", _column),
    "errors": ("column", _column),
    "classify": ("[boolean]", _switch),
    "class-weights": ("balanced) or (class-weights (class weight) ...", _class_weights),
    "test": ("table", _test),
    "test-share": ("share-below-1", lambda values: _real(_only(values), lambda x: 0 <= x < 1)),
    "test-last": ("[boolean]", _switch),
    "test-random": ("[boolean]", _switch),
    "group": ("column", _column),
    "pick": ("size-or-line", _pick),
}
DEEPEST_FORM = 100  # a form may have fewer levels still; this stops a circular one


@dataclass
class Spelling:
    """Writes a form as it would be typed on the command line, where `v-max` would be a difference."""

    columns: Collection[str]
    originals: dict[str, str] = field(default_factory=dict)  # of the constants, by their new names

    def text(self, datum: Value, depth: int = 0) -> str:
        if depth > DEEPEST_FORM:
            raise ArgumentError("", "the form is nested too deeply")
        if isinstance(datum, Pair):
            head, *operands = elements(datum)
            if type(head) is not Symbol:
                raise expected("a function's name in the form", head)
            return f"({' '.join([head.name, *[self.text(part, depth + 1) for part in operands]])})"
        if is_number(datum):
            return write(datum if type(datum) is int else inexact(datum))
        if type(datum) not in (Symbol, String):
            raise expected("a name, a number or a call in the form", datum)
        name = display(datum)
        if name in self.columns or name.partition("=")[0] in self.columns:
            return name if name.isidentifier() else bracketed(name)
        return self.constant(name)

    def constant(self, name: str) -> str:
        stem, brace, group = name.partition("{")
        spelt = stem.replace("-", "_")
        if self.originals.setdefault(spelt, stem) != stem or (
            spelt != stem and spelt in self.columns
        ):
            raise ArgumentError("", f"{stem} is too like another name of the form or the table")
        return spelt + brace + group

    def original(self, name: str) -> str:
        stem, brace, group = name.partition("{")
        return self.originals.get(stem, stem) + brace + group


def _spelt(name: str) -> str:
    return "the target" if name == "target" else f"({name.replace('_', '-')})"


def options_of(target: Value, clauses: Sequence[Value], spelling: Spelling) -> Options:
    if type(target) not in (Symbol, String, int):
        raise expected("a column's name or number", target)
    given: dict[str, Any] = {}
    for clause in clauses:
        # A switch may go without its parentheses.
        head, *values = elements(clause) if isinstance(clause, Pair) else [clause]
        if type(head) is not Symbol or head.name not in _OPTIONS:
            raise expected(f"an option: {', '.join(_OPTIONS)}", clause)
        if head.name in given:
            raise ArgumentError("", f"the option {head.name} is given twice")
        shape, read = _OPTIONS[head.name]
        try:
            given[head.name] = read(values)
        except _Unfit:
            raise expected(f"({head.name} {shape})", make_list([head, *values])) from None
    if type(given.get("form")) is String:
        given["form"] = given["form"].text
    elif "form" in given:
        given["form"] = spelling.text(given["form"])
        given["start"] = {spelling.constant(name): x for name, x in given.get("start", {}).items()}
    definitions = given.pop("primitives", ())
    fields = {name.replace("-", "_"): value for name, value in given.items()}
    return Options(display(target), definitions=definitions, spelt=_spelt, **fields)
