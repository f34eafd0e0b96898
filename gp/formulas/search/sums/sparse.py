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
from gp.formulas.search.proposals import Proposals
from gp.formulas.search.sums.sum import Sum
from gp.programs.program import Program, call

ROWS = 160  # an exact fit shows on few rows
MOST_CHOSEN = 40
SYSTEMATIC, RANDOM = 1500, 1500  # products in the dictionary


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


def exact_polynomial(base: Sum, proposals: Proposals) -> list[Program]:
    """Products of variables, their inverses and functions of them, that sum to the target; or none.

    Terms are chosen greedily, many more than a law would have. If the residual then vanishes, the
    true terms are among them, and all the others have coefficients of zero.
    """
    view, random = base.rules.view, proposals.random
    dataset, builder = view.dataset, view.dataset.builder
    variables = dataset.variables[:20]
    atoms = [*variables, *[call(op, (x,)) for x in variables for op in proposals.unary]]
    count = len(variables)
    degree = max(d for d in range(1, 9) if d == 1 or math.comb(count + d, d) <= SYSTEMATIC)
    products = [
        c
        for d in range(1, degree + 1)
        for c in itertools.combinations_with_replacement(range(count), d)
    ]
    for _ in range(RANDOM):  # a negative entry ~k is a division by atom k
        factors = [random.randrange(count) for _ in range(random.randint(0, 4))]
        factors += [random.randrange(len(atoms)) for _ in range(random.choice([0, 1, 1, 2]))]
        divisors = random.randrange(3)
        if builder.divide in builder:
            factors += [~random.randrange(count) for _ in range(divisors)]
        products.append(tuple(sorted(factors, reverse=True)))
    products = sorted(dict.fromkeys(filter(None, products)), key=len)
    values = dataset.tuner.values(atoms)[:, :ROWS]
    values = np.vstack([values, np.ones(values.shape[1]), 1 / values[::-1]])
    width = len(products[-1])
    columns = values[[[*p, *[len(atoms)] * (width - len(p))] for p in products]].prod(axis=1)
    level = np.full((1, values.shape[1]), values.shape[1] ** -0.5)
    rows = _orthogonalised(columns, level)
    targets = view.targets[:ROWS] - view.targets[:ROWS].mean()
    residuals, chosen, work = targets, list[int](), rows.copy()
    bias = 1 - 1e-7 * np.arange(len(rows))  # among equals, the simplest
    while residuals @ residuals > 1e-22 * (targets @ targets):
        if len(chosen) >= min(MOST_CHOSEN, len(targets) // 3):
            return []
        lengths = np.einsum("ij,ij->i", work, work)
        chosen.append(
            int(
                np.argmax(
                    bias * (work @ residuals) ** 2 / np.where(lengths > 1e-18, lengths, np.inf)
                )
            )
        )
        direction = work[chosen[-1]] / np.sqrt(lengths[chosen[-1]])
        residuals = residuals - (residuals @ direction) * direction
        work -= np.outer(work @ direction, direction)
    if not chosen or not np.isfinite(residuals).all():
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
