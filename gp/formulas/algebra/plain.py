"""The last pass over a finished formula: the same values, in the order and words a person would use.

It changes no constant but for its sign, and adds no node. What comes out may use `/`, `log`, `sqrt`
and exact exponents, which the search's primitives lack, so it is for a model and not for more search.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gp.evaluation.algebras import INTERVALS, Calculator
from gp.evaluation.intervals import Interval
from gp.formulas.algebra.dataset import Dataset
from gp.programs.declarations import built_in_name
from gp.programs.program import Primitive, Program, call, leaf, nodes
from gp.programs.types import NUMBER
from sexpr.syntax.registry import BUILTINS
from sexpr.values.arithmetic import is_number
from sexpr.values.context import deep_recursion
from sexpr.values.data import Symbol, Value
from sexpr.values.equality import equal

# A root or a logarithm loses its protection only if it is safe this far beyond the data: by so many
# times each input's range, but toward zero only to this share of the distance.
WIDENING, TOWARD_ZERO = 1.0, 0.1
LARGEST_WHOLE_POWER = 100

_CONSTANT = Primitive(None, kind="constant")


class _Term(NamedTuple):
    is_negative: bool
    size: Program


class _Power(NamedTuple):
    base: Program
    exponent: int


def _widened(bounds: Interval) -> Interval:
    low, high = bounds
    extra = WIDENING * (high - low)
    return (
        max(low - extra, TOWARD_ZERO * low) if low >= 0 else low - extra,
        min(high + extra, TOWARD_ZERO * high) if high <= 0 else high + extra,
    )


def _number(value: float) -> Program:
    return leaf(_CONSTANT, value)


def _built_in(name: str, *operands: Program) -> Program:
    primitive = Primitive(Symbol(name), (NUMBER,) * len(operands), binding=BUILTINS[name])
    return call(primitive, operands)


def _shape(node: Program) -> tuple[str, int]:
    return built_in_name(node.op), len(node.args)


def _as_power(node: Program) -> _Power:
    """As a positive whole power of something, if only the first."""
    if _shape(node) == ("square", 1):
        return _Power(node.args[0], 2)
    if _shape(node) == ("expt", 2) and type(count := node.args[1].value) is int and count > 0:
        return _Power(node.args[0], count)
    return _Power(node, 1)


def _rank(factor: Program) -> int:
    """Numbers come first in a product, then variables and their powers, and then the rest."""
    if is_number(factor.value):
        return 0
    base = factor.args[0] if built_in_name(factor.op) in ("square", "expt") else factor
    return 1 if base.op.kind == "variable" else 2


def _chain(factors: list[Program]) -> Program:
    result, *rest = factors or [_number(1.0)]
    for factor in rest:
        result = _built_in("*", result, factor)
    return result


class _Rewriter:
    """`plain` takes the search's programs. The other methods take and give plain ones."""

    def __init__(self, program: Program, dataset: Dataset, taken: Collection[str]) -> None:
        ranges, builder = dataset.ranges, dataset.builder
        wide = {name: _widened(span) for name, span in ranges.inputs.items()}
        self.wide = Calculator(ranges.routines, INTERVALS, wide)
        shadowed = {*taken, *[name.name for name in dataset.primitives.variables]}
        offered = {name for name in ("-", "expt", "square") if name in builder}
        self.usable = {"/", "log", "sqrt", *offered} - shadowed
        # A quotient fails only at the very pole, so the data's own ranges are enough: u / (u - f) is
        # plain however near f is. One sign can't mean two things, so all lose protection or none.
        bounds = dataset.poles.within.value
        divisors = [bounds(n.args[1]) for n in nodes(program) if _shape(n) == ("%", 2)]
        idle = all(low > 0 or high < 0 for low, high in divisors)
        self.division = "/" if not divisors or (idle and "/" in self.usable) else "%"

    def plain(self, node: Program) -> Program:
        if not node.args:
            return node
        if _shape(node) in (("+", 2), ("-", 2)) and "-" in self.usable:
            return self.sum(list(self.terms(node, False)))
        operands = [self.plain(arg) for arg in node.args]
        match built_in_name(node.op), operands:
            case "*", [_, _]:
                return self.product(call(node.op, tuple(operands)))
            case "%", [_, _] if self.division == "/":
                return self.product(_built_in("/", *operands))
            case name, [_, _] if name == self.division:
                return self.product(call(node.op, tuple(operands)))
            case "abs" | "safe-sqrt" | "safe-log", [x]:
                return self.unprotected(node, x)
            case "square", [x]:
                return self.power(self.unsigned(x), 2) or call(node.op, (x,))
            case "cos", [x]:
                return call(node.op, (self.unsigned(x),))
            case "expt", [x, y] if type(y.value) is float and y.value.is_integer():
                if abs(y.value) <= LARGEST_WHOLE_POWER:
                    count = int(y.value)
                    power = self.power(x, count) if count > 0 else None
                    return power or call(node.op, (x, _number(count)))
        return call(node.op, tuple(operands))

    def unprotected(self, node: Program, operand: Program) -> Program:
        """`node` takes the size of what is now `operand`, which is idle if that keeps one sign."""
        name = built_in_name(node.op)
        low, high = self.wide.value(node.args[0])
        size = operand
        if high <= 0 and (opposite := self.negated(operand)):
            low, size = -high, opposite
        if name == "abs" and low >= 0:
            return size
        if name == "safe-sqrt" and low >= 0 and "sqrt" in self.usable:
            return _built_in("sqrt", size)
        if name == "safe-log" and low > 0 and "log" in self.usable:
            return _built_in("log", size)
        return call(node.op, (operand,))

    def negated(self, node: Program) -> Program | None:
        """Its negative, if that takes no more nodes."""
        if is_number(node.value):
            return _number(-node.value)
        if _shape(node) == ("-", 1):
            return node.args[0]
        if _shape(node) == ("-", 2):
            return call(node.op, node.args[::-1])
        if _shape(node) in (("*", 2), ("/", 2), ("%", 2)):
            first = self.negated(node.args[0])
            return call(node.op, (first, node.args[1])) if first else None
        return None

    def signed(self, node: Program) -> _Term:
        """With the minus sign taken off, if it is written with one in front."""
        first = node
        while _shape(first) in (("*", 2), ("/", 2), ("%", 2)):
            first = first.args[0]
        if _shape(first) == ("-", 1) or (is_number(first.value) and first.value < 0):
            size = self.negated(node)
            assert size is not None
            return _Term(True, size)
        return _Term(False, node)

    def unsigned(self, node: Program) -> Program:
        """For a function that doesn't see the sign: x - 5, rather than 5 - x."""
        if _shape(node) == ("-", 2) and is_number(node.args[0].value):
            return call(node.op, node.args[::-1])
        return self.signed(node).size

    def terms(self, node: Program, is_negative: bool) -> Iterator[_Term]:
        """Of one of the search's programs, each made plain."""
        waiting = [(node, is_negative)]
        while waiting:
            node, is_negative = waiting.pop()
            if _shape(node) in (("+", 2), ("-", 2)):
                subtracts = built_in_name(node.op) == "-"
                waiting += [(node.args[1], is_negative != subtracts), (node.args[0], is_negative)]
            else:
                term = self.signed(self.plain(node))
                yield _Term(term.is_negative != is_negative, term.size)

    def sum(self, terms: list[_Term]) -> Program:
        """A positive term goes first, if there is one."""
        lead = terms.pop(next((at for at, term in enumerate(terms) if not term.is_negative), 0))
        result = lead.size
        if lead.is_negative:
            result = self.negated(result) or _built_in("-", result)
        for is_negative, size in terms:
            result = _built_in("-" if is_negative else "+", result, size)
        return result

    def power(self, node: Program, count: int) -> Program | None:
        base, own = _as_power(node)
        count *= own
        if count == 1:
            return base
        if count == 2 and "square" in self.usable:
            return _built_in("square", base)
        return _built_in("expt", base, _number(count)) if "expt" in self.usable else None

    def factors(self, node: Program) -> list[Program]:
        if _shape(node) != ("*", 2):
            return [node]
        return [*self.factors(node.args[0]), *self.factors(node.args[1])]

    def gathered(self, factors: list[Program]) -> list[Program]:
        """In order, with the powers of one base joined."""
        kept: list[Program] = []
        for factor in factors:
            base, count = _as_power(factor)
            for at, other in enumerate(kept):
                known = _as_power(other)
                same = not is_number(base.value) and equal(known.base.datum, base.datum)
                if same and (joined := self.power(base, known.exponent + count)):
                    kept[at] = joined
                    break
            else:
                kept.append(factor)
        return sorted(kept, key=_rank)

    def product(self, node: Program) -> Program:
        """As one numerator over at most one denominator."""
        above: list[Program] = []
        below: list[Program] = []
        divide, waiting, is_negative = node.op, [node], False
        while waiting:
            part = waiting.pop()
            if _shape(part) == ("*", 2):
                waiting += reversed(part.args)
            elif _shape(part) == (self.division, 2):
                divide = part.op
                waiting.append(part.args[0])
                below += self.factors(part.args[1])
            elif _shape(part) == ("-", 1):
                is_negative = not is_negative
                waiting.append(part.args[0])
            elif part.value == -1 and "-" in self.usable:
                is_negative = not is_negative
            elif part.value != 1:
                above.append(part)
        if sum(is_number(factor.value) for factor in above) > 1:  # together they might overflow
            return node
        for factor in list(below):
            if _shape(factor) == ("exp", 1) and (exponent := self.negated(factor.args[0])):
                below.remove(factor)
                above.append(call(factor.op, (exponent,)))
        top = _chain(self.gathered(above))
        result = call(divide, (top, _chain(self.gathered(below)))) if below else top
        return (self.negated(result) or _built_in("-", result)) if is_negative else result


@deep_recursion()
def plainly(program: Program, dataset: Dataset, taken: Collection[str] = ()) -> Value:
    """`program` as a model should hold it. `taken` has the names that the user's definitions bind."""
    plain = _Rewriter(program, dataset, taken).plain(program)
    return (plain if plain.size <= program.size else program).datum
