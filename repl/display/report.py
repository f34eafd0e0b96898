"""`fit`'s report: one HTML page that needs nothing else and runs no script."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from pathlib import Path

import numpy as np

from gp.formulas.models import typesetting
from gp.formulas.models.rounding import with_error
from gp.formulas.studies.scores import Scores
from gp.formulas.studies.summary import Summary, score_text
from gp.pictures.charts import Chart
from gp.programs import drawing
from repl.display import misfits
from repl.display.boundaries import Boundaries
from repl.display.curves import curves
from repl.display.equations import equation
from repl.display.figures import figure
from repl.display.samples import sample_of
from sexpr.values.pretty import pretty

# Every release has begun its reports so, and `is_report` knows them by it.
OPENING = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>"""
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; background: white; max-width: 1020px;
       margin: 2em auto; padding: 0 1em; overflow-wrap: break-word; }
h1 { font-size: 1.15em; font-weight: 600; color: #475569; margin: 0; }
h2 { font-size: 1.15em; margin: 1.8em 0 .5em; padding-top: .6em; border-top: 1px solid #e2e8f0; }
p, ul { max-width: 52em; }
figcaption, caption { color: #475569; font-size: .93em; text-align: left; white-space: pre-line; }
pre { background: #f1f5f9; padding: .8em 1em; border-radius: 6px; white-space: pre-wrap;
      overflow-wrap: anywhere; font-size: 13px; }
.equation { font-size: min(24px, 5vw); margin: .5em 0; padding: .3em 0; overflow: auto hidden; }
.equation.long { font-size: min(17px, 4vw); }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre", math;
       padding: .3em 0; }
mtd { text-align: left; text-align: -webkit-left; }
.where { font-size: 14px; color: #475569; }
.decisions th, .decisions td { border: 0; text-align: left; vertical-align: baseline; padding-left: 0; }
figure { margin: 1em 0; break-inside: avoid; }
.charts { display: grid; gap: .5em 1.5em; --least: 380px;
          grid-template-columns: repeat(auto-fill, minmax(min(var(--least), 100%), 1fr)); }
.charts.one { display: block; max-width: 620px; } .charts.many { --least: 310px; }
.side { display: flex; flex-wrap: wrap; gap: 0 1.5em; } .side figure { flex: 1 1 100%; }
.side figure:has(.one) { flex: 0 1 498px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.3em; font-size: .93em; overflow-wrap: anywhere; }
.tables { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: start; }
.scroll { overflow-x: auto; max-width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .7em; text-align: right; vertical-align: top; border-bottom: 1px solid #e2e8f0; }
th:first-child, td:not(.formula) { white-space: nowrap; } .decisions td:not(.formula) { white-space: normal; }
.constants td, .constants th, .formula { text-align: left; }
td.formula { font: 13px/1.7 monospace; overflow-wrap: anywhere; min-width: 22em; }
.chosen { background: #dcfce7; } .wrong { background: #fee2e2; }
.tree svg { max-width: 200%; height: auto; }
"""
CONSTANTS_IN_A_COLUMN = 12


def _table(rows: Iterable[str], kind: str = "", caption: str = "") -> str:
    head = f"<caption>{escape(caption)}</caption>" if caption else ""
    return f'<div class="scroll"><table class="{kind}">{head}{"".join(rows)}</table></div>'


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _list(texts: Iterable[str]) -> str:
    items = _cells("li", texts)
    return f"<ul>{items}</ul>" if items else ""


def _side_by_side(*charts: Chart | None) -> str:
    return f'<div class="side">{"".join(map(figure, charts))}</div>' if any(charts) else ""


def _head(summary: Summary) -> str:
    findings = f"<p>{escape(' '.join(summary.findings()))}</p>"
    return (equation(summary) or _as_text(summary)) + findings


def _as_text(summary: Summary) -> str:
    notes = [f"    where {note}" for note in typesetting.conventions(summary.chosen.model)]
    text = "\n".join([summary.equation(), *notes])
    return f"<pre>{escape(text)}</pre>"


def _constants(summary: Summary) -> str:
    rows = [
        f"<tr>{_cells('td', [name, with_error(value, error)])}</tr>"
        for name, value, error in summary.constants
    ]
    head = f"<tr>{_cells('th', ['constant', 'value ± standard error'])}</tr>"
    length = max(CONSTANTS_IN_A_COLUMN, -(-len(rows) // 3))
    tables = [
        _table([head, *rows[at : at + length]], "constants") for at in range(0, len(rows), length)
    ]
    remarks = [f"{note[0].upper()}{note[1:]}." for note in summary.notes]
    if summary.given_the_form and any(error is not None for _, _, error in summary.constants):
        remarks.insert(
            0, "The errors are given this form, which was itself chosen to suit the data."
        )
    if len(rows) > 1 and summary.form is None:
        remarks.insert(0, "The constants are numbered as they come in the formula.")
    if summary.reduced_chi_square is not None:
        remarks.append(f"Reduced chi-square is {summary.reduced_chi_square:.3g}.")
    columns = f'<div class="tables">{"".join(tables)}</div>' if tables else ""
    return columns + (_cells("p", [" ".join(remarks)]) if remarks else "")


def _confusion(title: str, scores: Scores, classes: list[str]) -> str:
    if scores.confusion is None:
        return ""
    rows = [f"<tr>{_cells('th', ['actual ↓ predicted →', *classes])}</tr>"]
    for actual, counts in enumerate(scores.confusion):
        cells = [
            f'<td class="{"chosen" if guess == actual else "wrong" if count else ""}">{count:,}</td>'
            for guess, count in enumerate(counts)
        ]
        rows.append(f"<tr>{_cells('th', [classes[actual]])}{''.join(cells)}</tr>")
    accuracy, balanced = score_text(scores.quality), score_text(scores.balanced_accuracy)
    return _table(rows, caption=f"{title}: accuracy {accuracy}\nbalanced accuracy {balanced}")


def _front_table(summary: Summary) -> str:
    columns = {"size": [str(entry.model.size) for entry in summary.front]} | summary.score_columns()
    rows = [f'<tr>{_cells("th", columns)}<th class="formula">formula</th></tr>']
    for entry, *cells in zip(summary.front, *columns.values(), strict=True):
        rows.append(
            f'<tr class="{"chosen" if entry is summary.chosen else ""}">'
            f"{_cells('td', cells)}"
            f'<td class="formula">{escape(entry.formula(4))}</td></tr>'
        )
    return _table(rows, caption=f"Scores are {summary.measure}. {summary.effort()}")


def _tree(summary: Summary) -> str:
    model = summary.chosen.model
    tree = drawing.tree_svg(model.program, drawing.with_numbers(typesetting.atom_text(model, 4)))
    inline = tree.replace(' xmlns="http://www.w3.org/2000/svg"', "")
    return f'<div class="scroll tree">{inline}</div>'


def _evidence(summary: Summary) -> dict[str, str]:
    """The sections on the chosen formula, by their headings."""
    sample, chosen, classes = sample_of(summary), summary.chosen, summary.study.classes
    if not classes:
        return {
            "The formula and the data": figure(curves(summary, sample)),
            "Constants": _constants(summary),
            "Residuals": figure(misfits.residuals(summary, sample)) if sample.used else "",
        }
    boundaries = Boundaries(sample, classes)
    train = _confusion("Training rows", chosen.train_scores, classes)
    test = _confusion("Test rows", chosen.test_scores, classes)
    return {
        "The classes and the data": _side_by_side(boundaries.regions(), boundaries.tests()),
        "Predicted against actual": f'<div class="tables">{test}{train}</div>',
    }


def is_report(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(OPENING)) == OPENING and "<h2>The program</h2>" in file.read()


def page(summary: Summary) -> str:
    with np.errstate(all="ignore"):  # what has no finite place is left out of a chart
        sections = _evidence(summary) | {"The front": _side_by_side(misfits.front(summary))}
    program = f"<pre>{escape(pretty(summary.chosen.model.program, 100))}</pre>"
    sections |= {
        "Notices": _list(summary.notices),
        f"Size against {summary.measure}": _front_table(summary),
        "The tree": _tree(summary),
        "The program": _as_text(summary) + program,
    }
    body = "\n".join(f"<h2>{name}</h2>{html}" for name, html in sections.items() if html)
    title = escape(f"{summary.target_name}, from {Path(summary.source).name}")
    return f"""{OPENING}{title}</title><style>{STYLE}</style></head><body>
<h1>{title}</h1>
{_head(summary)}
{body}
</body></html>
"""
