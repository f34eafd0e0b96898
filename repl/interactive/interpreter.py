"""The interpreter that the flags ask for, with a display of progress and `plot-history`."""

from __future__ import annotations

import argparse

import gp
from gp.python.runs import make_host
from repl import plots  # noqa: F401
from repl.display.progress import display_for


def interpreter(options: argparse.Namespace, observer: gp.Observer | None = None) -> gp.Interpreter:
    observer = observer or display_for(options.quiet)
    host = make_host(options.seed, options.workers, options.cluster, options.checkpoint, observer)
    seed = host.checkpoint.random if options.seed is None and host.checkpoint else options.seed
    return gp.Interpreter(host=host, seed=seed, fold_case=options.fold_case)
