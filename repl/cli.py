"""The `evoscheme` command. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from repl.arguments import parser

INTERRUPTED = 130


def _dispatch(options: argparse.Namespace) -> int:
    if options.version:
        from importlib.metadata import version

        print("evoscheme", version("evoscheme"))
        return 0
    if options.command == "fit":
        from repl.fit import fit

        return fit(options)
    if options.command in ("predict", "export"):
        from repl import modelling

        return int(getattr(modelling, options.command)(options))
    if options.command is None:
        from repl.session import interact

        return interact(options)
    from repl import scripts

    return int(getattr(scripts, options.command)(options))


def execute(arguments: Sequence[str] | None = None) -> int:
    defaults = argparse.Namespace(
        seed=None, workers=None, cluster=None, checkpoint=None, fold_case=False, quiet=False
    )
    options = parser().parse_args(arguments, defaults)
    try:
        from sexpr import Exit, SchemeError, report

        try:
            status = _dispatch(options)
            sys.stdout.flush()
            return status
        except Exit as leaving:
            return leaving.status
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except SchemeError as error:
            message = report(error)
        except OSError as error:
            message = f"error: {error.strerror}: {error.filename}".removesuffix(": None")
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        return INTERRUPTED
    sys.stdout.flush()
    print(message, file=sys.stderr)
    return 1


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # islands use the cores
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(
                encoding="utf-8-sig" if stream is sys.stdin else "utf-8", errors="replace"
            )
    sys.exit(execute())
