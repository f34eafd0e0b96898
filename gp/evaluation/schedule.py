"""From programs in a pool to straight-line instructions, in which each distinct subtree comes once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gp.evaluation import instructions as op
from gp.evaluation.lowering import Routines
from gp.native.jit import compiled
from gp.native.portable import Buffer
from gp.programs.nodes import OP, OPERANDS, SIZE, WIDTH
from gp.programs.pool import Pool

_VARIABLE, _CONSTANT = -1, -2


class Code(NamedTuple):
    instructions: Any  # a row each: the operation, three operands' slots, and the result's
    constants: Any
    slots: int


@compiled
def _translate(
    words: Any,
    reals: Any,
    roots: Any,
    table: Any,
    steps: Any,
    values: Any,
    width: int,
    marks: Any,
    code: Any,
    constants: Any,
) -> int:
    """Fill `code`, in which an instruction's number names its value. Gives how many there are.

    `table` has a row for each primitive: its arity, its first and last `steps`, and the position of
    its result, or a variable's column. `values` are the steps' constants.
    """
    local = np.empty(width, np.int32)  # one call's operands, and then its steps' values
    made = np.full(len(steps), -1, np.int32)  # for a step that is a constant, its instruction
    stack = np.empty(len(code), np.int32)
    owners = np.empty(len(code), np.int32)  # the rows that have a value so far, and those values:
    results = np.empty(len(code), np.int32)  # a row's mark is its place here, if it is here
    count = known = 0
    for number in range(len(roots)):
        stack[0], top = roots[number], 0
        while top >= 0:
            row = stack[top]
            if marks[row] < known and owners[marks[row]] == row:
                top -= 1
                continue
            primitive = words[row * WIDTH + OP]
            arity, waiting = table[primitive, 0], -1
            for position in range(arity - 1, -1, -1):
                operand = words[row * WIDTH + OPERANDS + position]
                if marks[operand] < known and owners[marks[operand]] == operand:
                    local[position] = results[marks[operand]]
                else:
                    waiting = operand
            if waiting >= 0:
                top += 1
                stack[top] = waiting
                continue
            top -= 1
            if arity < 0:
                code[count, 0] = op.INPUT if arity == _VARIABLE else op.CONSTANT
                code[count, 1] = code[count, 2] = code[count, 3] = -1
                code[count, 4] = table[primitive, 3] if arity == _VARIABLE else count
                constants[count] = reals[4 * row + 3]
                results[known] = count
                count += 1
            for step in range(table[primitive, 1], table[primitive, 2]):
                at = arity + step - table[primitive, 1]
                if made[step] >= 0:
                    local[at] = made[step]
                    continue
                if steps[step, 0] == op.CONSTANT:
                    made[step], constants[count] = count, values[step]
                code[count, 0], code[count, 4] = steps[step, 0], count
                for k in range(1, 4):
                    code[count, k] = local[steps[step, k]] if steps[step, k] >= 0 else -1
                local[at] = count
                count += 1
            if arity >= 0:
                results[known] = local[table[primitive, 3]]
            marks[row], owners[known] = known, row
            known += 1
        code[count, 0], code[count, 1] = op.OUTPUT, results[marks[roots[number]]]
        code[count, 2], code[count, 3], code[count, 4] = -1, -1, number
        count += 1
    return count


@compiled
def _assign_slots(code: Any) -> int:
    """Give each value a slot, which is reused after its last use. Gives the number of slots.

    Backwards, a value's first mention is its last use. A result never shares an operand's slot,
    which would turn off the vector loop.
    """
    slot_of = np.full(len(code), -1, np.int32)
    free = np.empty(len(code), np.int32)
    slots = spare = 0
    for at in range(len(code) - 1, -1, -1):
        for k in range(4):
            value = code[at, k] if k else (-1 if code[at, 0] == op.OUTPUT else at)
            if value >= 0 and slot_of[value] < 0:
                if spare:
                    spare -= 1
                    slot_of[value] = free[spare]
                else:
                    slot_of[value] = slots
                    slots += 1
            if k:
                code[at, k] = slot_of[value] if value >= 0 else 0
        if code[at, 0] != op.OUTPUT:
            if code[at, 0] >= op.CONSTANT:
                code[at, 1] = code[at, 4]
            code[at, 4] = free[spare] = slot_of[at]
            spare += 1
    return slots


class Scheduler:
    def __init__(self, routines: Routines) -> None:
        self.routines = routines
        self.table = np.empty((0, 4), np.int64)

    def _tabulate(self) -> None:
        primitives, table, steps, values = self.routines.primitives, [], list[Any](), []
        for primitive in primitives.all:
            if primitive.kind == "variable":
                table.append((_VARIABLE, 0, 0, primitives.variables.index(primitive.name)))
            elif primitive.kind == "constant":
                table.append((_CONSTANT, 0, 0, 0))
            else:
                routine = self.routines.routine(primitive)
                end = len(steps) + len(routine.steps)
                table.append((routine.arity, len(steps), end, routine.result))
                for operation, operands, value in routine.steps:
                    steps.append((op.CODES[operation], *(*operands, -1, -1, -1)[:3]))
                    values.append(value)
        self.table, self.steps = np.array(table, np.int64), np.array(steps, np.int64).reshape(-1, 4)
        self.values = np.array(values, float)
        self.width = max(1, *[arity + end - start for arity, start, end, _ in table])
        self.longest = max(1, *[end - start for _, start, end, _ in table])

    def code(self, pool: Pool, rows: Buffer) -> Code:
        if len(self.table) != len(self.routines.primitives.all):
            self._tabulate()
        most = min(len(pool), pool.field(rows, SIZE)[1]) * self.longest + len(rows) + 1
        code, constants, nodes = np.empty((most, 5), np.int32), np.empty(most), pool.nodes
        tables = self.table, self.steps, self.values, self.width
        code = code[
            : _translate(nodes.words, nodes.reals, rows, *tables, pool.marks, code, constants)
        ]
        return Code(code, constants, _assign_slots(code))
