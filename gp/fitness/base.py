"""What the generation loop needs of a fitness measure."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from gp.evaluation.problem import Problem
from gp.fitness import failures
from gp.fitness.hand_overs import HandOvers
from gp.fitness.scores import FAILED, Scale, Score, Scores
from gp.native.portable import Buffer, Runner
from gp.programs.pool import Pool
from gp.programs.program import Program
from sexpr.values.context import current
from sexpr.values.data import Value
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place
from sexpr.values.randomness import MASK, RandomSource

if TYPE_CHECKING:
    from numpy.typing import NDArray


_PATHS = {
    "kernel": "the population is scored natively, as one graph, by the vector kernel",
    "bits": "the population is scored as one graph, on all cases at once, a bit for each",
    "simulator": "the fitness procedure and the primitives run natively, as machine code, unless the run is "
    "too short to repay compiling them",
    "arrays": "programs are scored a column at a time, by NumPy",
    "plain": "each program is scored in Python, with no machine code",
}


class Explanation(NamedTuple):
    """How programs are scored, and what kept them from a faster path."""

    path: str
    reason: str = ""
    place: Place | None = None
    gaps: Sequence[str] = ()  # the calls that would hand an evaluation over

    def text(self) -> str:
        lines = [f"{self.path}: {_PATHS[self.path]}"]
        if self.gaps:
            lines.append("An evaluation goes to the plain path if it reaches any of:")
            lines += [f"  {gap}" for gap in self.gaps]
        if self.reason:
            lines.append(
                f"No faster path, because {self.reason}"
                + (f", at {self.place}" if self.place else "")
            )
        return "\n".join([*lines, self.place.excerpt()] if self.place else lines)


@contextmanager
def scoring(experiment: Problem, random: RandomSource) -> Iterator[None]:
    """Score programs: `program->procedure` knows the experiment, and random numbers are our own.

    The user's handlers are set aside, so that they don't see every candidate's error.
    """
    context = current()
    saved = context.scoring, context.handlers, context.random, context.extensions.get("running")
    context.scoring, context.handlers, context.random = True, None, random
    context.extensions["running"] = experiment
    try:
        yield
    except SchemeError as error:
        error.offered = False
        raise
    finally:
        context.scoring, context.handlers, context.random, context.extensions["running"] = saved


def random_state(seed: int, position: int) -> int:
    """Each evaluation has a stream of its own, so any one can be repeated alone."""
    return RandomSource((seed + position) & MASK).word()


class Fitness:
    floats = False  # programs' constants must be inexact
    has_cases = False  # there is an error for each case, for lexicase selection
    can_be_sampled = False  # any of those cases can be scored without the rest
    scalable = False  # linear scaling and fitted constants make sense
    needs_experiment = False  # for the order of its variables
    has_objectives = False  # a score has several costs, each to be made small
    is_contest = False  # scores are won from other programs, so those of two runs don't compare
    needs_rivals = False  # a program has no score by itself
    defaults: ClassVar[
        Mapping[str, Any]
    ] = {}  # of the parameters, where they aren't the usual ones
    relative = False  # a strategy does its own scoring; the scorer only tells if functions change
    procedure: Any = None  # the user's own, if the measure has one
    measure = "best"  # what a display of progress calls the champion's fitness

    def shown(self, program: Program, experiment: Problem) -> Value:
        """As a display of progress has it."""
        return program.datum

    def copy(self) -> Fitness:
        """Each experiment prepares a copy of its own."""
        return copy.copy(self)

    def prepare(self, experiment: Problem) -> None:
        """Refuse an experiment that this measure can't score."""

    def scorer(self, experiment: Problem) -> Scorer:
        raise NotImplementedError

    def released_identity(self) -> list[Any]:
        """`identity`, as a checkpoint of format 1 has it."""
        return self.identity()

    def identity(self) -> list[Any]:
        """What a checkpoint must agree on: words, and the table's arrays. Code is not part of it."""
        raise NotImplementedError


class Scorer:
    repeatable = False  # a program always gets the same score, and scoring changes nothing
    exact = True  # `score` already gives what `confirm` would
    case_count = 0  # if the fitness can be sampled

    def __init__(self, experiment: Problem) -> None:
        self.experiment = experiment
        self.run = Runner(experiment.parameters.native)
        self.scale: Scale | None = None  # set if a loss is all that there is to a score
        self.error: SchemeError | None = None  # the latest that a candidate raised
        self.exhausted = 0  # candidates that ran out of budget
        self.failures: failures.Failures = {}
        self.hand_overs = HandOvers()
        self.random = RandomSource(0)  # what the user's code draws from
        self.poll: Callable[[], object] = bool  # call it often: it raises when time is up

    def score(self, pool: Pool, rows: Buffer, seed: int, scores: Scores) -> None:
        """Add to `scores` as they come, so that those are kept if `poll` raises."""
        raise NotImplementedError

    def on_cases(self, cases: Sequence[int]) -> Scorer:
        """One whose `score` looks only at these, and gives an estimate of the loss on them all."""
        raise NotImplementedError

    def meet(self, rivals: Sequence[Program]) -> None:
        """In a competition, whom programs are to play from now on."""

    def score_one(self, program: Program, seed: int) -> Score:
        """As a member of a population would be scored."""
        pool, scores = Pool(self.experiment.primitives, self.run), Scores(self.scale)
        self.score(pool, pool.intern([program]), seed, scores)
        return scores[0]

    def plain(self, program: Program, seed: int) -> Score:
        """The score of a program as it is printed, on the plain path."""
        raise NotImplementedError

    def confirm(self, program: Program, score: Score) -> tuple[Program, Score]:
        """A member of the population as it is to be printed, with the score that this gives."""
        return program, score if self.exact or score is FAILED else self.plain(program, 0)

    def improve(self, pool: Pool, rows: Buffer, scores: Scores, seed: int) -> int:
        """Change members of a scored population in place. Gives the number of programs scored."""
        return 0

    def case_errors(self, pool: Pool, rows: Buffer, scores: Scores, random: Random) -> NDArray[Any]:
        """For lexicase: a row for each program, over the cases that `sample_cases` gives."""
        raise NotImplementedError

    def explain(self) -> Explanation:
        raise NotImplementedError

    def total_failure(self, program: Program, where: str, seed: int) -> SchemeError:
        """The error to raise when `program` and all the others have failed."""
        if self.error is None:
            self.plain(program, seed)
        error = self.error or SchemeError(
            "", "no program has a finite score, such as", program.datum
        )
        error.from_candidate = error.offered = False
        error.add_note(f"every program in {where} failed")
        return error

    def failed(self, error: SchemeError) -> Score:
        """A candidate's failure. A mistake in the user's own code is raised again."""
        if error.is_mistake:
            raise error
        self.error = error
        failures.note(self.failures, error)
        self.exhausted += error.kind == "limit"
        return FAILED
