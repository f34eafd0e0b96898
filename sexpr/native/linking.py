"""A module's text to machine code in this process, by way of the user's cache folder."""

from __future__ import annotations

import ctypes
import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

from sexpr.native import cache, support

FOLDER = "simulators"
MOST_REMEMBERED = 20
_OBJECTS: dict[str, bytes] = {}  # the latest modules of this process, by digest
_LOCK = threading.Lock()  # LLVM's context is for one thread at a time
_NUMBERS = itertools.count()


def anything_loaded() -> bool:
    return bool(_OBJECTS)


def is_cached(source: str) -> bool:
    name = cache.digest(source)
    return name in _OBJECTS or cache.has_entry(cache.user_folders(FOLDER), name)


@functools.cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


def _processor() -> dict[str, str]:
    llvm = _llvm()
    return {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}


def _target() -> Any:
    target = _llvm().Target.from_triple(_llvm().get_process_triple())
    return target.create_target_machine(**_processor(), opt=2, reloc="pic", codemodel="small")


@functools.cache
def _linker() -> Any:
    return _llvm().create_lljit_compiler(_target(), use_jit_link=True)


def _compile(source: str) -> bytes:
    llvm, target = _llvm(), _target()
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(target.emit_object(module))


def _object_code(source: str) -> bytes:
    name = cache.digest(source)
    code = _OBJECTS.pop(name, None)
    if code is None:
        own = cache.digest(__loader__.get_data(__file__))  # type: ignore[name-defined]
        store = cache.CodeCache(cache.user_folders(FOLDER), name, own)
        variant = cache.digest(
            _llvm().llvm_version_info, _llvm().get_process_triple(), _processor()
        )
        if (code := store.load(variant)) is None:
            store.save(variant, code := _compile(source))
    _OBJECTS[name] = code
    if len(_OBJECTS) > MOST_REMEMBERED:
        del _OBJECTS[next(iter(_OBJECTS))]
    return code


class Linked:
    """One copy of a module's code, with registers and roots of its own. It is unloaded with this."""

    def __init__(self, source: str, roots: int) -> None:
        with _LOCK:
            builder = _llvm().JITLibraryBuilder().add_object_img(_object_code(source))
            for name in support.PYTHON_FUNCTIONS:
                address = ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value
                builder.import_symbol(name, address)
            for name in (support.ENTRY, support.ROOTS):
                builder.export_symbol(name)
            self._library = builder.add_current_process().link(_linker(), f"m{next(_NUMBERS)}")
        # An exception that Python raised for machine code comes out of this call.
        self.enter: Callable[[], None] = ctypes.PYFUNCTYPE(None)(self._library[support.ENTRY])
        self.roots_address: int = self._library[support.ROOTS]
        self.roots: Any = (ctypes.c_int64 * roots).from_address(self.roots_address)
