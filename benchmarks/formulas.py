"""`fit` beside Operon, on one core: accuracy on real tables, and recovery of known laws.

The argument is a folder of tables. A table's target is its last column. A `feynman.tsv` there, with
the columns name, formula and variables (as in `x=U(1,5); y=U(1,2)`), lists the laws.
"""

import argparse
import re
import statistics
from pathlib import Path

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import gp
from benchmarks.common import heading, row
from gp.tables import read_table

SEEDS = (1, 2, 3)
SMALL = 40


def ours(x, y, seconds, seed, max_size=None):
    model = gp.SymbolicRegressor(seconds=seconds, max_size=max_size, n_jobs=1, random_state=seed)
    return model.fit(x, y).predict, model.size_


def operon(x, y, seconds, seed):
    """Gives its own choice, and the most accurate member of its front."""
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable,square,sqrtabs,exp,logabs,sin,cos",
        objectives=["r2", "length"], optimizer_iterations=5, max_length=50, max_time=seconds,
        generations=10**6, max_evaluations=10**12, n_threads=1, random_state=seed,
    ).fit(x, y)  # fmt: skip
    closest = min(model.pareto_front_, key=lambda member: member["mean_squared_error"])
    return model.predict, lambda rows: model.evaluate_model(
        closest["tree"], np.asfortranarray(rows)
    )


def r_squared(y, predicted):
    score = 1 - np.mean((y - predicted) ** 2) / y.var()
    return score if np.isfinite(score) else -np.inf


def tables(folder):
    for path in sorted(folder.iterdir()) if folder else ():
        if (
            path.suffix in (".csv", ".data")
            and (table := read_table(path)).kind("last") == "number"
        ):
            *inputs, target = (table.numbers(name) for name in table.names)
            yield path.stem, np.array(inputs).T, target
    yield "diabetes", *load_diabetes(return_X_y=True)


def accuracy(folder, seeds):
    columns = (
        "Table",
        "evoscheme (nodes)",
        f"At most {SMALL} nodes",
        "Operon's choice",
        "Operon's closest fit",
        "Straight line",
    )
    heading("Median test R², 10 s, a quarter of the rows held out", *columns)
    for name, x, y in tables(folder):
        results = []
        for seed in seeds:
            train_x, test_x, train_y, test_y = train_test_split(
                x, y, test_size=0.25, random_state=seed
            )
            predict, size = ours(train_x, train_y, 10, seed)
            models = (
                predict,
                ours(train_x, train_y, 10, seed, SMALL)[0],
                *operon(train_x, train_y, 10, seed),
                LinearRegression().fit(train_x, train_y).predict,
            )
            results.append([size, *[r_squared(test_y, model(test_x)) for model in models]])
        size, mine, *others = map(statistics.median, zip(*results, strict=True))
        row(name, f"{mine:.4f} ({size})", *[f"{score:.4f}" for score in others])


def laws(path, seed):
    """Each law's training rows, and test rows from ranges half as wide again."""
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        _, formula, variables = line.split("\t")
        names, lows, highs = zip(*re.findall(r"(\w+)=U\((.+?),(.+?)\)", variables), strict=True)
        low, high, generator = (
            np.array(lows, float),
            np.array(highs, float),
            np.random.default_rng(seed),
        )
        parts = []
        for margin in (0, (high - low) / 4):
            x = generator.uniform(low - margin, high + margin, (1000, len(names)))
            y = eval(formula, vars(np) | dict(zip(names, x.T, strict=True)))
            parts += [x[np.isfinite(y)], y[np.isfinite(y)]]
        yield parts, generator


def recovered(path, seed, noise, engine):
    """How many are within 1e-4 of the target's spread, and how many within 1e-2."""
    errors = []
    for (x, y, wide_x, wide_y), generator in laws(path, seed):
        models = engine(x, y + noise * y.std() * generator.normal(size=len(y)), 5, seed)
        scores = [r_squared(wide_y, model(wide_x)) for model in models if callable(model)]
        errors.append(max(1 - max(scores), 0) ** 0.5)
    return sum(error < 1e-4 for error in errors), sum(error < 1e-2 for error in errors)


def recovery(path, seeds, slow_seeds):
    heading("Laws recovered in 5 s, for each seed", "Engine", "Noise", "Within 1e-4", "Within 1e-2")
    for title, engine, noise in (
        ("evoscheme", ours, 0),
        ("Operon", operon, 0),
        ("evoscheme", ours, 0.01),
    ):
        slow = engine is operon or noise  # these use all their time on every law
        counts = [
            recovered(path, seed, noise, engine) for seed in seeds[: slow_seeds if slow else None]
        ]
        row(
            title,
            f"{noise:.0%}",
            *[", ".join(map(str, column)) for column in zip(*counts, strict=True)],
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--slow-seeds", type=int, help="fewer, for Operon's laws and noisy ones")
    parser.add_argument("--only", choices=["tables", "laws"])
    options = parser.parse_args()
    with np.errstate(all="ignore"):
        if options.only != "laws":
            accuracy(options.folder, options.seeds)
        if (
            options.only != "tables"
            and options.folder
            and (options.folder / "feynman.tsv").exists()
        ):
            recovery(options.folder / "feynman.tsv", options.seeds, options.slow_seeds)


if __name__ == "__main__":
    main()
