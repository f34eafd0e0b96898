"""Python for the commonest built-ins. Each is a fast path whose plain twin is the built-in itself.

On a wrong argument the inlined code raises any Python exception it likes, and `diagnosis` calls the
built-in with the same arguments to get the real error.
"""

from __future__ import annotations

from typing import NamedTuple

from sexpr.syntax.core import Constant, Core
from sexpr.syntax.registry import builtin_of
from sexpr.values.arithmetic import is_number
from sexpr.values.data import Value


class Inline(NamedTuple):
    code: str  # over the operands {0}, {1}, ...
    kind: str = "value"  # or "test", which gives a Python bool, or "effect", a statement
    guard: str = ""  # if this is false, the built-in is called instead
    numeric: bool = False  # its cost depends on the size of its operands
    may_overflow: bool = False  # Python refuses to mix a float with an integer past 1e308


_INTEGERS = "type({0}) is int is type({1})"
_NATURALS = _INTEGERS + " and {0} >= 0 and {1} > 0"
_IS_RECORD = "type({0}) is Record and {0}.record_type is {1}"

INLINES: dict[tuple[str, int], Inline] = {
    **{(op, 2): Inline(f"{{0}} {op} {{1}}", numeric=True, may_overflow=True) for op in "+-*"},
    **{(op, 2): Inline(f"{{0}} {op} {{1}}", "test", numeric=True) for op in ("<", ">", "<=", ">=")},
    # `==` would accept anything; ordering accepts only numbers.
    ("=", 2): Inline("{0} >= {1} and {0} <= {1}", "test", numeric=True),
    ("-", 1): Inline("-{0}", numeric=True),
    ("/", 2): Inline("{0} / {1}", guard="type({0}) is float is type({1}) and {1}", numeric=True),
    ("abs", 1): Inline("abs({0})", numeric=True),
    ("square", 1): Inline("{0} * {0}", numeric=True),
    ("sqrt", 1): Inline("sqrt({0})", guard="type({0}) is float and {0} >= 0.0", numeric=True),
    ("zero?", 1): Inline("{0} <= 0 and {0} >= 0", "test", numeric=True),
    ("positive?", 1): Inline("{0} > 0", "test", numeric=True),
    ("negative?", 1): Inline("{0} < 0", "test", numeric=True),
    ("even?", 1): Inline("{0} % 2 == 0", "test", "type({0}) is int", numeric=True),
    ("odd?", 1): Inline("{0} % 2 == 1", "test", "type({0}) is int", numeric=True),
    ("modulo", 2): Inline("{0} % {1}", guard=_INTEGERS, numeric=True),
    ("remainder", 2): Inline("{0} % {1}", guard=_NATURALS, numeric=True),
    ("quotient", 2): Inline("{0} // {1}", guard=_NATURALS, numeric=True),
    ("not", 1): Inline("{0} is FALSE", "test"),
    ("null?", 1): Inline("{0} is NIL", "test"),
    ("pair?", 1): Inline("isinstance({0}, Pair)", "test"),
    ("symbol?", 1): Inline("type({0}) is Symbol", "test"),
    ("vector?", 1): Inline("type({0}) is Vector", "test"),
    ("eq?", 2): Inline("{0} is {1} or (type({0}) is int is type({1}) and {0} == {1})", "test"),
    ("eqv?", 2): Inline("{0} == {1}", "test", _INTEGERS, numeric=True),
    ("cons", 2): Inline(""),  # the code generator writes this one
    ("car", 1): Inline("{0}.car"),
    ("cdr", 1): Inline("{0}.cdr"),
    ("caar", 1): Inline("{0}.car.car"),
    ("cadr", 1): Inline("{0}.cdr.car"),
    ("cdar", 1): Inline("{0}.car.cdr"),
    ("cddr", 1): Inline("{0}.cdr.cdr"),
    ("caddr", 1): Inline("{0}.cdr.cdr.car"),
    ("set-car!", 2): Inline("{0}.car = {1}", "effect", "{0}.mutable"),
    ("set-cdr!", 2): Inline("{0}.cdr = {1}", "effect", "{0}.mutable"),
    ("vector-length", 1): Inline("len({0}.items)"),
    ("vector-ref", 2): Inline("{0}.items[{1}]", guard="{1} >= 0"),
    ("vector-set!", 3): Inline("{0}.items[{1}] = {2}", "effect", "{1} >= 0"),
    ("%record?", 2): Inline(_IS_RECORD, "test"),
    ("%record-ref", 4): Inline("{0}.fields[{2}]", guard=_IS_RECORD),
    ("%record-set!", 5): Inline("{0}.fields[{2}] = {4}", "effect", _IS_RECORD),
}


def inline_for(procedure: Value, operands: list[Core]) -> Inline | None:
    info = builtin_of(procedure)
    inline = INLINES.get((info.name, len(operands))) if info else None
    if info is None or inline is None:
        return None
    constants = [operand.value for operand in operands if isinstance(operand, Constant)]
    if info.name in ("eq?", "eqv?") and not all(map(is_number, constants)):
        return Inline("{0} is {1}", "test")
    if info.name == "eqv?" and any(type(constant) is int for constant in constants):
        return inline._replace(code=f"{_INTEGERS} and {inline.code}", guard="")
    if any(type(constant) is int and abs(constant) < 1 << 1000 for constant in constants):
        if info.name == "=" and constants[0] in (0, 1):  # probably counting down
            return inline._replace(code="{0} <= {1} and {0} >= {1}")
        return inline._replace(may_overflow=False)
    return inline
