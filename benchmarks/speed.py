"""The headline table: whole runs on one core beside a peer, the median of five seeds.

The argument, if any, is a checkout of an earlier release, which is the peer where no other tool is.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import gp
from benchmarks import ant, colonies, workloads
from benchmarks import regression_speed as regression
from benchmarks.common import heading, row, timed

ROOT = Path(gp.__file__).parents[1]


def cell(microseconds, size):
    return f"{microseconds:,.1f} ({size:.0f})"


def compare(title, ours, peer, theirs):
    ratio = f"{theirs[0] / ours[0]:.1f}x" if theirs else ""
    row(title, cell(*ours[:2]), f"{peer}: {cell(*theirs[:2])}" if theirs else "", ratio)


def workload(checkout, *words, **environment):
    command = [sys.executable, workloads.__file__, *map(str, words)]
    settings = os.environ | {"PYTHONPATH": str(checkout), **environment}
    return json.loads(subprocess.check_output(command, env=settings, stderr=subprocess.DEVNULL))


def medians(runs, slots):
    seconds, size = (statistics.median(run[k] for run in runs) for k in (0, 1))
    return seconds / slots * 1e6, size


def against_operon():
    regression.ours(regression.ARITHMETIC, *workloads.problem(100), 0)
    for functions, rows in regression.WORK:
        data = workloads.problem(rows)
        runs = [
            [engine(functions, *data, seed) for engine in (regression.ours, regression.operon)]
            for seed in workloads.SEEDS
        ]
        ours, theirs = (medians(side, regression.SLOTS) for side in zip(*runs, strict=True))
        extra = "" if functions == regression.ARITHMETIC else " with `sin cos exp safe-log`"
        compare(f"{rows:,} rows{extra}", ours, "Operon", theirs)


def first_compilation():
    """Of a regression's breeding and kernel, in a copy of the packages that has no cache."""
    with tempfile.TemporaryDirectory() as folder:
        for package in ("sexpr", "gp"):
            shutil.copytree(
                ROOT / package, Path(folder, package), ignore=shutil.ignore_patterns("*.nbc")
            )
        cold, cached = (
            timed(lambda: workload(folder, "tournaments", 600, XDG_CACHE_HOME=folder))[0]
            for _ in range(2)
        )
    print(f"\nA first compilation takes {cold - cached:.0f} s.")


def main(base=None):
    heading("Microseconds a slot (final mean size)", "Work", "evoscheme", "Peer", "Ratio")
    against_operon()
    ours, theirs = (medians([run], ant.SLOTS) for run in ant.both())
    compare("The ant", ours, "DEAP", theirs)
    for title, name in (
        ("The 11-multiplexer", "eleven_multiplexer"),
        ("Epsilon-lexicase", "lexicase"),
    ):
        compare(title, workload(ROOT, name), "earlier release", base and workload(base, name))
    one, two = colonies.one_worker_and_two()
    row("Two workers", f"{two:.1f} s", f"one: {one:.1f} s", f"{one / two:.2f}x")
    heading("Large populations, on 20 rows", "Population", "Microseconds a slot", "Bytes a slot")
    for population in (1000, 1_000_000):
        *speed, memory = workload(ROOT, "tournaments", population)
        row(f"{population:,}", cell(*speed), f"{memory:,.0f}")
    first_compilation()


if __name__ == "__main__":
    main(*sys.argv[1:])
