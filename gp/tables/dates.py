"""From the text of a cell to days since 1970-01-01, with the time of day as a fraction.

A time with no date is such a fraction too, so that it can be added to a date, and equals the
number that a spreadsheet keeps for it.

A date has two readings, day first and month first. They differ only for a date like 01/02/2024.
The result never depends on the locale or the time zone of the machine.
"""

import re
from datetime import date
from typing import NamedTuple

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = {name[:n]: i for i, name in enumerate(_MONTHS, 1) for n in (3, 4, len(name))}
_EPOCH = date(1970, 1, 1).toordinal()

_TIME = (  # T09:30:15.5 pm +01:00
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_SPELLINGS = [
    re.compile(spelling + _TIME)
    for spelling in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",  # 2024-01-31
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",  # 31.1.2024
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # 31.01.24, but not version 1.2.10
        rf"(?P<day>\d\d?)(?P<either>[-/])(?P<month>\d\d?)(?P=either){_YEAR}",  # 1/31/24
        rf"{_DAY}\.?[- /]?(?P<month>[a-z]{{3,9}})\.?,?[- /]?{_YEAR}",  # 31 Jan 2024
        rf"(?P<month>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ]{_YEAR}",  # January 31, 2024
    )
]
_CLOCK = re.compile(  # 14:30, 2:30:15 pm, -36:00:00, 1 day, 2:00:00
    r"(?:(?P<days>-?\d{1,6}) days?,? \+?|(?P<sign>-))?(?P<hour>\d{1,9})"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?P<fraction>[.,]\d+)?)?"
    r"\s?(?:(?P<half>[ap])\.?m\.?|z|utc)?"
)
_ISO_DURATION = re.compile(r"pt(\d+)h(\d\d)m([\d.]+)s")  # how ods keeps a day or more


class Readings(NamedTuple):
    day_first: float | None
    month_first: float | None


def parse_date(cell: str) -> Readings | None:
    """The readings of `cell`, or None if neither is a date."""
    cell = cell.strip().lower()
    match = next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)
    if match is None:
        return None
    part = match.groupdict("")
    year, day = int(part["year"]), int(part["day"])
    if len(part["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    month = int(part["month"]) if part["month"].isdigit() else _MONTH.get(part["month"], 0)
    seconds = _seconds(part)
    if seconds is None:
        return None
    first = _days(year, month, day, seconds)
    second = _days(year, day, month, seconds) if "either" in part else first
    return None if first is None and second is None else Readings(first, second)


def parse_time(cell: str) -> float | None:
    """A clock time or a duration, in days. As in a spreadsheet, 2:30 has hours and 2:30.5 none."""
    match = _CLOCK.fullmatch(_ISO_DURATION.sub(r"\1:\2:\3", cell.strip().lower()))
    if match is None or not (match["minute"] or match["half"]):
        return None
    part = match.groupdict("")
    hour, minute, second = int(part["hour"]), int(part["minute"] or 0), part["second"]
    if part["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if part["half"] == "p" else 0)
    if part["fraction"] and not second:
        hour, minute, second = 0, hour, part["minute"]
    minutes = (int(part["days"] or 0) * 24 + hour) * 60 + minute
    seconds = minutes * 60 + float(second + part["fraction"].replace(",", ".") or 0)
    return (-seconds if part["sign"] else seconds) / 86400


def _seconds(part: dict[str, str]) -> float | None:
    """The time since midnight UTC."""
    if not part["hour"]:
        return 0.0
    hour = int(part["hour"])
    if hour > (12 if part["half"] else 24):
        return None
    if part["half"]:
        hour = hour % 12 + (12 if part["half"] == "pm" else 0)
    zone = int(part["zh"] or 0) * 60 + int(part["zm"] or 0)
    minutes = hour * 60 + int(part["minute"]) + (zone if part["east"] == "-" else -zone)
    return minutes * 60 + float(part["second"].replace(",", ".") or 0)


def _days(year: int, month: int, day: int, seconds: float) -> float | None:
    try:
        return date(year, month, day).toordinal() - _EPOCH + seconds / 86400
    except ValueError:
        return None
