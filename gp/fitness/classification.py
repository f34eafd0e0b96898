"""Classification: the share of a table's rows whose class a program gets right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from gp.fitness.base import FAILED, Fitness, Score, Scorer
from gp.fitness.rows import Floats, RowScorer, gather
from gp.programs.graph import Graph
from gp.programs.program import BOOLEAN, Program
from gp.tables import Table
from sexpr.values.data import FALSE, TRUE, String, Symbol, Value
from sexpr.values.printer import display

if TYPE_CHECKING:
    from gp.engine.experiments import Experiment


class Classification(Fitness):
    """A number means the class whose code is nearest, and a tie the lower.

    Numeric classes are their own codes. Text classes, in sorted order, are -1 and 1 if there are
    two, and otherwise 0, 1, 2 and so on. #f means the first class and #t the last.
    """

    floats = has_cases = True

    def __init__(self, table: Table, column: str) -> None:
        self.table = table
        labels = table.labels(column)
        self.classes = sorted(set(labels) - {""})
        if table.kind(column) == "number" and self.classes != ["false", "true"]:
            values = table.numbers(column)
            self.codes = np.unique(values[~np.isnan(values)])
            self.targets = np.where(np.isnan(values), np.nan, np.searchsorted(self.codes, values))
            self.classes = []
        else:
            self.codes = np.array(
                [-1.0, 1.0] if len(self.classes) == 2 else range(len(self.classes))
            )
            numbers = {label: float(number) for number, label in enumerate(self.classes)}
            self.targets = np.array([numbers.get(label, np.nan) for label in labels])

    def prepare(self, experiment: Experiment) -> None:
        self.data = gather(self.table, experiment, self.targets)

    def scorer(self, experiment: Experiment, graph: Graph) -> Scorer:
        return _ClassScorer(self, experiment, graph)

    def identity(self) -> list[Any]:
        return ["classification", *self.data]


class _ClassScorer(RowScorer):
    def __init__(self, measure: Classification, experiment: Experiment, graph: Graph) -> None:
        super().__init__(experiment, graph, measure.data)
        self.measure = measure
        self.borders = (measure.codes[1:] + measure.codes[:-1]) / 2
        self.logical = self.calculator is not None and self.calculator.routines.result == BOOLEAN

    def number(self, value: Value) -> float:
        codes, classes = self.measure.codes, self.measure.classes
        if value is TRUE or value is FALSE:
            return float(codes[-1 if value is TRUE else 0])
        if type(value) in (String, Symbol) and display(value) in classes:
            return float(codes[classes.index(display(value))])
        return super().number(value)

    def _wrong(self, values: Floats) -> Floats:
        """1 for a wrong row, 0 for a right one, and NaN where the value isn't finite."""
        chosen = (
            values * len(self.borders) if self.logical else np.searchsorted(self.borders, values)
        )
        return np.where(np.isfinite(values), chosen != self.data.targets, np.nan)

    def _scores(self, values: Floats) -> Iterator[Score]:
        rows = values.shape[1]
        for wrong in self._wrong(values).sum(axis=1).tolist():
            yield (
                Score(wrong, (rows - wrong) / rows, int(rows - wrong)) if wrong == wrong else FAILED
            )

    def score(self, programs: list[Program], seed: int) -> Iterator[Score]:
        for values in self.batches(programs, seed):
            yield from self._scores(values)

    def plain(self, program: Program, seed: int) -> Score:
        return next(self._scores(self.outputs(program, seed)[None, :]))

    def case_errors(
        self, programs: list[Program], scores: Sequence[Score], random: Random
    ) -> Floats:
        return self.errors_by_row(self._wrong, programs, scores, random)
