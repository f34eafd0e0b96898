"""The formula at the head of a report, typeset. A form is shown with its constants' names."""

from __future__ import annotations

import re
from dataclasses import replace
from html import escape

from gp.formulas.forms.templates import placeholders
from gp.formulas.models import typesetting
from gp.formulas.models.encoding import Input
from gp.formulas.models.model import Model
from gp.formulas.models.typesetting import Typeset, latex_name
from gp.formulas.rows.training import Template
from gp.formulas.studies.summary import Summary
from repl.display.mathml import mathml
from sexpr.values.context import deep_recursion
from sexpr.values.data import Pair, Symbol, Value, make_list, unfold
from sexpr.values.errors import SchemeError

LONG_FORMULA = 30  # nodes; a larger one is set in smaller type


def _with_names(model: Model, template: Template) -> Typeset:
    """With a{north} [site=north] + a{south} [site=south] as `a`, subscripted by its column."""
    written = dict(zip(placeholders(template), template.names, strict=True))
    names = {symbol: latex_name(name) for symbol, name in written.items()}
    columns = {entry.variable: entry.column for entry in model.inputs}

    def collapsed(part: Value) -> Value:
        if not isinstance(part, Pair):
            return part
        items = unfold(part)[0]
        match unfold(items[-1])[0]:
            case [_, Symbol() as constant, Symbol() as indicator] if items[0] is Symbol("+"):
                if grouped := re.match(r"(.+?)\{", written.get(constant, "")):
                    column = latex_name(columns[indicator])
                    names[constant] = f"{{{latex_name(grouped[1])}}}_{{{column}}}"
                    return constant
        return make_list([collapsed(item) for item in items])

    constants = [Input(symbol, name) for symbol, name in written.items()]
    program = collapsed(template.program)
    form = replace(model, inputs=[*model.inputs, *constants], program=program)
    return typesetting.typeset(form, names)


def _decisions(formulas: list[str], classes: list[str]) -> str:
    tests = [f"if {mathml(f'{formula} > 0')}" for formula in formulas]
    conditions = [*tests[:1], *[f"else {test}" for test in tests[1:]], "otherwise" if tests else ""]
    rows = [
        f"<tr><th>{escape(name)}</th><td>{condition}</td></tr>"
        for name, condition in zip(classes, conditions, strict=True)
    ]
    return f'<table class="decisions">{"".join(rows)}</table>'


@deep_recursion()
def equation(summary: Summary) -> str:
    """Nothing, if the user's primitives can't be written out as mathematics."""
    model = summary.chosen.model
    template = summary.learned.front[summary.front.index(summary.chosen)].template
    try:
        formulas, notes = (
            _with_names(model, template) if template else typesetting.typeset(model, {})
        )
    except SchemeError:
        return ""
    if classes := model.stages[1]:
        body = _decisions(formulas, classes)
    else:
        body = mathml(f"{latex_name(summary.target_name)} = {formulas[0]}")
    where = f'<div class="where">where {"; ".join(map(mathml, notes))}</div>' if notes else ""
    kind = (
        "equation long" if classes or (model.size > LONG_FORMULA and not template) else "equation"
    )
    return f'<div class="{kind}">{body}{where}</div>'
