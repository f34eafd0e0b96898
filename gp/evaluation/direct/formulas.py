"""Primitives as Python expressions over numbers, to stand in for a call.

A formula has no effects. Where it raises, the primitive itself is called, and decides.
"""

from __future__ import annotations

import dis
import functools
import math
import operator
import re
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any, NamedTuple

from sexpr.runtime.costs import SMALL
from sexpr.values.arithmetic import power

LONGEST_FUNCTION = 60  # instructions
LONGEST_FORMULA = 400  # characters


class Formula(NamedTuple):
    text: str  # over the operands {0}, {1}, ...
    # "numbers" are floats or small integers, and "a float" wants at least one float among those.
    # "truths" are Booleans, for which there is a charge. The last choice is "anything".
    takes: str = "numbers"
    floating: bool = False  # it gives a float whenever an operand is one


_ELEMENTARY = ("sin", "cos", "tan", "exp", "tanh", "atan")
NAMES: dict[str, Any] = {
    **{name: getattr(math, name) for name in (*_ELEMENTARY, "log", "sqrt", "fabs")},
    **{function.__name__: function for function in (abs, max, min, power)},
}

_BUILT_IN = {
    **{(sign, 2): Formula(f"{{0}} {sign} {{1}}", floating=True) for sign in "+-*"},
    **{(sign, 2): Formula(f"{{0}} {sign} {{1}}") for sign in ("<", ">", "<=", ">=")},
    **{(name, 1): Formula(f"{name}({{0}})", floating=True) for name in (*_ELEMENTARY, "abs")},
    ("=", 2): Formula("{0} == {1}"),
    ("-", 1): Formula("-{0}", floating=True),
    ("square", 1): Formula("{0} * {0}", floating=True),
    ("zero?", 1): Formula("{0} == 0"),
    ("positive?", 1): Formula("{0} > 0"),
    ("negative?", 1): Formula("{0} < 0"),
    ("/", 2): Formula("{0} / {1}", "a float", floating=True),
    ("%", 2): Formula("{0} / {1} if {1} else 0.0", "a float", floating=True),
    ("expt", 2): Formula("power({0}, {1})", "a float", floating=True),
    ("safe-log", 1): Formula("log(abs({0})) if {0} else abs({0})", floating=True),
    ("safe-sqrt", 1): Formula("sqrt(abs({0}))", "a float", floating=True),
    ("not", 1): Formula("{0} is False", "anything"),
    ("nand", 2): Formula("not ({0} and {1})", "truths"),
    ("nor", 2): Formula("not ({0} or {1})", "truths"),
    ("xor", 2): Formula("{0} != {1}", "truths"),
}

# For Python's own functions. From integers, floats and Booleans, each gives one of those.
_SIGNS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_STANDARD: dict[tuple[object, int], str] = {
    **{(function, 2): f"{{0}} {sign} {{1}}" for sign, function in _SIGNS.items()},
    **{(NAMES[name], 1): f"{name}({{0}})" for name in (*_ELEMENTARY, "log", "sqrt", "fabs", "abs")},
    **{(NAMES[name], 2): f"{name}({{0}}, {{1}})" for name in ("max", "min")},
    (operator.abs, 1): "abs({0})",
    (operator.neg, 1): "-{0}",
    (operator.not_, 1): "not {0}",
}
_FUNCTION_NAMES = {
    id(function): name for name, function in NAMES.items() if type(function) is BuiltinFunctionType
}


def of_built_in(name: str, arity: int) -> Formula | None:
    return _BUILT_IN.get((name, arity))


def of_function(function: Callable[..., Any], arity: int) -> str | None:
    """For operands that are integers, floats or Booleans, if it only does arithmetic on them."""
    if type(function) is BuiltinFunctionType:
        return _STANDARD.get((function, arity))
    if type(function) is FunctionType:
        names = function.__code__.co_names
        meanings = tuple([_global(function, name) for name in names]) if names else ()
        return _of_code(function.__code__, arity, meanings)
    return None


@functools.lru_cache(1024)
def is_strict(formula: str, arity: int) -> bool:
    """Whether it evaluates each operand exactly once. `is` warns of a literal, so it takes names."""
    once = all(formula.count(f"{{{at}}}") == 1 for at in range(arity))
    return once and not any(word in formula for word in (" if ", " and ", " or ", " is "))


def _global(function: Any, name: str) -> str:
    """What a formula calls the thing that this name now means to the function, if anything."""
    value = function.__globals__.get(name, function.__builtins__.get(name))
    if value is math or value is ZeroDivisionError:
        return str(value.__name__)
    return _FUNCTION_NAMES.get(id(value), "")


_HANDLER = [
    *("PUSH_EXC_INFO", "LOAD_GLOBAL", "CHECK_EXC_MATCH", "POP_JUMP_IF_FALSE"),
    *("POP_TOP", "POP_EXCEPT"),
]


class _NoFormula(Exception):
    pass


@functools.lru_cache(256)
def _of_code(code: CodeType, arity: int, meanings: tuple[str, ...]) -> str | None:
    instructions = list(dis.get_instructions(code))
    simple = code.co_argcount == len(code.co_varnames) == arity
    if not simple or len(instructions) > LONGEST_FUNCTION:
        return None
    try:
        names = dict(zip(code.co_names, meanings, strict=True))
        reading = _Reading(code, instructions, names)
        formula = reading.value(0, [], "")
        if code.co_exceptiontable:
            formula = reading.protected(formula)
    except _NoFormula:
        return None
    return None if "@" in formula else formula  # a function or a module was used as a value


def _literal(value: object) -> str:
    finite = type(value) is float and math.isfinite(value)
    if finite or type(value) is bool or (type(value) is int and abs(value) < SMALL):
        return f"({value!r})"
    raise _NoFormula


class _Reading:
    """Runs a function's bytecode on a stack of expressions. Any unfamiliar instruction ends it.

    A function or module that waits there to be used is marked with @.
    """

    def __init__(
        self, code: CodeType, instructions: list[dis.Instruction], names: dict[str, str]
    ) -> None:
        self.code = code
        self.names = names
        self.operands = {name: f"{{{at}}}" for at, name in enumerate(code.co_varnames)}
        self.instructions = instructions

    def value(self, start: int, stack: list[str], tested: str) -> str:
        """What the function returns from offset `start`, where `tested` has just been evaluated."""
        ahead = [instruction for instruction in self.instructions if instruction.offset >= start]
        for instruction in ahead:
            name, argument = instruction.opname.replace("_FORWARD_", "_"), instruction.argval
            match name:
                case "RESUME" | "NOP" | "PUSH_NULL" | "PRECALL" | "TO_BOOL":  # a test follows that
                    pass
                case "LOAD_FAST":
                    stack.append(self.operands[argument])
                case "LOAD_FAST_LOAD_FAST":
                    stack += [self.operands[variable] for variable in argument]
                case "LOAD_CONST":
                    stack.append(_literal(argument))
                case "LOAD_GLOBAL" if self.names[argument]:
                    stack.append(f"@{self.names[argument]}")
                case "LOAD_ATTR" | "LOAD_METHOD" if stack[-1] == "@math":
                    stack[-1] = f"@{_FUNCTION_NAMES.get(id(getattr(math, argument, None)))}"
                case "CALL" if (callee := stack[-argument - 1])[0] == "@" and callee[1:] in NAMES:
                    operands = ", ".join(stack[len(stack) - argument :])
                    stack[-argument - 1 :] = [f"{callee[1:]}({operands})"]
                case "COPY" if argument == 1:
                    stack.append(stack[-1])
                case "POP_TOP" if stack[-1] == tested:  # any other might have raised an error
                    stack.pop()
                case "UNARY_NEGATIVE":
                    stack.append(f"(-{stack.pop()})")
                case "UNARY_NOT":
                    stack.append(f"(not {stack.pop()})")
                case "BINARY_OP" if instruction.argrepr in _SIGNS:
                    stack[-2:] = [f"({stack[-2]} {instruction.argrepr} {stack[-1]})"]
                case "COMPARE_OP" if argument in _SIGNS:
                    stack[-2:] = [f"({stack[-2]} {argument} {stack[-1]})"]
                case "RETURN_VALUE" if len(stack) == 1:
                    return stack[0]
                case "RETURN_CONST" if not stack:
                    return _literal(argument)
                case "JUMP_FORWARD":
                    return self.value(argument, stack, tested)
                case "POP_JUMP_IF_FALSE" | "POP_JUMP_IF_TRUE" if argument > instruction.offset:
                    return self.choice(instruction, stack[-1], stack[:-1], stack[:-1])
                case "JUMP_IF_FALSE_OR_POP" | "JUMP_IF_TRUE_OR_POP":
                    return self.choice(instruction, stack[-1], stack[:], stack[:-1])
                case _:
                    break
            if stack and len(stack[-1]) > LONGEST_FORMULA:
                break
        raise _NoFormula

    def protected(self, formula: str) -> str:
        """For `try: return a / b`, and `except ZeroDivisionError: return ...`."""
        division = re.fullmatch(r"\((\{\d+\}) / (\{\d+\})\)", formula)
        offset = next((i.offset for i in self.instructions if i.opname == "BINARY_OP"), -1)
        entries: list[Any] = vars(dis.Bytecode(self.code))["exception_entries"]
        target = next((e.target for e in entries if e.start <= offset < e.end), math.inf)
        handler = [instruction for instruction in self.instructions if instruction.offset >= target]
        opening = [instruction.opname.replace("_FORWARD_", "_") for instruction in handler[:6]]
        if (
            not division
            or opening != _HANDLER
            or self.names[handler[1].argval] != "ZeroDivisionError"
        ):
            raise _NoFormula
        (top, bottom), otherwise = division.groups(), self.value(handler[6].offset, [], "")
        # The product overflows where the division would have done so before it met the zero.
        return f"({formula} if {bottom} else ({top} * {bottom}, {otherwise})[1])"

    def choice(self, jump: dis.Instruction, test: str, taken: list[str], passed: list[str]) -> str:
        """`taken` and `passed` are the stacks that each way starts with."""
        there, here = (
            self.value(jump.argval, taken, test),
            self.value(jump.offset + 1, passed, test),
        )
        yes, no = (there, here) if "TRUE" in jump.opname else (here, there)
        if len(yes) + len(no) > LONGEST_FORMULA:
            raise _NoFormula
        return f"({yes} if {test} else {no})"
