"""The LaTeX that `gp.formulas.models.typesetting` writes, as MathML, which a browser draws by itself.

Only that small language is read. General converters take a name such as `a}<b>` apart, or let it
through as markup.
"""

from __future__ import annotations

import re
from html import escape

from gp.formulas.models.typesetting import ESCAPES

LONGEST_BRACKET = 50  # tokens; lines may break inside a longer one

_ESCAPE = "|".join(map(re.escape, ESCAPES.values()))
_UNESCAPED = {escaped: glyph for glyph, escaped in ESCAPES.items()}
_TOKEN = re.compile(
    rf"\\text\{{(?:{_ESCAPE}|[^\\{{}}])*\}}"
    r"|\\(?:operatorname|mathrm|begin|end)\{\w+\}|\\[a-zA-Z]+|\\.|[\d.]+|\S"
)
_OPERATORS = {
    "-": "−",
    r"\cdot": "⋅",
    r"\times": "×",
    r"\le": "≤",
    r"\ge": "≥",
    r"\land": "∧",
    r"\lor": "∨",
    r"\lnot": "¬",
    r"\lfloor": "⌊",
    r"\rfloor": "⌋",
    r"\lceil": "⌈",
    r"\rceil": "⌉",
}
_LETTERS = {r"\pi": "π", r"\infty": "∞"}
_THIN_SPACE = '<mspace width="0.17em"></mspace>'
_SIGNS = ("<mo>+</mo>", "<mo>−</mo>")
_END_OF_CASES = r"\end{cases}"


def _element(tag: str, *children: str) -> str:
    return f"<{tag}>{''.join(children)}</{tag}>"


def _operator(token: str) -> str:
    return _element("mo", escape(_OPERATORS.get(token, token)))


def _loose_bracket(token: str) -> str:
    """One whose partner may be on another line."""
    sign = _OPERATORS.get(token, token)
    return f'<mo stretchy="false" lspace="0" rspace="0" mathsize="150%">{sign}</mo>'


def _needs_space(before: str, after: str) -> bool:
    """Between factors, and after a function's name, unless a bracket parts them."""
    return not (
        before.startswith(("<mo", "<mspace")) or after.startswith(("<mo", "<mspace", "<mrow><mo"))
    )


def _text(token: str) -> str:
    text = re.sub(_ESCAPE, lambda found: _UNESCAPED[found[0]], token[len(r"\text{") : -1])
    # Spaces at either end would be dropped.
    return _element("mtext", escape(text).replace(" ", "\N{NO-BREAK SPACE}"))


class _Reader:
    def __init__(self, latex: str) -> None:
        self.waiting: list[str] = _TOKEN.findall(latex)[::-1]

    def row(self, *ends: str, may_break: bool = False) -> list[str]:
        """The elements before the next of `ends`, which is left unread."""
        elements: list[str] = []
        while self.waiting and self.waiting[-1] not in ends:
            token = self.waiting.pop()
            if token in ("^", "_"):
                elements.append(self.scripted(elements.pop(), token))
            elif may_break and token == r"\left" and self.opens_long_bracket():
                opening, inside = self.waiting.pop(), self.row(r"\right", may_break=True)
                _, closing = self.waiting.pop(), self.waiting.pop()
                elements += [_loose_bracket(opening), *inside, _loose_bracket(closing)]
            else:
                element = self.element(token)
                if elements and _needs_space(elements[-1], element):
                    elements.append(_THIN_SPACE)
                elements.append(element)
        return elements

    def opens_long_bracket(self) -> bool:
        """Whether what is waiting, after a `\\left`, is too long to keep in one piece."""
        depth = 1
        for token in self.waiting[:-LONGEST_BRACKET:-1]:
            depth += (token == r"\left") - (token == r"\right")
            if not depth:
                return False
        return True

    def scripted(self, base: str, sign: str) -> str:
        script = self.operand()
        if sign == "_" and self.waiting[-1:] == ["^"]:
            self.waiting.pop()
            return _element("msubsup", base, script, self.operand())
        return _element("msup" if sign == "^" else "msub", base, script)

    def operand(self) -> str:
        return self.element(self.waiting.pop())

    def until(self, end: str) -> list[str]:
        elements = self.row(end)
        self.waiting.pop()
        return elements

    def element(self, token: str) -> str:
        match token:
            case "{":
                return _element("mrow", *self.until("}"))
            case r"\frac":
                return _element("mfrac", self.operand(), self.operand())
            case r"\sqrt":
                return _element("msqrt", self.operand())
            case r"\left":
                opening = _operator(self.waiting.pop())
                inside = _element("mrow", *self.until(r"\right"))
                return _element("mrow", opening, inside, _operator(self.waiting.pop()))
            case r"\begin{cases}":
                return _element("mrow", _operator("{"), self.cases())
            case r"\,":
                return _THIN_SPACE
        if token.startswith(r"\text{"):
            return _text(token)
        if token[0].isdigit():
            return _element("mn", token)
        if token in _OPERATORS or (not token[-1].isalpha() and token[-1] != "}"):
            return _operator(token)
        return _element("mi", _LETTERS.get(token) or re.findall(r"\w+", token)[-1])  # \sin, or x

    def cases(self) -> str:
        rows, last = [], ""
        while last != _END_OF_CASES:
            value, test = self.until("&"), self.row(r"\\", _END_OF_CASES)
            rows.append(_element("mtr", _element("mtd", *value), _element("mtd", *test)))
            last = self.waiting.pop()
        return _element("mtable", *rows)


def _awaits_operand(element: str) -> bool:
    return element.startswith("<mo") and not element.endswith(
        (")</mo>", "|</mo>", "⌋</mo>", "⌉</mo>")
    )


def mathml(latex: str) -> str:
    """Each term of a sum is a `math` element of its own, as browsers break no line inside one."""
    terms: list[list[str]] = [[]]
    for element in _Reader(latex).row(may_break=True):
        if element not in _SIGNS:
            terms[-1].append(element)
        elif terms[-1] and not _awaits_operand(terms[-1][-1]):
            terms.append([element.replace("<mo>", '<mo form="infix">')])
        else:
            terms[-1].append(element.replace("<mo>", '<mo form="prefix">'))
    return "<wbr>".join(f'<math displaystyle="true">{"".join(term)}</math>' for term in terms)
