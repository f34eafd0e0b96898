"""Random programs: full, grow, and ramped half-and-half."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from gp.programs.graph import Graph
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import LARGEST_PROGRAM, Primitive, Program, call, leaf

TRIES_FOR_A_NEW_PROGRAM = 20
HOPELESS = 20  # trees in a row that were too large


class _TooLarge(Exception):
    pass


class Nursery:
    """Makes random trees. `leaf_chance` replaces grow's even choice among all the primitives."""

    def __init__(
        self, primitives: PrimitiveSet, random: Random, leaf_chance: float | None = None
    ) -> None:
        self.primitives = primitives
        self.random = random
        self.leaf_chance = leaf_chance
        self.room = 0
        self._fitting: dict[tuple[str, int], list[Primitive]] = {}
        self._leaves: dict[Primitive, Program] = {}
        self._misses: dict[tuple[int, int], int] = {}  # at each range of depths, in a row

    def terminal(self, primitive: Primitive) -> Program:
        if primitive.draw is None:
            if primitive not in self._leaves:
                self._leaves[primitive] = leaf(primitive)
            return self._leaves[primitive]
        low, high = primitive.draw
        value = (
            self.random.randint(low, high) if type(low) is int else self.random.uniform(low, high)
        )
        return leaf(primitive, float(value) if self.primitives.floats else value)

    def tree(self, kind: str, least: int, most: int, room: int = LARGEST_PROGRAM) -> Program | None:
        """Functions down to depth `least` where the types allow, and nothing below `most`.

        So `least == most` is the full method. None if the tree would outgrow `room` nodes.
        """
        self.room = room
        try:
            return self._tree(kind, least, max(most, self.primitives.lowest[kind]))
        except _TooLarge:
            return None

    def _tree(self, kind: str, least: int, most: int) -> Program:
        self.room -= 1
        if self.room < 0:
            raise _TooLarge
        functions = self._fitting.get((kind, most))
        if functions is None:
            offered = self.primitives.functions[kind]
            functions = [f for f in offered if self.primitives.reach(f) <= most]
            self._fitting[kind, most] = functions
        terminals, random = self.primitives.terminals[kind], self.random.random
        if not functions or (
            least <= 0
            and terminals
            and random() < (self.leaf_chance or len(terminals) / (len(terminals) + len(functions)))
        ):
            return self.terminal(terminals[int(random() * len(terminals))])
        function = functions[int(random() * len(functions))]
        args = []
        for operand in function.operands:
            args.append(self._tree(operand, least - 1, most - 1))
        return call(function, tuple(args))

    def smallest(self, kind: str) -> Program:
        primitives = self.primitives
        if primitives.terminals[kind]:
            return self.terminal(self.random.choice(primitives.terminals[kind]))
        function = min(
            primitives.functions[kind],
            key=lambda f: sum(primitives.smallest[k] for k in f.operands),
        )
        return call(function, (*[self.smallest(k) for k in function.operands],))

    def program(self, least: int, most: int, room: int) -> Program:
        """A whole program. If it keeps outgrowing `room`, it is made shallower."""
        above = bool(self.primitives.adfs)
        for attempt in range(3 * (most + 1)):
            depths = min(least, most - attempt // 3) + above, most - attempt // 3 + above
            if self._misses.get(depths, 0) < HOPELESS:
                program = self.tree(self.primitives.root, *depths, room)
                self._misses[depths] = self._misses.get(depths, 0) + 1 if program is None else 0
                if program is not None:
                    return program
        return self.smallest(self.primitives.root)


def first_generation(
    nursery: Nursery, count: int, method: str, depths: tuple[int, int], room: int, graph: Graph
) -> Iterator[Program]:
    """`count` programs, as far as possible all different.

    Full and grow use the greatest depth. Ramped half-and-half takes each depth in turn, for both.
    """
    least, most = depths
    seen: set[int] = set()
    tries = TRIES_FOR_A_NEW_PROGRAM
    for position in range(count):
        ramped = method == "ramped-half-and-half"
        depth = least + position // 2 % (most - least + 1) if ramped else most
        full = position % 2 == 0 if ramped else method == "full"
        for attempt in range(tries):
            # Shallow trees run out first, so a deeper one takes over after a few duplicates.
            deeper = min(depth + attempt // 4, most)
            program = nursery.program(deeper if full else least, deeper, room)
            if (row := graph.add(program)) not in seen:
                break
        else:
            tries = max(tries - 1, 2)
        seen.add(row)
        yield program
