"""The numeric operations, one record each. Every way to run or export a routine is built from these.

To add one, write its record here, and its Scheme built-in if there is none. The tests go over every
record. The formulas are `spellings`, in which x, y and z are the operands.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from gp.evaluation import intervals
from gp.evaluation.intervals import Interval, rising, sign_blind, stepped
from gp.evaluation.spellings import OPERANDS, Latex, Precedence, mentions


class Patch(NamedTuple):
    """A slow formula for the few operands on which the kernel's own is wrong."""

    when: str
    value: str


class Guard(NamedTuple):
    """The value is 0 when all these operands are, though SymPy's spelling is then undefined."""

    operands: str
    without_cases: str  # a spelling that is right there too, for use inside a condition


class Operation(NamedTuple):
    name: str
    # On columns, and in exported Python. It sees `np`. Booleans are arrays of `bool`.
    numpy: str
    # On one row, in numba. It sees `math`, `np` and `elementary`. Booleans are 1.0 and 0.0.
    # It is vectorised if it makes no call to the C library, which is what `elementary` is for.
    kernel: str
    # For each operand, g times the derivative by it, where r is the result. A step function has none.
    slopes: tuple[str, ...]
    interval: Callable[..., Interval]
    c: str
    latex: Latex
    # It sees `sympy`, and the helpers of `gp.formulas.models.symbolic`.
    sympy: str
    kind: Literal["arithmetic", "comparison", "logic"] = "arithmetic"
    scheme: str = ""  # the built-in's name, if that is not `name`
    patch: Patch | None = None
    # The rest of a long `kernel`, which reads its result as r. Two short loops overlap more rows.
    then: str = ""
    partner: str = ""  # an operation whose value on the same operands is p in `slopes`
    guard: Guard | None = None

    @property
    def arity(self) -> int:
        return sum(1 for operand in OPERANDS if mentions(self.numpy, operand))


def _call(function: str, operands: str = "x") -> Latex:
    return Latex(rf"{function}\left({operands}\right)")


def _relation(text: str, mirrored: str) -> Latex:
    return Latex(text, Precedence.RELATION, (Precedence.SUM, Precedence.SUM), mirrored=mirrored)


_QUOTIENT_SLOPES = (
    "0.0 if y == 0.0 else g / y",
    "0.0 if (y == 0.0) | (g / y == 0.0) else -(g / y * r)",
)
_ROOT_SLOPES = ("0.0 if x == 0.0 else g * (0.5 * r) / x",)
_LOGARITHM_SLOPES = ("0.0 if x == 0.0 else g / x",)
_CHOICE_SLOPES = ("g if r == x else 0.0", "0.0 if r == x else g")

_ARITHMETIC = (
    Operation(
        "+",
        numpy="x + y",
        kernel="x + y",
        slopes=("g", "g"),
        interval=intervals.add,
        c="x + y",
        latex=Latex("x + y", Precedence.SUM, (Precedence.SUM, Precedence.PRODUCT)),
        sympy="x + y",
    ),
    Operation(
        "-",
        numpy="x - y",
        kernel="x - y",
        slopes=("g", "-g"),
        interval=intervals.subtract,
        c="x - y",
        latex=Latex("x - y", Precedence.SUM, (Precedence.SUM, Precedence.PRODUCT)),
        sympy="x - y",
    ),
    Operation(
        "*",
        numpy="x * y",
        kernel="x * y",
        slopes=("g * y", "g * x"),
        interval=intervals.multiply,
        c="x * y",
        latex=Latex(r"x \cdot y", Precedence.PRODUCT, (Precedence.PRODUCT, Precedence.PRODUCT)),
        sympy="x * y",
    ),
    Operation(
        "%",
        numpy="np.where(y == 0, 0.0, np.divide(x, y))",
        kernel="0.0 if y == 0.0 else x / y",
        slopes=_QUOTIENT_SLOPES,
        interval=intervals.divide,
        c="y == 0 ? 0.0 : x / y",
        latex=Latex(
            r"\frac{x}{y}",
            note=r"\frac{a}{0} = 0",
            beside=(
                "/",
                Latex(
                    r"\operatorname{div}\left(x, y\right)",
                    note=r"\operatorname{div}(a, b) = \frac{a}{b} \text{, or 0 if } b = 0",
                ),
            ),
        ),
        sympy="x / y",
        guard=Guard("y", "x * sympy.sign(y, evaluate=False) / nonzero_size(y)"),
    ),
    Operation(
        "/",
        numpy="np.divide(x, y)",
        kernel="x / y",
        slopes=_QUOTIENT_SLOPES,
        interval=intervals.divide,
        c="x / y",
        latex=Latex(r"\frac{x}{y}"),
        sympy="x / y",
    ),
    Operation(
        "negate",
        scheme="-",
        numpy="-x",
        kernel="-x",
        slopes=("-g",),
        interval=intervals.negate,
        c="-x",
        latex=Latex("-x", Precedence.PRODUCT, (Precedence.PRODUCT,)),
        sympy="-x",
    ),
    Operation(
        "abs",
        numpy="np.abs(x)",
        kernel="abs(x)",
        slopes=("-g if x < 0.0 else g",),
        interval=intervals.absolute,
        c="fabs(x)",
        latex=Latex(r"\left|x\right|"),
        sympy="absolute(x)",
    ),
    Operation(
        "min",
        numpy="np.where((y < x) | np.isnan(y), y, x)",
        kernel="y if (y < x) | (y != y) else x",
        slopes=_CHOICE_SLOPES,
        interval=intervals.spanning(min),
        c="y < x || isnan(y) ? y : x",
        latex=_call(r"\min", "x, y"),
        sympy="sympy.Min(x, y, evaluate=False)",
    ),
    Operation(
        "max",
        numpy="np.where((y > x) | np.isnan(y), y, x)",
        kernel="y if (y > x) | (y != y) else x",
        slopes=_CHOICE_SLOPES,
        interval=intervals.spanning(max),
        c="y > x || isnan(y) ? y : x",
        latex=_call(r"\max", "x, y"),
        sympy="sympy.Max(x, y, evaluate=False)",
    ),
)

_POWERS = (
    Operation(
        "square",
        numpy="x * x",
        kernel="x * x",
        slopes=("g * x * 2.0",),
        interval=sign_blind(rising(lambda x: x * x)),
        c="x * x",
        latex=Latex("x^{2}", operands=(Precedence.ATOM,)),
        sympy="x**2",
    ),
    Operation(
        "sqrt",
        numpy="np.sqrt(x)",
        kernel="math.sqrt(x)",
        slopes=_ROOT_SLOPES,
        interval=rising(math.sqrt),
        c="sqrt(x)",
        latex=Latex(r"\sqrt{x}"),
        sympy="sympy.sqrt(x)",
    ),
    Operation(
        "safe-sqrt",
        numpy="np.sqrt(np.abs(x))",
        kernel="math.sqrt(abs(x))",
        slopes=_ROOT_SLOPES,
        interval=sign_blind(rising(math.sqrt)),
        c="sqrt(fabs(x))",
        latex=Latex(r"\sqrt{\left|x\right|}"),
        sympy="sympy.sqrt(absolute(x))",
    ),
    Operation(
        "expt",
        # A scalar exponent would take NumPy's shortcuts, which round differently.
        numpy="np.power(x, y * np.ones_like(x))",
        kernel="math.pow(x, y)",
        slopes=(
            "g * (y * r / x) if x != 0.0 else g if y == 1.0 else 0.0",
            "g * (r * elementary.log(x, elementary.log_ratio(x))) if x > 0.0 else 0.0",
        ),
        interval=intervals.power,
        c="pow(x, y)",
        latex=Latex("x^{y}", operands=(Precedence.ATOM,)),
        sympy="x**y",
    ),
    Operation(
        "exp",
        numpy="np.exp(x)",
        kernel="elementary.exp(x)",
        slopes=("g * r",),
        interval=rising(math.exp),
        c="exp(x)",
        latex=_call(r"\exp"),
        sympy="sympy.exp(x)",
    ),
    Operation(
        "log",
        numpy="np.log(x)",
        kernel="elementary.log_ratio(x)",
        then="elementary.log(x, r)",
        slopes=_LOGARITHM_SLOPES,
        interval=rising(math.log),
        c="log(x)",
        latex=_call(r"\ln"),
        sympy="sympy.log(x)",
    ),
    Operation(
        "safe-log",
        numpy="np.where(x == 0, 0.0, np.log(np.abs(x)))",
        kernel="elementary.log_ratio(abs(x))",
        then="elementary.log(1.0 if x == 0.0 else abs(x), r)",
        slopes=_LOGARITHM_SLOPES,
        interval=sign_blind(rising(math.log)),
        c="x == 0 ? 0.0 : log(fabs(x))",
        latex=Latex(
            r"\ln\left(\left|x\right|\right)",
            note=r"\ln 0 = 0",
            beside=(
                "log",
                Latex(
                    r"\operatorname{logabs}\left(x\right)",
                    note=r"\operatorname{logabs}(a) = \ln|a| \text{, or 0 if } a = 0",
                ),
            ),
        ),
        sympy="sympy.log(absolute(x))",
        guard=Guard("x", "sympy.log(nonzero_size(x))"),
    ),
)

_TRIGONOMETRY = (
    Operation(
        "sin",
        numpy="np.sin(x)",
        kernel="elementary.angle(x, 0.0)",
        then="elementary.sine(r)",
        patch=Patch("elementary.is_far(x)", "elementary.far_angle(x, 0.0)"),
        partner="cos",
        slopes=("g * p",),
        interval=intervals.sine,
        c="sin(x)",
        latex=_call(r"\sin"),
        sympy="sympy.sin(x)",
    ),
    Operation(
        "cos",
        numpy="np.cos(x)",
        kernel="elementary.angle(x, 0.5)",
        then="elementary.sine(r)",
        patch=Patch("elementary.is_far(x)", "elementary.far_angle(x, 0.5)"),
        partner="sin",
        slopes=("-g * p",),
        interval=intervals.cosine,
        c="cos(x)",
        latex=_call(r"\cos"),
        sympy="sympy.cos(x)",
    ),
    Operation(
        "tan",
        numpy="np.tan(x)",
        kernel="math.tan(x)",
        slopes=("g * (1.0 + r * r)",),
        interval=lambda x: intervals.divide(intervals.sine(x), intervals.cosine(x)),
        c="tan(x)",
        latex=_call(r"\tan"),
        sympy="sympy.tan(x)",
    ),
    Operation(
        "asin",
        numpy="np.arcsin(x)",
        kernel="math.asin(x)",
        slopes=("g * (1.0 / math.sqrt(1.0 - x * x))",),
        interval=rising(math.asin),
        c="asin(x)",
        latex=_call(r"\arcsin"),
        sympy="sympy.asin(x)",
    ),
    Operation(
        "acos",
        numpy="np.arccos(x)",
        kernel="math.acos(x)",
        slopes=("g * (-1.0 / math.sqrt(1.0 - x * x))",),
        interval=intervals.falling(math.acos),
        c="acos(x)",
        latex=_call(r"\arccos"),
        sympy="sympy.acos(x)",
    ),
    Operation(
        "atan",
        numpy="np.arctan(x)",
        kernel="math.atan(x)",
        slopes=("g * (1.0 / (1.0 + x * x))",),
        interval=rising(math.atan),
        c="atan(x)",
        latex=_call(r"\arctan"),
        sympy="sympy.atan(x)",
    ),
    Operation(
        "atan2",
        scheme="atan",
        numpy="np.arctan2(x, y)",
        kernel="math.atan2(x, y)",
        slopes=("g * (y / (x * x + y * y))", "g * (-x / (x * x + y * y))"),
        interval=intervals.within(-math.pi, math.pi),
        c="atan2(x, y)",
        latex=_call(r"\operatorname{atan2}", "x, y"),
        sympy="sympy.atan2(x, y)",
        guard=Guard("xy", "sympy.atan2(x, y + is_zero(x) * is_zero(y))"),
    ),
    Operation(
        "sinh",
        numpy="np.sinh(x)",
        kernel="math.sinh(x)",
        slopes=("g * math.cosh(x)",),
        interval=rising(math.sinh),
        c="sinh(x)",
        latex=_call(r"\sinh"),
        sympy="sympy.sinh(x)",
    ),
    Operation(
        "cosh",
        numpy="np.cosh(x)",
        kernel="math.cosh(x)",
        slopes=("g * math.sinh(x)",),
        interval=sign_blind(rising(math.cosh)),
        c="cosh(x)",
        latex=_call(r"\cosh"),
        sympy="sympy.cosh(x)",
    ),
    Operation(
        "tanh",
        numpy="np.tanh(x)",
        kernel="elementary.tanh(x)",
        slopes=("g * (1.0 - r * r)",),
        interval=rising(math.tanh),
        c="tanh(x)",
        latex=_call(r"\tanh"),
        sympy="sympy.tanh(x)",
    ),
)

_ROUNDING = (
    Operation(
        "floor",
        numpy="np.floor(x)",
        kernel="np.floor(x)",
        slopes=(),
        interval=stepped(math.floor),
        c="floor(x)",
        latex=Latex(r"\left\lfloor x\right\rfloor"),
        sympy="sympy.floor(x)",
    ),
    Operation(
        "ceiling",
        numpy="np.ceil(x)",
        kernel="np.ceil(x)",
        slopes=(),
        interval=stepped(math.ceil),
        c="ceil(x)",
        latex=Latex(r"\left\lceil x\right\rceil"),
        sympy="sympy.ceiling(x)",
    ),
    Operation(
        "round",
        numpy="np.rint(x)",
        kernel="np.rint(x)",
        slopes=(),
        interval=stepped(round),
        c="nearbyint(x)",
        latex=Latex(
            r"\operatorname{round}\left(x\right)",
            note=r"\text{round takes a half to the even number}",
        ),
        sympy="sympy.floor((2 * x + 1) / 4) + sympy.ceiling((2 * x - 1) / 4)",
    ),
    Operation(
        "truncate",
        numpy="np.trunc(x)",
        kernel="np.trunc(x)",
        slopes=(),
        interval=stepped(math.trunc),
        c="trunc(x)",
        latex=_call(r"\operatorname{truncate}"),
        sympy="sympy.sign(x) * sympy.floor(absolute(x))",
    ),
)

_TESTS = (
    Operation(
        "<",
        kind="comparison",
        numpy="x < y",
        kernel="1.0 if x < y else 0.0",
        slopes=(),
        interval=intervals.either,
        c="x < y",
        latex=_relation("x < y", "y > x"),
        sympy="sympy.Lt(x, y)",
    ),
    Operation(
        "<=",
        kind="comparison",
        numpy="x <= y",
        kernel="1.0 if x <= y else 0.0",
        slopes=(),
        interval=intervals.either,
        c="x <= y",
        latex=_relation(r"x \le y", r"y \ge x"),
        sympy="sympy.Le(x, y)",
    ),
    Operation(
        "=",
        kind="comparison",
        numpy="x == y",
        kernel="1.0 if x == y else 0.0",
        slopes=(),
        interval=intervals.either,
        c="x == y",
        latex=_relation("x = y", "y = x"),
        sympy="sympy.Eq(x, y)",
    ),
    Operation(
        "not",
        kind="logic",
        numpy="np.logical_not(x)",
        kernel="1.0 - x",
        slopes=(),
        interval=intervals.either,
        c="!x",
        latex=Latex(r"\lnot x", Precedence.RELATION, (Precedence.ATOM,)),
        sympy="negation(x)",
    ),
    Operation(
        "and",
        kind="logic",
        numpy="np.logical_and(x, y)",
        kernel="x * y",
        slopes=(),
        interval=intervals.either,
        c="x && y",
        latex=Latex(r"x \land y", Precedence.AND, (Precedence.AND, Precedence.AND)),
        sympy="x & y",
    ),
    Operation(
        "or",
        kind="logic",
        numpy="np.logical_or(x, y)",
        kernel="y if y > x else x",
        slopes=(),
        interval=intervals.either,
        c="x || y",
        latex=Latex(r"x \lor y", Precedence.OR, (Precedence.OR, Precedence.OR)),
        sympy="x | y",
    ),
    Operation(
        "select",
        scheme="if",
        kind="logic",
        numpy="np.where(x, y, z)",
        kernel="y if x != 0.0 else z",
        slopes=("0.0", "g if x != 0.0 else 0.0", "0.0 if x != 0.0 else g"),
        interval=intervals.select,
        c="x ? y : z",
        latex=Latex(
            r"\begin{cases} y & \text{if } x \\ z & \text{otherwise} \end{cases}", Precedence.CASES
        ),
        sympy="(x & y) | (negation(x) & z)",  # between numbers it is a Piecewise
    ),
)

OPERATIONS = {
    operation.name: operation
    for operation in (*_ARITHMETIC, *_POWERS, *_TRIGONOMETRY, *_ROUNDING, *_TESTS)
}
# The operations from numbers to a number, by their built-in's name and how many operands it is given.
BUILT_INS = {
    (operation.scheme or operation.name, operation.arity): operation
    for operation in OPERATIONS.values()
    if operation.kind == "arithmetic"
}
