"""Tables in Scheme, and the measures of fitness that read them. NumPy loads on first use."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from gp.engine.scoring import as_procedure
from gp.programs.protected import gp_builtin
from gp.runs.host import host
from sexpr.builtins.checks import file_name, natural
from sexpr.compile.evaluator import beside_current_file
from sexpr.values.arithmetic import inexact, is_number
from sexpr.values.data import (
    FALSE,
    TRUE,
    Opaque,
    String,
    Symbol,
    Value,
    Values,
    Vector,
    boolean,
    make_list,
)
from sexpr.values.errors import ArgumentError, elements, expected
from sexpr.values.printer import display

if TYPE_CHECKING:
    from gp.tables import Table


class SchemeTable(Opaque):
    def __init__(self, table: Table) -> None:
        self.table = table

    def describe(self) -> str:
        return f"table of {len(self.table):,} rows: {' '.join(self.table.names[:12])}"


@contextmanager
def reading() -> Iterator[None]:
    from gp.tables import TableError

    try:
        yield
    except TableError as error:
        raise ArgumentError("", str(error)) from None


def checked_table(value: Value) -> Table:
    if type(value) is not SchemeTable:
        raise expected("a table", value)
    return value.table


def _sequence(value: Value) -> list[Value]:
    return value.items if type(value) is Vector else elements(value)


def _cell(value: Value) -> Any:
    if value is TRUE or value is FALSE:
        return "true" if value is TRUE else "false"
    return inexact(value) if is_number(value) else display(value)


@gp_builtin("table")
def _make_table(names: Value, rows: Value) -> SchemeTable:
    from gp.tables import Table

    columns: dict[str, list[Any]] = {display(name): [] for name in _sequence(names)}
    if len(columns) != len(_sequence(names)):
        raise expected("different names", names)
    for row in _sequence(rows):
        if len(_sequence(row)) != len(columns):
            raise expected(f"a row of {len(columns)} values", row)
        for column, value in zip(columns.values(), _sequence(row), strict=True):
            column.append(_cell(value))
    with reading():
        return SchemeTable(Table.from_columns(columns))


@gp_builtin("read-csv")
def _read_csv(name: Value, decimal: Value = FALSE, sheet: Value = FALSE) -> SchemeTable:
    from gp.tables import read_table

    path = file_name(name)
    beside = beside_current_file(path)
    with reading():
        table = read_table(
            beside if beside.exists() else Path(path),
            decimal=None if decimal is FALSE else display(decimal),
            sheet=None if sheet is FALSE else sheet if type(sheet) is int else display(sheet),
        )
    for note in table.notes:
        host().notice(note)
    return SchemeTable(table)


@gp_builtin("table-split")
def _split(value: Value, share: Value = 0.25, seed: Value = 0) -> Values:
    table = checked_table(value)
    if not is_number(share) or not 0 <= share <= 1:
        raise expected("a share from 0 to 1", share)
    held = set(Random(natural(seed)).sample(range(len(table)), round(inexact(share) * len(table))))
    parts = [row for row in range(len(table)) if row not in held], sorted(held)
    return Values([SchemeTable(table.take(rows)) for rows in parts])


def _column(table: Table, name: str) -> list[Value]:
    with reading():
        if table.kind(name) == "text":
            return [String(label) if label else FALSE for label in table.labels(name)]
        return [FALSE if math.isnan(x) else x for x in table.numbers(name).tolist()]


gp_builtin("table?")(lambda value: boolean(type(value) is SchemeTable))
gp_builtin("table-length")(lambda value: len(checked_table(value)))
gp_builtin("table-names")(lambda value: make_list(map(Symbol, checked_table(value).names)))
gp_builtin("table-column")(
    lambda value, name: make_list(_column(checked_table(value), display(name)))
)


@gp_builtin("table-rows")
def _rows(value: Value) -> Value:
    columns = [_column(checked_table(value), name) for name in value.table.names]
    return make_list(map(make_list, zip(*columns, strict=True)))


@gp_builtin("regression")
def _regression(table: Value, column: Value, metric: Value = None, weights: Value = None) -> Value:
    from gp.fitness.regression import METRICS, Regression

    if metric is not None and display(metric) not in METRICS:
        raise expected(f"one of {', '.join(METRICS)}", metric)
    with reading():
        name = "sae" if metric is None else display(metric)
        return as_procedure(
            Regression(checked_table(table), display(column), name, weights and display(weights))
        )


@gp_builtin("classification")
def _classification(table: Value, column: Value) -> Value:
    from gp.fitness.classification import Classification

    with reading():
        return as_procedure(Classification(checked_table(table), display(column)))
