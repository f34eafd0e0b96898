"""The commands on models: `predict` and `export`."""

from __future__ import annotations

import argparse
import csv
import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import gp
from gp import drawing
from gp.fitness.rows import Data
from gp.formulas import code, typesetting
from gp.formulas.encoding import encode
from gp.formulas.models import Model, load_model
from gp.tables import Table, TableError
from repl.reading import NOTICES, doing, table_for
from sexpr.printer import display


def _as_text(label: str) -> str:
    """A spreadsheet takes a cell that starts with one of these signs for a formula."""
    risky = re.match(r"\s*[=+\-@].", label, re.DOTALL) and not re.fullmatch(r"[+-][0-9.]+", label)
    return "'" + label if risky else label


def _predict(options: argparse.Namespace) -> int:
    model, table = load_model(options.model), table_for(options)
    columns = encode(table, model.inputs)
    predicted = model.predict(columns)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["prediction"])
    writer.writerows(
        [cell] for cell in map(_as_text if model.stages[1] else repr, predicted.tolist())
    )
    sys.stdout.flush()
    if (empty := np.isnan(columns).any(axis=0)).any():
        first = table.line(int(empty.argmax()))
        NOTICES.notice(
            f"{empty.sum():,} rows have an empty input and no prediction, from line {first}"
        )
    _compare(model, table, columns, empty)
    return 0


def _compare(model: Model, table: Table, columns: Any, empty: Any) -> None:
    """If the table has the target too, say how well the model did."""
    from gp.formulas.learning import quality

    if table.named(model.target) is None:
        return
    classes = sorted(set(table.labels(model.target)) - {""}) if model.stages[1] else []
    try:
        if classes:
            positions = {label: position for position, label in enumerate(classes)}
            targets = np.array(
                [positions.get(label, math.nan) for label in table.labels(model.target)]
            )
        else:
            targets = table.numbers(model.target)
    except TableError:
        return
    known = Data(columns, targets, np.ones(len(table))).take(~empty & ~np.isnan(targets))
    if (score := quality(model, known, classes)) is not None:
        measure = "accuracy" if classes else "R²"
        NOTICES.notice(
            f"{measure} against {model.target}, on {len(known.targets):,} rows: {score:.6f}"
        )


def predict(options: argparse.Namespace) -> int:
    return doing(gp.Interpreter(), lambda: _predict(options))


def _infix(model: Model) -> str:
    notes = [f"where {note}" for note in typesetting.conventions(model)]
    return "\n".join([typesetting.to_infix(model), *notes])


def export(options: argparse.Namespace) -> int:
    formats: dict[str, Callable[[Model], str]] = {
        "python": code.to_python,
        "c": code.to_c,
        "latex": typesetting.to_latex,
        "infix": _infix,
        "dot": lambda model: drawing.tree_dot(model.program, display),
    }

    def translate() -> int:
        print(formats[options.to](load_model(options.model)).rstrip("\n"))
        return 0

    return doing(gp.Interpreter(), translate)
