"""What a call runs before and after a straight function. It checks the kind of each argument, so
its source depends on those kinds, and serves all of an experiment's programs."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from gp.evaluation.direct.straight import CHECKS, Experience
from sexpr.values.context import current
from sexpr.values.errors import Exhausted

# A float less itself is 0.0 only if it is finite.
# With none of the user's code to call, it needs no interpreter, and may simply be tried again.
_ARITHMETIC = """
def make(caller, context, recursion, written, uncounted):
    run = written.function

    def call(*arguments):
        try:
            [{names}] = arguments
{checks}
            result = run({names})
            if context.meter is None:
                if type(result) is not float or result - result == 0.0 or not context.scoring:
                    return result
        except Exception:
            pass
        return caller.demoted(arguments)(*arguments)

    return call
"""

_CALLING = """
def make(caller, context, recursion, written, uncounted):
    run = written.function

    def call(*arguments):
        nonlocal run
        if current(None) is not context or context.meter is not None or not recursion.withheld:
            return caller.from_outside(itself(), arguments)
        try:
            [{names}] = arguments
{checks}
            context.meter = uncounted
            result = run({names})
        except (Exception, Exhausted) as error:
            context.meter, run = None, give_up
            rest, arguments = caller.rest(written, arguments, error, uncounted)
        else:
            if type(result) is not float or result - result == 0.0:
                return result
            return caller.not_finite(result)
        finally:
            context.meter = None
        return rest(*arguments)

    itself = ref(call)
    return call
"""
_NAMES = {"current": current, "ref": weakref.ref, "Exhausted": Exhausted}


@functools.lru_cache(64)
def _compiled(kinds: tuple[int, ...], calling: bool) -> CodeType:
    names = [f"x{at}" for at in range(len(kinds))]
    checks = [" " * 12 + CHECKS[kind].format(name) for name, kind in zip(names, kinds, strict=True)]
    template = _CALLING if calling else _ARITHMETIC
    source = template.format(names=", ".join(names), checks="\n".join(checks))
    code: CodeType = compile(source, "<program>", "exec").co_consts[0]
    return code


class Entries:
    def __init__(self, experience: Experience) -> None:
        self.experience = experience
        self.names = experience.names | _NAMES

    def maker(self, calling: bool) -> Callable[..., Callable[..., Any]]:
        """`calling` says whether the straight function calls any of the user's code."""
        return FunctionType(_compiled(self.experience.arguments, calling), self.names)
