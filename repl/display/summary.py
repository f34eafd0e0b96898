"""What `fit` found, as JSON."""

from __future__ import annotations

import math
from typing import Any

from gp.formulas.models import typesetting
from gp.formulas.studies.summary import Scored, Summary
from sexpr.values.printer import write


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _fields(summary: Summary, entry: Scored) -> dict[str, Any]:
    classifies = bool(summary.study.classes)
    parts = {"train": entry.train_scores, "test": entry.test_scores}
    fields: dict[str, Any] = {
        "program": write(entry.model.program),
        "infix": typesetting.to_infix(entry.model),
        "size": entry.model.size,
        "validation_r2": None if classifies else _finite(entry.validation),
    }
    for part, scores in parts.items():
        fields[f"{part}_r2"] = None if classifies else _finite(scores.quality)
        fields[f"{part}_rmse"] = _finite(scores.rmse)
        if classifies:
            fields[f"{part}_accuracy"] = scores.quality
            fields[f"{part}_balanced_accuracy"] = scores.balanced_accuracy
        else:
            fields[f"{part}_relative_error"] = _finite(scores.relative_error)
    return fields | {
        "is_line": entry.is_line,
        "rows": {part: scores.rows for part, scores in parts.items()},
        "undefined_rows": {part: scores.undefined for part, scores in parts.items()},
    }


def _of_classes(summary: Summary) -> dict[str, Any]:
    training, chosen = summary.study.training, summary.chosen
    if not training.classes:
        return {}
    weights = training.class_weights or [1.0] * len(training.classes)
    return {
        "class_weights": dict(zip(training.classes, weights, strict=True)),
        "train_confusion": chosen.train_scores.confusion,
        "test_confusion": chosen.test_scores.confusion,
    }


def as_json(summary: Summary) -> dict[str, Any]:
    study, learned, chosen = summary.study, summary.learned, summary.chosen
    return {
        **_fields(summary, chosen),
        "target": study.target,
        "classes": study.classes,
        **_of_classes(summary),
        "inputs": [
            {"variable": entry.variable.name, "column": entry.column, "category": entry.category}
            for entry in chosen.model.inputs
        ],
        "form": summary.form,
        "constants": [
            {"name": name, "value": _finite(value), "error": _finite(error)}
            for name, value, error in summary.constants
        ],
        "notes": summary.notes,
        "reduced_chi_square": _finite(summary.reduced_chi_square),
        "loss": learned.loss,
        "no_relation": summary.found_no_relation,
        "line": _fields(summary, summary.line),
        "front": [_fields(summary, entry) for entry in summary.front],
        "split": study.split._asdict(),
        "train_rows": chosen.train_scores.rows,
        "test_rows": study.held_out[study.rows_having(study.test, chosen.model)].tolist(),
        "held_out_rows": study.held_out.tolist(),
        "rows_left_out": study.left_out + summary.rows_lost,
        "evaluations": learned.evaluations,
        "seconds": learned.seconds,
        "stop_reason": learned.stop_reason,
        "seed": summary.seed,
        "notices": summary.notices,
    }
