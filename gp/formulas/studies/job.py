"""A whole fit of a table, for the command line and for Scheme: options in, and a summary out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gp.formulas.forms import parse_form
from gp.formulas.forms.uncertainty import estimates_of
from gp.formulas.learning.learner import DEFAULT_FUNCTIONS, function_set
from gp.formulas.models.ranges import outside_notice
from gp.formulas.studies.options import Options
from gp.formulas.studies.study import prepare
from gp.formulas.studies.summary import Summary, picked, scored
from gp.formulas.studies.tasks import Task
from gp.runs.host import Host, Observer, Progress
from gp.runs.loop import draw_seed
from gp.tables import Table
from gp.tables.messages import counted, listed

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


def _task(table: Table, options: Options) -> Task:
    names = DEFAULT_FUNCTIONS.split() if options.functions is None else options.functions
    functions, form = function_set(names, options.definitions), None
    if options.form is not None:
        form = parse_form(
            options.form, table.names, table.find(options.target), options.definitions
        )
    return Task(functions, options.definitions, form, options.start)


def _right_side(form: str) -> str:
    """On one line, and without the `target =` that it may begin with."""
    return re.sub(r"^(\[.*?\]|\w+) ?= ?", "", " ".join(form.split()))


def _seed(host: Host, options: Options, task: Task) -> int:
    """The host's, or the options', or that of the run that is to be resumed, or a new one."""
    for seed in (host.seed, options.seed):
        if seed is not None:
            return seed
    drawn = draw_seed()  # even if it isn't used, so that a resumed script draws as it did before
    searches = task.form is None or task.form.holes  # or else the next slot is another run's
    saved = host.checkpoint.slot(host.checkpoint.runs) if host.checkpoint and searches else None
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
    task = _task(table, options)
    seed, notices, source = _seed(host, options, task), list(table.notes), table.source
    with _lent(host, seed, notices):
        if task.form is not None and task.form.constants:
            # A mistyped column becomes a constant, which the user must get the chance to see.
            host.notice(f"the form's constants are {listed(task.form.constants, 100)}")
        study = prepare(table, options, task, host)
        del table  # a large one is most of the memory
        learned = task.learn(study.training, options.effort(), host)
        entry = picked(learned, options.pick)
        if isinstance(options.pick, int) and entry.model.size > options.pick:
            host.notice(
                f"no formula on the front is within {counted(options.pick, 'node')}, "
                f"so the smallest is picked, which has {entry.model.size:,}"
            )
        front = [scored(study, other) for other in learned.front]
        estimates = estimates_of(entry, study.training, learned.loss)
        summary = Summary(
            study,
            learned,
            front,
            front[learned.front.index(entry)],
            seed,
            source,
            notices,
            form=_right_side(task.form.text) if task.form and entry.template else None,
            constants=estimates.constants,
            notes=estimates.notes,
            reduced_chi_square=estimates.reduced_chi_square,
            given_the_form=estimates.given_the_form,
            max_size=options.max_size,
        )
        if notice := summary.unanswered_notice():
            host.notice(notice)
        _tell_of_test_rows(summary, host)
    return summary
