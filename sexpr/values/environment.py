"""Top-level environments, which are values too, and the variables and keywords that they hold."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar
from weakref import ref

from sexpr.values.budget import Budget
from sexpr.values.data import Opaque, Symbol, Value


class Renamed(Opaque):
    """A name that a macro introduced, which is bound apart from its symbol."""

    __slots__ = ("bound", "symbol")
    bound: bool  # few ever are, and the rest need no search
    symbol: Symbol


Name: TypeAlias = Symbol | Renamed


def symbol_of(identifier: Name) -> Symbol:
    return identifier.symbol if isinstance(identifier, Renamed) else identifier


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


@dataclass(slots=True, eq=False)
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
        self.table: dict[Name, Global | Syntax] = {}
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

    def find(self, identifier: Name) -> Global | Syntax | None:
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

    def _adopt(self, identifier: Name, binding: Global | Syntax) -> Global | Syntax:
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

    def declare(self, identifier: Name) -> Global:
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

    def _stop_waiting(self, identifier: Name) -> None:
        """A name that was used here before it had a value has been defined in a parent."""
        binding = self.table.get(identifier)
        if isinstance(binding, Global) and not hasattr(binding, "value"):
            del self.table[identifier]
            self.announce_change()

    def bind(self, identifier: Name, binding: Global | Syntax) -> None:
        if isinstance(identifier, Renamed):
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
