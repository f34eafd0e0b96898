"""numba's decorators, with this project's options. Blanket `fastmath` would make NaN tests false."""

from __future__ import annotations

import functools
import inspect
import pickle
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import infer_global

from gp.native.ledger import Ledger
from gp.native.sources import sources_digest
from gp.notices import notify
from sexpr.native.cache import CodeCache, digest, entry_name, folders_for

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILER = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)


@functools.cache
def _announce() -> None:
    notify("compiling to machine code, which takes some seconds and is then kept")


def load_compiler() -> None:
    """Most of the time that a first call of cached code would take."""
    cpu_target.target_context.refresh()


class _Cache(NullCache):  # type: ignore[misc]
    """What a numba dispatcher asks for a signature's code before compiling it, and tells after."""

    def __init__(self, store: CodeCache) -> None:
        self.store = store

    def _variant(self, signature: Any, context: Any) -> str:
        return digest(str(signature), _COMPILER, context.codegen().magic_tuple())

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = self.store.load(self._variant(signature, context))
        if content is not None:
            return CompileResult._rebuild(context, *pickle.loads(content))
        _announce()
        self.began = time.perf_counter()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        Ledger.compiling += time.perf_counter() - self.began
        if not result.library.has_dynamic_globals:  # such addresses hold in this process alone
            variant = self._variant(signature, result.target_context)
            self.store.save(variant, serialize.dumps(result._reduce()))


def compiled_on(store: CodeCache, function: F, **options: Any) -> F:
    """An entry point whose code is kept on `store`."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    dispatcher._cache = _Cache(store)
    return cast("F", dispatcher)


def compiled(function: F, **options: Any) -> F:
    """An entry point, cached beside its source or else in the user's cache folder."""
    path = Path(inspect.getfile(function))
    store = CodeCache(
        folders_for(path), entry_name(path, function.__name__), sources_digest(function)
    )
    return compiled_on(store, function, **options)


class _Helper(CPUDispatcher):  # type: ignore[misc]
    """Takes every integer as 64 bits. Otherwise it would be compiled again for a constant, and for a
    number read from a narrower array, and so would all that it calls."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        widened = [types.int64 if isinstance(kind, types.Integer) else kind for kind in arguments]
        return super().get_call_template(tuple(widened), keywords)


_CALLABLE: dict[Callable[..., Any], _Helper] = {}  # the plain functions that compiled code can call
_ENTRY_POINTS: dict[Callable[..., Any], Any] = {}


def machine_code(function: F, helpers: Iterable[Callable[..., Any]]) -> F:
    """A plain function, which allocates nothing and may call the `helpers`, as an entry point."""
    if function not in _ENTRY_POINTS:
        for helper in set(helpers) - _CALLABLE.keys():
            options = {"nopython": True, "_nrt": False, "no_cpython_wrapper": True, **_OPTIONS}
            _CALLABLE[helper] = _Helper(helper, targetoptions=options)
            infer_global(helper, types.Dispatcher(_CALLABLE[helper]))
        _ENTRY_POINTS[function] = compiled(function, _nrt=False)
    return cast("F", _ENTRY_POINTS[function])


def inlined(function: F) -> F:
    """A helper that only compiled code calls. It allocates nothing, so it counts no references."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast("F", numba.njit(**options)(function))


def summing(function: F) -> F:
    """A helper whose sums may be reordered, so that they vectorise. The order is still fixed."""
    options = {"fastmath": {"reassoc"}, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast("F", numba.njit(**options)(function))
