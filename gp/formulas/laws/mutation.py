"""Changes to a whole formula. New constants start at the scale of the data."""

from __future__ import annotations

from collections.abc import Callable

from gp.fitness.constants import is_adjustable
from gp.formulas import tuning
from gp.formulas.proposals import Proposals
from gp.programs.program import Program, call, graft, path_to


class Mutation:
    def __init__(self, proposals: Proposals, donor: Callable[[], Program]) -> None:
        self.proposals = proposals
        self.donor = donor
        self.random = proposals.random
        self.builder = proposals.dataset.builder
        self.moves = [
            getattr(self, name) for name, count in tuning.MOVES.items() for _ in range(count)
        ]

    def child(self, parent: Program) -> Program:
        child: Program = self.random.choice(self.moves)(parent)
        return self.child(child) if self.random.random() < tuning.AGAIN else child

    def _somewhere(self, parent: Program, change: Callable[[Program], Program]) -> Program:
        """Anywhere but at a constant."""
        for _ in range(parent.size):
            path, part = path_to(parent, self.random.randrange(parent.size))
            if not is_adjustable(part):
                return graft(path, change(part))
        return self.proposals.atom()

    def add_term(self, parent: Program) -> Program:
        proposals = self.proposals
        makers = (
            proposals.atom,
            proposals.atom,
            proposals.monomial,
            lambda: self.builder.program(1.0),
        )
        return self.builder("+", parent, self.random.choice(makers)())

    def multiply(self, parent: Program) -> Program:
        op, atom = self.random.choice(self.proposals.scaling), self.proposals.atom()
        if self.random.random() < 0.3:
            return call(op, (parent, atom))
        return self._somewhere(parent, lambda part: call(op, (part, atom)))

    def join(self, parent: Program) -> Program:
        return self._somewhere(
            parent, lambda part: self.proposals.joined(part, self.proposals.atom(), True)
        )

    def add_inside(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.nudged)

    def shift(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.shifted)

    def scale(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.rescaled)

    def wrap(self, parent: Program) -> Program:
        return self._somewhere(parent, self.proposals.wrapped)

    def replace(self, parent: Program) -> Program:
        path, _ = path_to(parent, self.random.randrange(parent.size))
        return graft(path, self.proposals.atom())

    def swap(self, parent: Program) -> Program:
        def other(part: Program) -> Program:
            if not part.args:
                return self.random.choice(self.proposals.variables)
            if len(part.args) == 1 or part.op is self.proposals.power:
                return self.proposals.wrapped(part.args[0])
            return self.proposals.joined(*part.args[:2], True)

        return self._somewhere(parent, other)

    def prune(self, parent: Program) -> Program:
        def less(part: Program) -> Program:
            return self.random.choice(part.args) if part.args else self.builder.program(1.1)

        return self._somewhere(parent, less)

    def cross(self, parent: Program) -> Program:
        donor = self.donor()
        _, guest = path_to(donor, self.random.randrange(donor.size))
        if self.random.random() < 0.5:
            return self._somewhere(parent, lambda _: guest)
        return self.proposals.joined(parent, guest, True)

    def redraw(self, parent: Program) -> Program:
        return self._somewhere(parent, self._redrawn)

    def repeat(self, parent: Program) -> Program:
        """With one more term, like one that it has."""
        term = parent
        while term.op is self.builder.ops["+"]:
            term = self.random.choice(term.args)
        return self.builder("+", parent, self._redrawn(self.proposals.echo(term)))

    def _redrawn(self, part: Program) -> Program:
        if is_adjustable(part):
            return self.builder.program(part.value * self.random.lognormvariate(0, 0.7))
        if part.op is self.builder.ops["+"] and is_adjustable(part.args[1]):
            return self.proposals.shifted(self._redrawn(part.args[0]))
        return call(part.op, (*map(self._redrawn, part.args),)) if part.args else part

    def afresh(self, parent: Program) -> Program:
        program = self.proposals.atom()
        return self.builder("+", program, 1.0) if self.random.random() < 0.5 else program
