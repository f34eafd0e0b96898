"""The sums that set a record for their size, as islands remember them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gp.fitness.constants import is_finite
from gp.formulas import tuning
from gp.formulas.algebra.projection import Projection
from gp.formulas.algebra.simplify import Inexpressible
from gp.formulas.search.sums.views import PRODUCT, SUM, View
from gp.programs.program import Program


class Record(NamedTuple):
    """A sum, by its estimated size in nodes and its error relative to the target's variance."""

    size: int
    error: float
    view: str
    terms: list[str]


def pareto(records: Sequence[Record]) -> list[Record]:
    """In each view, those that no smaller one matches."""
    kept, least = [], dict[str, float]()
    for record in sorted(records):
        if record.error < 0.999 * least.get(record.view, math.inf):
            least[record.view] = record.error
            kept.append(record)
    return kept


def least_error(records: Sequence[Record]) -> float:
    return float(min((record.error for record in records), default=1.0))


def _significant(view: View, terms: list[Program]) -> tuple[list[Program], Projection]:
    """Without the standing terms that add nothing."""
    columns = view.dataset.tuner.values(terms)
    while True:
        fit = Projection(columns, view.targets, view.roots)
        at = int(fit.worth.argmin()) if terms else 0
        if not terms or fit.worth[at] > (
            fit.error + view.dataset.floor
        ) * tuning.STANDING_CHARGE / len(view.targets):
            return terms, fit
        terms, columns = terms[:at] + terms[at + 1 :], np.delete(columns, at, axis=0)


def formulas_of(record: Record, views: dict[str, View]) -> Iterator[tuple[Program, list[Program]]]:
    """The record as a program, with its terms if it is a plain sum of them.

    A product comes in up to three, whose powers are rounded to halves more or less boldly.
    """
    view = views[record.view]
    dataset = view.dataset
    own = [dataset.term(text) for text in record.terms]
    terms, fit = _significant(view, [*view.standing, *own])
    if not fit.sound:
        return
    sizes = set()
    for tolerance in tuning.POWER_TOLERANCES if view.name == PRODUCT else (0.0,):
        try:
            program = dataset.simplified(view.formula(terms, fit, tolerance))
        except Inexpressible:
            continue
        if program.size not in sizes and is_finite(program):
            sizes.add(program.size)
            yield program, terms if view.name == SUM else []
