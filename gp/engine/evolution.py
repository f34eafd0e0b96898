"""The generation loop: make or breed a population, score it, rank it, and note the best.

A step is a pure function of an island's state and the run's seed. Its random numbers are seeded by
the island and the generation, and the only scores remembered are the parents', so a step gives the
same result in any process, and after a checkpoint.
"""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple

from gp.breeding import selection
from gp.breeding.initialisation import Nursery, first_generation
from gp.breeding.selection import as_float
from gp.breeding.settings import RATES
from gp.engine.experiments import Experiment
from gp.engine.stagnation import Standing
from gp.evaluation.randomness import seeded_globals
from gp.fitness import failures
from gp.fitness.base import FAILED, Score, judging, random_state
from gp.fitness.failures import Failures
from gp.programs.graph import Graph
from gp.programs.program import Program
from sexpr.runtime.calls import accepts, invoke
from sexpr.values.arithmetic import is_number
from sexpr.values.context import current
from sexpr.values.data import FALSE, Pair, Value, cons, make_list
from sexpr.values.errors import SchemeError
from sexpr.values.randomness import RandomSource, derive_seed

CONFIRMATIONS = 10
FEWEST_TO_SCORE = 200  # of a first generation that there is no time to finish
CHILDREN_BETWEEN_POLLS = 500  # when the engine's own quick operators make them


class Champion(NamedTuple):
    """The best program so far, as printed."""

    program: Program
    score: Score
    generation: int

    @property
    def rank(self) -> tuple[Any, int]:
        return self.score.loss, self.program.size


class Row(NamedTuple):
    """One generation's record. `best`, `median` and `hits` are of that generation alone."""

    generation: int
    best: Any
    median: Any
    hits: int | None
    size: float
    depth: float
    distinct: float
    evaluations: int
    failures: int
    exhausted: int


@dataclass(frozen=True)
class Island:
    """A scored population, fittest first; empty before generation 0."""

    number: int = 0
    generation: int = -1
    programs: list[Program] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    champion: Champion | None = None
    memory: Any = None


class Step(NamedTuple):
    """What a generation reports."""

    row: Row
    standing: Standing
    failures: Failures


class Halt(BaseException):
    """The clock or the user ended a generation early."""


class Engine:
    def __init__(self, experiment: Experiment, seed: int) -> None:
        self.experiment = experiment
        self.parameters = parameters = experiment.parameters
        self.seed = seed
        self.random = Random()
        self.graph = Graph()
        self.scorer = experiment.fitness.scorer(experiment, self.graph)
        self.scorer.poll = self._poll
        self.variation = experiment.variation(self.random)
        self.custom = callable(parameters.selection) or bool(parameters.variation)
        self.pure = self.scorer.repeatable and not self.custom  # none of the user's code is run
        self.should_halt: Callable[[], bool] = bool
        self.salvage: tuple[list[Program], list[Score]] = [], []  # of a generation cut short
        self.first = False  # the island has no population yet
        if any("python" in getattr(p, "__dict__", ()) for p in experiment.procedures):
            import numpy.random  # noqa: F401  # now, so that it is seeded if they import it later

    def _poll(self) -> None:
        """A run's first generation goes on until it has something to show."""
        if self.should_halt() and (not self.first or self.salvage[1]):
            raise Halt

    def step(self, island: Island) -> tuple[Island, Step]:
        """The next generation."""
        seed = derive_seed(self.seed, island.number, island.generation + 1)
        self.random.seed(seed)
        self.graph.tidy(island.programs)
        self.first = not island.programs
        with nullcontext() if self.pure else seeded_globals(derive_seed(seed)):
            return self._step(island, seed)

    def _step(self, island: Island, seed: int) -> tuple[Island, Step]:
        generation, scorer = island.generation + 1, self.scorer
        scorer.memory = island.memory
        programs = self.breed(island) if island.programs else self._initialise(island.number)
        scorer.exhausted, scorer.error, scorer.failures = 0, None, {}
        remembering = scorer.begin(island.number, self.random)
        scores, evaluations = self._score(programs, island if remembering else None, seed)
        held, exhausted, failed = island.champion, scorer.exhausted, dict(scorer.failures)
        evaluations += scorer.improve(programs, scores, self.random)
        if held is not None and not (remembering or scorer.repeatable):
            score = self._present_score(held, programs, scores)
            if score is None:
                score = scorer.plain(held.program, random_state(seed, len(programs)))
                evaluations += 1
            held = None if score is FAILED else held._replace(score=score)
        whole = len(programs) == self._share(island.number) or not self.first
        programs, scores = ranked(programs, scores)
        champion = self.crown(programs, scores, held, generation)
        if not whole:
            raise Halt
        if scores[0] is FAILED or champion is None:
            raise self.total_failure(programs[0], f"generation {generation}", seed)
        self.salvage = [], []
        result = Island(island.number, generation, programs, scores, champion, scorer.memory)
        standing = Standing(held.score.loss if held else math.inf, champion.score.loss)
        return result, Step(self._row(result, evaluations, exhausted), standing, failed)

    def _present_score(
        self, champion: Champion, programs: list[Program], scores: list[Score]
    ) -> Score | None:
        """What the champion got as a member of this generation, which as an elite it usually is."""
        if not self.scorer.exact:
            return None
        rows, row = self.graph.add_all(programs[: len(scores)]), self.graph.add(champion.program)
        return scores[rows.index(row)] if row in rows else None

    def salvaged(self, island: Island) -> Island:
        """After a step was cut short: `island`, with the best that was found before the cut."""
        (programs, scores), self.salvage = self.salvage, ([], [])
        held = island.champion
        if held is not None and (score := self._present_score(held, programs, scores)):
            held = held if score is FAILED or self.scorer.repeatable else held._replace(score=score)
        programs, scores = ranked(programs[: len(scores)], scores)
        champion = self.crown(programs, scores, held, island.generation + 1)
        if programs and not island.programs:
            return Island(island.number, 0, programs, scores, champion, self.scorer.memory)
        return replace(island, champion=champion)

    def rescored(self, island: Island) -> Island:
        """`island`, with every score found afresh."""
        seed = derive_seed(self.seed, island.number, island.generation)
        with seeded_globals(seed):
            programs, scores = ranked(island.programs, self._score(island.programs, None, seed)[0])
            held = island.champion
            if held is not None:
                score = self.scorer.plain(held.program, seed)
                held = None if score is FAILED else held._replace(score=score)
            champion = self.crown(programs, scores, held, island.generation)
        if champion is None:
            raise self.total_failure(programs[0], "the checkpoint", seed)
        self.salvage = [], []
        return replace(island, programs=programs, scores=scores, champion=champion)

    def _share(self, number: int) -> int:
        return len(range(number, self.parameters.population, self.parameters.islands))

    def _initialise(self, number: int) -> list[Program]:
        """If time runs out meanwhile, there are fewer."""
        parameters, experiment = self.parameters, self.experiment
        programs = experiment.seeds[number :: parameters.islands]
        deepest = experiment.max_depth - bool(experiment.primitives.adfs)
        least, most = (min(depth, deepest) for depth in parameters.depth)
        for program in first_generation(
            Nursery(experiment.primitives, self.random),
            self._share(number) - len(programs),
            parameters.initialisation,
            (least, most),
            experiment.max_size,
            self.graph,
        ):
            programs.append(program)
            if len(programs) >= FEWEST_TO_SCORE and self.should_halt():
                return programs[:FEWEST_TO_SCORE]
        return programs

    def breed(self, island: Island) -> list[Program]:
        parameters, parents = self.parameters, island.programs
        operators = [(getattr(self.variation, name), getattr(parameters, name)) for name in RATES]
        operators += [(self._custom(procedure), rate) for procedure, rate in parameters.variation]
        limits = list(itertools.accumulate(rate for _, rate in operators))
        crossover, crossing = operators[0]
        children, draw = parents[: parameters.elitism], self.random.random
        slow = self.custom or "lexicase" in parameters.selection
        stride = 1 if slow else CHILDREN_BETWEEN_POLLS
        with judging(self.experiment, RandomSource(self.random.getrandbits(64))):
            current().judging = False  # this is for the user's own selection and variation
            choose = self.choose = self._chooser(island)
            self.parents = parents
            while len(children) < len(parents):
                self._poll()
                for _ in range(min(stride, len(parents) - len(children))):
                    dart = draw()
                    if dart < crossing:
                        child = crossover(parents[choose()], parents[choose()])
                    elif dart < limits[-1]:
                        child = operators[bisect.bisect(limits, dart)][0](parents[choose()])
                    else:
                        child = parents[choose()]
                    children.append(child)
        return children

    def _custom(self, procedure: Value) -> Callable[[Program], Program]:
        def vary(parent: Program) -> Program:
            mates = [] if accepts(procedure, 1) else [self.parents[self.choose()].datum]
            child = self.experiment.primitives.parse(invoke(procedure, parent.datum, *mates))
            return child if self.experiment.fits(child) else parent

        return vary

    def _chooser(self, island: Island) -> selection.Chooser:
        parameters, random = self.parameters, self.random
        programs, scores, method = island.programs, island.scores, parameters.selection
        if callable(method):
            return _custom_chooser(method, programs, scores)
        if "lexicase" in method:
            errors = self.scorer.case_errors(programs, scores, random)
            return selection.lexicase(errors, random, method != "lexicase", self._poll)
        keys = [score.loss for score in scores]
        charge = 0 if parameters.parsimony == "lexicographic" else parameters.parsimony
        if method in ("roulette", "over-selection"):
            pairs = zip(programs, scores, strict=True)
            fitnesses = [as_float(score.fitness) / (1 + charge * p.size) for p, score in pairs]
            spin = selection.roulette if method == "roulette" else selection.over_selection
            return spin(fitnesses, random)
        if method == "pareto":
            keys = selection.pareto_ranks(keys, [program.size for program in programs])
        elif parameters.parsimony:
            pairs = zip(programs, scores, strict=True)
            keys = [(as_float(score.loss) + charge * p.size, p.size) for p, score in pairs]
        return selection.tournament(keys, parameters.tournament, random)

    def _score(
        self, programs: list[Program], parents: Island | None, seed: int
    ) -> tuple[list[Score], int]:
        """Every program's score, and how many had to be computed."""
        rows = self.graph.add_all(programs)
        if parents is None and not self.scorer.repeatable:
            return self._compute(programs, seed), len(programs)
        known: dict[int, Score] = {}
        if parents is not None:
            known.update(zip(self.graph.add_all(parents.programs), parents.scores, strict=True))
        new = {
            row: program for row, program in zip(rows, programs, strict=True) if row not in known
        }
        known.update(zip(new, self._compute(list(new.values()), seed), strict=True))
        return [known[row] for row in rows], len(new)

    def _compute(self, programs: list[Program], seed: int) -> list[Score]:
        scores: list[Score] = []
        self.salvage = programs, scores
        if programs:
            scores += self.scorer.score(programs, seed)
        raised = sum(cause.programs for cause in self.scorer.failures.values())
        if (others := scores.count(FAILED) - raised) > 0:
            failures.note(self.scorer.failures, None, others)
        return scores

    def crown(
        self,
        programs: list[Program],
        scores: list[Score],
        champion: Champion | None,
        generation: int,
    ) -> Champion | None:
        """The better of `champion` and the best here, whose score is confirmed on the plain path.

        If that disagrees, as it can for a chaotic program, it stands and the ranking is redone.
        """
        for _ in range(CONFIRMATIONS):
            if not programs or scores[0] is FAILED:
                break
            claimed = scores[0].loss
            if champion is not None and (claimed, programs[0].size) >= champion.rank:
                break
            challenger = Champion(*self.scorer.confirm(programs[0], scores[0]), generation)
            if challenger.score is not FAILED and (
                champion is None or challenger.rank < champion.rank
            ):
                stays = (
                    champion and len({*self.graph.add_all([champion.program, programs[0]])}) == 1
                )
                champion = (
                    champion._replace(score=challenger.score) if champion and stays else challenger
                )
            if self.scorer.exact or math.isclose(
                challenger.score.loss, claimed, rel_tol=1e-6, abs_tol=1e-300
            ):
                break
            scores[:] = [challenger.score if score is scores[0] else score for score in scores]
            programs[:], scores[:] = ranked(programs, scores)
        return champion

    def total_failure(self, program: Program, where: str, seed: int) -> SchemeError:
        if self.scorer.error is None:
            self.scorer.plain(program, seed)
        error = self.scorer.error or SchemeError(
            "", "no program has a finite score, such as", program.datum
        )
        error.from_candidate = error.offered = False
        error.add_note(f"every program in {where} failed")
        return error

    def _row(self, island: Island, evaluations: int, exhausted: int) -> Row:
        programs, scores = island.programs, island.scores
        count = len(programs)
        valid = bisect.bisect_left(scores, math.inf, key=lambda score: score.loss)
        middle = [as_float(scores[i].fitness) for i in ((valid - 1) // 2, valid // 2)]
        hits = scores[0].hits
        if hits is None and not self.scorer.exact and (champion := island.champion):
            as_good = scores[0].loss <= champion.score.loss * (1 + 1e-6)
            hits = (
                champion.score if as_good else self.scorer.confirm(programs[0], scores[0])[1]
            ).hits
        return Row(
            island.generation,
            scores[0].fitness,
            selection.median(middle),
            hits,
            sum([program.size for program in programs]) / count,
            sum([program.depth for program in programs]) / count,
            len(set(self.graph.add_all(programs))) / count,
            evaluations,
            count - valid,
            exhausted,
        )


def ranked(programs: list[Program], scores: list[Score]) -> tuple[list[Program], list[Score]]:
    """Fittest first, and among equals the smallest."""
    sizes, losses = [program.size for program in programs], [score.loss for score in scores]
    order = sorted(range(len(scores)), key=sizes.__getitem__)
    order.sort(key=losses.__getitem__)
    return [programs[i] for i in order], [scores[i] for i in order]


def _custom_chooser(
    procedure: Value, programs: list[Program], scores: list[Score]
) -> selection.Chooser:
    members = [cons(p.datum, score.fitness) for p, score in zip(programs, scores, strict=True)]
    population = make_list(members)
    positions = {id(member.car): position for position, member in enumerate(members)}
    positions.update({id(member): position for position, member in enumerate(members)})

    def choose() -> int:
        chosen = invoke(procedure, population)
        copied = isinstance(chosen, Pair) and (is_number(chosen.cdr) or chosen.cdr is FALSE)
        position = positions.get(id(chosen), positions.get(id(chosen.car)) if copied else None)
        if position is None:
            raise SchemeError("selection", "expected a member of the population, got", chosen)
        return position

    return choose
