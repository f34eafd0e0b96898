"""Candidate terms that breeding is slow to find: simple ones, and ones scaled to the data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import TypeVar

import numpy as np

from gp.formulas import tuning
from gp.formulas.dataset import Dataset
from gp.programs.declarations import built_in_name
from gp.programs.program import Primitive, Program, call, graft, nodes, path_to
from gp.programs.types import NUMBER

T = TypeVar("T")
MOST_PAIRS = 300


class Proposals:
    def __init__(self, dataset: Dataset, random: Random, variables: Sequence[Program] = ()) -> None:
        self.variables = list(variables or dataset.variables)
        self.dataset = dataset
        self.random = random
        offered = dataset.primitives.functions[NUMBER]
        self.unary = [op for op in offered if op.operands == (NUMBER,)]
        self.binary = [op for op in offered if op.operands == (NUMBER, NUMBER)]
        self.power = next(
            (op for op in dataset.primitives.all if built_in_name(op) == "expt"), None
        )
        self.scaling = [
            dataset.builder.ops[name]
            for name in ("*", dataset.builder.divide)
            if name in dataset.builder
        ]

    def elementary(self) -> list[Program]:
        """Each variable, each function of one, and functions of two, as many as are affordable."""
        variables, one = self.variables, self.dataset.builder.program(1.0)
        pairs = itertools.permutations([*variables[:25], one], 2)
        singles = [call(op, (x,)) for x in variables for op in self.unary]
        doubles = [call(op, pair) for pair in pairs for op in self.binary]
        return variables + [p for group in (singles, doubles) for p in self.some(group, MOST_PAIRS)]

    def some(self, items: list[T], count: int) -> list[T]:
        return items if len(items) <= count else self.random.sample(items, count)

    def _range(self, program: Program) -> tuple[float, float, float]:
        """A typical value, and rough ends."""
        values = self.dataset.samples.value(program)
        picks = values.tolist() if np.ndim(values) else [float(values)]
        return self.random.choice(picks), min(picks), max(picks)

    def shifted(self, program: Program) -> Program:
        """With its zero moved into its range, or just outside it."""
        typical, low, high = self._range(program)
        beyond = (high - low) * self.random.lognormvariate(-1, 1.2)
        offset = self.random.choice([typical, typical, low - beyond, low - beyond, high + beyond])
        return self.dataset.builder("+", program, -offset if math.isfinite(offset) else 1.0)

    def stretched(self, program: Program) -> Program:
        """Scaled so that it varies by a few units."""
        _, low, high = self._range(program)
        factor = (
            self.random.lognormvariate(1, 0.8) * self.random.choice([-1, 1]) / (high - low or 1)
        )
        return self.dataset.builder("*", factor if math.isfinite(factor) else 1.0, program)

    def atom(self) -> Program:
        random = self.random
        program, dart = random.choice(self.variables), random.random()
        if dart < 0.15 and self.binary:
            program = call(random.choice(self.binary), (program, random.choice(self.variables)))
        if dart < 0.05 or dart > 0.75:
            return self.wrapped(program)
        return self.shifted(program) if dart > 0.55 else program

    def wrapped(self, program: Program) -> Program:
        if not self.unary:
            return self.shifted(program)
        op, dart = self.random.choice(self.unary), self.random.random()
        if dart < 0.6:
            scaled = op.name.name in ("exp", "sin", "cos", "tanh") or dart < 0.05
            program = self.stretched(program) if scaled else self.shifted(program)
        return call(op, (program,))

    def near(self, terms: Sequence[Program]) -> Program:
        """A new simple term, or one of `terms` with something added at its root or inside it."""
        random, dart = self.random, self.random.random()
        if not terms or dart < 0.25:
            return self.joined(self.atom(), self.atom()) if random.random() < 0.7 else self.atom()
        term = random.choice(terms)
        path, part = path_to(term, 0 if dart < 0.5 else random.randrange(term.size))
        if part.op.result != NUMBER or part.op.kind == "constant":
            path, part = [], term
        dart = random.random()
        if dart < 0.55:
            other = self.atom() if dart < 0.45 else random.choice(terms)
            return graft(path, self.joined(part, other, additive=bool(path)))
        if dart < 0.7:
            return graft(path, self.wrapped(part))
        if not path:
            return self.joined(self.shifted(part), self.atom())
        if dart < 0.8:
            return graft(path, self.shifted(part))
        if dart < 0.88:
            return graft(path, self.dataset.builder("*", random.lognormvariate(0, 0.5), part))
        other, (_, low, high) = self.stretched(self.atom()), self._range(part)
        if type(other.args[0].value) is float and math.isfinite(high - low):
            other = self.dataset.builder(
                "*", other.args[0].value * (high - low) / 15, other.args[1]
            )
        return graft(path, self.dataset.builder("+", part, other))

    def monomial(self) -> Program:
        """A product of small powers of a few variables."""
        random, builder, variables = self.random, self.dataset.builder, self.variables
        factors = random.sample(variables, random.randint(1, min(len(variables), 4)))
        same = random.choice([0, 0, 1, 2])
        result, *rest = [builder.power(x, same or random.choice([1, 1, 2])) for x in factors]
        for factor in rest:
            result = call(self.scaling[-(random.random() < 0.2)], (result, factor))
        return result

    def echo(self, program: Program) -> Program:
        """The same shape over other variables: laws often treat several alike."""
        used = list(
            dict.fromkeys(node.value for node in nodes(program) if node.op.kind == "variable")
        )
        changed = self.some(used, self.random.randint(1, 2))
        others = {name: self.random.choice(self.variables) for name in changed}

        def rebuild(node: Program) -> Program:
            if node.args:
                return call(node.op, (*[rebuild(arg) for arg in node.args],))
            return others.get(node.value, node) if node.op.kind == "variable" else node

        return rebuild(program)

    def lawlike(self, terms: Sequence[Program]) -> Program:
        """Like `near`, but with no constants to fit."""
        random, dart, builder = self.random, self.random.random(), self.dataset.builder
        if not terms or dart < 0.3:
            single = self.monomial()
            return single if random.random() < 0.6 else self._beside(single, self.echo(single))
        term = random.choice(terms)
        path, part = path_to(term, 0 if random.random() < 0.5 else random.randrange(term.size))
        if dart < 0.45:
            return graft(path, self.echo(part))
        if dart < 0.65:
            model = random.choice([part, *part.args])
            return graft(path, self._beside(part, self.echo(model)))
        if dart < 0.75:
            return graft(
                path, self._beside(part, self.monomial() if dart < 0.71 else builder.program(1.0))
            )
        if dart < 0.82 and self.unary:
            return graft(path, call(random.choice(self.unary), (part,)))
        return graft(path, call(random.choice(self.scaling), (part, random.choice(self.variables))))

    def _beside(self, a: Program, b: Program) -> Program:
        return self.dataset.builder(
            "-" if "-" in self.dataset.builder and self.random.random() < 0.35 else "+", a, b
        )

    def joined(self, a: Program, b: Program, additive: bool = False) -> Program:
        mixed = additive or self.random.random() < 0.25
        op = self.random.choice((self.binary if mixed else self.scaling) or self.scaling)
        return call(op, (a, b) if self.random.random() < 0.75 else (b, a))


class LawProposals(Proposals):
    def atom(self) -> Program:
        random = self.random
        program = random.choice(self.variables)
        if len(self.variables) > 1 and random.random() < 0.15:
            program = self.joined(program, random.choice(self.variables))
        chance = tuning.DEEPER
        while random.random() < chance:
            program = self.shifted(program) if random.random() < 0.15 else self.wrapped(program)
            chance *= 0.7
        return program

    def stretched(self, program: Program) -> Program:
        _, low, high = self._range(program)
        factor = (
            self.random.lognormvariate(1.5, 1.2)
            * self.random.choice([-1, -1, 1])
            / (high - low or 1)
        )
        return self.dataset.builder("*", factor if math.isfinite(factor) else 1.0, program)

    @cached_property
    def wrappers(self) -> list[Primitive]:
        builder = self.dataset.builder
        ops = [*self.unary, *filter(None, [self.power, builder.ops.get(builder.divide)])]
        return [op for op in ops for _ in range(tuning.WRAPPERS.get(op.name.name, 1))]

    def wrapped(self, program: Program) -> Program:
        random, builder = self.random, self.dataset.builder
        if not self.wrappers:
            return self.shifted(program)
        op = random.choice(self.wrappers)
        name = op.name.name
        if name in ("exp", "sin", "cos", "tanh"):
            program = self.stretched(program)
            if name != "exp" and random.random() < 0.5:
                program = builder("+", program, random.uniform(-3, 3))
        elif random.random() < 0.5:
            program = (
                self.shifted(program)
                if name == "square" or not tuning.OUTSIDE
                else self.beyond(program)
            )
        if op is self.power:
            return call(op, (program, builder.program(random.gauss(1, 1.2))))
        if len(op.operands) == 2:
            return call(op, (builder.program(1.0), program))
        return call(op, (program,))

    def beyond(self, program: Program) -> Program:
        """Its distance from a point outside its range."""
        (typical, low, high), builder = self._range(program), self.dataset.builder
        stretch = self.random.lognormvariate(0, 1.5)
        if self.random.random() < 0.7:
            return builder("+", program, (typical - low) * stretch - low)
        return builder("+", builder("*", -1.0, program), high + (high - typical) * stretch)

    def rescaled(self, program: Program) -> Program:
        return self.dataset.builder("*", self.random.lognormvariate(0, 0.5), program)

    def nudged(self, program: Program) -> Program:
        """With a little of something added."""
        builder, (_, low, high) = self.dataset.builder, self._range(program)
        step = (high - low) * self.random.gauss(0, 0.1)
        if self.random.random() < 0.4:
            return builder("+", program, step)
        atom = self.atom()
        _, low, high = self._range(atom)
        return builder("+", program, builder("*", step / (high - low or 1), atom))
