"""A value with its standard error, as a scientist writes it."""

from __future__ import annotations

import math
from decimal import Decimal, localcontext

from gp.formulas.models.typesetting import short_number

PLAIN_EXPONENTS = range(-3, 6)  # of a number that needs no power of ten
EXACT = 1e-14  # an error below this share of its value is only rounding


def with_error(value: float, error: float | None) -> str:
    """Two digits of the error, and the value to the same place: `9.81 ± 0.12`, `(6.674 ± 0.015)e-11`."""
    if error is None or not math.isfinite(error) or not math.isfinite(value):
        return f"{short_number(value, 6)} ± ?"
    if error <= EXACT * abs(value):
        return f"{short_number(value, 15)} ± 0"
    spread = Decimal(f"{error:.1e}")
    with localcontext(prec=30):
        centre = Decimal(value).quantize(spread)
        centre = centre or centre.copy_abs()  # a zero has no sign
        exponent = max(abs(centre), spread).adjusted()
        # From 1000 up, a run of zeros would hide which digits are significant.
        if exponent in PLAIN_EXPONENTS and spread < 1000:
            return f"{centre:f} ± {spread:f}"
        return f"({centre.scaleb(-exponent):f} ± {spread.scaleb(-exponent):f})e{exponent}"
