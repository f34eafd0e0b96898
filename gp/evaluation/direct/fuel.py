"""What the plain path charges a program, apart from the built-ins' own costs.

It walks most programs, and charges by their nodes. One with ADFs, or with a vector as a constant, it
compiles, and then it charges by the calls and tests in each body, and for making each closure.
"""

from __future__ import annotations

from typing import NamedTuple

from gp.evaluation.direct.meanings import Indirect, Vocabulary
from gp.programs.primitives import Adf
from gp.programs.program import Program, nodes
from sexpr.compile.closures import DEEPEST_BLOCK
from sexpr.compile.walker import LARGEST_TREE
from sexpr.runtime.costs import CLOSURE_CELLS
from sexpr.values.data import Symbol, Vector, reachable

DEEPEST = 120  # levels, each of which takes from Python's recursion limit
CELLS_A_STEP = 10  # at most, unless closures are made
STEPS_TO_COMPILE = 400  # at most, for a node or an element of a vector


class Charge(NamedTuple):
    steps: int
    cells: int = 0


PYTHON_CALL = Charge(8, 16)


def total(*charges: Charge) -> Charge:
    return Charge(*map(sum, zip(*charges, strict=True)))


def names_in(program: Program) -> set[Symbol]:
    """The variables and ADFs that it mentions."""
    return {
        node.op.name
        for node in nodes(program)
        if node.op.kind == "variable" or isinstance(node.op.binding, Adf)
    }


class Tariff:
    """For a program that is walked."""

    eager = False  # an operand's charge is checked as soon as it is made

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        steps, _, cells = vocabulary.budget
        compiles = vocabulary.has_vectors or bool(vocabulary.primitives.adfs)
        self.counts_cells = compiles or CELLS_A_STEP * steps > cells  # they could run out first

    def entry(self, program: Program) -> Charge:
        return Charge(self.body(program))

    def body(self, program: Program) -> int:
        """Steps for each evaluation of an ADF, or of a lazy function's operand."""
        return program.size

    def lazy_call(self, node: Program) -> Charge:
        return PYTHON_CALL

    def connective(self, kind: str, arity: int) -> int:
        """Steps for running it as a lazy function; 0 if it is part of the body that it is in."""
        return 1 + arity + _tests(kind, arity)


class _CompiledTariff(Tariff):
    eager = True

    def entry(self, program: Program) -> Charge:
        *adfs, main = program.args if self.vocabulary.primitives.adfs else (program,)
        defined = {adf.name for adf in self.vocabulary.primitives.adfs}
        closures = [_closure(names_in(body) & defined) for body in adfs]
        return total(Charge(self.body(main) + len(adfs)), *closures)

    def body(self, program: Program) -> int:
        return 1 + self._weight(program)

    def _weight(self, node: Program) -> int:
        """As `sexpr.syntax.core.weight`."""
        if node.value is not None:
            return 0
        kind, arity = self.vocabulary.meanings[node.op].kind, len(node.args)
        if kind == "lazy":
            return (arity + 5) // 4
        own = _tests(kind, arity) if kind in ("if", "and", "or") else (arity + 4) // 4
        return own + sum([self._weight(operand) for operand in node.args])

    def lazy_call(self, node: Program) -> Charge:
        return total(PYTHON_CALL, *[_closure(names_in(operand)) for operand in node.args])

    def connective(self, kind: str, arity: int) -> int:
        return 0


def _tests(kind: str, arity: int) -> int:
    return {"if": 1, "and": arity - 1, "or": 2 * (arity - 1), "begin": (arity + 3) // 4}[kind]


def _closure(captured: set[Symbol]) -> Charge:
    return Charge(10, CLOSURE_CELLS + 16 * len(captured))


def _nesting(vocabulary: Vocabulary, node: Program) -> int:
    """How deeply its tests nest, at most. It refuses the forms that the compiler rearranges."""
    if not node.args:
        return 0
    kind = "" if node.op.layout else vocabulary.meanings[node.op].kind
    if kind == "begin" or (kind == "built-in" and len(node.args) > 2):
        raise Indirect
    own = _tests(kind, len(node.args)) if kind in ("if", "and", "or") else 0
    return own + max([_nesting(vocabulary, operand) for operand in node.args])


def tariff_for(vocabulary: Vocabulary, program: Program) -> Tariff:
    adfs, budget = vocabulary.primitives.adfs, vocabulary.budget
    if program.size > LARGEST_TREE or program.depth * (1 + len(adfs)) > DEEPEST:
        raise Indirect
    vectors = []
    if vocabulary.has_vectors:
        vectors = [node.value for node in nodes(program) if type(node.value) is Vector]
    if not adfs and not vectors:
        return Tariff(vocabulary)
    parts = program.size + sum(len(adf.parameters) + 1 for adf in adfs)
    parts += sum(1 for vector in vectors for _ in reachable([vector]))
    if STEPS_TO_COMPILE * parts > min(budget.steps, budget.cells):
        raise Indirect
    # Tests that nest too deeply become procedures of their own.
    if _nesting(vocabulary, program) > DEEPEST_BLOCK:
        raise Indirect
    return _CompiledTariff(vocabulary)
