"""The `fit` command."""

from __future__ import annotations

import argparse
import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import gp
from gp.formulas.learning import DEFAULT_FUNCTIONS, function_set, learn
from gp.formulas.models import is_model_file
from gp.formulas.studies import prepare
from gp.formulas.training import Effort, Training
from gp.runs.host import Progress
from gp.runs.loop import draw_seed
from gp.tables import Table
from repl.commands.destinations import Destination
from repl.commands.reading import NOTICES, doing, table_for
from repl.commands.statuses import INTERRUPTED
from repl.display.progress import Lines, Panel, display_for
from repl.display.report import is_report, page
from repl.display.summary import Summary, summarise
from repl.interactive.interpreter import interpreter
from sexpr import SchemeError, report
from sexpr.syntax.reader import read_program, read_source


class _FitLines(Lines):
    def measure(self) -> str:
        return "training R²"

    def best(self, progress: Progress) -> tuple[Any, list[Any], str]:
        return progress.champion.score.fitness, progress.bests, ""


class _FitPanel(_FitLines, Panel):
    pass


def _destinations(options: argparse.Namespace) -> list[Destination]:
    """Checked before the search, so that its result isn't lost, and nothing else is."""
    wanted = [(options.output, "model", is_model_file), (options.report, "report", is_report)]
    destinations = [Destination(*entry) for entry in wanted if entry[0] is not None]
    others = [name for name in (options.data, options.primitives) if name]
    if options.checkpoint:
        others += [options.checkpoint, f"{options.checkpoint}.history"]
    for destination in destinations:
        destination.check(others)
        others.append(destination.name)
    return destinations


def _ignored(table: Table, names: list[str]) -> list[str]:
    """Each is a column, or several with commas between."""
    return [part for name in names for part in ([name] if table.named(name) else name.split(","))]


def _fit(options: argparse.Namespace, scheme: gp.Interpreter) -> int:
    destinations = _destinations(options)
    if options.pick not in (None, "line") and not options.pick.isdecimal():
        raise SchemeError("", f"--pick takes a size in nodes, or line, not {options.pick}")
    source = options.primitives and read_source(Path(options.primitives))
    definitions = [datum for datum, _ in read_program(source, options.fold_case)] if source else []
    listed = " ".join(options.functions or [DEFAULT_FUNCTIONS])
    names = (listed.lower() if options.fold_case else listed).replace(",", " ").split()
    functions, host = function_set(names, definitions), scheme.host
    table = table_for(options)
    if host.seed is None:
        host.seed = host.checkpoint.seed(draw_seed()) if host.checkpoint else draw_seed()
    study = prepare(
        table,
        options.target,
        names,
        host.seed,
        host.notice,
        ignore=_ignored(table, options.ignore),
        weights=options.weights,
        test_share=options.test_share,
        classify=options.classify,
    )
    del table
    seconds = 30.0 if options.seconds is options.generations is None else options.seconds
    population = Effort.population // Effort.islands * options.islands
    effort = Effort(seconds, options.generations, population, options.islands, options.loss)
    learned = learn(
        Training(study.train, study.inputs, study.target, study.classes, study.gappy),
        functions,
        definitions,
        effort,
        host,
    )
    summary = summarise(study, learned, host.seed, options.pick, options.data)
    _deliver(summary, destinations, options.json)
    return INTERRUPTED if host.interrupted else 0


def _deliver(summary: Summary, destinations: list[Destination], as_json: bool) -> None:
    """Files first, since a stream may be full or closed. One that fails doesn't stop the others."""
    notices, failures = [summary.gaps_notice()], []
    for destination in destinations:
        try:
            if destination.kind == "model":
                destination.write(summary.chosen.model.text(summary.comments()))
                notices.append(f"saved the model in {destination.name}")
            else:
                destination.write(page(summary))
                notices.append(f"wrote the report to {destination.name}")
        except SchemeError as failure:
            failures.append(failure)
    with suppress(OSError):  # standard output may work where standard error doesn't
        for notice in filter(None, [*notices, *map(report, failures[:-1])]):
            NOTICES.notice(notice)
    try:
        text = json.dumps(summary.as_json(), allow_nan=False) if as_json else summary.as_text()
        print(text, flush=True)
    finally:
        if failures:  # a lost file matters more than a broken pipe
            raise failures[-1]


def fit(options: argparse.Namespace) -> int:
    scheme = interpreter(options, display_for(options.quiet, _FitLines, _FitPanel))
    with closing(scheme.host):
        return doing(scheme, lambda: _fit(options, scheme))
