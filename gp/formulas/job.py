"""A whole fit of a table, for the command line and for Scheme: options in, and a summary out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gp.formulas.learning import DEFAULT_FUNCTIONS, function_set, learn
from gp.formulas.options import Options
from gp.formulas.ranges import outside_notice
from gp.formulas.studies import prepare
from gp.formulas.summary import Summary, picked, scored
from gp.runs.host import Host, Observer, Progress
from gp.runs.loop import draw_seed
from gp.tables import Table

if TYPE_CHECKING:
    from gp.engine.experiments import Experiment


class _Recorder(Observer):
    """Passes everything on, and keeps the notices."""

    def __init__(self, observer: Observer, notices: list[str]) -> None:
        self.observer = observer
        self.notices = notices

    def started(self, experiment: Experiment, seed: int, drawn: bool) -> None:
        self.observer.started(experiment, seed, drawn)

    def progressed(self, progress: Progress) -> None:
        self.observer.progressed(progress)

    def stopped(self, reason: str | None) -> None:
        self.observer.stopped(reason)

    def notice(self, text: str) -> None:
        self.notices.append(text)
        self.observer.notice(text)


def _seed(host: Host, options: Options) -> int:
    """The host's, or the options', or that of the run that is to be resumed, or a new one."""
    for seed in (host.seed, options.seed):
        if seed is not None:
            return seed
    drawn = draw_seed()  # even if it isn't used, so that a resumed script draws as it did before
    saved = host.checkpoint.slot(host.checkpoint.runs) if host.checkpoint else None
    return drawn if saved is None else int(saved["seed"])


@contextmanager
def _lent(host: Host, seed: int, notices: list[str]) -> Iterator[None]:
    """A script's later runs must find the host as it was."""
    before = host.seed, host.observer
    host.seed, host.observer = seed, _Recorder(host.observer, notices)
    try:
        yield
    finally:
        host.seed, host.observer = before


def _tell_of_test_rows(summary: Summary, host: Host) -> None:
    study, model = summary.study, summary.chosen.model
    if notice := summary.gaps_notice():
        host.notice(notice)
    # Of rows drawn at random, a few always lie just outside, which is not worth a word.
    if study.split.rule in ("file", "groups"):
        notice = outside_notice(model, study.data_for(model, study.test).inputs)
        if notice:
            host.notice(f"in the test, {notice}")


def fit_table(table: Table, options: Options, host: Host) -> Summary:
    """Whoever read the table has told the user of its notes."""
    options.check()
    names = DEFAULT_FUNCTIONS.split() if options.functions is None else options.functions
    functions = function_set(names, options.definitions)
    seed, notices, source = _seed(host, options), list(table.notes), table.source
    with _lent(host, seed, notices):
        study = prepare(table, options, names, host)
        del table  # a large one is most of the memory
        learned = learn(study.training, functions, options.definitions, options.effort(), host)
        entry = picked(learned, options.pick)
        front = [scored(study, other) for other in learned.front]
        chosen = front[learned.front.index(entry)]
        summary = Summary(study, learned, front, chosen, seed, source, notices)
        _tell_of_test_rows(summary, host)
    return summary
