"""Scoring programs with a translated fitness procedure, once that is seen to be worth compiling."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gp.evaluation.lowering import Unsupported
from gp.evaluation.problem import Problem
from gp.evaluation.simulation import layout, linking
from gp.evaluation.simulation.translation import translate
from gp.native.portable import Buffer
from gp.programs.nodes import SIZE
from gp.programs.pool import Pool
from gp.programs.wide import wide_range
from sexpr.values.budget import Budget
from sexpr.values.data import Value, Vector

if TYPE_CHECKING:
    from gp.evaluation.simulation.heap import Heap

SECONDS_TO_COMPILE, SECONDS_TO_LOAD = 2.0, 0.8
SECONDS_TO_JUDGE = 0.03  # on the plain path, before its pace is believed
_SPENT: Counter[str] = Counter()  # on the plain path in this process, by digest


class Simulator:
    """Raises `Unsupported`. As the paths agree to the bit, the clock may choose between them."""

    def __init__(self, fitness: Value, experiment: Problem) -> None:
        self.experiment = experiment
        self.translation = translate(fitness, experiment)
        for primitive in experiment.primitives.all:
            if wide_range(primitive):
                raise Unsupported("its random integers may be huge")
            if any(cell is primitive.variable for cell in self.translation.cells):
                raise Unsupported(f"the primitive {primitive.name} is assigned")
        self.primitives = len(experiment.primitives.all)
        self.digest = linking.digest_of(self.translation.source)
        self.wanted = self.digest in linking.LOADED
        self.heap: Heap | None = None
        self.seconds, self.timed = 0.0, 0

    @property
    def outdated(self) -> bool:
        replaced = any(
            place.value is not procedure for place, procedure in self.translation.relied_on
        )
        return replaced or self.primitives != len(self.experiment.primitives.all)

    def note_plain(self, seconds: float) -> None:
        """One more program took this long on the plain path."""
        if self.wanted:
            return
        self.seconds, self.timed = self.seconds + seconds, self.timed + 1
        _SPENT[self.digest] += seconds  # type: ignore[assignment]
        if self.seconds < SECONDS_TO_JUDGE:
            return
        rule, population = self.experiment.termination, self.experiment.parameters.population
        count = math.inf if rule.generations is None else population * (rule.generations + 1)
        ahead = self.seconds / self.timed * (min(count, rule.evaluations or math.inf) - self.timed)
        cost = SECONDS_TO_LOAD if linking.is_cached(self.digest) else SECONDS_TO_COMPILE
        self.wanted = max(min(ahead, rule.seconds or math.inf), _SPENT[self.digest] / 2) > cost

    def _constants(self, heap: Heap, pool: Pool) -> Any:
        """A cell for each primitive, of use if it is a listed constant, and for the pool's objects."""
        import numpy as np

        values = [p.name if p.kind == "constant" else None for p in pool.primitives.all]
        cells = []
        for value in (*values, *pool.objects):
            tag, bits = heap.encode(0 if value is None else value)
            # A vector would need its place in the heap; as BIG, it stops whatever looks at it.
            cells.append((layout.BIG if type(value) is Vector else tag, bits))
        return np.array(cells, np.int64)

    def run(self, pool: Pool, rows: Buffer, start: int, seed: int) -> Iterator[list[Value]]:
        """The procedure's results from `start`, in batches, until one must be had from the plain path.

        None stands for a program whose value wasn't finite.
        """
        import numpy as np

        from gp.evaluation.simulation.driver import drive
        from gp.evaluation.simulation.heap import Heap

        address = linking.address_of(self.translation.source, self.digest)
        if self.heap is None:
            self.heap, self.saved = Heap(self.translation), np.zeros(0, np.int64)
        heap = self.heap
        roots = np.frombuffer(rows, np.int32)
        sizes = np.frombuffer(pool.field(rows, SIZE)[0], np.int32)
        modes = np.array(self.translation.modes, np.int64)
        results = np.empty((len(rows), 2), np.int64)

        def program_at(tag: int, position: int) -> Value:
            program = pool.program(rows[position])
            return (
                program.datum
                if tag == layout.TREE
                else self.experiment.callables.procedure(program)
            )

        while start < len(rows):
            heap.load()
            if len(self.saved) != len(heap.words):
                self.saved = np.zeros(len(heap.words), np.int64)
            nodes, words = pool.nodes, heap.words
            programs = nodes.words, nodes.reals, self._constants(heap, pool), modes
            words[layout.FUEL] = min(self.experiment.parameters.fuel, Budget().cells)
            self.saved[0] = heap.base
            end = drive(
                address, words, self.saved, *programs, roots, sizes, start, np.uint64(seed), results
            )
            status = words[layout.STATUS]
            yield heap.store(results[start:end], program_at)
            if status == layout.INTERRUPTED:
                raise KeyboardInterrupt
            if status == layout.HAND_OVER:
                return
            start = end
