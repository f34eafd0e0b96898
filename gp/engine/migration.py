"""Who moves where. It depends only on the seed, the generation and the islands, in their order."""

from __future__ import annotations

import itertools
from random import Random

from gp.engine.populations import Travelling
from gp.engine.strategy import Arrival
from sexpr.values.randomness import derive_seed


def migrate(
    emigrants: list[Travelling], topology: str, seed: int, generation: int
) -> list[Arrival]:
    """For each island, its immigrants, as `Population.joined_by` takes them.

    In a ring each island hears from the one before it; at random, from any other. Fully connected,
    it takes the best that all the others offer, as many as it sends.
    """
    count = len(emigrants)
    offers = [
        [(source, at) for at in range(len(group.losses))] for source, group in enumerate(emigrants)
    ]
    if topology == "full":
        ranked = sorted(itertools.chain(*offers), key=lambda o: emigrants[o[0]].losses[o[1]])
        groups = [
            list(
                itertools.islice((offer for offer in ranked if offer[0] != home), len(offers[home]))
            )
            for home in range(count)
        ]
    else:
        random = Random(derive_seed(seed, "migration", generation))
        steps = [1 if topology == "ring" else random.randrange(1, count) for _ in range(count)]
        groups = [offers[(home - step) % count] for home, step in enumerate(steps)]
    return [
        Arrival([source for source, _ in group], [(emigrants[source], at) for source, at in group])
        for group in groups
    ]
