"""Small charts as inline SVG, so that a report needs no library and no network."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from html import escape
from typing import NamedTuple, assert_never

import numpy as np

from gp.fitness.rows import Floats
from repl.display.axes import Axis, shortened

WIDTH, HEIGHT, BOTTOM, TOP, RIGHT = 440, 310, 44, 8, 16
GLYPH = 7.2  # the width of a label's character
LONGEST_TITLE = 44  # characters

# Okabe and Ito's colours, which the colour-blind can tell apart, and then more.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#7f7f00")
BLUE, ORANGE, GREEN = PALETTE[:3]
INK, GREY = "#1e293b", "#64748b"


class Points(NamedTuple):
    xs: Floats
    ys: Floats
    colour: str
    label: str = ""
    is_hollow: bool = False
    bars: Floats | None = None  # how far each point's error bar reaches, up and down
    radius: float | None = None  # or else the more points there are, the smaller


class Curve(NamedTuple):
    xs: Floats
    ys: Floats
    colour: str
    label: str = ""
    is_guide: bool = False  # thin and dashed


class Regions(NamedTuple):
    """The whole plot in equal cells, from the bottom row up."""

    colours: Sequence[Sequence[str]]


Mark = Points | Curve | Regions


class _Plot:
    """The part of a chart within its axes. Places are from its top left corner."""

    def __init__(self, x: Axis, y: Axis, width: float, crowd: int) -> None:
        self.x, self.y = x, y
        self.width, self.height = width, HEIGHT - TOP - BOTTOM
        self.radius = 3.2 if crowd <= 80 else 2.4 if crowd <= 400 else 1.7

    def across(self, values: Floats) -> list[float]:
        places: list[float] = (self.x.shares(values).clip(-9, 9) * self.width).round(1).tolist()
        return places

    def down(self, values: Floats) -> list[float]:
        shares = 1 - self.y.shares(values).clip(-9, 9)
        places: list[float] = (shares * self.height).round(1).tolist()
        return places

    def draw(self, mark: Mark) -> str:
        match mark:
            case Points():
                return self.bars(mark) + self.points(mark)
            case Curve():
                return self.curve(mark)
            case Regions():
                return self.regions(mark)
            case _:
                assert_never(mark)

    def points(self, points: Points) -> str:
        radius = points.radius or self.radius
        places = zip(self.across(points.xs), self.down(points.ys), strict=True)
        dots = [
            f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for x, y in places if np.isfinite(x + y)
        ]
        return f"<g {_paint(points)}>{''.join(dots)}</g>"

    def bars(self, points: Points) -> str:
        if points.bars is None:
            return ""
        lows = self.down(np.maximum(points.ys - points.bars, self.y.low))
        ends = zip(self.across(points.xs), lows, self.down(points.ys + points.bars), strict=True)
        path = "".join(f"M{x} {low}V{high}" for x, low, high in ends if np.isfinite(x + low + high))
        return f'<path d="{path}" stroke="{points.colour}" stroke-opacity="0.6"/>'

    def curve(self, curve: Curve) -> str:
        """The pen lifts where there is no value, and at a pole, where it would cross the whole plot."""
        steps, last = [], np.nan
        for x, y in zip(self.across(curve.xs), self.down(curve.ys), strict=True):
            if np.isfinite(x + y):
                leaps = min(y, last) < 0 and max(y, last) > self.height and not curve.is_guide
                steps.append(f"{'M' if np.isnan(last) or leaps else 'L'}{x} {y}")
            last = y if np.isfinite(x) else np.nan
        return f'<path d="{"".join(steps)}" {_paint(curve)}/>'

    def regions(self, regions: Regions) -> str:
        cells = []
        height, width = self.height / len(regions.colours), self.width / len(regions.colours[0])
        for row, colours in enumerate(reversed(regions.colours)):
            left = 0.0
            for colour, run in itertools.groupby(colours):
                length = len(list(run)) * width
                place = f'x="{left:.2f}" y="{row * height:.2f}"'
                cells.append(
                    f'<rect {place} width="{length:.2f}" height="{height + 0.5:.2f}" fill="{colour}"/>'
                )
                left += length
        return f'<g opacity="0.16" shape-rendering="crispEdges">{"".join(cells)}</g>'


def _paint(mark: Points | Curve) -> str:
    if isinstance(mark, Curve):
        pen = 'stroke-dasharray="4 3"' if mark.is_guide else 'stroke-width="1.6"'
        return f'fill="none" stroke="{mark.colour}" stroke-linejoin="round" {pen}'
    if mark.is_hollow:
        return f'fill="none" stroke="{mark.colour}" stroke-width="1.2"'
    return f'fill="{mark.colour}" fill-opacity="0.7"'


def legend(marks: Sequence[Mark]) -> str:
    """Of the marks that have labels. It is HTML, so that long names wrap."""
    keys: dict[str, None] = {}
    for mark in marks:
        if not isinstance(mark, Regions) and mark.label:
            shape = 'path d="M0 6H16"' if isinstance(mark, Curve) else 'circle cx="8" cy="6" r="4"'
            key = f'<svg width="16" height="12"><{shape} {_paint(mark)}/></svg>'
            keys[f"<span>{key} {escape(mark.label)}</span>"] = None
    return f'<div class="legend">{"".join(keys)}</div>'


def _thinned(ticks: dict[float, str], length: float, room: float) -> dict[float, str]:
    """Every so many, so that each label has `room` along an axis of that length."""
    stride = int(len(ticks) * room / length) + 1
    return dict(list(ticks.items())[::stride])


def chart(x: Axis, y: Axis, marks: Sequence[Mark]) -> str:
    """Later marks are drawn over earlier ones."""
    widest_x, widest_y = (GLYPH * max(map(len, a.ticks.values()), default=1) for a in (x, y))
    left = round(max(widest_y, 3 * GLYPH) + 30)
    crowd = sum(len(mark.xs) for mark in marks if isinstance(mark, Points))
    plot = _Plot(x, y, WIDTH - left - RIGHT, crowd)
    width, height = plot.width, plot.height
    mean_x = GLYPH * sum(map(len, x.ticks.values())) / max(len(x.ticks), 1)
    x_ticks = _thinned(x.ticks, width, (widest_x + mean_x) / 2)
    y_ticks = _thinned(y.ticks, height, 11)
    parts = []
    for place, text in zip(plot.across(np.array([*x_ticks])), x_ticks.values(), strict=True):
        inside = min(place, width + RIGHT - GLYPH * len(text) / 2)
        parts.append(f'<path class="grid" d="M{place} 0V{height}"/>')
        parts.append(f'<text x="{inside:.1f}" y="{height + 16}">{escape(text)}</text>')
    for place, text in zip(plot.down(np.array([*y_ticks])), y_ticks.values(), strict=True):
        parts.append(f'<path class="grid" d="M0 {place}H{width}"/>')
        parts.append(f'<text x="-6" y="{place + 4:.1f}" text-anchor="end">{escape(text)}</text>')
    x_title, y_title = (escape(shortened(axis.title, LONGEST_TITLE)) for axis in (x, y))
    return (
        f'<svg class="chart" viewBox="{-left} {-TOP} {WIDTH} {HEIGHT}" text-anchor="middle" '
        f'role="img" aria-label="{y_title} against {x_title}">{"".join(parts)}'
        f'<text class="title" x="{width / 2}" y="{height + BOTTOM - 8}">{x_title}</text>'
        f'<text class="title" transform="translate({12 - left} {height / 2}) rotate(-90)">'
        f"{y_title}</text>"
        # An inner picture clips what it holds.
        f'<svg width="{width}" height="{height}">{"".join(map(plot.draw, marks))}</svg>'
        f'<rect class="frame" width="{width}" height="{height}"/></svg>'
    )


def figure(charts: Sequence[str], marks: Sequence[Mark], caption: str = "") -> str:
    """Charts side by side, under the legend of `marks`."""
    kind = "one" if len(charts) == 1 else "two" if len(charts) in (2, 4) else "many"
    return (
        f'<figure>{legend(marks)}<div class="charts {kind}">{"".join(charts)}</div>'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )
