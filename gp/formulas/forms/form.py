"""A form, with the meaning of each of its names settled."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from sexpr.values.errors import SchemeError
from sexpr.values.places import Place, Source


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Column:
    """With a `category`, it is 1 where the column has that text, and otherwise 0."""

    name: str
    category: str | None
    offset: int


@dataclass(frozen=True)
class Unknown:
    """A constant to fit. With a `group`, it has a value for each category of that column."""

    name: str
    group: str | None
    offset: int


@dataclass(frozen=True)
class Hole:
    columns: tuple[str, ...]  # those that it may use; for a bare `?`, all but the target
    is_bare: bool
    offset: int


@dataclass(frozen=True)
class Call:
    function: str  # its name in Scheme
    operands: tuple[Node, ...]


Node: TypeAlias = Number | Column | Unknown | Hole | Call
Kind = TypeVar("Kind", Column, Unknown, Hole, Call)


def mistake(text: str, offset: int, message: str) -> SchemeError:
    """An error whose report shows the form over a caret."""
    return SchemeError("", message, kind="syntax", place=Place(Source("form", text), offset))


@dataclass(frozen=True)
class Form:
    """Each list is in the order of the text."""

    text: str
    root: Node
    notices: tuple[str, ...] = ()  # of what may be a slip; `form_inputs` passes them on

    def parts(self, kind: type[Kind]) -> Iterator[Kind]:
        stack = [self.root]
        while stack:
            node = stack.pop()
            if isinstance(node, Call):
                stack += reversed(node.operands)
            if isinstance(node, kind):
                yield node

    @property
    def columns(self) -> list[str]:
        """Those that it reads outside its holes, groups aside."""
        return list(dict.fromkeys(column.name for column in self.parts(Column)))

    @property
    def groups(self) -> list[str]:
        """The columns in braces."""
        return list(dict.fromkeys(part.group for part in self.parts(Unknown) if part.group))

    @property
    def constants(self) -> list[str]:
        """The names to fit. That of `a{site}` is `a`."""
        return list(dict.fromkeys(unknown.name for unknown in self.parts(Unknown)))

    @property
    def holes(self) -> list[Hole]:
        return list(self.parts(Hole))

    @property
    def functions(self) -> set[str]:
        """The Scheme names that it calls, which no variable may take."""
        return {call.function for call in self.parts(Call)}
