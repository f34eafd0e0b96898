"""Which island does what.

An island's role is a view of the target and a pace. A quick island piles up terms, which suits
noisy data. A slow one breeds at length for each of a few, and starts afresh often, which suits laws.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from gp.formulas.search.sums.records import Record
from gp.formulas.search.sums.views import INVERSE, PRODUCT, SQUARE, SUM

QUICK, SLOW = "quick", "slow"
CLEAN = 3e-3  # below this relative error, the data may follow a law
NOISELESS = 1e-8  # and below this, a still closer approximation is of no use


@dataclasses.dataclass
class Memory:
    """What an island keeps beside its population. A generation changes only its own copy."""

    role: tuple[str, str]  # a view and a pace
    views: list[str]  # that suit this target
    records: list[Record] = dataclasses.field(default_factory=list)
    solved: bool = False
    terms: list[str] = dataclasses.field(default_factory=list)  # of the present sum
    limit: int = 1  # on their number
    stale: int = 0  # generations without progress
    age: int = 0  # generations since it began afresh
    best: tuple[float, list[str]] | None = None  # a quick island's best merit, and those terms
    thrift: float = 0.0  # a slow island's charge for a node, for each row

    def in_role(self, role: tuple[str, str]) -> Memory:
        return self if role == self.role else Memory(role, self.views, self.records, self.solved)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Memory:
        records = [Record(*record) for record in saved["records"]]
        best = saved["best"] and tuple(saved["best"])
        fields: dict[str, Any] = {"role": tuple(saved["role"]), "records": records, "best": best}
        return cls(**saved | fields)


def first_role(island: int, views: list[str]) -> tuple[str, str]:
    return PRODUCT if island % 2 and PRODUCT in views else SUM, QUICK if island % 4 < 2 else SLOW


def next_roles(memories: list[Memory], epoch: int) -> list[tuple[str, str]]:
    """Give more islands to the view that is doing best, and slow ones only to clean data."""
    errors = dict.fromkeys(memories[0].views, math.inf)
    for _, error, view, _ in (record for memory in memories for record in memory.records):
        errors[view] = min(errors[view], error)
    leader, *others = sorted(errors, key=errors.__getitem__)
    rival = next((view for view in others if view in (SUM, PRODUCT)), leader)
    product = PRODUCT if PRODUCT in errors else SUM
    rota = [view for view in (SUM, SQUARE, PRODUCT, SUM, INVERSE, PRODUCT) if view in errors]
    turn = rota[epoch // 3 % len(rota)]
    if errors[leader] < NOISELESS:
        roles = [
            (rota[(epoch // 3 + 1) % len(rota)], SLOW),
            (product, SLOW),
            (product, SLOW),
            (turn, SLOW),
        ]
    elif errors[leader] < CLEAN:
        doubtful = epoch > 3 and errors[leader] > CLEAN / 20  # it may be noise after all
        roles = [
            (leader, QUICK),
            (rival, QUICK) if doubtful else (product, SLOW),
            (product, SLOW),
            (turn, SLOW),
        ]
    else:
        close = errors[rival] < 1.3 * errors[leader] or epoch < 2
        spare = (turn, SLOW) if errors[leader] < 0.03 or epoch % 6 == 1 else (leader, QUICK)
        roles = [(leader, QUICK), (rival if close else leader, QUICK), (leader, QUICK), spare]
    return [roles[number % len(roles)] for number in range(len(memories))]
