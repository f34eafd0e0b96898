"""The search for formulas, as a kind of fitness for the one generation loop.

Each island keeps a sum of terms. Its programs are candidate terms, and one is as fit as the sum
would be with it. After each generation the best few, and their subtrees, get their constants
fitted and a chance to join. Every sum that sets a record for its size is kept for the front.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gp.engine.experiments import Experiment
from gp.fitness.base import Fitness, Scorer
from gp.fitness.rows import Data
from gp.formulas.intervals import Interval
from gp.formulas.roles import reassigned
from gp.formulas.terms import TermScorer
from gp.formulas.views import LOGARITHM
from gp.programs.graph import Graph
from gp.programs.program import NUMBER, Primitive
from sexpr.syntax.registry import BUILTINS
from sexpr.values.data import Symbol


class FormulaSearch(Fitness):
    floats = relative = True

    def __init__(self, data: Data, box: Sequence[Interval], loss: str, whole: str = "") -> None:
        self.data = data
        self.box = box
        self.loss = loss
        self.whole = whole  # identifies all the data, of which the search may see only a sample

    def prepare(self, experiment: Experiment) -> None:
        primitives = experiment.primitives
        primitives.register(Primitive(LOGARITHM, (NUMBER,), binding=BUILTINS["safe-log"]))
        for name in "+*":
            if not primitives.variant(Symbol(name), 2, NUMBER):
                primitives.register(
                    Primitive(Symbol(name), (NUMBER, NUMBER), binding=BUILTINS[name])
                )

    def scorer(self, experiment: Experiment, graph: Graph) -> Scorer:
        return TermScorer(experiment, graph, self.data, self.box, self.loss)

    def identity(self) -> list[Any]:
        return ["formula", self.loss, *self.data, self.whole]

    def solved(self, memories: list[Any]) -> bool:
        return any(memory and memory["solved"] for memory in memories)

    def exchange(self, memories: list[Any], epoch: int) -> list[Any]:
        return reassigned(memories, epoch)
