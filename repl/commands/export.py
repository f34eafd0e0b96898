"""`evoscheme export`: a model in another notation."""

from __future__ import annotations

import argparse
from collections.abc import Callable

import gp
from gp.formulas.models import code, typesetting
from gp.formulas.models.model import Model, load_model
from gp.programs import drawing
from repl.commands.reading import doing
from sexpr.values.printer import display


def _infix(model: Model) -> str:
    notes = [f"where {note}" for note in typesetting.conventions(model)]
    return "\n".join([typesetting.to_infix(model), *notes])


def export(options: argparse.Namespace) -> int:
    formats: dict[str, Callable[[Model], str]] = {
        "python": code.to_python,
        "c": code.to_c,
        "latex": typesetting.to_latex,
        "infix": _infix,
        "dot": lambda model: drawing.tree_dot(model.program, display),
    }

    def translate() -> int:
        print(formats[options.to](load_model(options.model)).rstrip("\n"))
        return 0

    return doing(gp.Interpreter(), translate)
