"""Errors, and the places in source text that they point to."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sexpr.values.data import NIL, Opaque, String, Value, unfold


@dataclass(frozen=True, eq=False)
class Source:
    """A text, with the name it goes by in messages and the file it came from, if any."""

    name: str
    text: str
    path: Path | None = None
    first_line: int = 1


class Place(NamedTuple):
    source: Source
    offset: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.offset) + self.source.first_line

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The source line, cut to fit a terminal, over a caret at this place."""
        text, start = self.source.text, self.offset - self.column + 1
        start = max(start, self.offset - 70)
        line = text[start : start + 110].partition("\n")[0]
        line = "".join(glyph if glyph.isprintable() else " " for glyph in line)
        return f"    {line}\n    {' ' * (self.offset - start)}^"


class Condition(Opaque):
    """R7RS's error object. Its `kind` is error, read, incomplete, file, syntax, depth or limit."""

    __slots__ = ("irritants", "is_mistake", "kind", "message")

    def __init__(self, message: Value, irritants: list[Value], kind: str = "error") -> None:
        self.message = message
        self.irritants = irritants
        self.kind = kind
        self.is_mistake = False  # kept here, so that it lasts if a handler raises this again

    def summary(self) -> str:
        from sexpr.values.printer import brief

        head = self.message.text if isinstance(self.message, String) else brief(self.message)
        return " ".join([head, *[brief(irritant) for irritant in self.irritants[:20]]])

    def describe(self) -> str:
        return f"error {self.summary()}"


class SchemeError(Exception):
    """A raised Scheme value, the `payload`, on its way to a handler or to Python."""

    def __init__(
        self,
        who: str,
        message: str,
        *irritants: Value,
        kind: str = "error",
        place: Place | None = None,
    ) -> None:
        text = f"{who}: {message}" if who else message
        self.payload: Value = Condition(String(text), list(irritants), kind)
        self.place = place
        self.unbound: Value = None  # the variable, if that is the trouble, for suggestions
        self.offered = False  # every handler in force has seen it
        self.from_candidate = False  # it arose in a program under test, not in the test
        self.location = ""  # what `where` gives, when there is no Scheme traceback to ask
        self.report = ""  # the full text, kept when the traceback can't be

    @classmethod
    def carrying(cls, payload: Value) -> SchemeError:
        error = cls("", "")
        error.payload = payload
        return error

    @property
    def kind(self) -> str:
        return self.payload.kind if isinstance(self.payload, Condition) else "raise"

    @property
    def is_mistake(self) -> bool:
        """The user's own code is wrong whatever values it is given, as with a misspelt name."""
        return isinstance(self.payload, Condition) and self.payload.is_mistake

    @is_mistake.setter
    def is_mistake(self, verdict: bool) -> None:
        self.payload.is_mistake = verdict

    def __str__(self) -> str:
        from sexpr.values.printer import brief

        if isinstance(self.payload, Condition):
            return self.payload.summary()
        return f"uncaught exception: {brief(self.payload)}"

    def __reduce__(self) -> tuple[object, ...]:
        from sexpr.runtime.diagnosis import report, where

        kept = {"report": report(self), "location": where(self), "is_mistake": self.is_mistake}
        return SchemeError, ("", str(self)), kept


class Exhausted(BaseException):
    """A budget ran out. Not an `Exception`, so that nothing inside the sandbox handles it."""


class Exit(BaseException):
    """`(exit status)` was called."""

    def __init__(self, status: int, unwind: bool = True) -> None:
        super().__init__(status)
        self.status = status
        self.unwind = unwind


def expected(kind: str, value: Value, who: str = "") -> SchemeError:
    """A wrong argument. With no `who`, the message later gets the running built-in's name."""
    return ArgumentError(who, f"expected {kind}, got", value)


class ArgumentError(SchemeError):
    def __init__(self, who: str, message: str, *irritants: Value) -> None:
        super().__init__(who, message, *irritants)
        self.anonymous = not who


def elements(chain: Value, who: str = "") -> list[Value]:
    """The elements of a proper list."""
    items, tail = unfold(chain)
    if tail is not NIL:
        raise expected("a list", chain, who)
    return items
