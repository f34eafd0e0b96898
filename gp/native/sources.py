"""A digest of all the source that can go into a compiled function.

numba's own cache looks only at the function's file, though it compiles in the helpers that the
function calls and the constants that it reads, wherever they come from.
"""

from __future__ import annotations

import functools
import hashlib
import numbers
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from sexpr.native.cache import digest

PACKAGES = ("gp", "sexpr")


@functools.cache
def _text_digest(module: ModuleType) -> str:
    """Remembered, so that it describes the code that is loaded even if an upgrade comes later."""
    loader: Any = module.__loader__
    return hashlib.sha256(loader.get_data(module.__file__)).hexdigest()


def _flattened(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        yield from _flattened(value) if isinstance(value, tuple) else [value]


def sources_digest(function: Callable[..., Any]) -> str:
    """Of the function's module, the project's modules that it imports from, and so on.

    An imported constant doesn't say where it came from, so constants count by their values.
    """
    packages = {*PACKAGES, function.__module__.partition(".")[0]}
    names, parts = [function.__module__], list[object]()
    for name in names:
        module = sys.modules[name]
        parts.append(_text_digest(module))
        for value in _flattened(v for key, v in vars(module).items() if not key.startswith("__")):
            if isinstance(value, numbers.Number | str | bytes | np.ndarray):
                parts.append(pickle.dumps(value))
                continue
            is_module = isinstance(value, ModuleType)
            home = str(getattr(value, "__name__" if is_module else "__module__", ""))
            if home.partition(".")[0] in packages and home not in names:
                names.append(home)
    return digest(*parts)
