"""What the user's code prints in another process, brought back so that it comes out here, in order."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass

from sexpr.builtins.ports import current_output


@dataclass
class Printed:
    output: str = ""
    errors: str = ""

    def show(self) -> None:
        if self.output:
            current_output().put(self.output)
        if self.errors:
            sys.stderr.write(self.errors)


@contextmanager
def capturing() -> Iterator[Printed]:
    printed = Printed()
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        try:
            yield printed
        finally:
            printed.output, printed.errors = output.getvalue(), errors.getvalue()
