"""A chart's axes, for numbers, numbers that span decades, dates and categories."""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gp.fitness.rows import Floats

LARGEST = 1e300  # a larger value isn't drawn, as the axis's length could overflow
MARGIN = 0.04  # of an axis's length, left free at each end
MOST_TICKS = 7
LEAST_LOGARITHMIC = 30  # the largest value over the least, for a logarithmic axis to help
LONGEST_LABEL = 16  # characters of a category's name

_EPOCH = datetime.datetime(1970, 1, 1)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MINUTES = (1, 2, 5, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7 * 1440, 14 * 1440)
_MONTHS = (1, 2, 3, 6, *[12 * years for years in (1, 2, 5, 10, 20, 50, 100, 500, 2000)])


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: dict[float, str]  # their labels
    is_logarithmic: bool = False

    def shares(self, values: Floats) -> Floats:
        """How far along each value lies, from 0 to 1."""
        ends = np.array([self.low, self.high])
        if self.is_logarithmic:
            values, ends = np.log(values), np.log(ends)
        shares: Floats = (values - ends[0]) / (ends[1] - ends[0])
        return shares

    def between(self, low: float, high: float, count: int) -> Floats:
        """Values that are evenly spaced on the page."""
        values: Floats = (np.geomspace if self.is_logarithmic else np.linspace)(low, high, count)
        return values


def drawable(values: Floats) -> Floats:
    return values[np.abs(values) < LARGEST]


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _label(value: float, digits: int = 5) -> str:
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    mantissa = mantissa.replace("-", "−")
    if not exponent:
        return mantissa
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if mantissa == "1" else f"{mantissa}×{power}"


def _round_ticks(low: float, high: float, least_step: float = 0.0) -> dict[float, str]:
    rough = max((high - low) / MOST_TICKS, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * k for k in (1, 2, 5, 10, 20) if power * k >= rough)
    ticks = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    for digits in range(5, 17):
        labels = {tick: _label(tick, digits) for tick in ticks}
        if len(set(labels.values())) == len(labels):
            break
    return labels


def linear_axis(title: str, values: Floats, least_step: float = 0.0) -> Axis:
    values = drawable(values)
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    margin = MARGIN * (high - low)
    if not high - low > max(1e-14 * abs(high), 1 / LARGEST):
        margin = abs(high) / 2 if abs(high) > 10 / LARGEST else 0.5
    low, high = low - margin, high + margin
    return Axis(title, low, high, _round_ticks(low, high, least_step))


def logarithmic_axis(title: str, values: Floats) -> Axis:
    """Of the values that are positive."""
    powers = np.log10(drawable(values[values > 1 / LARGEST]))
    first, last = (float(powers.min()), float(powers.max())) if len(powers) else (0.0, 0.0)
    margin = min(max(MARGIN * (last - first), 0.02), 4)
    first, last = first - margin, last + margin
    low, high = 10.0**first, 10.0**last
    if last - first < 1:
        return Axis(title, low, high, _round_ticks(low, high), True)
    stride = math.ceil((last - first) / MOST_TICKS)
    ticks = [
        float(f"{leading}e{power}")
        for power in range(math.floor(first), math.ceil(last))
        for leading in ((1, 2, 5) if last - first < 2.7 else (1,))
        if power % stride == 0
    ]
    return Axis(title, low, high, {t: _label(t) for t in ticks if low <= t <= high}, True)


def number_axis(title: str, values: Floats) -> Axis:
    """Logarithmic if the values span decades, and most would otherwise be crowded near zero."""
    values = drawable(values)
    if len(values) and values.min() > 1 / LARGEST:
        low, middle, high = np.quantile(values, [0, 0.5, 1])
        if high / LEAST_LOGARITHMIC >= low and middle < high / 5:
            return logarithmic_axis(title, values)
    return linear_axis(title, values)


def _date_ticks(low: float, high: float) -> dict[float, str]:
    most, minutes = MOST_TICKS - 2, 1440 * (high - low)  # dates have long labels
    if step := next((step for step in _MINUTES if minutes / step <= most), None):
        counts = range(math.ceil(1440 * low / step), math.floor(1440 * high / step) + 1)
        moments = [_EPOCH + datetime.timedelta(minutes=count * step) for count in counts]
        length = len("2000-01-01" if step >= 1440 else "2000-01-01 00:00")
    else:
        step = next((step for step in _MONTHS if (high - low) / 30.4 / step <= most), _MONTHS[-1])
        first, last = ((_EPOCH + datetime.timedelta(days)).year for days in (low, high))
        months = [month for month in range(12 * first, 12 * last + 12) if month % step == 0]
        moments = [datetime.datetime(month // 12, month % 12 + 1, 1) for month in months]
        length = len("2000" if step >= 12 else "2000-01")
    labels = {(m - _EPOCH).total_seconds() / 86400: m.isoformat(" ")[:length] for m in moments}
    ticks = {days: label for days, label in labels.items() if low <= days <= high}
    # The day is given once, and again where it changes.
    days_seen = set()
    for days, label in ticks.items():
        day, _, time = label.partition(" ")
        ticks[days] = time if day in days_seen else label
        days_seen.add(day)
    return ticks


def date_axis(title: str, days: Floats) -> Axis:
    """Values count days since 1970-01-01."""
    axis = linear_axis(title, days)
    with suppress(OverflowError):
        return axis._replace(ticks=_date_ticks(axis.low, axis.high) or axis.ticks)
    return axis


def category_axis(title: str, names: Sequence[str]) -> Axis:
    """Values are positions among the names."""
    ticks = {float(at): shortened(name, LONGEST_LABEL) for at, name in enumerate(names)}
    return Axis(title, -0.5, len(names) - 0.5, ticks)
