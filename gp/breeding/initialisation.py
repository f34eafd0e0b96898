"""Random programs: full, grow, and ramped half-and-half."""

from __future__ import annotations

from gp.breeding import grammar as g
from gp.breeding.generator import below, chance, rewind, snapshot, uniform
from gp.breeding.grammar import RECORD, Breeding
from gp.native.portable import Buffer, portable
from gp.programs.nodes import FIXED, FULL, REAL, WHOLE, WIDE, commit, draft, make_leaf

METHODS = ("ramped-half-and-half", "full", "grow")
RAMPED, FULL_METHOD, GROW = range(3)
TOO_LARGE = -1
TRIES_FOR_A_NEW_PROGRAM = 20
HOPELESS = 20  # trees in a row that were too large
# What `initialise` remembers: then, for each depth, the misses of grown and of full trees.
TRIES, MISSES = range(2)


@portable
def terminal(b: Breeding, op: int) -> int:
    draw, low = b.grammar.ops[op * RECORD + g.DRAW], b.grammar.bounds[2 * op]
    tag, value = FIXED, low
    if draw != g.LISTED:
        share, span = uniform(b.random), b.grammar.bounds[2 * op + 1] - low
        if draw == g.DRAWS_REALS:
            tag, value = REAL, low + share * span
        else:
            tag = WIDE if draw == g.DRAWS_WIDE else REAL if b.grammar.floats else WHOLE
            value = low + min(share * (span + 1) // 1, span)
    return make_leaf(b.nodes, op, tag, value)


@portable
def _choose(b: Breeding, kind: int, least: int, most: int) -> int:
    """A primitive for a node. A `most` of -1 asks for the smallest tree within the depth limit, and
    one of -2 for the smallest within one level less, and so on."""
    types, lists, at = b.grammar.types, b.grammar.lists, kind * RECORD
    start, middle = types[at + g.FUNCTIONS], types[at + g.TERMINALS]
    terminals, functions = types[at + g.END] - middle, middle - start
    while functions and b.grammar.ops[lists[start + functions - 1] * RECORD + g.REACH] > most:
        functions -= 1
    if not functions and not terminals:
        levels = max(b.limits.max_depth + 1 + most, 0)
        return int(lists[min(types[at + g.END] + levels, types[at + g.LAST_ROOT])])
    is_leaf = functions == 0
    if functions and terminals and least <= 0:
        is_leaf = chance(b.random) < (b.limits.leaf_chance or terminals / (terminals + functions))
    return int(
        lists[(middle if is_leaf else start) + below(b.random, terminals if is_leaf else functions)]
    )


@portable
def grow(b: Breeding, kind: int, least: int, most: int, room: int) -> int:
    """Functions down to depth `least` where the types allow, and nothing below `most`.

    So `least == most` is the full method. TOO_LARGE if the tree would outgrow `room` nodes.
    """
    ops, arities, frames, values = b.grammar.ops, b.nodes.arities, b.frames, b.values
    if most >= 0:
        most = max(most, b.grammar.types[kind * RECORD + g.LOWEST])
    depth = known = 0  # a frame is a call under way: its primitive, and how many operands it has
    for _ in range(room):
        op = _choose(b, kind, least - depth, most - depth)
        if arities[op]:
            frames[2 * depth], frames[2 * depth + 1] = op, 0
            depth += 1
        else:
            row = terminal(b, op)
            while depth and frames[2 * depth - 1] + 1 == arities[frames[2 * depth - 2]]:
                depth -= 1
                values[known] = row
                known -= frames[2 * depth + 1]
                draft(b.nodes, frames[2 * depth], values, known)
                row = commit(b.nodes)
            if not depth:
                return row
            values[known] = row
            known += 1
            frames[2 * depth - 1] += 1
        operands = ops[frames[2 * depth - 2] * RECORD + g.OPERAND_TYPES]
        kind = b.grammar.lists[operands + frames[2 * depth - 1]]
    return TOO_LARGE


@portable
def whole_program(b: Breeding, least: int, most: int, memory: Buffer) -> int:
    """If it keeps outgrowing the size limit, it is made shallower, and at last as small as can be."""
    above, room = b.grammar.above, b.limits.max_size
    for attempt in range(3 * (most + 1)):
        depth = most - attempt // 3
        misses = MISSES + 2 * depth + (least >= depth)
        if memory[misses] < HOPELESS:
            row = grow(b, 0, min(least, depth) + above, depth + above, room)
            memory[misses] = memory[misses] + 1 if row == TOO_LARGE else 0
            if row != TOO_LARGE:
                return row
    return grow(b, 0, 0, -1, 1 << 30)


@portable
def initialise(
    b: Breeding,
    method: int,
    least: int,
    most: int,
    memory: Buffer,
    spare: Buffer,
    marks: Buffer,
    rows: Buffer,
    start: int,
    end: int,
) -> int:
    """Fill `rows` from `start`, as far as possible with different programs. Gives how far it got.

    Full and grow use the greatest depth. Ramped half-and-half takes each depth in turn, for both.
    `spare` is as long as `memory`.
    """
    for position in range(start, end):
        before = snapshot(b.random)
        for at in range(len(memory)):
            spare[at] = memory[at]
        depth, is_full = most, method == FULL_METHOD
        if method == RAMPED:
            depth, is_full = least + position // 2 % (most - least + 1), position % 2 == 0
        attempt = row = 0
        while attempt < memory[TRIES]:
            # Shallow trees run out first, so a deeper one takes over after a few duplicates.
            deeper = min(depth + attempt // 4, most)
            row = whole_program(b, deeper if is_full else least, deeper, memory)
            if b.nodes.state[FULL]:
                rewind(b.random, before)
                for at in range(len(memory)):
                    memory[at] = spare[at]
                return position
            if marks[row] >= position or rows[marks[row]] != row:
                break
            attempt += 1
        if attempt == memory[TRIES]:
            memory[TRIES] = max(memory[TRIES] - 1, 2)
        marks[row], rows[position] = position, row
    return end
