"""Somewhere else to run tasks: the interface that local processes and a cluster share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gp.runs.epochs import Job

Function = Callable[[Job, Any], Any]
Receiver = Callable[[int, Any], Any]  # takes a task's position and its result


class Workers:
    """None at all. The caller runs tasks itself for as long as workers aren't `wanted`."""

    wanted = False

    def note(self, seconds: float, done: float, ahead: float) -> None:
        """The caller took this long over `done` pieces of work, and expects `ahead` more."""

    def takes_legs(self, tasks: int) -> bool:
        """Whether so many tasks should come a leg at a time, to keep every worker busy to the end.
        If so, what `receive` returns, unless it is None, is run as that task's next leg."""
        return False

    def map(
        self, function: Function, tasks: Sequence[Any], receive: Receiver, pure: bool = False
    ) -> None:
        """Run `function` on a copy of the job and each task, handing in results as they come.

        If it is `pure`, it touches nothing outside that copy, and so may run in this process.
        """
        raise NotImplementedError

    def close(self) -> None:
        pass
