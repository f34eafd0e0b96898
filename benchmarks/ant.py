"""The example's ant, and one that is tuned for DEAP. `speed.py` has this row in its table too."""

import re
from functools import partial

import numpy as np

import gp
from benchmarks.common import heading, row, timed
from benchmarks.workloads import SEEDS
from repl.commands.examples import example_sources

POPULATION, GENERATIONS, TOURNAMENT, MAX_SIZE = 1000, 30, 7, 100
SLOTS = POPULATION * (GENERATIONS + 1)
DEFINITIONS = example_sources()["ant"].split("(define ant\n")[0]
FINAL_SIZE = f"""
(define (final-size seed)
  (define ant
    (experiment
      (terminals (move) (left) (right))
      (functions (if-food-ahead _ _) (begin _ _) (begin _ _ _))
      (fitness forage)
      (parameters (population {POPULATION}) (tournament {TOURNAMENT}) (max-size {MAX_SIZE}) (seed seed))
      (termination (generations {GENERATIONS}))))
  (last (history (run ant) 'size)))"""


def ours():
    scheme = gp.Interpreter()
    scheme.eval(f"{DEFINITIONS} {FINAL_SIZE} (final-size 0)")
    return lambda seed: scheme.eval(f"(final-size {seed})")


def deap_problem(deap_gp):
    trail = "".join(re.findall(r'"([.#]{32})"', DEFINITIONS))
    fresh, grid = [cell == "#" for cell in trail], []
    moves = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    ahead = [[(c // 32 + dr) % 32 * 32 + (c + dc) % 32 for c in range(1024)] for dr, dc in moves]
    cell = heading = clock = eaten = 0

    def turn(by):
        def act():
            nonlocal clock, heading
            if clock < 600:
                clock, heading = clock + 1, (heading + by) & 3

        return act

    def move():
        nonlocal clock, cell, eaten
        if clock < 600:
            clock, cell = clock + 1, ahead[heading][cell]
            if grid[cell]:
                grid[cell], eaten = False, eaten + 1

    primitives = deap_gp.PrimitiveSet("main", 0)
    primitives.addPrimitive(
        lambda a, b: lambda: a() if grid[ahead[heading][cell]] else b(), 2, "sense"
    )
    primitives.addPrimitive(lambda a, b: lambda: a() or b(), 2, "two")
    primitives.addPrimitive(lambda a, b, c: lambda: a() or b() or c(), 3, "three")
    for name, action in (("move", move), ("left", turn(-1)), ("right", turn(1))):
        primitives.addTerminal(action, name)

    def cost(tree):
        nonlocal cell, heading, clock, eaten
        act, grid[:] = deap_gp.compile(tree, primitives), fresh
        cell = heading = clock = eaten = 0
        while clock < 600 and eaten < 89:
            act()
        return -eaten

    return primitives, cost


def in_deap():
    from deap import gp as deap_gp

    from benchmarks.deap_runs import evolve

    problem = deap_problem(deap_gp)
    settings = POPULATION, GENERATIONS, TOURNAMENT, MAX_SIZE
    return lambda seed: evolve(*problem, *settings, seed)[0]


def both():
    """For us and for DEAP, the medians of a run's seconds and of its final mean size.

    They take turns, so that a slow spell of the machine falls on both.
    """
    engines = ours(), in_deap()
    runs = [[timed(partial(engine, seed)) for engine in engines] for seed in SEEDS]
    return [np.median(side, axis=0) for side in zip(*runs, strict=True)]


def main():
    heading("The ant: microseconds a slot (final mean size)", "evoscheme", "DEAP", "Ratio")
    runs = both()
    cells = [f"{seconds / SLOTS * 1e6:.1f} ({size:.0f})" for seconds, size in runs]
    row(*cells, f"{runs[1][0] / runs[0][0]:.1f}x")


if __name__ == "__main__":
    main()
