"""Tokens to data, by lark's LALR parser. Nothing recurses, so nesting costs only memory.

Pairs read from a program remember where they stood, for error messages.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sexpr.syntax.lexer import ABBREVIATIONS, Scanner
from sexpr.values.data import EOF, NIL, Bytevector, Pair, Symbol, Value, Vector, reachable
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place, Source

if TYPE_CHECKING:
    from lark import Lark

LARGEST_SOURCE = 256 << 20  # bytes

GRAMMAR = """
start: _skipped* _datum?
_datum: ATOM | list | dotted | vector | bytes | quoted | labelled | mention
_next: _skipped* _datum
_skipped: skipped
skipped: SKIP _next
_item: _datum | _skipped
list: OPEN _item* CLOSE
dotted: OPEN _item* DOT _next _skipped* CLOSE
vector: VECTOR _item* CLOSE
bytes: BYTES _item* CLOSE
quoted: QUOTE _next
labelled: label _next
label: LABEL
mention: MENTION
%declare ATOM OPEN CLOSE DOT VECTOR BYTES QUOTE SKIP LABEL MENTION
"""


class SourcePair(Pair):
    """`start` is where its list opens (or its car starts, further along), `at` where its car does."""

    __slots__ = ("at", "source", "start")
    source: Source
    start: int
    at: int


def place_of(datum: Value) -> Place | None:
    return Place(datum.source, datum.start) if type(datum) is SourcePair else None


def place_of_car(pair: Pair) -> Place | None:
    return Place(pair.source, pair.at) if type(pair) is SourcePair else None


class _Item:
    """A token, or the datum made of several, with all that the parser's callbacks need."""

    __slots__ = ("reading", "start", "type", "value")

    def __init__(self, kind: str, value: Value, start: int, reading: _Reading) -> None:
        self.type = kind
        self.value = value
        self.start = start
        self.reading = reading

    def holding(self, value: Value) -> _Item:
        return _Item("ATOM", value, self.start, self.reading)


class _Label:
    """Stands for `#n#` until the datum labelled `#n=` is complete."""

    value: Value = None


class _Reading:
    """The state of reading one datum."""

    def __init__(self, scanner: Scanner, located: bool) -> None:
        self.scanner = scanner
        self.located = located
        self.labels: dict[int, _Label] = {}

    def chain(self, opener: _Item, items: list[_Item], tail: Value) -> _Item:
        pair: Any = None
        for item in reversed(items):
            if self.located:
                pair = SourcePair()
                pair.source = self.scanner.source
                pair.start = pair.at = item.start
            else:
                pair = Pair()
            pair.car, pair.cdr = item.value, tail
            tail = pair
        if self.located and items:
            pair.start = opener.start
        return opener.holding(tail)


def _kept(children: list[_Item | None]) -> list[_Item]:
    return [child for child in children if child is not None]


class _Builder:
    """A callback for each rule of the grammar, run as the parser reduces."""

    def start(self, children: list[Any]) -> _Item | None:
        return next(iter(_kept(children)), None)

    def skipped(self, children: list[Any]) -> None:
        return None

    def dotted(self, children: list[Any]) -> _Item:
        opener, *items, dot, tail, _ = _kept(children)
        if not items:
            raise opener.reading.scanner.error("a dot needs a datum before it", dot.start)
        return opener.reading.chain(opener, items, tail.value)

    def vector(self, children: list[Any]) -> _Item:
        opener, *items, _ = _kept(children)
        return opener.holding(Vector([item.value for item in items]))

    def bytes(self, children: list[Any]) -> _Item:
        opener, *items, _ = _kept(children)
        for item in items:
            if type(item.value) is not int or not 0 <= item.value < 256:
                raise item.reading.scanner.error("a byte is an integer from 0 to 255", item.start)
        return opener.holding(Bytevector(bytearray(item.value for item in items)))

    def quoted(self, children: list[Any]) -> _Item:
        mark, item = _kept(children)
        return mark.reading.chain(
            mark, [mark.holding(Symbol(ABBREVIATIONS[mark.value])), item], NIL
        )

    def label(self, children: list[Any]) -> _Item:
        [mark] = _kept(children)
        label = mark.reading.labels[int(mark.value[1:-1])] = _Label()
        return mark.holding(label)

    def labelled(self, children: list[Any]) -> _Item:
        mark, item = _kept(children)
        if item.value is mark.value:
            raise mark.reading.scanner.error("this label names only itself", mark.start)
        mark.value.value = item.value
        return item

    def mention(self, children: list[Any]) -> _Item:
        [mark] = _kept(children)
        label = mark.reading.labels.get(int(mark.value[1:-1]))
        if label is None:
            raise mark.reading.scanner.error(f"{mark.value} has no label before it", mark.start)
        return mark.holding(_resolved(label))

    def list(self, children: Any) -> _Item:
        opener, *items, _ = _kept(children)
        return opener.reading.chain(opener, items, NIL)


def _resolved(value: Value) -> Value:
    while type(value) is _Label and value.value is not None:
        value = value.value
    return value


@functools.cache
def _parser() -> Lark:
    from lark import Lark

    # Tokens are fed in by `_read`, so lark's own lexer is never run.
    return Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def _read(scanner: Scanner, located: bool) -> tuple[Value, int]:
    from lark import Token, UnexpectedToken

    reading = _Reading(scanner, located)
    parser: Any = _parser().parse_interactive("")
    state, last = parser.parser_state, None
    try:
        for kind, value, start in scanner.tokens():
            last = _Item(kind, value, start, reading)
            state.feed_token(last)
        item = state.feed_token(Token("$END", ""), True)
    except UnexpectedToken as unexpected:
        assert last is not None
        if unexpected.token is not last:
            raise scanner.error("a datum should follow this", last.start, "incomplete") from None
        message = "only one datum may follow a dot"
        if last.type in ("CLOSE", "DOT"):
            message = f"a datum should come before this {last.value}"
        raise scanner.error(message, last.start) from None
    if item is None:
        return EOF, scanner.offset
    if reading.labels:
        for value in list(reachable([item.value])):
            if isinstance(value, Pair):
                value.car, value.cdr = _resolved(value.car), _resolved(value.cdr)
            elif isinstance(value, Vector):
                value.items[:] = map(_resolved, value.items)
    return item.value, item.start


def read_datum(scanner: Scanner) -> Value:
    """The next datum, or EOF. The scanner is left just past it."""
    return _read(scanner, located=False)[0]


def read_program(source: Source, fold_case: bool = False) -> list[tuple[Value, Place]]:
    """Every datum in `source`, each with its place."""
    scanner, forms = Scanner(source, fold_case=fold_case), []
    while (found := _read(scanner, located=True))[0] is not EOF:
        forms.append((found[0], Place(source, found[1])))
    return forms


def read(text: str) -> Value:
    """The first datum in `text`, or EOF."""
    return read_datum(Scanner(Source("<text>", text)))


def read_source(path: Path, newline: str | None = None) -> Source:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            text = file.read(LARGEST_SOURCE + 1)
    except OSError as error:
        raise SchemeError("", f"cannot read {path}: {error.strerror}", kind="file") from None
    except ValueError:
        raise SchemeError("", f"{path} is not UTF-8 text; save it as UTF-8", kind="file") from None
    if len(text) > LARGEST_SOURCE:
        raise SchemeError("", f"{path} is larger than {LARGEST_SOURCE >> 20} MiB", kind="file")
    return Source(str(path), text, path.absolute())
