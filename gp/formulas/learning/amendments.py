"""The straight line, amended: with a few curved terms added, and perhaps some idle slopes dropped.

Many real tables are nearly straight in many inputs. The searches are slow to get there, as they
count nodes, and a lucky curve does more for its nodes than a slight but real slope.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from gp.fitness.constants import is_adjustable
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.length import Symbols
from gp.formulas.algebra.noise import typical_gap
from gp.formulas.algebra.poles import Pole
from gp.formulas.algebra.projection import Projection
from gp.formulas.search.sums.sum import cost
from gp.programs.program import Program, nodes

Chosen = tuple[int, ...]  # positions among the terms on offer


class _Stepwise:
    """Adds, swaps or drops one term at a time, while that shortens the description."""

    def __init__(
        self, dataset: Dataset, terms: Sequence[Program], charges: Sequence[float], largest: int
    ) -> None:
        self.columns = dataset.tuner.values(terms)
        self.targets = dataset.data.targets / dataset.spread
        self.roots = np.sqrt(dataset.shares)
        self.charges = np.array(charges)
        self.sizes = np.array([cost(term) for term in terms])
        self.room = largest - 1
        self.evidence, self.floor = dataset.evidence, dataset.exact

    def fit(self, chosen: Chosen) -> Projection:
        return Projection(self.columns[list(chosen)], self.targets, self.roots)

    def merit(self, chosen: Chosen) -> float:
        if self.sizes[list(chosen)].sum() > self.room:
            return math.inf
        errors = self.evidence / 2 * math.log(self.fit(chosen).left_out_error + self.floor)
        return errors + float(self.charges[list(chosen)].sum())

    def _steps(self, chosen: Chosen, kept: int) -> Iterator[Chosen]:
        """The most promising changes that leave the first `kept` terms alone."""
        fit, places = self.fit(chosen), list(chosen)
        dropped = self.evidence / 2 * np.log1p(fit.worth / (fit.error + self.floor))
        for place in kept + np.argsort((dropped - self.charges[places])[kept:])[:1]:
            yield chosen[:place] + chosen[place + 1 :]
        errors = np.maximum(fit.trials(self.columns.copy()), 0) + self.floor
        merits = self.evidence / 2 * np.log(errors)
        merits += self.charges[:, None] - np.append(self.charges[places], 0)
        growth = self.sizes[:, None] - np.append(self.sizes[places], 0)
        merits[np.isnan(merits) | (self.sizes[places].sum() + growth > self.room)] = np.inf
        merits[places] = merits[:, :kept] = np.inf
        for best in np.argsort(merits, axis=None, kind="stable")[: tuning.STEPS_TRIED].tolist():
            term, place = divmod(best, merits.shape[1])
            if merits[term, place] < np.inf:
                yield (*chosen[:place], term, *chosen[place + 1 :])

    def improved(self, kept: Chosen, hurry: Callable[[], bool]) -> Chosen:
        """Nothing, if the terms to be `kept` are too large, or depend on each other."""
        chosen, merit = kept, self.merit(kept)
        while merit < math.inf and not hurry():
            steps = [(self.merit(step), step) for step in self._steps(chosen, len(kept))]
            if not steps or not min(steps)[0] < merit - 1e-6:
                break
            merit, chosen = min(steps)
        return chosen if merit < math.inf else ()


def _may_be_zero(values: Floats) -> bool:
    """A count that comes down to 1 or 2 here may well be 0 in new rows."""
    return bool((values == np.rint(values)).all() and np.abs(values).min() <= 2)


def _simple_curves(dataset: Dataset, variables: Sequence[Program]) -> list[Program]:
    """Squares, roots, logarithms, products and ratios, where the functions allow and no pole is."""
    builder, poles = dataset.builder, dataset.poles_and_cusps
    logarithm = "safe-log" if "safe-log" in builder else "log"
    columns = zip(variables, dataset.tuner.values(variables), strict=True)
    nonzero = [x for x, values in columns if not _may_be_zero(values)]
    calls: list[tuple[str, Sequence[Program]]] = [(logarithm, [x]) for x in nonzero]
    calls += [(name, [x]) for x in variables for name in ("square", builder.root)]
    calls += [("*", pair) for pair in itertools.combinations(variables, 2)]
    calls += [(builder.divide, [x, y]) for x in variables for y in nonzero if x is not y]
    curves = [builder(name, *operands) for name, operands in calls if name in builder]
    return [curve for curve in curves if poles.of(curve) is Pole.NONE]


def _charge(curve: Program, symbols: Symbols) -> float:
    digits = tuning.CONSTANT_DIGITS * sum(map(is_adjustable, nodes(curve)))
    return tuning.CURVE_SHARE * (symbols.length(curve) + tuning.CURVE_COST + digits)


def without_outliers(dataset: Dataset, line: Program) -> Dataset:
    """With the targets that are far from the `line` brought as near as absolute errors count them."""
    values, targets = dataset.tuner.values([line])[0], dataset.data.targets
    reach = tuning.OUTLIER * typical_gap(np.abs(targets - values), dataset.shares)
    data = dataset.data._replace(targets=targets.clip(values - reach, values + reach))
    return Dataset(dataset.tuner.routines, data, dataset.box, "mse")


def amendments(
    dataset: Dataset,
    variables: list[Program],
    bred: Iterable[Program],
    largest: int,
    hurry: Callable[[], bool],
) -> Iterator[list[Program]]:
    """The terms of up to two lines: one with the slopes that earn their place, and one with all.

    `bred` are terms that the search has found.
    """
    if len(variables) < 2 or hurry():
        return
    # A slope need only cut the error on rows left out, unless there are more inputs than a formula
    # can hold, when some are sure to be lucky.
    excess = len(variables) * cost(variables[0]) / tuning.LARGEST_FORMULA
    charges = [2 * math.log(max(excess, 1.0))] * len(variables)
    slopes = _Stepwise(dataset, variables, charges, largest).improved((), hurry)
    every = tuple(range(len(variables)))
    ranked = [variables[at] for at in dict.fromkeys([*slopes, *every])]
    curves = _simple_curves(dataset, ranked[: tuning.CURVED_VARIABLES])
    curves += [term for term in bred if term.args]
    symbols, terms = Symbols(dataset.primitives), [*variables, *curves]
    charges += [_charge(curve, symbols) for curve in curves]
    stepwise = _Stepwise(dataset, terms, charges, largest)
    free, whole = stepwise.improved((), hurry), stepwise.improved(every, hurry)
    for chosen in dict.fromkeys(tuple(sorted(line)) for line in (free, whole)):
        if chosen not in ((), every):
            yield [terms[at] for at in chosen]
