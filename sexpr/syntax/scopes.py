"""What names mean where they stand: local scopes, in front of a top-level environment.

Hygiene is by renaming. A macro replaces each name that it introduces with a fresh `Alias`, which
means what the name meant where the macro was defined unless the expansion itself binds it.
"""

from __future__ import annotations

from typing import TypeAlias

from sexpr.syntax.core import Variable
from sexpr.values.data import Opaque, Pair, Symbol, Value, Vector, cons, reachable
from sexpr.values.environment import Environment, Global, Link, Renamed, Syntax, symbol_of
from sexpr.values.places import Place

Binding: TypeAlias = Variable | Global | Syntax


class Alias(Renamed):
    __slots__ = ("identifier", "place", "scope")

    def __init__(
        self, identifier: Identifier, scope: Scope | Environment, place: Place | None = None
    ) -> None:
        self.identifier = identifier
        self.scope = scope
        self.place: Place | None = place or written_at(identifier)
        self.symbol = symbol_of(identifier)
        self.bound = False


Identifier: TypeAlias = Symbol | Alias


def is_identifier(datum: Value) -> bool:
    return type(datum) is Symbol or type(datum) is Alias


def written_at(datum: Value) -> Place | None:
    """Where a name that a macro introduced stands in its template."""
    return datum.place if type(datum) is Alias else None


class Hole(Opaque):
    """Stands for any expression, to learn whether a macro treats all expressions alike."""

    __slots__ = ("frame", "thunk")

    def __init__(self, thunk: Variable, frame: Variable) -> None:
        self.thunk = thunk  # the hole expands to (thunk frame)
        self.frame = frame


class HoleInspected(Exception):
    """A macro looked inside a `Hole`, or quoted it."""


def strip(datum: Value, quoting: bool = False) -> Value:
    """`datum` with symbols for its aliases: itself if it has none, otherwise a copy."""
    if type(datum) is Alias:
        return datum.symbol
    if not isinstance(datum, (Pair, Vector, Hole)):
        return datum
    parts = list(reachable([datum]))
    kinds = set(map(type, parts))
    if quoting and Hole in kinds:
        raise HoleInspected
    if Alias not in kinds:
        return datum
    copies: dict[int, Value] = {}
    for part in parts:
        if isinstance(part, Pair | Vector):
            copies[id(part)] = cons(None, None) if isinstance(part, Pair) else Vector([])
        elif type(part) is Alias:
            copies[id(part)] = part.symbol
    for part in parts:
        if isinstance(part, Pair):
            copy = copies[id(part)]
            copy.car = copies.get(id(part.car), part.car)
            copy.cdr = copies.get(id(part.cdr), part.cdr)
        elif isinstance(part, Vector):
            copies[id(part)].items = [copies.get(id(item), item) for item in part.items]
    return copies[id(datum)]


class Scope:
    """The names that one binding form adds."""

    __slots__ = ("names", "outer", "remembered", "top")

    def __init__(self, outer: Scope | Environment) -> None:
        self.outer = outer
        self.top: Environment = outer.top if isinstance(outer, Scope) else outer
        self.names: dict[Identifier, Binding] = {}
        self.remembered: dict[Identifier, Binding | None] = {}

    def bind(self, identifier: Identifier, binding: Binding) -> None:
        if isinstance(identifier, Alias):
            identifier.bound = True
        self.names[identifier] = binding

    def find(self, identifier: Identifier) -> Binding | None:
        """The local binding. Outer scopes are complete, so long searches are remembered."""
        scope: Scope | Environment = self
        binding, distance = None, 0
        while isinstance(scope, Scope):
            binding = scope.names.get(identifier)
            if binding is not None:
                break
            if identifier in scope.remembered:
                binding = scope.remembered[identifier]
                break
            scope, distance = scope.outer, distance + 1
        if distance > 8:
            self.remembered[identifier] = binding
        return binding


def resolve(identifier: Identifier, scope: Scope | Environment) -> Binding:
    """What `identifier` means in `scope`."""
    while True:
        if isinstance(identifier, Symbol) or identifier.bound:
            if isinstance(scope, Scope):
                if (local := scope.find(identifier)) is not None:
                    return local
                scope = scope.top
            if isinstance(identifier, Symbol):
                return scope.lookup(identifier)
            if (renamed := scope.find(identifier)) is not None:
                return renamed
        assert isinstance(identifier, Alias)
        scope = identifier.scope
        identifier = identifier.identifier


def link_of(identifier: Identifier, scope: Scope | Environment) -> Link | None:
    """Where `resolve` finds a top-level name; None if it can't come to mean another variable."""
    while True:
        top = scope.top if isinstance(scope, Scope) else scope
        if isinstance(identifier, Symbol):
            return None if top.title else Link(top, identifier)
        if identifier.bound and top.find(identifier) is not None:
            return None
        scope = identifier.scope
        identifier = identifier.identifier


def same_meaning(a: Binding, b: Binding) -> bool:
    """Whether two identifiers, so resolved, match as `syntax-rules` literals."""
    return a is b or (isinstance(a, Global) and isinstance(b, Global) and a.symbol is b.symbol)
