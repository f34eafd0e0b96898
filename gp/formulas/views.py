"""Ways of seeing the target as a sum of terms: itself, its logarithm, its square or its inverse.

In the logarithm's view a term `(safe-log f)` is a factor f to some power, and any other term is an
exponential factor. There every variable's own logarithm is always a term, so the search is left
only what a product of powers doesn't explain.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gp.evaluation.algebras import INTERVALS, Calculator
from gp.evaluation.intervals import Interval
from gp.evaluation.lowering import Routines
from gp.fitness.constants import Tuner, spread
from gp.fitness.rows import Data, Floats
from gp.formulas.least_squares import Projection
from gp.formulas.simplify import Builder, Inexpressible, simplify
from gp.programs.declarations import built_in_name
from gp.programs.program import Primitive, Program, call, leaf
from gp.programs.types import NUMBER
from sexpr.values.data import Symbol

SUM, PRODUCT, SQUARE, INVERSE = VIEWS = "sum", "product", "square", "inverse"
LOGARITHM = Symbol(" log ")  # marks a factor; it never reaches a formula
MARGIN = 0.03  # of each input's range, added to either end when looking for poles
LONG_SUM = 30  # terms; only the straight line has more
SLOW_STEP = 1e8  # multiplications in one step of a fit, which take some hundredths of a second


def input_box(inputs: Floats, margin: float = MARGIN) -> list[Interval]:
    """The inputs' ranges, a little wider, though never across zero."""
    box = []
    for low, high in zip(inputs.min(axis=1).tolist(), inputs.max(axis=1).tolist(), strict=True):
        extra = margin * (high - low)
        box.append(
            (
                max(low - extra, 0.8 * low) if low >= 0 else low - extra,
                min(high + extra, 0.8 * high) if high <= 0 else high + extra,
            )
        )
    return box


class Dataset:
    """The tools for building and judging formulas on one set of rows.

    `loss` is "mse", "mae", or "classes" for targets of ±1, where only the sign matters.
    """

    def __init__(self, routines: Routines, data: Data, box: Sequence[Interval], loss: str) -> None:
        self.primitives = primitives = routines.primitives
        self.data = data
        self.loss = loss
        self.absolute = loss == "mae"
        self.tuner = Tuner(routines, data, self.absolute)
        hidden: list[Primitive] = primitives.all[primitives.offered :]
        self.builder = Builder(
            primitives, tuple(p for p in hidden if built_in_name(p) in ("+", "*"))
        )
        self.logarithm = primitives.named[LOGARITHM, NUMBER][0]
        self.ranges = Calculator(
            routines, INTERVALS, dict(zip(primitives.variables, box, strict=True))
        )
        self.variables = [leaf(primitives.named[name, NUMBER][0]) for name in primitives.variables]
        self.shares = data.weights / data.weights.sum()
        self.spread = self.tuner.spread
        # Below this relative error, a fit is exact to within rounding.
        rounding = min(1e-15 * float(np.abs(data.targets).max()) / self.spread, 1e100)
        self.floor = max(1e-26, rounding**2)
        # And below this, no gain is worth a node: for classes, it is a part of one wrong row.
        self.slack = (
            2 / (len(data.targets) * self.spread**2 + 1e-100) if loss == "classes" else self.floor
        )
        self.views = {name: View(name, self) for name in VIEWS}

    def error(self, values: Floats) -> float:
        """The mean loss in units of the target's spread; for absolute errors, squared after."""
        gaps = np.abs(values - self.data.targets) / self.spread
        error = float((gaps @ self.shares) ** 2 if self.absolute else gaps * gaps @ self.shares)
        return error if error == error else np.inf

    def if_slow(self, program: Program, hurry: Callable[[], bool]) -> Callable[[], bool]:
        """`hurry`, if fitting `program` takes long enough to be worth cutting short."""
        constants = program.size / 4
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


class View:
    def __init__(self, name: str, dataset: Dataset) -> None:
        self.name = name
        self.dataset = dataset
        y, builder = dataset.data.targets, dataset.builder
        one_sign = bool((y > 0).all() or (y < 0).all())
        self.sign = -1.0 if (y <= 0).all() else 1.0
        self.usable = {
            SUM: True,
            PRODUCT: bool((y != 0).mean() > 0.9)
            and 3 * len(dataset.variables) < len(y)
            and len(dataset.variables) <= 40,
            SQUARE: one_sign and "safe-sqrt" in builder,
            INVERSE: one_sign and builder.divide in builder,
        }[name] and (name == SUM or dataset.loss != "classes")

    @cached_property
    def _transformed(self) -> tuple[Floats, float, Floats]:
        """The target in this view over its spread, that spread, and the roots of the weights.

        Weights make an error here count roughly as it would in the target itself.
        """
        y, weights = self.dataset.data.targets, self.dataset.shares
        if self.name != SUM:
            size = np.abs(y) / np.median(np.abs(y[y != 0]))
            if self.name == PRODUCT:
                least = 0.3 * spread(size, weights)
                y, weights = (
                    np.log(np.where(y == 0, 1, np.abs(y))),
                    weights * size**2 / (size**2 + np.square(least)),
                )
            else:
                y, weights = (
                    (y * y, weights / (0.1 + size**2))
                    if self.name == SQUARE
                    else (1 / y, weights * np.minimum(size, 3) ** 3)
                )
        unit = spread(y, weights) or 1.0
        return y / unit, unit, np.sqrt(weights / weights.sum())

    @property
    def targets(self) -> Floats:
        return self._transformed[0]

    @property
    def unit(self) -> float:
        return self._transformed[1]

    @property
    def roots(self) -> Floats:
        return self._transformed[2]

    @cached_property
    def standing(self) -> list[Program]:
        """The terms that every model in this view has."""
        dataset, kept = self.dataset, list[Program]()
        for variable, column in zip(dataset.variables, dataset.data.inputs, strict=True):
            if self.name == PRODUCT and (column != 0).all():
                term = call(dataset.logarithm, (variable,))
                if self.project([*kept, term]).sound:
                    kept.append(term)
        return kept

    def project(self, terms: Sequence[Program], roots: Floats | None = None) -> Projection:
        return Projection(
            self.dataset.tuner.values(terms), self.targets, self.roots if roots is None else roots
        )

    def fitted(self, terms: Sequence[Program], fit: Projection, columns: Floats) -> Floats:
        """The model's values, as the target's."""
        inner = (fit.intercept + fit.coefficients @ columns) * self.unit
        if self.dataset.loss == "classes":
            return inner.clip(-1, 1)
        if self.name != PRODUCT:
            return {SUM: inner, SQUARE: self.sign * np.sqrt(np.abs(inner)), INVERSE: 1 / inner}[
                self.name
            ]
        signs, y = np.ones(len(inner)), self.dataset.data.targets
        if (y * self.sign < 0).any():
            powers = zip(terms, fit.coefficients * self.unit, strict=True)
            odd = [
                t.args[0]
                for t, power in powers
                if t.op is self.dataset.logarithm and np.rint(power) % 2
            ]
            signs = np.sign(self.dataset.tuner.values(odd)).prod(axis=0)
        values: Floats = np.exp(inner) * signs * np.sign(signs @ (y * self.dataset.shares))
        return values

    def formula(self, terms: Sequence[Program], fit: Projection, tolerance: float = 0.0) -> Program:
        """The model as one program. Powers within `tolerance` of a half or a whole become so."""
        builder, coefficients = self.dataset.builder, (fit.coefficients * self.unit).tolist()
        if self.name == PRODUCT:
            return self._product(terms, coefficients, tolerance)
        if np.isfinite(coefficients).all():
            total = weighted_sum(builder, terms, coefficients, fit.intercept * self.unit)
        else:  # no one float is large enough
            in_units = weighted_sum(builder, terms, fit.coefficients.tolist(), fit.intercept)
            total = builder("*", self.unit, in_units)
        if self.name == SQUARE:
            return builder("*", self.sign, builder("safe-sqrt", total))
        return total if self.name == SUM else builder(builder.divide, 1.0, total)

    def _product(self, terms: Sequence[Program], powers: list[float], tolerance: float) -> Program:
        dataset, builder = self.dataset, self.dataset.builder
        if not np.isfinite(2 * np.array(powers)).all():
            raise Inexpressible
        above, below, exponent, weights = list[Program](), list[Program](), [], []
        for term, power in zip(terms, powers, strict=True):
            halves = round(2 * power)
            if term.op is not dataset.logarithm and built_in_name(term.op) != "safe-log":
                exponent.append(term)
                weights.append(power)
            elif abs(power - halves / 2) > tolerance or abs(halves) > 16:
                exponent.append(
                    builder("safe-log" if "safe-log" in builder else "log", term.args[0])
                )
                weights.append(power)
            else:
                side, (wholes, half) = above if halves > 0 else below, divmod(abs(halves), 2)
                side += [builder.power(term.args[0], wholes)] if wholes else []
                side += (
                    [builder("safe-sqrt" if "safe-sqrt" in builder else "sqrt", term.args[0])]
                    if half
                    else []
                )
        if exponent:  # centred, so that it neither overflows nor vanishes
            mean = float(np.array(weights) @ dataset.tuner.values(exponent) @ dataset.shares)
            above.append(
                builder(
                    "exp",
                    weighted_sum(builder, exponent, weights, -mean if abs(mean) > 50 else 0.0),
                )
            )
        result = builder.program(1.0)
        for factor in above:
            result = builder("*", result, factor)
        for factor in below:
            result = builder(builder.divide, result, factor)
        values = dataset.tuner.values([result])[0]
        largest = float(np.abs(values).max())
        if not 0 < largest < np.inf:
            raise Inexpressible
        values = values / largest
        scale = (
            (values * dataset.data.targets) @ dataset.shares / ((values * values) @ dataset.shares)
        )
        return builder("*", float(scale) / largest, result)


def weighted_sum(
    builder: Builder, terms: Sequence[Program], coefficients: Sequence[float], level: float
) -> Program:
    total = builder.program(level)
    for term, coefficient in zip(terms, coefficients, strict=True):
        total = builder("+", total, builder("*", coefficient, term))
    return total
