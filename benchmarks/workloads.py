"""Runs that use only the public API, each in a process of its own, so that any release can do them.

`python workloads.py NAME ARGUMENT...` prints microseconds a slot, the final mean size, and the bytes
a slot that the run added to the peak memory.
"""

import json
import resource
import statistics
import sys
import time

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


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(name, *arguments):
    experiment = globals()[name](*arguments)
    population = experiment.parameters.population
    large = population > 100_000
    warming = tournaments(600) if name == "tournaments" else experiment
    gp.run(warming, seed=0)
    before, runs = peak(), []
    for seed in SEEDS[:1] if large else SEEDS:
        start = time.perf_counter()
        history = gp.run(experiment, seed=seed).history
        runs.append(
            ((time.perf_counter() - start) / len(history) / population * 1e6, history[-1].size)
        )
    return *map(statistics.median, zip(*runs, strict=True)), (peak() - before) / population


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
