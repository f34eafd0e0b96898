"""A function's text, kept so that the next run's module needn't write it again.

The text depends only on the code, and on what its module answered when asked for names and numbers.
If another module gives the same answers to the same questions, the text will do for it too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from sexpr.native.calls import Unit
from sexpr.native.functions import Function
from sexpr.native.library import Library
from sexpr.native.support import Body, body_of
from sexpr.syntax import core


class _Question(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    answer: Any


class _Recorder:
    """Passes questions on to a module."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.library = unit.library
        self.questions: dict[tuple[object, ...], _Question] = {}

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def ask(*arguments: Any) -> Any:
            answer = getattr(self.unit, method)(*arguments)
            self.questions[method, *map(id, arguments)] = _Question(method, arguments, answer)
            return answer

        return ask


@dataclass
class _Memo:
    library: Library
    questions: list[_Question]
    body: Body

    def holds_for(self, unit: Unit) -> bool:
        return unit.library is self.library and all(
            getattr(unit, method)(*arguments) == answer
            for method, arguments, answer in self.questions
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the code goes without it."""
        return type(None), ()


def written(unit: Unit, node: core.Lambda) -> Body:
    memo: _Memo | None = node.written
    if memo is None or not memo.holds_for(unit):
        recorder = _Recorder(unit)
        body = body_of(Function(cast("Unit", recorder), node))
        memo = node.written = _Memo(unit.library, list(recorder.questions.values()), body)
    return memo.body
