"""A Boolean function as fitness: every case at once, one bit each, on the shared graph."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import TYPE_CHECKING, Any

from gp.breeding.selection import sample_cases
from gp.evaluation.algebras import BITS, Bindings, Calculator
from gp.evaluation.lowering import Routines, Unsupported
from gp.fitness.base import FAILED, Explanation, Fitness, Score, Scorer, judging, random_state
from gp.programs.graph import Graph
from gp.programs.primitives import Adf, ClauseError
from gp.programs.program import BOOLEAN, Program
from sexpr.runtime.calls import accepts, arity_text, invoke
from sexpr.values.data import FALSE, Value, boolean
from sexpr.values.errors import SchemeError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gp.engine.experiments import Experiment

MOST_VARIABLES = 20
MOST_CASES = 4096  # that lexicase looks at in one generation
WIDEST_TABULATED_ADF = 5
WIDEST_SHARED = 14  # with more variables, a table for every subtree would take gigabytes
BATCH = 2000  # programs between two looks at the clock


def patterns(count: int) -> list[int]:
    """Bit `case` of pattern `k` is bit `k` of `case`."""
    return [int(("1" * 2**k + "0" * 2**k) * 2 ** (count - k - 1), 2) for k in range(count)]


def tabulate(procedure: Value, count: int) -> int:
    digits = []
    for case in range(2**count):
        result = invoke(procedure, *[boolean(case >> k & 1) for k in range(count)])
        digits.append("0" if result is FALSE else "1")
    return int("".join(reversed(digits)), 2)


class TruthTable(Fitness):
    has_cases = needs_experiment = True

    def __init__(self, procedure: Value) -> None:
        self.procedure = procedure

    def prepare(self, experiment: Experiment) -> None:
        count = len(experiment.primitives.variables)
        if count > MOST_VARIABLES:
            raise ClauseError("terminals", f"a truth table has at most {MOST_VARIABLES} variables")
        if not accepts(self.procedure, count):
            message = f"the truth table's procedure takes {arity_text(self.procedure)}"
            raise ClauseError("fitness", f"{message}, but there are {count} variables")
        self.wanted = tabulate(self.procedure, count)

    def scorer(self, experiment: Experiment, graph: Graph) -> Scorer:
        return _BitScorer(self.wanted, experiment, graph)

    def identity(self) -> list[Any]:
        return ["truth-table", hashlib.sha256(hex(self.wanted).encode()).hexdigest()[:16]]


def _looked_up(table: int, values: Sequence[int]) -> int:
    """The function with this truth table, applied to bit vectors."""
    cases = 1 << len(values)
    if table == 0 or table == (1 << cases) - 1:
        return -(table & 1)
    low, high = table & (1 << cases // 2) - 1, table >> cases // 2
    no = _looked_up(low, values[:-1])
    return no if low == high else no ^ (values[-1] & (no ^ _looked_up(high, values[:-1])))


class _BitCalculator(Calculator):
    """An ADF is reduced to its own truth table, so a call doesn't cost the size of its body."""

    def define(self, adf: Adf, body: Program, adfs: Bindings) -> Callable[..., Any]:
        function, count = super().define(adf, body, adfs), len(adf.parameters)
        if count > WIDEST_TABULATED_ADF:
            return function
        table = function(*patterns(count)) & (1 << 2**count) - 1
        return lambda *values: _looked_up(table, values)


class _BitScorer(Scorer):
    def __init__(self, wanted: int, experiment: Experiment, graph: Graph) -> None:
        super().__init__(experiment, graph)
        self.wanted = wanted
        names = experiment.primitives.variables
        self.count, self.cases = len(names), 2 ** len(names)
        self.mask = (1 << self.cases) - 1
        self.calculator: Calculator | None = None
        self.explanation = Explanation("bits")
        self.known: dict[int, Score] = {}
        try:
            routines = Routines(experiment.primitives, experiment.callables, BOOLEAN)
            steps = [step for routine in routines.routines.values() for step in routine.steps]
            if set(routines.kinds.values()) != {BOOLEAN} or any(
                s.operation not in BITS for s in steps
            ):
                raise Unsupported("programs compute with numbers")
        except Unsupported as refusal:
            self.explanation = Explanation("plain", refusal.reason, refusal.place)
            return
        inputs = dict(zip(names, patterns(self.count), strict=True))
        self.calculator, self.repeatable = _BitCalculator(routines, BITS, inputs), True

    def explain(self) -> Explanation:
        return self.explanation

    def _score(self, table: int | None) -> Score:
        if table is None:
            return FAILED
        wrong = ((table ^ self.wanted) & self.mask).bit_count()
        if wrong not in self.known:
            self.known[wrong] = Score(wrong, 1 / (1 + wrong), self.cases - wrong)
        return self.known[wrong]

    def _table(self, program: Program, seed: int) -> int | None:
        self.random.state = seed
        with judging(self.experiment, self.random):
            try:
                return tabulate(self.experiment.callables.procedure(program), self.count)
            except SchemeError as error:
                self.failed(error)
                return None

    def _tables(self, programs: list[Program], seed: int) -> Iterator[int | None]:
        if self.calculator is not None and self.count <= WIDEST_SHARED:
            for start in range(0, len(programs), BATCH):
                self.poll()
                yield from self.calculator.shared_values(
                    programs[start : start + BATCH], self.graph
                )
            return
        for position, program in enumerate(programs):
            self.poll()
            if self.calculator is None:
                yield self._table(program, random_state(seed, position))
            else:
                yield self.calculator.value(program)

    def score(self, programs: list[Program], seed: int) -> Iterator[Score]:
        return map(self._score, self._tables(programs, seed))

    def plain(self, program: Program, seed: int) -> Score:
        return self._score(self._table(program, seed))

    def case_errors(
        self, programs: list[Program], scores: Sequence[Score], random: Random
    ) -> NDArray[Any]:
        import numpy as np

        cases = np.array(sample_cases(self.cases, len(programs), random, MOST_CASES))
        octets, bits = cases // 8, (cases % 8).astype(np.uint8)
        errors = np.empty((len(programs), len(cases)))
        for row, table in zip(errors, self._tables(programs, random.getrandbits(64)), strict=True):
            wrong = (((table or 0) ^ self.wanted) & self.mask).to_bytes(
                self.cases // 8 + 1, "little"
            )
            row[:] = np.frombuffer(wrong, np.uint8)[octets] >> bits & 1
        errors[[score is FAILED for score in scores]] = np.inf
        return errors
