"""Plots of runs, from Scheme and Python. NumPy and matplotlib load on first use."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gp
from gp.pictures.showing import show_or_save
from gp.programs.protected import gp_builtin
from gp.runs.results import Result
from gp.scheme.procedures import checked
from sexpr.values.data import Pair, Value
from sexpr.values.errors import elements
from sexpr.values.printer import display

if TYPE_CHECKING:
    from gp.pictures.charts import Chart


def plot_history(result: Any, path: str | os.PathLike[str] | None = None) -> Chart:
    """Fitness, size and diversity by generation. With a `path`, it is saved as PNG, SVG or PDF."""
    from gp.pictures.plots import history_chart

    chart = history_chart(result.history)
    if path is not None:
        chart.save(path)
    return chart


def plot_front(
    result: gp.Result,
    path: str | os.PathLike[str] | None = None,
    names: Sequence[str] | None = None,
) -> Chart:
    """A run's Pareto front. `names` are those of the costs."""
    from gp.pictures.plots import front_chart

    chart = front_chart([costs for _, costs in result.pareto_front], names)
    if path is not None:
        chart.save(path)
    return chart


@gp_builtin("plot-front")
def _plot_front(value: Value, first: Value = None, second: Value = None) -> Value:
    """The file and the list of the costs' names may come in either order."""
    from gp.pictures.plots import front_chart

    result = checked(value, Result)
    listed, file = (first, second) if isinstance(first, Pair) else (second, first)
    names = None if result.experiment.fitness.has_objectives else ["error", "size"]
    if listed is not None:
        names = [display(name) for name in elements(listed)]
    return show_or_save(front_chart([costs for _, costs in result.front], names), file)


@gp_builtin("plot-history")
def _plot_history(result: Value, file: Value = None) -> Value:
    return show_or_save(plot_history(checked(result, Result)), file)
