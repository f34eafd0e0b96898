"""Forms that rewrite to several definitions: `define-record-type` and `define-values`."""

from __future__ import annotations

from sexpr.syntax.expander import Use, special, system
from sexpr.syntax.scopes import is_identifier
from sexpr.values.data import (
    FALSE,
    NIL,
    VOID,
    Pair,
    Value,
    form,
    make_list,
    unfold,
)


@special(
    "(define-record-type name (constructor field ...) predicate (field accessor [modifier]) ...)",
    "rewrite",
)
def _define_record_type(use: Use) -> Value:
    title, constructor, predicate, *specifications = [datum for datum, _ in use.expect(3)]
    title = use.identifier(title.car if isinstance(title, Pair) else title)
    rows = [
        [row] if is_identifier(row) else [use.identifier(name) for name, _ in use.items(row, 1, 3)]
        for row in specifications
    ]
    fields = {row[0]: index for index, row in enumerate(rows)}
    if len(fields) < len(rows):
        raise use.error("a field is named twice in", use.form)
    kind, record, value = system("type"), system("record"), system("value")

    def quoted(datum: Value) -> Value:
        return form(system("quote"), datum)

    def define(name: Value, formals: list[Value], *call: Value) -> Value:
        return form(system("define"), form(use.identifier(name), *formals), form(*call))

    made = form(system("%make-record-type"), quoted(title), quoted(make_list(list(fields))))
    forms = [form(system("define"), kind, made), form(system("define"), title, kind)]
    if constructor is not FALSE:
        name, *given = (
            [constructor, *fields]
            if is_identifier(constructor)
            else [datum for datum, _ in use.items(constructor, 1)]
        )
        for field in given:
            if use.identifier(field) not in fields:
                raise use.error("the constructor names no field:", field)
        present = set(given)
        slots = [field if field in present else VOID for field in fields]
        forms.append(define(name, given, system("%make-record"), kind, *slots))
    if predicate is not FALSE:
        forms.append(define(predicate, [record], system("%record?"), record, kind))
    for index, (_, *procedures) in enumerate(rows):
        for name, action, extra in zip(
            procedures, ("%record-ref", "%record-set!"), ([], [value]), strict=False
        ):
            operands = [record, kind, index, quoted(name), *extra]
            forms.append(define(name, [record, *extra], system(action), *operands))
    return form(system("begin"), *forms)


@special("(define-values (name ...) expression)", "rewrite")
def _define_values(use: Use) -> Value:
    (formals, _), (expression, _) = use.expect(2, 2)
    names, rest = unfold(formals)
    names = [use.identifier(name) for name in (names if rest is NIL else [*names, rest])]
    results, procedure = system("results"), system("lambda")
    gather = form(
        system("call-with-values"),
        form(procedure, NIL, expression),
        form(procedure, formals, form(system("vector"), *names)),
    )
    return form(
        system("begin"),
        form(system("define"), results, gather),
        *[
            form(system("define"), name, form(system("vector-ref"), results, index))
            for index, name in enumerate(names)
        ],
    )
