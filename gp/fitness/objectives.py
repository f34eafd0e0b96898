"""Fitness as several costs at once, each to be made small."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from gp.fitness.procedures import ProcedureFitness
from gp.fitness.scores import FAILED, Score, as_float
from sexpr.values.arithmetic import is_number
from sexpr.values.data import NIL, Value, Vector, unfold

MOST_OBJECTIVES = 1000


class Objectives(ProcedureFitness):
    """A score's `errors` are the costs, as they were given. Its loss and fitness are by the first."""

    defaults: ClassVar[Mapping[str, Any]] = {"selection": "pareto", "tournament": 2}

    has_objectives = True

    def __init__(self, costs_of: Value) -> None:
        super().__init__(costs_of, "objectives")
        self.has_cases = True

    def interpret(self, result: Value) -> Score:
        costs, tail = (list(result.items), NIL) if type(result) is Vector else unfold(result)
        if tail is not NIL or not all(map(is_number, costs)):
            raise self.mistake("a list or vector of costs", result)
        if not 1 <= len(costs) <= MOST_OBJECTIVES:
            raise self.mistake(f"from 1 to {MOST_OBJECTIVES:,} costs", result)
        if not all(math.isfinite(as_float(cost)) for cost in costs):
            return FAILED
        first = as_float(costs[0])
        return Score(costs[0], 1 / (1 + first) if first >= 0 else 1 - first, None, costs)
