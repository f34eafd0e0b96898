"""numba's decorators, with this project's options. Blanket `fastmath` would make NaN tests false."""

from __future__ import annotations

import inspect
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from gp.native.cache import CodeCache, digest, user_folders
from gp.native.sources import sources_digest

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILER = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)


class _Cache(NullCache):  # type: ignore[misc]
    """What a numba dispatcher asks for a signature's code before compiling it, and tells after."""

    def __init__(self, store: CodeCache) -> None:
        self.store = store

    def _variant(self, signature: Any, context: Any) -> str:
        return digest(str(signature), _COMPILER, context.codegen().magic_tuple())

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = self.store.load(self._variant(signature, context))
        return None if content is None else CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # such addresses hold in this process alone
            variant = self._variant(signature, result.target_context)
            self.store.save(variant, serialize.dumps(result._reduce()))


def compiled_on(store: CodeCache, function: F) -> F:
    """An entry point whose code is kept on `store`."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(store)
    return cast("F", dispatcher)


def compiled(function: F) -> F:
    """An entry point, cached beside its source or else in the user's cache folder."""
    path = Path(inspect.getfile(function))
    folders = [Path(numba.config.CACHE_DIR, "evoscheme")] if numba.config.CACHE_DIR else []
    folders += [path.parent / "__pycache__", *user_folders("kernels")]
    # Installations that share a folder must not take each other's entries for stale ones.
    name = f"{path.stem}-{function.__name__}-{digest(path.parent)[:8]}"
    return compiled_on(CodeCache(folders, name, sources_digest(function)), function)


def inlined(function: F) -> F:
    """A helper that only compiled code calls. It allocates nothing, so it counts no references."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast("F", numba.njit(**options)(function))


def summing(function: F) -> F:
    """A helper whose sums may be reordered, so that they vectorise. The order is still fixed."""
    options = {"fastmath": {"reassoc"}, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast("F", numba.njit(**options)(function))
