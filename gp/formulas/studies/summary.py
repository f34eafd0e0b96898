"""What a fit found, scored on the plain path, with the sentences that every account of it shares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from gp.fitness.rows import Data
from gp.formulas.models import typesetting
from gp.formulas.models.model import Model
from gp.formulas.rows.training import Constant, Entry, Learned
from gp.formulas.studies.scores import Scores, quality, scores_of, spans_decades
from gp.formulas.studies.study import Study
from gp.tables.messages import counted, listed

_NOISES = {
    "mse": "The fit assumed noise of the same size in every row.",
    "mae": "The fit assumed noise with outliers, and so made absolute errors small.",
    "relative": "The fit assumed noise in proportion to the target.",
}


class Scored(NamedTuple):
    """Its scores are on the rows that have its columns."""

    model: Model
    train_scores: Scores
    validation: float | None
    test_scores: Scores
    is_line: bool

    @property
    def train(self) -> float | None:
        return self.train_scores.quality

    @property
    def test(self) -> float | None:
        return self.test_scores.quality

    @property
    def rows_text(self) -> str:
        return f"{self.train_scores.rows}+{self.test_scores.rows}"

    def formula(self, digits: int) -> str:
        text = typesetting.to_infix(self.model, digits)
        return f"(line) {text}" if self.is_line else text


def score_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}" if abs(value) < 100 else f"{value:.3g}"


@dataclass
class Summary:
    study: Study
    learned: Learned
    front: list[Scored]
    chosen: Scored
    seed: int
    source: str
    notices: list[str]  # all that the user was told, from the reading of the table on
    form: str | None = None  # the user's, with its names
    constants: list[Constant] = field(default_factory=list)  # of the chosen formula
    notes: list[str] = field(default_factory=list)  # on the constants
    reduced_chi_square: float | None = None  # if there are error bars
    given_the_form: bool = True  # its shape was chosen to suit the data
    max_size: int | None = None

    @property
    def line(self) -> Scored:
        return next(entry for entry in self.front if entry.is_line)

    @property
    def measure(self) -> str:
        return "accuracy" if self.study.classes else "R²"

    def score_columns(self) -> dict[str, list[str]]:
        """By title, with a cell for each formula of the front."""
        front = self.front
        columns = {"training": [score_text(entry.train) for entry in front]}
        if any(entry.validation is not None for entry in front):
            columns["validation"] = [score_text(entry.validation) for entry in front]
        if len(self.study.test.targets):
            columns["test"] = [score_text(entry.test) for entry in front]
        rows = [entry.rows_text for entry in front]
        if len(set(rows)) > 1:  # as gaps may leave them
            columns["rows"] = rows
        return columns

    @property
    def rows_lost(self) -> int:
        """To gaps in the chosen formula's columns."""
        rows = len(self.study.train.targets) + len(self.study.test.targets)
        return rows - self.chosen.train_scores.rows - self.chosen.test_scores.rows

    @property
    def is_relative(self) -> bool:
        """Whether an error is better told as a share of the target."""
        study = self.study
        targets = np.concatenate([study.train.targets, study.test.targets])
        return not study.classes and (self.learned.loss == "relative" or spans_decades(targets))

    @property
    def found_no_relation(self) -> bool:
        """Whether the search chose a constant, and the user kept to that."""
        is_constant = not (self.chosen.model.used or self.learned.chosen.model.used)
        return is_constant and self.form is None

    @property
    def headline(self) -> tuple[str, Scores]:
        """The chosen formula's scores on the test rows if it has any, and what to call them."""
        chosen = self.chosen
        if chosen.test_scores.rows:
            return "Test", chosen.test_scores
        return "Training", chosen.train_scores

    def verdict(self) -> str:
        study, chosen, line = self.study, self.chosen, self.line
        if chosen.test is None:
            title, data, scores = "Training", study.train, chosen.train_scores
        else:
            title, data, scores = "Test", study.test, chosen.test_scores
        own = f"{title} {self.measure} {score_text(scores.quality)}, on {scores.rows:,} rows."
        if scores.undefined:
            lacking = f"{scores.undefined:,} of the {counted(scores.rows, f'{title.lower()} row')}"
            fault = f"The formula has no finite value on {lacking}"
            own = f"{own} {fault}." if study.classes else f"{fault}, so it has no score there."
        straight = "straight boundaries get" if study.classes else "the straight line gets"
        shared = int(study.rows_having(data, chosen.model, line.model).sum())
        theirs = score_text(_quality(study, line.model, data, chosen.model))
        if shared == scores.rows:
            return f"{own} {straight.capitalize()} {theirs}."
        ours = score_text(_quality(study, chosen.model, data, line.model))
        return (
            f"{own} On the {shared:,} that have the line's columns too, "
            f"it gets {ours} and {straight} {theirs}."
        )

    def errors(self) -> str | None:
        """What the verdict's one number leaves unsaid."""
        title, scores = self.headline
        if self.study.classes:
            return f"{title} balanced accuracy {score_text(scores.balanced_accuracy)}."
        if scores.undefined:
            return None
        text = f"{title} RMSE {scores.rmse:.3g}, in the units of {self.target_name}"
        if self.is_relative and scores.relative_error is not None:
            percent = typesetting.short_number(100 * scores.relative_error, 2)
            text += f"; the typical relative error is {percent}%"
        return f"{text}."

    def noise(self) -> str | None:
        if self.study.classes:
            return None
        if self.study.training.error_bars and self.learned.loss == "mse":
            return "The fit took each row's noise from its error bar."
        return _NOISES.get(self.learned.loss)

    def no_relation(self) -> str | None:
        if not self.found_no_relation:
            return None
        within = f" within {self.max_size:,} nodes" if self.max_size else ""
        within += " under these class weights" if self.study.training.class_weights else ""
        return (
            f"No relation was found{within}: no formula predicts {self.target_name} "
            "better than a constant, beyond what luck explains."
        )

    def findings(self) -> list[str]:
        """The verdict, and the sentences that go with it."""
        split = self.study.split.description
        if len(self.study.test.targets) and not self.chosen.test_scores.rows:
            split += " None of them has all the formula's columns, so it is untested."
        return list(
            filter(None, [self.no_relation(), self.verdict(), self.errors(), split, self.noise()])
        )

    def gaps_notice(self) -> str | None:
        study = self.study
        columns = dict.fromkeys(study.inputs[at].column for at in study.gaps_in(self.chosen.model))
        if not columns:
            return None
        lacking = "is empty or new" if study.split.rule == "file" else "is empty"
        return (
            f"the formula's constants and scores leave out the {counted(self.rows_lost, 'row')} "
            f"in which {' or '.join(columns)} {lacking}"
        )

    def unanswered_notice(self) -> str | None:
        """Of the classes that a classifier gives for none of the training rows."""
        confusion = self.chosen.train_scores.confusion
        if confusion is None or self.found_no_relation:
            return None
        counts = np.array(confusion)
        missed = np.flatnonzero(counts.any(axis=1) & ~counts.any(axis=0)).tolist()
        if not missed:
            return None
        names = listed([self.study.classes[at] for at in missed])
        remedy = "a larger size limit" if self.max_size else "class weights"
        return f"on the training rows, the classifier never answers {names}; {remedy} may help"

    def effort(self) -> str:
        learned = self.learned
        return f"{learned.evaluations:,} evaluations in {learned.seconds:.1f} s, with seed {self.seed}."

    @property
    def target_name(self) -> str:
        target = self.study.target
        return f"column {target}" if target.isdecimal() else target

    def equation(self, digits: int | None = None) -> str:
        return f"{self.target_name} = {typesetting.to_infix(self.chosen.model, digits)}"

    def comments(self) -> list[str]:
        return [f"Made by evoscheme fit. {self.verdict()}", self.equation()]


def _quality(study: Study, model: Model, part: Data, *others: Model) -> float | None:
    return quality(model, study.data_for(model, part, *others), study.classes)


def scored(study: Study, entry: Entry) -> Scored:
    model = entry.model.trimmed()
    train, test = (
        scores_of(model, study.data_for(model, part), study.classes)
        for part in (study.train, study.test)
    )
    return Scored(model, train, entry.validation, test, entry.is_line)


def picked(learned: Learned, pick: int | Literal["line"] | None) -> Entry:
    if pick is None:
        return learned.chosen
    if pick == "line":
        return next(entry for entry in learned.front if entry.is_line)
    within: Sequence[Entry] = [entry for entry in learned.front if entry.model.size <= pick]

    def merit(entry: Entry) -> tuple[float, float, int]:
        validation = -math.inf if entry.validation is None else entry.validation
        return -entry.length, validation, entry.model.size

    return max(within or learned.front[:1], key=merit)
