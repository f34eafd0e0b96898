"""Small new expressions, whose constants start at the scale of the data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from gp.fitness.constants import is_adjustable
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.programs.program import Program, call, nodes
from gp.programs.types import NUMBER

T = TypeVar("T")
WAVES = ("sin", "cos")
UNITLESS = ("exp", "tanh", *WAVES)  # of an operand that should vary by a few units


class Extent(NamedTuple):
    typical: float  # the value on some row
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low or 1.0


class Proposals:
    def __init__(self, dataset: Dataset, random: Random, variables: Sequence[Program] = ()) -> None:
        self.dataset = dataset
        self.random = random
        self.builder = builder = dataset.builder
        self.variables = list(variables or dataset.variables)
        offered = dataset.primitives.functions[NUMBER]
        self.unary = [op for op in offered if op.operands == (NUMBER,)]
        self.binary = [op for op in offered if op.operands == (NUMBER, NUMBER)]
        self.scaling = [builder.ops[name] for name in ("*", builder.divide) if name in builder]
        self.power = builder.ops.get("expt")
        wrappers = [*self.unary, *self.scaling[1:], *([self.power] if self.power else [])]
        self.wrappers = [op for op in wrappers for _ in range(tuning.WRAPPERS.get(op.name.name, 1))]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def some(self, items: list[T], count: int) -> list[T]:
        return items if len(items) <= count else self.random.sample(items, count)

    def elementary(self) -> list[Program]:
        """Each variable, each function of one, and functions of two, as many as are affordable."""
        variables, one = self.variables, self.builder.program(1.0)
        pairs = itertools.permutations([*variables[: tuning.PAIRED_VARIABLES], one], 2)
        singles = [call(op, (x,)) for x in variables for op in self.unary]
        doubles = [call(op, pair) for pair in pairs for op in self.binary]
        most = tuning.ELEMENTARY
        return [*variables, *self.some(singles, most), *self.some(doubles, most)]

    def _extent(self, program: Program) -> Extent:
        values = np.ravel(self.dataset.samples.value(program)).tolist()
        extent = Extent(self.random.choice(values), min(values), max(values))
        return extent if math.isfinite(extent.typical + extent.width) else Extent(1.0, 0.0, 1.0)

    def _scatter(self) -> float:
        return self.random.lognormvariate(0, tuning.SCATTER)

    def centred(self, program: Program) -> Program:
        """With its zero moved to one of its values."""
        return self.builder("+", program, -self._extent(program).typical)

    def one_sided(self, program: Program) -> Program:
        """Its distance from a point outside its range, which has a root, an inverse and a power."""
        (typical, low, high), builder = self._extent(program), self.builder
        if self.chance(tuning.FROM_BELOW):
            return builder("+", program, (typical - low) * self._scatter() - low)
        return builder("+", builder("*", -1.0, program), high + (high - typical) * self._scatter())

    def shifted(self, program: Program) -> Program:
        return self.centred(program) if self.chance(0.5) else self.one_sided(program)

    def stretched(self, program: Program) -> Program:
        """Scaled so that it varies by a few units. Decay is commoner than growth."""
        span = tuning.STRETCH * self._scatter() * self.random.choice([-1, -1, 1])
        return self.builder("*", span / self._extent(program).width, program)

    def rescaled(self, program: Program) -> Program:
        return self.builder("*", math.sqrt(self._scatter()), program)

    def nudged(self, program: Program) -> Program:
        """With a little of a constant, or of something new, added."""
        step = self._extent(program).width * self.random.gauss(0, tuning.NUDGE)
        if self.chance(0.5):
            return self.builder("+", program, step)
        atom = self.atom()
        return self.builder("+", program, self.builder("*", step / self._extent(atom).width, atom))

    def wrapped(self, program: Program) -> Program:
        """In a function, or to a power, or as a divisor."""
        if not self.wrappers:
            return self.shifted(program)
        op, builder = self.random.choice(self.wrappers), self.builder
        name = op.name.name
        if name in UNITLESS:
            program = self.stretched(program)
            if name != "exp" and self.chance(0.5):
                program = builder("+", program, self.random.uniform(-math.pi, math.pi))
        elif self.chance(0.5):
            program = (
                self.centred(program) if name in ("square", "abs") else self.one_sided(program)
            )
        if op is self.power:
            return call(op, (program, builder.program(self.random.gauss(1, 1))))
        return call(op, (program,) if op in self.unary else (builder.program(1.0), program))

    def joined(self, a: Program, b: Program) -> Program:
        """By any function of two operands."""
        op = self.random.choice(self.binary or self.scaling)
        return call(op, (a, b) if self.chance(0.5) else (b, a))

    def scaled_by(self, a: Program, b: Program) -> Program:
        return call(self.random.choice(self.scaling), (a, b))

    def atom(self) -> Program:
        """A variable, or seldom two, within a few functions."""
        program = self.random.choice(self.variables)
        if len(self.variables) > 1 and self.chance(tuning.TWO_VARIABLES):
            program = self.scaled_by(program, self.random.choice(self.variables))
        for deeper in tuning.DEEPER:
            if not self.chance(deeper):
                break
            program = (
                self.shifted(program) if self.chance(tuning.SHIFTED) else self.wrapped(program)
            )
        return program

    def monomial(self) -> Program:
        """A product of small powers of a few variables."""
        random = self.random
        factors = self.some(self.variables, random.randint(1, min(len(self.variables), 4)))
        same = random.choice([0, 0, 1, 2])
        result, *rest = [self.builder.power(x, same or random.choice([1, 1, 2])) for x in factors]
        for factor in rest:
            op = self.scaling[-1] if self.chance(tuning.DIVISOR) else self.scaling[0]
            result = call(op, (result, factor))
        return result

    def echo(self, program: Program) -> Program:
        """The same shape over other variables: laws often treat several alike."""
        used = dict.fromkeys(node.value for node in nodes(program) if node.op.kind == "variable")
        changed = self.some(list(used), self.random.randint(1, 2))
        others = {name: self.random.choice(self.variables) for name in changed}

        def rebuild(node: Program) -> Program:
            if node.args:
                return call(node.op, (*[rebuild(arg) for arg in node.args],))
            return others.get(node.value, node) if node.op.kind == "variable" else node

        return rebuild(program)

    def redrawn(self, program: Program) -> Program:
        """The same shape with other constants."""
        if is_adjustable(program):
            return self.builder.program(program.value * math.sqrt(self._scatter()))
        if program.op is self.builder.ops["+"] and is_adjustable(program.args[1]):
            return self.shifted(self.redrawn(program.args[0]))
        return call(program.op, (*map(self.redrawn, program.args),)) if program.args else program
