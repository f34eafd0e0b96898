"""A form's tokens as a tree, from infix or from an s-expression. Names have no meaning yet."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from gp.formulas.forms.form import mistake
from gp.formulas.forms.tokens import Token, tokens_of
from sexpr.values.errors import SchemeError

if TYPE_CHECKING:
    from lark import Lark

GRAMMAR = """
?infix:   sum | sum EQUALS sum                    -> binary
?sum:     product | sum PLUS product              -> binary
?product: signed | product TIMES signed           -> binary
?signed:  power | PLUS signed                     -> unary
?power:   operand | operand POWER signed          -> binary
?operand: atom
        | OPEN sum CLOSE                          -> bracketed
        | (NAME | HOLE) OPEN (sum (COMMA sum)*)? CLOSE  -> call

?prefix:  atom
        | OPEN (NAME | HOLE | PLUS | TIMES | POWER) prefix* CLOSE  -> list

atom:     NUMBER | NAME GROUP? | COLUMN | HOLE

%declare NUMBER NAME COLUMN GROUP HOLE PLUS TIMES POWER OPEN CLOSE COMMA EQUALS
"""
_STARTS_OPERAND = ("NUMBER", "NAME", "COLUMN", "HOLE", "OPEN")


class Syntax(NamedTuple):
    head: Token
    operands: tuple[Syntax, ...] | None = None  # None unless it is a call
    group: Token | None = None


class _Builder:
    """Tokens reach it as lark's, each with one of ours as its value."""

    def atom(self, children: list[Any]) -> Syntax:
        return Syntax(children[0].value, None, children[1].value if children[1:] else None)

    def unary(self, children: list[Any]) -> Syntax:
        return Syntax(children[0].value, (children[1],))

    def binary(self, children: list[Any]) -> Syntax:
        return Syntax(children[1].value, (children[0], children[2]))

    def bracketed(self, children: list[Any]) -> Any:
        return children[1]

    def call(self, children: list[Any]) -> Syntax:
        return Syntax(children[0].value, tuple(children[2:-1:2]))

    def list(self, children: Any) -> Syntax:
        return Syntax(children[1].value, tuple(children[2:-1]))


@functools.cache
def _parser() -> Lark:
    from lark import Lark

    # Tokens are fed in by `_parse`, so lark's own lexer is never run.
    return Lark(
        GRAMMAR, parser="lalr", lexer="basic", start=["infix", "prefix"], transformer=_Builder()
    )


def _cause(before: Token | None, token: Token, prefix: bool) -> str:
    """Why `token` can't come where it does."""
    if token.kind == "GROUP":
        return "braces follow a constant's name, as in a{site}; for grouping, write ( )"
    if token.kind == "EQUALS":
        return "= may only follow the target's name, at the start"
    if token.kind == "COMMA" and (prefix or before is None or before.kind != "COMMA"):
        return "a comma only separates operands, as in max(a, b); the decimal mark is a point"
    if prefix:
        if before is not None and before.kind == "OPEN":
            return "a function's name should follow ( in an s-expression"
        return f"{token.text} is out of place in an s-expression"
    if before is not None and token.kind in _STARTS_OPERAND:
        return "an operator is missing before this; a product needs its *, as in 2*x"
    return f"a number, a name or ( should come before this {token.text}"


def _parse(text: str, tokens: list[Token], prefix: bool) -> Syntax:
    import lark

    parser: Any = _parser().parse_interactive("", start="prefix" if prefix else "infix")
    for before, token in zip([None, *tokens], tokens, strict=False):
        try:
            parser.feed_token(lark.Token(token.kind, token))
        except lark.UnexpectedToken:
            raise mistake(text, token.offset, _cause(before, token, prefix)) from None
    try:
        tree: Syntax = parser.feed_eof()
    except lark.UnexpectedToken:
        last = tokens[-1]
        raise mistake(text, last.offset, f"something should follow this {last.text}") from None
    return tree


def syntax_of(text: str, columns: Collection[str], functions: Collection[str]) -> Syntax:
    """Both notations may start with a bracket. An s-expression has a function and a space next."""
    opening = re.match(r"\s*\(\s*(\S+)\s", text)
    is_prefix = opening is not None and opening[1] in {*functions, "^", "**", "?"}
    errors = []
    for prefix in (is_prefix, not is_prefix) if opening else (False,):
        try:
            return _parse(text, tokens_of(text, columns, functions, prefix), prefix)
        except SchemeError as error:
            errors.append(error)
    raise errors[0]
