"""Two workers against one, and what migration and checkpoints cost."""

import pickle
import statistics
import tempfile
import time
from pathlib import Path

import gp
from benchmarks.common import heading, row, timed
from benchmarks.workloads import SEEDS, problem, regression
from gp.engine.evolution import Evolution
from gp.runs.checkpoints.saving import Saver
from gp.runs.state import State

ISLANDS, EACH, ROWS = 4, 1000, 50_000
SECONDS = 30  # that the run takes on one worker, roughly


def experiment(generations):
    return regression(
        *problem(ROWS), population=ISLANDS * EACH, islands=ISLANDS, generations=generations
    )


def long_experiment():
    """With about as many generations as take `SECONDS`."""
    gp.run(experiment(1), workers=1)
    seconds, _ = timed(lambda: gp.run(experiment(60), seed=0, workers=1))
    return experiment(round(6 * SECONDS / seconds) * 10)


def one_worker_and_two():
    ready = long_experiment()
    runs = [
        [timed(lambda s=seed, n=workers: gp.run(ready, seed=s, workers=n))[0] for workers in (1, 2)]
        for seed in SEEDS
    ]
    return sorted(runs, key=lambda run: run[0] / run[1])[len(runs) // 2]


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
    generations = 120
    ready, epochs = experiment(generations), generations // 10
    gp.run(experiment(1), workers=1)
    with (
        tempfile.TemporaryDirectory() as folder,
        Stopwatch((Saver, "save")) as saving,
        Stopwatch((Evolution, "exchange"), (State, "after")) as coordinating,
        Stopwatch((Evolution, "offer"), (Evolution, "receive")) as migrating,
    ):
        whole, result = timed(
            lambda: gp.run(ready, seed=1, workers=1, checkpoint=Path(folder, "run"))
        )
        file_size = Path(folder, "run").stat().st_size

    # All that an epoch's boundary adds for one island: packing it, sending it twice, unpacking it.
    strategy, island = result.raw.strategy, result.raw.state.islands[0]
    with ready.context.entered():
        packing, packed = typical(lambda: island.packed(strategy))
        sending, message = typical(lambda: pickle.dumps(pickle.loads(pickle.dumps(packed))))
        unpacking, _ = typical(lambda: packed.opened(strategy))
    coordinator = coordinating.seconds / epochs / ISLANDS + sending
    boundary = (packing + unpacking + sending + coordinator) * ISLANDS * epochs + migrating.seconds

    heading(
        f"{ISLANDS} islands of {EACH:,}, {generations} generations, {ROWS:,} rows",
        "Measure",
        "Result",
    )
    row("The run, on one worker", f"{whole:.1f} s")
    row("Migration, with moving the islands", f"{boundary / whole:.1%}")
    row("Checkpoints", f"{saving.seconds / whole:.1%}, for {file_size // 1000} kB")
    row("Bytes each way, an island and epoch", f"{len(message) // 1000} kB")
    row("Coordinator's time, an island and epoch", f"{coordinator * 1000:.1f} ms")


if __name__ == "__main__":
    main()
