"""Small charts as inline SVG, so that a report needs no library and no network."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

WIDTH, HEIGHT, LEFT, BOTTOM, TOP, RIGHT = 480, 340, 72, 46, 28, 18


class Series(NamedTuple):
    label: str
    colour: str
    points: Sequence[tuple[float, float]]
    joined: bool = False
    radius: float = 2.2


def _ticks(values: list[float]) -> list[float]:
    """Round numbers, the first and last of which enclose `values`."""
    low, high = min(values, default=0.0), max(values, default=1.0)
    if not high - low > max(1e-14 * abs(high), 1e-300):
        margin = abs(high) / 2 if abs(high) > 1e-299 else 0.5
        low, high = low - margin, high + margin
    rough = high / 5 - low / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * k for k in (1, 2, 5, 10) if power * k >= rough)
    return [k * step for k in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _tick_texts(ticks: list[float]) -> list[str]:
    for digits in range(5, 17):
        texts = [f"{tick:.{digits}g}" for tick in ticks]
        if len(set(texts)) == len(texts):
            break
    return texts


def chart(x_title: str, y_title: str, series: Sequence[Series]) -> str:
    series = [
        one._replace(
            points=[p for p in one.points if all(v is not None and abs(v) < 1e300 for v in p)]
        )
        for one in series
    ]
    series = [one for one in series if one.points]
    xs, ys = (_ticks([point[axis] for one in series for point in one.points]) for axis in (0, 1))

    def across(x: float) -> float:
        return round(LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (WIDTH - LEFT - RIGHT), 1)

    def up(y: float) -> float:
        return round(HEIGHT - BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (HEIGHT - BOTTOM - TOP), 1)

    parts = []
    for tick, text in zip(xs, _tick_texts(xs), strict=True):
        parts.append(f'<path class="grid" d="M{across(tick)} {TOP}V{HEIGHT - BOTTOM}"/>')
        parts.append(
            f'<text x="{across(tick)}" y="{HEIGHT - BOTTOM + 16}" text-anchor="middle">{text}</text>'
        )
    for tick, text in zip(ys, _tick_texts(ys), strict=True):
        parts.append(f'<path class="grid" d="M{LEFT} {up(tick)}H{WIDTH - RIGHT}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{up(tick) + 4}" text-anchor="end">{text}</text>')
    middle = (TOP + HEIGHT - BOTTOM) / 2
    parts.append(
        f'<text x="{(LEFT + WIDTH) / 2}" y="{HEIGHT - 8}" text-anchor="middle">{escape(x_title)}</text>'
    )
    parts.append(
        f'<text transform="translate(12 {middle}) rotate(-90)" text-anchor="middle">{escape(y_title)}</text>'
    )
    legend = LEFT
    for label, colour, points, joined, radius in series:
        places = [(across(x), up(y)) for x, y in points]
        if joined:
            path = " ".join(f"{x},{y}" for x, y in places)
            parts.append(
                f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.5"/>'
            )
        dots = "".join(f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for x, y in places if radius)
        parts.append(f'<g fill="{colour}" fill-opacity="{1 if joined else 0.6}">{dots}</g>')
        if label:
            parts.append(f'<circle cx="{legend + 4}" cy="12" r="4" fill="{colour}"/>')
            parts.append(f'<text x="{legend + 12}" y="16">{escape(label)}</text>')
            legend += 28 + 6 * len(label)
    title = escape(f"{y_title} against {x_title}")
    return f'<svg class="chart" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">{"".join(parts)}</svg>'
