"""A formula as a sum of terms in which no constant is redundant.

A mutation may give `a * (b * x + c)` or `a * exp(x + b)`. Scales and offsets move outward here until
they meet, so that each shape has one spelling, and pays only for the constants that it needs. Values
are kept wherever divisors are not zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from gp.formulas.algebra.dataset import Dataset
from gp.programs.declarations import built_in_name
from gp.programs.program import Primitive, Program, call, leaf

MOST_REMEMBERED = 10_000
LARGEST_EXPONENT = 200.0  # of a factor that is taken out of `exp`


class Term(NamedTuple):
    scale: float  # if it is exactly 1 or -1, the term has no constant of its own
    above: tuple[Program, ...] = ()
    below: tuple[Program, ...] = ()


def _rank(factor: Program) -> tuple[int, int]:
    return factor.size, factor.op.code


def _order(term: Term) -> tuple[bool, list[tuple[int, int]]]:
    return not (term.above or term.below), [*map(_rank, term.above + term.below)]


def _is_constant(terms: list[Term]) -> bool:
    return len(terms) == 1 and not (terms[0].above or terms[0].below)


class Shapes:
    """Its methods raise `ArithmeticError` or `ValueError` where a constant has no value."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.ops = dataset.builder.ops
        self.names = {op: built_in_name(op) for op in dataset.primitives.all}
        self.divide = self.ops.get(dataset.builder.divide)
        self.constant = dataset.builder.program(0.0).op
        self.one = leaf(self.constant, 1)  # exact, so that fitting leaves it alone
        self.known: dict[Program, list[Term]] = {}  # a child shares most subtrees with its parent

    def terms(self, node: Program) -> list[Term]:
        if not node.args:
            return [Term(1.0, (node,)) if node.op.kind == "variable" else Term(node.value)]
        if node not in self.known:
            if len(self.known) > MOST_REMEMBERED:
                self.known.clear()
            self.known[node] = self._gathered(node)
        return self.known[node]

    def _gathered(self, node: Program) -> list[Term]:
        name, operands = self.names.get(node.op), [self.terms(arg) for arg in node.args]
        match name, operands:
            case "+", [a, b]:
                return self._sum(a + b)
            case "-", [a, b]:
                return self._sum(a + [Term(-scale, above, below) for scale, above, below in b])
            case "*", [a, b]:
                return [self._product(self.single(a), self.single(b))]
            case "%" | "/", [a, b]:
                return [self._product(self.single(a), self._inverse(self.single(b)))]
        if all(map(_is_constant, operands)):
            folded = call(node.op, (*[self.program(operand) for operand in operands],))
            return [Term(float(self.dataset.samples.value(folded)))]
        return self._applied(node.op, name, operands)

    def _applied(self, op: Primitive, name: str | None, operands: list[list[Term]]) -> list[Term]:
        """A function's call, with whatever constant can be taken out of it."""
        first, *others = operands
        outside = 1.0
        if name == "exp" and _is_constant(first[-1:]) and abs(first[-1].scale) < LARGEST_EXPONENT:
            outside, first = math.exp(first[-1].scale), first[:-1]
        elif name in ("square", "safe-sqrt", "sqrt", "expt", "safe-log", "log"):
            scale, above, below = self.single(first)
            signed = name in ("sqrt", "expt", "log")
            if above and all(map(_is_constant, others)) and (scale > 0 or not signed):
                first = [Term(1.0, above, below)]
                if name in ("safe-log", "log"):
                    logarithm = Term(1.0, (call(op, (self.program(first),)),))
                    return self._sum([logarithm, Term(math.log(abs(scale)))])
                power = others[0][0].scale if others else 2.0 if name == "square" else 0.5
                outside = abs(scale) ** power
        return [Term(outside, (call(op, (*map(self.program, [first, *others]),)),))]

    def _sum(self, terms: list[Term]) -> list[Term]:
        """In order, with the constant last."""
        varying = sorted([term for term in terms if term.above or term.below], key=_order)
        level = sum([term.scale for term in terms if not (term.above or term.below)])
        return [*varying, Term(level)] if level or not varying else varying

    def _product(self, a: Term, b: Term) -> Term:
        above, below = sorted(a.above + b.above, key=_rank), sorted(a.below + b.below, key=_rank)
        return Term(a.scale * b.scale, tuple(above), tuple(below))

    def _inverse(self, term: Term) -> Term:
        """Where a constant can change its sign instead, the factor stays above the line."""
        above, below = [*term.below], []
        for factor in term.above:
            name = self.names.get(factor.op)
            exponent = self.terms(factor.args[-1]) if name in ("exp", "expt") else []
            if exponent and all(abs(part.scale) != 1 for part in exponent):
                negated = self.program([part._replace(scale=-part.scale) for part in exponent])
                above.append(call(factor.op, (*factor.args[:-1], negated)))
            else:
                below.append(factor)
        return Term(1 / term.scale, tuple(above), tuple(below))

    def single(self, terms: list[Term]) -> Term:
        """A sum as a factor. One of its terms gives up its constant, unless one has none."""
        if len(terms) == 1:
            return terms[0]
        plain = any(abs(term.scale) == 1 and term.above for term in terms)
        unit = 1.0 if plain else next((term.scale for term in terms if term.above), 1.0)
        inner = [Term(scale / unit, above, below) for scale, above, below in terms]
        return Term(unit, (self.program(inner),))

    def multiplied_out(self, node: Program) -> list[Term]:
        """Its terms, none of which has a sum as a factor."""
        done, waiting = list[Term](), list(self.terms(node))
        while waiting:
            scale, above, below = term = waiting.pop()
            sums = [
                at for at, factor in enumerate(above) if self.names.get(factor.op) in ("+", "-")
            ]
            if not sums or len(waiting) + len(done) > node.size:
                done.append(term)
                continue
            rest = Term(scale, above[: sums[0]] + above[sums[0] + 1 :], below)
            waiting += [self._product(rest, part) for part in self.terms(above[sums[0]])]
        return self._sum(done)

    def _chain(self, factors: Sequence[Program]) -> Program:
        product = factors[0]
        for factor in factors[1:]:
            product = call(self.ops["*"], (product, factor))
        return product

    def _quotient(self, above: Sequence[Program], below: Sequence[Program]) -> Program:
        if not below:
            return self._chain(above)
        assert self.divide is not None
        return call(self.divide, (self._chain(above), self._chain(below)))

    def bare(self, term: Term) -> Program:
        """Without its scale."""
        return self._quotient(term.above or (self.one,), term.below)

    def _scaled(self, scale: float, term: Term) -> Program:
        if scale == 1 and term.above:
            return self._quotient(term.above, term.below)
        return self._quotient((leaf(self.constant, float(scale)), *term.above), term.below)

    def program(self, terms: Sequence[Term]) -> Program:
        if terms[0].scale == -1 and len(terms) > 1:  # c - x
            terms = terms[::-1]
        total = self._scaled(terms[0].scale, terms[0])
        for term in terms[1:]:
            if term.scale == -1 and "-" in self.ops:
                total = call(self.ops["-"], (total, self._scaled(1.0, term)))
            else:
                total = call(self.ops["+"], (total, self._scaled(term.scale, term)))
        return total

    def weighted(self, bare: Sequence[Program]) -> Program:
        """The sum of `bare` terms. Each has a coefficient of 1.0, before its other constants."""
        total, *others = [self._with_coefficient(term) for term in bare]
        for other in others:
            total = call(self.ops["+"], (total, other))
        return total

    def _with_coefficient(self, bare: Program) -> Program:
        if bare is self.one:
            return leaf(self.constant, 1.0)
        if bare.op is self.divide:
            return call(bare.op, (self._with_coefficient(bare.args[0]), bare.args[1]))
        return call(self.ops["*"], (leaf(self.constant, 1.0), bare))
