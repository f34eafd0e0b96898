"""Every kind of procedure as a closure, which is code and what it has captured, and back again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sexpr.builtins.control import parameter_procedure
from sexpr.compile.compiler import template_of
from sexpr.compile.walker import Walked
from sexpr.native.library import Library, inner_lambda
from sexpr.native.objects import Foreign, Private
from sexpr.native.refusal import KEPT_OPERAND, Unsupported
from sexpr.native.walkers import Walker, entry_maker
from sexpr.native.words import UNSET
from sexpr.runtime.calls import arity
from sexpr.runtime.dynamic import call_with_escape
from sexpr.syntax import core
from sexpr.syntax.registry import Builtin, builtin_of
from sexpr.values.data import FALSE, VOID, Symbol, Value, make_list


class Closure(NamedTuple):
    code: core.Lambda
    captured: Sequence[Value]


def can_call_python(info: Builtin) -> bool:
    """Whether a built-in that has no twin may be run in Python, on copies of its arguments."""
    return info.pure and info.leaf and not info.name.endswith("!")


class Procedures:
    def __init__(self, library: Library, walkers: Sequence[Walker]) -> None:
        self.library = library
        self.walkers = {walker.key: walker for walker in walkers}
        self._compiled: dict[Value, Value] = {}  # for procedures that would be walked at first

    def closure(self, procedure: Value) -> Closure:
        if isinstance(procedure, core.Lambda):
            return Closure(procedure, ())
        if info := builtin_of(procedure):  # no closure of the user's can hold UNSET
            return Closure(_wrapper(self.library, procedure), [Symbol(info.name), UNSET])
        marks = procedure.__dict__
        if "parameter" in marks and marks["parameter"].initial is not None:
            return Closure(self._inner("%parameter-procedure"), [marks["parameter"]])
        if walked := marks.get("walked"):
            parameters = make_list(walked.parameters)
            program = Private([self.walker(walked), parameters, walked.body, FALSE, 0])
            return Closure(inner_lambda(entry_maker(len(walked.parameters))), [program])
        if "compiled" in marks:
            if procedure not in self._compiled:
                self._compiled[procedure] = procedure.compiled()
            return self.closure(self._compiled[procedure])
        template = template_of(procedure)
        if template is None or template.sandbox:
            return self.uncompiled(procedure)
        captured = template.captured(procedure).values()
        return Closure(template.node, [VOID if value is None else value for value in captured])

    def uncompiled(self, procedure: Value) -> Closure:
        """One that hands over when it is called."""
        return Closure(self._inner("%uncompiled-procedure"), [Foreign(procedure)])

    def walker(self, walked: Walked) -> Walker:
        key = Walker.key_of(walked.environment, walked.forms)
        if key not in self.walkers:
            self.walkers[key] = Walker(walked.environment, walked.forms)
        return self.walkers[key]

    def _inner(self, maker: str) -> core.Lambda:
        return inner_lambda(self.library.helper(maker))


def is_uncompiled(code: core.Lambda | None) -> bool:
    return code is not None and not code.metered and code.name == "uncompiled"


def twins_procedure(code: core.Lambda, captured: Callable[[], Value]) -> Value:
    """For a closure that a twin gave to the user's code; `captured` gives the first thing that it holds."""
    match code.name:
        case "parameter":
            return parameter_procedure(captured())
        case "uncompiled":
            return captured()
    raise Unsupported(KEPT_OPERAND)


def spent_continuation() -> Value:
    return call_with_escape(lambda continuation: continuation, None)


@functools.cache
def _wrapper(library: Library, procedure: Value) -> core.Lambda:
    """A built-in as a value: code that calls it by name."""
    (fewest, most), name = arity(procedure), procedure.builtin.name
    if fewest == most:
        names = " ".join(f"x{k}" for k in range(most))
        return library.procedure(
            f"(lambda ({names}) (built-in {names}))", **{"built-in": procedure}
        )
    if most is None:
        counts = [count for count in range(3) if library.twin(f"{name}/{count}")]
    else:
        counts = list(range(fewest, most + 1))
    cases = [
        f"(({count}) (built-in {' '.join(f'(%nth arguments {k})' for k in range(count))}))"
        for count in counts
    ]
    in_python = "(%call-python name arguments)"  # for a wrong count too, to get the error
    if fewest:
        cases.append(f"(({' '.join(map(str, range(fewest)))}) {in_python})")
    twin = library.twin(name)
    if most is None and twin:
        otherwise = "(%apply twin arguments)"
    elif most is not None or can_call_python(procedure.builtin):
        otherwise = in_python
    else:
        otherwise = "(%uncompiled name)"
    text = f"(lambda arguments (case (%count-to 8 arguments) {' '.join(cases)} (else {otherwise})))"
    return library.procedure(text, **{"built-in": procedure}, twin=twin, name=Symbol(name))
