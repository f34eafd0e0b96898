"""Simplification: constants folded, like terms gathered, factors cancelled.

A program becomes a sum of products of powers. `(% a b)` is `a` times a pseudo-inverse of `b` that is
0 at 0. That obeys the laws of powers but one: `b` over `b` is not 1 unless `b` is known not to be 0.
Values are taken to be finite, and rounding may change. Products of sums are not multiplied out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from gp.evaluation.arrays import ARRAYS
from gp.evaluation.intervals import POLE, Interval
from gp.evaluation.operations import BUILT_INS
from gp.programs.declarations import built_in_name
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Primitive, Program, call
from gp.programs.types import NUMBER
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.equality import equal_key

# A product is its factors, each a program's number with a power. Power 0 is the factor over itself.
Product: TypeAlias = tuple[tuple[int, int], ...]
Sum: TypeAlias = dict[Product, float]


class Inexpressible(Exception):
    """The primitives on offer can't say this."""


class Builder:
    """Builds programs from those built-in primitives that a set offers, whatever their names."""

    def __init__(self, primitives: PrimitiveSet, extra: tuple[Primitive, ...] = ()) -> None:
        self.primitives = primitives
        self.ops: dict[str, Primitive] = {}
        for primitive in (*extra, *primitives.all[: primitives.offered]):
            name = built_in_name(primitive)
            arity = 2 if name in ("+", "-", "*", "%", "/") else 1
            if name and primitive.operands == (NUMBER,) * arity:
                self.ops[name] = primitive

    def __contains__(self, name: str) -> bool:
        return name in self.ops

    def __call__(self, name: str, *operands: Program | float) -> Program:
        if name not in self.ops:
            raise Inexpressible(name)
        return call(self.ops[name], (*[self.program(operand) for operand in operands],))

    def program(self, value: Program | float) -> Program:
        return value if isinstance(value, Program) else self.primitives.constant(float(value))

    @property
    def divide(self) -> str:
        return "%" if "%" in self.ops else "/"

    def power(self, base: Program, count: int) -> Program:
        if count == 1:
            return base
        if count % 2 or "square" not in self.ops:
            return self("*", self.power(base, count - 1), base)
        return self("square", self.power(base, count // 2))


def simplify(
    program: Program, builder: Builder, bounds: Callable[[Program], Interval] | None = None
) -> Program:
    """An equal program that is no larger. With `bounds`, equal wherever they hold."""
    options = []
    for factoring in (False, True):
        simplifier = _Simplifier(builder, bounds or (lambda _: POLE), factoring)
        with suppress(Inexpressible, OverflowError, ZeroDivisionError):
            options.append(simplifier.tidy(simplifier.sum(program)))
    return min([*options, program], key=lambda option: option.size)


class _Simplifier:
    def __init__(
        self, builder: Builder, bounds: Callable[[Program], Interval], factoring: bool
    ) -> None:
        self.factoring = factoring
        self.builder = builder
        self.bounds = bounds
        self.numbers: dict[Hashable, int] = {}
        self.numbered: dict[Program, int] = {}
        self.atoms: dict[int, Program] = {}

    def number(self, node: Program) -> int:
        """The same for equal programs, and otherwise in order of first sight."""
        if node not in self.numbered:
            key = (
                equal_key(node.value)
                if node.op.kind == "constant"
                else (node.op, *map(self.number, node.args))
            )
            self.numbered[node] = self.numbers.setdefault(key, len(self.numbers))
        return self.numbered[node]

    def atom(self, program: Program) -> Sum:
        row = self.number(program)
        self.atoms.setdefault(row, program)
        return {((row, 1),): 1.0}

    def sum(self, node: Program) -> Sum:
        if not node.args:
            if is_number(node.value):
                return {(): inexact(node.value)} if node.value else {}
            return self.atom(node)
        name = built_in_name(node.op)
        if node.op.result != NUMBER or set(node.op.operands) != {NUMBER}:
            return self.atom(call(node.op, (*[self.part(arg) for arg in node.args],)))
        first, *rest = [self.sum(arg) for arg in node.args]
        if name == "-" and not rest:
            return _scaled(first, -1.0)
        if name == "square":
            return self.multiply(first, first)
        if name in ("+", "-", "*", "%") and rest:
            for other in rest:
                if name in "+-":
                    first = _added(first, _scaled(other, 1.0 if name == "+" else -1.0))
                else:
                    first = self.multiply(first, other if name == "*" else self.inverse(other))
            return first
        operands = [self.tidy(operand) for operand in (first, *rest)]
        if name in ("abs", "cos", "safe-log", "safe-sqrt"):  # which don't see a sign
            operands = [
                min(operands[0], self.tidy(_scaled(first, -1.0)), key=lambda option: option.size)
            ]
        if operation := BUILT_INS.get((name, len(operands))):
            if all(is_number(operand.value) for operand in operands):
                with np.errstate(all="ignore"):
                    value = float(
                        ARRAYS[operation.name](*[np.float64(operand.value) for operand in operands])
                    )
                if math.isfinite(value):
                    return {(): value} if value else {}
            inner = built_in_name(operands[0].op)
            if name in ("safe-log", "log") and inner == "exp":
                return self.sum(operands[0].args[0])
            undone = (name, inner) in (("exp", "safe-log"), ("safe-sqrt", "square"))
            if undone and self.bounds(operands[0].args[0])[0] > 0:
                return self.sum(operands[0].args[0])
        return self.atom(call(node.op, tuple(operands)))

    def part(self, node: Program) -> Program:
        return self.tidy(self.sum(node)) if node.op.result == NUMBER else node

    def tidy(self, terms: Sum) -> Program:
        """As a sum, or with what its terms share taken out, whichever is smaller."""
        options = [self.build(terms)]
        if self.factoring and len(terms) > 1:
            options.append(self.product(*self.single(terms)))
        return min(options, key=lambda option: option.size)

    def nonzero(self, row: int) -> bool:
        low, high = self.bounds(self.atoms[row])
        return low > 0 or high < 0

    def single(self, terms: Sum) -> tuple[Product, float]:
        """As one product: a sum of several becomes a factor, beside those that they share."""
        if len(terms) == 1:
            return next(iter(terms.items()))
        shared, scale = {}, 1.0
        if self.factoring:
            powers = [dict(product) for product in terms]
            for row in {row for product in powers for row in product}:
                least = min(product.get(row, 0) for product in powers)
                if least and self.nonzero(row):
                    shared[row] = least
            sizes = {abs(coefficient) for coefficient in terms.values()}
            scale = sizes.pop() if len(sizes) == 1 else 1.0
            inner: Sum = {}
            for product, coefficient in zip(powers, terms.values(), strict=True):
                left = {row: product.get(row, 0) - least for row, least in shared.items()}
                kept = [
                    (row, power)
                    for row, power in (product | left).items()
                    if power or row not in left
                ]
                inner = _added(inner, {tuple(sorted(kept)): coefficient / scale})
            terms = inner
        [[(row, _)]] = self.atom(self.build(terms))
        return tuple(sorted((shared | {row: shared.get(row, 0) + 1}).items())), scale

    def inverse(self, terms: Sum) -> Sum:
        if not terms:
            return {}
        product, coefficient = self.single(terms)
        return {tuple((row, -power) for row, power in product): 1 / coefficient}

    def multiply(self, a: Sum, b: Sum) -> Sum:
        if not a or not b:
            return {}
        for constant, other in ((a, b), (b, a)):
            if list(constant) == [()]:
                spread, kept = (
                    _scaled(other, constant[()]),
                    _scaled(dict([self.single(other)]), constant[()]),
                )
                return (
                    spread
                    if len(other) == 1 or self.build(spread).size <= self.build(kept).size
                    else kept
                )
        (left, one), (right, two) = self.single(a), self.single(b)
        powers = dict(left)
        for row, power in right:
            powers[row] = powers.get(row, 0) + power
        result: Sum = {(): 1.0}
        for row, power in list(powers.items()):
            factor = self.atoms[row]
            squared_root = power == 2 and built_in_name(factor.op) == "safe-sqrt"
            if power == 0 and self.nonzero(row):
                del powers[row]
            elif squared_root and self.bounds(factor.args[0])[0] >= 0:
                del powers[row]
                result = self.multiply(result, self.sum(factor.args[0]))
        product = {tuple(sorted(powers.items())): one * two}
        return product if result == {(): 1.0} else self.multiply(product, result)

    def product(self, product: Product, coefficient: float) -> Program:
        builder = self.builder
        if not math.isfinite(coefficient):
            raise OverflowError
        above: list[Program] = []
        below: list[Program] = []
        for row, power in product:
            factor = self.atoms[row]
            if (
                coefficient < 0
                and power % 2
                and built_in_name(factor.op) == "-"
                and len(factor.args) == 2
            ):
                coefficient, factor = -coefficient, call(factor.op, factor.args[::-1])
            if power >= 0:
                above.append(builder.power(factor, max(power, 1)))
            if power <= 0:
                below.append(builder.power(factor, max(-power, 1)))
        if coefficient != 1:
            above.insert(0, builder.program(coefficient))
        top = self.chain(above) if above else builder.program(1.0)
        return builder("%", top, self.chain(below)) if below else top

    def chain(self, factors: list[Program]) -> Program:
        roots = [factor for factor in factors if built_in_name(factor.op) == "safe-sqrt"]
        if len(roots) > 1:
            merged = call(roots[0].op, (self.chain([root.args[0] for root in roots]),))
            factors = [*[factor for factor in factors if factor not in roots], merged]
        result = factors[0]
        for factor in factors[1:]:
            result = self.builder("*", result, factor)
        return result

    def build(self, terms: Sum) -> Program:
        """A positive term goes first, so that no -1 is needed, and the constant last."""
        ordered = sorted(terms.items(), key=lambda term: not term[0])
        if not ordered:
            return self.builder.program(0.0)
        lead = next((at for at, (_, coefficient) in enumerate(ordered) if coefficient > 0), 0)
        if ordered[0][1] != -1:
            lead = lead if ordered[lead][0] else 0
        result = self.product(*ordered.pop(lead))
        for product, coefficient in ordered:
            minus = coefficient < 0 and "-" in self.builder
            term = self.product(product, -coefficient if minus else coefficient)
            result = self.builder("-" if minus else "+", result, term)
        return result


def _scaled(terms: Sum, factor: float) -> Sum:
    return {product: coefficient * factor for product, coefficient in terms.items()}


def _added(a: Sum, b: Sum) -> Sum:
    total = dict(a)
    for product, coefficient in b.items():
        total[product] = total.get(product, 0.0) + coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}
