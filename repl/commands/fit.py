"""The `fit` command."""

from __future__ import annotations

import argparse
import json
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

import gp
from gp.formulas.models.model import is_model_file
from gp.formulas.studies.job import fit_table
from gp.formulas.studies.options import Options, TableReader
from gp.formulas.studies.printout import as_text
from gp.formulas.studies.summary import Summary
from gp.runs.host import Progress
from gp.tables import Table, read_table
from gp.tables.workbook import is_workbook
from repl.commands.destinations import Destination
from repl.commands.reading import NOTICES, doing, table_for
from repl.commands.statuses import INTERRUPTED
from repl.display.progress import Lines, Panel, display_for
from repl.display.report import is_report, page
from repl.display.summary import as_json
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
    others = [name for name in (options.data, options.test, options.primitives) if name]
    if options.checkpoint:
        others += [options.checkpoint, f"{options.checkpoint}.history"]
    for destination in destinations:
        destination.check(others)
        others.append(destination.name)
    return destinations


def _has_sheets(name: str) -> bool:
    """A pipe can be read only once, so it is taken for text."""
    with suppress(OSError):
        if Path(name).is_file():
            with open(name, "rb") as file:
                return is_workbook(file.read(16))
    return False


def _test_reader(flags: argparse.Namespace) -> TableReader | None:
    if flags.test is None:
        if flags.test_sheet is not None:
            raise SchemeError("", "--test-sheet is for the workbook that --test names")
        return None
    sheet = flags.test_sheet or (flags.sheet if _has_sheets(flags.test) else None)

    def read(verbatim: Collection[str]) -> Table:
        return read_table(
            flags.test, decimal=flags.decimal, header=flags.header, sheet=sheet, verbatim=verbatim
        )

    return read


def _pick(text: str | None) -> int | Literal["line"] | None:
    if text is None:
        return None
    if text == "line":
        return "line"
    if not text.isdecimal():
        raise SchemeError("", f"--pick takes a size in nodes, or line, not {text}")
    return int(text)


def _options(flags: argparse.Namespace) -> Options:
    source = flags.primitives and read_source(Path(flags.primitives))
    functions = None
    if flags.functions:
        listed = " ".join(flags.functions)
        functions = (listed.lower() if flags.fold_case else listed).replace(",", " ").split()
    return Options(
        target=flags.target,
        ignore=flags.ignore,
        weights=flags.weights,
        errors=flags.errors,
        classify=flags.classify,
        class_weights=flags.class_weights,
        test=_test_reader(flags),
        test_share=flags.test_share,
        test_last=flags.test_last,
        test_random=flags.test_random,
        group=flags.group,
        functions=functions,
        definitions=[datum for datum, _ in read_program(source, flags.fold_case)] if source else [],
        form=flags.form,
        start=flags.start or {},
        loss=flags.loss,
        max_size=flags.max_size,
        seconds=flags.seconds,
        generations=flags.generations,
        islands=flags.islands,
        pick=_pick(flags.pick),
    )


def _fit(flags: argparse.Namespace, scheme: gp.Interpreter) -> int:
    destinations, options = _destinations(flags), _options(flags)
    options.check()  # before a large table is read
    summary = fit_table(table_for(flags), options, scheme.host)
    _deliver(summary, destinations, flags.json)
    return INTERRUPTED if scheme.host.interrupted else 0


def _deliver(summary: Summary, destinations: list[Destination], in_json: bool) -> None:
    """Files first, since a stream may be full or closed. One that fails doesn't stop the others."""
    notices, failures = [], []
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
        for notice in [*notices, *map(report, failures[:-1])]:
            NOTICES.notice(notice)
    try:
        text = json.dumps(as_json(summary), allow_nan=False) if in_json else as_text(summary)
        print(text, flush=True)
    finally:
        if failures:  # a lost file matters more than a broken pipe
            raise failures[-1]


def fit(options: argparse.Namespace) -> int:
    scheme = interpreter(options, display_for(options.quiet, _FitLines, _FitPanel))
    with closing(scheme.host):
        return doing(scheme, lambda: _fit(options, scheme))
