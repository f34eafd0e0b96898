"""The standard streams, which may be closed, full or a broken pipe."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO


def tell(text: str) -> None:
    """A line on standard error. Work goes on even if nobody can be told of it."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    with suppress(OSError, ValueError):
        print(text, file=sys.stderr, flush=True)


def _fill_gap(number: int, name: str) -> None:
    """A closed descriptor would go to the next file opened, which would then get the output.

    Standard output is opened for reading, so that writing a result to it is still an error.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY), number)
    os.set_inheritable(number, True)
    setattr(sys, name, os.fdopen(number, "r" if name == "stdin" else "w", closefd=False))


@contextmanager
def standard_streams() -> Iterator[None]:
    """All three are there, in UTF-8, and Python finds nothing left to fail on as it exits."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            _fill_gap(number, name)
        encoding = "utf-8-sig" if name == "stdin" else "utf-8"
        getattr(sys, name).reconfigure(encoding=encoding, errors="replace")
    try:
        yield
    finally:
        for number, stream in ((1, sys.stdout), (2, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), number)


class HeldLines(io.TextIOBase):
    """Stands in for a terminal's stream, and passes on whole lines only."""

    def __init__(self, stream: TextIO, show: Callable[[str], None]) -> None:
        self.stream = stream
        self.show = show
        self.rest = ""  # the line that isn't finished

    def write(self, text: str) -> int:
        lines, newline, rest = text.rpartition("\n")
        if newline:
            lines, self.rest = self.rest + lines, ""
            self.show(lines + newline)
        self.rest += rest
        return len(text)

    def fileno(self) -> int:
        return self.stream.fileno()

    def isatty(self) -> bool:
        return True
