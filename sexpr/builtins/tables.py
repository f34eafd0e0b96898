"""Hash tables, with SRFI 69's names. They keep their keys in order of insertion, so runs repeat."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from sexpr.builtins.checks import natural, predicate, procedure
from sexpr.builtins.numbers import is_finite
from sexpr.runtime.calls import accepts, invoke_nested
from sexpr.runtime.costs import PAIR_CELLS, scans, traverses
from sexpr.syntax.registry import BUILTINS, builtin, builtin_of
from sexpr.values.arithmetic import exact, is_number
from sexpr.values.budget import Meter
from sexpr.values.data import (
    FALSE,
    VOID,
    Char,
    Opaque,
    Pair,
    String,
    Symbol,
    Unique,
    Value,
    boolean,
    cons,
    make_list,
)
from sexpr.values.equality import equal_key, eqv_key
from sexpr.values.errors import expected
from sexpr.values.printer import brief

_KEYS: dict[str, Callable[[Value], Hashable]] = {
    "equal?": equal_key,
    "eqv?": eqv_key,
    "eq?": eqv_key,
    "=": lambda number: eqv_key(exact(number) if is_finite(number) else number),
    "char=?": lambda char: char.glyph,
    "symbol=?": lambda symbol: symbol.name,
    "string=?": lambda string: string.text,
    "string-ci=?": lambda string: string.text.casefold(),
}
_USUAL_HASHES = {
    "eq?": "hash-by-identity",
    "eqv?": "hash-by-identity",
    "string=?": "string-hash",
    "string-ci=?": "string-ci-hash",
}
_HASH_BOUND = 1 << 32


class HashTable(Opaque):
    """One whose equivalence is a built-in that has a Python key to match."""

    __slots__ = ("entries", "equivalence", "hasher")

    def __init__(self, equivalence: str, hasher: Value = None) -> None:
        self.equivalence = equivalence
        self.hasher = hasher  # as it was given, if it was
        self.entries: dict[Any, tuple[Value, Value]] = {}

    def describe(self) -> str:
        return f"hash-table of {len(self.entries)}"

    def key(self, value: Value) -> Hashable:
        return _KEYS[self.equivalence](value)

    def put(self, key: Value, value: Value) -> None:
        self.entries[self.key(key)] = key, value

    @property
    def same(self) -> Value:
        return BUILTINS[self.equivalence]

    def delete(self, key: Value) -> None:
        self.entries.pop(self.key(key), None)

    def clear(self) -> None:
        self.entries.clear()

    def copy(self) -> HashTable:
        copy = HashTable(self.equivalence, self.hasher)
        copy.entries.update(self.entries)
        return copy


class CustomTable(HashTable):
    """One with the user's own equivalence. An entry's Python key is its hash and a serial number.

    With no hash function all keys share a bucket, as ours might part keys that are the same to it.
    """

    __slots__ = ("buckets", "compare", "serial")

    def __init__(self, compare: Value, hasher: Value) -> None:
        super().__init__("", hasher)
        self.compare = compare
        self.buckets: dict[int, list[tuple[int, int]]] = {}
        self.serial = 0

    @property
    def same(self) -> Value:
        return self.compare

    def key(self, value: Value) -> tuple[int, int]:
        """That of the entry for `value`, or else one that is free."""
        code = 0
        if self.hasher is not None:
            bound = [] if accepts(self.hasher, 1) else [_HASH_BOUND]
            code = invoke_nested(self.hasher, value, *bound)
            if type(code) is not int:
                raise expected("an exact integer from the hash function", code)
        for key in list(self.buckets.get(code, ())):
            entry = self.entries.get(key)
            if entry and invoke_nested(self.compare, entry[0], value) is not FALSE:
                return key
        self.serial += 1
        return code, self.serial

    def rows(self) -> list[Value]:
        """The hash, key and value of each entry in turn."""
        return [part for (code, _), entry in self.entries.items() for part in (code, *entry)]

    def refill(self, rows: list[Value]) -> None:
        """The inverse of `rows`, which calls none of the user's procedures."""
        self.clear()
        for code, key, value in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
            self.serial += 1
            self._store((code, self.serial), key, value)

    def put(self, key: Value, value: Value) -> None:
        self._store(self.key(key), key, value)

    def _store(self, found: tuple[int, int], key: Value, value: Value) -> None:
        if found not in self.entries:
            self.buckets.setdefault(found[0], []).append(found)
        self.entries[found] = key, value

    def delete(self, key: Value) -> None:
        found = self.key(key)
        if self.entries.pop(found, None):
            self.buckets[found[0]].remove(found)
            if not self.buckets[found[0]]:
                del self.buckets[found[0]]

    def clear(self) -> None:
        super().clear()
        self.buckets.clear()

    def copy(self) -> HashTable:
        copy = CustomTable(self.compare, self.hasher)
        copy.refill(self.rows())
        return copy


def _table(value: Value) -> HashTable:
    if not isinstance(value, HashTable):
        raise expected("a hash table", value)
    return value


def _keyed(meter: Meter, arguments: Sequence[Value]) -> None:
    if len(arguments) > 1 and isinstance(arguments[0], HashTable):
        before = meter.steps
        traverses(meter, arguments[1:2])
        # Keys chosen to collide make a look-up as slow as a search, so a large table costs more.
        meter.charge((before - meter.steps) * (len(arguments[0].entries) // 256), 16)


def _whole(meter: Meter, arguments: Sequence[Value]) -> None:
    if arguments and isinstance(arguments[0], HashTable):
        count = len(arguments[0].entries)
        meter.charge(2 * count, 2 * PAIR_CELLS * count)


@builtin("make-hash-table", cost=lambda meter, _: meter.charge(2, 32))
def _make(same: Value = None, hasher: Value = None, *_: Value) -> HashTable:
    info = builtin_of(BUILTINS["equal?"] if same is None else same)
    if info is not None and info.name in _KEYS:
        return HashTable(info.name, hasher if callable(hasher) else None)
    return CustomTable(procedure(same), None if hasher is None else procedure(hasher))


predicate("hash-table?", lambda x: isinstance(x, HashTable))
builtin("hash-table-size", "hash-table-count")(lambda table: len(_table(table).entries))
builtin("hash-table-equivalence-function")(lambda table: _table(table).same)


@builtin("hash-table-hash-function")
def _hash_function(table: Value) -> Value:
    usual = _USUAL_HASHES.get(_table(table).equivalence, "hash")
    return table.hasher or BUILTINS[usual]


@builtin("hash-table-set!", cost=_keyed)
def _set(table: Value, key: Value, value: Value) -> Value:
    _table(table).put(key, value)
    return VOID


@builtin("hash-table-ref/default", cost=_keyed)
def _ref(table: Value, key: Value, default: Value) -> Value:
    entry = _table(table).entries.get(table.key(key))
    return default if entry is None else entry[1]


@builtin("hash-table-exists?", "hash-table-contains?", cost=_keyed)
def _exists(table: Value, key: Value) -> Value:
    return boolean(_table(table).key(key) in table.entries)


@builtin("hash-table-delete!", cost=_keyed)
def _delete(table: Value, key: Value) -> Value:
    _table(table).delete(key)
    return VOID


@builtin("hash-table-clear!")
def _clear(table: Value) -> Value:
    _table(table).clear()
    return VOID


@builtin("hash-table-copy", cost=_whole)
def _copy(table: Value, *_: Value) -> HashTable:
    return _table(table).copy()


def _listing(name: str, make: Callable[[Value, Value], Any]) -> None:
    builtin(name, cost=_whole)(lambda t: make_list([make(*e) for e in _table(t).entries.values()]))


_listing("hash-table-keys", lambda key, _: key)
_listing("hash-table-values", lambda _, value: value)
_listing("hash-table->alist", cons)


def _hashing(names: list[str], text_of: Callable[[Value], str]) -> None:
    def cost(meter: Meter, arguments: Sequence[Value]) -> None:
        meter.charge(1000)
        scans(meter, [argument for argument in arguments if type(argument) is String])

    @builtin(*names, cost=cost)
    def hashed(value: Value, bound: Value = _HASH_BOUND) -> int:
        return zlib.crc32(text_of(value).encode()) % max(natural(bound), 1)


def _content(value: Value) -> str:
    return (value.name if type(value) is Symbol else brief(value)).casefold()


def _identity(value: Value) -> str:
    """Contents can change, and addresses would make runs differ, which leaves only the type."""
    if is_number(value) or isinstance(value, Symbol | Char | Unique):
        return _content(value)
    return "pair" if isinstance(value, Pair) else type(value).__name__


_hashing(["hash", "equal-hash"], _content)
_hashing(["string-hash"], _content)
_hashing(["string-ci-hash"], lambda string: _content(String(string.text.casefold())))
_hashing(["hash-by-identity"], _identity)
