"""Fitness as the mean payoff of some games, each against a rival that is another program.

A program that fails in a game has failed. If it is the rival that fails, the game doesn't count.
Nor does one whose payoff is NaN or +inf, which a rival can bring about in all its games.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gp.evaluation.problem import Problem
from gp.evaluation.simulation.entry import against_rivals
from gp.evaluation.simulation.simulator import Simulator
from gp.fitness.base import Scorer
from gp.fitness.procedures import ProcedureFitness, ProcedureScorer
from gp.fitness.scores import FAILED, Score
from gp.native.portable import Buffer
from gp.programs.errors import ClauseError
from gp.programs.pool import Pool
from gp.programs.program import Program
from sexpr.runtime.calls import invoke_nested
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.data import FALSE, Pair, Value
from sexpr.values.errors import SchemeError

if TYPE_CHECKING:
    from sexpr.native.machine import Batch

MOST_GAMES = 1 << 20  # in one batch
_VOID_GAME = math.nan


class Competition(ProcedureFitness):
    """`payoff` takes a program and a rival. Outside a run, it is scored against `finalists`."""

    is_contest = True

    def __init__(self, payoff: Value, finalists: Sequence[Program] = ()) -> None:
        super().__init__(payoff, "competition")
        self.has_cases = True
        self.finalists = finalists
        self.needs_rivals = not finalists

    def mistake(self, wanted: str, result: Value) -> SchemeError:
        return super().mistake(f"{wanted} as a game's payoff", result)

    def prepare(self, experiment: Problem) -> None:
        reason = "as a competition's scores in different generations don't compare"
        for entry in ("target", "stagnation"):
            if getattr(experiment.termination, entry) is not None:
                raise ClauseError("termination", f"{entry} can't be used, {reason}", entry=entry)
        if experiment.parameters.remember_scores:
            message = f"remember-scores can't be used, {reason}"
            raise ClauseError("parameters", message, entry="remember-scores")

    def scorer(self, experiment: Problem) -> Scorer:
        return _Referee(self, experiment)


def _score_of(payoffs: list[float]) -> Score:
    played = [payoff for payoff in payoffs if payoff < math.inf]
    mean = sum(played) / len(played) if played else 0.0
    if math.isinf(mean):  # perhaps only the sum was
        mean = sum(payoff / len(played) for payoff in played)
    if not math.isfinite(mean):
        return FAILED
    errors = [-(payoff if payoff < math.inf else mean) for payoff in payoffs]
    return Score(-mean, mean, None, errors)


def _is_at_fault(rival: Value, program: Value, culprit: Value) -> bool:
    """`culprit` is the code that failed: a program, or a form that the user has put around one."""
    if culprit is program or culprit is rival:
        return culprit is not program
    forms = [culprit] if isinstance(culprit, Pair) else []
    for form in forms:  # the outermost first, as one program may be part of the other
        if form is program or form is rival:
            return form is not program
        forms += [part for part in (form.car, form.cdr) if isinstance(part, Pair)]
        if len(forms) > MOST_GAMES:
            break
    return False


class _Referee(ProcedureScorer):
    def __init__(self, measure: Competition, experiment: Problem) -> None:
        super().__init__(measure, experiment, against_rivals(measure.procedure))
        self.rivals = measure.finalists

    def meet(self, rivals: Sequence[Program]) -> None:
        self.rivals = rivals

    def _payoff(self, program: Value, rival: Value) -> float:
        try:
            payoff = invoke_nested(self.measure.procedure, program, rival)
        except SchemeError as error:
            if error.from_candidate and _is_at_fault(rival, program, error.culprit):
                return _VOID_GAME
            raise
        if not is_number(payoff):
            raise self.measure.mistake("a number", payoff)
        return inexact(payoff)

    def plain(self, program: Program, seed: int) -> Score:
        def games(datum: Value) -> Score:
            rivals = self.rivals or [program]
            return _score_of([self._payoff(datum, rival.datum) for rival in rivals])

        return self.attempt(games, program, seed)

    def batch(
        self, simulator: Simulator, pool: Pool, rows: Buffer, start: int, seed: int
    ) -> Batch | None:
        import numpy as np

        rivals = pool.intern(self.rivals).tolist()
        end = min(len(rows), start + MOST_GAMES // len(rivals) + 1)
        self.payoffs = np.empty((end - start, len(rivals)))
        extra: list[Any] = [rivals, [FALSE] * len(rivals), self.payoffs.ctypes.data]
        return simulator.run(pool, rows[:end], start, seed, self.poll, extra)

    def interpreted(self, results: list[Value]) -> list[Score]:
        return [
            self.failed(result) if type(result) is SchemeError else _score_of(payoffs)
            for result, payoffs in zip(results, self.payoffs[: len(results)].tolist(), strict=True)
        ]
