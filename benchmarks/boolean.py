"""Success rates under Koza's settings, and the 11-multiplexer's speed beside DEAP."""

import itertools
import operator
import sys

import gp
from benchmarks.common import heading, row, timed
from benchmarks.workloads import eleven_multiplexer, multiplexer

PUBLISHED = [
    ("even-3", 3, False, "100%"),
    ("even-4", 4, False, "42%"),
    ("even-4 with ADFs", 4, True, "100%"),
]
POPULATION, GENERATIONS = 4000, 10


def even(*bits):
    return sum(bits) % 2 == 0


def parity(runs):
    heading("Koza's settings, population 4,000, 51 generations", "Problem", "Published", "Ours")
    for title, count, with_adfs, published in PUBLISHED:
        experiment = gp.experiment(
            [f"d{k}" for k in range(count)], ["and", "or", "nand", "nor"], gp.truth_table(even),
            adfs={"adf0": "ab", "adf1": "abc"} if with_adfs else None,
            preset="koza", population=4000, generations=50, target=1, seed=1,
        )  # fmt: skip
        row(title, published, gp.run_many(experiment, runs).describe())


def deap(bit_parallel, generations):
    from deap import gp as deap_gp

    from benchmarks.deap_runs import evolve

    cases = list(itertools.product((0, 1), repeat=11))
    wanted = [multiplexer(*case) for case in cases]
    *columns, packed = (
        int("".join(map(str, bits)), 2) for bits in (*zip(*cases, strict=True), wanted)
    )
    primitives, ones = deap_gp.PrimitiveSet("main", 11), (1 << 2048) - 1 if bit_parallel else 1
    primitives.addPrimitive(operator.and_, 2)
    primitives.addPrimitive(operator.or_, 2)
    primitives.addPrimitive(lambda a: a ^ ones, 1, "negate")
    choose = (
        (lambda a, b, c: c ^ (a & (b ^ c))) if bit_parallel else (lambda a, b, c: b if a else c)
    )
    primitives.addPrimitive(choose, 3, "choose")

    def cost(tree):
        function = deap_gp.compile(tree, primitives)
        if bit_parallel:
            return (function(*columns) ^ packed).bit_count()
        return sum(function(*case) != bit for case, bit in zip(cases, wanted, strict=True))

    seconds, (size, _) = timed(lambda: evolve(primitives, cost, POPULATION, generations, 7, 200, 1))
    return seconds / (generations + 1), size


def speed():
    experiment = eleven_multiplexer()
    gp.run(experiment, seed=0)
    seconds, result = timed(lambda: gp.run(experiment, seed=1))
    ours = seconds / (GENERATIONS + 1)
    heading(
        "The 11-multiplexer, population 4,000",
        "Engine",
        "us a slot",
        "Mean size",
        "Ratio",
    )
    row("evoscheme", f"{ours / POPULATION * 1e6:.1f}", f"{result.history[-1].size:.0f}", "")
    for title, parallel, generations in (
        ("DEAP, case by case", False, 3),
        ("DEAP, made bit-parallel", True, 10),
    ):
        theirs, size = deap(parallel, generations)
        row(title, f"{theirs / POPULATION * 1e6:.0f}", f"{size:.0f}", f"{theirs / ours:.0f}x")


if __name__ == "__main__":
    speed()
    parity(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
