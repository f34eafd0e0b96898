"""`run-many` and `compare-runs`: independent runs over consecutive seeds, saved as each ends."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from gp.engine.experiments import Experiment
from gp.engine.packing import pack_champion, unpack_champion
from gp.engine.strategy import Member
from gp.fitness import failures
from gp.fitness.failures import Failures
from gp.programs.errors import ClauseError
from gp.runs.checkpoints.files import pack_row, unpack_row
from gp.runs.checkpoints.saving import SAVING_SHARE, Slot
from gp.runs.comparisons import Comparison
from gp.runs.epochs import Job
from gp.runs.host import Host, Observer
from gp.runs.loop import draw_seed, run
from gp.runs.outputs import Printed, capturing
from gp.runs.processes import start_workers
from gp.runs.trials import Trial, Trials
from gp.runs.variables.watch import listed
from gp.runs.workers import Workers
from sexpr.runtime.signals import ending_on_sigterm
from sexpr.values.errors import ArgumentError, SchemeError


class _Finished(NamedTuple):
    trial: Trial
    seconds: float
    failures: Failures
    accumulated: set[str]  # the variables whose changes were dropped with the run


class _Order(NamedTuple):
    seed: int
    keeps_history: bool


def _trial(job: Job, order: _Order, copied: bool = True) -> _Finished | None:
    """One run, from the variables as they were at the start. None if it was interrupted."""
    own = Job(job.copy()) if copied else job
    experiment = own.experiment
    with experiment.context.entered():
        watch = own.watch
        try:
            result = run(
                experiment, Host(order.seed, workers=1, observer=Observer()), job.interrupted
            )
            if watch.changed(now := watch.start.again()):
                watch.examine(now, result.population)
        except KeyboardInterrupt:
            return None
        finally:
            watch.start.restore()
    if result.stop_reason == "interrupted":
        return None
    target, solved_in = experiment.termination.target, None
    if target is not None and result.best_fitness >= target:
        reached = [row.generation for row in result.history if row.best >= target]
        solved_in = min(reached, default=result.state.generation)
    champion = pack_champion(result.champion, experiment.primitives)
    history = result.history if order.keeps_history else ()
    trial = Trial(order.seed, solved_in, result.evaluations, champion, history)
    return _Finished(trial, result.seconds, result.state.failures, watch.accumulating)


def _trial_elsewhere(job: Job, order: _Order) -> tuple[_Finished | SchemeError | None, Printed]:
    with capturing() as printed:
        try:
            return _trial(job, order), printed
        except SchemeError as error:
            return error, printed


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


class _Study:
    def __init__(
        self,
        experiment: Experiment,
        count: int,
        host: Host,
        name: str = "",
        keeps_histories: bool = False,
    ) -> None:
        self.name = name
        self.title = f"{name}: " if name else ""
        self.keeps_histories = keeps_histories
        self.job = Job(experiment)
        self.host = host
        self.count = count
        self.runs: dict[int, Trial] = {}  # by seed; a checkpoint may hold more than are asked for
        self.failures: Failures = {}
        self.accumulated: set[str] = set()
        self.unsaved: list[float] = []  # the seconds that each run since the last save took
        self.saving_cost = 0.0
        self.first = 0  # seed
        self.slot = None
        if host.checkpoint:
            self.slot = Slot(host.checkpoint, self.job.watch_for_saving(), True, host.notice)
            self.variables = self.slot.watch.start  # as the last run left them

    def begin(self, seed: int | None) -> None:
        """From that seed, or from where the checkpoint left off."""
        self.first = draw_seed() if seed is None else seed
        if self.slot and (saved := self.slot.saved(seed)):
            self._resume(self.slot, saved)

    def _members(self) -> Iterator[Member]:
        for trial in self.runs.values():
            if champion := unpack_champion(trial.champion, self.job.experiment.primitives):
                yield champion.program, champion.score

    def _resume(self, slot: Slot, saved: dict[str, Any]) -> None:
        self.first = saved["seed"]
        self.runs = {cells[0]: Trial(*cells[:4]) for cells in saved["trials"]}
        for seed, rows in saved.get("histories", ()):
            self.runs[seed] = self.runs[seed]._replace(history=[*map(unpack_row, rows)])
        if self.keeps_histories:
            self.runs = {seed: trial for seed, trial in self.runs.items() if trial.history}
        doubt = slot.resume(saved, self._members()) if self.runs else None
        self.host.notice(
            f"{self.title}resuming {slot.checkpoint.path} after {_runs(len(self.runs))}"
        )
        if doubt is not None:
            self.host.notice(f"{doubt}, so its runs are taken on trust")

    def _save(self) -> None:
        if not self.slot or not self.unsaved:
            return
        if self.slot.evidence is None or self.job.experiment.hook:
            self.slot.witness(self.variables, list(self._members()))
        start, runs = time.perf_counter(), sorted(self.runs.values())
        histories = [[run.seed, [*map(pack_row, run.history)]] for run in runs if run.history]
        self.slot.save(self.first, {"trials": [run[:4] for run in runs], "histories": histories})
        self.unsaved, self.saving_cost = [], time.perf_counter() - start

    def _keep(self, finished: _Finished | None) -> None:
        """Each run is saved, unless repeating it would be about as quick."""
        if finished is None:
            raise KeyboardInterrupt
        self.runs[finished.trial.seed] = finished.trial
        if self.slot and self.job.experiment.hook:
            self.variables = self.slot.watch.start.again()
        self.failures = failures.merged(self.failures, finished.failures)
        self.accumulated |= finished.accumulated
        self.unsaved.append(finished.seconds)
        if sum(self.unsaved) * SAVING_SHARE >= min(self.saving_cost, SAVING_SHARE):
            self._save()

    def _receive(self, _: int, reply: tuple[_Finished | SchemeError | None, Printed]) -> None:
        finished, printed = reply
        printed.show()
        if isinstance(finished, SchemeError):
            raise finished
        if finished is not None:
            self._keep(finished)

    def _confined(self, reason: str | None) -> str | None:
        if reason is not None:
            self.host.notice(f"the runs take turns in this process, because {reason}")
        return reason

    def _fill(self, workers: Workers) -> None:
        job, seeds = self.job, range(self.first, self.first + self.count)
        missing = [seed for seed in reversed(seeds) if seed not in self.runs]
        waiting = [_Order(seed, self.keeps_histories) for seed in missing]
        confined = None
        if job.experiment.hook:
            confined = self._confined("the experiment has an on-generation hook")
        elif files := job.watch.files():
            confined = self._confined(f"fitness can write to the open file in {listed(files)}")
        copied = not (confined or job.watch.restorable() or job.obstacle())
        while waiting:
            if workers.wanted and not (confined := confined or self._confined(job.obstacle())):
                break
            start = time.perf_counter()
            self._keep(_trial(job, waiting.pop(), copied))
            workers.note(time.perf_counter() - start, 1, len(waiting))
        if waiting:
            workers.map(_trial_elsewhere, waiting[::-1], self._receive)
        if not all(seed in self.runs for seed in seeds):  # Ctrl-C reached only the workers
            raise KeyboardInterrupt

    def finish(self) -> Trials:
        host = self.host
        host.notice(f"{self.title}{_runs(self.count)}, with seeds from {self.first}")
        workers = start_workers(self.job, self.count, host.workers, host.cluster, host.notice)
        try:
            with closing(workers):
                self._fill(workers)
        except KeyboardInterrupt:
            host.interrupted = True
        finally:
            self._save()
        if self.failures:
            host.notice(failures.summary(self.failures))
        if self.accumulated:
            names = listed(self.accumulated)
            host.notice(f"runs are independent, so what each accumulated in {names} ended with it")
        runs = [self.runs[seed] for seed in sorted(self.runs) if seed < self.first + self.count]
        if not runs:
            raise KeyboardInterrupt
        return Trials(self.job.experiment, runs)


def run_many(experiment: Experiment, count: int, host: Host) -> Trials:
    """Runs with consecutive seeds, spread over the workers. After Ctrl-C, those that finished."""
    if experiment.fitness.is_contest:
        raise ArgumentError("", "a competition has no success to count; run it with each seed")
    if experiment.termination.target is None:
        raise ClauseError("termination", "run-many needs a target, to tell success from failure")
    if host.interrupted:
        raise KeyboardInterrupt
    with ending_on_sigterm():
        study = _Study(experiment, count, host)
        study.begin(experiment.parameters.seed if host.seed is None else host.seed)
        return study.finish()


def _check_comparable(named: Sequence[tuple[str, Experiment]]) -> None:
    names = [name for name, _ in named]
    if not names or not all(names):
        raise ArgumentError("", "expected some experiments, each with a name")
    for name, experiment in named:
        if names.count(name) > 1:
            raise ArgumentError("", f"two experiments are called {name}")
        if experiment.fitness.is_contest:
            raise ArgumentError("", f"{name} is a competition, whose scores don't compare")


def compare_runs(named: Sequence[tuple[str, Experiment]], count: int, host: Host) -> Comparison:
    """The seeds start at the host's, or the first that an experiment has. After Ctrl-C, it has
    the runs that finished."""
    _check_comparable(named)
    if host.interrupted:
        raise KeyboardInterrupt
    seeds = [host.seed, *[experiment.parameters.seed for _, experiment in named]]
    seed = next((seed for seed in seeds if seed is not None), None)
    studies, trials = list[_Study](), {}
    for name, experiment in named:  # all before any resumes, which may change shared variables
        with experiment.context.entered():
            studies.append(_Study(experiment, count, host, name, keeps_histories=True))
    for study in studies:  # so that a checkpoint that won't do is refused before any run
        with study.job.experiment.context.entered():
            study.begin(seed)
        seed = study.first
    with ending_on_sigterm():
        try:
            for study in studies:
                with study.job.experiment.context.entered():
                    trials[study.name] = study.finish()
                if host.interrupted:
                    raise KeyboardInterrupt
        except KeyboardInterrupt:
            host.interrupted = True
            if not trials:
                raise
            missing = ", ".join(name for name, _ in named if name not in trials)
            host.notice(
                "interrupted, so some runs are missing" + (missing and f": all of {missing}")
            )
    return Comparison(trials)
