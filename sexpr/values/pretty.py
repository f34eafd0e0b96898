"""Data laid out to fit a width, with code indented as Schemers indent it."""

from __future__ import annotations

from sexpr.values.data import NIL, Pair, Symbol, Value, Vector, unfold
from sexpr.values.printer import brief, labels, write

# How many of a form's operands stay beside its keyword; the body goes below, two columns in.
HEADS = {
    **dict.fromkeys(["begin", "case-lambda", "experiment", "model", "delay"], 0),
    **dict.fromkeys(["define", "lambda", "let", "let*", "letrec", "letrec*", "let-values"], 1),
    **dict.fromkeys(["let*-values", "when", "unless", "case", "guard", "parameterize"], 1),
    **dict.fromkeys(["define-syntax", "syntax-rules", "let-syntax", "letrec-syntax"], 1),
    **dict.fromkeys(["define-values", "define-record-type", "define-library"], 1),
    "do": 2,
}


def pretty(value: Value, width: int = 79) -> str:
    """Text that reads back as `value`."""
    return write(value) if labels(value) else _layout(value, 0, width)


def _layout(value: Value, column: int, width: int) -> str:
    room = width - column
    if not isinstance(value, Pair | Vector) or room < 12:
        return write(value)
    flat = brief(value, room)
    if len(flat) <= room:
        return flat
    opener = "#(" if isinstance(value, Vector) else "("
    items, tail = (value.items, NIL) if isinstance(value, Vector) else unfold(value)
    indent, beside = column + len(opener), 0
    if opener == "(" and type(items[0]) is Symbol:
        name = items[0].name
        if name in HEADS:
            indent, beside = column + 2, HEADS[name]
            beside += name == "let" and len(items) > 1 and type(items[1]) is Symbol
        elif len(name) <= 12:
            indent, beside = column + len(name) + 2, 1
    fill = not any(isinstance(item, Pair | Vector) for item in items)
    parts, cursor = [opener], column + len(opener)
    for position, item in enumerate(items):
        if position and (position <= beside or (fill and cursor + len(write(item)) + 1 < width)):
            parts.append(" ")
            cursor += 1
        elif position:
            parts.append("\n" + " " * indent)
            cursor = indent
        text = _layout(item, cursor, width)
        parts.append(text)
        cursor = len(text) - text.rfind("\n") - 1 if "\n" in text else cursor + len(text)
    if tail is not NIL:
        parts.append(f" . {write(tail)}")
    return "".join(parts) + ")"
