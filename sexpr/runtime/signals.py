"""SIGTERM as an exception, so that a run saves its checkpoint before the process ends."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

TERMINATED = 128 + signal.SIGTERM

_received = threading.Event()


def _terminate(*_: object) -> None:
    if not _received.is_set():  # a second signal must not cut the saving short
        _received.set()
        raise SystemExit(TERMINATED)


@contextmanager
def ending_on_sigterm() -> Iterator[None]:
    """Leave by `SystemExit`, even if code inside caught the first. A host's own handler stays."""
    main = threading.current_thread() is threading.main_thread()
    installing = main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if installing:
        _received.clear()
        signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        ended = main and _received.is_set()
        if installing:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            _received.clear()
        if ended:
            raise SystemExit(TERMINATED)
