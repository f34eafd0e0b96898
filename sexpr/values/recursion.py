"""How deep a thread may recurse: a million calls in Scheme, and Python's own limit in a callback.

Scheme's calls stay off the C stack. Those of a user's function may not, as through `repr` or
`sorted`, and only the recursion limit keeps them from crashing the process. `sys.setrecursionlimit`
would change it for all threads at once, so we move each thread's count of the calls it has left.
"""

from __future__ import annotations

import ctypes
import sys
import threading

DEEPEST_RECURSION = 1_050_000  # Python frames; a Scheme call through `map` or `guard` takes a few
_LARGEST_COUNT = 2**31 - 100  # the counter is a C int, and a host may have set the limit near that


def _calls_left() -> ctypes.c_int:
    """CPython's counter for this thread, which has no public name. It lies just before the limit."""
    thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    fields = (ctypes.c_int * 24).from_address(thread_state)

    def one_call_deeper(position: int) -> int:
        return int(fields[position])

    for position in range(len(fields) - 1):
        beside_limit = fields[position + 1] == sys.getrecursionlimit()
        if beside_limit and one_call_deeper(position) == fields[position] - 1:
            return ctypes.c_int.from_address(thread_state + position * ctypes.sizeof(ctypes.c_int))
    sys.setrecursionlimit(DEEPEST_RECURSION)  # a Python that counts in some other way
    return ctypes.c_int()


class RecursionAllowance:
    """One thread's. Entering it gives Scheme its depth, or gives that back in a callback."""

    __slots__ = ("allowance", "left", "outer", "withheld")

    def __init__(self) -> None:
        self.left = _calls_left()
        self.withheld = DEEPEST_RECURSION  # calls that only Scheme may make, while it isn't running
        self.allowance = sys.maxsize  # the calls that a callback may make
        self.outer: list[tuple[int, int]] = []

    def __enter__(self) -> None:
        left = self.left.value
        granted = min(self.withheld, _LARGEST_COUNT - left)
        self.outer.append((granted, self.allowance))
        # Callbacks within callbacks share one allowance, as they share the C stack.
        self.allowance = min(self.allowance, left)
        self.left.value += granted
        self.withheld = 0

    def __exit__(self, *_: object) -> None:
        self.withheld, self.allowance = self.outer.pop()
        self.left.value -= self.withheld


class _Thread(threading.local):
    def __init__(self) -> None:
        self.recursion = RecursionAllowance()


THREAD = _Thread()
