"""Characters, strings and symbols."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence

from sexpr.builtins.checks import ORDERS, comparison, copy_into, index, predicate, size, span
from sexpr.runtime.costs import copies, counted, lists, per_argument, scans
from sexpr.syntax.lexer import is_scalar_value
from sexpr.syntax.registry import builtin
from sexpr.values.budget import Meter
from sexpr.values.data import FALSE, VOID, Char, String, Symbol, Value, make_list
from sexpr.values.errors import elements, expected

predicate("char?", lambda x: type(x) is Char)
predicate("string?", lambda x: type(x) is String)
predicate("symbol?", lambda x: type(x) is Symbol)
predicate("char-alphabetic?", lambda char: char.glyph.isalpha())
predicate("char-numeric?", lambda char: char.glyph.isdecimal())
predicate("char-whitespace?", lambda c: c.glyph.isspace() and not "\x1c" <= c.glyph <= "\x1f")
predicate("char-upper-case?", lambda char: char.glyph.isupper())
predicate("char-lower-case?", lambda char: char.glyph.islower())
predicate("string-null?", lambda string: not string.glyphs)
builtin("char->integer")(lambda char: ord(char.glyph))
builtin("digit-value")(lambda char: unicodedata.decimal(char.glyph, FALSE))


@builtin("integer->char", cost=per_argument)
def _integer_to_char(code: Value) -> Char:
    if type(code) is not int or not is_scalar_value(code):
        raise expected("a Unicode scalar value", code)
    return Char(chr(code))


def _single(glyph: str, change: Callable[[str], str]) -> str:
    """A character's case changes only if the result is one character: ß has no capital."""
    changed = change(glyph)
    return changed if len(changed) == 1 else glyph


def _case(name: str, change: Callable[[str], str]) -> None:
    builtin(f"char-{name}")(lambda char: Char(_single(char.glyph, change)))
    builtin(f"string-{name}", cost=copies)(lambda string: String(change(string.text)))


_case("upcase", str.upper)
_case("downcase", str.lower)
_case("foldcase", str.casefold)
for _sign, _holds in ORDERS.items():
    comparison(f"char{_sign}?", _holds, lambda char: char.glyph, None)
    comparison(f"char-ci{_sign}?", _holds, lambda char: _single(char.glyph, str.casefold), None)
    comparison(f"string{_sign}?", _holds, lambda string: string.text, scans)
    comparison(f"string-ci{_sign}?", _holds, lambda string: string.text.casefold(), scans)
comparison("symbol=?", ORDERS["="], lambda symbol: symbol.name, None)


def _scans_names(meter: Meter, arguments: Sequence[Value]) -> None:
    scans(meter, [String(symbol.name) for symbol in arguments if type(symbol) is Symbol])


comparison("symbol<?", ORDERS["<"], lambda symbol: symbol.name, _scans_names)


def part(string: Value, start: Value = 0, end: Value = None) -> str:
    glyphs = string.glyphs[span(len(string.glyphs), start, end)]
    return glyphs if isinstance(glyphs, str) else "".join(glyphs)


def joined(chars: list[Value]) -> String:
    return String("".join([char.glyph for char in chars]))


builtin("symbol->string")(lambda symbol: String(symbol.name))
builtin("string->symbol", cost=lists)(lambda string: Symbol(string.text))
builtin("string", cost=per_argument)(lambda *chars: joined(list(chars)))
builtin("list->string", cost=copies)(lambda chain: joined(elements(chain)))
builtin("make-string", cost=counted(1))(lambda k, char=Char(" "): String(char.glyph * size(k)))  # noqa: B008
builtin("string-length")(lambda string: len(string.glyphs))
builtin("string-ref")(lambda string, k: Char(string.glyphs[index(k, len(string.glyphs))]))
builtin("substring", cost=copies)(lambda string, start, end=None: String(part(string, start, end)))
builtin("string-copy", cost=copies)(lambda s, start=0, end=None: String(part(s, start, end)))
builtin("string-append", cost=copies)(lambda *strings: String("".join([s.text for s in strings])))


@builtin("string->list", cost=lists)
def _string_to_list(string: Value, start: Value = 0, end: Value = None) -> Value:
    return make_list(map(Char, part(string, start, end)))


@builtin("string-set!")
def _string_set(string: Value, k: Value, char: Value) -> Value:
    string.editable()[index(k, len(string.glyphs))] = char.glyph
    return VOID


@builtin("string-fill!", cost=scans)
def _string_fill(string: Value, char: Value, start: Value = 0, end: Value = None) -> Value:
    copy_into(string.editable(), start, char.glyph * len(part(string, start, end)))
    return VOID


@builtin("string-copy!", cost=scans)
def _string_copy(
    target: Value, at: Value, source: Value, start: Value = 0, end: Value = None
) -> Value:
    copy_into(target.editable(), at, part(source, start, end))
    return VOID
