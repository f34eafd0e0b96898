"""A run: epochs until the termination rule, the clock or Ctrl-C ends it.

A single population is one island whose epochs are one generation long, run in this process.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable
from contextlib import closing

from gp.engine.experiments import Experiment
from gp.engine.packing import loss_of, unpack_champion, unpack_value
from gp.engine.strategy import Arrival, Row
from gp.fitness import failures
from gp.native.ledger import clock
from gp.runs.checkpoints.saving import Saver, Slot
from gp.runs.epochs import Island, Job, Task
from gp.runs.hooks import HookCaller
from gp.runs.host import Host, Progress
from gp.runs.islands import Islands
from gp.runs.processes import start_workers
from gp.runs.results import Result
from gp.runs.state import State
from sexpr.runtime.signals import ending_on_sigterm
from sexpr.values.context import current
from sexpr.values.errors import SchemeError


def draw_seed() -> int:
    return current().random.integer(1_000_000_000)


def run(experiment: Experiment, host: Host, halted: Callable[[], bool] = bool) -> Result:
    if host.interrupted:
        raise KeyboardInterrupt
    with ending_on_sigterm(), experiment.context.entered():
        return _Run(experiment, host, halted).finish()


class _Run:
    def __init__(self, experiment: Experiment, host: Host, halted: Callable[[], bool]) -> None:
        self.experiment = experiment
        self.host = host
        self.job = Job(experiment)
        self.job.interrupted = halted
        chosen = experiment.parameters.seed if host.seed is None else host.seed
        self.drawn = chosen is None
        islands = [Island(number) for number in range(experiment.parameters.islands)]
        self.state = State(draw_seed() if chosen is None else chosen, islands, [])
        self.saver = None
        self.told_of_hand_overs = False
        self.refreshed: tuple[State, State] | None = None  # a state, and the same up to date
        if host.checkpoint:
            watch = self.job.watch_for_saving()
            self.saver = Saver(self.job, Slot(host.checkpoint, watch, False, host.notice))
            self.state = self.saver.resumed(chosen) or self.state
        self.hook = experiment.hook and HookCaller(self.job, experiment.hook)
        self.began = clock() - self.state.seconds

    def finish(self) -> Result:
        observer, reason = self.host.observer, None
        observer.started(self.experiment, self.state.seed, self.drawn)
        try:
            reason = self._stop_reason() or self._evolve()
            # This call is kept out of the checkpoint, as a longer run would not have made it.
            if self.hook and self._is_mid_epoch() and reason not in ("interrupted", "seconds"):
                self.state = self.hook.after(self.state)
                reason = self._stop_reason() or reason
        except KeyboardInterrupt:
            reason = "interrupted"
        finally:
            try:
                if self.saver:
                    self.saver.save(self.state.seconds)
            finally:
                observer.stopped(reason)
        self.host.interrupted = reason == "interrupted"
        self._tell_of_hand_overs(final=True)
        if self.state.failures:
            self.host.notice(failures.summary(self.state.failures))
        if not self.state.champions:
            if self.host.interrupted:
                raise KeyboardInterrupt
            raise SchemeError("run", "time ran out before any program had a finite score")
        return self._result(reason)

    def _result(self, reason: str) -> Result:
        experiment, strategy = self.experiment, self.job.strategy
        try:
            result = Result(experiment, strategy, self._up_to_date(), reason)
            result.take_verdict()
        except KeyboardInterrupt:
            self.host.interrupted = True
            return Result(experiment, strategy, self.state, "interrupted")
        return result

    def _up_to_date(self) -> State:
        self.job.strategy.should_halt = bool
        if not self.hook:
            return self.state
        if self.refreshed is None or self.refreshed[0] is not self.state:
            self.refreshed = self.state, self.hook.up_to_date(self.state)
        return self.refreshed[1]

    def _is_mid_epoch(self) -> bool:
        """The limit on generations has cut the last epoch short."""
        generation, parameters = self.state.generation, self.experiment.parameters
        is_whole = generation > 0 and generation % parameters.migration_interval == 0
        return parameters.islands > 1 and not is_whole

    def _stop_reason(self) -> str | None:
        offers = [island.offer for island in self.state.islands]
        solved = self.state.generation >= 0 and self.job.strategy.solved(offers)
        reason = self.state.stop_reason(self.experiment.termination, solved)
        if reason == "target" and self.hook:
            return self._up_to_date().stop_reason(self.experiment.termination, solved)
        return reason

    def _evolve(self) -> str:
        count, host = len(self.state.islands), self.host
        cluster = host.cluster if count > 1 else None
        if host.cluster is not None and cluster is None:
            host.notice(
                "a single population runs on this machine; set (islands N) to use the cluster"
            )
        with closing(start_workers(self.job, count, host.workers, cluster, host.notice)) as workers:
            runner = Islands(self.job, workers, host.notice)
            self.began = clock() - self.state.seconds
            while True:
                cut = self._epoch(runner)
                if self.hook:
                    runner.tidy()
                    if not cut and not self._is_mid_epoch():
                        self.state = self.hook.after(self.state)
                reason = cut or self._stop_reason()
                if reason is not None and not self.hook:
                    runner.tidy()
                if self.saver and not cut:
                    self.saver.note(self.state, last=reason is not None)
                if reason is not None:
                    return reason

    def _epoch(self, runner: Islands) -> str | None:
        state, parameters, rule = (
            self.state,
            self.experiment.parameters,
            self.experiment.termination,
        )
        islands, several = state.islands, len(state.islands) > 1
        length = parameters.migration_interval if several else 1
        until = (state.generation // length + 1) * length
        if several:  # generation 0 is part of the first epoch
            until = max(until, length)
        until = min(until, math.inf if rule.generations is None else rule.generations)  # type: ignore[assignment]
        arrivals: list[Arrival] = []
        if several and state.generation > 0 and state.generation % length == 0:
            offers = [island.offer for island in islands]
            arrivals = self.job.strategy.exchange(offers, state.generation, state.seed)
        routes = [
            (source, home) for home, arrival in enumerate(arrivals) for source in arrival.sources
        ]
        left = None if rule.seconds is None else rule.seconds - self._elapsed()
        deadline = None if left is None else time.time() + left
        tasks = [
            Task(island, arrival, until, state.seed, deadline, state.is_stale)
            for island, arrival in itertools.zip_longest(islands, arrivals)
        ]
        outcomes = runner.run(tasks, self._epochs_left(length, left))
        cuts = {outcome.cut for outcome in outcomes}
        state, rows = state.after(outcomes, self._elapsed(), len(routes))
        state.history.extend(rows)
        self.state = state
        self._tell_of_hand_overs(final=False)
        if state.champions:
            self._report(rows, sorted(set(routes)))
        return "interrupted" if "interrupted" in cuts else "seconds" if "seconds" in cuts else None

    def _tell_of_hand_overs(self, final: bool) -> None:
        if not self.told_of_hand_overs and (text := self.state.hand_overs.notice(final)):
            self.told_of_hand_overs = True
            self.host.notice(text)

    def _elapsed(self) -> float:
        return clock() - self.began

    def _epochs_left(self, length: int, seconds: float | None) -> float:
        state, rule = self.state, self.experiment.termination
        bounds = [1000.0]
        if rule.generations is not None:
            bounds.append((rule.generations - max(state.generation, 0)) / length)
        if seconds is not None and state.generation > 0:
            bounds.append(seconds / state.seconds * state.generation / length)
        return min(bounds) if seconds is None or seconds > 2 else 0

    def _report(self, rows: list[Row], routes: list[tuple[int, int]]) -> None:
        state, strategy = self.state, self.job.strategy
        leader = min(
            (i for i in state.islands if i.champion), key=lambda i: loss_of(i.champion or {})
        )
        if leader.is_packed:
            champion = unpack_champion(leader.champion, self.experiment.primitives)
        else:
            champion = strategy.best(leader.state)
        assert champion is not None
        bests = [c.champion and unpack_value(c.champion["scores"][0][1]) for c in state.islands]
        self.host.observer.progressed(
            Progress(
                rows,
                champion,
                state.evaluations,
                state.seconds,
                bests if len(bests) > 1 else [],
                routes,
                state.migrations,
                lambda: strategy.members(state.islands[0].opened(strategy)),
            )
        )
