"""What a Python value comes back as after a trip through Scheme, mostly without making the trip."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from sexpr.builtins.exchange import Procedure, in_transit, to_python
from sexpr.values.data import Pair, Unique, Vector
from sexpr.values.recursion import THREAD

NUMBERS = frozenset({int, float, bool})
NESTING = 4  # deeper data make the trip, which may recurse further than Python allows
_SCALARS = {"f": float, "i": int, "u": int, "b": bool}  # by NumPy's kinds


class _Flat(list[Any]):
    """A list that no user holds, and whose elements need no copying."""


class Crossing:
    """It learns each type from the first value of it that makes the trip."""

    def __init__(self) -> None:
        self.unchanged: set[type] = {*NUMBERS, str, bytes, type(None)}
        self.converters: dict[type, Callable[[Any], Any]] = {_Flat: list}

    def crossed(self, value: Any, nesting: int = NESTING) -> Any:
        """`to_python(in_transit(value))`."""
        kind = type(value)
        if kind is list or kind is tuple:
            if self.unchanged.issuperset(map(type, value)):
                return value[:]
            if nesting:
                return kind([self.crossed(item, nesting - 1) for item in value])
        elif kind in self.converters:
            return self.converters[kind](value)
        elif kind in self.unchanged:
            return value
        copy = _trip(value)
        self._learn(value, copy)
        return copy

    def held(self, value: Any) -> Any:
        """An argument as it is kept during a call, to be `crossed` again for each use."""
        if type(value) is list and self.unchanged.issuperset(map(type, value)):
            return _Flat(value)
        return self.crossed(value)

    def _learn(self, value: Any, copy: Any) -> None:
        kind, numpy = type(value), sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.ndarray):
            self.converters[kind] = _from_array
        elif copy is value and not isinstance(value, Pair | Vector | Unique | Procedure):
            self.unchanged.add(kind)
        elif numpy and isinstance(value, numpy.generic) and value.dtype.kind in _SCALARS:
            self.converters[kind] = _SCALARS[value.dtype.kind]


def _trip(value: Any) -> Any:
    with THREAD.recursion:
        return to_python(in_transit(value))


def _from_array(array: Any) -> Any:
    return array if array.ndim else _trip(array)
