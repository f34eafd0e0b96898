"""What the commands on tables share: reading the file, and reporting its faults."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection

import gp
from gp.tables import Table, TableError, read_table
from repl.display.progress import Notices
from sexpr.values.errors import SchemeError

NOTICES = Notices()


def doing(scheme: gp.Interpreter, action: Callable[[], int]) -> int:
    def attempt() -> int | BrokenPipeError:
        try:
            return action()
        except TableError as error:
            raise SchemeError("", str(error)) from None
        except BrokenPipeError as closed:
            return closed

    outcome = scheme.do(attempt)
    if isinstance(outcome, BrokenPipeError):
        raise outcome
    return outcome


def table_for(options: argparse.Namespace, verbatim: Collection[str] = ()) -> Table:
    table = read_table(
        options.data,
        decimal=options.decimal,
        header=options.header,
        sheet=options.sheet,
        verbatim=verbatim,
    )
    for note in table.notes:
        NOTICES.notice(note)
    return table
