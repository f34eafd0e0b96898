"""`evoscheme` with no command: the REPL."""

from __future__ import annotations

import argparse
import sys

from repl.interactive.session import Session


def interact(options: argparse.Namespace) -> int:
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    options.quiet |= not on_terminal
    session = Session(options, on_terminal)
    if not on_terminal:
        return session.read_pipe()
    from repl.interactive.editor import (
        read_terminal,  # slow to import, and a pipe has no use for it
    )

    read_terminal(session)
    return 0
