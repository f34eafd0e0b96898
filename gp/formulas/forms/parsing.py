"""From text to a `Form`: each name is a column, π, a function, or else a constant to fit."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Collection, Sequence

from gp.evaluation.operations import BUILT_INS
from gp.formulas.forms.form import Call, Column, Form, Hole, Node, Number, Unknown, mistake
from gp.formulas.forms.grammar import Syntax, syntax_of
from gp.formulas.forms.tokens import Token, bracketed
from gp.formulas.models.model import environment_with
from gp.tables.messages import counted, listed
from gp.tables.table import loose_name
from sexpr.runtime.calls import accepts
from sexpr.values.context import deep_recursion
from sexpr.values.data import Symbol, Value
from sexpr.values.errors import SchemeError

_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "ceil": "ceiling"}
_ALIASES |= {"atan2": "atan", "pow": "expt", "^": "expt"}
_BASES = {"log10": 10.0, "log2": 2.0}
_VARIADIC = {"+": 1, "-": 1, "*": 1, "/": 1, "min": 2, "max": 2}  # the fewest operands of each
_BUILT_IN = {name for name, _ in BUILT_INS} | _ALIASES.keys() | _BASES.keys()


def _operand_counts(name: str) -> list[int]:
    if name in ("ln", *_BASES):
        return [1]
    if name in ("log", "atan2"):
        return [1, 2] if name == "log" else [2]
    return sorted(count for known, count in BUILT_INS if known == _ALIASES.get(name, name))


def _own_functions(definitions: Sequence[Value]) -> dict[str, Value]:
    bindings = environment_with(definitions).table.items() if definitions else ()
    values = {name: getattr(binding, "value", None) for name, binding in bindings}
    return {name.name: f for name, f in values.items() if type(name) is Symbol and callable(f)}


def _spelling(column: str) -> str:
    return column if column.isidentifier() else bracketed(column)


class _Resolver:
    def __init__(self, text: str, columns: Sequence[str], target: str, own: dict[str, Value]):
        self.text = text
        self.target = target
        self.columns = [column for column in columns if column != target]
        self.own = own
        self.functions = _BUILT_IN | own.keys()
        # With no header, columns go by number, and `fit` prints the first as x1.
        self.names = {f"x{name}": name for name in [*columns, target] if name.isdecimal()}
        self.names |= {name: name for name in [*columns, target]}
        self.groups: dict[str, str | None] = {}  # of each constant so far
        self.notices: list[str] = []

    def error(self, token: Token, message: str) -> SchemeError:
        return mistake(self.text, token.offset, message)

    def known_columns(self) -> str:
        return f"the columns are {listed(list(map(_spelling, self.columns)), 20)}"

    def right_side(self, tree: Syntax) -> Syntax:
        if tree.head.kind != "EQUALS" or tree.operands is None:
            return tree
        left, right = tree.operands
        if left != Syntax(left.head) or self.names.get(left.head.text) != self.target:
            wanted = f"only the target, {_spelling(self.target)}, may stand to the left of ="
            raise self.error(left.head, wanted)
        return right

    def node(self, tree: Syntax) -> Node:
        head = tree.head
        if head.kind == "HOLE":
            return self.hole(tree)
        if tree.operands is not None:
            return self.call(head, tree.operands)
        if head.kind == "NUMBER":
            if math.isinf(float(head.text)):
                raise self.error(head, "this number is too large")
            return Number(float(head.text))
        if head.kind == "COLUMN" or head.text in self.names:
            if tree.group:
                raise self.error(head, f"{head.text} is a column, and only a constant takes braces")
            return self.column(head)
        if head.text in ("pi", "π") and not tree.group:
            return Number(math.pi)
        if head.text in self.functions:
            advice = f"write {head.text}(...), or give the constant another name"
            raise self.error(head, f"{head.text} is a function: {advice}")
        return self.unknown(head, tree.group)

    def column_name(self, token: Token) -> str:
        if token.text not in self.names:
            raise self.error(token, f"there is no column {token.text}; {self.known_columns()}")
        if self.names[token.text] == self.target:
            raise self.error(token, f"{token.text} is the target, so the form can't use it")
        return self.names[token.text]

    def column(self, token: Token) -> Column:
        name, _, category = token.text.partition("=")
        if token.text not in self.names and name in self.names and category:  # [site=north]
            return Column(self.column_name(token._replace(text=name)), category, token.offset)
        return Column(self.column_name(token), None, token.offset)

    def unknown(self, token: Token, braces: Token | None) -> Unknown:
        name, group = token.text, self.column_name(braces) if braces else None
        if self.groups.setdefault(name, group) != group:
            earlier = f"{name}{{{self.groups[name]}}}" if self.groups[name] else f"plain {name}"
            raise self.error(token, f"this was {earlier} before; write it the same way each time")
        for column in self.columns:
            if loose_name(column) == loose_name(name):
                spelt = _spelling(column)
                self.notices.append(f"{name} is a constant to fit, and not the column {spelt}")
        return Unknown(name, group, token.offset)

    def hole(self, tree: Syntax) -> Hole:
        if tree.operands is None:
            return Hole(tuple(self.columns), True, tree.head.offset)
        for operand in tree.operands or [tree]:
            if operand != Syntax(operand.head) or operand.head.kind not in ("NAME", "COLUMN"):
                raise self.error(operand.head, "a ? lists the columns it may use, as in ?(p, q)")
        columns = dict.fromkeys(self.column_name(operand.head) for operand in tree.operands)
        return Hole(tuple(columns), False, tree.head.offset)

    def check_call(self, head: Token, count: int) -> None:
        name = head.text
        if name in self.own:
            if not accepts(self.own[name], count):
                raise self.error(head, f"{name} can't take {counted(count, 'operand')}")
        elif name not in self.functions:
            near = difflib.get_close_matches(name.lower(), sorted(self.functions), 1, 0.65)
            advice = f"for a product, write {name}*(...)"
            if near and name not in self.names:
                advice = f"did you mean {near[0]}?"
            raise self.error(head, f"there is no function {name}; {advice}")
        elif name in _VARIADIC:
            if count < _VARIADIC[name]:
                fewest = counted(_VARIADIC[name], "operand")
                raise self.error(head, f"{name} takes at least {fewest}, not {count}")
        elif count not in (counts := _operand_counts(name)):
            wanted = " or ".join([*map(str, counts[:-1]), counted(counts[-1], "operand")])
            raise self.error(head, f"{name} takes {wanted}, not {count}")

    def call(self, head: Token, trees: Sequence[Syntax]) -> Node:
        self.check_call(head, len(trees))
        name, operands = head.text, tuple(map(self.node, trees))
        if name in self.own:
            return Call(name, operands)
        match _ALIASES.get(name, name), operands:
            case "+", [only]:
                return only
            case "-", [Number(value)]:
                return Number(-value)
            case "expt", [base, Number(2.0)] if "square" not in self.own:
                return Call("square", (base,))
            case "expt", [Unknown("e"), _]:
                self.notices.append("e is a constant to fit; for the exponential, write exp(...)")
            case "log10" | "log2", [only]:
                return Call("/", (Call("log", (only,)), Call("log", (Number(_BASES[name]),))))
        return Call(_ALIASES.get(name, name), operands)


def _unbracketed(text: str, columns: Collection[str]) -> list[str]:
    """Advice for each awkward name that the text seems to use without its brackets."""
    return [
        f"to use the column {column}, write {bracketed(column)}"
        for column in columns
        if column in text and not column.isidentifier() and any(map(str.isalpha, column))
        if re.search(rf"(?<![\w\[{{]){re.escape(column)}(?![\w\]}}])", text)
    ]


@deep_recursion()
def parse_form(
    text: str, columns: Sequence[str], target: str, definitions: Sequence[Value] = ()
) -> Form:
    """`columns` may include the target. A mistake is a `SchemeError` with its place in `text`."""
    resolver = _Resolver(text, columns, target, _own_functions(definitions))
    advice = _unbracketed(text, resolver.columns)
    try:
        tree = syntax_of(text, resolver.names, resolver.functions)
        root = resolver.node(resolver.right_side(tree))
        form = Form(text, root, tuple(dict.fromkeys([*resolver.notices, *advice])))
        if not (form.columns or form.groups or form.holes):
            raise mistake(text, 0, f"the form uses no column; {resolver.known_columns()}")
    except SchemeError as error:
        for note in advice:
            error.add_note(note)
        raise
    return form
