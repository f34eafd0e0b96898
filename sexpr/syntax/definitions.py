"""Forms that rewrite to several definitions: `define-record-type` and `define-values`."""

from __future__ import annotations

from sexpr.runtime.budget import per_argument
from sexpr.syntax.environment import is_identifier
from sexpr.syntax.expander import Use, special, system
from sexpr.syntax.registry import builtin
from sexpr.values.data import (
    FALSE,
    NIL,
    VOID,
    Pair,
    Record,
    RecordType,
    Value,
    boolean,
    form,
    make_list,
    unfold,
)
from sexpr.values.errors import elements, expected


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


@builtin("%make-record-type")
def _make_record_type(title: Value, fields: Value) -> RecordType:
    return RecordType(title.name.strip("<>"), [field.name for field in elements(fields)])


@builtin("%make-record", cost=per_argument)
def _make_record(record_type: RecordType, *fields: Value) -> Record:
    return Record(record_type, list(fields))


@builtin("%record?")
def _is_record(value: Value, record_type: RecordType) -> Value:
    return boolean(type(value) is Record and value.record_type is record_type)


def _fields(record: Value, record_type: RecordType, who: Value) -> list[Value]:
    if type(record) is not Record or record.record_type is not record_type:
        raise expected(f"a {record_type.title} record", record, who.name)
    return record.fields


@builtin("%record-ref")
def _record_ref(record: Value, record_type: RecordType, index: int, who: Value) -> Value:
    return _fields(record, record_type, who)[index]


@builtin("%record-set!")
def _record_set(record: Value, kind: RecordType, index: int, who: Value, value: Value) -> Value:
    _fields(record, kind, who)[index] = value
    return VOID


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
