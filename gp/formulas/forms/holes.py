"""A form with `?` in it: the search for whole formulas fills the holes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gp.fitness.constants import is_adjustable, with_constants
from gp.fitness.linear import least_squares
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.poles import Pole
from gp.formulas.forms.form import Form, mistake
from gp.formulas.forms.templates import expanded, form_template, placeholders, with_leaves
from gp.formulas.learning.criterion import Candidate
from gp.formulas.learning.front import Finisher
from gp.formulas.models.encoding import Input
from gp.formulas.rows.training import Template
from gp.formulas.search.laws.frames import FORM, Frame, with_operand
from gp.formulas.search.laws.shapes import Shapes
from gp.formulas.search.sums.records import Record
from gp.programs import declarations
from gp.programs.program import Program, loose, nodes
from gp.programs.types import NUMBER
from sexpr.compile.evaluator import evaluate
from sexpr.syntax.expander import system
from sexpr.values.data import Symbol, Value, form, make_list, reachable, unfold
from sexpr.values.environment import Environment
from sexpr.values.errors import SchemeError
from sexpr.values.printer import write

MOST_STARTS = 5
SAME_VALUES = 1e-9  # as a share of the largest


def _variables_of_holes(whole: Form, inputs: Sequence[Input]) -> list[list[Symbol]]:
    found = []
    for hole in whole.holes:
        found.append([entry.variable for entry in inputs if entry.column in hole.columns])
        if not found[-1]:
            raise mistake(whole.text, hole.offset, "no column is left for this ? to use")
    return found


class Holes(NamedTuple):
    form: Form
    inputs: list[Input]

    def outline(self) -> tuple[Template, list[Symbol]]:
        """With a name in each hole and a constant for each group; and the names of its operands."""
        blanks = [Symbol(f" ?{number}") for number in range(len(self.form.holes))]
        template, _ = expanded(form_template(self.form, self.inputs, blanks), self.inputs)
        mentioned = {part for part in reachable([template.program]) if type(part) is Symbol}
        variables = [entry.variable for entry in self.inputs if entry.variable in mentioned]
        return template, [*placeholders(template), *variables, *blanks]

    def largest_call(self, max_size: int | None) -> int:
        """The most nodes that a call of the frame may have, if the whole formula has `max_size`."""
        template, operands = self.outline()
        least = loose(template.program).size
        if max_size is not None and max_size < least:
            raise SchemeError("fit", f"the form has at least {least} nodes, not", max_size)
        return 1 + len(operands) + (tuning.LARGEST_LAW if max_size is None else max_size - least)

    def frame(self, environment: Environment, fit: Callable[[Template], Template | None]) -> Frame:
        """`fit` finds the constants to start from, given simple fillings."""
        template, operands = self.outline()
        code = form(system("lambda"), make_list(operands), template.program)
        op = declarations.function(
            FORM, evaluate(code, environment), [NUMBER] * len(operands), NUMBER
        )
        holes, starts = _variables_of_holes(self.form, self.inputs), []
        variables = operands[len(template.names) : -len(holes)]
        for choice in itertools.islice(itertools.product(*[[1.0, *x] for x in holes]), MOST_STARTS):
            fillings = [x if type(x) is float else form(Symbol("*"), 1.0, x) for x in choice]
            filled = form_template(self.form, self.inputs, fillings)
            if fitted := fit(filled._replace(values=(math.nan,) * len(filled.values))):
                values = dict(zip(fitted.names, fitted.values, strict=True))
                own = [values.pop(name) for name in template.names]
                rest = iter(values.values())
                fillings = [_with_floats(filling, rest) for filling in fillings]
                starts.append(write(form(FORM, *own, *variables, *fillings)))
        return Frame(self.form.text, op, holes, starts)

    def template(self, datum: Value) -> Template:
        """From a call of the frame."""
        outline, operands = self.outline()[0], unfold(datum)[0][1:]
        fillings = [with_leaves(x, _exact_if_one) for x in operands[-len(self.form.holes) :]]
        filled = form_template(self.form, self.inputs, fillings)
        template, _ = expanded(filled, self.inputs)
        own = dict(zip(outline.names, map(float, operands[: len(outline.names)]), strict=True))
        pairs = zip(template.names, template.values, strict=True)
        return template._replace(values=tuple(own.get(name, value) for name, value in pairs))


def _exact_if_one(leaf: Value) -> Value:
    """The 1 in `1/x` is no constant to fit."""
    return int(leaf) if type(leaf) is float and abs(leaf) == 1 else leaf


def _with_floats(program: Value, values: Iterator[float]) -> Value:
    return with_leaves(program, lambda leaf: next(values) if type(leaf) is float else leaf)


def _without_scale(program: Program, hole: int, dataset: Dataset) -> Program:
    """With a filling's overall factor moved to the form's own constants, if they can take it.

    In `a * ?`, the data could not tell that factor from `a`.
    """
    shapes, tuner = Shapes(dataset), dataset.tuner
    term = shapes.single(shapes.terms(program.args[hole]))
    if abs(term.scale) in (0, 1):
        return program
    bare = shapes.bare(term)
    own = sum(1 for _ in itertools.takewhile(is_adjustable, program.args[:hole]))
    tape = tuner.tape([with_operand(program, hole, dataset.builder("*", term.scale, bare))])
    values, slopes = tuner.evaluate(tape, tape.start)
    before = sum(is_adjustable(node) for operand in program.args[:hole] for node in nodes(operand))
    # If scaling the filling does what scaling each constant to some power does, these are the powers.
    effects = slopes * tape.start[:, None] * tuner.roots
    powers = np.round(2 * least_squares(effects[:own].T, effects[before])) / 2
    constants = np.delete(tape.start, before)
    constants[:own] *= np.power(term.scale, powers)
    [moved] = with_constants([with_operand(program, hole, bare)], constants, dataset.primitives)
    gaps = np.abs(tuner.values([moved]) - values)
    return moved if gaps.max() <= SAME_VALUES * np.abs(values).max() else program


class FramedFinisher(Finisher):
    """The straight line is there only for comparison."""

    def __init__(self, frame: Frame, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.frame = frame

    def pole(self, program: Program) -> Pole:
        return Pole.NONE  # the search has seen to the fillings, and the rest is the user's choice

    def plainer(self, program: Program, dataset: Dataset, hurry: Callable[[], bool]) -> Program:
        return program  # a form's constants are kept in full

    def natural(self, law: Program) -> Program:
        for hole in range(-len(self.frame.holes), 0):
            law = with_operand(law, hole, super().natural(law.args[hole]))
        return law

    def simplest(self) -> list[Program]:
        return self.frame.programs(self.search)

    def amended_lines(
        self, records: Sequence[Record], line: Candidate
    ) -> Iterator[Candidate | None]:
        return iter(())

    def fitted(self, program: Program, terms: list[Program], dataset: Dataset) -> Program:
        for hole in range(-len(self.frame.holes), 0):
            program = _without_scale(program, hole, dataset)
        return super().fitted(program, terms, dataset)

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        return super().choose([candidate for candidate in candidates if not candidate.is_line])
