"""Primitives that take any argument, and the library that holds GP's names."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from sexpr.interpreter import PURE
from sexpr.runtime.costs import products
from sexpr.syntax.registry import SYSTEM, builtin
from sexpr.values.arithmetic import divide, logarithm, number, square_root
from sexpr.values.context import current
from sexpr.values.data import FALSE, Value, boolean
from sexpr.values.environment import Environment

GP = Environment(SYSTEM, title="gp")
GP_PURE = Environment(PURE, title="gp, pure")


def gp_builtin(*names: str) -> Callable[[Any], Any]:
    return builtin(*names, pure=False, leaf=False, environment=GP)


def _pure(name: str, function: Callable[..., Value]) -> None:
    for environment in (GP, GP_PURE):
        builtin(name, cost=products, environment=environment)(function)


def _protected_divide(a: Value, b: Value) -> Value:
    if number(b) == 0:
        return 0.0 if type(number(a)) is float or type(b) is float else 0
    return divide(a, b)


_pure("%", _protected_divide)
_pure("safe-log", lambda x: logarithm(abs(x)) if number(x) != 0 else abs(x))
_pure("safe-sqrt", lambda x: square_root(abs(number(x))))
_pure("nand", lambda *truths: boolean(FALSE in truths))
_pure("nor", lambda *truths: boolean(all(truth is FALSE for truth in truths)))
_pure(
    "xor", lambda *truths: boolean(functools.reduce(lambda a, b: a ^ (b is not FALSE), truths, 0))
)
builtin("rand", pure=False, environment=GP)(lambda: current().random.real())
