"""Scoring programs with a translated fitness procedure, once that is seen to be worth compiling."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gp.engine.experiments import Experiment
from gp.evaluation.lowering import Unsupported
from gp.evaluation.simulation import layout, linking
from gp.evaluation.simulation.translation import translate
from gp.programs.graph import Graph
from gp.programs.program import Program
from sexpr.values.budget import Budget
from sexpr.values.data import Value, Vector

if TYPE_CHECKING:
    from gp.evaluation.simulation.heap import Heap

SECONDS_TO_COMPILE, SECONDS_TO_LOAD = 2.0, 0.8
SECONDS_TO_JUDGE = 0.03  # on the plain path, before its pace is believed
_SPENT: Counter[str] = Counter()  # on the plain path in this process, by digest


class Simulator:
    """Raises `Unsupported`. As the paths agree to the bit, the clock may choose between them."""

    def __init__(self, fitness: Value, experiment: Experiment, graph: Graph) -> None:
        self.experiment = experiment
        self.graph = graph
        self.translation = translate(fitness, experiment)
        for primitive in experiment.primitives.all:
            if any(cell is primitive.variable for cell in self.translation.cells):
                raise Unsupported(f"the primitive {primitive.name} is assigned")
        self.primitives = len(experiment.primitives.all)
        self.digest = linking.digest_of(self.translation.source)
        self.wanted = self.digest in linking.LOADED
        self.heap: Heap | None = None
        self.mark: object = None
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

    def _constants(self, heap: Heap) -> Any:
        import numpy as np

        if self.mark is not self.graph.mark:
            self.mark, self.constants = self.graph.mark, np.zeros((0, 2), np.int64)
        if fresh := self.graph.constants[len(self.constants) :]:
            # A vector would need its place in the heap; as BIG, it stops whatever looks at it.
            cells = [
                (layout.BIG, heap.encode(x)[1]) if type(x) is Vector else heap.encode(x)
                for x in fresh
            ]
            self.constants = np.vstack([self.constants, np.array(cells, np.int64)])
        return self.constants

    def run(self, programs: list[Program], start: int, seed: int) -> Iterator[Value]:
        """The procedure's results from `start`, until one must be had from the plain path.

        None stands for a program whose value wasn't finite.
        """
        import numpy as np

        from gp.evaluation.simulation.driver import drive
        from gp.evaluation.simulation.heap import Heap

        address = linking.address_of(self.translation.source, self.digest)
        if self.heap is None:
            self.heap, self.saved = Heap(self.translation), np.zeros(0, np.int64)
        heap = self.heap
        roots = np.array(self.graph.add_all(programs), np.int64)
        sizes = np.array([program.size for program in programs], np.int64)
        modes = np.array(self.translation.modes, np.int64)
        results = np.empty((len(programs), 2), np.int64)

        def program_at(tag: int, position: int) -> Value:
            program = programs[position]
            return (
                program.datum
                if tag == layout.TREE
                else self.experiment.callables.procedure(program)
            )

        while start < len(programs):
            heap.load()
            if len(self.saved) != len(heap.words):
                self.saved = np.zeros(len(heap.words), np.int64)
            graph, words = (self.graph.packed(), self._constants(heap), modes), heap.words
            words[layout.FUEL] = min(self.experiment.parameters.fuel, Budget().cells)
            self.saved[0] = heap.base
            end = drive(
                address, words, self.saved, *graph, roots, sizes, start, np.uint64(seed), results
            )
            status = words[layout.STATUS]
            yield from heap.store(results[start:end].tolist(), program_at)
            if status == layout.INTERRUPTED:
                raise KeyboardInterrupt
            if status == layout.HAND_OVER:
                return
            start = end
