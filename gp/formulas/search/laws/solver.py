"""Fitting all of a formula's constants in one call of machine code.

The formula is a sum of terms. Their coefficients are solved for exactly, and the constants inside
them move by Levenberg and Marquardt's method (variable projection). The plain twin is
`Tuner.tune_terms`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gp.evaluation.gradient import differentiate
from gp.formulas import tuning
from gp.native.jit import compiled, inlined, summing

DEPENDENT = 1e-20  # a column with less than this share of its square outside the others is lost
REWEIGHTINGS = 5  # which turn squared errors into absolute ones


@summing
def _dot(rows: Any, a: int, b: int) -> float:
    total = 0.0
    for i in range(rows.shape[1]):
        total += rows[a, i] * rows[b, i]
    return total


@inlined
def _remove(rows: Any, a: int, b: int, square: float) -> float:
    """Take from row `a` its part along row `b`, and give the factor."""
    factor = _dot(rows, a, b) / square
    for i in range(rows.shape[1]):
        rows[a, i] -= factor * rows[b, i]
    return factor


@inlined
def _project(rows: Any, terms: int, triangle: Any, squares: Any) -> bool:
    """Gram and Schmidt: make each row orthogonal to the first `terms` that come before it.

    `squares` gets each row's square before, and the diagonal of `triangle` each term's after.
    """
    for a in range(len(rows)):
        squares[a] = _dot(rows, a, a)
        for b in range(min(a, terms)):
            triangle[a, b] = _remove(rows, a, b, triangle[b, b])
        if a < terms:
            triangle[a, a] = _dot(rows, a, a)
            if not triangle[a, a] > DEPENDENT * squares[a]:
                return False
    return True


@inlined
def _damped_step(normal: Any, damping: float, work: Any) -> None:
    """Solve the normal equations, whose right side is their last column, into that of `work`."""
    count = len(normal)
    for a in range(count):
        for b in range(count + 1):
            work[a, b] = normal[a, b]
        work[a, a] = work[a, a] * (1 + damping) + 1e-300
    for a in range(count):
        for b in range(count):
            factor = work[b, a] / work[a, a] if b != a else 0.0
            for c in range(a, count + 1):
                work[b, c] -= factor * work[a, c]
    for a in range(count):
        work[a, count] /= work[a, a]


@summing
def _typical_gap(gaps: Any, roots: Any) -> tuple[float, float]:
    """As `noise.typical_gap`; and the sum of the weights."""
    total, plain, mean = 0.0, 0.0, math.inf
    for i in range(len(gaps)):
        total += roots[i] * roots[i]
    for turn in range(tuning.CAPPINGS + 1):
        cap, mean = tuning.OUTLIER * mean, 1e-300
        for i in range(len(gaps)):
            mean += roots[i] * roots[i] * min(gaps[i], cap) / total
        plain = plain if turn else mean
    return max(mean, tuning.LEAST_CAPPED * plain), total


@compiled
def solve(
    code: Any,
    slots: Any,
    constants: Any,
    owners: Any,
    x: Any,
    y: Any,
    roots: Any,
    absolute: bool,
    iterations: int,
    needed: float,
    coefficients: Any,
    influences: Any,
) -> float:
    """Fit `constants` and `coefficients` in place, and give the error, or infinity.

    The first four arguments are of a `Tape`. With no `coefficients`, its one term is the formula.
    `influences` gets the size of each coefficient, and then each constant, in units of the error.
    `x`, `y` and `roots` are padded with rows that have no weight. The error is the weighted sum of
    squares, or if `absolute` the square of their typical size.
    """
    terms, count, n = len(coefficients), len(owners), len(y)
    last = terms + count  # the rows are the terms, the slopes, and the residuals
    rows, values = np.empty((last + 1, n)), np.empty((max(terms, 1), n))
    slopes, squares = np.empty((count, n)), np.empty(last + 1)
    triangle, normal = np.empty((last + 1, terms)), np.empty((count, count + 1))
    work, trial = np.empty((count, count + 1)), constants.copy()
    weights, gaps, error = roots.copy(), np.empty(n), math.inf
    for _ in range(REWEIGHTINGS if absolute else 1):
        least, damping = math.inf, 1e-3
        for turn in range(iterations if count else 1):
            differentiate(code, slots, trial, x, values, slopes)
            for a in range(last):
                source = values[a] if a < terms else slopes[a - terms]
                for i in range(n):
                    rows[a, i] = source[i] * weights[i]
            for i in range(n):
                rows[last, i] = (y[i] if terms else y[i] - values[0, i]) * weights[i]
            sound = _project(rows, terms, triangle, squares)
            found = _dot(rows, last, last) if sound else math.inf
            if found < least:
                settled = found > least * (1 - 1e-3) and damping < 0.1
                hopeless = turn > 1 and found * (found / least) ** tuning.HOPE > needed
                least, damping = found, damping / 10
                for a in range(terms - 1, -1, -1):
                    coefficients[a] = triangle[last, a]
                    for b in range(a + 1, terms):
                        coefficients[a] -= triangle[b, a] * coefficients[b]
                    influences[a] = abs(coefficients[a]) * math.sqrt(squares[a])
                for a in range(count):
                    constants[a] = trial[a]
                    scale = coefficients[owners[a]] if terms else 1.0
                    influences[terms + a] = abs(trial[a] * scale) * math.sqrt(squares[terms + a])
                    for b in range(count + 1):
                        normal[a, b] = _dot(rows, terms + a, terms + b)
                for i in range(n):
                    gaps[i] = abs(rows[last, i]) / (weights[i] + 1e-300)
                if settled or hopeless:
                    break
            elif least == math.inf:
                return error
            elif turn > 3 and least > needed:
                break
            else:
                damping = max(30 * damping, 1e-2)
            _damped_step(normal, damping, work)
            for a in range(count):
                scale = coefficients[owners[a]] if terms else 1.0
                trial[a] = constants[a] + work[a, count] / scale
        error = least
        if absolute:
            mean, total = _typical_gap(gaps, roots)
            error = mean * mean * total
            for i in range(n):
                weights[i] = roots[i] / math.sqrt(gaps[i] / mean + 0.01)
            for a in range(count):
                trial[a] = constants[a]
    return error
