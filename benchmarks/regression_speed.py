"""Whole regression runs on one core, after compilation, in Operon, DEAP, gplearn and here."""

import functools
import random
import statistics
import subprocess
import sys

import numpy as np

import gp
from benchmarks.common import heading, row, timed
from benchmarks.workloads import SEEDS, problem, regression

POPULATION, GENERATIONS, TOURNAMENT, MAX_SIZE = 1000, 30, 5, 50
SLOTS = POPULATION * (GENERATIONS + 1)
ARITHMETIC, TRANSCENDENTAL = "+ - * %", "+ - * % sin cos exp safe-log"
WORK = [
    (ARITHMETIC, 20),
    (ARITHMETIC, 1000),
    (ARITHMETIC, 10_000),
    (TRANSCENDENTAL, 10_000),
    (ARITHMETIC, 100_000),
]


def ours(functions, x, y, seed):
    experiment = regression(
        x, y, functions, population=POPULATION, generations=GENERATIONS, tournament=TOURNAMENT
    )
    seconds, result = timed(lambda: gp.run(experiment, seed=seed))
    return seconds, result.history[-1].size, result.evaluations


def operon(functions, x, y, seed):
    from pyoperon.sklearn import SymbolicRegressor

    extra = ",sin,cos,exp,logabs" if functions == TRANSCENDENTAL else ""
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable" + extra, objectives=["mse"],
        population_size=POPULATION, generations=GENERATIONS, tournament_size=TOURNAMENT,
        max_length=MAX_SIZE, max_depth=17, optimizer_iterations=0, n_threads=1, random_state=seed,
    )  # fmt: skip
    seconds, _ = timed(lambda: model.fit(x, y))
    size = statistics.fmean(one.Genotype.Length for one in model.individuals_[:POPULATION])
    return seconds, size, model.stats_["evaluation_count"]


def deap(functions, x, y, seed):
    from deap import gp as deap_gp

    from benchmarks.deap_runs import evolve

    primitives = deap_gp.PrimitiveSet("main", 5)
    for function in (np.add, np.subtract, np.multiply):
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: np.where(b == 0, 0.0, np.divide(a, b)), 2, "divide")
    primitives.addEphemeralConstant("constant", functools.partial(random.uniform, -5, 5))
    columns = np.ascontiguousarray(x.T)

    def cost(tree):
        error = np.mean((deap_gp.compile(tree, primitives)(*columns) - y) ** 2)
        return error if np.isfinite(error) else np.inf

    with np.errstate(all="ignore"):
        settings = POPULATION, GENERATIONS, TOURNAMENT, MAX_SIZE, seed
        seconds, counts = timed(lambda: evolve(primitives, cost, *settings))
    return seconds, *counts


def gplearn(functions, x, y, seed):
    from gplearn.genetic import SymbolicRegressor

    model = SymbolicRegressor(
        population_size=POPULATION, generations=GENERATIONS + 1, tournament_size=TOURNAMENT,
        metric="mse", random_state=seed,
    )  # fmt: skip
    seconds, _ = timed(lambda: model.fit(x, y))
    return seconds, model.run_details_["average_length"][-1], SLOTS


def summary(runs):
    seconds, size, scored = map(statistics.median, zip(*runs, strict=True))
    return f"{seconds / SLOTS * 1e6:.1f} ({size:.0f} nodes, {scored / SLOTS:.0%})"


def peak_memory():
    script = (
        "import resource; from benchmarks.regression_speed import *;"
        "ours(ARITHMETIC, *problem(100_000), 1);"
        "print([line for line in open('/proc/self/status') if 'VmHWM' in line][0].split()[1])"
    )
    return int(subprocess.check_output([sys.executable, "-c", script])) // 1024


def main():
    ours(ARITHMETIC, *problem(100), 0)
    title = "Microseconds a slot (final mean size, share of slots scored)"
    heading(title, "Rows", "evoscheme", "DEAP", "gplearn")
    for rows in (20, 1000):
        data = problem(rows)
        mine = summary([ours(ARITHMETIC, *data, seed) for seed in SEEDS])
        row(f"{rows:,}", mine, *[summary([peer(ARITHMETIC, *data, 1)]) for peer in (deap, gplearn)])
    print(f"\nPeak memory at 100,000 rows: {peak_memory()} MB.")


if __name__ == "__main__":
    main()
