"""Datasets and programs for testing the passes that reshape a formula."""

import re
from random import Random

import numpy as np
from hypothesis import strategies as st

from gp.evaluation.lowering import Routines
from gp.fitness.rows import Data
from gp.formulas.algebra.dataset import LOGARITHM, Dataset
from gp.formulas.algebra.poles import input_box
from gp.formulas.models.encoding import Input
from gp.formulas.models.model import Model
from gp.programs.program import Primitive, nodes
from gp.programs.types import NUMBER
from sexpr.syntax.reader import read
from tests.helpers import scheme

SCHEME = scheme()
BINARY = {"+", "-", "*", "%", "expt"}
FUNCTIONS = "+ - * % square safe-sqrt exp safe-log sin cos abs expt"
# x and y are positive, t may be zero, n is negative, and z has either sign.
RANGES = {"x": (0.5, 3), "y": (2, 4), "t": (0, 2), "n": (-3, -1), "z": (-2, 2)}


def dataset_of(columns, targets, functions=FUNCTIONS, loss="mse", weights=None):
    calls = " ".join(f"({name} _{' _' * (name in BINARY)})" for name in functions.split())
    plan = SCHEME.eval(
        f"(experiment (terminals {' '.join(columns)} 1.0) (functions {calls}) (fitness tree-size))"
    )
    plan.primitives.floats = True
    inputs = np.array(list(columns.values()), float)
    data = Data(inputs, targets, np.ones(len(targets)) if weights is None else weights)
    routines = SCHEME.do(lambda: Routines(plan.primitives, plan.callables, NUMBER))
    plan.primitives.register(Primitive(LOGARITHM, (NUMBER,)))
    return Dataset(routines, data, input_box(inputs), loss)


def box(functions=FUNCTIONS, ranges=RANGES):
    """Rows that reach both ends of each range, and its middle."""
    generator = np.random.default_rng(0)
    columns = {
        name: generator.permutation(np.linspace(low, high, 21))
        for name, (low, high) in ranges.items()
    }
    return dataset_of(columns, np.arange(21.0), functions)


def parse(dataset, text):
    return dataset.primitives.parse(read(text))


def model_of(dataset, datum):
    return Model("f", [Input(name, name.name) for name in dataset.primitives.variables], datum)


def values(dataset, datum, inputs=None):
    inputs = dataset.data.inputs if inputs is None else inputs
    return SCHEME.do(lambda: model_of(dataset, datum).predict(inputs))


FORMS = """(+ E E); (- E E); (* E E); (* E E); (* C E); (% E E); (square E); (safe-sqrt E); (abs E);
    (exp E); (exp (+ (* C (safe-log E)) E)); (safe-log E); (expt E C); (expt E C); (cos E)"""
CONSTANTS = ["1.0", "-1.0", "2.0", "-2.0", "3.0", "0.5", "-0.5", "0.75", "1.5"]


def _grown(random, name, depth):
    if name == "C":
        return random.choice(CONSTANTS)
    if depth == 0 or random.random() < 0.15:
        return random.choice([*RANGES, "x", "x", "y", random.choice(CONSTANTS)])
    form = random.choice(FORMS.split(";")).strip()
    return re.sub("[EC]", lambda part: _grown(random, part[0], depth - 1), form)


formulas = st.builds(_grown, st.integers().map(Random), st.just("E"), st.integers(2, 3))


def tame_rows(dataset, program):
    """Those on which every part is finite, and no part is so near zero that rounding decides it."""
    sizes = np.abs(dataset.tuner.values(list(nodes(program))))
    return ((sizes == 0) | ((sizes > 1e-6) & (sizes < 1e4))).all(axis=0)
