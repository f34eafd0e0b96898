"""The commands that run Scheme: `run` and `examples`."""

from __future__ import annotations

import argparse
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import gp
from gp.python.api import make_host
from repl import plots  # noqa: F401
from repl.cli import INTERRUPTED
from repl.display.progress import display_for
from sexpr.compile.evaluator import run_source
from sexpr.syntax.reader import read_source
from sexpr.values.errors import SchemeError, Source

EXAMPLES = files("gp") / "examples"


def interpreter(options: argparse.Namespace, observer: gp.Observer | None = None) -> gp.Interpreter:
    observer = observer or display_for(options.quiet)
    host = make_host(options.seed, options.workers, options.cluster, options.checkpoint, observer)
    seed = host.checkpoint.random if options.seed is None and host.checkpoint else options.seed
    return gp.Interpreter(host=host, seed=seed, fold_case=options.fold_case)


def _run(source: Source, options: argparse.Namespace, arguments: list[str]) -> int:
    scheme = interpreter(options)
    scheme.context.command_line = [source.name, *arguments]
    with closing(scheme.host):
        scheme.do(lambda: run_source(source, scheme.environment))
    return INTERRUPTED if scheme.host.interrupted else 0


def run(options: argparse.Namespace) -> int:
    return _run(read_source(Path(options.file)), options, options.arguments)


def example_sources() -> dict[str, str]:
    entries = sorted(EXAMPLES.iterdir(), key=lambda entry: entry.name)
    return {e.name[:-4]: e.read_text(encoding="utf-8") for e in entries if e.name.endswith(".scm")}


def examples(options: argparse.Namespace) -> int:
    sources = example_sources()
    if options.name is None:
        for name, text in sources.items():
            print(f"{name:<12} {text.splitlines()[0].lstrip('; ')}")
        return 0
    name = options.name.removesuffix(".scm")
    if name not in sources:
        raise SchemeError("", f"there is no example {name}; there are {', '.join(sources)}")
    if options.show:
        print(sources[name], end="")
        return 0
    return _run(Source(f"{name}.scm", sources[name]), options, [])
