"""Writing a file so that it is either whole and new, or as it was."""

from __future__ import annotations

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for."""
    name = os.path.abspath(path)
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name):
        return int(numbered[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def is_stream(path: Path) -> bool:
    """Whether writing to it replaces nothing: it is a pipe, a terminal or the like."""
    return _descriptor(path) is not None or path.is_fifo() or path.is_char_device()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Errors name the file that was asked for, and not its draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def _draft(path: Path, content: bytes) -> Iterator[Path]:
    """A file beside `path`, under a name that no other thread or machine will choose."""
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with _naming(path):
        # Opened afresh by name, a redirected /dev/stdout would be written from its start.
        if (descriptor := _descriptor(path)) is not None:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(content)
        elif path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            real = Path(os.path.realpath(path))
            with _draft(real, content) as draft:
                with suppress(FileNotFoundError):
                    shutil.copymode(real, draft)
                draft.replace(real)


def check_writable(path: Path) -> None:
    """Raise the `OSError` that writing would, and change nothing.

    It tries, since permissions alone say nothing of /proc, a read-only mount or a full disk.
    """
    with _naming(path):
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")
            return
        with suppress(FileNotFoundError):
            path.stat()
            if not os.access(path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if path.is_char_device():
            with path.open("wb", buffering=0) as device:
                device.write(b"")
        elif not path.is_fifo():  # opening a pipe and closing it would end its reader
            with _draft(Path(os.path.realpath(path)), b"\n"):
                pass
