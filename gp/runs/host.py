"""What a run takes from the program that hosts it: flags, and someone to tell of its progress."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from gp.notices import log
from sexpr.values.context import current

if TYPE_CHECKING:
    from gp.engine.experiments import Experiment
    from gp.engine.strategy import Champion, Member, Row
    from gp.runs.checkpoints.files import Checkpoint


class Progress(NamedTuple):
    rows: list[Row]  # the generations since the last report
    champion: Champion
    evaluations: int
    seconds: float
    bests: list[Any]  # each island's best fitness, if there are several
    routes: list[tuple[int, int]]  # of the latest migration, from island to island
    migrations: int
    members: Callable[[], Sequence[Member]]  # of the first island, fittest first


class Observer:
    """Hears about runs. This one says nothing."""

    def started(self, experiment: Experiment, seed: int, drawn: bool) -> None:
        pass

    def progressed(self, progress: Progress) -> None:
        pass

    def stopped(self, reason: str | None) -> None:
        """`reason` is None if the run ended in an error."""

    def notice(self, text: str) -> None:
        pass


class Logged(Observer):
    """Passes notices to the logger `gp` as warnings, which Python shows unless told not to."""

    def notice(self, text: str) -> None:
        log(text)


@dataclass
class Host:
    seed: int | None = None  # overrides every experiment's
    workers: int | None = None  # by default, one for each core, once a run proves long enough
    cluster: Any = None  # a Dask scheduler's address, or a client
    checkpoint: Checkpoint | None = None
    observer: Observer = field(default_factory=Logged)
    interrupted: bool = False  # Ctrl-C ended a run, so no other should start

    def notice(self, text: str) -> None:
        self.observer.notice(text)

    def close(self) -> None:
        """Let others have the checkpoint."""
        if self.checkpoint is not None:
            self.checkpoint.close()


def host() -> Host:
    found: Host = current().extensions.setdefault("host", Host())
    return found
