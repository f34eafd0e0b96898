"""Changes to a formula, or to a term of one. Unlike plain breeding, they know the data's scale."""

from __future__ import annotations

from collections.abc import Callable

from gp.fitness.constants import is_adjustable
from gp.formulas.search.proposals import Proposals
from gp.formulas.tuning import Moves
from gp.programs.program import Program, call, graft, path_to

Change = Callable[[Program], Program]


class Mutation:
    """`donor` draws another formula."""

    def __init__(self, proposals: Proposals, moves: Moves, donor: Callable[[], Program]) -> None:
        self.proposals = proposals
        self.moves = moves
        self.donor = donor
        self.random = proposals.random
        self.builder = proposals.builder
        self.changes: list[Change] = [
            getattr(self, name) for name, weight in moves.weights.items() for _ in range(weight)
        ]

    def child(self, parent: Program) -> Program:
        child = self.random.choice(self.changes)(parent)
        return self.child(child) if self.proposals.chance(self.moves.again) else child

    def _somewhere(self, parent: Program, change: Change) -> Program:
        """Anywhere but at a constant."""
        if self.proposals.chance(self.moves.at_root) and not is_adjustable(parent):
            return change(parent)
        for _ in range(parent.size):
            path, part = path_to(parent, self.random.randrange(parent.size))
            if not is_adjustable(part):
                return graft(path, change(part))
        return self.proposals.atom()

    def _beside(self, a: Program, b: Program) -> Program:
        subtracts = "-" in self.builder and self.proposals.chance(1 / 3)
        return self.builder("-" if subtracts else "+", a, b)

    # With constants to fit.

    def afresh(self, parent: Program) -> Program:
        proposals = self.proposals
        program = proposals.atom()
        return proposals.scaled_by(program, proposals.atom()) if proposals.chance(0.5) else program

    def add_term(self, parent: Program) -> Program:
        make = self.random.choice([self.proposals.atom, self.proposals.monomial])
        return self.builder("+", parent, make())

    def add_level(self, parent: Program) -> Program:
        return self.builder("+", parent, 1.0)

    def repeat_term(self, parent: Program) -> Program:
        term = parent
        while term.op is self.builder.ops["+"]:
            term = self.random.choice(term.args)
        return self.builder("+", parent, self.proposals.redrawn(self.proposals.echo(term)))

    def multiply(self, parent: Program) -> Program:
        return self._somewhere(parent, lambda x: self.proposals.scaled_by(x, self.proposals.atom()))

    def join(self, parent: Program) -> Program:
        return self._somewhere(parent, lambda x: self.proposals.joined(x, self.proposals.atom()))

    def nudge(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.nudged)

    def shift(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.shifted)

    def scale(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.rescaled)

    def wrap(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.wrapped)

    def redraw(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.redrawn)

    def replace(self, parent: Program) -> Program:
        path, _ = path_to(parent, self.random.randrange(parent.size))
        return graft(path, self.proposals.atom())

    def swap(self, parent: Program) -> Program:
        """Another variable or function in the place of one."""

        def other(part: Program) -> Program:
            if not part.args:
                return self.random.choice(self.proposals.variables)
            if len(part.args) == 1 or part.op is self.proposals.power:
                return self.proposals.wrapped(part.args[0])
            return self.proposals.joined(part.args[0], part.args[1])

        return self._somewhere(parent, other)

    def prune(self, parent: Program) -> Program:
        def less(part: Program) -> Program:
            return self.random.choice(part.args) if part.args else self.builder.program(1.0)

        return self._somewhere(parent, less)

    def cross(self, parent: Program) -> Program:
        donor = self.donor()
        _, guest = path_to(donor, self.random.randrange(donor.size))
        if self.proposals.chance(0.5):
            return self._somewhere(parent, lambda _: guest)
        return self.proposals.joined(parent, guest)

    # With none, as in exact physical laws.

    def monomial(self, parent: Program) -> Program:
        single = self.proposals.monomial()
        return (
            single
            if self.proposals.chance(0.6)
            else self._beside(single, self.proposals.echo(single))
        )

    def echo(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.echo)

    def add_echo(self, parent: Program) -> Program:
        def with_echo(part: Program) -> Program:
            return self._beside(part, self.proposals.echo(self.random.choice([part, *part.args])))

        return self._somewhere(parent, with_echo)

    def add_plain(self, parent: Program) -> Program:
        other = (
            self.proposals.monomial() if self.proposals.chance(0.6) else self.builder.program(1.0)
        )
        return self._somewhere(parent, lambda part: self._beside(part, other))

    def apply(self, parent: Program) -> Program:
        if not self.proposals.unary:
            return self.echo(parent)
        op = self.random.choice(self.proposals.unary)
        return self._somewhere(parent, lambda part: call(op, (part,)))

    def by_variable(self, parent: Program) -> Program:
        variable = self.random.choice(self.proposals.variables)
        return self._somewhere(parent, lambda part: self.proposals.scaled_by(part, variable))
