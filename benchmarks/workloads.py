"""Runs that use only the public API, each in a process of its own, so that any release can do them.

`python workloads.py NAME ARGUMENT...` prints microseconds a slot, the final mean size, and the bytes
a slot that a run allocates at its peak.
"""

import json
import statistics
import sys
import time
import tracemalloc

import numpy as np

import gp

SEEDS = (1, 2, 3, 4, 5)
BITS = ["a0", "a1", "a2", *[f"d{k}" for k in range(8)]]


def problem(rows):
    generator = np.random.default_rng(rows)
    x = generator.uniform(-3, 3, (rows, 5))
    a, b, c, d, e = x.T
    return x, a * b + np.sin(2 * c) * d + e**2 / (1 + a**2) + generator.normal(0, 0.5, rows)


def regression(x, y, functions="+ - * %", **settings):
    columns = {f"x{k}": x[:, k] for k in range(5)}
    fitness = gp.regression(columns | {"y": y}, "y", "mse")
    return gp.experiment(
        [*columns, gp.random_real()], functions.split(), fitness, max_size=50, **settings
    )


def multiplexer(*bits):
    return bits[3 + bits[0] + 2 * bits[1] + 4 * bits[2]]


def eleven_multiplexer():
    fitness = gp.truth_table(multiplexer)
    return gp.experiment(
        BITS, ["and", "or", "not", "if"], fitness, population=4000, tournament=7, generations=10
    )


def lexicase():
    return regression(*problem(2000), population=1000, generations=10, selection="epsilon-lexicase")


def tournaments(population):
    return regression(*problem(20), population=int(population), generations=30)


def timed_run(experiment, seed):
    start = time.perf_counter()
    history = gp.run(experiment, seed=seed).history
    slots = len(history) * experiment.parameters.population
    return (time.perf_counter() - start) / slots * 1e6, history[-1].size


def measure(name, *arguments):
    """A large population is run only once, so its time includes the tracing of its memory."""
    experiment = globals()[name](*arguments)
    population = experiment.parameters.population
    gp.run(tournaments(600) if name == "tournaments" else experiment, seed=0)
    runs = [timed_run(experiment, seed) for seed in SEEDS if population <= 100_000]
    tracemalloc.start()
    traced = timed_run(experiment, SEEDS[0])
    peak = tracemalloc.get_traced_memory()[1]
    return *map(statistics.median, zip(*runs or [traced], strict=True)), peak / population


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
