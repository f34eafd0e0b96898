"""Which island does what.

An island's role is a view of the target and a pace. A quick island piles up terms, which suits
noisy data. A slow one breeds at length for each of a few, and starts afresh often, which suits laws.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from gp.formulas import tuning
from gp.formulas.search.sums.records import Record
from gp.formulas.search.sums.views import PRODUCT, SUM

QUICK, SLOW = "quick", "slow"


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
    thrift: float = 0.0  # a slow island's charge for a node, for each row

    def in_role(self, role: tuple[str, str]) -> Memory:
        return self if role == self.role else Memory(role, self.views, self.records, self.solved)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Memory:
        records = [Record(*record) for record in saved["records"]]
        known = {field.name for field in dataclasses.fields(cls)}  # format 1 has more
        fields = {name: value for name, value in saved.items() if name in known}
        fields |= {"role": tuple(saved["role"]), "records": records}
        return cls(**fields)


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
    turn = list(errors)[epoch % len(errors)]
    if errors[leader] < tuning.CLEAN:
        roles = [(leader, QUICK), (product, SLOW), (product, SLOW), (turn, SLOW)]
    else:
        roles = [(leader, QUICK), (rival, QUICK), (leader, QUICK), (leader, QUICK)]
    return [roles[number % len(roles)] for number in range(len(memories))]
