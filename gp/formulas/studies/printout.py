"""A fit's summary as text: the front, the formula, its constants, and how well it does."""

from __future__ import annotations

import textwrap

from gp.formulas.models import typesetting
from gp.formulas.models.rounding import with_error
from gp.formulas.studies.summary import Summary
from sexpr.values.pretty import pretty

WIDTH = 100
MOST_CONSTANTS = 12  # of a searched formula; its others are in the JSON and the report
LONGEST_CLASS = 16  # characters of its name in the confusion table
_SHORT_TITLES = {"training": "train", "validation": "valid."}
_GLUE = "\N{NO-BREAK SPACE}"


def _filled(text: str, indent: str = "", hanging: str = "    ") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _front(summary: Summary) -> list[str]:
    columns = []
    for title, cells in summary.score_columns().items():
        width = max(8, *map(len, cells))
        columns.append([cell.rjust(width) for cell in (_SHORT_TITLES.get(title, title), *cells)])
    titles, *rows = map(" ".join, zip(*columns, strict=True))
    lines = [f"  size  {titles}  formula (scores are {summary.measure})"]
    for entry, scores in zip(summary.front, rows, strict=True):
        mark = ">" if entry is summary.chosen else " "
        line = f"{mark} {entry.model.size:>4}  {scores}  {entry.formula(3)}"
        lines.append(line if len(line) <= WIDTH else line[: WIDTH - 3] + "...")
    return lines


def _formula(summary: Summary) -> list[str]:
    notes = [f"    where {note}" for note in typesetting.conventions(summary.chosen.model)]
    if summary.form is None:
        return [_filled(summary.equation()), *notes, *_searched_constants(summary)]
    width = max((len(constant.name) for constant in summary.constants), default=0)
    constants = [
        f"    {name:<{width}} = {with_error(value, error)}"
        for name, value, error in summary.constants
    ]
    lines = [_filled(f"{summary.target_name} = {summary.form}")]
    if summary.given_the_form:  # only the equation shows what was found for each ?
        lines.append(_filled(summary.equation()))
        notes.append("    standard errors, given this form:")
    return [*lines, *notes, *constants]


def _searched_constants(summary: Summary) -> list[str]:
    if all(constant.error is None for constant in summary.constants):
        return []
    shown = summary.constants[:MOST_CONSTANTS]
    items = [with_error(value, error).replace(" ", _GLUE) for _, value, error in shown]
    if more := len(summary.constants) - len(shown):
        items.append(f"and {more:,} more")
    text = _filled(f"standard errors, given this form: {', '.join(items)}", "    ", " " * 8)
    return [text.replace(_GLUE, " ")]


def _remarks(summary: Summary) -> list[str]:
    lines = [_filled(note, "    ", " " * 8) for note in summary.notes]
    if summary.reduced_chi_square is not None:
        lines.append(f"    reduced chi-square {summary.reduced_chi_square:.3g}")
    return lines


def _label(name: str) -> str:
    plain = "".join(glyph if glyph.isprintable() else " " for glyph in name)
    return plain if len(plain) <= LONGEST_CLASS else plain[: LONGEST_CLASS - 3] + "..."


def _confusion(summary: Summary) -> list[str]:
    title, scores = summary.headline
    if scores.confusion is None:
        return []
    names = [_label(name) for name in summary.study.classes]
    heads = names
    if len(set(names)) < len(names) or sum(len(name) + 2 for name in names) > WIDTH - LONGEST_CLASS:
        heads = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [["", *heads]]
    rows += [[name, *map(str, row)] for name, row in zip(names, scores.confusion, strict=True)]
    first, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{title} rows, by actual class (down) and predicted class (across):"]
    for name, *counts in rows:
        cells = [count.rjust(width) for count, width in zip(counts, widths, strict=True)]
        lines.append("  ".join(["", name.ljust(first), *cells]))
    return lines


def as_text(summary: Summary) -> str:
    paragraphs = [
        _front(summary),
        [*_formula(summary), *_remarks(summary)],
        [pretty(summary.chosen.model.program, WIDTH)],
        _confusion(summary),
        [*summary.findings(), summary.effort()],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
