"""The routines' operations in NumPy: the kernel's plain twin, and the source of reported scores.

Use these under `np.errstate(all="ignore")`. Booleans are arrays of `bool`.
"""

from __future__ import annotations

import numpy as np

from gp.evaluation.algebras import Algebra

ARRAYS: Algebra = {
    "constant": np.float64,
    "truth": np.bool_,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": lambda a, b: np.where(b == 0, 0.0, a / b),
    "negate": np.negative,
    "abs": np.abs,
    "square": np.square,
    "sqrt": np.sqrt,
    "safe-sqrt": lambda x: np.sqrt(np.abs(x)),
    "exp": np.exp,
    "log": np.log,
    "safe-log": lambda x: np.where(x == 0, 0.0, np.log(np.abs(x))),
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "min": lambda a, b: np.where((b < a) | (b != b), b, a),
    "max": lambda a, b: np.where((b > a) | (b != b), b, a),
    "<": np.less,
    "<=": np.less_equal,
    "=": np.equal,
    "not": np.logical_not,
    "and": np.logical_and,
    "or": np.logical_or,
    "select": np.where,
    "floor": np.floor,
    "ceiling": np.ceil,
    "round": np.rint,
    "truncate": np.trunc,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "atan2": np.arctan2,
    # A scalar exponent of 0.5 would take NumPy's square-root shortcut, which differs at -inf.
    "expt": lambda a, b: np.power(a, b * np.ones_like(a)),
}
