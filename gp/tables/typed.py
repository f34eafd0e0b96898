"""From a typed value, of Python, NumPy, pandas or a workbook, to the text that a file would hold.

One reader of cells then serves every source, so a value means the same wherever it comes from.
"""

from datetime import date, datetime, time, timedelta
from fractions import Fraction

import numpy as np

from gp.tables.numerals import spell


def cell_of(value: object) -> str:
    match value:
        case str():
            return value.replace("\0", "")
        case float() | np.floating() | Fraction():
            return spell(float(value))
        case None:
            return ""
        case date() | np.datetime64() | np.timedelta64() if value != value:  # NaT
            return ""
        case np.datetime64():
            return cell_of(value.astype("datetime64[us]").item())
        case np.timedelta64():
            return cell_of(value.astype("timedelta64[us]").item())
        case datetime() if value.time() == time() and not value.utcoffset():
            return value.date().isoformat()
        case time():
            return value.replace(tzinfo=None).isoformat()
        case timedelta():
            return _duration(value)
        case bytes():
            return cell_of(value.decode(errors="replace"))
        case _:
            return cell_of(str(value))


def _duration(span: timedelta) -> str:
    minutes, rest = divmod(abs(span), timedelta(minutes=1))
    seconds = f"{rest.total_seconds():012.9f}".rstrip("0").rstrip(".")
    return f"{'-' if span < timedelta() else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds}"
