"""A model as a SymPy expression, which has its value wherever each step is real and finite.

No condition has a Piecewise inside it. SymPy would multiply those out and solve for where each
case holds, which takes exponential time and often fails.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy

from gp.evaluation.lowering import Routine, Step
from gp.evaluation.operations import OPERATIONS
from gp.evaluation.spellings import OPERANDS, as_function, mentions
from gp.formulas.models.model import Model
from gp.formulas.models.ratios import ratio_of
from sexpr.values.errors import SchemeError

# SymPy's printers recur, and write a shared part out each time.
DEEPEST, LARGEST, MOST_CASES = 60, 200_000, 256


def _absolute(x: Any) -> Any:
    """Evaluating it would take `x` apart into its real and imaginary parts."""
    return sympy.Abs(x, evaluate=bool(x.is_Atom))


def _is_zero(x: Any) -> Any:
    """1 or 0."""
    return 1 - sympy.sign(x, evaluate=False) ** 2


def _nonzero_size(x: Any) -> Any:
    """|x|, or 1 where that is 0."""
    return sympy.Max(_absolute(x), _is_zero(x), evaluate=False)


def _negation(test: Any) -> Any:
    """Evaluating it would turn "not a < b" into "a >= b", which differs where a is undefined."""
    return sympy.Not(test, evaluate=not test.args)


# What the operations' spellings may use.
_NAMES = {
    "sympy": sympy,
    "absolute": _absolute,
    "is_zero": _is_zero,
    "nonzero_size": _nonzero_size,
    "negation": _negation,
}
_PLAIN = {name: as_function(op.sympy, op.arity, _NAMES) for name, op in OPERATIONS.items()}
_GUARDED = {
    name: [OPERANDS.index(operand) for operand in op.guard.operands]
    for name, op in OPERATIONS.items()
    if op.guard
}
_WITHOUT_CASES = {
    name: as_function(op.guard.without_cases, op.arity, _NAMES)
    for name, op in OPERATIONS.items()
    if op.guard
}
_REPEATED = {
    name: [k for k, operand in enumerate(OPERANDS) if mentions(op.sympy, operand) > 1]
    for name, op in OPERATIONS.items()
    if op.kind == "arithmetic"
}
_CHAINS = {"+": "sum", "-": "sum", "*": "product"}  # SymPy flattens these


def _refusal(reason: str) -> SchemeError:
    return SchemeError("export", f"this model can't be translated to SymPy: {reason}")


def _constant(x: float) -> Any:
    if x.is_integer() and abs(x) < 1e15:
        return sympy.Integer(int(x))
    # The very double, with as many digits as it takes to print it.
    return sympy.Float(x, next(n for n in (15, 16, 17) if float(f"{x:.{n}g}") == x))


def _check(routine: Routine, protected: bool) -> None:
    names, depths, sizes = [""] * routine.arity, [0] * routine.arity, [1] * routine.arity
    for name, operands, value in routine.steps:
        seeks_nan = name == "=" and operands[0] == operands[1] and depths[operands[0]] > 0
        if seeks_nan or not math.isfinite(value):
            raise _refusal("it has or tests for an infinity or a NaN, and SymPy computes exactly")
        chain = _CHAINS.get(name, name)
        depth = max(
            [depths[k] + (names[k] != chain or name not in _CHAINS) for k in operands] or [0]
        )
        repeated = [operands[k] for k in _GUARDED.get(name, []) if protected]
        repeated += [operands[k] for k in _REPEATED.get(name, [])]
        names.append(chain)
        depths.append(depth)
        sizes.append(1 + sum(sizes[k] for k in [*operands, *repeated, *repeated]))
        if depth > DEEPEST or sizes[-1] > LARGEST:
            raise _refusal(f"written out, it is over {DEEPEST} deep or has over {LARGEST:,} nodes")


class _Translation:
    """Methods take a position in the routine."""

    def __init__(self, routine: Routine, symbols: Sequence[Any], protected: bool) -> None:
        _check(routine, protected)
        self.steps = [Step("input", ())] * routine.arity + list(routine.steps)
        self.symbols = symbols
        self.protected = protected
        # In the code that `lambdify` writes, a variable of that name would hide π.
        self.with_pi = sympy.Symbol("pi") not in symbols

    def leaf(self, position: int) -> Any:
        step = self.steps[position]
        return self.symbols[position] if step.operation == "input" else _constant(step.value)

    def terms(self, position: int) -> list[tuple[int, int]]:
        """The signs and positions in a + b - c ..., as adding them singly takes quadratic time."""
        terms = []
        while (step := self.steps[position]).operation in ("+", "-"):
            position, last = step.operands
            terms.append((1 if step.operation == "+" else -1, last))
        return [(1, position), *reversed(terms)]

    def number(self, position: int) -> Any:
        name, operands, constant = self.steps[position]
        # Not in `cases`: a test must turn at the very double.
        if name == "constant" and (ratio := ratio_of(constant, self.with_pi)):
            return sympy.Rational(ratio.numerator, ratio.denominator) * sympy.pi**ratio.pi
        if not operands:
            return self.leaf(position)
        if name in ("+", "-"):
            return sympy.Add(*[sign * self.number(k) for sign, k in self.terms(position)])
        if name == "select":
            test, yes, no = operands
            while self.steps[test].operation == "not":  # Piecewise would evaluate the negation
                [test], yes, no = self.steps[test].operands, no, yes
            return sympy.Piecewise((self.number(yes), self.test(test)), (self.number(no), True))
        value = _PLAIN[name](*[self.number(k) for k in operands])
        if not self.protected or name not in _GUARDED:
            return value
        zeros = [self.holds(lambda x: sympy.Eq(x, 0), [operands[k]]) for k in _GUARDED[name]]
        return sympy.Piecewise((0, sympy.And(*zeros)), (value, True))

    def test(self, position: int) -> Any:
        name, operands, value = self.steps[position]
        if not operands:
            return sympy.true if value else sympy.false
        if OPERATIONS[name].kind == "comparison":
            return self.holds(_PLAIN[name], operands)
        return _PLAIN[name](*[self.test(k) for k in operands])

    def holds(self, relation: Callable[..., Any], operands: Sequence[int]) -> Any:
        return sympy.Or(*[when & relation(*xs) for when, xs in self.combinations(operands)])

    def cases(self, position: int) -> list[tuple[Any, Any]]:
        """Conditions of which just one holds, each with the value then, free of Piecewise."""
        name, operands, _ = self.steps[position]
        if not operands:
            return [(sympy.true, self.leaf(position))]
        if name == "select":
            test = self.test(operands[0])
            branches = zip([test, _negation(test)], operands[1:], strict=True)
            return [(taken & when, x) for taken, k in branches for when, x in self.cases(k)]
        if name in ("+", "-"):
            signs, terms = zip(*self.terms(position), strict=True)
            return [
                (when, sympy.Add(*[sign * x for sign, x in zip(signs, xs, strict=True)]))
                for when, xs in self.combinations(terms)
            ]
        operation = _WITHOUT_CASES[name] if self.protected and name in _GUARDED else _PLAIN[name]
        return [(when, operation(*xs)) for when, xs in self.combinations(operands)]

    def combinations(self, operands: Sequence[int]) -> list[tuple[Any, list[Any]]]:
        choices = [self.cases(k) for k in operands]
        if math.prod(map(len, choices)) > MOST_CASES:
            raise _refusal(f"a test in it depends on more than {MOST_CASES} cases")
        return [
            (sympy.And(*[when for when, _ in choice]), [x for _, x in choice])
            for choice in itertools.product(*choices)
        ]


def to_sympy(model: Model, protected: bool = True, classes: Sequence[str] = ()) -> Any:
    """A classifier's values are positions in `classes`. Without `protected`, nothing is said of
    zero divisors."""
    names = [e.column if e.category is None else e.variable.name for e in model.inputs]
    symbols, labels = [sympy.Symbol(name) for name in names], model.stages[1]
    formulas = [(_Translation(r, symbols, protected), r.result) for r in model.routines_to_export()]
    try:
        if not labels:
            [(translation, result)] = formulas
            # Dividing by a Piecewise with a case of 0 leaves zoo there, which lambdify can't print.
            return translation.number(result).xreplace({sympy.zoo: sympy.nan})
        tests = [translation.holds(lambda x: x > 0, [result]) for translation, result in formulas]
    except (TypeError, ValueError) as error:  # such as a comparison with log(x - x)
        raise _refusal(f"a part of it is never a real number ({error})") from None
    return sympy.Piecewise(*zip(map(classes.index, labels), [*tests, True], strict=True))
