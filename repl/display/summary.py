"""What `fit` found, scored on the plain path, as text and as JSON."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from gp.fitness.rows import Data
from gp.formulas import typesetting
from gp.formulas.learning import quality
from gp.formulas.models import Model
from gp.formulas.studies import Study
from gp.formulas.training import Entry, Learned
from gp.tables.messages import counted
from sexpr.values.pretty import pretty
from sexpr.values.printer import write

WIDTH = 100


class Scored(NamedTuple):
    model: Model
    train: float | None
    validation: float | None
    test: float | None
    is_line: bool
    train_rows: int  # that have its columns, and on which it was scored
    test_rows: int

    @property
    def rows_text(self) -> str:
        return f"{self.train_rows}+{self.test_rows}"

    def formula(self, digits: int) -> str:
        text = typesetting.to_infix(self.model, digits)
        return f"(line) {text}" if self.is_line else text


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

    @property
    def rows_differ(self) -> bool:
        """Whether gaps leave the formulas with different rows."""
        return len({entry.rows_text for entry in self.front}) > 1

    @property
    def rows_lost(self) -> int:
        """To gaps in the chosen formula's columns."""
        rows = len(self.study.train.targets) + len(self.study.test.targets)
        return rows - self.chosen.train_rows - self.chosen.test_rows

    def verdict(self) -> str:
        study, chosen, line = self.study, self.chosen, self.line
        title, part = ("Training", "train") if chosen.test is None else ("Test", "test")
        data, rows = getattr(study, part), getattr(chosen, f"{part}_rows")
        own = f"{title} {self.measure} {score_text(getattr(chosen, part))}, on {rows:,} rows."
        straight = "straight boundaries get" if study.classes else "the straight line gets"
        shared = int(study.rows_having(data, chosen.model, line.model).sum())
        theirs = getattr(line, part)
        if shared < getattr(line, f"{part}_rows"):
            theirs = _score(study, line.model, data, chosen.model)
        if shared == rows:
            return f"{own} {straight.capitalize()} {score_text(theirs)}."
        ours = score_text(_score(study, chosen.model, data, line.model))
        return (
            f"{own} On the {shared:,} that have the line's columns too, "
            f"it gets {ours} and {straight} {score_text(theirs)}."
        )

    def gaps_notice(self) -> str | None:
        used = {entry.column for entry in self.chosen.model.inputs}
        columns = [column for column in self.study.gaps if column in used]
        if not columns:
            return None
        return (
            f"the formula's constants and scores leave out the {counted(self.rows_lost, 'row')} "
            f"in which {' or '.join(columns)} is empty"
        )

    def effort(self) -> str:
        learned = self.learned
        return f"{learned.evaluations:,} evaluations in {learned.seconds:.1f} s, with seed {self.seed}."

    def equation(self, digits: int | None = None) -> str:
        target = self.study.target
        name = f"column {target}" if target.isdecimal() else target
        return f"{name} = {typesetting.to_infix(self.chosen.model, digits)}"

    def comments(self) -> list[str]:
        return [f"Made by evoscheme fit. {self.verdict()}", self.equation()]

    def as_text(self) -> str:
        width = max(len(entry.rows_text) for entry in self.front) + 2
        rows = "rows".rjust(width) if self.rows_differ else ""
        titles = f"{'train':>8} {'valid.':>8} {'test':>8}{rows}"
        lines = [f"  size  {titles}  formula (scores are {self.measure})"]
        for entry in self.front:
            scores = " ".join(
                f"{score_text(s):>8}" for s in (entry.train, entry.validation, entry.test)
            )
            if self.rows_differ:
                scores += entry.rows_text.rjust(width)
            formula = entry.formula(3)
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
        rows = {"train": entry.train_rows, "test": entry.test_rows}
        return {**fields, "size": entry.model.size, **named, "is_line": entry.is_line, "rows": rows}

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
            "train_rows": self.chosen.train_rows,
            "test_rows": study.held_out[study.rows_having(study.test, self.chosen.model)].tolist(),
            "held_out_rows": study.held_out.tolist(),
            "rows_left_out": study.left_out + self.rows_lost,
            "evaluations": learned.evaluations,
            "seconds": learned.seconds,
            "stop_reason": learned.stop_reason,
            "seed": self.seed,
        }


def _score(study: Study, model: Model, part: Data, *others: Model) -> float | None:
    return quality(model, study.data_for(model, part, *others), study.classes)


def _scored(study: Study, entry: Entry) -> Scored:
    model, parts = entry.model.trimmed(), (study.train, study.test)
    train, test = (_score(study, model, part) for part in parts)
    train_rows, test_rows = (int(study.rows_having(part, model).sum()) for part in parts)
    return Scored(model, train, entry.validation, test, entry.is_line, train_rows, test_rows)


def summarise(study: Study, learned: Learned, seed: int, pick: str | None, source: str) -> Summary:
    front = [_scored(study, entry) for entry in learned.front]
    chosen = front[learned.front.index(learned.chosen)]
    if pick == "line":
        chosen = next(entry for entry in front if entry.is_line)
    elif pick is not None:
        within = [entry for entry in front if entry.model.size <= int(pick)] or front[:1]
        chosen = max(within, key=lambda entry: (entry.validation or -math.inf, entry.model.size))
    return Summary(study, learned, front, chosen, seed, source)
