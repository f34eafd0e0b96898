"""What the generation loop needs of a fitness measure."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from gp.fitness import failures
from gp.programs.graph import Graph
from gp.programs.program import Program
from sexpr.values.context import current
from sexpr.values.errors import SchemeError
from sexpr.values.places import Place
from sexpr.values.randomness import MASK, RandomSource

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gp.engine.experiments import Experiment


class Score(NamedTuple):
    """Programs are ranked on `loss`, since 1/(1+error) can't tell small errors apart."""

    loss: Any
    fitness: Any
    hits: int | None = None
    errors: list[float] | None = None  # for each case, where only the user's procedure knows them


FAILED = Score(math.inf, -math.inf)


def of_error(error: float, hits: int | None = None) -> Score:
    return Score(error, 1 / (1 + error), hits) if error < math.inf else FAILED


_PATHS = {
    "kernel": "the population is scored natively, as one graph, by the vector kernel",
    "bits": "the population is scored as one graph, on all cases at once, a bit for each",
    "simulator": "the fitness procedure and the primitives run natively, as machine code, unless the run is "
    "too short to repay compiling them",
    "arrays": "programs are scored a column at a time, by NumPy",
    "plain": "each program is scored by the Scheme evaluator",
}


class Explanation(NamedTuple):
    """How programs are scored, and what kept them from a faster path."""

    path: str
    reason: str = ""
    place: Place | None = None

    def text(self) -> str:
        lines = [f"{self.path}: {_PATHS[self.path]}"]
        if self.reason:
            lines.append(
                f"No faster path, because {self.reason}"
                + (f", at {self.place}" if self.place else "")
            )
        return "\n".join([*lines, self.place.excerpt()] if self.place else lines)


@contextmanager
def judging(experiment: Experiment, random: RandomSource) -> Iterator[None]:
    """Score programs: `program->procedure` knows the experiment, and random numbers are our own.

    The user's handlers are set aside, so that they don't see every candidate's error.
    """
    context = current()
    saved = context.judging, context.handlers, context.random, context.extensions.get("running")
    context.judging, context.handlers, context.random = True, None, random
    context.extensions["running"] = experiment
    try:
        yield
    except SchemeError as error:
        error.offered = False
        raise
    finally:
        context.judging, context.handlers, context.random, context.extensions["running"] = saved


def random_state(seed: int, position: int) -> int:
    """Each evaluation has a stream of its own, so any one can be repeated alone."""
    return RandomSource((seed + position) & MASK).word()


class Fitness:
    floats = False  # programs' constants must be inexact
    has_cases = False  # there is an error for each case, for lexicase selection
    scalable = False  # linear scaling and fitted constants make sense
    needs_experiment = False  # for the order of its variables
    relative = False  # a score depends on the island's memory, and not on the program alone
    procedure: Any = None  # the user's own, if the measure has one

    def copy(self) -> Fitness:
        """Each experiment prepares a copy of its own."""
        return copy.copy(self)

    def prepare(self, experiment: Experiment) -> None:
        """Refuse an experiment that this measure can't score."""

    def scorer(self, experiment: Experiment, graph: Graph) -> Scorer:
        raise NotImplementedError

    def identity(self) -> list[Any]:
        """What a checkpoint must agree on: words, and the table's arrays. Code is not part of it."""
        raise NotImplementedError

    def exchange(self, memories: list[Any], epoch: int) -> list[Any]:
        """At a migration, what each island's scorer should remember, given what they all do."""
        return memories

    def solved(self, memories: list[Any]) -> bool:
        """Whether the islands' scorers have found all that there is to find."""
        return False


class Scorer:
    repeatable = False  # a program always gets the same score, and scoring changes nothing
    exact = True  # `score` already gives what `confirm` would

    def __init__(self, experiment: Experiment, graph: Graph) -> None:
        self.experiment = experiment
        self.graph = graph
        self.error: SchemeError | None = None  # the latest that a candidate raised
        self.exhausted = 0  # candidates that ran out of budget
        self.failures: failures.Failures = {}
        self.memory: Any = None  # plain data that an island keeps from one generation to the next
        self.random = RandomSource(0)  # what the user's code draws from
        self.poll: Callable[[], object] = bool  # call it often: it raises when time is up

    def load(self) -> None:
        """Compile whatever scoring is sure to need."""

    def score(self, programs: list[Program], seed: int) -> Iterable[Score]:
        raise NotImplementedError

    def plain(self, program: Program, seed: int) -> Score:
        """The score of a program as it is printed, on the plain path."""
        raise NotImplementedError

    def confirm(self, program: Program, score: Score) -> tuple[Program, Score]:
        """A member of the population as it is to be printed, with the score that this gives."""
        return program, score if self.exact or score is FAILED else self.plain(program, 0)

    def begin(self, island: int, random: Random) -> bool:
        """Get ready for a generation. False if the last one's scores no longer hold."""
        return self.repeatable or self.experiment.parameters.remember_scores

    def improve(self, programs: list[Program], scores: list[Score], random: Random) -> int:
        """Change members of a scored population in place. Gives the number of programs scored."""
        return 0

    def case_errors(
        self, programs: list[Program], scores: Sequence[Score], random: Random
    ) -> NDArray[Any]:
        """For lexicase: a row for each program, over the cases that `sample_cases` gives."""
        raise NotImplementedError

    def explain(self) -> Explanation:
        raise NotImplementedError

    def failed(self, error: SchemeError) -> Score:
        """A candidate's failure. A mistake in the user's own code is raised again."""
        if error.is_mistake:
            raise error
        self.error = error
        failures.note(self.failures, error)
        self.exhausted += error.kind == "limit"
        return FAILED
