"""Small noisy tables, made from recipes: how often `fit` chooses the law behind one.

The argument is a folder with a `lab-laws.tsv`. The recipes in `laws.tsv`, beside this file, are
kept out of the search's tuning.
"""

import argparse
import ast
import re
import statistics
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

import gp
from benchmarks.common import heading, row

SECONDS = 10
SPARE_NODES = 6
WAVE = re.compile(r"\b(sin|cos)\b")


class Range(NamedTuple):
    low: float
    high: float
    logarithmic: bool

    def at(self, positions):
        """0 is the low end, and 1 the high."""
        if self.logarithmic:
            return self.low * (self.high / self.low) ** positions
        return self.low + (self.high - self.low) * positions


class Recipe(NamedTuple):
    name: str
    law: str
    constants: dict[str, float]
    inputs: dict[str, Range]
    rows: int
    noise: float
    relative: bool

    @property
    def size(self):
        kinds = ast.BinOp, ast.UnaryOp, ast.Name, ast.Constant
        return sum(isinstance(node, kinds) for node in ast.walk(ast.parse(self.law)))

    def values(self, x, constants=None):
        chosen = dict(
            zip(
                self.constants,
                self.constants.values() if constants is None else constants,
                strict=True,
            )
        )
        return eval(self.law, vars(np) | chosen | dict(zip(self.inputs, x.T, strict=True)))

    def points(self, count, reach, generator):
        if len(self.inputs) == 1:
            positions = np.linspace(0, reach, count)[None, :]
        else:
            positions = generator.uniform(0, reach, (len(self.inputs), count))
        return np.array([r.at(p) for r, p in zip(self.inputs.values(), positions, strict=True)]).T

    def table(self, seed):
        generator = np.random.default_rng(seed)
        x = self.points(self.rows, 1, generator)
        y = self.values(x)
        return x, y + self.noise * generator.normal(size=len(y)) * (y if self.relative else 1)

    def is_found(self, x, y, size, program, predict):
        """Small, with no idle wave, and as close to the law beyond the data as the noise allows."""
        if size > self.size + SPARE_NODES or (WAVE.search(program) and not WAVE.search(self.law)):
            return False
        wide = self.points(1000, 1.25, np.random.default_rng(0))
        truth = self.values(wide)

        def error(values):
            return np.sqrt(np.mean(((values - truth) / (truth if self.relative else 1)) ** 2))

        def residuals(constants):
            return (self.values(x, constants) - y) / (y if self.relative else 1)

        best = least_squares(residuals, list(self.constants.values()), x_scale="jac").x
        return error(predict(wide)) <= max(self.noise, 3 * error(self.values(wide, best)))


def recipes(path):
    """From a file with the columns name, law, constants, inputs, rows and noise, between tabs."""
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        name, law, constants, inputs, rows, noise = line.split("\t")
        values = {key: float(value) for key, value in re.findall(r"(\w+)=(\S+)", constants)}
        ranges = {
            key: Range(float(low), float(high), bool(scale))
            for key, low, high, *scale in (entry.split(":") for entry in inputs.split())
        }
        relative = noise.endswith("%")
        size = float(noise[:-1]) / 100 if relative else float(noise)
        yield Recipe(name, law, values, ranges, int(rows), size, relative)


def missed(path, seed):
    """The names of the laws that were not found, with one draw of the noise."""
    for recipe in recipes(path):
        x, y = recipe.table(seed)
        model = gp.SymbolicRegressor(seconds=SECONDS, n_jobs=1, random_state=seed).fit(x, y)
        if not recipe.is_found(x, y, model.size_, model.program_, model.predict):
            yield recipe.name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=(1, 2, 3))
    options = parser.parse_args()
    sets = {"Not tuned on": Path(__file__).with_name("laws.tsv")}
    if options.folder and (options.folder / "lab-laws.tsv").exists():
        sets["Tuned on"] = options.folder / "lab-laws.tsv"
    heading(f"Laws found in {SECONDS} s", "Laws", "Of", "For each seed", "Median", "Missed")
    for title, path in sets.items():
        with np.errstate(all="ignore"):
            misses = [list(missed(path, seed)) for seed in options.seeds]
        total = len(list(recipes(path)))
        counts = [total - len(names) for names in misses]
        listed = "; ".join(", ".join(names) or "none" for names in misses)
        row(title, total, ", ".join(map(str, counts)), statistics.median(counts), listed)


if __name__ == "__main__":
    main()
