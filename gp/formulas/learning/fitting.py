"""Fitting one column of numbers: split the rows, run the search, finish the front, choose."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from gp.breeding.settings import Termination
from gp.engine.experiments import Experiment, make_experiment
from gp.engine.strategy import Row
from gp.evaluation.lowering import Routines
from gp.fitness.rows import Data
from gp.formulas import tuning
from gp.formulas.algebra.dataset import Dataset
from gp.formulas.algebra.noise import losses_for
from gp.formulas.algebra.poles import input_box
from gp.formulas.learning.finishing import Finishing, Formula
from gp.formulas.learning.front import Finds, Finisher
from gp.formulas.rows.gaps import Columns, Gaps
from gp.formulas.rows.screening import needed_columns
from gp.formulas.rows.training import Effort, Training
from gp.formulas.rows.validation import prepared
from gp.formulas.search import format1
from gp.formulas.search.laws.frames import Frame
from gp.formulas.search.strategy import FormulaSearch, SearchData
from gp.native.ledger import clock
from gp.programs import declarations
from gp.programs.program import Primitive
from gp.programs.types import NUMBER
from gp.runs import loop
from gp.runs.host import Host
from sexpr.native.refusal import Unsupported
from sexpr.values.context import current
from sexpr.values.data import Symbol
from sexpr.values.errors import SchemeError
from sexpr.values.sharing import Shared

SECONDS_AFTER_INTERRUPT = 1.0  # for finishing
ONE_THREAD = Shared(lambda: threadpool_limits(1))  # for BLAS, as more would change the rounding


class Vocabulary(NamedTuple):
    """What formulas are made of."""

    functions: Sequence[Primitive]
    taken: Collection[str] = ()  # the names that the user's definitions bind
    frame: Frame | None = None  # the form that they must have


class Found(NamedTuple):
    front: list[Formula]  # smallest first
    chosen: Formula
    history: list[Row]
    evaluations: int
    seconds: float
    overhead: float  # the part of them that was not spent searching
    stop_reason: str
    loss: str


def _experiment(
    names: Sequence[Symbol], vocabulary: Vocabulary, search: SearchData, effort: Effort
) -> Experiment:
    # As a function to breed terms with, a power is slow and seldom sound.
    powers = [f for f in vocabulary.functions if declarations.built_in_name(f) == "expt"]
    functions = [f for f in vocabulary.functions if f not in powers] or powers
    search.unbred = [f for f in powers if f not in functions]
    search.frame = vocabulary.frame
    terminals = [declarations.variable(name) for name in names]
    terminals *= max(1, 6 // len(terminals))  # so that constants don't crowd out few variables
    terminals += [declarations.random_constant("random-real", (-3, 3))]
    terminals += [declarations.random_constant("random-int", (1, 2))]
    parameters = {
        "population": effort.population,
        "islands": effort.islands,
        "migrants": min(3, effort.population // effort.islands - 1),
        **tuning.TERM_BREEDING,
    }
    experiment = make_experiment(
        [*terminals, *functions], search, parameters, {}, current(), NUMBER
    )
    experiment.strategy = FormulaSearch
    return experiment


def _time_to_finish(seconds: float, rows: int, columns: int) -> float:
    rows = min(rows, tuning.POLISH_ROWS)
    line = 4e-4 * columns + 1e-7 * columns * rows  # it is fitted however short time is
    formulas = 0.3 + 0.01 * seconds + 4e-5 * rows
    if columns > tuning.FEW_INPUTS:  # there will be long sums, and many of them
        formulas += min(0.1 * seconds, 2.0)
    return min(0.3 * seconds, formulas) + min(0.5 * seconds, line)


class _Deadline:
    """Called, it says whether time is up. It remembers if it ever did."""

    def __init__(self, moment: float) -> None:
        self.moment = moment
        self.missed = False

    def __call__(self) -> bool:
        self.missed = clock() > self.moment
        return self.missed


def _undominated(front: list[Formula]) -> list[Formula]:
    """Smallest first. Snapping may have made one formula smaller than a worse one."""
    kept: list[Formula] = []
    for formula in sorted(front, key=lambda formula: (formula.program.size, formula.error)):
        dominated = any(other.error <= formula.error for other in kept)
        dominated |= formula.program.size == front[0].program.size
        if formula is front[0] or formula.is_line or not dominated:
            kept.append(formula)
    return kept


def _search_data(gaps: Gaps, sample: Data, effort: Effort, host: Host) -> SearchData:
    whole = hashlib.sha256()
    for part in gaps.data:
        whole.update(part.data)
    box = input_box(gaps.rows(Columns()).inputs)
    largest = effort.max_size or tuning.LARGEST_FORMULA
    search = SearchData(sample, box, effort.loss, largest, whole.hexdigest())
    if host.checkpoint and host.checkpoint.first_format == 1:
        search.released = format1.identity(gaps.data, effort.loss, search.whole)
    return search


def fit_formula(
    training: Training,
    vocabulary: Vocabulary,
    effort: Effort,
    host: Host,
    finisher: Callable[..., Finisher] = Finisher,
) -> Found:
    """`host.seed` must be set."""
    assert host.seed is not None
    began, seconds = clock(), effort.seconds
    names = [entry.variable for entry in training.inputs]
    data, held = prepared(training, host.seed)
    gaps = Gaps(data, names, training.gappy)
    needed = needed_columns(gaps)
    search = _search_data(gaps, gaps.for_search(needed, held), effort, host)
    experiment = _experiment(names, vocabulary, search, effort)
    try:
        routines = Routines(experiment.primitives, experiment.callables, NUMBER)
    except Unsupported as refusal:
        message = f"functions must be pure and numeric, but {refusal.reason}"
        raise SchemeError("fit", message, place=refusal.place) from None

    def dataset_of(part: Data) -> Dataset:
        return Dataset(routines, part, search.box, effort.loss)

    deadline, searching = _Deadline(math.inf), None
    if seconds:
        reserve = _time_to_finish(seconds, len(data.targets), len(names))
        deadline.moment = began + seconds - 0.3 * reserve
        searching = max(began + seconds - reserve - clock(), 0.1 * seconds)
    experiment.termination = Termination(effort.generations, None, searching)
    started = clock()
    result = loop.run(experiment, host) if effort.searches and not host.interrupted else None
    ended = clock()
    if host.interrupted:
        deadline.moment = min(deadline.moment, ended + SECONDS_AFTER_INTERRUPT)
    islands = result.states if result else []
    finds = Finds(
        [record for island in islands for record in island.terms.memory.records],
        [law for island in islands for law in island.laws.found],
    )

    def finisher_of(sample: Dataset, checking: Dataset | None) -> Finisher:
        losses = losses_for(effort.loss, data.targets)
        return finisher(sample, checking, losses, effort.max_size, deadline, training.error_bars)

    finishing = Finishing(gaps, held, dataset_of, finisher_of, vocabulary.taken)
    try:
        front, loss = finishing.front(finds, needed)
    except KeyboardInterrupt:
        if host.interrupted:  # for the second time
            raise
        host.interrupted, deadline.moment = True, -math.inf
        front, loss = finishing.front(finds, needed)
    overhead = clock() - began - (ended - started)
    reason = result.stop_reason if result and not deadline.missed else "seconds"
    return Found(
        _undominated(front),
        front[0],
        result.history if result else [],
        result.evaluations if result else 0,
        overhead + max(ended - started, result.seconds if result else 0),  # a resumed run's too
        overhead,
        "interrupted" if host.interrupted else reason,
        loss,
    )
