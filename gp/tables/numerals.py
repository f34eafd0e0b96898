"""From the text of a cell to a number.

Every spelling is rewritten into one that `float` takes and is converted once, so each result is
correctly rounded. The decimal mark is an argument: one cell cannot tell whether 1,234 is small.
"""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Among labels "Na", "none" and "-" mean something, so fewer spellings count as empty there.
EMPTY_LABELS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
)
EMPTY_NUMBERS = frozenset(
    {label.lower() for label in EMPTY_LABELS}
    | {"-nan", "+nan", "nat", "none", "missing", "n.a.", "#na", "#nv", ".", "-", "--", "–", "—"}
)

_PLAIN_SIGNS = str.maketrans("−–‐‑－＋．，％’\xa0\u202f\u2009", "-----+.,%'   ")
_CURRENCY = "[$€£¥₹₩₽]"


def _numeral(decimal: str, group: str) -> re.Pattern[str]:
    # -$1,234.5e6 %
    return re.compile(
        rf"""(?P<sign>[-+]?)\ ?(?:(?P<before>{_CURRENCY})\ ?(?P<inner_sign>-?))?
        (?=[{decimal}]?\d)
        (?P<whole>\d*
          | [1-9]\d{{0,2}}(?P<group>[{group}' ])\d{{3}}(?:(?P=group)\d{{3}})*)
        (?:[{decimal}](?P<fraction>\d*))?
        (?:(?:[eE]|[dD](?=[-+]|\d\d))(?P<exponent>[-+]?\d{{1,9}}))?
        (?P<last_sign>-?)\ ?(?P<after>%|{_CURRENCY})?""",
        re.VERBOSE,
    )


_NUMERAL = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE | re.ASCII)
_EITHER_WAY = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*")  # 1,234 or 1.234
_PLAIN = re.compile(r"-?\d+(?:[.,]\d+)?")
_BLOCK = 1024


class Numeral(NamedTuple):
    value: float
    unit: str = ""  # "%" or a currency sign
    bracketed: bool = False


class Numerals(NamedTuple):
    """A column of cells, read as numbers."""

    values: NDArray[np.float64]  # NaN for an empty cell or a word
    words: NDArray[np.bool_]
    units: dict[str, int]  # the first row with each unit; "" is a number other than 0 without one
    bracketed: bool


def is_empty(cell: str) -> bool:
    return cell.strip().lower() in EMPTY_NUMBERS


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or parse_number(cell, ".") or parse_number(cell, ","))


def parse_number(cell: str, decimal: str) -> Numeral | None:
    cell = cell.strip()
    if not cell.isascii():
        cell = cell.translate(_PLAIN_SIGNS)
    bracketed = cell.startswith("(") and cell.endswith(")")  # a negative amount, in accounts
    match = _NUMERAL[decimal].fullmatch(cell[1:-1] if bracketed else cell)
    if match is None:
        return Numeral(float(cell.replace("∞", "inf"))) if _INFINITY.fullmatch(cell) else None
    part = match.groupdict("")
    sign = part["sign"] + part["inner_sign"] + part["last_sign"]
    if bracketed:
        sign += "-"
    unit = part["before"] + part["after"]
    if len(sign) > 1 or len(unit) > 1:
        return None
    whole = part["whole"].replace(part["group"], "")
    exponent = int(part["exponent"] or 0) - (2 if unit == "%" else 0)
    return Numeral(float(f"{sign}{whole}.{part['fraction']}e{exponent}"), unit, bracketed)


def decimal_shown_by(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the first cells that can be read in only one way."""
    telling = (c for c in cells if ("." in c or "," in c) and not _EITHER_WAY.fullmatch(c))
    lead = 0
    for cell in islice(telling, 50):
        if abs(lead) == 5:
            break
        lead += (parse_number(cell, ".") is None) - (parse_number(cell, ",") is None)
    return None if lead == 0 else "," if lead > 0 else "."


def parse_numbers(cells: Sequence[str], decimal: str) -> Numerals:
    """`parse_number` of each cell, at the speed of `float` where the cells are plain."""
    values = np.full(len(cells), np.nan)
    words = np.zeros(len(cells), np.bool_)
    units: dict[str, int] = {}
    bracketed = False
    for start in range(0, len(cells), _BLOCK):
        block = cells[start : start + _BLOCK]
        plain = _plain_numbers(block, decimal)
        if plain is not None:
            values[start : start + _BLOCK] = plain
            if "" not in units and (rows := np.flatnonzero(np.abs(plain) > 0)).size:
                units[""] = start + int(rows[0])
            continue
        known = {cell: parse_number(cell, decimal) for cell in set(block)}
        for row, cell in enumerate(block, start):
            numeral = known[cell]
            if numeral is None:
                words[row] = not is_empty(cell)
                continue
            values[row] = numeral.value
            bracketed |= numeral.bracketed
            if numeral.unit or numeral.value:
                units.setdefault(numeral.unit, row)
    return Numerals(values, words, units, bracketed)


def _plain_numbers(cells: Sequence[str], decimal: str) -> NDArray[np.float64] | None:
    joined = "\0".join(cells)
    if "_" in joined or (decimal == "," and "." in joined):  # `float` would take 1_0 and 1.000
        return None
    if decimal == ",":
        cells = joined.replace(",", ".").split("\0")
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        pass
    try:
        return np.array([math.nan if cell in EMPTY_LABELS else float(cell) for cell in cells])
    except ValueError:
        return None


def spell(value: float) -> str:
    """The shortest text that reads back as `value`, and "" for NaN."""
    return "" if math.isnan(value) else repr(value + 0.0).removesuffix(".0")
