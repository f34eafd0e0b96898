"""The `fit` command."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import gp
from gp.host import Progress
from gp.runs import draw_seed
from gp.tables import Table
from repl.cli import INTERRUPTED
from repl.progress import Lines, Panel, display_for
from repl.reading import NOTICES, doing, table_for
from repl.scripts import interpreter
from repl.summary import Summary, summarise
from sexpr.errors import SchemeError
from sexpr.reader import read_program, read_source


class _FitLines(Lines):
    def measure(self) -> str:
        return "training R²"

    def best(self, progress: Progress) -> tuple[Any, list[Any], str]:
        from gp.formulas.records import least_error

        scores = [1 - least_error([colony.memory]) for colony in progress.colonies]
        return max(scores), scores if len(scores) > 1 else [], ""


class _FitPanel(_FitLines, Panel):
    pass


def _check_destinations(options: argparse.Namespace) -> None:
    """Before the search, so that its result isn't lost, and nothing else is."""
    seen = {
        Path(name).resolve()
        for name in (options.data, options.primitives, options.checkpoint)
        if name
    }
    for path in [Path(name) for name in (options.output, options.report) if name]:
        if path.resolve() in seen:
            raise SchemeError(
                "", f"cannot write {path}: this command also uses it for something else"
            )
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise SchemeError(
                "", f"cannot write {path}: {'it is a' if path.is_dir() else 'no such'} folder"
            )
        seen.add(path.resolve())


def _ignored(table: Table, names: list[str]) -> list[str]:
    """Each is a column, or several with commas between."""
    return [part for name in names for part in ([name] if table.named(name) else name.split(","))]


def _fit(options: argparse.Namespace, scheme: gp.Interpreter) -> int:
    from gp.formulas.fitting import Effort
    from gp.formulas.learning import DEFAULT_FUNCTIONS, function_set, learn
    from gp.formulas.studies import prepare

    _check_destinations(options)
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
        study.train, study.inputs, study.target, study.classes, functions, definitions, effort, host
    )
    summary = summarise(study, learned, host.seed, options.pick, options.data)
    print(
        json.dumps(summary.as_json(), allow_nan=False) if options.json else summary.as_text(),
        flush=True,
    )
    _save(summary, options)
    return INTERRUPTED if host.interrupted else 0


def _save(summary: Summary, options: argparse.Namespace) -> None:
    if options.output:
        summary.chosen.model.save(options.output, summary.comments())
        NOTICES.notice(f"saved the model in {options.output}")
    if options.report:
        from gp.files import write_atomically
        from repl.report import page

        write_atomically(Path(options.report), page(summary).encode())
        NOTICES.notice(f"wrote the report to {options.report}")


def fit(options: argparse.Namespace) -> int:
    scheme = interpreter(options, display_for(options.quiet, _FitLines, _FitPanel))
    return doing(scheme, lambda: _fit(options, scheme))
