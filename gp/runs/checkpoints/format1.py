"""Checkpoints of format 1, which have digests of the experiment in place of facts and evidence."""

from __future__ import annotations

import hashlib
from typing import Any

from gp.breeding.settings import Parameters
from gp.engine.experiments import Experiment
from gp.engine.packing import loss_of, pack_value
from gp.runs.checkpoints.facts import FREE_TO_CHANGE
from sexpr.values.printer import write


def migrated(slot: dict[str, Any]) -> dict[str, Any]:
    """A slot in format 2. It keeps its digests until it is next saved."""
    slot = slot | {"facts": {}, "evidence": None}
    if "islands" in slot:
        losses = [loss_of(island[3]) for island in slot["islands"]]
        totals, best = dict(slot["totals"]), pack_value(min(losses))
        stagnation = [totals.pop("improved"), best, losses.index(min(losses)), best, 0.0]
        slot["islands"] = [
            {"population": population, "champion": champion, "memory": memory}
            for _, _, population, champion, _, memory in slot["islands"]
        ]
        slot["totals"] = totals | {"stagnation": stagnation, "failures": {}}
    return slot


def _digest(values: list[Any]) -> str | None:
    """As format 1 made them, for plain values. None if there is anything else."""
    hashed, stack = hashlib.sha256(), values[::-1]
    while stack:
        value = stack.pop()
        if hasattr(value, "tobytes"):
            label = f"{value.shape}".encode() + value.tobytes()
        elif isinstance(value, list | tuple):
            label = f"sequence {len(value)}".encode()
            stack += reversed(value)
        elif isinstance(value, bool | str):
            label = repr(value).encode()
        elif isinstance(value, int | float):
            label = write(value).encode()
        else:
            return None
        hashed.update(len(label).to_bytes(8) + label)
    return hashed.hexdigest()


def difference(slot: dict[str, Any], experiment: Experiment) -> str | None:
    """By the digests that have no code in them."""
    settings = [
        [name, value]
        for name, value in vars(experiment.parameters).items()
        if name not in FREE_TO_CHANGE and value != getattr(Parameters, name)
    ]
    digests = {"parameters": None if experiment.parameters.start_with else _digest(settings)}
    if "trials" in slot and slot["fingerprints"]["termination"] != repr(experiment.termination):
        return "other termination"
    if experiment.fitness.relative:  # so there is no replay to go by
        digests["fitness or data"] = _digest(experiment.fitness.released_identity())
    for part, digest in digests.items():
        if digest not in (None, slot["fingerprints"][part]):
            return f"other {part}"
    return None
