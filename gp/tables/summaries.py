"""The statistics that people put among their rows: their names, and whether a cell holds one."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Any]


def _count(values: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _standard_error(values: Floats) -> float:
    return float(np.nanstd(values, ddof=1) / np.sqrt(_count(values)))


_VOCABULARY: dict[str, tuple[Statistic, ...]] = {
    # A pivot table says "Total" of means too.
    "total totals subtotal subtotals grandtotal sum sums all overall σ ∑ summe zwischensumme "
    "gesamt gesamtsumme insgesamt ergebnis gesamtergebnis result somme totaux totale subtotale "
    "totaal subtotaal suma soma somma summa razem celkem yhteensä toplam итого итог всего сумма "
    "合計 小計 総計 合计 小计 总计 합계 소계": (np.nansum, np.nanmean),
    "mean means average averages avg mittelwert mittel durchschnitt moyenne media média promedio "
    "gemiddelde среднее 平均 평균": (np.nanmean,),
    "median": (np.nanmedian,),
    "min minimum": (np.nanmin,),
    "max maximum": (np.nanmax,),
    "count n anzahl": (_count,),
    "sd std stdev stddev deviation": (partial(np.nanstd, ddof=1), np.nanstd),
    "variance": (partial(np.nanvar, ddof=1), np.nanvar),
    "se sem": (_standard_error,),
}
STATISTICS = {word: ways for words, ways in _VOCABULARY.items() for word in words.split()}


class Scale(NamedTuple):
    """What the ordinary values of a column are like."""

    step: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        known = values[np.isfinite(values)]
        return cls(_step(known[:100]), known.min(), known.max()) if len(known) else cls(0, 0, 0)

    def is_beyond(self, value: float, margin: float = 1) -> bool:
        return bool(abs(value) > margin * max(abs(self.low), abs(self.high)))

    def surprise(self, value: float, way: Statistic, values: Floats) -> float | None:
        """None unless `value` is that statistic of `values`, and then how unlikely, in bits.

        A sheet is saved as CSV as rounded as it is shown, so rounding is allowed for.
        """
        slack = 1e-9 * abs(value)
        if way not in (np.nanmin, np.nanmax, _count):
            own_step = _step(np.array([value]))
            slack += min(own_step / 2, 0.002 * abs(value))  # it may show fewer decimals
            if way is not np.nansum:
                slack += min(self.step, own_step) / 2
            if self.step < 1:  # whole numbers are taken to be exact
                slack += self.step * (math.sqrt(len(values)) if way is np.nansum else 0.5)
        if not abs(way(values) - value) <= slack:
            return None
        spread = 2 * abs(value) if self.is_beyond(value) else self.high - self.low
        resolution = max(2 * slack, min(self.step, _step(np.array([value]))), 1e-9 * spread)
        return math.log2(spread / resolution) if spread > resolution else 0.0


def _step(values: Floats) -> float:
    """The last decimal place that `values` use."""
    return next((10.0**-d for d in range(12) if np.array_equal(values.round(d), values)), 0.0)
