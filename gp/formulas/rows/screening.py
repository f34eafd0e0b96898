"""Which of the columns with gaps the target plainly depends on.

The search is given only rows that have these, since a filled gap in one would hide an exact law. The test
is on ranks, so outliers don't sway it, and it depends on the data alone, so a checkpoint can resume. A
column that it misses can still be found by the search.
"""

from __future__ import annotations

import numpy as np
from scipy.special import betainc

from gp.fitness.rows import Floats
from gp.formulas.algebra.projection import Projection
from gp.formulas.rows.gaps import Columns, Gaps, having

ROWS = 600
PARTNERS = 12  # columns that each is tried in a product with
MOST_TERMS = 16
SHORTLIST = 25  # the columns that are tested again once one has been found
FEW_ROWS = 20  # with fewer, a column can matter and yet pass no test
CHANCE = 0.01  # that a round of tests takes an irrelevant column for a needed one


def _ranks(values: Floats) -> Floats:
    """From -1 to 1, and 0 for a gap."""
    known = np.sort(values[~np.isnan(values)])
    twice = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), 0.0, twice / max(len(known), 1) - 1)


def _shapes(column: Floats, partners: Floats) -> Floats:
    """The column, waves of up to three half turns over it, and its products with others."""
    angles = np.outer([1, 2, 3], column) * np.pi / 2
    return np.vstack([column, np.cos(angles), np.sin(angles), partners * column])


def _best_addition(terms: Floats, shapes: Floats, targets: Floats) -> tuple[int, float]:
    """The shape that adds most to `terms`, and a bound on the chance of as much by luck."""
    freedom = len(targets) - len(terms) - 2
    fit = Projection(terms, targets, np.full(len(targets), len(targets) ** -0.5))
    if freedom < 1 or not fit.sound or not fit.error > 1e-20:
        return 0, 1.0
    left = np.nan_to_num(fit.trials(shapes.copy())[:, -1] / fit.error, nan=1.0).clip(0, 1)
    return int(left.argmin()), len(shapes) * float(betainc(freedom / 2, 0.5, left.min()))  # F test


def _explaining(inputs: Floats, targets: Floats) -> Floats:
    """Shapes of `inputs` that explain the targets, so that what another column adds stands out."""
    terms = np.empty((0, len(targets)))
    shapes = np.vstack([terms, *[_shapes(column, inputs) for column in inputs]])
    while len(shapes) and len(terms) < min(MOST_TERMS, len(targets) // 6):
        best, chance = _best_addition(terms, shapes, targets)
        if chance > CHANCE:
            break
        terms = np.vstack([terms, shapes[best]])
    return terms


def _luck(
    gaps: Gaps, needed: Columns, suspects: list[int], alone: bool = False
) -> dict[int, float]:
    """For each suspect, the chance that an irrelevant column would seem to add as much to the
    whole columns and the `needed`, or to explain as much `alone`."""
    part = gaps.data.take(np.flatnonzero(having(gaps.data, needed))[:ROWS])
    inputs, targets = np.array([_ranks(column) for column in part.inputs]), _ranks(part.targets)
    strength = np.abs(inputs @ targets) + np.abs(inputs**2 @ (targets**2 - np.mean(targets**2)))
    order = np.argsort(-strength, kind="stable").tolist()
    settled = [column for column in order if column in needed or column not in gaps.columns]
    terms, chances = _explaining(inputs[[] if alone else settled[:PARTNERS]], targets), {}
    for column in suspects:
        rows = having(part, [column])
        partners = [other for other in order[:PARTNERS] if other != column]
        shapes = _shapes(inputs[column], inputs[partners])[:, rows]
        varied = terms[np.ptp(terms[:, rows], axis=1) > 0] if rows.any() else terms
        chances[column] = _best_addition(varied[:, rows], shapes, targets[rows])[1]
    return chances


def _likeliest(gaps: Gaps, suspects: list[int]) -> Columns:
    """Where the test is too weak or no column is whole: the best column, if it has gaps."""
    whole = [column for column in range(len(gaps.data.inputs)) if column not in gaps.columns]
    if whole and len(gaps.data.targets) >= FEW_ROWS:
        return Columns()
    chances = _luck(gaps, Columns(), whole + suspects, alone=True)
    return gaps.columns & {min(chances, key=chances.__getitem__)}


def needed_columns(gaps: Gaps) -> Columns:
    """The clearest first, for as long as they leave enough rows between them."""
    needed, suspects = Columns(), sorted(gaps.columns)
    while suspects := [c for c in suspects if gaps.leave_enough(needed | {c})]:
        chances = _luck(gaps, needed, suspects)
        clearest, *others = sorted(suspects, key=chances.__getitem__)
        if chances[clearest] * len(gaps.columns) > CHANCE:
            return needed or _likeliest(gaps, suspects)
        needed, suspects = needed | {clearest}, others[:SHORTLIST]
    return needed
