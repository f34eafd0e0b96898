"""Simplification: constants folded, like terms gathered, factors cancelled.

A program becomes a sum of products of powers. `(% a b)` is `a` times a pseudo-inverse of `b` that is
0 at 0. That obeys the laws of powers but one: `b` over `b` is not 1 unless `b` is known not to be 0.
Values are taken to be finite, and rounding may change. Products of sums are not multiplied out.

Only a factor that is known not to be negative gets a power that isn't whole, or is written with
`expt`: fitting moves every constant, and would move that exponent to a fraction.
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
Product: TypeAlias = tuple[tuple[int, float], ...]
Sum: TypeAlias = dict[Product, float]

ROOTS, LOGARITHMS = ("safe-sqrt", "sqrt"), ("safe-log", "log")
LONGEST_CHAIN = 16  # the highest power that is taken from an exponent to be multiplied out
LARGEST_SHIFT = 50.0  # a larger constant in an exponent is what keeps `exp` from overflowing


class Inexpressible(Exception):
    """The primitives on offer can't say this."""


class Builder:
    """Builds programs from those built-in primitives that a set offers, whatever their names."""

    def __init__(self, primitives: PrimitiveSet, extra: tuple[Primitive, ...] = ()) -> None:
        self.primitives = primitives
        self.ops: dict[str, Primitive] = {}
        for primitive in (*extra, *primitives.all[: primitives.offered]):
            name = built_in_name(primitive)
            arity = 2 if name in ("+", "-", "*", "%", "/", "expt") else 1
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

    @property
    def root(self) -> str:
        return "safe-sqrt" if "safe-sqrt" in self.ops else "sqrt"

    def power(self, base: Program, count: int) -> Program:
        """By multiplying, which suits a base of either sign and adds no constant."""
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
        self.ranges: dict[int, Interval] = {}
        self.exponents: dict[int, Sum] = {}  # of the atoms that are calls of `exp`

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

    def row(self, program: Program) -> int:
        row = self.number(program)
        self.atoms.setdefault(row, program)
        return row

    def atom(self, program: Program) -> Sum:
        return {((self.row(program), 1),): 1.0}

    def range(self, row: int) -> Interval:
        if row not in self.ranges:
            self.ranges[row] = self.bounds(self.atoms[row])
        return self.ranges[row]

    def nonzero(self, row: int) -> bool:
        low, high = self.range(row)
        return low > 0 or high < 0

    def never_negative(self, row: int) -> bool:
        return self.range(row)[0] >= 0

    def sum(self, node: Program) -> Sum:
        if not node.args:
            if is_number(node.value):
                return {(): inexact(node.value)} if node.value else {}
            return self.atom(node)
        name = built_in_name(node.op)
        if node.op.result != NUMBER or set(node.op.operands) != {NUMBER}:
            return self.atom(call(node.op, (*[self.part(arg) for arg in node.args],)))
        if name in LOGARITHMS and [built_in_name(arg.op) for arg in node.args] == ["exp"]:
            return self.sum(node.args[0].args[0])  # before the exponential is taken apart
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
            opposite = _scaled(first, -1.0)
            if (shorter := self.tidy(opposite)).size < operands[0].size:
                first, operands = opposite, [shorter]
        if operation := BUILT_INS.get((name, len(operands))):
            if all(is_number(operand.value) for operand in operands):
                with np.errstate(all="ignore"):
                    value = float(
                        ARRAYS[operation.name](*[np.float64(operand.value) for operand in operands])
                    )
                if math.isfinite(value):
                    return {(): value} if value else {}
            if name in LOGARITHMS and built_in_name(operands[0].op) == "exp":
                return self.sum(operands[0].args[0])
            if name == "exp":
                return self.exponential(node.op, first, operands[0])
            if name in ROOTS and (root := self.raised(first, operands[0], 0.5)):
                return root
            if name == "expt" and is_number(operands[1].value):
                power = self.raised(first, operands[0], inexact(operands[1].value))
                if power:
                    return power
        return self.atom(call(node.op, tuple(operands)))

    def can_write(self, power: float) -> bool:
        if "expt" in self.builder:
            return math.isfinite(power)
        step = 0.5 if self.builder.root in self.builder else 1
        return abs(power) <= LONGEST_CHAIN and power % step == 0

    def raised(self, terms: Sum, base: Program, power: float) -> Sum | None:
        """`terms`, which `base` spells, to a power. None if the laws of powers may not hold."""
        if power == 0:
            return {(): 1.0}
        if power in (1, -1) or (power in (2, -2) and "square" in self.builder):
            whole = terms if abs(power) == 1 else self.multiply(terms, terms)
            return whole if power > 0 else self.inverse(whole)
        if len(terms) == 1:
            [(product, coefficient)] = terms.items()
            if coefficient > 0 and all(
                self.never_negative(row) and self.can_write(own * power) for row, own in product
            ):
                scale = math.pow(coefficient, power)
                powers = {row: own * power for row, own in product}
                return self.gathered(powers, scale) if scale else None
        row = self.row(base)
        if base.args and self.never_negative(row) and self.can_write(power):
            return {((row, power),): 1.0}
        return None

    def exponential(self, exp: Primitive, terms: Sum, exponent: Program) -> Sum:
        """exp(p log x + y + c) is e^c x^p exp(y). `exponent` spells `terms`."""
        result: Sum = {(): 1.0}
        rest: Sum = {}
        for product, coefficient in terms.items():
            if power := self.power_in_logarithm(product, coefficient):
                result = self.multiply(result, power)
            else:
                rest[product] = coefficient
        if len(rest) < len(terms):
            exponent = self.tidy(rest)
        if 0 < abs(shift := rest.get((), 0.0)) <= LARGEST_SHIFT:
            varying = {product: coefficient for product, coefficient in rest.items() if product}
            shorter = self.tidy(varying)
            if not varying or shorter.size < exponent.size:  # unlike -1 * x, from 1 - x
                result, rest, exponent = _scaled(result, math.exp(shift)), varying, shorter
        if not rest:
            return result
        factor = call(exp, (exponent,))
        self.exponents[self.row(factor)] = rest
        return self.multiply(result, self.atom(factor))

    def power_in_logarithm(self, product: Product, coefficient: float) -> Sum | None:
        """x^p, if the term is p log x."""
        if len(product) != 1 or product[0][1] != 1:
            return None
        logarithm = self.atoms[product[0][0]]
        if built_in_name(logarithm.op) not in LOGARITHMS or len(logarithm.args) != 1:
            return None
        [base] = logarithm.args
        return self.raised(self.sum(base), base, coefficient) if self.bounds(base)[0] > 0 else None

    def part(self, node: Program) -> Program:
        return self.tidy(self.sum(node)) if node.op.result == NUMBER else node

    def tidy(self, terms: Sum) -> Program:
        """As a sum, or with what its terms share taken out, whichever is smaller."""
        options = [self.build(terms)]
        if self.factoring and len(terms) > 1:
            options.append(self.product(*self.single(terms)))
        return min(options, key=lambda option: option.size)

    def single(self, terms: Sum) -> tuple[Product, float]:
        """As one product: a sum of several becomes a factor, beside those that they share."""
        if len(terms) == 1:
            return next(iter(terms.items()))
        shared: dict[int, float] = {}
        scale = 1.0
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
        row = self.row(self.build(terms))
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
        return self.gathered(powers, one * two)

    def gathered(self, powers: dict[int, float], coefficient: float) -> Sum:
        """The product, without the factors that cancel."""
        kept = sorted(
            (row, power) for row, power in powers.items() if power or not self.nonzero(row)
        )
        if len(kept) == 1 and kept[0][1] == 1:
            factor = self.atoms[kept[0][0]]
            if built_in_name(factor.op) in (
                "+",
                "-",
            ):  # as from a root squared: its terms are free again
                return self.multiply({(): coefficient}, self.sum(factor))
        return {tuple(kept): coefficient}

    def product(self, product: Product, coefficient: float) -> Program:
        """With its exponentials joined into one, unless that is larger."""
        if not math.isfinite(coefficient):
            raise OverflowError
        apart = self.quotient(product, coefficient)
        exponentials = [(row, power) for row, power in product if row in self.exponents]
        if [power for _, power in exponentials] in ([], [1]):
            return apart
        exponent: Sum = {}
        for row, power in exponentials:
            exponent = _added(exponent, _scaled(self.exponents[row], power))
        factors = [factor for factor in product if factor not in exponentials]
        if exponent:
            exp = self.atoms[exponentials[0][0]].op
            factors.append((self.row(call(exp, (self.tidy(exponent),))), 1))
        joined = self.quotient(tuple(factors), coefficient)
        return joined if joined.size <= apart.size else apart

    def quotient(self, product: Product, coefficient: float) -> Program:
        builder = self.builder
        above: list[Program] = []
        below: list[Program] = []
        for row, power in self.grouped(product):
            factor = self.atoms[row]
            if self.takes_expt(row, power):
                alone = coefficient == 1 and len(product) == 1
                if power > 0 or (self.nonzero(row) and (power % 1 or alone)):
                    above.append(builder("expt", factor, power))
                else:
                    below.append(builder("expt", factor, -power))
                continue
            if (
                coefficient < 0
                and power % 2 == 1
                and built_in_name(factor.op) == "-"
                and len(factor.args) == 2
            ):
                coefficient, factor = -coefficient, call(factor.op, factor.args[::-1])
            if power >= 0:
                above += self.multiplied_out(factor, power or 1)
            if power <= 0:
                below += self.multiplied_out(factor, -power or 1)
        if coefficient != 1:
            above.insert(0, builder.program(coefficient))
        top = self.chain(above) if above else builder.program(1.0)
        return builder("%", top, self.chain(below)) if below else top

    def grouped(self, product: Product) -> Product:
        """With x^p y^p / z^p as (x y / z)^p, for each p that takes a root or an `expt`."""
        groups: dict[float, list[tuple[int, float]]] = {}
        for row, power in product:
            if power % 1 or self.takes_expt(row, power):
                groups.setdefault(abs(power), []).append((row, power))
        for group in groups.values():
            if len(group) > 1:
                power = max(power for _, power in group)
                base = self.quotient(tuple((row, own / power) for row, own in group), 1.0)
                row = self.row(base)
                self.ranges.setdefault(row, (0.0, math.inf))  # as its factors aren't negative
                product = (*[factor for factor in product if factor not in group], (row, power))
        return product

    def takes_expt(self, row: int, power: float) -> bool:
        """Whether it may, and no plainer function will do."""
        builder, size = self.builder, abs(power)
        if size in (0, 1) or "expt" not in builder:
            return False
        if (size == 2 and "square" in builder) or (size == 0.5 and builder.root in builder):
            return False
        return self.never_negative(row)

    def multiplied_out(self, factor: Program, power: float) -> list[Program]:
        """The factors of a positive power that is whole, or has a half."""
        whole, part = divmod(power, 1)
        if part not in (0, 0.5):
            raise Inexpressible("expt")
        factors = [self.builder.power(factor, int(whole))] if whole else []
        return [*factors, self.builder(self.builder.root, factor)] if part else factors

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
