"""Regression: a program's error against a column of a table, in float64 throughout."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from gp.evaluation.lowering import Routines, Unsupported
from gp.fitness.base import FAILED, Fitness, Score, Scorer, of_error
from gp.fitness.procedures import HIT
from gp.fitness.rows import Data, Floats, RowScorer, gather
from gp.programs.graph import Graph
from gp.programs.primitives import ClauseError, PrimitiveSet
from gp.programs.program import NUMBER, Primitive, Program, call, nodes
from gp.tables import Table
from sexpr.syntax.registry import BUILTINS
from sexpr.values.data import Symbol

if TYPE_CHECKING:
    from gp.engine.experiments import Experiment
    from gp.fitness.constants import Tuner
    from gp.fitness.differences import DifferenceTuner

METRICS = ("sae", "mae", "mse", "rmse")
VALUES_BETWEEN_POLLS = 400_000_000  # rows times programs: about half a second of the kernel
TUNED_SHARE = 0.02  # of each generation has its constants fitted
TUNING_ROWS = 2000


def _joining(primitives: PrimitiveSet, name: str) -> list[Primitive]:
    """The calls with this name that take two of the programs' own type, and give it."""
    kind = primitives.result
    return [p for p in primitives.variant(Symbol(name), 2, kind) if p.operands == (kind, kind)]


class Regression(Fitness):
    floats = has_cases = scalable = True

    def __init__(
        self, table: Table, column: str, metric: str = "sae", weights: str | None = None
    ) -> None:
        self.table = table
        self.targets = table.numbers(column)
        self.metric = metric
        self.weights = weights

    def prepare(self, experiment: Experiment) -> None:
        self.data = gather(self.table, experiment, self.targets, self.weights)
        primitives = experiment.primitives
        if experiment.parameters.linear_scaling or experiment.parameters.fit_constants:
            if primitives.adfs:
                raise ClauseError(
                    "parameters", "linear-scaling and fit-constants don't go with ADFs"
                )
            kind = primitives.result
            if experiment.parameters.linear_scaling:
                primitives.scaled = kind
            for name in "+*" if experiment.parameters.linear_scaling else "":
                found = _joining(primitives, name)
                if any(primitive.binding is not BUILTINS[name] for primitive in found):
                    raise ClauseError("parameters", f"linear-scaling needs the built-in {name}")
                if not found:
                    primitives.register(
                        Primitive(Symbol(name), (kind, kind), kind, binding=BUILTINS[name])
                    )

    def scorer(self, experiment: Experiment, graph: Graph) -> Scorer:
        return _RegressionScorer(experiment, graph, self.data, self.metric)

    def identity(self) -> list[Any]:
        return ["regression", self.metric, *self.data]


class _RegressionScorer(RowScorer):
    def __init__(self, experiment: Experiment, graph: Graph, data: Data, metric: str) -> None:
        super().__init__(experiment, graph, data)
        self.metric = metric
        self.squared = metric in ("mse", "rmse")
        self.scaled = experiment.parameters.linear_scaling
        self.exact = self.exact and not self.scaled
        self.total = float(data.weights.sum())

    def accept(self, routines: Routines) -> None:
        if routines.result != NUMBER:
            raise Unsupported("programs give Booleans, not numbers")

    def _finish(self, sums: Floats) -> list[float]:
        errors = sums if self.metric == "sae" else sums / self.total
        result: list[float] = (np.sqrt(errors) if self.metric == "rmse" else errors).tolist()
        return result

    def _gaps(self, values: Floats) -> Floats:
        gaps: Floats = np.abs(values - self.data.targets)
        return gaps

    def _errors(self, values: Floats) -> list[float]:
        with np.errstate(all="ignore"):
            gaps = self._gaps(values)
            return self._finish(
                ((gaps * gaps if self.squared else gaps) * self.data.weights).sum(axis=1)
            )

    def _lines(self, values: Floats) -> tuple[Floats, Floats]:
        """The intercept and slope that fit each row of `values` to the targets by least squares."""
        shares = self.data.weights / self.total
        with np.errstate(all="ignore"):
            mean, level = (values * shares).sum(axis=1), (self.data.targets * shares).sum()
            centred = values - mean[:, None]
            spread = (centred * centred * shares).sum(axis=1)
            slope = (centred * (self.data.targets - level) * shares).sum(axis=1) / spread
            slope = np.where(spread > 1e-26 * mean * mean, slope, 0.0)
            return level - slope * mean, slope

    def _scale(self, values: Floats) -> Floats:
        if not self.scaled:
            return values
        intercept, slope = self._lines(values)
        with np.errstate(all="ignore"):
            return intercept[:, None] + slope[:, None] * values

    @cached_property
    def _padded(self) -> tuple[Floats, Floats]:
        from gp.evaluation.vectorised import padded

        return padded(self.data.targets), padded(self.data.weights, "constant")

    def score(self, programs: list[Program], seed: int) -> Iterator[Score]:
        if self.explanation.path == "kernel" and not self.scaled:
            size = max(1, VALUES_BETWEEN_POLLS // len(self.data.targets))
            new = tuple.__new__  # twice as quick as calling Score
            for start in range(0, len(programs), size):
                self.poll()
                batch = programs[start : start + size]
                errors = self._finish(self.vectorised.errors(batch, *self._padded, self.squared))
                yield from [
                    new(Score, (e, 1 / (1 + e), None, None)) if e < math.inf else FAILED
                    for e in errors
                ]
            return
        for values in self.batches(programs, seed):
            values = self._scale(values)
            with np.errstate(all="ignore"):
                hits = (self._gaps(values) <= HIT).sum(axis=1).tolist()
            yield from map(of_error, self._errors(values), hits)

    def plain(self, program: Program, seed: int) -> Score:
        values = self.outputs(program, seed)[None, :]
        with np.errstate(all="ignore"):
            return of_error(self._errors(values)[0], int((self._gaps(values) <= HIT).sum()))

    def confirm(self, program: Program, score: Score) -> tuple[Program, Score]:
        if self.scaled and score is not FAILED:
            primitives = self.experiment.primitives
            kind = primitives.result
            add, multiply = (_joining(primitives, name)[0] for name in "+*")
            [intercept], [slope] = self._lines(self.outputs(program)[None, :])
            if slope != 1:
                program = call(multiply, (primitives.constant(float(slope), kind), program))
            if intercept != 0:
                program = call(add, (primitives.constant(float(intercept), kind), program))
        return super().confirm(program, score)

    @cached_property
    def _tuner(self) -> Tuner | DifferenceTuner:
        from gp.fitness.constants import Tuner
        from gp.fitness.differences import DifferenceTuner

        if self.calculator is None:

            def outputs(program: Program) -> Floats:
                values: Floats = self._scale(next(self.batches([program])))[0]
                return values

            return DifferenceTuner(self.experiment.primitives, outputs, self.data, not self.squared)
        rows = np.unique(np.linspace(0, len(self.data.targets) - 1, TUNING_ROWS).astype(int))
        return Tuner(self.calculator.routines, self.data.take(rows), absolute=not self.squared)

    def improve(self, programs: list[Program], scores: list[Score], random: Random) -> int:
        """Fit the constants of a few of the better programs. It breaks sharing, so only a few."""
        if not self.experiment.parameters.fit_constants:
            return 0
        tuner = self._tuner
        order = sorted(range(len(scores)), key=lambda position: scores[position].loss)
        better = [at for at in order[: len(order) // 4 + 1] if scores[at] is not FAILED]
        better = [at for at in better if any(n.op.kind == "constant" for n in nodes(programs[at]))]
        count = min(len(better), math.ceil(TUNED_SHARE * len(programs)))
        chosen = list(dict.fromkeys(better[:1] + random.sample(better, count)))
        tuned = []
        for at in chosen:
            self.poll()
            tuned.append(tuner.tune(programs[at], scaled=self.scaled))
        for at, program, score in zip(
            chosen, tuned, self.score(tuned, 0) if tuned else (), strict=True
        ):
            if score.loss < scores[at].loss:
                programs[at], scores[at] = program, score
        return len(tuned)

    def case_errors(
        self, programs: list[Program], scores: Sequence[Score], random: Random
    ) -> Floats:
        return self.errors_by_row(lambda v: self._gaps(self._scale(v)), programs, scores, random)
