"""Description length, in nats: what it takes to write down a formula, and then its errors.

It is the one measure by which formulas are compared. A closer fit shortens the errors' part, and
must shorten it by more than the symbols and the digits that it needs.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from gp.formulas import tuning
from gp.programs.declarations import built_in_name
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Program

JOINING = ("+", "-", "*", "constant")


class Symbols:
    """The cost of a formula's shape."""

    def __init__(self, primitives: PrimitiveSet) -> None:
        self.variable = max(tuning.VARIABLE_COST, math.log(len(primitives.variables)))
        self.names = {op: built_in_name(op) or "" for op in primitives.all}

    def length(self, program: Program) -> float:
        """What joins the terms of a sum costs less each time, as a reader comes to expect it."""
        total, joining = 0.0, dict.fromkeys(JOINING, 1.0)
        stack = [(program, 0)]
        while stack:
            node, within = stack.pop()
            if node.op.kind == "variable":
                total += self.variable
                continue
            name = self.names.get(node.op, "") if node.args else "constant"
            cost = tuning.SYMBOL_COSTS.get(name, tuning.OTHER_FUNCTION_COST)
            if name == "expt" and all(arg.op.kind != "constant" for arg in node.args):
                cost = tuning.VARYING_POWER_COST
            if name in joining:
                cost *= joining[name]
                joining[name] *= tuning.FAMILIARITY
            elif name not in ("%", "/"):
                cost, within = cost + tuning.NESTING_COST * within, within + 1
            total += cost
            for arg in node.args:
                stack.append((arg, within))
        return total


def misfit(error: float, rows: float, constants: int) -> float:
    """The length of errors whose mean square is `error`, after that many constants were fitted."""
    if rows - constants < 1 or not 0 < error < math.inf:
        return math.inf
    return rows / 2 * math.log(error * rows / (rows - constants))


def uncertainty(error: float, rows: float, constants: int) -> float:
    """That of a mean of the rows."""
    return math.sqrt(error / max(rows - constants, 1))


def digits(influences: Sequence[float], doubt: float) -> float:
    """The length of constants, each of which needs as many digits as its uncertainty leaves it.

    A constant's influence is the root mean square change in the formula's values that doubling it
    would make, to first order. `doubt` is the influence that would be lost in the noise. A tiny
    correction pays for its leading zeros too, or it would be cheaper than a better constant.
    """
    usual = tuning.USUAL_INFLUENCE * min(max(influences, default=0.0), 1.0)
    least = max(usual / doubt, math.exp(tuning.LEAST_DIGITS))
    return sum([math.log(max(size / doubt, least)) for size in influences])


def written_digits(constants: Iterable[float]) -> float:
    """The length of constants as they are printed. In an exact fit, 7 is shorter than 6.4375."""
    mantissas = [f"{abs(value):.15e}".partition("e")[0].rstrip("0") for value in constants]
    return math.log(10) * sum(len(mantissa) - 1 for mantissa in mantissas)


def level_length(level: float) -> float:
    """Of a mean that is `level` times the targets' spread, to within that spread."""
    return tuning.SYMBOL_COSTS["constant"] + math.log(math.hypot(1, level))


def slopes_length(slopes: int, signal: float, doubt: float) -> float:
    """Of a straight line's, which share the `signal`, a variance, and each pay for the same digits.

    So does the intercept. A line is then short where many inputs matter a little, and long where
    most are idle or a law fits closely.
    """
    ratio = max(signal, 0.0) / max(slopes, 1) / doubt**2
    return (slopes + 1) * math.log(max(ratio, math.e)) / 2
