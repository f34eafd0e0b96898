"""Compiling a translation through numba, and keeping the result in the user's cache folder."""

from __future__ import annotations

from typing import Any

from gp.evaluation.simulation.translation import ENTRY
from sexpr.native import cache

LOADED: dict[str, int] = {}  # each entry point's address in this process, by digest
FOLDER = "simulators"


def digest_of(source: str) -> str:
    return cache.digest(source)


def is_cached(digest: str) -> bool:
    return digest in LOADED or cache.has_entry(cache.user_folders(FOLDER), digest)


def _linker(source: str, entry: str) -> Any:
    """A numba intrinsic that links `source` into its caller and gives the address of `entry`."""
    from llvmlite import binding, ir
    from numba import types
    from numba.extending import intrinsic

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        module = binding.parse_assembly(source)
        module.triple, module.data_layout = builder.module.triple, builder.module.data_layout
        module.verify()
        context.active_code_library.add_llvm_module(module)
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64).as_pointer()])
        return builder.ptrtoint(ir.Function(builder.module, kind, entry), ir.IntType(64))

    def link(_: Any) -> Any:
        return types.int64(), generate

    return intrinsic(link)


def _load(source: str, digest: str) -> int:
    from gp.native.jit import compiled_on
    from gp.native.sources import sources_digest

    entry = f"{ENTRY}_{digest}"
    link = _linker(source.replace(ENTRY, entry), entry)

    def address() -> Any:
        return link()

    # numba makes its symbols from this name, and no two simulators in a process may share one.
    address.__qualname__ = f"address_{digest}"
    sources = cache.digest(sources_digest(address), sources_digest(compiled_on))
    return int(compiled_on(cache.CodeCache(cache.user_folders(FOLDER), digest, sources), address)())


def address_of(source: str, digest: str) -> int:
    if digest not in LOADED:
        LOADED[digest] = _load(source, digest)
    return LOADED[digest]
