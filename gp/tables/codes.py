"""Codes that can pass for numbers: the well 1E3, the sample 007, an account of twenty digits."""

import re
from collections.abc import Sequence

from gp.tables.numerals import is_empty, is_number

NUMBER_OR_CODE = re.compile(r"0\d+|\d+[EeDd]\d+|\d{16,}")

_SUSPECT = re.compile(rf"\0 *(?:{NUMBER_OR_CODE.pattern}) *\0")
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w-]+")


def has_codes(cells: Sequence[str]) -> bool:
    """Whether any cell would lose its identity if it were spelled as a number."""
    return _SUSPECT.search("\0".join(["", *cells, ""])) is not None


def are_codes(cells: Sequence[str]) -> bool:
    """Whether the cells that look like numbers are labels, as 1E3 is among 1A3, or 007 beside 7."""
    if not has_codes(cells):
        return False
    distinct = {cell.strip() for cell in set(cells) if not is_empty(cell)}
    suspects = set(filter(NUMBER_OR_CODE.fullmatch, distinct))
    others = distinct - suspects
    if any("." in cell or "," in cell for cell in others if is_number(cell)):
        return False
    codes = {cell for cell in others if _CODE.fullmatch(cell) and not is_number(cell)}
    padded = {cell for cell in suspects if cell.isdecimal() and (codes or len(cell) > 2)}
    digits = padded | set(filter(str.isdecimal, others))
    if len({cell.lstrip("0") for cell in digits}) < len(digits):
        return True
    letters = set(re.findall("[ED]", "".join(suspects).upper()))
    return bool(codes or len(letters) > 1) and 2 * (len(suspects) + len(codes)) > len(distinct)
