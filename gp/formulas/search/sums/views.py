"""Ways of seeing the target as a sum of terms: itself, its logarithm, its square or its inverse.

In the logarithm's view a term `(safe-log f)` is a factor f to some power, and any other term is an
exponential factor. There every variable's own logarithm is always a term, so the search is left
only what a product of powers doesn't explain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gp.fitness.constants import spread
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset, weighted_sum
from gp.formulas.algebra.projection import Projection
from gp.formulas.algebra.simplify import Inexpressible
from gp.programs.declarations import built_in_name
from gp.programs.program import Program, call

SUM, PRODUCT, SQUARE, INVERSE = VIEWS = "sum", "product", "square", "inverse"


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
            and len(dataset.variables) <= tuning.MOST_FACTORS,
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
        if math.isinf(float(scale) / largest):  # no one float is large enough
            return builder("*", float(scale), builder("*", 1 / largest, result))
        return builder("*", float(scale) / largest, result)


def views_of(dataset: Dataset) -> dict[str, View]:
    return {name: View(name, dataset) for name in VIEWS}
