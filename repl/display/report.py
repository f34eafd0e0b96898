"""`fit`'s report: one HTML page that needs nothing else and runs no script."""

from __future__ import annotations

import itertools
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any

from gp.fitness.rows import Data
from gp.formulas import typesetting
from gp.formulas.summary import Summary, score_text
from gp.programs import drawing
from repl.display.charts import Series, chart
from sexpr.values.arithmetic import is_number
from sexpr.values.pretty import pretty
from sexpr.values.printer import display

MOST_POINTS = 1500
BLUE, ORANGE, GREEN, GREY = "#2563eb", "#ea580c", "#16a34a", "#64748b"
# Every release has begun its reports so, and `is_report` knows them by it.
OPENING = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>"""
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; background: white; max-width: 1020px;
       margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.6em; margin-bottom: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.1em; margin: 1.6em 0 .4em; }
.note { color: #64748b; }
pre { background: #f1f5f9; padding: .8em 1em; border-radius: 6px; white-space: pre-wrap;
      overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr));
          gap: 0 2em; }
.chart { font-size: 11px; fill: #334155; } .grid { stroke: #e2e8f0; }
table { border-collapse: collapse; }
th, td { padding: .25em .7em; text-align: right; vertical-align: top; border-bottom: 1px solid #e2e8f0; }
.formula { text-align: left; overflow-wrap: anywhere; } td.formula { font: 13px/1.7 monospace; }
.chosen { background: #dcfce7; }
.tree { overflow-x: auto; } .tree svg { max-width: 200%; height: auto; }
"""


def _predictions(summary: Summary, data: Data) -> list[tuple[Any, Any]]:
    """Actual and predicted."""
    data = summary.study.data_for(summary.chosen.model, data)
    data = data.take(
        slice(None, None, 1 if summary.study.classes else len(data.targets) // MOST_POINTS + 1)
    )
    predicted = summary.chosen.model.predict(data.inputs)
    return list(zip(data.targets.tolist(), predicted.tolist(), strict=True))


def _confusion(summary: Summary, title: str, data: Data) -> tuple[str, str]:
    classes, counts = summary.study.classes, Counter(_predictions(summary, data))
    rows = [
        "<th>actual ↓ predicted →</th>" + "".join(f"<th>{escape(name)}</th>" for name in classes)
    ]
    for number, actual in enumerate(classes):
        cells = [
            f'<td class="{"chosen" if name == actual else ""}">{counts[number, name]}</td>'
            for name in classes
        ]
        rows.append(f"<th>{escape(actual)}</th>{''.join(cells)}")
    return (
        f"Predicted against actual: {title} rows",
        f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>",
    )


def _accuracy_panels(summary: Summary) -> list[tuple[str, str]]:
    study = summary.study
    parts = [("training", BLUE, study.train), ("test", ORANGE, study.test)]
    if study.classes:
        return [_confusion(summary, title, data) for title, _, data in parts if len(data.targets)]
    fits = [Series(title, colour, _predictions(summary, data)) for title, colour, data in parts]
    ends = [extreme(actual for one in fits for actual, _ in one.points) for extreme in (min, max)]
    gaps = [one._replace(points=[(p, actual - p) for actual, p in one.points]) for one in fits]
    diagonal, zero = ([(x, x * slope) for x in ends] for slope in (1, 0))
    return [
        (
            "Predicted against actual",
            chart("actual", "predicted", [*fits, Series("", GREY, diagonal, True, 0)]),
        ),
        (
            "Residuals",
            chart("predicted", "actual − predicted", [*gaps, Series("", GREY, zero, True, 0)]),
        ),
    ]


def _front_chart(summary: Summary) -> str:
    def points(entries: Any, part: str) -> list[Any]:
        scores = [(entry.model.size, getattr(entry, part)) for entry in entries]
        return [(size, max(score, 0)) for size, score in scores if score is not None]

    evolved = [entry for entry in summary.front if not entry.is_line or entry is summary.chosen]
    part = "train" if summary.chosen.test is None else "test"
    series = [
        Series("chosen", GREEN, points([summary.chosen], part), radius=8),
        Series("line", GREY, points([summary.line], part), radius=5),
        Series("training", BLUE, points(evolved, "train"), True),
        Series("test", ORANGE, points(evolved, "test"), True),
    ]
    return chart("size in nodes", summary.measure, series)


def _front_table(summary: Summary) -> str:
    titles = ["size", "training", "validation", "test"]
    if summary.rows_differ:
        titles.append("rows")
    head = "".join(f"<th>{title}</th>" for title in titles)
    rows = [f'<tr>{head}<th class="formula">formula</th></tr>']
    for entry in summary.front:
        scores = "".join(
            f"<td>{score_text(s)}</td>" for s in (entry.train, entry.validation, entry.test)
        )
        if summary.rows_differ:
            scores += f"<td>{entry.rows_text}</td>"
        formula = entry.formula(4)
        style = "chosen" if entry is summary.chosen else ""
        rows.append(
            f'<tr class="{style}"><td>{entry.model.size}</td>{scores}'
            f'<td class="formula">{escape(formula)}</td></tr>'
        )
    return f"<table>{''.join(rows)}</table>"


def is_report(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(OPENING)) == OPENING and "<h2>The program</h2>" in file.read()


def page(summary: Summary) -> str:
    model, rows = summary.chosen.model, summary.learned.history
    bests = itertools.accumulate((row.best for row in rows), max)
    history = Series(
        "", BLUE, [(row.generation, b) for row, b in zip(rows, bests, strict=True)], True, 0
    )
    panels = [
        *_accuracy_panels(summary),
        ("The front", _front_chart(summary)),
        ("History", chart("generation", "best R² in the search", [history])),
    ]
    title = escape(f"{summary.study.target}, from {Path(summary.source).name}")
    notes = "".join(f"\n    where {note}" for note in typesetting.conventions(model))
    tree = drawing.tree_svg(
        model.program, lambda x: typesetting.short_number(x, 3) if is_number(x) else display(x)
    )
    return f"""{OPENING}{title}</title><style>{STYLE}</style></head><body>
<h1>{title}</h1>
<p>{escape(summary.verdict())} <span class="note">{escape(summary.effort())}</span></p>
<pre>{escape(summary.equation() + notes)}</pre>
<div class="charts">{"".join(f"<section><h2>{name}</h2>{body}</section>" for name, body in panels)}</div>
<h2>Size against {summary.measure}</h2>{_front_table(summary)}
<h2>The tree</h2><div class="tree">{tree.replace(' xmlns="http://www.w3.org/2000/svg"', "")}</div>
<h2>The program</h2><pre>{escape(pretty(model.program, 100))}</pre>
</body></html>
"""
