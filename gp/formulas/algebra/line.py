"""The straight line through the rows, with which every formula is compared."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gp.fitness.constants import exponent_of
from gp.fitness.linear import least_squares
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.noise import tied_step, typical_gap
from gp.formulas.algebra.ridge import shrunk
from gp.programs.declarations import built_in_name
from gp.programs.program import Program, nodes


class Line(NamedTuple):
    program: Program
    slopes_length: float | None = None  # if they were shrunk, what they add to the errors' length


def _is_straight_step(node: Program) -> bool:
    name = built_in_name(node.op)
    varies = [bool(operand.args) or operand.op.kind == "variable" for operand in node.args]
    if name == "*":
        return sum(varies) < 2
    if name in ("%", "/"):
        return not varies[-1]
    return name in ("+", "-")


def is_straight(program: Program) -> bool:
    """Whether its variables are only added, subtracted, and scaled by constants."""
    return all(_is_straight_step(node) for node in nodes(program) if node.args)


def is_crowded(dataset: Dataset, slopes: int) -> bool:
    """Whether so many slopes, each fitted freely, would follow the noise."""
    needed = tuning.ROWS_PER_SLOPE[dataset.loss] * slopes
    return slopes > tuning.FEW_INPUTS and dataset.tuner.rows < needed


def _tamed(dataset: Dataset) -> Floats:
    """The targets, with the median for each outlier. A crowded line could pass through any."""
    targets, shares = dataset.data.targets, dataset.shares
    gaps = np.abs(targets - dataset.centre)
    reach = tuning.OUTLIER * typical_gap(gaps, shares, tied_step(targets, shares))
    return np.where(gaps > reach, dataset.centre, targets)


def straight_line(dataset: Dataset, variables: list[Program], hurry: Callable[[], bool]) -> Line:
    shrinks = is_crowded(dataset, len(variables))
    targets = _tamed(dataset) if shrinks and dataset.absolute else dataset.data.targets
    inputs = dataset.data.inputs[[dataset.tuner.columns[variable.value] for variable in variables]]
    # In units that bring each column near 1, where nothing overflows.
    exponents, unit = (
        np.array([exponent_of(column) for column in inputs], int),
        exponent_of(targets),
    )
    inputs, targets = np.ldexp(inputs, -exponents[:, None], out=inputs), np.ldexp(targets, -unit)
    means, level = inputs @ dataset.shares, targets @ dataset.shares
    inputs -= means[:, None]
    scales = np.abs(inputs).max(axis=1, initial=0)
    scales[np.ptp(inputs, axis=1) == 0] = np.inf
    roots = np.sqrt(dataset.shares)
    inputs /= scales[:, None]
    inputs *= roots
    centred = (targets - level) * roots
    ridge = shrunk(inputs, centred, dataset.evidence) if shrinks else None
    scaled = (ridge.slopes if ridge else least_squares(inputs.T, centred, 1e-10)) / scales
    slopes = np.ldexp(scaled, unit - exponents)
    lost = ~np.isfinite(slopes) | (slopes == 0)  # no float is so large, or so small
    scaled[lost] = slopes[lost] = 0.0
    intercept = float(np.ldexp(level - scaled @ means, unit))
    if not math.isfinite(intercept):
        return Line(dataset.builder.program(float(np.ldexp(level, unit))))
    line = dataset.total(variables, slopes.tolist(), intercept)
    if ridge:
        return Line(line, ridge.length)
    if dataset.absolute:
        line = dataset.tuner.tune(line, iterations=30, hurry=dataset.if_slow(len(slopes), hurry))
    return Line(line)
