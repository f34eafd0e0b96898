"""Text to numbers, in R7RS's syntax and at any length."""

from __future__ import annotations

import math
import re

from sexpr.values.arithmetic import inexact
from sexpr.values.errors import ArgumentError
from sexpr.values.numbers import Number, ratio
from sexpr.values.numerals import CHUNK, DIGITS

LARGEST_EXACT_EXPONENT = 1_000_000
_RADIX = {"b": 2, "o": 8, "d": 10, "x": 16}
_SPECIAL = {"+inf.0": math.inf, "-inf.0": -math.inf, "+nan.0": math.nan, "-nan.0": math.nan}
_PREFIX = re.compile(r"(?:#([bodx])(?:#([ei]))?|#([ei])(?:#([bodx]))?)?")
_RATIONAL = re.compile(r"([+-]?)([0-9a-z]+)(?:/([0-9a-z]+))?")
_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[esfdl]([+-]?)([0-9]+))?")


def parse_number(text: str, radix: int = 10) -> Number | None:
    """The number that `text` spells, or None."""
    if not text.isascii():
        return None
    text = text.lower()
    prefix = _PREFIX.match(text)
    assert prefix is not None
    radix = _RADIX.get(prefix[1] or prefix[4], radix)
    exactness = prefix[2] or prefix[3]
    text = text[prefix.end() :]
    if text in _SPECIAL:
        return None if exactness == "e" else _SPECIAL[text]
    if (found := _RATIONAL.fullmatch(text)) and max(found[2] + (found[3] or "")) <= DIGITS[
        radix - 1
    ]:
        bottom = _integer(found[3], radix) if found[3] else 1
        if bottom == 0:
            return None
        value = ratio(_integer(found[2], radix), bottom)
        value = inexact(value) if exactness == "i" else value
        return -value if found[1] == "-" else value
    if radix == 10 and (found := _DECIMAL.fullmatch(text)):
        sign, whole, fraction, exponent_sign, exponent = found.groups("")
        if exactness != "e":
            return float(f"{sign}{whole}.{fraction}e{exponent_sign}{exponent or 0}")
        shift = _integer(exponent or "0", 10)
        if shift > LARGEST_EXACT_EXPONENT:
            raise ArgumentError(
                "", f"an exact number's exponent is at most {LARGEST_EXACT_EXPONENT:,}"
            )
        shift = (-shift if exponent_sign == "-" else shift) - len(fraction)
        value = ratio(_integer(whole + fraction, 10) * 10 ** max(shift, 0), 10 ** max(-shift, 0))
        return -value if sign == "-" else value
    return None


def _integer(digits: str, radix: int) -> int:
    if len(digits) <= CHUNK:
        return int(digits, radix)
    half = len(digits) // 2
    scale: int = radix**half
    return _integer(digits[:-half], radix) * scale + _integer(digits[-half:], radix)
