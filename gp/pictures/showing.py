"""Showing a picture from Scheme, where the interpreter's host is a notebook."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sexpr.builtins.checks import file_name
from sexpr.values.context import Context, current
from sexpr.values.data import VOID, Value
from sexpr.values.errors import ArgumentError

if TYPE_CHECKING:
    from gp.pictures.charts import Chart

Screen = Callable[[Value], None]  # shows a value by its `_repr_svg_` or the like


def attach_screen(context: Context, show: Screen) -> None:
    context.extensions["screen"] = show


def screen() -> Screen | None:
    return current().extensions.get("screen")


def show_or_save(chart: Chart, file: Value = None) -> Value:
    """The end of each built-in that plots: `file` is its optional argument, a Scheme string."""
    if file is not None:
        chart.save(file_name(file))
    elif show := screen():
        show(chart)
    else:
        raise ArgumentError("", 'outside a notebook, give a file\'s name too, such as "plot.png"')
    return VOID
