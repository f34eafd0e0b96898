"""The inputs that a form needs from a table."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

import numpy as np

from gp.formulas.forms.form import Column, Form, Unknown, mistake
from gp.formulas.models.encoding import Input, variable_names
from gp.tables import Table
from gp.tables.messages import listed, quoted
from sexpr.values.data import Symbol

MOST_GROUPS = 200  # in one column
_UNNAMED = Symbol("")


def _natural_order(label: str) -> tuple[str, str]:
    """So that batch 2 comes before batch 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), label), label


def _categories(form: Form, table: Table, column: str, offset: int) -> tuple[str, ...]:
    labels = set(table.labels(column)) - {""}
    if not labels:
        raise mistake(form.text, offset, f"the column {column} is empty")
    if len(labels) > MOST_GROUPS:
        excess = f"{len(labels):,} different values, and there may be at most {MOST_GROUPS} groups"
        raise mistake(form.text, offset, f"the column {column} has {excess}")
    return tuple(sorted(labels, key=_natural_order))


def _column_input(form: Form, table: Table, part: Column, notice: Callable[[str], None]) -> Input:
    column, kind = part.name, table.kind(part.name)
    if part.category is not None:
        seen = _categories(form, table, column, part.offset)
        if part.category not in seen:
            known = listed(list(map(quoted, seen)))
            message = f"the column {column} never holds {quoted(part.category)}; it has {known}"
            raise mistake(form.text, part.offset, message)
        return Input(_UNNAMED, column, part.category, "text", seen)
    if kind == "text":
        advice = f"for a constant with a value for each text, write a{{{column}}}"
        raise mistake(form.text, part.offset, f"the column {column} holds text; {advice}")
    # A model's file gives each column one kind.
    if column in form.groups or any(c.name == column and c.category for c in form.parts(Column)):
        message = f"the column {column} can't be both a number and a group; use a copy for one"
        raise mistake(form.text, part.offset, message)
    if np.isnan(table.numbers(column)).all():
        raise mistake(form.text, part.offset, f"the column {column} is empty")
    if kind == "date":
        notice(f"the column {column} holds dates, which count as days since 1970-01-01")
    return Input(_UNNAMED, column, None, kind)


def form_inputs(
    form: Form, table: Table, functions: Collection[str], notice: Callable[[str], None]
) -> list[Input]:
    """One for each column that the form reads, and one for each group. Holes get none.

    `functions` are names that no variable may take, besides the form's own functions.
    """
    for text in form.notices:
        notice(text)
    columns = {(part.name, part.category): part for part in form.parts(Column)}
    found = [_column_input(form, table, part, notice) for part in columns.values()]
    for group in form.groups:
        offset = next(part.offset for part in form.parts(Unknown) if part.group == group)
        seen = _categories(form, table, group, offset)
        found += [Input(_UNNAMED, group, label, "text", seen) for label in seen]
    found = list(dict.fromkeys(found))
    wanted = [
        (column if table.has_header else f"x{column}") + ("" if label is None else f"={label}")
        for _, column, label, *_ in found
    ]
    names = variable_names(wanted, {*functions, *form.functions})
    width = None if table.has_header else len(table.names)
    return [
        entry._replace(variable=name, width=width) for name, entry in zip(names, found, strict=True)
    ]
