"""What `fit` found, scored on the plain path, as text and as JSON."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from gp.formulas import typesetting
from gp.formulas.models import Model
from sexpr.pretty import pretty
from sexpr.printer import write

if TYPE_CHECKING:
    from gp.formulas.learning import Learned
    from gp.formulas.studies import Study

WIDTH = 100


class Scored(NamedTuple):
    model: Model
    train: float | None
    validation: float | None
    test: float | None
    is_line: bool


def score_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}" if abs(value) < 100 else f"{value:.3g}"


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


@dataclass
class Summary:
    study: Study
    learned: Learned
    front: list[Scored]
    chosen: Scored
    seed: int
    source: str

    @property
    def line(self) -> Scored:
        return next(entry for entry in self.front if entry.is_line)

    @property
    def measure(self) -> str:
        return "accuracy" if self.study.classes else "R²"

    def verdict(self) -> str:
        part = "train" if self.chosen.test is None else "test"
        ours, line = (score_text(getattr(entry, part)) for entry in (self.chosen, self.line))
        straight = "Straight boundaries get" if self.study.classes else "The straight line gets"
        rows = len(getattr(self.study, part).targets)
        title = "Training" if part == "train" else "Test"
        return f"{title} {self.measure} {ours}, on {rows:,} rows. {straight} {line}."

    def effort(self) -> str:
        learned = self.learned
        return f"{learned.evaluations:,} evaluations in {learned.seconds:.1f} s, with seed {self.seed}."

    def equation(self, digits: int | None = None) -> str:
        target = self.study.target
        return f"{'column ' * target.isdecimal()}{target} = {typesetting.to_infix(self.chosen.model, digits)}"

    def comments(self) -> list[str]:
        return [f"Made by evoscheme fit. {self.verdict()}", self.equation(5)]

    def as_text(self) -> str:
        lines = [
            f"  size  {'train':>8} {'valid.':>8} {'test':>8}  formula (scores are {self.measure})"
        ]
        for entry in self.front:
            scores = " ".join(
                f"{score_text(s):>8}" for s in (entry.train, entry.validation, entry.test)
            )
            formula = "(line) " * entry.is_line + typesetting.to_infix(entry.model, 3)
            line = (
                f"{'>' if entry is self.chosen else ' '} {entry.model.size:>4}  {scores}  {formula}"
            )
            lines.append(line if len(line) <= WIDTH else line[: WIDTH - 3] + "...")
        model = self.chosen.model
        equation = textwrap.fill(
            self.equation(),
            WIDTH,
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        notes = [f"    where {note}" for note in typesetting.conventions(model)]
        return "\n".join(
            [
                *lines,
                "",
                equation,
                *notes,
                "",
                pretty(model.program, WIDTH),
                "",
                self.verdict(),
                self.effort(),
            ]
        )

    def _fields(self, entry: Scored) -> dict[str, Any]:
        scores = {"train": entry.train, "validation": entry.validation, "test": entry.test}
        fields = {"program": write(entry.model.program), "infix": typesetting.to_infix(entry.model)}
        named = {
            f"{part}_r2": None if self.study.classes else _finite(s) for part, s in scores.items()
        }
        if self.study.classes:
            named |= {"train_accuracy": entry.train, "test_accuracy": entry.test}
        return {**fields, "size": entry.model.size, **named, "is_line": entry.is_line}

    def as_json(self) -> dict[str, Any]:
        study, learned = self.study, self.learned
        return self._fields(self.chosen) | {
            "target": study.target,
            "classes": study.classes,
            "inputs": [
                {
                    "variable": entry.variable.name,
                    "column": entry.column,
                    "category": entry.category,
                }
                for entry in self.chosen.model.inputs
            ],
            "line": self._fields(self.line),
            "front": [self._fields(entry) for entry in self.front],
            "train_rows": len(study.train.targets),
            "test_rows": study.test_rows,
            "rows_left_out": study.left_out,
            "evaluations": learned.evaluations,
            "seconds": learned.seconds,
            "stop_reason": learned.stop_reason,
            "seed": self.seed,
        }


def summarise(study: Study, learned: Learned, seed: int, pick: str | None, source: str) -> Summary:
    from gp.formulas.learning import quality

    front = [
        Scored(
            entry.model.trimmed(),
            quality(entry.model, study.train, study.classes),
            entry.validation,
            quality(entry.model, study.test, study.classes),
            entry.is_line,
        )
        for entry in learned.front
    ]
    chosen = front[learned.front.index(learned.chosen)]
    if pick == "line":
        chosen = next(entry for entry in front if entry.is_line)
    elif pick is not None:
        within = [entry for entry in front if entry.model.size <= int(pick)] or front[:1]
        chosen = max(within, key=lambda entry: (entry.validation or -math.inf, entry.model.size))
    return Summary(study, learned, front, chosen, seed, source)
