"""The random numbers that the user's code draws, all made to follow from the run's seed."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sexpr.values.context import current


class SchemeRandom(random.Random):
    """Python's methods over the interpreter's random source, so that one seed governs both."""

    def seed(self, *_: Any, **__: Any) -> None:
        pass

    def random(self) -> float:
        return current().random.real()

    def getrandbits(self, k: int, /) -> int:
        return current().random.integer(1 << k)


RANDOM = SchemeRandom()


def global_generators() -> dict[str, Any]:
    """The objects behind `random.random` and, if it is loaded, `numpy.random.random`."""
    modules = {name: sys.modules.get(name) for name in ("random", "numpy.random")}
    return {name: module.random.__self__ for name, module in modules.items() if module}


def is_global_generator(value: Any) -> bool:
    return any(value is generator for generator in global_generators().values())


def global_states() -> tuple[Any, Any]:
    """Values that compare equal until a global generator is drawn from."""
    numpy = sys.modules.get("numpy.random")
    return random.getstate(), numpy and numpy.get_state()[1].tobytes() + b"%d" % numpy.get_state()[
        2
    ]


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's global generators, and afterwards put them back as they were."""
    numpy = sys.modules.get("numpy.random")
    before, numpys = random.getstate(), numpy and numpy.get_state()
    random.seed(seed)
    if numpy:
        numpy.seed(divmod(seed, 1 << 32))
    try:
        yield
    finally:
        random.setstate(before)
        if numpy:
            numpy.set_state(numpys)
