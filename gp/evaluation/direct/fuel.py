"""What the plain path's walker charges a program, apart from the built-ins' own costs.

The whole, an ADF and a lazy function's operand each pay a step for every node whenever they are run.
"""

from __future__ import annotations

from typing import NamedTuple

from gp.evaluation.direct.meanings import Indirect, Vocabulary
from gp.programs.program import Program
from sexpr.compile.walker import LARGEST_TREE

DEEPEST = 120  # levels, each of which takes from Python's recursion limit
CELLS_A_STEP = 10  # at most


class Charge(NamedTuple):
    steps: int
    cells: int = 0


PYTHON_CALL = Charge(8, 16)


def counts_cells(vocabulary: Vocabulary) -> bool:
    """Whether they could run out before the steps do."""
    return CELLS_A_STEP * vocabulary.budget.steps > vocabulary.budget.cells


def entry_steps(vocabulary: Vocabulary, program: Program) -> int:
    adfs = vocabulary.primitives.adfs
    if program.size > LARGEST_TREE or program.depth * (1 + len(adfs)) > DEEPEST:
        raise Indirect
    return program.args[-1].size if adfs else program.size


def connective_steps(kind: str, arity: int) -> int:
    """As `sexpr.syntax.core.weight` has it for the macro's form over thunks."""
    tests = {"and": arity - 1, "or": 2 * (arity - 1), "begin": (arity + 3) // 4}
    return 1 + arity + tests[kind]
