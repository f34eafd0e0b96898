"""Two workers against one, and what migration and checkpoints cost."""

import pickle
import statistics
import tempfile
import time
from pathlib import Path

import gp
from benchmarks.common import heading, row, timed
from benchmarks.regression_speed import problem
from gp.runs.checkpoints import files as checkpoints
from gp.runs.state import State

ISLANDS, EACH, GENERATIONS, ROWS = 4, 1000, 120, 50_000


def experiment(**changes):
    x, y = problem(ROWS)
    columns = {f"x{k}": x[:, k] for k in range(5)}
    settings = {
        "population": ISLANDS * EACH,
        "islands": ISLANDS,
        "generations": GENERATIONS,
    } | changes
    fitness = gp.regression(columns | {"y": y}, "y", "mse")
    return gp.experiment(
        [*columns, gp.random_real()], "+-*%", fitness, max_size=50, seed=1, **settings
    )


class Stopwatch:
    """Adds up the time spent in some functions."""

    def __init__(self, *places):
        self.seconds = 0.0
        self.places = [(owner, name, getattr(owner, name)) for owner, name in places]

    def __enter__(self):
        for owner, name, function in self.places:
            setattr(owner, name, self.watched(function))
        return self

    def watched(self, function):
        def call(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            self.seconds += time.perf_counter() - start
            return result

        return call

    def __exit__(self, *_):
        for owner, name, function in self.places:
            setattr(owner, name, function)


def typical(action):
    """The median of several timings, since one this short may be mostly a garbage collection."""
    timings = [timed(action) for _ in range(9)]
    return statistics.median(seconds for seconds, _ in timings), timings[0][1]


def main():
    gp.run(experiment(generations=1), workers=1)
    ready, epoch_count = experiment(), GENERATIONS // 10
    with (
        tempfile.TemporaryDirectory() as folder,
        Stopwatch((checkpoints.Checkpoint, "save")) as saving,
    ):
        one, alone = timed(lambda: gp.run(ready, workers=1, checkpoint=Path(folder, "run")))
        file_size = Path(folder, "run").stat().st_size
    one -= saving.seconds
    with Stopwatch(
        (gp.runs.loop, "migrate"), (State, "after"), (gp.runs.loop._Run, "_report")
    ) as coordinating:
        two, together = timed(lambda: gp.run(ready, workers=2))
    assert repr(alone.best_program) == repr(together.best_program)

    # All that an epoch's boundary adds for one island: packing it, sending it twice, unpacking it.
    primitives, colony = ready.primitives, alone.raw.state.colonies[0]
    with ready.context.entered():
        packing, packed = typical(lambda: colony.packed(primitives))
        sending, message = typical(lambda: pickle.dumps(pickle.loads(pickle.dumps(packed))))
        unpacking, _ = typical(
            lambda: gp.programs.graph.Graph().add_all(packed.island(primitives).programs)
        )
    coordinator = coordinating.seconds / epoch_count / ISLANDS + sending
    boundary = (packing + unpacking + sending + coordinator) * ISLANDS * epoch_count

    heading(
        f"{ISLANDS} islands of {EACH:,}, {GENERATIONS} generations, {ROWS:,} rows",
        "Measure",
        "Result",
        "Target",
    )
    row("One worker, then two", f"{one:.1f} s, {two:.1f} s: {one / two:.2f}x", "1.7x")
    row("Migration, with moving the islands", f"{boundary / one:.1%}", "under 5%")
    row("Checkpoints", f"{saving.seconds / one:.1%}, for {file_size // 1000} kB", "under 5%")
    row("Bytes each way, an island and epoch", f"{len(message) // 1000} kB", "")
    row("Coordinator's time, an island and epoch", f"{coordinator * 1000:.1f} ms", "")


if __name__ == "__main__":
    main()
