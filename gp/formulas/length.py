"""Description length, in nats: what it takes to write down a formula, and then its errors.

It is the one measure by which formulas are compared. A closer fit shortens the errors' part, and
must shorten it by more than the symbols and the digits that it needs.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

from gp.formulas import tuning
from gp.programs.declarations import built_in_name
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Primitive, Program

ARITHMETIC = ("+", "-", "*", "%", "/")


class Symbols:
    """The cost of a formula's shape."""

    def __init__(self, primitives: PrimitiveSet) -> None:
        self.variable = max(tuning.VARIABLE_COST, math.log(len(primitives.variables)))
        self.costs: dict[Primitive, tuple[float, bool]] = {}

    def _cost(self, op: Primitive) -> tuple[float, bool]:
        """And whether it is a function, inside which other functions cost more."""
        if op.kind != "call":
            return self.variable if op.kind == "variable" else tuning.CONSTANT_COST, False
        name = built_in_name(op) or ""
        return tuning.SYMBOL_COSTS.get(name, tuning.OTHER_FUNCTION_COST), name not in ARITHMETIC

    def length(self, node: Program, within: int = 0) -> float:
        if node.op not in self.costs:
            self.costs[node.op] = self._cost(node.op)
        total, is_function = self.costs[node.op]
        if is_function:
            total, within = total + tuning.NESTING_COST * within, within + 1
        for arg in node.args:
            total += self.length(arg, within)
        return total


def fit_length(error: float, rows: float, influences: Iterable[float]) -> float:
    """For the errors, whose mean square is `error`, and for the digits of the constants.

    A constant's influence is the root mean square change in the formula's values that doubling it
    would make, to first order. So over the noise in a mean, it is the constant over its uncertainty.
    """
    influences = list(influences)
    spare = rows - len(influences)
    if spare < 1 or not 0 < error < math.inf:
        return math.inf
    return rows / 2 * math.log(error * rows / spare) + digits(influences, math.sqrt(error / spare))


def digits(influences: Iterable[float], doubt: float) -> float:
    least, most = tuning.LEAST_DIGITS, tuning.MOST_DIGITS
    logs = [math.log(size / doubt) if size > doubt else 0.0 for size in influences]
    return sum([least if log < least else most if log > most else log for log in logs])
