"""For each operation, a numeric Scheme expression in x and y that uses it."""

import pytest

from gp.evaluation.operations import OPERATIONS

every_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=list(OPERATIONS))


def expression(operation):
    if operation.name == "select":
        return "(if (< x y) (* 2.0 x) y)"
    operands = ["(< x 0.25)", "(< y 0.25)"] if operation.kind == "logic" else ["x", "y", "(- x y)"]
    call = f"({operation.scheme or operation.name} {' '.join(operands[: operation.arity])})"
    return call if operation.kind == "arithmetic" else f"(if {call} 1.0 2.0)"
