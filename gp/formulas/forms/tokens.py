"""A form's text as tokens, with its size and its brackets checked."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gp.formulas.forms.form import mistake
from sexpr.values.data import String
from sexpr.values.printer import write

LONGEST_FORM = 10_000  # characters
MOST_TOKENS = 1000
DEEPEST_FORM = 50  # brackets within brackets

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"  # they count as letters, and x² must not become a constant's name
_NAME = rf"[^\W\d{_SUPERSCRIPTS}][^\W{_SUPERSCRIPTS}]*"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_SAME_SIGNS = {"**": "^", "×": "*", "·": "*", "−": "-"}
_KINDS = {"+": "PLUS", "-": "PLUS", "*": "TIMES", "/": "TIMES", "%": "TIMES", "^": "POWER"}
_KINDS |= {"(": "OPEN", ")": "CLOSE", ",": "COMMA", "?": "HOLE", "=": "EQUALS"}


class Token(NamedTuple):
    kind: str  # a terminal of the grammar
    text: str  # without the brackets of a COLUMN or the braces of a GROUP
    offset: int


def bracketed(column: str) -> str:
    """As `fit` prints a name that is awkward."""
    return f"[{write(String(column))[1:-1]}]"


def _pattern(text: str, columns: Collection[str], functions: Collection[str], prefix: bool) -> str:
    def one_of(spellings: Collection[str]) -> str:
        present = [spelling for spelling in spellings if spelling in text]
        return "|".join(map(re.escape, sorted(present, key=len, reverse=True))) or "(?!)"

    # Known names are tried first, since a column's may hold brackets, and a function's hyphens.
    known = one_of([*map(bracketed, columns), *[f"[{column}]" for column in columns]])
    column = rf"{known}|\[[^\]]*\]"
    called = rf"(?:{one_of([name for name in functions if name not in _KINDS])})"
    called += r"(?=[\s()])" if prefix else r"(?=\s*\()"
    number = rf"[-+]?{_NUMBER}(?=[\s()]|$)" if prefix else _NUMBER
    group = rf"\{{\s*(?:{column}|[^{{}}]*?)\s*\}}"
    return (
        rf"(?P<NUMBER>{number})|(?P<NAME>{called}|{_NAME})|(?P<COLUMN>{column})|"
        rf"(?P<GROUP>{group})|(?P<SIGN>\*\*|\S)"
    )


def _stray(glyph: str) -> str:
    if glyph in "[{":
        return f"this {glyph} is never closed"
    if glyph in "]}":
        return f"this {glyph} closes nothing"
    if glyph in _SUPERSCRIPTS:
        return "write a power with ^, as in x^2"
    return "write abs(x) for |x|" if glyph == "|" else f"{glyph!r} has no meaning in a form"


def _scan(text: str, pattern: str, columns: Collection[str]) -> Iterator[Token]:
    spelt = {bracketed(column): column for column in columns}
    for match in re.finditer(pattern, text):
        kind, word = str(match.lastgroup), match.group()
        if kind == "SIGN":
            word = _SAME_SIGNS.get(word, word)
            if word not in _KINDS:
                raise mistake(text, match.start(), _stray(word))
            kind = _KINDS[word]
        if kind == "GROUP":
            word = word[1:-1].strip()
        if kind in ("GROUP", "COLUMN") and word.startswith("[") and word not in columns:
            word = spelt.get(word, word[1:-1])
        yield Token(kind, word, match.start())


def _check_brackets(text: str, tokens: list[Token]) -> None:
    opened: list[int] = []
    for kind, _, offset in tokens:
        if kind == "OPEN":
            opened.append(offset)
            if len(opened) > DEEPEST_FORM:
                raise mistake(text, offset, f"a form's brackets nest at most {DEEPEST_FORM} deep")
        elif kind == "CLOSE":
            if not opened:
                raise mistake(text, offset, "this ) closes nothing")
            opened.pop()
    if opened:
        raise mistake(text, opened[-1], "this ( is never closed")


def tokens_of(
    text: str, columns: Collection[str], functions: Collection[str], prefix: bool
) -> list[Token]:
    """`prefix` reads them as in an s-expression, where -1 is one token."""
    if len(text) > LONGEST_FORM:
        raise mistake(text, LONGEST_FORM, f"a form has at most {LONGEST_FORM:,} characters")
    tokens = list(_scan(text, _pattern(text, columns, functions, prefix), columns))
    if not tokens:
        raise mistake(text, 0, "the form is empty")
    if len(tokens) > MOST_TOKENS:
        limit = f"a form has at most {MOST_TOKENS:,} names, numbers and signs"
        raise mistake(text, tokens[MOST_TOKENS].offset, limit)
    _check_brackets(text, tokens)
    return tokens
