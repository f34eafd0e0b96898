"""Whole runs of the simulators in `everyday/`, beside Chez Scheme scoring the same programs.

Our time is all of `(run study)` in a warm process, breeding and loading the cached code included.
Chez only scores, and it gets a random sample of the programs that those runs scored. The arguments,
if any, name the simulators to run.
"""

import logging
import random
import statistics
import sys
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import gp
from benchmarks.common import chez, heading, row, timed
from gp.fitness.procedures import _ProcedureScorer
from sexpr import read, write

FOLDER = Path(__file__).with_name("everyday")
NAMES = sorted(path.stem for path in FOLDER.glob("*.scm"))
SEEDS = (1, 2, 3)
SAMPLED = 0.03  # of the programs scored
# Their primitives have effects, and Chez evaluates operands in an order of its own.
ORDER_MATTERS = {"lawnmower"}


class Scored(NamedTuple):
    program: str
    fitness: object


class Runs(NamedTuple):
    microseconds: float  # a slot
    handed_over: float
    variables: list[str]
    sample: list[Scored]


def source(name):
    return (FOLDER / f"{name}.scm").read_text(encoding="utf-8")


def loaded(name, seed):
    scheme = gp.Interpreter(seed=seed)
    scheme.eval(source(name).replace("(seed 1)", f"(seed {seed})"), f"{name}.scm")
    return scheme


def sample_of_run(scheme, chance):
    """Each program that a run scores, in any generation, is as likely as another to be taken."""
    sample, score = [], _ProcedureScorer.score

    def recording(scorer, pool, rows, seed, scores):
        first = len(scores)
        score(scorer, pool, rows, seed, scores)
        for at in range(first, len(rows)):
            if chance.random() < SAMPLED:
                sample.append(Scored(write(pool.program(rows[at]).datum), scores[at].fitness))

    with patch.object(_ProcedureScorer, "score", recording):
        scheme.eval("(run study)")
    return sample


def ours(name):
    """Each run is made twice: to take the sample and warm the process, and then against the clock."""
    chance, sample, seconds, slots, shares = random.Random(0), [], 0.0, 0, []
    for seed in SEEDS:
        scheme = loaded(name, seed)
        study = scheme["study"]
        sample += sample_of_run(scheme, chance)
        seconds += timed(lambda s=scheme: s.eval("(define result (run study))"))[0]
        slots += study.parameters.population * len(scheme.eval("(history result 'size)"))
        shares.append(scheme.eval("(handed-over result)"))
    variables = [variable.name for variable in study.primitives.variables]
    return Runs(seconds / slots * 1e6, statistics.fmean(shares), variables, sample)


def in_chez(name, runs, evaluator):
    """Microseconds a program, and each one's score. None if Chez isn't installed."""
    printed = chez(f"""
        {(FOLDER / "chez-prelude.ss").read_text(encoding="utf-8")}
        (define (program->procedure program)
          ({evaluator} `(lambda ({" ".join(runs.variables)}) ,program)))
        {source(name).split("(define study")[0]}
        (report-scores fitness '({" ".join(scored.program for scored in runs.sample)}))""")
    if printed is None:
        return None
    seconds, *scores = map(read, printed.split())
    return seconds / len(scores) * 1e6, scores


def agreement(name, sample, scores):
    wrong = [
        (one, score) for one, score in zip(sample, scores, strict=True) if one.fitness != score
    ]
    if wrong and name not in ORDER_MATTERS:
        one, score = wrong[0]
        sys.exit(f"{name}: {one.program} scores {one.fitness} here and {score} in Chez Scheme")
    return f"{len(sample) - len(wrong):,} of {len(sample):,}"


def main(*names):
    logging.getLogger("gp").setLevel(logging.ERROR)  # candidates are meant to fail here
    heading(
        "Everyday simulators: microseconds a slot",
        "Simulator",
        "evoscheme",
        "Handed over",
        "Chez, compiling",
        "Chez, interpreting",
        "Ours over the better",
        "Same scores",
    )
    ratios = []
    for name in names or NAMES:
        runs = ours(name)
        cells = [name, f"{runs.microseconds:.0f}", f"{runs.handed_over:.2%}"]
        peers = [in_chez(name, runs, evaluator) for evaluator in ("compile", "interpret")]
        if None in peers:
            row(*cells, "-", "-", "-", "-")
            continue
        best, scores = min(peers)
        ratios.append(runs.microseconds / best)
        times = [f"{microseconds:.0f}" for microseconds, _ in peers]
        row(*cells, *times, f"{ratios[-1]:.2f}x", agreement(name, runs.sample, scores))
    if ratios:
        print(f"\nThe geometric mean is {statistics.geometric_mean(ratios):.2f}x Chez's time.")
    print(f"Scores may differ where operands' order matters: {', '.join(sorted(ORDER_MATTERS))}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
