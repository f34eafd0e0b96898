"""Compiled code on disk. What is stale, damaged or out of reach counts as absent.

An entry is one file, NAME.SOURCES.VARIANT.nbc. SOURCES is a digest of all that was compiled, and
VARIANT of the signature, the compiler and the processor. The file is written atomically and opens with
a checksum of its name and content, since damaged machine code would crash the process that loads it.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from sexpr.files import write_atomically

KEPT = 200  # entries in a folder; the least recently used go first
SUFFIX = ".nbc"
_CHECKSUM_BYTES = 32


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def user_folders(kind: str) -> list[Path]:
    """The user's cache for one kind of code, or nothing if there is no home to keep it in."""
    try:
        folder = user_cache_path("evoscheme") / kind
    except RuntimeError:
        return []
    return [folder] if folder.is_absolute() else []


def folders_for(source: Path) -> list[Path]:
    """Where code compiled from this file is kept: beside it, or else in the user's cache folder."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    first = [Path(chosen, "evoscheme")] if chosen else []
    return [*first, source.parent / "__pycache__", *user_folders("kernels")]


def entry_name(source: Path, function: str) -> str:
    """Installations that share a folder must not take each other's entries for stale ones."""
    return f"{source.stem}-{function}-{digest(source.parent)[:8]}"


def _checksum(filename: str, content: bytes) -> bytes:
    return hashlib.sha256(filename.encode() + content).digest()


def has_entry(folders: Sequence[Path], name: str) -> bool:
    """Whether anything is stored under `name`. It may yet prove stale or damaged."""
    with suppress(OSError):
        return any(any(folder.glob(f"{name}.*{SUFFIX}")) for folder in folders)
    return False


class CodeCache(NamedTuple):
    """The entries for one function. They are sought in every folder, and kept in the first that
    can be written."""

    folders: Sequence[Path]
    name: str
    sources: str

    def _filename(self, variant: str) -> str:
        return f"{self.name}.{self.sources}.{variant}{SUFFIX}"

    def load(self, variant: str) -> bytes | None:
        filename = self._filename(variant)
        for folder in self.folders:
            with suppress(OSError):
                stored = (folder / filename).read_bytes()
                checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == _checksum(filename, content):
                    with suppress(OSError):
                        os.utime(folder / filename)
                    return content
        return None

    def save(self, variant: str, content: bytes) -> None:
        filename = self._filename(variant)
        for folder in self.folders:
            try:
                if not folder.parent.is_dir():
                    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.mkdir(exist_ok=True)
                write_atomically(folder / filename, _checksum(filename, content) + content)
            except OSError:
                continue
            with suppress(OSError):  # another process may be tidying too
                self._tidy(folder)
            return

    def _tidy(self, folder: Path) -> None:
        for path in folder.glob(f"{self.name}.*{SUFFIX}"):
            if not path.name.startswith(f"{self.name}.{self.sources}."):
                path.unlink(missing_ok=True)
        newest_first = sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
        for path in newest_first[KEPT:]:
            path.unlink(missing_ok=True)
