"""A run's history as a picture. It needs matplotlib, from the `plot` extra."""

from __future__ import annotations

import io
import math
import os
from pathlib import Path
from typing import Any

from gp.programs.protected import gp_builtin
from gp.runs.results import Result
from gp.scheme.procedures import checked
from sexpr.files import write_atomically
from sexpr.values.arithmetic import inexact
from sexpr.values.data import VOID, Value
from sexpr.values.errors import SchemeError

LARGEST = 1e150  # matplotlib's margins and ticks overflow on the way to 1e308


def _unit(values: list[float]) -> float:
    """1, or a power of ten in which the values are small enough to draw."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    return 10.0 ** math.floor(math.log10(largest)) if largest > LARGEST else 1.0


def plot_history(result: Any, path: str | os.PathLike[str]) -> None:
    """Fitness, size and diversity by generation, as PNG, SVG or PDF."""
    kind = Path(path).suffix.lower()[1:]
    if kind not in ("png", "svg", "pdf"):
        raise SchemeError("plot-history", "the file's name must end in .png, .svg or .pdf")
    try:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator
    except ImportError:
        raise SchemeError(
            "plot-history", 'this needs matplotlib: install the "plot" extra'
        ) from None
    rows = result.history
    figure = Figure(figsize=(7, 7), dpi=120, layout="constrained")
    panels = figure.subplots(3, 1, sharex=True)
    contents = [
        ("fitness", "best", "median"),
        ("mean", "size", "depth"),
        ("share of programs", "distinct"),
    ]
    marker = "." if len(rows) < 30 else ""
    for axes, (title, *names) in zip(panels, contents, strict=True):
        curves = [[inexact(getattr(row, name)) for row in rows] for name in names]
        unit = _unit([value for curve in curves for value in curve])
        for name, curve in zip(names, curves, strict=True):
            values = [value / unit for value in curve]
            axes.plot([row.generation for row in rows], values, label=name, marker=marker)
        axes.set_ylabel(title if unit == 1 else f"{title} / {unit:g}")
        axes.grid(alpha=0.3)
        axes.legend()
    low, high = min(row.median for row in rows), max(inexact(row.best) for row in rows)
    if low > 1 / LARGEST and 100 * low < high < LARGEST:
        panels[0].set_yscale("log")
    panels[2].set(xlabel="generation", ylim=(0, 1.05))
    panels[2].xaxis.set_major_locator(MaxNLocator(integer=True))
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    write_atomically(Path(path), picture.getvalue())


@gp_builtin("plot-history")
def _plot_history(result: Value, name: Value) -> Value:
    plot_history(checked(result, Result), name.text)
    return VOID
