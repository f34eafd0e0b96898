"""Expressions that are compiled as a whole, because their parts alone would be handed over."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sexpr.syntax import core
from sexpr.syntax.registry import builtin_of
from sexpr.values.data import Value

_REDUCERS = ("modulo", "remainder", "mod", "bitwise-and")


class Congruence(NamedTuple):
    steps: list[core.Call]  # the product, the sum if there is one, and the reduction
    parts: list[core.Core]  # the factors, the addend if there is one, and the modulus


def congruence(node: core.Call, operator: Callable[[core.Call], Value]) -> Congruence | None:
    """(modulo (+ (* a x) c) m), with which simulators often make their own random numbers.

    The addend and the modulus are read before anything is multiplied, so they must be simple.
    """

    def is_call(part: core.Core, *names: str) -> bool:
        if not isinstance(part, core.Call) or len(part.operands) != 2:
            return False
        info = builtin_of(operator(part))
        return info is not None and info.name in names

    def is_simple(part: core.Core) -> bool:
        if isinstance(part, core.Call) and is_call(part, "expt"):
            return all(isinstance(operand, core.Constant) for operand in part.operands)
        return isinstance(part, core.Constant | core.Reference | core.GlobalReference)

    if not is_call(node, *_REDUCERS):
        return None
    inner, modulus = node.operands
    steps, parts = [node], [modulus]
    if isinstance(inner, core.Call) and is_call(inner, "+"):
        first, second = inner.operands
        product_first = is_call(first, "*")
        if not product_first and not isinstance(first, core.Constant):
            return None
        steps.insert(0, inner)
        parts.insert(0, second if product_first else first)
        inner = first if product_first else second
    if not (isinstance(inner, core.Call) and is_call(inner, "*")):
        return None
    if not all(map(is_simple, parts)):
        return None
    return Congruence([inner, *steps], [*inner.operands, *parts])
