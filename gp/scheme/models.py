"""Models and simplification, from Scheme. NumPy loads on first use."""

from __future__ import annotations

from gp.programs.declarations import infer
from gp.programs.program import QUOTE, binds_names, loose, nodes
from gp.programs.protected import GP, gp_builtin
from sexpr.builtins.checks import file_name
from sexpr.compile.evaluator import beside_current_file
from sexpr.syntax import core
from sexpr.syntax.expander import Use, special
from sexpr.syntax.reader import place_of
from sexpr.syntax.scopes import strip
from sexpr.values.context import current
from sexpr.values.data import Symbol, Value, form


@special("(model (version 1) clause ...)", pure=False, environment=GP)
def _model(use: Use) -> core.Core:
    return core.Call(core.Constant(_procedure_of), [core.Constant(strip(use.form))], use.place)


@gp_builtin("%model")
def _procedure_of(datum: Value) -> Value:
    from gp.formulas.models.model import parse_model

    return parse_model(datum, place_of(datum)).checked().procedure()


@gp_builtin("load-model")
def _load_model(name: Value) -> Value:
    from gp.formulas.models.model import load_model

    return load_model(beside_current_file(file_name(name))).procedure()


@gp_builtin("simplify")
def _simplify(datum: Value) -> Value:
    from gp.formulas.algebra.simplify import Builder, simplify

    tree = loose(datum)
    if binds_names(tree) or any(node.op.name is QUOTE for node in nodes(tree)):
        return datum  # it is not a formula
    basics = [form(Symbol(name), 1, 1) for name in "+-*%"]
    primitives, programs = infer([*basics, datum], current().environment, floats=True)
    return simplify(programs[-1], Builder(primitives)).datum
