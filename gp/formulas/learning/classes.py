"""Classification as a decision list: a formula for each class but one, against the classes left."""

from __future__ import annotations

import dataclasses
import math
import time

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.length import level_length
from gp.formulas.algebra.line import Line, is_crowded
from gp.formulas.algebra.projection import Projection
from gp.formulas.learning.criterion import Candidate, Criterion, Measures
from gp.formulas.learning.fitting import Found, Vocabulary, fit_formula
from gp.formulas.learning.front import Finisher, Polished
from gp.formulas.learning.logistic import logistic
from gp.formulas.rows.gaps import Columns, Gaps, Mask
from gp.formulas.rows.training import Effort, Training
from gp.formulas.rows.validation import distinct_rows
from gp.formulas.search.laws.shapes import Shapes
from gp.programs.program import Program
from gp.runs.host import Host
from sexpr.values.errors import SchemeError

MOST_CLASSES = 50


class _ClassCriterion(Criterion):
    """Formulas give log-odds, and a row's error is its surprise at its class."""

    def error(self, rows: Dataset, values: Floats, loss: str) -> float:
        error = float(self.surprises(rows, values, loss) @ rows.shares)
        return error if error < math.inf else math.inf

    def surprise(self, error: float) -> float:
        return error

    def surprises(self, rows: Dataset, values: Floats, loss: str) -> Floats:
        surprises: Floats = np.logaddexp(0, -values * rows.data.targets)
        return surprises

    def straying(self, program: Program, error: float) -> float:
        return 0.0  # however large the odds, they only name a class

    def measures(self, values: Floats, effects: Floats, loss: str) -> Measures:
        rows, error = self.search, self.error(self.search, values, loss)
        curvature = rows.shares * (1 - np.tanh(values / 2) ** 2) / 4
        influences = np.sqrt(effects**2 @ curvature).tolist()
        signal = float((values - values @ rows.shares) ** 2 @ rows.shares) / 4  # as at even odds
        level = level_length(float(values @ rows.shares) / 2)
        doubt = rows.evidence**-0.5
        return Measures(error, rows.evidence * error, influences, doubt, signal, level)


class _ClassFinisher(Finisher):
    kind = _ClassCriterion

    def fitted(self, program: Program, terms: list[Program], dataset: Dataset) -> Program:
        weighted = logistic(terms, dataset, self.hurry)
        return weighted.program if weighted else program

    def straight(self, variables: list[Program], dataset: Dataset) -> Line:
        line = logistic(variables, dataset, self.hurry, is_crowded(dataset, len(variables)))
        return line or Line(super().straight(variables, dataset).program)

    def _unscaled(self, program: Program) -> Program:
        """With the same sign and, for a tight limit, one constant fewer. It is no longer log-odds."""
        shapes = Shapes(self.search)
        terms = shapes.terms(program)
        unit = abs(terms[0].scale) or 1.0
        scaled = [term._replace(scale=term.scale / unit) for term in terms]
        return self.search.simplified(shapes.program(scaled))

    def size_of(self, program: Program) -> int:
        is_just_over = self.limit is not None and self.limit < program.size <= self.limit + 2
        return self._unscaled(program).size if is_just_over else program.size

    def polished(self, candidate: Candidate, rows: Dataset, urgent: bool) -> Polished:
        if candidate.is_line:
            program = self.straight(candidate.terms, rows).program
        else:
            program = self.fitted(candidate.program, candidate.terms, rows)
        if self.limit is not None and self.size_of(candidate.program) <= self.limit < program.size:
            options = self._unscaled(program), self._unscaled(candidate.program), candidate.program
            program = min(options, key=lambda option: max(option.size, self.largest))
        return Polished(self.plainer(program, rows, self.hurry))


def _easiest(data: Data, remaining: list[int]) -> int:
    """The class that a straight line tells from the others best."""
    inputs, targets, weights = data.take(slice(None, None, len(data.targets) // 5000 + 1))
    inputs, roots = inputs[np.ptp(inputs, axis=1) > 0], np.sqrt(weights / weights.sum())
    span = Projection(inputs, targets, roots).basis

    def unexplained(number: int) -> float:
        inside = (targets == number).astype(float)
        centred = (inside - inside @ (roots * roots)) * roots
        residuals = centred - (span @ centred) @ span
        return round(float(residuals @ residuals) / (float(centred @ centred) or 1.0), 6)

    return min(remaining, key=unexplained)


def _stage(
    training: Training, remaining: list[int], vocabulary: Vocabulary, effort: Effort, host: Host
) -> tuple[int, Found]:
    """The next class in the list, and the formulas that tell it from the others remaining."""
    began, number = time.perf_counter(), remaining[1]
    if len(remaining) > 2:
        names = [entry.variable for entry in training.inputs]
        gaps = Gaps(distinct_rows(training.data, 0)[0], names, training.gappy)
        number = _easiest(gaps.rows(Columns()), remaining)
    choosing = time.perf_counter() - began
    if effort.seconds is not None:
        effort = dataclasses.replace(effort, seconds=max(effort.seconds - choosing, 1e-3))
    signs: Floats = np.where(training.data.targets == number, 1.0, -1.0)
    against = dataclasses.replace(training, data=training.data._replace(targets=signs))
    found = fit_formula(against, vocabulary, effort, host, _ClassFinisher)
    return number, found._replace(
        seconds=found.seconds + choosing, overhead=found.overhead + choosing
    )


def _weighted(training: Training) -> Training:
    """Only rows that count, each with its class's weight."""
    data = training.data
    if training.class_weights:
        factors = np.array(training.class_weights)[data.targets.astype(int)]
        data = data._replace(weights=data.weights * factors)
    return _among(dataclasses.replace(training, data=data), data.weights > 0)


def _among(training: Training, rows: Mask) -> Training:
    groups = None if training.groups is None else training.groups[rows]
    return dataclasses.replace(training, data=training.data.take(rows), groups=groups)


def _largest_test(largest: int, tests: int) -> int:
    """Each test has four nodes around its formula, and the last class is one more."""
    if largest < 5 * tests + 1:
        message = f"a classifier of {tests + 1} classes has at least {5 * tests + 1} nodes, not"
        raise SchemeError("fit", message, largest)
    return (largest - 1) // tests - 4


def fit_classes(
    training: Training, vocabulary: Vocabulary, effort: Effort, host: Host
) -> tuple[list[int], list[Found]]:
    """Gives the classes' order in the list, and each one's search."""
    training = _weighted(training)
    remaining = np.unique(training.data.targets).astype(int).tolist()
    order, stages = list[int](), list[Found]()
    largest = effort.max_size and _largest_test(effort.max_size, max(len(remaining) - 1, 1))
    effort = dataclasses.replace(effort, loss="classes", max_size=largest)
    seconds = effort.seconds  # to share out; a resumed search has used some of its share before
    spare = math.inf if seconds is None else seconds  # on the clock now
    while (left := len(remaining) - 1) > 0:
        if stages and spare <= left * stages[-1].overhead:
            effort = dataclasses.replace(effort, searches=False)  # there is time only for lines
        share = dataclasses.replace(
            effort, seconds=None if seconds is None else max(seconds, 0.01) / left
        )
        began, was_interrupted = time.perf_counter(), host.interrupted
        try:
            number, stage = _stage(training, remaining, vocabulary, share, host)
        except KeyboardInterrupt:  # before this class had a formula; those before it are kept
            if was_interrupted or not stages:
                raise
            host.interrupted = True
            continue
        order.append(number)
        stages.append(stage)
        remaining.remove(number)
        training = _among(training, training.data.targets != number)
        seconds = None if seconds is None else seconds - stage.seconds
        spare -= min(stage.seconds, time.perf_counter() - began)  # less any compiling
    return order + remaining, stages
