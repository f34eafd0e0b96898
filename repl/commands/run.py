"""The `run` command."""

from __future__ import annotations

import argparse
from contextlib import closing
from pathlib import Path

from repl.commands.statuses import INTERRUPTED
from repl.interactive.interpreter import interpreter
from sexpr.compile.evaluator import run_source
from sexpr.syntax.reader import read_source
from sexpr.values.places import Source


def run_script(source: Source, options: argparse.Namespace, arguments: list[str]) -> int:
    scheme = interpreter(options)
    scheme.context.command_line = [source.name, *arguments]
    with closing(scheme.host):
        scheme.do(lambda: run_source(source, scheme.environment))
    return INTERRUPTED if scheme.host.interrupted else 0


def run(options: argparse.Namespace) -> int:
    return run_script(read_source(Path(options.file)), options, options.arguments)
