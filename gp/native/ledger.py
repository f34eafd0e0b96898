"""The time that this process has spent for want of machine code, and on making it."""

import time


class Ledger:
    uncompiled = 0.0  # in portable functions that Python ran
    compiling = 0.0  # in numba, on code that wasn't cached
    loaded = False  # some portable function has run as machine code


def clock() -> float:
    """Seconds, not counting compilation."""
    return time.perf_counter() - Ledger.compiling
