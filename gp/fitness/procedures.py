"""Fitness as the user's own procedure: a value to maximise, a cost, or an error for each case."""

from __future__ import annotations

import math
import time
from random import Random
from typing import TYPE_CHECKING, Any

from gp.breeding.lexicase import sample_cases
from gp.evaluation.lowering import Unsupported
from gp.evaluation.problem import Problem
from gp.fitness.base import Explanation, Fitness, Scorer, random_state, scoring
from gp.fitness.scores import FAILED, Score, Scores, of_error
from gp.native.portable import Buffer
from gp.programs.pool import Pool
from gp.programs.program import Program
from sexpr.compile.compiler import template_of
from sexpr.runtime.calls import invoke_nested
from sexpr.runtime.diagnosis import diagnose
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.data import NIL, Value, Vector, unfold
from sexpr.values.errors import SchemeError
from sexpr.values.printer import brief

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gp.evaluation.simulation.simulator import Simulator

HIT = 0.01  # Koza's: a case is a hit when its error is at most this


class ProcedureFitness(Fitness):
    """`mode` is "maximize", "minimize" or "cases"."""

    def __init__(self, procedure: Value, mode: str = "maximize") -> None:
        self.procedure = procedure
        self.mode = mode
        self.has_cases = mode == "cases"

    def scorer(self, experiment: Problem) -> Scorer:
        return _ProcedureScorer(self, experiment)

    def identity(self) -> list[Any]:
        return [self.mode]

    def interpret(self, result: Value) -> Score:
        if self.mode == "cases":
            items, tail = (result.items, NIL) if type(result) is Vector else unfold(result)
            if tail is not NIL or not items or not all(map(is_number, items)):
                raise self.mistake("a list or vector of errors", result)
            errors = [abs(inexact(item)) for item in items]
            score = of_error(sum(errors), sum(error <= HIT for error in errors))
            return score if score is FAILED else score._replace(errors=errors)
        if not is_number(result):
            raise self.mistake("a number", result)
        if type(result) is float and not math.isfinite(result):
            return FAILED
        if self.mode == "maximize":
            return Score(-result, result)
        if result < 0:
            raise self.mistake("a cost of zero or more (or else maximise its negative)", result)
        return Score(result, 1 / (1 + inexact(result)))

    def mistake(self, wanted: str, result: Value) -> SchemeError:
        template = template_of(self.procedure)
        message = f"the fitness procedure must give {wanted}, not"
        return SchemeError("", message, result, place=template.node.place if template else None)


class _ProcedureScorer(Scorer):
    def __init__(self, measure: ProcedureFitness, experiment: Problem) -> None:
        super().__init__(experiment)
        self.measure = measure
        self.simulator: Simulator | None = None
        self.explanation: Explanation | None = None

    def explain(self) -> Explanation:
        from gp.evaluation.simulation.simulator import Simulator

        if self.explanation is None or (self.simulator and self.simulator.outdated):
            try:
                self.simulator = None
                if not self.experiment.parameters.native:
                    raise Unsupported("compiling is turned off")
                self.simulator = Simulator(self.measure.procedure, self.experiment)
                self.explanation = Explanation("simulator")
            except Unsupported as refusal:
                self.explanation = Explanation("plain", refusal.reason, refusal.place)
        return self.explanation

    def score(self, pool: Pool, rows: Buffer, seed: int, scores: Scores) -> None:
        self.explain()
        simulator = self.simulator
        while len(scores) < len(rows):
            if simulator and simulator.wanted:
                self.run.insist()
                for results in simulator.run(pool, rows, len(scores), seed):
                    scores.extend(self._interpreted(results))
                    self.poll()
            if (at := len(scores)) < len(rows):  # the simulator, if any, has handed this one over
                start = time.perf_counter()
                scores.extend([self.plain(pool.program(rows[at]), random_state(seed, at))])
                if simulator:
                    simulator.note_plain(time.perf_counter() - start)
                self.poll()

    def _interpreted(self, results: list[Value]) -> list[Score]:
        interpret = self.measure.interpret
        if set(map(type, results)) == {int}:  # counts repeat, so each is interpreted once
            known = {result: interpret(result) for result in set(results)}
            return [*map(known.__getitem__, results)]
        return [FAILED if result is None else interpret(result) for result in results]

    def plain(self, program: Program, seed: int) -> Score:
        self.random.state = seed
        with scoring(self.experiment, self.random):
            try:
                return self.measure.interpret(invoke_nested(self.measure.procedure, program.datum))
            except Exception as caught:
                error = diagnose(caught)
            if error.from_candidate:
                return self.failed(error)
            error.add_note(f"while scoring {brief(program.datum)}")
            raise error

    def case_errors(self, pool: Pool, rows: Buffer, scores: Scores, random: Random) -> NDArray[Any]:
        import numpy as np

        counts = {len(score.errors) for score in scores.whole if score.errors}
        if len(counts) != 1:
            raise self.measure.mistake("the same number of errors for each program", max(counts))
        count = counts.pop()
        cases = sample_cases(count, len(rows), random)
        errors = np.full((len(rows), len(cases)), np.inf)
        for row, score in zip(errors, scores.whole, strict=True):
            if score.errors:
                row[:] = score.errors if len(cases) == count else [score.errors[c] for c in cases]
        return errors
