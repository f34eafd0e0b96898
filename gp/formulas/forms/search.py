"""The best fit of all: descents from drawn starts, until more of them seem unlikely to help.

Rounds take turns. One draws every constant afresh, and the next only some of the best fit's, which
is how a sum of peaks or of waves gets its terms right one at a time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gp.fitness.rows import Floats
from gp.formulas.forms.curves import Curve
from gp.formulas.forms.descent import FINE, ROUGH, Fit, Problem
from gp.formulas.forms.draws import Drawer
from gp.formulas.forms.symmetries import Symmetries
from gp.native.ledger import clock

SEARCH_ROWS = 2000  # the best fit to these is then refined on all the rows
DRAWS = (6, 16, 40)  # in a round, of which the best is refined; few give odd starts their chance
DRAWS_PER_CYCLE, MOST_DRAWS = 3, 600  # a wave is found only from a start within a cycle of it
REPEATS = 4  # fresh starts that must reach the best fit, for the search to end early
# Rounds with no gain, for each nonlinear constant: before it may end early, and before it must end.
FEWEST_ROUNDS, MOST_ROUNDS = 6, 40
LONGEST_WAIT = 300  # rounds with no gain, however many constants there are
LONGEST_SEARCH, BRIEF_SEARCH = 2000, 3  # rounds
SECONDS_TO_FINISH = 0.5  # once time is up, or Ctrl-C has been pressed


@dataclass
class Work:
    """What the searches for one fit share."""

    random: np.random.Generator
    deadline: float = math.inf  # by `clock`
    interrupted: bool = False
    late: bool = False  # something was cut short by the deadline
    evaluations: int = 0  # starts that were tried

    def hurry(self) -> bool:
        self.late = self.late or clock() > self.deadline
        return self.late or self.interrupted

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """The first Ctrl-C only ends the block, and hurries all that follows."""
        try:
            yield
        except KeyboardInterrupt:
            if self.interrupted:
                raise
            self.interrupted, self.deadline = True, min(self.deadline, clock())

    def is_overdue(self) -> bool:
        """Whether even the time for finishing has gone."""
        return clock() > self.deadline + SECONDS_TO_FINISH


def _partly_forgotten(curve: Curve, constants: Floats, random: np.random.Generator) -> Floats:
    """With NaN for the nonlinear constants of some part of the form, or for any two."""
    nonlinear = frozenset(curve.nonlinear.tolist())
    parts = sorted({tuple(sorted(part & nonlinear)) for part in curve.sources} - {()})
    small = [part for part in parts if len(part) <= max(1, len(nonlinear) // 2 + 1)]
    kept = constants.copy()
    for _ in range(random.integers(1, 3)):
        kept[list(small[random.integers(len(small))])] = np.nan
    kept[curve.linear] = np.nan
    return kept


class _Search:
    def __init__(self, problem: Problem, work: Work) -> None:
        self.problem = problem
        self.work = work
        self.drawer = Drawer(problem, work.random)
        self.equals = [Fit(np.ones(problem.curve.count), math.inf)]  # the best, by every route
        self.repeats = 0
        self.waited = 0

    def descend(self, starts: Floats, is_fresh: bool) -> None:
        problem, hurry = self.problem, self.work.hurry
        self.work.evaluations += len(starts)
        self.waited += 1
        start = problem.solved(starts[problem.screened(starts).argmin()])
        fit = problem.refined(start.constants, ROUGH, hurry)
        if problem.is_better(fit, self.equals[0]):
            self.equals, self.repeats, self.waited = [fit], 0, 0
            self.equals = [problem.refined(fit.constants, FINE, hurry)]
        elif fit.cost < math.inf and problem.are_equal(fit, self.equals[0]):
            self.equals.append(fit)
            self.repeats += is_fresh

    def draw(self, kept: Floats, is_fresh: bool) -> None:
        curve, forgotten = self.problem.curve, set(np.flatnonzero(np.isnan(kept)).tolist())
        cycles = [n for at, n in self.drawer.cycles.items() if curve.sources[at] & forgotten]
        count = self.work.random.choice(DRAWS) + DRAWS_PER_CYCLE * max(cycles, default=0)
        self.descend(self.drawer.draws(kept, int(min(count, MOST_DRAWS))), is_fresh)

    def is_over(self) -> bool:
        unknowns = len(self.problem.curve.nonlinear)
        if self.equals[0].cost == math.inf:
            return self.waited >= LONGEST_WAIT
        if self.problem.is_exact(self.equals[0]):
            return True
        rounds = FEWEST_ROUNDS if self.repeats >= REPEATS else MOST_ROUNDS
        return self.waited >= min(rounds * unknowns, LONGEST_WAIT)

    def begin(self, starts: Floats) -> None:
        if not np.isnan(starts[self.problem.curve.nonlinear]).any():
            self.descend(starts[None, :], is_fresh=False)
        else:
            self.draw(starts, is_fresh=False)

    def run(self, rounds: int) -> None:
        curve = self.problem.curve
        for number in range(rounds if len(curve.nonlinear) else 0):
            best = self.equals[0]
            if self.is_over() or (self.work.hurry() and best.cost < math.inf):
                break
            if number % 2 and best.cost < math.inf:
                self.draw(_partly_forgotten(curve, best.constants, self.work.random), False)
            else:
                self.draw(np.full(curve.count, np.nan), is_fresh=True)


def _sample(problem: Problem) -> Problem:
    """The first rows, and those at each input's ends, where a form is likeliest to have no value."""
    data = problem.data
    if len(data.targets) <= SEARCH_ROWS:
        return problem
    rows = [np.arange(SEARCH_ROWS), data.inputs.argmin(axis=1), data.inputs.argmax(axis=1)]
    return Problem(problem.curve, data.take(np.unique(np.concatenate(rows))), problem.absolute)


def best_fit(
    problem: Problem, starts: Floats, work: Work, hint: Floats | None = None, is_brief: bool = False
) -> Fit:
    """It begins at `starts`, where they aren't NaN, and tries `hint` next. Rows must be shuffled.

    The cost is infinite if nothing was found that gives every row a value.
    """
    search = _Search(_sample(problem), work)
    with work.interruptible():
        search.begin(starts)
        if hint is not None:
            search.descend(hint[None, :], is_fresh=False)
        search.run(BRIEF_SEARCH if is_brief else LONGEST_SEARCH)
    if search.equals[0].cost == math.inf:  # perhaps it was interrupted before its first fit
        search.begin(starts)
    best = problem.judged(search.equals[0].constants)
    if search.equals[0].cost == math.inf:
        return search.equals[0]
    natural = Symmetries(search.problem, starts).natural(search.equals, work.is_overdue)
    fit = problem.refined(natural.constants, FINE, work.hurry)
    return best if problem.is_better(best, fit) else fit
