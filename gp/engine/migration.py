"""Who moves where. It depends only on the seed, the generation and the islands, in their order."""

from __future__ import annotations

import itertools
from random import Random

from gp.engine.packing import Packed, loss_of
from sexpr.values.randomness import derive_seed


def migrate(
    emigrants: list[list[Packed]], topology: str, seed: int, generation: int
) -> list[list[tuple[int, Packed]]]:
    """For each island, its immigrants, each with the island that it left.

    In a ring each island hears from the one before it; at random, from any other. Fully connected,
    it takes the best that all the others offer, as many as it sends.
    """
    count = len(emigrants)
    if topology == "full":
        offers = [(source, packed) for source, group in enumerate(emigrants) for packed in group]
        offers.sort(key=lambda offer: loss_of(offer[1]))
        return [
            list(
                itertools.islice(
                    (offer for offer in offers if offer[0] != home), len(emigrants[home])
                )
            )
            for home in range(count)
        ]
    random = Random(derive_seed(seed, "migration", generation))
    steps = [1 if topology == "ring" else random.randrange(1, count) for _ in range(count)]
    sources = [(home - step) % count for home, step in enumerate(steps)]
    return [[(source, packed) for packed in emigrants[source]] for source in sources]
