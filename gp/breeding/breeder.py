"""Drives the portable operators: gives them their tables and scratch, and more room when they ask."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from random import Random

from gp.breeding import initialisation, variation
from gp.breeding.generator import seeded
from gp.breeding.grammar import Breeding, Limits, grammar_of
from gp.breeding.initialisation import METHODS, MISSES, TOO_LARGE, TRIES, TRIES_FOR_A_NEW_PROGRAM
from gp.native.portable import Buffer, Runner, integers
from gp.programs.pool import Pool
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import DEEPEST_PROGRAM, LARGEST_PROGRAM, Program

SECONDS_A_BATCH = 0.02


class _Pace:
    """How many programs to make between two looks at the clock. No result depends on it."""

    def __init__(self) -> None:
        self.batch = 1

    def note(self, programs: int, began: float) -> None:
        seconds = max(time.perf_counter() - began, 1e-6)
        self.batch = max(1, min(4 * self.batch, int(programs * SECONDS_A_BATCH / seconds)))


def _memory(most: int) -> Buffer:
    memory = integers(MISSES + 2 * most + 2)
    memory[TRIES] = TRIES_FOR_A_NEW_PROGRAM
    return memory


class Breeder:
    def __init__(self, primitives: PrimitiveSet, limits: Limits) -> None:
        self.primitives = primitives
        self.limits = limits._replace(function_bias=float(limits.function_bias))
        self.random = seeded(0)
        self._pace = _Pace()  # of breeding
        self._known = -1  # how many primitives the tables were made for

    def seed(self, seed: int) -> None:
        self.random = seeded(seed)

    def context(self, pool: Pool) -> Breeding:
        if self._known != len(self.primitives.all):
            self._known, self._grammar = len(self.primitives.all), grammar_of(self.primitives)
            # Compiled code checks no index, so there is room for any program that a pool accepts.
            levels = DEEPEST_PROGRAM + len(self._grammar.types) + 4
            waiting = min(levels * max(pool.nodes.arities), LARGEST_PROGRAM + levels)
            self._scratch = integers(2 * levels), integers(2 * levels), integers(waiting + 2)
        return Breeding(pool.nodes, self._grammar, self.limits, self.random, *self._scratch)

    def first_generation(
        self, pool: Pool, count: int, method: str, least: int, most: int
    ) -> Iterator[Buffer]:
        """`count` new programs, a batch at a time."""
        rows, memory, done, pace = integers(count), _memory(most), 0, _Pace()
        while done < count:
            end, began = min(count, done + pace.batch), time.perf_counter()
            # If room runs out the batch is begun again, so that the pool's size can't matter.
            while True:
                trial, random = memory[:], self.random[:]
                shape = METHODS.index(method), least, most
                pool.run(
                    initialisation.initialise,
                    self.context(pool),
                    *shape,
                    trial,
                    pool.marks,
                    rows,
                    done,
                    end,
                )
                if not pool.grew():
                    break
                self.random = random
                pool.distinct(integers(0), rows[:done])  # the marks are new, so set them again
            pace.note(end - done, began)
            yield rows[done:end]
            memory, done = trial, end

    def children(
        self,
        pool: Pool,
        operators: Buffer,
        offsets: Buffer,
        parents: Buffer,
        poll: Callable[[], object],
    ) -> Buffer:
        """By the plan that `variation.plan` made, from the rows of the chosen `parents`."""
        children, done = integers(len(operators)), 0
        while done < len(children):
            poll()
            start, began = done, time.perf_counter()
            end = min(len(children), start + self._pace.batch)
            work = operators, offsets, parents, children
            done = pool.run(variation.breed, self.context(pool), *work, start, end)
            self._pace.note(done - start, began)
            pool.grew()
        return children


class ListOperators:
    """The same operators one program at a time, from lists to lists, for users to call."""

    def __init__(self, primitives: PrimitiveSet, limits: Limits, random: Random) -> None:
        self.limits = limits
        self.random = random
        self.breeder = Breeder(primitives, limits)
        self.pool = Pool(primitives, Runner(allowed=False))

    def _made(self, make: Callable[[Breeding], int]) -> Program | None:
        seed = self.random.getrandbits(64)
        while True:
            self.breeder.seed(seed)
            row = make(self.breeder.context(self.pool))
            if not self.pool.grew():
                return None if row == TOO_LARGE else self.pool.program(row)

    def vary(self, operator: str, *parents: Program) -> Program:
        """`operator` is one of `variation.OPERATORS`."""
        rows, code = self.pool.intern(parents), variation.OPERATORS.index(operator)
        return self._made(lambda b: variation.vary(b, code, rows[0], rows[-1])) or parents[0]

    def tree(self, least: int, most: int) -> Program | None:
        """None if it would pass the size limit."""
        room = self.limits.max_size
        return self._made(lambda b: initialisation.grow(b, 0, least, most, room))

    def program(self, least: int, most: int) -> Program:
        """Within the size limit, if need be by being shallower."""
        made = self._made(
            lambda b: initialisation.whole_program(b, least, most, _memory(most)),
        )
        assert made is not None
        return made
