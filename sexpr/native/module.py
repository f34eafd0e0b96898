"""A procedure and all the code that it can reach, through calls and through data, as one module."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import FunctionType
from typing import NamedTuple

from sexpr.builtins.tables import HashTable
from sexpr.compile.assumptions import Mention, follow, takes_depth
from sexpr.native import intrinsics, support, words
from sexpr.native.builder import METADATA
from sexpr.native.library import Library, Special, declaration
from sexpr.native.memo import written
from sexpr.native.objects import Private, layout_of
from sexpr.native.procedures import Procedures
from sexpr.native.refusal import Unsupported
from sexpr.native.registers import Register
from sexpr.native.walkers import Walker
from sexpr.syntax import core
from sexpr.values.data import Pair, Value, reachable
from sexpr.values.environment import Environment, Global
from sexpr.values.places import Place

MOST_INSTRUCTIONS = 400_000  # about a minute's compiling
MOST_INLINED = 200  # instructions


def _is_rare(node: core.Lambda) -> bool:
    return declaration(node) in (Special.RARE, Special.BUDGET, Special.FATAL)


class Gap(NamedTuple):
    """A call that will hand over if it is reached."""

    name: str
    place: Place | None


class Module:
    """`entry` takes a batch's input and a position in it. `data` is there for twins, as `%data`.

    A procedure in a variable is called directly, unless the variable is `dynamic` or the code assigns it.
    """

    def __init__(
        self,
        entry: core.Lambda,
        library: Library,
        data: Value,
        walkers: Sequence[Walker] = (),
        dynamic: Iterable[Global] = (),
    ) -> None:
        self.library = library
        self.data = data
        self.procedures = Procedures(library, walkers)
        self.dynamic = set(dynamic)
        self._driver = library.procedure("(lambda () (%drive entry))", entry=entry)
        self._settled = False
        while not self._settled:
            self._translate()
        self.source = self._text()

    def _translate(self) -> None:
        self._settled = True
        self._known: dict[core.Variable, core.Lambda] = {}
        self.codes: dict[core.Lambda, int] = {}  # those that a closure may have, numbered
        self.places: dict[Place, int] = {}
        self.atoms: dict[Value, int] = {}
        self.roots: list[Value] = []  # a `Global` stands for its value
        self.relied_on: dict[Global, Value] = {}  # None if it must stay unbound
        self.gaps: dict[Gap, None] = {}
        self.pairs: list[Pair] = []  # in the data that it reaches
        self._environments: dict[Environment, int] = {}
        self._assigned: set[Global] = set()
        self._names: dict[core.Lambda, str] = {}
        self._functions: dict[core.Lambda, support.Body] = {}
        self._root_numbers: dict[int, int] = {}
        self._seen: dict[int, Value] = {}
        self._counts: set[int] = set()  # of arguments, in calls of closures
        self._waiting: list[core.Lambda] = []
        self.name(self._driver)
        self.code(self.procedures.uncompiled(None).code)
        for helper in ("%miscall", "%stack-overflow", "%poll"):
            self.name(self.library.helper(helper))
        self._search(self.data)
        size = 0
        for node in self._waiting:
            self._functions[node] = written(self, node)
            size += self._functions[node].size
            if size > MOST_INSTRUCTIONS:
                raise Unsupported("there is too much code to compile", node.place)
        if assigned := self._assigned & self.relied_on.keys() - self.dynamic:
            self.dynamic |= assigned
            self._settled = False

    def _search(self, value: Value) -> None:
        """Find the procedures in some data."""
        waiting = [value]
        for value in waiting:
            if type(value) in (int, float) or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if isinstance(value, Pair):
                self.pairs.append(value)
                waiting += (value.car, value.cdr)
            elif isinstance(value, FunctionType | core.Lambda):
                self._learn_operators(value)
                closure = self.procedures.closure(value)
                self.code(closure.code)
                waiting += closure.captured
            elif isinstance(value, Private):
                waiting += value.slots
            elif type(value) is HashTable:
                waiting += [part for entry in value.entries.values() for part in entry]
            elif layout := layout_of(value):
                waiting += layout.slots(value)

    def _learn_operators(self, procedure: Value) -> None:
        if walked := getattr(procedure, "walked", None):
            walker = self.procedures.walker(walked)
            for part in reachable([walked.body]):
                if isinstance(part, Pair) and walker.learn_call(part) and id(walker) in self._seen:
                    self._settled = False

    def reaches(self, node: core.Lambda | None) -> bool:
        return node in self._names

    def stale_variables(self) -> set[Global]:
        """Those whose procedures the code calls directly, and which now hold something else."""
        return {
            variable
            for variable, value in self.relied_on.items()
            if getattr(variable, "value", None) is not value
        }

    @property
    def outdated(self) -> bool:
        renamed = any(place.changes != count for place, count in self._environments.items())
        return renamed or bool(self.stale_variables())

    # What a function asks for.

    def name(self, node: core.Lambda) -> str:
        if node not in self._names:
            self._names[node] = f"@f{len(self._names)}"
            self._waiting.append(node)
        return self._names[node]

    def code(self, node: core.Lambda) -> int:
        self.name(node)
        return self.codes.setdefault(node, len(self.codes))

    def code_of(self, procedure: Value) -> core.Lambda | None:
        if not isinstance(procedure, FunctionType):
            return None
        return self.procedures.closure(procedure).code

    def remember(self, variable: core.Variable, node: core.Lambda) -> None:
        self._known[variable] = node

    def code_in(self, variable: core.Variable) -> core.Lambda | None:
        return self._known.get(variable)

    def calls_out(self, node: core.Lambda) -> bool:
        return takes_depth(node)

    def dispatcher(self, count: int) -> str:
        self._counts.add(count)
        return f"@call{count}"

    def applier(self) -> str:
        return "@apply"

    def site(self, place: Place) -> int:
        """From 1, as 0 is nowhere."""
        return self.places.setdefault(place, len(self.places) + 1)

    def atom(self, value: Value) -> int:
        return self.atoms.setdefault(value, len(self.atoms)) << 8 | words.SYMBOL

    def root(self, value: Value) -> int:
        if id(value) not in self._root_numbers:
            self._root_numbers[id(value)] = len(Register) + len(self.roots)
            self.roots.append(value)
            self._search(value.value if isinstance(value, Global) else value)
        return self._root_numbers[id(value)]

    def variable(self, node: Mention) -> int | None:
        """Its root; None if it is unbound."""
        self.fixed(node)
        variable = node.variable
        if not hasattr(variable, "value"):
            self.relied_on[variable] = None
            return None
        if isinstance(node, core.GlobalAssign):
            self._assigned.add(variable)
        return self.root(variable)

    def fixed(self, node: Mention) -> Value:
        """The value of a constant, or the procedure that a variable is taken to hold; or None."""
        variable = follow(node)
        if node.link is not None:
            self._environments[node.link.environment] = node.link.environment.changes
        value = getattr(variable, "value", None)
        if variable.constant:
            return value
        if type(value) is not FunctionType or variable in self.dynamic:
            return None
        self.relied_on[variable] = value
        return value

    def note_gap(self, name: str, place: Place | None) -> None:
        self.gaps[Gap(name, place)] = None

    # The whole text.

    def _unbounded(self, through_closures: bool) -> set[core.Lambda | None]:
        """The functions that may lead to a recursion. None stands for any closure."""
        left: set[core.Lambda | None] = (
            {None, *self._functions} if through_closures else {*self._functions}
        )
        while bounded := [
            node for node in left if node and left.isdisjoint(self._functions[node].callees)
        ]:
            left.difference_update(bounded)
        return left

    def _small(self) -> dict[core.Lambda, int]:
        """The functions to inline everywhere, each with its size once its own callees are inlined.

        LLVM would go by all of their instructions, most of which are for errors and are never run.
        """
        sizes: dict[core.Lambda, int] = {}
        seen: set[core.Lambda] = set()

        def measure(node: core.Lambda) -> None:
            seen.add(node)
            body = self._functions[node]
            size = body.size
            for callee, calls in body.callees.items():
                if callee is None or _is_rare(callee):
                    continue
                if callee not in seen:
                    measure(callee)
                size += calls * sizes[callee] if callee in sizes else MOST_INLINED
            if size < MOST_INLINED and not _is_rare(node):
                sizes[node] = size

        for node in self._functions:
            if node not in seen:
                measure(node)
        return sizes

    def _text(self) -> str:
        unbounded, small = self._unbounded(True), self._small()
        cyclic = self._unbounded(False) | unbounded.intersection(self.codes)
        stack_check = support.stack_check(self.name(self.library.helper("%stack-overflow")))
        poll_check = support.poll_check(self.name(self.library.helper("%poll")))
        count = len(Register) + len(self.roots)
        widest = max(function.widest for function in self._functions.values())
        parts = [
            f"@{support.ROOTS} = hidden global [{count} x i64] zeroinitializer, align 64",
            f"@spare = internal global [{widest} x i64] zeroinitializer",
            intrinsics.DECLARATIONS,
            support.fixed_part(self._names[self._driver]),
        ]
        for node, function in self._functions.items():
            attributes = (
                "alwaysinline" if node in small else "cold noinline" if _is_rare(node) else ""
            )
            checks = [] if unbounded.isdisjoint(function.awaited) else [stack_check]
            checks += [poll_check] if node.metered and node in cyclic else []
            parts.append(support.definition(self._names[node], function, attributes, checks))
        codes = list(self.codes)
        shared = {self.applier(): support.applier(self, codes)}
        for taken in sorted(self._counts):
            shared[self.dispatcher(taken)] = support.dispatcher(self, taken, codes)
            shared[f"@spread{taken}"] = support.spreader(self, taken)
        parts += [support.definition(name, body, "noinline") for name, body in shared.items()]
        return "\n".join([*parts, METADATA])
