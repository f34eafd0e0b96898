"""Small noisy tables, made from recipes, and whether a formula is the law behind one."""

import ast
import re
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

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
