"""One set of rows, with the tools for building and judging formulas on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gp.evaluation.algebras import Calculator
from gp.evaluation.arrays import ARRAYS
from gp.evaluation.intervals import Interval
from gp.evaluation.lowering import Routines
from gp.fitness.constants import Tuner
from gp.fitness.rows import Data, Floats
from gp.formulas.algebra.noise import evidence, relative_factors
from gp.formulas.algebra.poles import Poles
from gp.formulas.algebra.simplify import Builder, simplify
from gp.programs.declarations import built_in_name
from gp.programs.program import Primitive, Program, call, leaf
from gp.programs.types import NUMBER
from sexpr.syntax.reader import read
from sexpr.values.data import Symbol

LOGARITHM = Symbol(" log ")  # marks a factor; it never reaches a formula
LONG_SUM = 30  # terms; only the straight line has more
MOST_PARSED = 5000
SLOW_STEP = 1e8  # multiplications in one step of a fit, which take some hundredths of a second


class Dataset:
    """The tools for building and judging formulas on one set of rows.

    Errors are squared, unless `loss` is "mae". With "classes" the targets are ±1, and only the
    sign of a formula matters.
    """

    def __init__(self, routines: Routines, data: Data, box: Sequence[Interval], loss: str) -> None:
        self.primitives = primitives = routines.primitives
        self.data = data
        self.box = box
        self.loss = loss if loss in ("mae", "classes") else "mse"
        self.absolute = loss == "mae"
        self.tuner = Tuner(routines, data, self.absolute)
        hidden: list[Primitive] = primitives.all[primitives.offered :]
        self.builder = Builder(
            primitives, tuple(p for p in hidden if built_in_name(p) in ("+", "*", "expt"))
        )
        self.logarithm = primitives.named[LOGARITHM, NUMBER][0]
        self.poles = Poles(routines, dict(zip(primitives.variables, box, strict=True)))
        self.ranges = self.poles.near
        self.variables = [leaf(primitives.named[name, NUMBER][0]) for name in primitives.variables]
        self._parsed: dict[str, Program] = {}
        self.shares = data.weights / data.weights.sum()
        self.spread = self.tuner.spread
        # Below this relative error, a fit is exact to within rounding.
        rounding = min(1e-15 * float(np.abs(data.targets).max()) / self.spread, 1e100)
        self.floor = max(1e-26, rounding**2)
        self.exact = 1e4 * self.floor  # which leaves room for rounding to add up
        # And below this, no gain is worth a node: for classes, it is a part of one wrong row.
        self.slack = (
            2 / (len(data.targets) * self.spread**2 + 1e-100) if loss == "classes" else self.floor
        )

    @cached_property
    def evidence(self) -> float:
        return evidence(self.data, self.loss == "classes")

    @cached_property
    def centre(self) -> float:
        """The constant with the least error."""
        targets = self.data.targets
        if not self.absolute:
            return float(targets @ self.shares)
        return float(np.quantile(targets, 0.5, weights=self.shares, method="inverted_cdf"))

    def under(self, loss: str, sizes: Floats | None = None) -> Dataset:
        """The same rows, weighted if the loss is relative: to `sizes`, or else to the targets."""
        if loss != "relative":
            return self
        factors = relative_factors(self.data.targets if sizes is None else sizes, self.shares)
        weights = self.shares * (factors / factors.max()) ** 2
        return Dataset(self.tuner.routines, self.data._replace(weights=weights), self.box, "mse")

    @cached_property
    def samples(self) -> Calculator:
        """Values on a few rows, which is enough to tell their scale."""
        columns = self.data.inputs[:, :: self.tuner.rows // 40 + 1]
        inputs = dict(zip(self.primitives.variables, columns, strict=True))
        return Calculator(self.tuner.routines, ARRAYS, inputs)

    @cached_property
    def poles_and_cusps(self) -> Poles:
        return Poles(self.tuner.routines, self.poles.box, cusps=True)

    def term(self, text: str) -> Program:
        """Islands remember terms as text, and the same ones come up again and again."""
        if text not in self._parsed:
            if len(self._parsed) > MOST_PARSED:
                self._parsed.clear()
            self._parsed[text] = self.primitives.parse(read(text))
        return self._parsed[text]

    def error(self, values: Floats) -> float:
        """The mean loss in units of the target's spread; for absolute errors, squared after."""
        gaps = np.abs(values - self.data.targets) / self.spread
        error = float((gaps @ self.shares) ** 2 if self.absolute else gaps * gaps @ self.shares)
        return error if error == error else np.inf

    def if_slow(self, constants: int, hurry: Callable[[], bool]) -> Callable[[], bool]:
        """`hurry`, if fitting so many takes long enough to be worth cutting short."""
        return hurry if constants * constants * self.tuner.rows > SLOW_STEP else bool

    def total(self, terms: Sequence[Program], coefficients: list[float], level: float) -> Program:
        """Their weighted sum, simplified unless it is long, when that takes seconds and gains little."""
        builder = self.builder
        if len(terms) <= LONG_SUM:
            return self.simplified(weighted_sum(builder, terms, coefficients, level))
        total = builder.program(level)
        for term, coefficient in zip(terms, coefficients, strict=True):
            if coefficient < 0 and "-" in builder:
                total = builder("-", total, builder("*", -coefficient, term))
            elif coefficient:
                total = builder("+", total, builder("*", coefficient, term))
        return total

    def simplified(self, program: Program) -> Program:
        if program.op is self.logarithm:
            return call(self.logarithm, (self.simplified(program.args[0]),))
        return simplify(program, self.builder, self.ranges.value)


def weighted_sum(
    builder: Builder, terms: Sequence[Program], coefficients: Sequence[float], level: float
) -> Program:
    total = builder.program(level)
    for term, coefficient in zip(terms, coefficients, strict=True):
        total = builder("+", total, builder("*", coefficient, term))
    return total
