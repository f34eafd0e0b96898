"""Forms that the user gives: NIST's certified fits, simulated forms, and the coverage of intervals.

The argument is a folder. Its `nist/` holds problems from NIST's Statistical Reference Datasets for
nonlinear regression, and a `forms.tsv` with the columns name and form.
"""

import argparse
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from benchmarks.common import heading, row, timed
from gp.fitness.rows import Data
from gp.formulas.forms import form_inputs, learn_form, parse_form
from gp.formulas.forms.uncertainty import estimates_of
from gp.formulas.learning.learner import function_set
from gp.formulas.models.encoding import encode
from gp.formulas.rows.training import Effort, Training
from gp.runs.host import Host
from gp.scheme import Interpreter
from gp.tables import Table

SEEDS = (1, 2, 3, 4, 5)
SECONDS = 10
CERTIFIED_DIGITS = 11


class Result(NamedTuple):
    squares: float  # the sum of the squared residuals
    constants: dict
    loss: str
    seconds: float


def fit(text, columns, seed, loss="mse", starts=None):
    """The target is the column y."""
    table = Table.from_columns(columns)
    form = parse_form(text, table.names, "y")
    inputs = form_inputs(form, table, (), lambda notice: None)
    data = Data(encode(table, inputs), table.numbers("y"), np.ones(len(table)))
    training, effort = Training(data, inputs, "y"), Effort(SECONDS, loss=loss)
    functions = function_set(["+", "-", "*"])
    seconds, learned = timed(
        lambda: learn_form(training, form, starts or {}, functions, (), effort, Host(seed))
    )
    residuals = data.targets - learned.chosen.model.predict(data.inputs)
    constants = estimates_of(learned.chosen, training, learned.loss).constants
    return Result(residuals @ residuals, {c.name: c for c in constants}, learned.loss, seconds)


class Certified(NamedTuple):
    columns: dict
    starts: dict  # NIST's first
    values: dict
    errors: dict
    squares: float


def read_nist(path):
    text = path.read_text()
    lines = re.findall(r"^\s*(b\d+)\s*=\s*(\S+)\s+\S+\s+(\S+)\s+(\S+)\s*$", text, re.MULTILINE)
    starts, values, errors = ({line[0]: float(line[at]) for line in lines} for at in (1, 2, 3))
    names, *rows = text.rpartition("Data:")[2].strip().splitlines()
    columns = dict(zip(names.split(), np.loadtxt(rows).T, strict=True))
    if "log[y]" in text:
        columns["y"] = np.log(columns["y"])
    squares = float(re.search(r"Residual Sum of Squares:\s*(\S+)", text)[1])
    return Certified(columns, starts, values, errors, squares)


def digits(found, certified):
    """The fewest in which any two agree."""
    worst = max(abs((found[name] or 0) / value - 1) for name, value in certified.items())
    return -math.log10(max(worst, 10**-CERTIFIED_DIGITS))


def nist(folder, seeds):
    columns = "Problem", "Reached with no starts", "Slowest, s", "Digits of constants", "Of errors"
    heading("NIST's problems; digits are the fewest over the seeds, from its first start", *columns)
    for line in (folder / "forms.tsv").read_text().splitlines()[1:]:
        name, text = line.split("\t")
        problem = read_nist(folder / f"{name}.dat")
        unaided = [fit(text, problem.columns, seed) for seed in seeds]
        reached = sum(r.squares <= max(problem.squares * (1 + 1e-4), 1e-20) for r in unaided)
        started = [fit(text, problem.columns, seed, starts=problem.starts) for seed in seeds]
        values = [{n: c.value for n, c in result.constants.items()} for result in started]
        errors = [{n: c.error for n, c in result.constants.items()} for result in started]
        row(
            name,
            f"{reached} of {len(seeds)}",
            f"{max(result.seconds for result in unaided):.2f}",
            f"{min(digits(found, problem.values) for found in values):.1f}",
            f"{min(digits(found, problem.errors) for found in errors):.1f}",
        )


class Law(NamedTuple):
    form: str
    truth: str  # such as "a=1 b=2"
    low: float
    high: float
    rows: int
    noise: float  # its standard deviation

    @property
    def constants(self):
        return {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", self.truth)}

    def values(self, x, factors=1.0):
        """With each constant multiplied by its factor."""
        scaled = np.array([*self.constants.values()]) * factors
        names = {"x": x, **vars(np), **dict(zip(self.constants, scaled, strict=True))}
        return eval(self.form.replace("^", "**"), names)  # apart from the parser that is measured


WAVES = "m + a*cos(2*pi*x/12) + b*sin(2*pi*x/12) + c*cos(2*pi*x/P) + d*sin(2*pi*x/P)"
PEAKS = "a*exp(-k*x) + b*exp(-(x-m)^2/s^2) + c*exp(-(x-n)^2/t^2)"
LAWS = {
    "Three waves": Law(
        WAVES + " + f*cos(2*pi*x/Q) + g*sin(2*pi*x/Q)",
        "m=10 a=3 b=0.5 c=-1.6 d=0.5 P=44 f=0.2 g=1.5 Q=27", 1, 168, 168, 2.2,
    ),
    "Two phases": Law(
        "a*sin(w*x+p) + b*sin(v*x+q) + c", "a=2 w=7.3 p=1 b=1 v=19 q=-2 c=4", 0, 10, 200, 0.3
    ),
    "Damped wave": Law(
        "A*exp(-x/tau)*cos(w*x+p) + c", "A=5 tau=0.004 w=9000 p=0.7 c=1", 0, 0.01, 150, 0.1
    ),
    "Chirp": Law("a*sin(w*x + r*x^2)", "a=2 w=3 r=0.4", 0, 10, 200, 0.2),
    "Seasons, by date": Law(
        "c + b*x + a*sin(2*pi*x/P + p)", "c=-30 b=0.002 a=4 P=365.25 p=1", 18000, 20000, 150, 1
    ),
    "Growth, by date": Law("K/(1+exp(-r*(x-m)))", "K=9000 r=0.11 m=19730", 19700, 19790, 60, 90),
    "Decay, by date": Law("a*exp(-k*x) + c", "a=1e87 k=0.01 c=3", 19700, 20000, 60, 0.3),
    "Arctangent": Law(
        "a - b*x - atan(c/(x-d))/pi", "a=0.2 b=-6e-6 c=1200 d=-180", -4900, -460, 25, 0.005
    ),
    "Blended peaks": Law(PEAKS, "a=99 k=0.011 b=100 m=112 s=23 c=74 n=148 t=20", 1, 250, 250, 2.5),
    "Parted peaks": Law(PEAKS, "a=99 k=0.01 b=100 m=67 s=23 c=72 n=179 t=18", 1, 250, 250, 2.5),
    "Three lines": Law(
        "z + a/(1+((x-m)/s)^2) + b/(1+((x-n)/t)^2) + c/(1+((x-o)/u)^2)",
        "z=1 a=5 m=1510 s=4 b=2 n=1580 t=9 c=8 o=1655 u=2", 1450, 1700, 400, 0.1,
    ),
    "Quadratic ratio": Law(
        "(a+b*x+c*x^2)/(1+d*x+f*x^2)", "a=1.7 b=-0.14 c=0.0026 d=-0.0017 f=2.2e-5", 10, 370, 150, 0.16
    ),
    "Enzyme ratio": Law(
        "a*(x^2+x*b)/(x^2+x*c+d)", "a=0.19 b=0.19 c=0.12 d=0.14", 0.06, 4, 11, 0.006
    ),
    "Close decays": Law(
        "a + b*exp(-x*k) + c*exp(-x*m)", "a=0.38 b=1.9 c=-1.5 k=0.013 m=0.022", 0, 320, 33, 0.0014
    ),
    "Saturation": Law("a*(1-exp(-k*x))", "a=214 k=0.55", 1, 10, 6, 17),
    "Logistic": Law("a/(1+exp(b-c*x))", "a=72 b=2.6 c=0.067", 9, 79, 9, 1.2),
    "Hyperbola": Law("a*b*x*(1+b*x)^-1", "a=437 b=3e-4", 77, 760, 14, 0.07),
    "Arrhenius": Law("A*exp(-E/(8.314*x))", "A=1e13 E=9e4", 290, 340, 12, 0.002),
    "Hill": Law("b + (t-b)*x^n/(K^n+x^n)", "b=5 t=95 K=3e-7 n=2.4", 0, 2e-6, 24, 2),
    "Planck": Law("a/x^5/(exp(b/x)-1)", "a=3.7e-16 b=2.5e-6", 2e-7, 3e-6, 40, 1e12),
    "Critical point": Law("a*(T-x)^b", "a=2 T=631 b=0.33", 500, 630, 30, 0.05),
    "Stretched decay": Law("a*exp(-(x/t)^b) + c", "a=3 t=4e4 b=0.6 c=0.2", 0, 3e5, 50, 0.02),
}  # fmt: skip


def least_squares_from_the_truth(law, x, y):
    ones = np.ones(len(law.constants))
    with np.errstate(all="ignore"):
        found = optimize.least_squares(lambda f: (law.values(x, f) - y) / law.noise, ones)
    return 2 * found.cost * law.noise**2


def simulated(seeds):
    heading(
        "Simulated forms, with no starts", "Form", "As good as SciPy from the truth", "Slowest, s"
    )
    for name, law in LAWS.items():
        reached, slowest = 0, 0.0
        for seed in seeds:
            x = np.linspace(law.low, law.high, law.rows)
            noise = law.noise * np.random.default_rng(seed).standard_normal(law.rows)
            y = law.values(x) + noise
            result = fit(law.form, {"x": x, "y": y}, seed)
            reached += result.squares <= least_squares_from_the_truth(law, x, y) * (1 + 1e-4)
            slowest = max(slowest, result.seconds)
        row(name, f"{reached} of {len(seeds)}", f"{slowest:.2f}")


KINETICS = Law("V*x/(K+x)", "V=10 K=2", 0.25, 12, 30, 0.3)
DECAY = Law("a*exp(-k*x)", "a=100 k=0.5", 0, 8, 40, 0.1)
NOISES = {
    "absolute": lambda values, size, random: values + size * random.standard_normal(len(values)),
    "relative": lambda values, size, random: values * random.normal(1, size, len(values)),
    "Laplace": lambda values, size, random: values + size * random.laplace(size=len(values)),
}
COVERAGES = [
    (KINETICS, "absolute", "mse"),
    (KINETICS, "absolute", "auto"),
    (KINETICS._replace(noise=0.05), "relative", "auto"),
    (DECAY, "absolute", "auto"),
    (DECAY, "relative", "auto"),
    (DECAY, "relative", "relative"),
    (KINETICS, "Laplace", "mae"),
]


def coverage(tables):
    columns = "Form", "Noise", "Loss", "Taken as relative", "Covered"
    heading(f"95% intervals, by Student's t, over {tables} simulated tables", *columns)
    for law, noise, loss in COVERAGES:
        x, truth = np.linspace(law.low, law.high, law.rows), law.constants
        reach, results = stats.t.ppf(0.975, law.rows - len(truth)), []
        for seed in range(tables):
            y = NOISES[noise](law.values(x), law.noise, np.random.default_rng(seed))
            results.append(fit(law.form, {"x": x, "y": y}, seed, loss))
        shares = []
        for name, value in truth.items():
            found = [result.constants[name] for result in results]
            share = np.mean([abs(c.value - value) <= reach * c.error for c in found])
            shares.append(f"{name} {share:.1%}")
        relative = np.mean([result.loss == "relative" for result in results])
        row(f"`{law.form}`", noise, loss, f"{relative:.0%}", ", ".join(shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--tables", type=int, default=200, help="for the coverage")
    parser.add_argument("--only", choices=["nist", "simulated", "coverage"])
    options = parser.parse_args()
    fit("a*x", {"x": [1, 2, 3], "y": [2, 4, 7]}, 1)  # loads the kernel, which is not to be timed
    if options.only in (None, "nist") and options.folder and (options.folder / "nist").is_dir():
        nist(options.folder / "nist", options.seeds)
    if options.only in (None, "simulated"):
        simulated(options.seeds)
    if options.only in (None, "coverage"):
        coverage(options.tables)


if __name__ == "__main__":
    Interpreter().do(main)
