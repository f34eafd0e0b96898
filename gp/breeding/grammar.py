"""A primitive set as tables, and all else that the portable operators work with."""

from __future__ import annotations

from array import array
from typing import NamedTuple

from gp.native.portable import Buffer
from gp.programs.nodes import Nodes
from gp.programs.pool import LARGEST_WHOLE, fixed_value
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Primitive
from gp.programs.types import Type
from sexpr.values.arithmetic import inexact

EVENLY = -1.0  # as a function bias: choose evenly among all nodes
RECORD = 6  # numbers for each primitive, and for each type
# A primitive's type, where its operands' types are listed, its least depth, and how a leaf gets its value.
TYPE, OPERAND_TYPES, REACH, DRAW = range(4)
LISTED, DRAWS_REALS, DRAWS_INTEGERS, DRAWS_WIDE, WRITTEN = range(5)
# Where a type's functions start, the shallowest first; where its terminals start and end; its least
# depth; and the function that makes its smallest tree.
FUNCTIONS, TERMINALS, END, LOWEST, SMALLEST = range(5)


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
    fits = floats or max(map(abs, primitive.draw)) <= LARGEST_WHOLE
    return DRAWS_INTEGERS if fits else DRAWS_WIDE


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
        bounds.extend(map(inexact, primitive.draw or (fixed_value(primitive), 0)))
    for wanted in numbers:
        functions = sorted(primitives.functions[wanted], key=primitives.reach)
        sizes = {f.code: sum(primitives.smallest[k] for k in f.operands) for f in functions}
        start = len(lists)
        lists.extend(primitive.code for primitive in (*functions, *primitives.terminals[wanted]))
        smallest = min(sizes, key=sizes.__getitem__, default=0)
        lowest = primitives.lowest[wanted]
        types.extend([start, start + len(functions), len(lists), lowest, smallest, 0])
    above = int(bool(primitives.adfs))
    return Grammar(ops, types, lists, bounds, primitives.typed, primitives.floats, above)
