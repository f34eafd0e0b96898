"""Model files and tables in the current folder, and the commands on them."""

import contextlib
import csv
import io
from pathlib import Path
from typing import NamedTuple

from repl.cli import execute


class Done(NamedTuple):
    out: str
    err: str

    @property
    def cells(self):
        return [row["prediction"] for row in csv.DictReader(io.StringIO(self.out))]

    @property
    def numbers(self):
        return list(map(float, self.cells))


def run(*words, status=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        assert execute(list(map(str, words))) == status, err.getvalue()
    assert "internal error" not in err.getvalue()
    return Done(out.getvalue(), err.getvalue())


def write_model(program, inputs='(x "x")', clauses="", version=2):
    text = (
        f'(model (version {version}) (target "t") {clauses} (inputs {inputs})\n(program {program}))'
    )
    Path("m.scm").write_text(text, encoding="utf-8")


def predict(table, status=0, model="m.scm"):
    Path("new.csv").write_text(table, encoding="utf-8")
    return run("predict", model, "new.csv", status=status)


def export(language, status=0):
    return run("export", "m.scm", "--to", language, status=status)
