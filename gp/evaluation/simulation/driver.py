"""The compiled loop that runs a simulator on each program in turn."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gp.evaluation.elementary import bits_of
from gp.evaluation.simulation import layout
from gp.native.jit import compiled, inlined
from gp.programs.nodes import FIXED, OBJECT, OP, OPERANDS, REAL, WHOLE, WIDTH
from sexpr.values.randomness import FIRST_MIX, GAMMA, SECOND_MIX

WORDS_SAVED_PER_PROGRAM = 4096
POLLS_PER_BATCH = 5  # so that the clock and the display get their turn
_GAMMA, _FIRST, _SECOND = np.uint64(GAMMA), np.uint64(FIRST_MIX), np.uint64(SECOND_MIX)


@intrinsic  # type: ignore[untyped-decorator]
def _invoke(_: Any, address: Any, memory: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, operands: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64).as_pointer()])
        words = context.make_array(memory)(context, builder, operands[1]).data
        builder.call(builder.inttoptr(operands[0], kind.as_pointer()), [words])
        return context.get_dummy_value()

    return types.none(types.int64, memory), generate


@inlined
def _write_constant(values: Any, at: Any, tag: int, value: float) -> None:
    if tag == REAL:
        values[at], values[at + 1] = layout.FLOAT, bits_of(value)
    elif tag == WHOLE:
        values[at], values[at + 1] = layout.INTEGER, np.int64(value)
    else:
        values[at], values[at + 1] = layout.TRUE if value else layout.FALSE, 0


@inlined
def _lay_out(
    root: int, words: Any, reals: Any, modes: Any, heap: Any, constants: Any, work: Any
) -> None:
    """Write a program's instructions in `work[0]`. The other rows are its values, and three stacks."""
    code, blocks, nodes, operands = work[0], work[2], work[3], work[4]
    start, slot = np.int64(code.ctypes.data), np.int64(work[1].ctypes.data)
    base = slot
    blocks[0], blocks[1], waiting, end = root, len(code) - 1, 2, 0
    while waiting:
        waiting -= 2
        code[blocks[waiting + 1]] = start + 8 * end
        nodes[0], nodes[1], depth, known = blocks[waiting], 0, 0, 0
        while depth >= 0:
            row, done = nodes[depth], nodes[depth + 1]
            op, first = words[row * WIDTH + OP], row * WIDTH + OPERANDS
            mode, detail = modes[op, 0], modes[op, 1]
            if mode == layout.EAGER and done < detail:
                nodes[depth + 1], nodes[depth + 2], nodes[depth + 3] = (
                    done + 1,
                    words[first + done],
                    0,
                )
                depth += 2
                continue
            depth -= 2
            if mode >= layout.VARIABLE:
                tag = words[first]
                if mode == layout.VARIABLE:
                    place = heap + 8 * detail
                elif tag in (FIXED, OBJECT):
                    place = constants + 16 * (op if tag == FIXED else len(modes) + words[first + 1])
                else:
                    place, slot = slot, slot + 16
                    _write_constant(work[1], (place - base) // 8, tag, reals[4 * row + 3])
                if depth < 0:
                    code[end], code[end + 1], code[end + 2] = -1, 0, place
                    end += 3
            else:
                place, slot = slot, slot + 16
                code[end], code[end + 1] = op, place if depth >= 0 else 0
                known -= detail if mode == layout.EAGER else 0
                for k in range(detail):
                    if mode == layout.EAGER:
                        code[end + 2 + k] = operands[known + k]
                    else:
                        blocks[waiting], blocks[waiting + 1] = words[first + k], end + 2 + k
                        waiting += 2
                end += 2 + detail
            operands[known] = place
            known += 1


@compiled
def drive(
    address: int,
    h: Any,
    saved: Any,
    words: Any,
    reals: Any,
    constants: Any,
    modes: Any,
    roots: Any,
    sizes: Any,
    start: int,
    seed: Any,
    results: Any,
) -> int:
    """Score programs from `start`, and give the position of the first that wasn't scored.

    `h[STATUS]` says why. Memory is left as it was before that one, by going back to the latest
    snapshot and scoring the programs since then again.
    """
    position, end, reason = start, len(roots), layout.FINISHED
    h[layout.POLLS], h[layout.SAVED], h[layout.STEPS] = 0, -(1 << 40), layout.STEPS_BETWEEN_POLLS
    work = np.empty((5, 4 * sizes.max() + 8), np.int64)
    heap, listed = np.int64(h.ctypes.data), np.int64(constants.ctypes.data)
    while position < end:
        top = h[layout.TOP]
        if reason == layout.FINISHED:
            if position > start and (
                h[layout.POLLS] >= POLLS_PER_BATCH or 2 * top > len(h) + saved[0]
            ):
                break
            if (position - h[layout.SAVED]) * WORDS_SAVED_PER_PROGRAM >= top:
                h[layout.SAVED] = position
                for word in range(np.uint64(1), np.uint64(top)):
                    saved[word] = h[word]
        z = seed + np.uint64(position) + _GAMMA  # as in `random_state`
        z = (z ^ (z >> np.uint64(30))) * _FIRST
        z = (z ^ (z >> np.uint64(27))) * _SECOND
        h[layout.RANDOM] = z ^ (z >> np.uint64(31))
        _lay_out(roots[position], words, reals, modes, heap, listed, work)
        h[layout.POSITION], h[layout.ROOT], h[layout.SIZE] = position, work[0, -1], sizes[position]
        h[layout.MARK], h[layout.STATUS] = top, layout.HAND_OVER
        h[layout.ESCAPED] = h[layout.INSIDE] = 0
        _invoke(address, h)
        if h[layout.RESULT] == layout.STOP and h[layout.STATUS] != layout.FAILED:
            reason = h[layout.STATUS]
            end, position = (
                position if reason == layout.HAND_OVER else h[layout.SAVED],
                h[layout.SAVED],
            )
            for word in range(1, saved[layout.TOP]):
                h[word] = saved[word]
            continue
        results[position, 0], results[position, 1] = h[layout.RESULT], h[layout.RESULT + 1]
        if not h[layout.ESCAPED]:
            h[layout.TOP] = top
        position += 1
    h[layout.STATUS] = reason
    return position
