"""The kernel's instruction set. An instruction is a row: operation, three operands and a result."""

from __future__ import annotations

from gp.evaluation.operations import OPERATIONS

CONSTANT, INPUT, OUTPUT = range(len(OPERATIONS), len(OPERATIONS) + 3)
CODES = {name: code for code, name in enumerate(OPERATIONS)}
CODES |= {"constant": CONSTANT, "truth": CONSTANT}
NOT, AND, OR, SELECT = CODES["not"], CODES["and"], CODES["or"], CODES["select"]

# What `output` does with a program's values.
ABSOLUTE_ERROR, SQUARED_ERROR, VALUES = range(3)
