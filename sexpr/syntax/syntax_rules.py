"""`syntax-rules`: patterns and templates are checked once, then matched and filled at each use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from sexpr.syntax.expander import AnyScope, Expander, Macro, Use, special
from sexpr.syntax.reader import place_of_car
from sexpr.syntax.scopes import (
    Alias,
    Hole,
    HoleInspected,
    Identifier,
    is_identifier,
    resolve,
    same_meaning,
    strip,
)
from sexpr.values.data import NIL, Pair, Symbol, Value, Vector, make_list, pairs, unfold
from sexpr.values.environment import symbol_of
from sexpr.values.equality import equal
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place

# A pattern variable's match: under an ellipsis, a list of them. While a template is being filled,
# (name, depth) leads to the current element for the uses of `name` under that many ellipses.
Matches: TypeAlias = dict[Any, Any]
_ELLIPSIS, _WILDCARD = Symbol("..."), Symbol("_")


@dataclass(slots=True)
class Slot:
    """A pattern variable; with no name, `_`."""

    name: Identifier | None
    depth: int = 0


@dataclass(slots=True)
class Literal:
    """An identifier that stands for itself, or any other atom."""

    datum: Value
    place: Place | None = None


@dataclass(slots=True)
class Repeat:
    """`part ...`, with the pattern variables that the ellipsis drives."""

    part: Part
    names: list[Any]


@dataclass(slots=True)
class Chain:
    parts: list[Part]
    tail: Part
    vector: bool


Part: TypeAlias = Slot | Literal | Repeat | Chain


class _Parser:
    """Turns one rule into parts. `depths` counts the ellipses over each pattern variable."""

    def __init__(self, use: Use, ellipsis: Identifier | None, literals: set[Identifier]) -> None:
        self.use = use
        self.ellipsis = ellipsis
        self.literals = literals
        self.depths: dict[Identifier, int] = {}

    def is_ellipsis(self, datum: Value) -> bool:
        if not is_identifier(datum) or datum in self.literals:
            return False
        return datum is self.ellipsis if self.ellipsis else symbol_of(datum) is _ELLIPSIS

    def split(self, datum: Pair | Vector) -> tuple[list[Value], Value]:
        items, tail = (datum.items, NIL) if isinstance(datum, Vector) else unfold(datum)
        if isinstance(tail, Pair):
            raise self.use.error("a rule can't be circular")
        self.use.expander.descend(self.use.place)
        self.use.expander.charge(len(items))
        return items, tail

    def pattern(self, datum: Value, depth: int, found: list[Identifier]) -> Part:
        if self.is_ellipsis(datum):
            raise self.use.error("an ellipsis must follow a pattern, once in a list")
        if is_identifier(datum) and datum not in self.literals:
            if symbol_of(datum) is _WILDCARD:
                return Slot(None)
            if datum in self.depths:
                raise self.use.error("a pattern variable appears twice:", datum)
            self.depths[datum] = depth
            found.append(datum)
            return Slot(datum)
        if not isinstance(datum, Pair | Vector):
            return Literal(datum)
        items, tail = self.split(datum)
        dots = next((i for i in range(1, len(items)) if self.is_ellipsis(items[i])), -1)
        parts: list[Part] = []
        for position, item in enumerate(items):
            if position == dots - 1:
                start = len(found)
                parts.append(Repeat(self.pattern(item, depth + 1, found), found[start:]))
            elif position != dots:
                parts.append(self.pattern(item, depth, found))
        result = Chain(parts, self.pattern(tail, depth, found), isinstance(datum, Vector))
        self.use.expander.depth -= 1
        return result

    def template(self, datum: Value, depth: int, found: list[Any], escaped: bool = False) -> Part:
        """`found` gains each variable used, with the depth at which it is used."""
        if is_identifier(datum) and datum in self.depths:
            if self.depths[datum] > depth:
                raise self.use.error("a pattern variable needs an ellipsis after it:", datum)
            found.append((datum, depth))
            return Slot(datum, depth)
        if not isinstance(datum, Pair | Vector):
            if not escaped and self.is_ellipsis(datum):
                raise self.use.error("an ellipsis must follow a template")
            return Literal(datum)
        items, tail = self.split(datum)
        result: Part
        if not escaped and len(items) == 2 and self.is_ellipsis(items[0]):
            result = self.template(items[1], depth, found, escaped=True)
        else:
            parts, position = [], 0
            places = [place_of_car(pair) for pair in pairs(datum)]
            while position < len(items):
                end = position + 1
                while not escaped and end < len(items) and self.is_ellipsis(items[end]):
                    end += 1
                start, dots = len(found), end - position - 1
                part = self.template(items[position], depth + dots, found, escaped)
                if isinstance(part, Literal) and places:
                    part.place = places[position]
                for level in range(depth + dots, depth, -1):
                    part = self.repeat(part, found[start:], level, items[position])
                parts.append(part)
                position = end
            rest = self.template(tail, depth, found, escaped)
            result = Chain(parts, rest, isinstance(datum, Vector))
        self.use.expander.depth -= 1
        return result

    def repeat(self, part: Part, used: list[Any], level: int, datum: Value) -> Repeat:
        """A variable is driven by its innermost ellipses, as many as it has in the pattern."""
        names = [(name, depth) for name, depth in used if self.depths[name] > depth - level]
        if not names:
            raise self.use.error("no pattern variable to repeat in", datum)
        return Repeat(part, list(dict.fromkeys(names)))


class Rules(Macro):
    __slots__ = ("rules", "scope")

    def __init__(self, rules: list[tuple[Part, Part]], scope: AnyScope) -> None:
        self.rules = rules
        self.scope = scope

    def transform(
        self, form: Pair, scope: AnyScope, expander: Expander, place: Place | None
    ) -> Value:
        application = _Application(self.scope, scope, expander, form, place)
        for pattern, template in self.rules:
            matches: Matches = {}
            if application.match(pattern, form.cdr, matches):
                return application.fill(template, matches)
        raise application.error("no rule matches")


class _Application:
    """One use of a macro."""

    def __init__(
        self, home: AnyScope, scope: AnyScope, expander: Expander, form: Pair, place: Place | None
    ) -> None:
        self.home = home
        self.scope = scope
        self.expander = expander
        self.form = form
        self.place = place
        self.aliases: dict[Identifier, Alias] = {}

    def error(self, message: str) -> SchemeError:
        who = symbol_of(self.form.car).name
        return SchemeError(who, message, strip(self.form), kind="syntax", place=self.place)

    def match(self, pattern: Part, datum: Value, matches: Matches) -> bool:
        self.expander.charge(1)
        if isinstance(pattern, Slot):
            if pattern.name is not None:
                matches[pattern.name] = datum
            return True
        if type(datum) is Hole:
            if isinstance(pattern, Literal) and is_identifier(pattern.datum):
                return False  # a name in a program is its own variable, and never a keyword
            raise HoleInspected
        if isinstance(pattern, Literal):
            if not is_identifier(pattern.datum):
                return equal(pattern.datum, datum)
            return is_identifier(datum) and same_meaning(
                resolve(pattern.datum, self.home), resolve(datum, self.scope)
            )
        assert isinstance(pattern, Chain)
        if pattern.vector:
            if type(datum) is not Vector:
                return False
            self.expander.charge(len(datum.items))
            datum = make_list(datum.items)
        for position, part in enumerate(pattern.parts):
            if isinstance(part, Repeat):
                items, tail = unfold(datum)
                self.expander.charge(len(items) // 8)
                count = len(items) - (len(pattern.parts) - position - 1)
                if count < 0 or isinstance(tail, Pair):
                    return False
                rounds: list[Matches] = []
                for _ in range(count):
                    rounds.append({})
                    if not self.match(part.part, datum.car, rounds[-1]):
                        return False
                    datum = datum.cdr
                for name in part.names:
                    matches[name] = [found[name] for found in rounds]
            elif isinstance(datum, Pair) and self.match(part, datum.car, matches):
                datum = datum.cdr
            else:
                return False
        return self.match(pattern.tail, datum, matches)

    def fill(self, template: Part, matches: Matches) -> Value:
        self.expander.charge(1)
        if isinstance(template, Slot):
            return matches.get((template.name, template.depth), matches[template.name])
        if isinstance(template, Literal):
            datum = template.datum
            if is_identifier(datum) and datum not in self.aliases:
                self.aliases[datum] = Alias(datum, self.home, template.place)
            return self.aliases[datum] if is_identifier(datum) else datum
        assert isinstance(template, Chain)
        items: list[Value] = []
        for part in template.parts:
            self._splice(part, matches, items)
        return (
            Vector(items)
            if template.vector
            else make_list(items, self.fill(template.tail, matches))
        )

    def _splice(self, part: Part, matches: Matches, items: list[Value]) -> None:
        if not isinstance(part, Repeat):
            items.append(self.fill(part, matches))
            return
        columns: list[Any] = [matches.get(key, matches[key[0]]) for key in part.names]
        if len({len(column) for column in columns}) != 1:
            raise self.error("repeated parts differ in length in")
        inner = dict(matches)
        for row in zip(*columns, strict=True):
            self.expander.charge(1)
            inner.update(zip(part.names, row, strict=True))
            self._splice(part.part, inner, items)


@special("(syntax-rules (literal ...) (pattern template) ...)", "transformer")
def _syntax_rules(use: Use) -> Rules:
    operands = [datum for datum, _ in use.expect(1)]
    ellipsis = operands.pop(0) if is_identifier(operands[0]) and len(operands) > 1 else None
    literals = {use.identifier(name) for name, _ in use.items(operands[0])}
    rules = []
    for rule in operands[1:]:
        (pattern, _), (template, place) = use.items(rule, 2, 2)
        if not isinstance(pattern, Pair):
            raise use.malformed(rule)
        parser = _Parser(use, ellipsis, literals)
        matcher, result = parser.pattern(pattern.cdr, 0, []), parser.template(template, 0, [])
        if isinstance(result, Literal):
            result.place = place
        rules.append((matcher, result))
    return Rules(rules, use.scope)
