"""Looking for an exact law in one go: a few of many simple terms that explain everything together.

Breeding judges one term at a time, and so misses terms that are worth little without each other.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from gp.fitness.linear import least_squares
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.search.proposals import Proposals
from gp.formulas.search.sums.sum import Sum
from gp.programs.program import Program, call


def _orthogonalised(rows: Floats, others: Floats) -> Floats:
    """Unit rows, with zeros for those that aren't finite or lie within `others`."""
    whole = np.linalg.norm(rows, axis=1)
    rows = rows - (rows @ others.T) @ others
    lengths = np.linalg.norm(rows, axis=1)
    sound = lengths > 1e-9 * whole
    return np.where(sound[:, None], rows / lengths[:, None], 0.0)


def best_pair(base: Sum, terms: Sequence[Program]) -> list[Program]:
    """The two of `terms` that together add most to `base`, for their size."""
    rows = _orthogonalised(
        base.rules.view.dataset.tuner.values(terms) * base.rules.roots, base.fit.spanning()
    )
    along, between = rows @ base.fit.residuals, rows @ rows.T
    gains = (along**2 + along[:, None] ** 2 - 2 * between * np.outer(along, along)) / (
        1 - between**2
    )
    gains[~(np.abs(between) < 1 - 1e-9)] = 0
    sizes = np.array([term.size for term in terms])
    left = np.maximum(base.fit.error - gains, 1e-12 * base.fit.error)
    merits = base.rows * np.log(left) + base.rules.charge * (sizes + sizes[:, None])
    return [terms[at] for at in np.unravel_index(merits.argmin(), merits.shape)]


def _spanning(rows: Floats, targets: Floats, greedy: bool) -> list[int]:
    """Some of the unit `rows` that leave nothing of the targets, or none.

    Taken in order they may be almost as many as there are targets. A greedy choice has luck on its
    side, and may take only a third as many.
    """
    most = min(tuning.EXACT_TERMS, len(rows), len(targets) // 3 if greedy else len(targets) - 3)
    residuals, chosen, work = targets, list[int](), (rows if greedy else rows[:most]).copy()
    bias = 1 - 1e-7 * np.arange(len(work))  # among equals, the simplest
    while residuals @ residuals > 1e-22 * (targets @ targets):
        if len(chosen) >= most:
            return []
        lengths = np.einsum("ij,ij->i", work, work)
        lengths[lengths <= 1e-18] = np.inf
        gains = (work @ residuals) ** 2 / lengths if greedy else lengths < np.inf
        chosen.append(int(np.argmax(bias * gains)))
        direction = work[chosen[-1]] / np.sqrt(lengths[chosen[-1]])
        residuals = residuals - (residuals @ direction) * direction
        work -= np.outer(work @ direction, direction)
    return chosen if np.isfinite(residuals).all() else []


def exact_polynomial(base: Sum, proposals: Proposals) -> list[Program]:
    """Products of variables, their inverses and functions of them, that sum to the target; or none.

    Many more terms are chosen than a law would have. If the residual then vanishes, the
    true terms are among them, and all the others have coefficients of zero.
    """
    view, random = base.rules.view, proposals.random
    dataset, builder = view.dataset, view.dataset.builder
    variables = dataset.variables[: tuning.PAIRED_VARIABLES]
    atoms = [*variables, *[call(op, (x,)) for x in variables for op in proposals.unary]]
    count = len(variables)
    degree = max(
        d for d in range(1, 9) if d == 1 or math.comb(count + d, d) <= tuning.SYSTEMATIC_PRODUCTS
    )
    products = [
        c
        for d in range(1, degree + 1)
        for c in itertools.combinations_with_replacement(range(count), d)
    ]
    drawn = []
    for _ in range(tuning.RANDOM_PRODUCTS):  # a negative entry ~k is a division by atom k
        factors = [random.randrange(count) for _ in range(random.randint(0, 4))]
        factors += [random.randrange(len(atoms)) for _ in range(random.choice([0, 1, 1, 2]))]
        divisors = random.randrange(3)
        if builder.divide in builder:
            factors += [~random.randrange(count) for _ in range(divisors)]
        drawn.append(tuple(sorted(factors, reverse=True)))
    products = list(dict.fromkeys([*products, *sorted(filter(None, drawn), key=len)]))
    values = dataset.tuner.values(atoms)[:, : tuning.EXACT_ROWS]
    values = np.vstack([values, np.ones(values.shape[1]), 1 / values[::-1]])
    width = max(map(len, products))
    columns = values[[[*p, *[len(atoms)] * (width - len(p))] for p in products]].prod(axis=1)
    level = np.full((1, values.shape[1]), values.shape[1] ** -0.5)
    rows = _orthogonalised(columns, level)
    targets = view.targets[: tuning.EXACT_ROWS] - view.targets[: tuning.EXACT_ROWS].mean()
    chosen = _spanning(rows, targets, greedy=False) or _spanning(rows, targets, greedy=True)
    if not chosen:
        return []
    shares = np.abs(least_squares(rows[chosen].T, targets))
    terms = []
    for at in np.array(chosen)[shares > 1e-6 * shares.max()].tolist():
        term = builder.program(1.0)
        for factor in products[at]:
            term = (
                builder("*", term, atoms[factor])
                if factor >= 0
                else builder(builder.divide, term, atoms[~factor])
            )
        terms.append(dataset.simplified(term))
    return terms
