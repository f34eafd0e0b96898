"""The kernel's instruction set. An instruction is a row: operation, three operands and a result."""

from __future__ import annotations

NAMES = (
    *("+", "-", "*", "%", "/", "negate", "abs", "square", "sqrt", "safe-sqrt", "exp", "log"),
    *("safe-log", "sin", "cos", "tanh", "min", "max", "<", "<=", "=", "not", "and", "or", "select"),
    *("floor", "ceiling", "round", "truncate", "tan", "asin", "acos", "atan", "sinh", "cosh"),
    *("atan2", "expt", "constant", "input", "output"),
)
(
    ADD, SUBTRACT, MULTIPLY, PROTECTED, DIVIDE, NEGATE, ABS, SQUARE, SQRT, SAFE_SQRT, EXP, LOG,
    SAFE_LOG, SIN, COS, TANH, MIN, MAX, LESS, AT_MOST, EQUAL, NOT, AND, OR, SELECT,
    FLOOR, CEILING, ROUND, TRUNCATE, TAN, ASIN, ACOS, ATAN, SINH, COSH,
    ATAN2, EXPT, CONSTANT, INPUT, OUTPUT,
) = range(len(NAMES))  # fmt: skip
CODES = {name: code for code, name in enumerate(NAMES)} | {"truth": CONSTANT}

# What `output` does with a program's values.
ABSOLUTE_ERROR, SQUARED_ERROR, VALUES = range(3)
