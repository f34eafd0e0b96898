"""A primitive set as tables, and all else that the portable operators work with."""

from __future__ import annotations

from array import array
from typing import NamedTuple

from gp.native.portable import Buffer
from gp.programs.nodes import Nodes
from gp.programs.pool import fixed_value
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Primitive
from gp.programs.types import Type
from gp.programs.wide import wide_range
from sexpr.values.arithmetic import inexact

EVENLY = -1.0  # as a function bias: choose evenly among all nodes
RECORD = 6  # numbers for each primitive, and for each type
# A primitive's type, where its operands' types are listed, its least depth, and how a leaf gets its value.
TYPE, OPERAND_TYPES, REACH, DRAW = range(4)
LISTED, DRAWS_REALS, DRAWS_INTEGERS, DRAWS_WIDE, WRITTEN = range(5)
# Where a type's functions start, the shallowest first; where its terminals start and end; its least
# depth; and the last of its `_smallest_roots`, which are listed after its terminals.
FUNCTIONS, TERMINALS, END, LOWEST, LAST_ROOT = range(5)


class Grammar(NamedTuple):
    ops: Buffer
    types: Buffer  # type 0 is the whole program's
    lists: Buffer
    bounds: Buffer  # two for each primitive: a random constant's range, or a listed one's value
    typed: bool
    floats: bool  # every constant is inexact
    above: int  # 1 if the root only joins ADFs to the main branch, and so never changes


class Limits(NamedTuple):
    max_size: int
    max_depth: int
    function_bias: float = 0.9
    attempts: int = 3
    leaf_chance: float = 0.0  # unless 0, it replaces grow's even choice among all the primitives


class Breeding(NamedTuple):
    nodes: Nodes
    grammar: Grammar
    limits: Limits
    random: Buffer
    path: Buffer  # from the root down: each node, and which of its operands was taken
    frames: Buffer  # scratch, two numbers for each level of a tree
    values: Buffer  # scratch, for operands that await their call


def _draw(primitive: Primitive, floats: bool) -> int:
    if primitive.kind != "constant" or primitive.name is not None:
        return LISTED
    if primitive.draw is None:
        return WRITTEN
    if type(primitive.draw[0]) is not int:
        return DRAWS_REALS
    return DRAWS_WIDE if wide_range(primitive) and not floats else DRAWS_INTEGERS


def _bounds(primitive: Primitive, floats: bool) -> tuple[float, float]:
    if (wide := wide_range(primitive)) and not floats:
        return 0, wide.indices - 1
    low, high = primitive.draw or (fixed_value(primitive), 0)
    return inexact(low), inexact(high)


def _smallest_roots(primitives: PrimitiveSet, kind: Type) -> list[int]:
    """For each depth, the function at the root of the smallest tree of that type that is no deeper."""
    roots = []
    for depth in range(len(primitives.smallest)):
        below = max(depth, primitives.lowest[kind]) - 1
        sizes = {
            function.code: sum(primitives.least_size(k, below) for k in function.operands)
            for function in primitives.functions[kind]
        }
        roots.append(min(sizes, key=sizes.__getitem__, default=0))
    return roots


def grammar_of(primitives: PrimitiveSet) -> Grammar:
    mentioned = [kind for p in primitives.all for kind in (p.result, *p.operands)]
    numbers = {kind: at for at, kind in enumerate(dict.fromkeys([primitives.root, *mentioned]))}
    ops, types, lists, bounds = array("i"), array("i"), array("i"), array("d")
    starts: dict[tuple[Type, ...], int] = {}  # shared, so that equal starts mean equal operands
    for primitive in primitives.all:
        if primitive.operands not in starts:
            starts[primitive.operands] = len(lists)
            lists.extend([numbers[kind] for kind in primitive.operands] or [0])
        kind, draw = numbers[primitive.result], _draw(primitive, primitives.floats)
        ops.extend([kind, starts[primitive.operands], primitives.reach(primitive), draw, 0, 0])
        bounds.extend(_bounds(primitive, primitives.floats))
    for wanted in numbers:
        functions = sorted(primitives.functions[wanted], key=primitives.reach)
        start = len(lists)
        lists.extend(primitive.code for primitive in (*functions, *primitives.terminals[wanted]))
        end, lowest = len(lists), primitives.lowest[wanted]
        lists.extend(_smallest_roots(primitives, wanted))
        types.extend([start, start + len(functions), end, lowest, len(lists) - 1, 0])
    return Grammar(ops, types, lists, bounds, primitives.typed, primitives.floats, primitives.above)
