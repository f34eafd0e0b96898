"""A model: a program, the columns it reads, and the user's primitives that it needs.

It is stored as one Scheme form, which is read as data. Its code runs only in the sandbox.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gp.callables import Callables
from gp.declarations import infer
from gp.files import write_atomically
from gp.fitness.rows import Floats
from gp.formulas.encoding import Input
from gp.native.algebras import Calculator
from gp.native.arrays import ARRAYS
from gp.native.lowering import Cookbook, Unsupported
from gp.program import NUMBER, Program, loose, nodes
from sexpr.arithmetic import inexact, is_number
from sexpr.budget import Budget
from sexpr.data import Opaque, Pair, String, Symbol, Value, form, reachable, unfold
from sexpr.environment import Environment
from sexpr.errors import Place, SchemeError
from sexpr.evaluator import evaluate_all, procedure_for
from sexpr.pretty import pretty
from sexpr.purity import sandbox_environment
from sexpr.reader import place_of, read_program, read_source
from sexpr.runtime import invoke

VERSION = 1
LARGEST_MODEL = 100_000  # nodes
CHUNK = 8192  # rows at a time, so that temporaries stay in cache


def decision_list(tests: Sequence[Value], classes: Sequence[str]) -> Value:
    """`(if (> f 0.0) "first" (if (> g 0.0) "second" "last"))`."""
    program: Value = String(classes[-1])
    for test, label in reversed(list(zip(tests, classes, strict=False))):
        program = form(Symbol("if"), form(Symbol(">"), test, 0.0), String(label), program)
    return program


@dataclass(eq=False)
class Model(Opaque):
    target: str
    inputs: list[Input]
    program: Value
    definitions: Sequence[Value] = ()

    def describe(self) -> str:
        return f"model of {self.target}"

    @property
    def size(self) -> int:
        return loose(self.program).size

    @cached_property
    def stages(self) -> tuple[list[Value], list[str]]:
        """The formulas, and for a classifier the class that each gives when it is positive,
        and then the class for when none is."""
        tests, classes, rest = [], [], self.program
        while len(parts := unfold(rest)[0]) == 4 and type(parts[2]) is String:
            test = unfold(parts[1])[0]
            if parts[0] is not Symbol("if") or test[::2] != [Symbol(">"), 0.0] or len(test) != 3:
                break
            tests.append(test[1])
            classes.append(parts[2].text)
            rest = parts[3]
        return (tests, [*classes, rest.text]) if type(rest) is String else ([self.program], [])

    @cached_property
    def environment(self) -> Environment:
        return environment_with(self.definitions)

    def lowered(self) -> tuple[Cookbook, list[Program]]:
        """Raises `Unsupported` if a formula has no vector form."""
        primitives, programs = infer(self.stages[0], self.environment, floats=True)
        known = {entry.variable for entry in self.inputs}
        if any(name not in known for name in primitives.variables):
            raise Unsupported("it has a name that is not an input")
        cookbook = Cookbook(primitives, Callables(primitives, Budget().steps), NUMBER)
        if cookbook.result != NUMBER:
            raise Unsupported("its value is not a number")
        return cookbook, programs

    def procedure(self, program: Value = None) -> Value:
        variables = [entry.variable for entry in self.inputs]
        return procedure_for(
            variables, self.program if program is None else program, self.environment
        )

    def values(self, columns: Floats) -> Floats:
        """A row for each formula. `columns` has one for each input."""
        names, count = [entry.variable for entry in self.inputs], columns.shape[1]
        result = np.empty((len(self.stages[0]), count))
        try:
            cookbook, programs = self.lowered()
        except Unsupported:
            for row, formula in zip(result, self.stages[0], strict=True):
                procedure = self.procedure(formula)
                row[:] = [_as_float(invoke(procedure, *case)) for case in columns.T.tolist()]
            return result
        calculator = Calculator(cookbook, ARRAYS, {})
        with np.errstate(all="ignore"):
            for start in range(0, count, CHUNK):
                calculator.inputs = dict(zip(names, columns[:, start : start + CHUNK], strict=True))
                for row, program in zip(result, programs, strict=True):
                    row[start : start + CHUNK] = calculator.value(program)
        return result

    def predict(self, columns: Floats) -> Any:
        """Numbers or class names. A row with an empty input gets NaN, or no name."""
        values, classes = self.values(columns), self.stages[1]
        empty = np.isnan(columns).any(axis=0)
        if not classes:
            return np.where(empty, np.nan, values[0])
        chosen = np.vstack([values > 0, np.ones(columns.shape[1], bool)]).argmax(axis=0)
        return np.array([*classes, ""], object)[np.where(empty, len(classes), chosen)]

    def trimmed(self) -> Model:
        """Without the inputs that the program doesn't use."""
        used = {node.value for node in nodes(loose(self.program)) if type(node.value) is Symbol}
        inputs = [entry for entry in self.inputs if entry.variable in used]
        return Model(self.target, inputs, self.program, self.definitions)

    def text(self, comments: Sequence[str] = ()) -> str:
        inputs = [
            form(name, *[String(t) for t in source if t is not None])
            for name, *source in self.inputs
        ]
        clauses = [form(Symbol("version"), VERSION), form(Symbol("target"), String(self.target))]
        clauses.append(form(Symbol("inputs"), *inputs))
        clauses += [form(Symbol("primitives"), *self.definitions)] * bool(self.definitions)
        clauses.append(form(Symbol("program"), self.program))
        lines = [f";; {' '.join(comment.split())}" for comment in comments]
        body = "\n".join(pretty(clause, 96) for clause in clauses).replace("\n", "\n  ")
        return "\n".join([*lines, f"(model\n  {body})", ""])

    def save(self, path: str | os.PathLike[str], comments: Sequence[str] = ()) -> None:
        write_atomically(Path(path), self.text(comments).encode())


def _as_float(value: Value) -> float:
    if not is_number(value):
        raise SchemeError("", "the model's value is not a number:", value)
    return inexact(value)


def environment_with(definitions: Sequence[Value]) -> Environment:
    """A sandbox in which the definitions have been run, on one budget between them."""
    environment = sandbox_environment([], Budget())
    if definitions:
        evaluate_all([(form(Symbol("begin"), *definitions), place_of(definitions[0]))], environment)
    return environment


def parse_model(datum: Value, place: Place | None) -> Model:
    def refuse(message: str, part: Value = None) -> SchemeError:
        return SchemeError("model", message, kind="file", place=place_of(part) or place)

    head, *rest = unfold(datum)[0] or [None]
    if head is not Symbol("model") or not all(
        isinstance(c, Pair) and type(c.car) is Symbol for c in rest
    ):
        raise refuse("expected (model (version 1) ...), as `evoscheme fit --output` writes")
    clauses = {clause.car.name: unfold(clause.cdr)[0] for clause in rest}
    version = clauses.get("version", [])
    if len(version) == 1 and type(version[0]) is int and version[0] > VERSION:
        raise refuse(f"it has format {version[0]}, from a newer evoscheme")
    if version != [VERSION] or list(map(type, clauses.get("target", []))) != [String]:
        raise refuse('expected (version 1) and (target "name")')
    if len(clauses.get("program", [])) != 1:
        raise refuse("expected (program expression)")
    inputs = []
    for entry in clauses.get("inputs", []):
        parts = unfold(entry)[0]
        if list(map(type, parts)) not in ([Symbol, String], [Symbol, String, String]):
            raise refuse('expected (variable "column") or (variable "column" "category")', entry)
        inputs.append(Input(parts[0], *[part.text for part in parts[1:]]))
    if len({entry.variable for entry in inputs}) < len(inputs):
        raise refuse("two inputs have the same variable")
    [program] = clauses["program"]
    if (
        sum(1 for _ in reachable([program])) > 4 * LARGEST_MODEL
        or loose(program).size > LARGEST_MODEL
    ):
        raise refuse(f"a program has at most {LARGEST_MODEL:,} nodes")
    return Model(clauses["target"][0].text, inputs, program, clauses.get("primitives", []))


def load_model(path: str | os.PathLike[str]) -> Model:
    source = read_source(Path(path))
    forms = read_program(source)
    if len(forms) != 1:
        message = f"{path} is not a model: it should hold one (model ...) form"
        raise SchemeError("", message, kind="file")
    return parse_model(*forms[0])


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether the file holds a model, of any format, and no other code. Nothing in it is run."""
    if not os.path.isfile(path):  # reading a pipe or a device could wait for ever
        return False
    try:
        source = read_source(Path(path))
        # This spares a large table from being parsed as Scheme.
        if not re.search(r"[(\[]\s*model\b", source.text):
            return False
        forms = read_program(source)
    except SchemeError:
        return False
    if len(forms) != 1:
        return False
    head, *clauses = unfold(forms[0][0])[0] or [None]
    names = [clause.car for clause in clauses if isinstance(clause, Pair)]
    return head is Symbol("model") and Symbol("version") in names
