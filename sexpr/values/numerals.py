"""Numbers to text, in R7RS's syntax and at any length."""

from __future__ import annotations

import math

from sexpr.values.numbers import Number, ratio

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
CHUNK = 600  # digits; Python's own conversions can be set to refuse more than 640


def format_number(x: Number, radix: int = 10) -> str:
    """The shortest text that reads back as `x`."""
    if type(x) is float:
        if not math.isfinite(x):
            return "+nan.0" if math.isnan(x) else "+inf.0" if x > 0 else "-inf.0"
        if radix != 10:
            sign = "-" if math.copysign(1, x) < 0 else ""
            return f"#i{sign}{format_number(ratio(*abs(x).as_integer_ratio()), radix)}"
        mantissa, _, exponent = repr(x).partition("e")
        return f"{mantissa}e{int(exponent)}" if exponent else mantissa
    text = ("-" if x < 0 else "") + _digits(abs(x.numerator), radix)
    return text if x.denominator == 1 else f"{text}/{_digits(x.denominator, radix)}"


def _digits(n: int, radix: int) -> str:
    if radix == 10 and n.bit_length() < 3 * CHUNK:
        return str(n)
    if n < radix:
        return DIGITS[n]
    half = max(1, int(n.bit_length() / math.log2(radix)) // 2)
    high, low = divmod(n, radix**half)
    return _digits(high, radix) + _digits(low, radix).rjust(half, "0")
