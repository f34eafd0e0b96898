"""How an exported Python module reads the columns that it is given.

The source of these functions is copied into the module, so they use only each other, the two sets
of empty cells, NumPy and the standard library. `predict` shares `recognise` with them.
The module may run on an older Python than ours, from 3.8.
"""

from __future__ import annotations

import datetime
import re
import unicodedata
import warnings
from typing import Any

import numpy as np

from gp.tables.numerals import EMPTY_LABELS, EMPTY_NUMBERS


def find_column(columns: Any, name: str) -> Any:
    """The column called `name`, or else the only one that differs in case, spaces or `_`."""

    def words(title: Any) -> list[str]:
        return unicodedata.normalize("NFKC", str(title)).casefold().replace("_", " ").split()

    try:
        cells = columns[name]
    except KeyError:
        alike = [title for title in columns if words(title) == words(name)]
        if len(alike) != 1:
            raise
        cells = columns[alike[0]]
    return np.asarray(cells.tolist() if isinstance(cells, np.ma.MaskedArray) else cells)


def read_cell(cell: Any, name: str) -> tuple[float, bool]:
    """A cell's number, and whether it is a date. Dates and times count days."""
    text = str(cell).strip()
    if text.lower() in EMPTY_NUMBERS:
        return np.nan, False
    if text.lower() in ("false", "true"):
        return float(text.lower() == "true"), False
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds() / 86400, False
    if clock := re.fullmatch(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return (hours * 3600 + minutes * 60 + seconds) / 86400, False
    try:
        if not re.match(r"\d{4}-\d\d-\d\d", text):
            return float(text), False
        moment = datetime.datetime.fromisoformat(re.sub("Z$", "+00:00", text))
    except ValueError:
        raise ValueError(f"column {name!r}: {text!r} is neither a number nor an ISO date") from None
    utc = datetime.timezone(datetime.timedelta())
    midnight = datetime.datetime.combine(moment, datetime.time(), utc)
    since = moment.replace(tzinfo=moment.tzinfo or utc) - midnight
    return midnight.timestamp() / 86400 + since.total_seconds() / 86400, True


def read_numbers(columns: Any, name: str, kind: str | None) -> Any:
    """NaN for an empty cell. `kind` is what training saw, "number" or "date", if that is known."""
    cells = find_column(columns, name)
    if cells.dtype.kind in "biuf":
        values, dated = cells.astype(float), np.array(False)
    elif cells.dtype.kind == "m":
        values, dated = cells / np.timedelta64(1, "s") / 86400, np.array(False)
    elif cells.dtype.kind == "M":
        days = cells.astype("datetime64[D]")
        seconds = (cells - days) / np.timedelta64(1, "s")
        values, dated = days.astype(np.int64) + seconds / 86400, np.array(True)
    else:
        pairs = np.array([read_cell(cell, name) for cell in cells.flat]).reshape(*cells.shape, 2)
        values, dated = pairs[..., 0], pairs[..., 1] == 1
        colons = np.array([str(cell).count(":") for cell in cells.flat]).reshape(cells.shape)
        short, full = np.sort(values[~dated & (colons == 1)]), values[~dated & (colons == 2)]
        limit = min(2 * full.max(), max(1, full.max())) if len(full) else np.inf
        if len(short) and short[(len(short) - 1) // 2] > limit:  # 58:30 beside 1:01:05
            raise ValueError(f"column {name!r}: times may start with hours or minutes")
    if kind and np.any(~np.isnan(values) & (dated != (kind == "date"))):
        found = "plain numbers" if kind == "date" else "dates"
        raise ValueError(f"column {name!r} has {found}, but the model was trained on {kind}s")
    return values


def recognise(label: str, known: Any) -> str | None:
    """The known label that is `label`, or else the only one that differs in case or spaces."""

    def plain(text: str) -> str:
        # Spreadsheets and pandas write 1.0 for 1, and 1 for 1.0, without being asked.
        return re.sub(r"^(-?\d+)\.0+$", r"\1", "".join(text.casefold().split()))

    if label in known:
        return label
    alike = [other for other in known if plain(other) == plain(label)]
    return alike[0] if len(alike) == 1 else None


def read_label(cell: Any, known: Any, complete: bool) -> str | None:
    """The cell's category, "" if it is empty, and None if `known` is complete and lacks it."""
    label = unicodedata.normalize("NFC", str(cell).strip())
    if label in EMPTY_LABELS or (label.lower() in EMPTY_NUMBERS and not isinstance(cell, str)):
        return ""
    if isinstance(cell, (bool, np.bool_)) and (word := recognise(label, known)):
        return word
    if isinstance(cell, (int, float, np.number)) and not isinstance(cell, bool):
        # Whatever read the file took a code such as 007 or 1E3 for a number.
        numerals = [x for x in known if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", x)]
        if equal := [numeral for numeral in numerals if float(numeral) == float(label)]:
            return equal[0] if len(equal) == 1 else None
    return recognise(label, known) if complete else label


def read_labels(columns: Any, name: str, known: Any, complete: bool) -> Any:
    """Each cell's category, and "" if it is empty or training never saw it."""
    cells = find_column(columns, name)
    listed = cells.ravel().tolist()
    distinct = {repr(cell): cell for cell in listed}
    labels = {key: read_label(cell, known, complete) for key, cell in distinct.items()}
    if unseen := [key for key, label in labels.items() if label is None]:
        warnings.warn(f"column {name!r}: training never saw {', '.join(unseen[:8])}", stacklevel=3)
    return np.array([labels[repr(cell)] or "" for cell in listed], object).reshape(cells.shape)
