"""A tally of the evaluations that a compiled simulator handed to the plain path."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

WORTH_TELLING = 0.03
FEWEST_TO_TELL = 100  # evaluations, while a run goes on


@dataclass
class HandOvers:
    native: int = 0
    causes: Counter[str] = field(default_factory=Counter)  # each with its place and its cure

    def __add__(self, other: HandOvers) -> HandOvers:
        return HandOvers(self.native + other.native, self.causes + other.causes)

    @property
    def evaluations(self) -> int:
        """Since the run was found long enough to compile for."""
        return self.native + self.causes.total()

    @property
    def share(self) -> float:
        return self.causes.total() / max(self.evaluations, 1)

    def notice(self, final: bool) -> str | None:
        if self.share <= WORTH_TELLING or (self.evaluations < FEWEST_TO_TELL and not final):
            return None
        [(cause, _)] = self.causes.most_common(1)
        return (
            f"{self.share:.0%} of evaluations were handed to the slow, plain path, because {cause}"
        )
