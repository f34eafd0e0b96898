"""Text to tokens. Written by hand because `#| |#` nests and `read` must stop after one datum."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sexpr.syntax.numerals import parse_number
from sexpr.values.data import FALSE, TRUE, Char, String, Symbol, Value
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place, Source
from sexpr.values.printer import CHARACTER_NAMES, ESCAPES

DEEPEST_DATUM = 1_000_000
_OTHER_CHARACTER_NAMES = {"nul": "\0", "linefeed": "\n", "page": "\f", "esc": "\x1b"}
ABBREVIATIONS = {"'": "quote", "`": "quasiquote", ",": "unquote", ",@": "unquote-splicing"}
_BOOLEANS = {"#t": TRUE, "#true": TRUE, "#f": FALSE, "#false": FALSE}

TOKEN = re.compile(
    r"""(?:[\s\ufeff]++|;[^\n\r]*+|\#![ /][^\n]*+)*+
    (?: (?P<OPEN>[(\[]) | (?P<CLOSE>[)\]]) | (?P<VECTOR>\#\() | (?P<BYTES>\#v?[uU]8\()
      | (?P<QUOTE>['`]|,@?) | (?P<SKIP>\#;) | (?P<comment>\#\|)
      | (?P<LABEL>\#[0-9]{1,18}=) | (?P<MENTION>\#[0-9]{1,18}\#)
      | (?P<string>"(?:[^"\\]++|\\.)*+") | (?P<barred>\|(?:[^|\\]++|\\.)*+\|) | (?P<unended>["|])
      | (?P<character>\#\\.[^\s()\[\]";|']*+) | (?P<word>[^\s()\[\]";|]++) | (?P<end>\Z) )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"#\||\|#")
_ESCAPE = re.compile(r"\\(?:[xX]([0-9a-fA-F]+);|[ \t]*(?:\r\n?|\n)[ \t]*|(.))", re.DOTALL)
_HEX_CHARACTER = re.compile(r"[xX][0-9a-fA-F]+")


def is_scalar_value(code: int) -> bool:
    return 0 <= code < 0xD800 or 0xDFFF < code <= 0x10FFFF


class Scanner:
    """A position in a source text, and whether names are being folded to lower case there."""

    def __init__(self, source: Source, offset: int = 0, fold_case: bool = False) -> None:
        self.source = source
        self.offset = offset
        self.fold_case = fold_case

    def error(self, message: str, offset: int, kind: str = "read") -> SchemeError:
        return SchemeError("", message, kind=kind, place=Place(self.source, offset))

    def tokens(self) -> Iterator[tuple[str, Value, int]]:
        """The kind, value and offset of each token of the next datum. Brackets come out matched."""
        text = self.source.text
        opened: list[tuple[int, str]] = []
        wanted = 1  # each `#;` outside all brackets asks for one more datum
        while wanted:
            found = TOKEN.match(text, self.offset)
            assert found is not None and found.lastgroup is not None
            kind = found.lastgroup
            value: Value = found[kind]
            start, self.offset = found.span(kind)
            match kind:
                case "OPEN" | "VECTOR" | "BYTES":
                    opened.append((start, "]" if value == "[" else ")"))
                    if len(opened) > DEEPEST_DATUM:
                        raise self.error(f"brackets nest more than {DEEPEST_DATUM:,} deep", start)
                case "CLOSE":
                    if not opened:
                        raise self.error(f"this {value} closes nothing", start)
                    opening, closer = opened.pop()
                    if value != closer:
                        place = Place(self.source, opening)
                        raise self.error(f"expected {closer} for the bracket at {place}", start)
                case "word" if value in ("#!fold-case", "#!no-fold-case"):
                    self.fold_case = value == "#!fold-case"
                    continue
                case "word" if value == ".":
                    kind = "DOT"
                case "word":
                    kind, value = "ATOM", self._word(value, start)
                case "string":
                    kind, value = "ATOM", String(self._unescape(value[1:-1], start + 1))
                case "barred":
                    kind, value = "ATOM", Symbol(self._unescape(value[1:-1], start + 1))
                case "character":
                    kind, value = "ATOM", self._character(value[2:], start)
                case "comment":
                    self._skip_comment(start)
                    continue
                case "unended":
                    raise self.error(f"this {value} is never closed", start, "incomplete")
                case "end" if opened:
                    raise self.error("this bracket is never closed", opened[-1][0], "incomplete")
                case "end":
                    return
            if not opened:
                wanted += (kind == "SKIP") - (kind in ("ATOM", "CLOSE", "MENTION"))
            yield kind, value, start

    def _word(self, word: str, start: int) -> Value:
        if word[0] in "0123456789+-.#":
            try:
                number = parse_number(word)
            except SchemeError as error:
                raise self.error(str(error), start) from None
            if number is not None:
                return number
            if word[0] == "#":
                if word.lower() not in _BOOLEANS:
                    raise self.error(f"unknown syntax {word[:40]}", start)
                return _BOOLEANS[word.lower()]
        return Symbol(word.casefold() if self.fold_case else word)

    def _character(self, name: str, start: int) -> Char:
        if len(name) == 1:
            return Char(name)
        if _HEX_CHARACTER.fullmatch(name) and is_scalar_value(int(name[1:], 16)):
            return Char(chr(int(name[1:], 16)))
        key = name.lower() if self.fold_case else name
        glyph = CHARACTER_NAMES.get(key) or _OTHER_CHARACTER_NAMES.get(key)
        if glyph is None:
            raise self.error(f"unknown character #\\{name[:40]}", start)
        return Char(glyph)

    def _unescape(self, body: str, start: int) -> str:
        def replace(escape: re.Match[str]) -> str:
            code, letter = escape.groups()
            if code and is_scalar_value(int(code, 16)):
                return chr(int(code, 16))
            if code is None and letter is None:
                return ""
            if letter and (letter in ESCAPES or letter in '"\\|'):
                return ESCAPES.get(letter, letter)
            raise self.error(f"unknown escape {escape[0][:12]}", start + escape.start())

        return _ESCAPE.sub(replace, body)

    def _skip_comment(self, start: int) -> None:
        depth = 1
        for mark in _COMMENT_MARK.finditer(self.source.text, self.offset):
            depth += 1 if mark[0] == "#|" else -1
            if depth == 0:
                self.offset = mark.end()
                return
        raise self.error("this #| comment is never closed", start, "incomplete")
