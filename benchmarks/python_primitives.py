"""Python primitives and a Python fitness that calls the program, here and in DEAP.

Both get the very same functions. Times are whole runs, breeding included, divided by the nodes of
all the programs that were scored.
"""

import functools
import gc
import itertools
import math
import operator
import random
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from deap import gp as deap_gp

import gp
from benchmarks.common import heading, row
from benchmarks.deap_runs import evolve

POPULATION, GENERATIONS, TOURNAMENT, MAX_SIZE = 300, 15, 5, 80
SEEDS = (1, 2, 3)


class Work(NamedTuple):
    title: str
    variables: int
    functions: list[tuple[Callable, int]]
    cost: Callable  # of a program, as a function
    constants: tuple = ()
    reals: bool = False  # there are random constants too
    actions: tuple = ()  # if there are any, the functions are lazy, and these are the terminals


def protected_divide(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def add(a, b):
    return a + b


def subtract(a, b):
    return a - b


def multiply(a, b):
    return a * b


def divide(a, b):
    return a / b if abs(b) > 1e-9 else 1.0


def if_then_else(test, yes, no):
    return yes if test else no


STANDARD = [
    *[(f, 2) for f in (operator.add, operator.sub, operator.mul, protected_divide)],
    *[(f, 1) for f in (operator.neg, math.cos, math.sin)],
]
OWN = [(f, 2) for f in (add, subtract, multiply, divide)]


def regression(title, functions, count):
    generator = random.Random(count)
    points = [(generator.uniform(-2, 2), generator.uniform(-2, 2)) for _ in range(count)]
    cases = [(x, y, x**3 + x * y - math.sin(3 * y) + generator.gauss(0, 0.3)) for x, y in points]

    def cost(f):
        return sum(abs(f(x, y) - target) for x, y, target in cases)

    return Work(
        f"{title}, {count:,} call{'' if count == 1 else 's'}", 2, functions, cost, reals=True
    )


def parity():
    cases = [(bits, sum(bits) % 2 == 0) for bits in itertools.product((False, True), repeat=6)]
    functions = [(operator.and_, 2), (operator.or_, 2), (operator.not_, 1), (if_then_else, 3)]

    def cost(f):
        return sum(f(*bits) != even for bits, even in cases)

    return Work("Booleans, 64 calls", 6, functions, cost, (True, False))


def join(a, b):
    return (a + b)[:24]


def first_half(a):
    return a[: len(a) // 2]


def rest(a):
    return a[1:]


def backwards(a):
    return a[::-1]


SEQUENCES = [(join, 2), (first_half, 1), (rest, 1), (backwards, 1)]


def mismatches(got, wanted):
    return sum(a != b for a, b in itertools.zip_longest(got, wanted))


def strings():
    names = ["ada lovelace", "alan turing", "john koza", "grace hopper", "john mccarthy"]
    cases = [(*name.split(), ", ".join(name.split()[::-1]).upper()) for name in names * 4]

    def cost(f):
        return sum(mismatches(f(first, last), wanted) for first, last, wanted in cases)

    return Work("Strings, 20 calls", 2, [*SEQUENCES, (str.upper, 1)], cost, (",", " "))


def lists():
    generator = random.Random(0)
    cases = [generator.sample(range(20), 8) for _ in range(20)]

    def cost(f):
        return sum(mismatches(f(case), sorted(case)) for case in cases)

    return Work("Lists of 8, 20 calls", 1, SEQUENCES, cost)


class Interval:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def plus(self, other):
        return Interval(self.low + other.low, self.high + other.high)

    def minus(self, other):
        return Interval(self.low - other.high, self.high - other.low)

    def hull(self, other):
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def halved(self):
        return Interval(self.low / 2, self.high / 2)


def objects():
    cases = [(Interval(k, k + 1), Interval(-k, k / 3)) for k in range(50)]
    functions = [(Interval.plus, 2), (Interval.minus, 2), (Interval.hull, 2), (Interval.halved, 1)]

    def cost(f):
        results = [(a, f(a, b)) for a, b in cases]
        return sum(abs(r.low - 2.7 * a.low) + abs(r.high - 3.3 * a.high) for a, r in results)

    return Work("Objects, 50 calls", 2, functions, cost)


def arrays():
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 100))
    target = x**3 + x * y - np.sin(3 * y)
    functions = [(np.add, 2), (np.subtract, 2), (np.multiply, 2), (np.sin, 1)]

    def cost(f):
        return float(np.abs(f(x, y) - target).sum())

    return Work("NumPy arrays of 100, 1 call", 2, functions, cost, reals=True)


class Forager:
    """It has 200 moves on a torus, and the program is called until they are used up."""

    SIDE = 16
    FOOD = frozenset(random.Random(0).sample(list(itertools.product(range(SIDE), repeat=2)), 60))

    def cost(self, f):
        self.food, self.place, self.heading, self.moves = set(self.FOOD), (0, 0), (1, 0), 200
        while self.moves > 0:
            f()
        return len(self.food)

    def ahead(self):
        (x, y), (dx, dy) = self.place, self.heading
        return (x + dx) % self.SIDE, (y + dy) % self.SIDE

    def forward(self):
        if self.moves > 0:
            self.moves -= 1
            self.place = self.ahead()
            self.food.discard(self.place)

    def turn(self):
        if self.moves > 0:
            self.moves -= 1
            self.heading = -self.heading[1], self.heading[0]

    def if_food(self, yes, no):
        return yes() if self.ahead() in self.food else no()


def both(first, second):
    first()
    second()


def forager():
    ant = Forager()
    functions = [(ant.if_food, 2), (both, 2)]
    return Work(
        "Lazy functions, 200 moves", 0, functions, ant.cost, actions=(ant.forward, ant.turn)
    )


WORK = [
    regression("DEAP's regression example", STANDARD, 1),
    regression("DEAP's regression example", STANDARD, 20),
    regression("DEAP's regression example", STANDARD, 1000),
    regression("Arithmetic by `def`", OWN, 100),
    regression("Arithmetic by `def`", OWN, 1000),
    parity(),
    strings(),
    lists(),
    objects(),
    arrays(),
    forager(),
]


def ours(work, seed):
    """Seconds, and the size of each program scored."""
    sizes = []

    def cost(tree):
        sizes.append(tree.size)
        return work.cost(tree)

    terminals = [f"x{k}" for k in range(work.variables)] + [gp.random_real()] * work.reals
    terminals += [*map(gp.constant, work.constants), *work.actions]
    functions = [gp.function(f, arity, lazy=bool(work.actions)) for f, arity in work.functions]
    settings = {"population": POPULATION, "generations": GENERATIONS, "tournament": TOURNAMENT}
    start = time.process_time()
    experiment = gp.experiment(
        terminals, functions, gp.minimize(cost), max_size=MAX_SIZE, **settings
    )
    gp.run(experiment, seed=seed)
    return time.process_time() - start, sizes


def deap(work, seed):
    sizes, primitives = [], deap_gp.PrimitiveSet("main", work.variables)
    for function, arity in work.functions:
        # DEAP has no lazy functions. Its own ant builds a routine of partial applications.
        delayed = functools.partial(functools.partial, function)
        primitives.addPrimitive(delayed if work.actions else function, arity, function.__name__)
    for constant in work.constants:
        primitives.addTerminal(constant)
    for action in work.actions:
        primitives.addTerminal(action)
    if work.reals:
        primitives.addEphemeralConstant("constant", _RANDOM_REAL)

    def cost(tree):
        sizes.append(len(tree))
        try:
            return min(math.inf, work.cost(deap_gp.compile(tree, primitives)))
        except (ArithmeticError, ValueError):
            return math.inf

    start = time.process_time()
    evolve(primitives, cost, POPULATION, GENERATIONS, TOURNAMENT, MAX_SIZE, seed)
    return time.process_time() - start, sizes


_RANDOM_REAL = functools.partial(random.uniform, -5, 5)


def afresh(engine, work, seed):
    """So that neither pays for collecting what the other left, or what numba holds."""
    gc.collect()
    gc.freeze()
    return engine(work, seed)


def per_node(runs):
    """Microseconds a node, and the mean size, over all the runs."""
    sizes = [size for _, run in runs for size in run]
    return sum(seconds for seconds, _ in runs) / sum(sizes) * 1e6, statistics.fmean(sizes)


def main(work_list=WORK, seeds=SEEDS):
    for _ in range(3):  # until breeding has been compiled
        ours(WORK[0], 0)
    heading("Microseconds a node scored (mean size)", "Work", "evoscheme", "DEAP", "Ratio")
    for work in work_list:
        with np.errstate(all="ignore"):
            runs = [[afresh(engine, work, seed) for engine in (ours, deap)] for seed in seeds]
        mine, theirs = map(per_node, zip(*runs, strict=True))
        cells = [f"{microseconds:.1f} ({size:.0f})" for microseconds, size in (mine, theirs)]
        row(work.title, *cells, f"{theirs[0] / mine[0]:.1f}x")


if __name__ == "__main__":
    main()
