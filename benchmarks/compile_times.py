"""The time from a simulator that has been read to its first native result, in a new process.

That takes in importing the compiler, translating, and compiling or loading, but not breeding's
machine code. With a simulator's name as its argument, this is that new process.
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.common import heading, row, timed
from benchmarks.simulators import NAMES, loaded, source
from gp.evaluation.simulation.simulator import Simulator
from gp.native.portable import Runner
from gp.programs.pool import Pool
from sexpr import read


def first_result(name):
    scheme = loaded(name, 1)
    study = scheme["study"]
    leaf = next(primitive for primitive in study.primitives.all if not primitive.operands)
    terminal = f"({leaf.name.name})" if leaf.kind == "call" else leaf.name.name
    pool = Pool(study.primitives, Runner())
    rows = pool.intern([study.primitives.parse(read(terminal))])

    def score():
        simulator = Simulator(study.fitness.procedure, study)
        assert simulator.translation(), simulator.cause
        batch = simulator.run(pool, rows, 0, 0, bool)
        assert batch and batch.results, simulator.cause

    return timed(lambda: scheme.do(score))[0]


def main():
    heading("Compiling a simulator: seconds", "Simulator", "Lines", "Cold", "Cached")
    for name in NAMES:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "benchmarks.compile_times", name]
            environment = os.environ | {"XDG_CACHE_HOME": cache}
            cold, cached = (
                float(subprocess.check_output(command, env=environment)) for _ in range(2)
            )
        row(name, len(source(name).splitlines()), f"{cold:.2f}", f"{cached:.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(first_result(sys.argv[1]))
    else:
        main()
