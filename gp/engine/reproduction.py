"""A generation's programs, before they are scored: made at random, or bred from the last."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from typing import Any

from gp.breeding import selection, variation
from gp.breeding.breeder import Breeder
from gp.breeding.variation import OPERATORS
from gp.engine.experiments import Experiment
from gp.engine.populations import Population
from gp.fitness.base import Scorer, scoring
from gp.native.portable import Buffer, Runner, integers
from gp.programs.nodes import SIZE
from gp.programs.pool import Pool
from sexpr.runtime.calls import accepts, invoke
from sexpr.values.arithmetic import is_number
from sexpr.values.context import current
from sexpr.values.data import FALSE, Pair, Value, cons, make_list
from sexpr.values.errors import SchemeError
from sexpr.values.randomness import RandomSource, derive_seed

# Of a first generation that there is no time to finish, so many programs are scored, or so many nodes.
FEWEST_TO_SCORE, FEWEST_NODES = 200, 10_000
ROWS_A_PROGRAM = 16  # that a new pool has room for
# How often a random constant's own procedure is called: for a first generation, and for a later one.
DRAWS_A_PROGRAM, CHILDREN_A_DRAW, MOST_DRAWS = 2, 4, 10_000
SECONDS_A_CHILD = 40e-6  # uncompiled


class Reproduction:
    def __init__(self, experiment: Experiment, run: Runner, poll: Callable[[], object]) -> None:
        self.experiment = experiment
        self.parameters = parameters = experiment.parameters
        self.run = run
        self.poll = poll
        self.breeder = Breeder(experiment.primitives, experiment.limits)
        by_hand = callable(parameters.selection) or parameters.variation
        self.custom = bool(by_hand or experiment.primitives.drawers)
        rates = [getattr(parameters, name) for name in OPERATORS]
        self.rates = array("d", itertools.accumulate(rates + [r for _, r in parameters.variation]))
        own = [1 if accepts(procedure, 1) else 2 for procedure, _ in parameters.variation]
        self.needs = array("i", [2, *[1] * (len(OPERATORS) - 1), *own, 1])
        rule = experiment.termination
        generations = 0 if rule.target is not None or rule.stagnation else rule.generations or 0
        run.expected = SECONDS_A_CHILD * parameters.population * (generations + 1)

    def share(self, island: int) -> int:
        return len(range(island, self.parameters.population, self.parameters.islands))

    @contextmanager
    def _calling_user(self, seed: int) -> Iterator[None]:
        """For the user's own constants, selection and variation."""
        with scoring(self.experiment, RandomSource(derive_seed(seed, "breeding"))):
            current().scoring = False
            yield

    def first(
        self, island: int, seed: int, halted: Callable[[], bool], pool: Pool | None = None
    ) -> tuple[Pool, Buffer]:
        """If `halted` comes true meanwhile, there are fewer than the island's share."""
        experiment, parameters = self.experiment, self.parameters
        pool = pool or Pool(
            experiment.primitives, self.run, min(ROWS_A_PROGRAM * self.share(island), 1 << 16) + 64
        )
        rows = pool.intern(experiment.seeds[island :: parameters.islands])
        deepest = experiment.max_depth - experiment.primitives.above
        least, most = (min(depth, deepest) for depth in parameters.depth)
        self.breeder.seed(seed)
        count = self.share(island) - len(rows)
        with self._calling_user(seed):
            self.breeder.draw_constants(pool, min(DRAWS_A_PROGRAM * count + 1, MOST_DRAWS))
        for batch in self.breeder.first_generation(
            pool, count, parameters.initialisation, least, most
        ):
            rows += batch
            if halted() and (
                len(rows) >= FEWEST_TO_SCORE or pool.field(rows, SIZE)[1] >= FEWEST_NODES
            ):
                return pool, rows[:FEWEST_TO_SCORE]
        return pool, rows

    def next(self, parents: Population, seed: int, scorer: Scorer | None = None) -> Buffer:
        """The elite and the children, in the parents' pool. Lexicase needs the `scorer`."""
        elite = parents.rows[: self.parameters.elitism]
        return elite + self.offspring(parents, len(parents) - len(elite), seed, scorer)

    def offspring(
        self, parents: Population, count: int, seed: int, scorer: Scorer | None
    ) -> Buffer:
        pool = parents.pool

        def errors() -> Any:
            assert scorer is not None
            return scorer.case_errors(pool, parents.rows, parents.scores, Random(seed))

        def select(count: int) -> Buffer:
            return self.run.take(parents.rows, self._select(parents, count, errors))

        return self.children(pool, count, select, seed)

    def children(
        self, pool: Pool, count: int, select: Callable[[int], Buffer], seed: int
    ) -> Buffer:
        """`select` gives the rows of so many parents."""
        self.breeder.seed(seed)
        operators, offsets = integers(count), integers(count)
        needed = self.run(
            variation.plan, self.breeder.random, self.rates, self.needs, operators, offsets
        )
        with self._calling_user(seed):
            self.breeder.draw_constants(pool, min(count // CHILDREN_A_DRAW + 1, MOST_DRAWS))
            chosen = select(needed)
            children = self.breeder.children(pool, operators, offsets, chosen, self.poll)
            if self.parameters.variation:
                self._vary_by_hand(pool, operators, offsets, chosen, children)
        return children

    def _select(self, parents: Population, count: int, errors: Callable[[], Any]) -> Buffer:
        parameters, scores = self.parameters, parents.scores
        if callable(parameters.selection):
            return _select_by_hand(parameters.selection, parents, count, self.poll)
        charge = 0.0 if parameters.parsimony == "lexicographic" else float(parameters.parsimony)
        candidates = selection.Candidates(
            scores.losses if charge else scores.keys(),
            parents.pool.field(parents.rows, SIZE)[0],
            scores.fitnesses,
            errors,
            self.breeder.random,
            self.run,
            self.poll,
            parameters.tournament,
            charge,
            bool(parameters.parsimony),
            scores.costs if self.experiment.fitness.has_objectives else None,
        )
        return selection.METHODS[parameters.selection].choose(candidates, count)

    def _vary_by_hand(
        self, pool: Pool, operators: Buffer, offsets: Buffer, parents: Buffer, children: Buffer
    ) -> None:
        """The children that fall to the user's procedures. One past a limit stays as its parent."""
        made = {}
        for child, operator in enumerate(operators):
            if len(OPERATORS) <= operator < len(self.rates):
                self.poll()
                procedure, _ = self.parameters.variation[operator - len(OPERATORS)]
                rows = parents[offsets[child] : offsets[child] + self.needs[operator]]
                datum = invoke(procedure, *[pool.program(row).datum for row in rows])
                if self.experiment.fits(program := self.experiment.primitives.parse(datum)):
                    made[child] = program
        for child, row in zip(made, pool.intern(list(made.values())), strict=True):
            children[child] = row


def _select_by_hand(
    procedure: Value, parents: Population, count: int, poll: Callable[[], object]
) -> Buffer:
    members = [cons(program.datum, score.fitness) for program, score in parents[:]]
    population, chosen = make_list(members), array("i")
    positions = {id(member.car): position for position, member in enumerate(members)}
    positions.update({id(member): position for position, member in enumerate(members)})
    for _ in range(count):
        poll()
        member = invoke(procedure, population)
        copied = isinstance(member, Pair) and (is_number(member.cdr) or member.cdr is FALSE)
        position = positions.get(id(member), positions.get(id(member.car)) if copied else None)
        if position is None:
            raise SchemeError("selection", "expected a member of the population, got", member)
        chosen.append(position)
    return chosen
