"""The procedures that `define-record-type` expands to."""

from __future__ import annotations

from sexpr.runtime.costs import per_argument
from sexpr.syntax.registry import builtin
from sexpr.values.data import VOID, Record, RecordType, Value, boolean
from sexpr.values.errors import elements, expected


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
