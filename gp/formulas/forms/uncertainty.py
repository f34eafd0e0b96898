"""The standard errors of a formula's constants, and which of them the data can't tell apart.

They are the usual ones of nonlinear regression: the formula is taken as linear in its constants
near their fitted values, and the rows' noise as independent.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Data, Floats
from gp.formulas.algebra.noise import are_counts, has_one_sign, near_one, relative_sizes
from gp.formulas.forms.curves import Curve, Rows
from gp.formulas.forms.templates import formula_template, placeholders
from gp.formulas.learning.fitting import ONE_THREAD
from gp.formulas.rows.gaps import having
from gp.formulas.rows.training import Constant, Entry, Training
from gp.formulas.tuning import POLISH_ROWS
from gp.tables.messages import counted, listed
from sexpr.native.refusal import Unsupported

CELLS = 2_000_000  # slopes held at once
# Singular values of the slopes, once each constant's have length 1. Those of a*b*x are near 1e-16,
# and the least of NIST's hardest problems is near 1e-5.
SINGULAR = 1e-11
WEAK = 1e-3  # below this, the products of the slopes have too few digits to give one
INVOLVED = 1e-6  # a constant's part in a change that leaves the fit as it is
NORMAL_95, WIDEST_REACH = 1.96, 0.45  # for `_median_noise`
IDLE = 1e-14  # a constant's effect, as a share of the target: no more than rounding
SHRUNK = (
    "the rows are few for so many inputs, so the slopes are shrunk toward zero, "
    "and have no standard errors"
)


class Estimates(NamedTuple):
    constants: list[Constant]
    reduced_chi_square: float | None  # if there are error bars
    given_the_form: bool  # the formula was chosen to suit the data, which the errors leave out
    notes: list[str]


class _Spectrum(NamedTuple):
    """The singular values of the weighted slopes, once each constant's are divided by its scale."""

    sizes: Floats
    directions: Floats  # a column for each
    scales: Floats  # 0 for a constant that has no effect


class _Linearised:
    def __init__(self, curve: Curve, constants: Floats, data: Data) -> None:
        self.curve, self.constants, self.data = curve, constants, data
        step = max(1, CELLS // max(curve.count, len(data.inputs), 1))
        self.chunks = [slice(at, at + step) for at in range(0, len(data.targets), step)]
        self.values = np.concatenate([self._evaluate(chunk, False)[0] for chunk in self.chunks])

    def _evaluate(self, chunk: slice, slopes: bool) -> tuple[Floats, Floats]:
        return self.curve.evaluate(self.constants, Rows(self.data.inputs[:, chunk]), slopes)

    def _slopes(self, roots: Floats, factors: Floats) -> Iterator[Floats]:
        for chunk in self.chunks:
            slopes = self._evaluate(chunk, True)[1] * roots[chunk] * factors[:, None]
            yield np.where(factors[:, None] == 0, 0.0, slopes)  # even where one is infinite

    def spectrum(self, roots: Floats) -> _Spectrum:
        """From the products of the slopes, which is quick, and then again for weak directions."""
        ones = np.ones(self.curve.count)
        peaks = np.max([np.abs(part).max(axis=1) for part in self._slopes(roots, ones)], axis=0)
        effects = peaks * np.maximum(np.abs(self.constants), 1.0)
        matters = effects > IDLE * np.abs(self.data.targets * roots).max()
        matters &= np.isfinite(peaks) & np.isfinite(1 / peaks)
        factors = np.where(matters, 1 / peaks, 0.0)
        products = np.zeros((len(ones), len(ones)))
        for part in self._slopes(roots, factors):
            products += part @ part.T
        lengths = np.where(matters, np.sqrt(products.diagonal()), 1.0)
        squares, directions = np.linalg.eigh(products / lengths / lengths[:, None])
        sizes = np.sqrt(squares.clip(0))
        if count := np.count_nonzero(sizes < WEAK):
            weak, triangle = directions[:, :count], np.zeros((count, count))
            for part in self._slopes(roots, factors / lengths):
                triangle[:] = np.linalg.qr(np.vstack([triangle, part.T @ weak]), mode="r")
            _, sizes[:count], turn = np.linalg.svd(triangle)
            directions[:, :count] = weak @ turn.T
        return _Spectrum(sizes, directions, np.where(matters, peaks * lengths, 0.0))


def _tangles(spectrum: _Spectrum) -> list[list[int]]:
    """Sets of constants within which a change in one can be made up for by the others."""
    free = spectrum.directions[:, spectrum.sizes < SINGULAR]
    links = np.abs(free @ free.T) > INVOLVED
    waiting = set(np.flatnonzero(links.any(axis=1) & (spectrum.scales > 0)).tolist())
    found = []
    while waiting:
        tangle = [min(waiting)]
        waiting.remove(tangle[0])
        for number in tangle:
            linked = waiting.intersection(np.flatnonzero(links[number]).tolist())
            waiting -= linked
            tangle += linked
        found.append(sorted(tangle))
    return found


def _median_noise(residuals: Floats, repeats: Floats, rank: int) -> float:
    """What takes the standard deviation's place under absolute errors: 1 / 2f(0), for a density f.

    It comes from the quantiles on either side of the median, which bound its 95% interval
    (McKean and Schrader's estimate).
    """
    # Such a fit goes through as many rows as it has constants, and those say nothing of the noise.
    nearest = np.argsort(np.abs(residuals))
    residuals, repeats = residuals[nearest], repeats[nearest]
    repeats = np.diff((repeats.cumsum() - rank).clip(0), prepend=0.0)
    order = np.argsort(residuals)
    order = order[repeats[order] > 0]
    ends, total = repeats[order].cumsum(), float(repeats.sum())
    reach = min(NORMAL_95 / 2 / math.sqrt(total), WIDEST_REACH)
    ranks = np.column_stack([ends - repeats[order] + 0.5, ends - 0.5]).ravel()
    wanted = total * np.array([0.5 - reach, 0.5 + reach])
    low, high = np.interp(wanted, ranks, residuals[order].repeat(2))
    return float(high - low) / (4 * reach)


def _fitted_rows(entry: Entry, training: Training) -> tuple[Data, Floats]:
    """Rows like those that the constants were fitted to, and how many measurements each is."""
    model = entry.model.trimmed()
    places = {wanted.variable: at for at, wanted in enumerate(training.inputs)}
    positions, whole = [places[variable] for variable in model.variables], training.data
    rows = np.flatnonzero(having(whole, positions) & (whole.weights > 0))
    is_counted = are_counts(whole.weights) and not training.error_bars
    is_sampled = entry.template is None and len(rows) > POLISH_ROWS
    if is_sampled:
        rows = _sample(whole, rows)
    data = Data(
        whole.inputs[np.ix_(np.array(positions, np.intp), rows)],
        whole.targets[rows],
        whole.weights[rows],
    )
    return data, data.weights if is_counted else np.ones(len(rows))


def _sample(data: Data, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """As many of `rows` as hold `POLISH_ROWS` different ones, since a fit merges equal rows."""
    mixing = np.random.default_rng(0)
    keys = data.targets.copy()
    for column in data.inputs:
        keys += np.nan_to_num(column) * mixing.random()
    distinct, which = np.unique(keys[rows], return_inverse=True)
    return rows[mixing.permutation(len(distinct))[which] < POLISH_ROWS]


def _joined(names: Sequence[str]) -> str:
    if len(names) == 1 or len(names) > 8:
        return listed(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _length(values: Floats) -> float:
    peak = float(np.abs(values).max())
    return peak and peak * float(np.linalg.norm(values / peak))


def _errors(
    fit: _Linearised, repeats: Floats, names: Sequence[str], loss: str, error_bars: bool
) -> tuple[Floats, float | None, list[str]]:
    """Each constant's error or NaN, the reduced chi-square, and notes."""
    data, notes = fit.data, []
    # One over each row's noise, up to a factor unless there are error bars.
    if error_bars:
        sharpness = np.sqrt(data.weights)
    else:
        sharpness = near_one(data.weights / repeats) ** (1.0 if loss == "mae" else 0.5)
        if loss == "relative" and has_one_sign(data.targets):
            sharpness /= relative_sizes(data.targets, fit.values, repeats)
    residuals = (data.targets - fit.values) * sharpness
    errors, rank = np.empty(0), 0
    if names:
        unit = sharpness.max()  # taken out, lest large slopes overflow
        spectrum = fit.spectrum(sharpness / unit * np.sqrt(repeats))
        told = spectrum.sizes >= SINGULAR
        rank = int(told.sum())
        errors = np.linalg.norm(spectrum.directions[:, told] / spectrum.sizes[told], axis=1)
        errors = errors / spectrum.scales / unit
        if idle := [names[at] for at in np.flatnonzero(spectrum.scales == 0).tolist()]:
            notes.append(f"the data say nothing of {_joined(idle)}")
        for tangle in _tangles(spectrum):
            errors[tangle] = np.nan
            tangled = _joined([names[at] for at in tangle])
            notes.append(f"the data can't tell {tangled} apart: other values fit just as well")
    freedom = float(repeats.sum()) - rank
    if freedom < 1:
        rows = counted(int(repeats.sum()), "row")
        spent = f"no degrees of freedom are left by {rows} and {counted(len(names), 'constant')}"
        return errors * np.nan, None, [f"{spent}, so there are no standard errors", *notes]
    noise = _length(residuals * np.sqrt(repeats)) / math.sqrt(freedom)
    if error_bars:
        # A median of Gaussian noise varies π/2 times as much as its mean.
        return errors * math.sqrt(math.pi / 2 if loss == "mae" else 1), noise * noise, notes
    return (
        errors * (_median_noise(residuals, repeats, rank) if loss == "mae" else noise),
        None,
        notes,
    )


def estimates_of(entry: Entry, training: Training, loss: str) -> Estimates:
    """`loss` is the one that the entry was fitted under, as in `Learned.loss`."""
    model = entry.model.trimmed()
    if training.classes:
        return Estimates([], None, True, [])
    template = entry.template or formula_template(model.program, training.inputs, training.target)
    names, values = template.names, np.array(template.values, float)
    if entry.is_shrunk:
        unsure = [
            Constant(name, value, None) for name, value in zip(names, template.values, strict=True)
        ]
        return Estimates(unsure, None, template.searched, [SHRUNK])
    errors, chi_square = np.full(len(names), np.nan), None
    try:
        curve = Curve(template.program, placeholders(template), model.variables, model.environment)
    except Unsupported as refusal:
        notes = [f"there are no standard errors, since {refusal.reason}"]
    else:
        data, repeats = _fitted_rows(entry, training)
        notes = ["there are no standard errors, since the formula has no value in some rows"]
        with ONE_THREAD, np.errstate(all="ignore"):
            fit = _Linearised(curve, values, data)
            if np.isfinite(fit.values).all():
                errors, chi_square, notes = _errors(fit, repeats, names, loss, training.error_bars)
    constants = [
        Constant(name, value, error if math.isfinite(error) else None)
        for name, value, error in zip(names, template.values, errors.tolist(), strict=True)
    ]
    return Estimates(constants, chi_square, template.searched, notes)
