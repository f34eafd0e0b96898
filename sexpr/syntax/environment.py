"""What names mean: bindings, the top-level environments that hold them, and local scopes.

Hygiene is by renaming. A macro replaces each name that it introduces with a fresh `Alias`, which
means what the name meant where the macro was defined unless the expansion itself binds it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar
from weakref import ref

from sexpr.syntax.core import Variable
from sexpr.values.data import Opaque, Pair, Symbol, Value, Vector, cons, reachable
from sexpr.values.errors import Place

if TYPE_CHECKING:
    from sexpr.runtime.budget import Budget


class Alias(Opaque):
    __slots__ = ("bound", "identifier", "place", "scope", "symbol")

    def __init__(
        self, identifier: Identifier, scope: Scope | Environment, place: Place | None = None
    ) -> None:
        self.identifier = identifier
        self.scope = scope
        self.place: Place | None = place or written_at(identifier)
        self.symbol: Symbol = symbol_of(identifier)
        self.bound = False  # few ever are, and the rest need no search


Identifier: TypeAlias = Symbol | Alias


def is_identifier(datum: Value) -> bool:
    return type(datum) is Symbol or type(datum) is Alias


def symbol_of(identifier: Identifier) -> Symbol:
    return identifier.symbol if isinstance(identifier, Alias) else identifier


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


class Global:
    """A top-level variable. `value` is unset while it is unbound.

    A `constant` one is built in, or lent to a sandbox. A `pristine` one is a user's own copy of a
    built-in that no code seen so far assigns, so the compiler may inline it.
    """

    __slots__ = ("constant", "home", "pristine", "symbol", "value")
    value: Value

    def __init__(self, symbol: Symbol, home: Environment, constant: bool = False) -> None:
        self.symbol = symbol
        self.home = home
        self.constant = constant
        self.pristine = False

    def expect_assignment(self) -> None:
        if self.pristine:
            self.pristine = False
            self.home.announce_change()


class Syntax:
    """A keyword's binding: a special form or a macro."""

    __slots__ = ()


Binding: TypeAlias = Variable | Global | Syntax


@dataclass(frozen=True, slots=True)
class Link:
    """A name in an environment, such as an import that hasn't been looked up yet."""

    environment: Environment
    symbol: Symbol


class Watcher(Protocol):
    """Code that holds the variables that its names had when it was compiled."""

    def reconsider(self) -> None: ...


_FORCING = threading.RLock()
T = TypeVar("T")


def _add_weakly(members: set[ref[T]], member: T) -> None:
    """A `WeakSet` drops its dead in Python code, where a Ctrl-C would be printed and lost."""
    members.add(ref(member, members.discard))


def _alive(members: set[ref[T]]) -> list[T]:
    return [member for weak in members.copy() if (member := weak()) is not None]


class Environment(Opaque):
    """A table of top-level bindings, in front of a parent's.

    One with a `title` is built in: frozen, and shared by every interpreter. One with a `budget`
    is a sandbox: all code evaluated in it is metered.
    """

    def __init__(
        self, parent: Environment | None = None, *, title: str = "", budget: Budget | None = None
    ) -> None:
        self.parent = parent
        self.title = title
        self.budget: Budget | None = budget or (parent.budget if parent else None)
        self.table: dict[Identifier, Global | Syntax] = {}
        self.pending: dict[Symbol, Link | Callable[[], object]] = {}
        self.changes = 0  # how often a name here has got another variable, or left its built-in
        self.watchers: set[ref[Watcher]] = set()
        self.children: set[ref[Environment]] = set()
        self.join_parent()

    def join_parent(self) -> None:
        if self.parent is not None and not self.parent.title:
            _add_weakly(self.parent.children, self)

    def add_watcher(self, watcher: Watcher) -> None:
        _add_weakly(self.watchers, watcher)

    def family(self) -> list[Environment]:
        """This environment, and all that inherit from it."""
        found = [self]
        for environment in found:
            found += _alive(environment.children)
        return found

    def announce_change(self) -> None:
        for environment in self.family():
            environment.changes += 1
            for watcher in _alive(environment.watchers):
                watcher.reconsider()

    def find(self, identifier: Identifier) -> Global | Syntax | None:
        """The binding of `identifier` here or in a parent."""
        if self.pending and identifier in self.pending:
            self._force(symbol_of(identifier))
        binding = self.table.get(identifier)
        if binding is None and self.parent is not None:
            binding = self.parent.find(identifier)
            if binding is not None and self.parent.title:
                binding = self._adopt(identifier, binding)
        return binding

    def _force(self, symbol: Symbol) -> None:
        # The entry stays until it is done, so that another thread waits here for the value.
        with _FORCING:
            entry = self.pending.get(symbol)
            if entry is None or symbol in self.table:
                return
            if not isinstance(entry, Link):
                entry()
            elif (binding := entry.environment.find(entry.symbol)) is not None:
                self.table[symbol] = self._adopt(symbol, binding)
            del self.pending[symbol]

    def _adopt(self, identifier: Identifier, binding: Global | Syntax) -> Global | Syntax:
        """A user's environment gets its own copy of a built-in variable, free to be redefined."""
        if self.title or self.budget or not (isinstance(binding, Global) and binding.constant):
            return binding
        copy = self.table[identifier] = Global(symbol_of(identifier), self)
        copy.value, copy.pristine = binding.value, True
        return copy

    def lookup(self, symbol: Symbol) -> Global | Syntax:
        """Like `find`, but an unknown name gets a variable that a later `define` will fill."""
        binding = self.find(symbol)
        if binding is None:
            binding = Global(symbol, self)
            if not self.title:
                self.table[symbol] = binding
        return binding

    def declare(self, identifier: Identifier) -> Global:
        """The variable that a `define` of `identifier` here assigns."""
        binding = self.table.get(identifier) if self.title else self.find(identifier)
        if not isinstance(binding, Global) or binding.home is not self or binding.constant:
            hidden = binding
            binding = Global(symbol_of(identifier), self, constant=bool(self.title))
            if isinstance(hidden, Global) and hasattr(hidden, "value"):
                binding.value = hidden.value  # for (define f (wrap f))
            self.bind(identifier, binding)
            if hidden is not None and not self.title:
                self.announce_change()
        binding.expect_assignment()
        for heir in self.family()[1:]:
            heir._stop_waiting(identifier)
        return binding

    def _stop_waiting(self, identifier: Identifier) -> None:
        """A name that was used here before it had a value has been defined in a parent."""
        binding = self.table.get(identifier)
        if isinstance(binding, Global) and not hasattr(binding, "value"):
            del self.table[identifier]
            self.announce_change()

    def bind(self, identifier: Identifier, binding: Global | Syntax) -> None:
        if isinstance(identifier, Alias):
            identifier.bound = True
        elif not self.title:
            self.pending.pop(identifier, None)
        self.table[identifier] = binding

    def link(self, symbol: Symbol, link: Link) -> None:
        self.table.pop(symbol, None)
        self.pending[symbol] = link

    def define(self, symbol: Symbol, value: Value) -> None:
        self.declare(symbol).value = value

    def lend(self, symbol: Symbol, value: Value) -> None:
        """Bind `symbol` to a value that can't be assigned."""
        variable = Global(symbol, self, constant=True)
        variable.value = value
        self.bind(symbol, variable)

    def names(self) -> list[str]:
        """Every bound name, sorted."""
        found = {symbol.name for symbol in self.pending}
        for identifier, binding in list(self.table.items()):
            bound = isinstance(binding, Syntax) or hasattr(binding, "value")
            if bound and isinstance(identifier, Symbol):
                found.add(identifier.name)
        found.update(self.parent.names() if self.parent else ())
        return sorted(found)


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
