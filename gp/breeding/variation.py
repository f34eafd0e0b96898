"""Crossover and mutation. No operator changes a parent, or breaks an arity, a type or a limit.

One that finds no legal child within its attempts gives the parent back.
"""

from __future__ import annotations

from random import Random

from gp.breeding.initialisation import Nursery
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Path, Program, call, graft, leaf, nodes, path_to
from sexpr.values.arithmetic import inexact, is_number

MUTANT_DEPTH = 4


class Variation:
    def __init__(
        self,
        primitives: PrimitiveSet,
        random: Random,
        max_size: int,
        max_depth: int,
        function_bias: float | None = 0.9,  # None chooses evenly among all nodes
        attempts: int = 3,
    ) -> None:
        self.primitives = primitives
        self.random = random
        self.nursery = Nursery(primitives, random)
        self.max_size = max_size
        self.max_depth = max_depth
        self.bias = function_bias
        self.attempts = range(attempts)

    def point(self, node: Program) -> tuple[Path, Program]:
        """A random subtree: with the bias's probability a function's, and otherwise a terminal."""
        random = self.random.random
        above = node.op.layout is not None  # the root above ADFs never moves
        if self.bias is None:
            return path_to(node, above + int(random() * (node.size - above)))
        path = []
        if node.calls > above and random() < self.bias:
            index = above + int(random() * (node.calls - above))
            while index:
                args, position = node.args, 0
                arg = args[0]
                while index > arg.calls:
                    index -= arg.calls
                    position += 1
                    arg = args[position]
                index -= 1
                path.append((node, position))
                node = arg
            return path, node
        index = int(random() * (node.size - node.calls))
        while args := node.args:
            arg, position = args[0], 0
            while index >= arg.size - arg.calls:
                index -= arg.size - arg.calls
                position += 1
                arg = args[position]
            path.append((node, position))
            node = arg
        return path, node

    def _subtree_of_type(self, donor: Program, kind: str) -> Program | None:
        for _ in range(6):
            guest = self.point(donor)[1]
            if guest.op.result == kind:
                return guest
        found = [node for node in nodes(donor) if node.op.result == kind]
        if self.bias is not None:
            inner = self.random.random() < self.bias
            found = [node for node in found if bool(node.args) == inner] or found
        return self.random.choice(found) if found else None

    def crossover(self, host: Program, donor: Program) -> Program:
        """`host`, with one of its subtrees replaced by one of `donor`'s."""
        for _ in self.attempts:
            path, cut = self.point(host)
            kind, typed = cut.op.result, self.primitives.typed
            guest = self._subtree_of_type(donor, kind) if typed else self.point(donor)[1]
            if (
                guest is not None
                and host.size - cut.size + guest.size <= self.max_size
                and len(path) + guest.depth <= self.max_depth
            ):
                return graft(path, guest)
        return host

    def _any_node(self, program: Program) -> tuple[Path, Program]:
        above = program.op.layout is not None
        return path_to(program, above + int(self.random.random() * (program.size - above)))

    def subtree_mutation(self, program: Program) -> Program:
        """One subtree replaced by a newly grown one."""
        for _ in self.attempts:
            path, cut = self._any_node(program)
            depth = min(self.max_depth - len(path), 1 + int(self.random.random() * MUTANT_DEPTH))
            room = self.max_size - program.size + cut.size
            guest = self.nursery.tree(cut.op.result, 0, depth, room)
            if guest is not None and len(path) + guest.depth <= self.max_depth:
                return graft(path, guest)
        return program

    def point_mutation(self, program: Program) -> Program:
        """One node's primitive replaced by another of the same arity and types."""
        for _ in self.attempts:
            path, node = self._any_node(program)
            group = self.primitives.functions if node.args else self.primitives.terminals
            others = [
                primitive
                for primitive in group[node.op.result]
                if primitive.operands == node.op.operands
                and (primitive is not node.op or primitive.draw)
            ]
            if others:
                other = self.random.choice(others)
                return graft(
                    path, call(other, node.args) if node.args else self.nursery.terminal(other)
                )
        return program

    def hoist_mutation(self, program: Program) -> Program:
        """One subtree replaced by a subtree of its own, so the program shrinks."""
        for _ in self.attempts:
            path, cut = self.point(program)
            inner = [node for node in nodes(cut) if node.op.result == cut.op.result][1:]
            if inner:
                return graft(path, self.random.choice(inner))
        return program

    def constant_mutation(self, program: Program) -> Program:
        """One random constant nudged by a normal step, of a tenth of its range, within its range."""
        places = [i for i, node in enumerate(nodes(program)) if self._adjustable(node)]
        if not places:
            return program
        path, node = path_to(program, self.random.choice(places))
        value = inexact(node.value)
        low, high = node.op.draw or (value - abs(value) - 1, value + abs(value) + 1)
        step = self.random.gauss(0, (high - low) / 10)
        whole = type(low) is int or type(node.value) is int
        step = (round(step) or (1 if step > 0 else -1)) if whole else step
        moved = node.value + step
        if low <= value <= high and not low <= moved <= high:
            moved = min(max(node.value - step, low), high)
        return graft(path, leaf(node.op, float(moved) if self.primitives.floats else moved))

    @staticmethod
    def _adjustable(node: Program) -> bool:
        """A constant that the user listed as a terminal stays as it is."""
        return node.op.kind == "constant" and node.op.name is None and is_number(node.value)
