"""A model: a program, the columns it reads, and the user's primitives that it needs.

It is stored as one Scheme form, which is read as data. Its code runs only in the sandbox.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.evaluation.arrays import ARRAYS
from gp.evaluation.lowering import Routine
from gp.fitness.rows import Floats
from gp.formulas.models.encoding import Input, Range
from gp.formulas.models.routines import compute, expand, routine_for, unbound_name
from gp.programs.program import DEEPEST_PROGRAM, loose
from sexpr.builtins.purity import sandbox_environment
from sexpr.compile.evaluator import evaluate, evaluate_all, procedure_for
from sexpr.files import write_atomically
from sexpr.native.refusal import Unsupported
from sexpr.runtime.calls import invoke
from sexpr.syntax.expander import system
from sexpr.syntax.reader import place_of, place_of_car, read_program, read_source
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.budget import Budget
from sexpr.values.data import (
    NIL,
    Opaque,
    Pair,
    String,
    Symbol,
    Value,
    form,
    make_list,
    pairs,
    reachable,
    unfold,
)
from sexpr.values.environment import Environment
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place
from sexpr.values.pretty import pretty

VERSION = 2
LARGEST_MODEL = 100_000  # nodes
LARGEST_COMPILED = 10_000  # nodes; compiling a larger program would use up the sandbox's budget
CHUNK = 8192  # rows at a time, so that temporaries stay in cache
CLAUSES = ("version", "target", "width", "columns", "inputs", "primitives", "program")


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
    place: Place | None = None  # of the program, if it was read from a file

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
        if type(rest) is not String or self.own_names & {"if", ">"}:
            return [self.program], []
        return tests, [*classes, rest.text]

    @cached_property
    def environment(self) -> Environment:
        return environment_with(self.definitions)

    @cached_property
    def own_names(self) -> set[str]:
        """The names that the model binds, which therefore don't mean what is built in."""
        defined = [name for name in self.environment.table if isinstance(name, Symbol)]
        return {name.name for name in [*defined, *self.variables]}

    @property
    def variables(self) -> list[Symbol]:
        return [entry.variable for entry in self.inputs]

    @property
    def width(self) -> int | None:
        """How many columns the training table had, if they go by number."""
        return self.inputs[0].width if self.inputs else None

    @cached_property
    def used(self) -> list[int]:
        """The positions of the inputs that the program mentions."""
        names = {part for part in reachable([self.program]) if type(part) is Symbol}
        return [position for position, name in enumerate(self.variables) if name in names]

    @cached_property
    def routines(self) -> list[Routine] | Unsupported:
        """One for each formula, or else why the model must be run as Scheme, row by row."""
        try:
            return [
                routine_for(self.variables, formula, self.environment, self.place)
                for formula in self.stages[0]
            ]
        except Unsupported as refusal:
            return refusal.with_traceback(None)

    def routines_to_export(self) -> list[Routine]:
        if isinstance(self.routines, Unsupported):
            message = f"this model can't be translated: {self.routines.reason}"
            raise SchemeError("export", message, place=self.routines.place or self.place)
        return self.routines

    def checked(self) -> Model:
        """The model itself, unless its program is malformed or leads to an unbound name."""
        code = expand(self.variables, self.program, self.environment, self.place)
        error = unbound_name(code, within_primitives=True)
        # Routines show that no row gets there, as in (when debugging (display x)), which fit accepts.
        if error and isinstance(self.routines, Unsupported):
            raise error
        return self

    def procedure(self, program: Value = None) -> Value:
        body = self.program if program is None else program
        if self.place is None or self.size > LARGEST_COMPILED:
            return procedure_for(self.variables, body, self.environment)
        # Only compiled code knows its places.
        code = form(system("lambda"), make_list(self.variables), body)
        return evaluate(code, self.environment, self.place)

    def gaps(self, columns: Floats) -> NDArray[np.bool_]:
        """The rows in which an input that the program uses is empty."""
        empty = np.zeros(columns.shape[1], bool)
        for position in self.used:
            empty |= np.isnan(columns[position])
        return empty

    def values(self, columns: Floats) -> Floats:
        """A row for each formula, with NaN at the gaps. `columns` has one for each input."""
        count, gaps = columns.shape[1], self.gaps(columns)
        result = np.empty((len(self.stages[0]), count))
        if isinstance(self.routines, Unsupported):
            cases = columns.T[~gaps].tolist()
            for row, formula in zip(result, self.stages[0], strict=True):
                procedure = self.procedure(formula)
                row[~gaps] = [self._as_float(invoke(procedure, *case)) for case in cases]
        else:
            with np.errstate(all="ignore"):
                for row, routine in zip(result, self.routines, strict=True):
                    for start in range(0, count, CHUNK):
                        chunk = list(columns[:, start : start + CHUNK])
                        row[start : start + CHUNK] = compute(routine, ARRAYS, chunk)
        result[:, gaps] = np.nan
        return result

    def _as_float(self, value: Value) -> float:
        if not is_number(value):
            raise SchemeError("", "the model's value is not a number:", value, place=self.place)
        return inexact(value)

    def predict(self, columns: Floats) -> Any:
        """Numbers or class names. A row with a gap gets NaN, or no name."""
        values, classes = self.values(columns), self.stages[1]
        if not classes:
            return values[0]
        chosen = np.vstack([values > 0, np.ones(columns.shape[1], bool)]).argmax(axis=0)
        return np.array([*classes, ""], object)[np.where(self.gaps(columns), len(classes), chosen)]

    def trimmed(self) -> Model:
        """Without the inputs that the program doesn't use."""
        return replace(self, inputs=[self.inputs[position] for position in self.used])

    def text(self, comments: Sequence[str] = ()) -> str:
        columns, inputs = {}, []
        for variable, column, category, kind, categories, _, ends in self.inputs:
            if categories:
                columns[column] = form(String(column), Symbol("text"), *map(String, categories))
            elif kind and category is None:
                columns[column] = form(String(column), Symbol(kind), *(ends or ()))
            source = [column] if category is None else [column, category]
            inputs.append(form(variable, *map(String, source)))
        clauses = [
            form(Symbol("version"), VERSION),
            form(Symbol("target"), String(self.target)),
            *([form(Symbol("width"), self.width)] if self.width else []),
            form(Symbol("columns"), *columns.values()),
            form(Symbol("inputs"), *inputs),
        ]
        if self.definitions:
            clauses.append(form(Symbol("primitives"), *self.definitions))
        clauses.append(form(Symbol("program"), self.program))
        lines = [f";; {' '.join(comment.split())}" for comment in comments]
        body = "\n".join(pretty(clause, 96) for clause in clauses).replace("\n", "\n  ")
        return "\n".join([*lines, f"(model\n  {body})", ""])

    def save(self, path: str | os.PathLike[str], comments: Sequence[str] = ()) -> None:
        write_atomically(Path(path), self.text(comments).encode())


def environment_with(definitions: Sequence[Value]) -> Environment:
    """A sandbox in which the definitions have been run, on one budget between them."""
    environment = sandbox_environment([], Budget())
    if definitions:
        evaluate_all([(form(Symbol("begin"), *definitions), place_of(definitions[0]))], environment)
    return environment


def _damaged(message: str, place: Place | None) -> SchemeError:
    return SchemeError("model", message, kind="file", place=place)


def _entries(clause: Value) -> list[tuple[list[Value], Place | None]]:
    """The parts of each element of a clause, and its place. What isn't a list has no parts."""
    found = []
    for pair in pairs(clause.cdr) if clause is not None else ():
        parts, tail = unfold(pair.car)
        found.append((parts if tail is NIL else [], place_of_car(pair)))
    return found


def _clauses(datum: Value, place: Place | None) -> dict[str, Value]:
    """Each clause by its name, once the version shows that we know what they mean."""
    if not _is_model(datum) or unfold(datum)[1] is not NIL:
        raise _damaged(
            "expected (model (version 2) ...), as `evoscheme fit --output` writes", place
        )
    entries = _entries(datum)
    version, where = next(
        ((parts[1:], at) for parts, at in entries if parts[:1] == [Symbol("version")]), ([], place)
    )
    if list(map(type, version)) != [int] or version[0] < 1:
        raise _damaged(f"expected (version n), with n from 1 to {VERSION}", where)
    if version[0] > VERSION:
        raise _damaged(f"it has format {version[0]}, from a newer evoscheme", where)
    clauses = {}
    for clause, (parts, where) in zip(unfold(datum.cdr)[0], entries, strict=True):
        name = parts[0].name if parts and type(parts[0]) is Symbol else None
        if name is None or (name not in CLAUSES and version[0] > 1):  # format 1 allows others
            raise _damaged(f"expected a clause: {', '.join(CLAUSES)}", where or place)
        if name in clauses and name in CLAUSES:
            raise _damaged(f"there are two {name} clauses", where or place)
        clauses[name] = clause
    return clauses


class _Seen(NamedTuple):
    kind: str | None = None
    categories: tuple[str, ...] | None = None
    range: Range | None = None


def _range(ends: list[Value], place: Place | None) -> Range:
    if not all(map(is_number, ends)) or not inexact(ends[0]) <= inexact(ends[1]):
        raise _damaged("expected the column's least value, and then its greatest", place)
    return Range(*map(inexact, ends))


def _columns(clauses: dict[str, Value], place: Place | None) -> dict[str, _Seen]:
    columns: dict[str, _Seen] = {}
    for parts, where in _entries(clauses.get("columns")):
        match parts:
            case [String(), Symbol(name="number" | "date" as kind)]:
                seen = _Seen(kind)
            case [String(), Symbol(name="number" | "date" as kind), low, high]:
                seen = _Seen(kind, range=_range([low, high], where or place))
            case [String(), Symbol(name="text"), *labels] if set(map(type, labels)) == {String}:
                seen = _Seen("text", tuple(dict.fromkeys(label.text for label in labels)))
            case _:
                shapes = (
                    '("column" number [low high]), ("column" date [low high]) '
                    'or ("column" text "category" ...)'
                )
                raise _damaged(f"expected {shapes}", where or place)
        if parts[0].text in columns:
            raise _damaged("this column is described twice", where or place)
        columns[parts[0].text] = seen
    return columns


def _inputs(clauses: dict[str, Value], place: Place | None) -> list[Input]:
    columns = _columns(clauses, place)
    widths = unfold(clauses.get("width", NIL))[0][1:]
    if "width" in clauses and list(map(type, widths)) != [int]:
        raise _damaged("expected (width n)", place_of(clauses["width"]) or place)
    inputs: dict[Symbol, Input] = {}
    for parts, where in _entries(clauses.get("inputs")):
        if list(map(type, parts)) not in ([Symbol, String], [Symbol, String, String]):
            shapes = '(variable "column") or (variable "column" "category")'
            raise _damaged(f"expected {shapes}", where or place)
        variable, column = parts[0], parts[1].text
        category = parts[2].text if len(parts) == 3 else None
        kind, categories, ends = columns.get(column, _Seen())
        if variable in inputs:
            raise _damaged("two inputs have the same variable", where or place)
        if kind and category not in (categories or [None]):
            wanted = "one of its categories" if categories else "no category"
            raise _damaged(f"this is a {kind} column, so its input takes {wanted}", where or place)
        width = widths[0] if widths else None
        inputs[variable] = Input(variable, column, category, kind, categories, width, ends)
    return list(inputs.values())


def _check_size(datum: Value, place: Place | None) -> None:
    """Counts a shared part each time that it appears, so a circular one is too large."""
    stack, count = [(datum, 0)], 0
    while stack:
        part, depth = stack.pop()
        if isinstance(part, Pair):
            items, tail = unfold(part)
            stack += [(item, depth + 1) for item in (items if tail is NIL else [*items, tail])]
        else:
            count += 1
        if count > LARGEST_MODEL or depth > DEEPEST_PROGRAM or len(stack) > LARGEST_MODEL:
            limits = f"{LARGEST_MODEL:,} nodes, and is at most {DEEPEST_PROGRAM:,} deep"
            raise _damaged(f"a program has at most {limits}", place)


def parse_model(datum: Value, place: Place | None) -> Model:
    clauses = _clauses(datum, place)
    target, program, definitions = (
        unfold(clauses.get(name, NIL))[0][1:] for name in ("target", "program", "primitives")
    )
    if list(map(type, target)) != [String]:
        raise _damaged('expected (target "name")', place_of(clauses.get("target")) or place)
    if len(program) != 1:
        raise _damaged("expected (program expression)", place_of(clauses.get("program")) or place)
    where = place_of_car(clauses["program"].cdr)
    for code in [*definitions, *program]:
        _check_size(code, place_of(code) or place)
    return Model(target[0].text, _inputs(clauses, place), program[0], definitions, where)


def _is_model(datum: Value) -> bool:
    return isinstance(datum, Pair) and datum.car is Symbol("model")


def load_model(path: str | os.PathLike[str]) -> Model:
    """The file's one `(model ...)` or `(define name (model ...))`. Other forms are not run."""
    found = []
    for datum, _ in read_program(read_source(Path(path))):
        parts = unfold(datum)[0]
        value = parts[2] if len(parts) == 3 and parts[0] is Symbol("define") else datum
        if _is_model(value):
            found.append(value)
    if not found:
        raise SchemeError("", f"{path} is not a model: it has no (model ...) form", kind="file")
    if len(found) > 1:
        raise _damaged("a file holds one model, and this is a second", place_of(found[1]))
    return parse_model(found[0], place_of(found[0])).checked()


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
    if len(forms) != 1 or not _is_model(datum := forms[0][0]) or unfold(datum)[1] is not NIL:
        return False
    return any(parts[:1] == [Symbol("version")] for parts, _ in _entries(datum))
