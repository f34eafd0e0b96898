"""An experiment: Koza's five preparatory steps, checked against each other before any run."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from gp.breeding import selection
from gp.breeding.breeder import ListOperators
from gp.breeding.grammar import Limits
from gp.breeding.settings import Parameters, Termination, make_parameters, make_termination
from gp.engine import transport
from gp.engine.strategy import Strategy
from gp.evaluation.callables import Callables
from gp.evaluation.direct.calls import DirectCalls
from gp.evaluation.direct.meanings import Vocabulary
from gp.fitness.base import Fitness
from gp.programs.declarations import primitive_set
from gp.programs.errors import ClauseError
from gp.programs.primitives import Adf, PrimitiveSet
from gp.programs.program import Primitive, Program
from gp.programs.types import ANY, Type
from sexpr.syntax.expander import Macro
from sexpr.values.context import Context
from sexpr.values.data import NIL, Opaque, Symbol, Value
from sexpr.values.errors import SchemeError, elements


@dataclasses.dataclass(eq=False)
class Hook:
    """`on-generation`. The procedure takes a generation's number, and the `view` of its `Census`."""

    procedure: Value
    view: Callable[[Any], Value]


class Recipe(NamedTuple):
    """As the user gave them, for making a copy with some changed."""

    primitives: Sequence[Primitive]
    result: Type
    adfs: Sequence[Adf]
    parameters: Mapping[str, Any]
    termination: Mapping[str, Any]


@dataclasses.dataclass(eq=False)
class Experiment(Opaque, transport.Linked):
    primitives: PrimitiveSet
    fitness: Fitness
    parameters: Parameters
    termination: Termination
    context: Context  # the interpreter that its procedures belong to
    strategy: Callable[[Experiment], Strategy[Any, Any]] | None = None  # unless it is evolution
    remade: Callable[[], Experiment | None] | None = None  # if a name in it has been redefined
    hook: Hook | None = None
    recipe: Recipe | None = None

    def __post_init__(self) -> None:
        self.fitness.prepare(self)
        self.callables = Callables(self.primitives, self.parameters.fuel)
        self.max_size, self.max_depth = self.parameters.max_size, self.parameters.max_depth
        if self.parameters.linear_scaling:  # room for the nodes that printing adds above
            self.max_size, self.max_depth = self.max_size - 4, self.max_depth - 2
        self.max_depth += self.primitives.above
        self.seeds = [self._seed(datum) for datum in self._starters()]
        if len(self.seeds) > self.parameters.population:
            message = "start-with has more programs than the population"
            raise ClauseError("parameters", message, entry="start-with")

    def _starters(self) -> list[Any]:
        """Each value given is a program, or a list of them."""
        starters = []
        for datum in self.parameters.start_with:
            head = getattr(datum, "car", None)
            several = type(head) is not Symbol or head in self.primitives.variables
            starters += (
                elements(datum) if datum is NIL or (head is not None and several) else [datum]
            )
        return starters

    @property
    def is_sampled(self) -> bool:
        """Whether a member's score is from only some of the cases."""
        return self.parameters.down_sample < 1

    def up_to_date(self) -> Experiment:
        """The experiment with each name as it is defined now."""
        return (self.remade and self.remade()) or self

    @property
    def procedures(self) -> list[Any]:
        """The user's code that a run may call. With a macro that is expanded anew in each program,
        that could be anything in the environment."""
        found = [self.fitness.procedure, self.parameters.selection]
        found += [procedure for procedure, _ in self.parameters.variation]
        for primitive in self.primitives.all:
            if isinstance(primitive.binding, Macro) and primitive.lazy is None:
                found.append(self.context.environment)
            found += [primitive.lazy or primitive.binding, primitive.variable, primitive.drawer]
        return [part for part in found if part is not None and not isinstance(part, Adf)]

    @cached_property
    def direct_calls(self) -> DirectCalls | None:
        """How Python calls its programs, unless that must be on the plain path."""
        vocabulary = Vocabulary(self.primitives, self.callables, self.context)
        return DirectCalls(vocabulary) if self.parameters.native else None

    @cached_property
    def without_fitness(self) -> Experiment:
        """All that a program needs in order to be called and varied, and none of the data."""
        parameters = dataclasses.replace(self.parameters, selection="tournament", variation=())
        bare = copy.copy(self)
        bare.fitness, bare.parameters, bare.remade = Fitness(), parameters, None
        bare.hook = bare.recipe = None
        bare.__dict__["without_fitness"] = bare
        return bare

    def changed(
        self,
        parameters: Mapping[str, Any],
        termination: Mapping[str, Any],
        fitness: Fitness | None = None,
    ) -> Experiment:
        """A copy with these settings in place of its own. One that is None is unset."""

        def merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in {**old, **new}.items() if value is not None}

        if (recipe := self.recipe) is None:
            raise SchemeError("", "this experiment has been parted from its fitness")
        twin = make_experiment(
            recipe.primitives,
            fitness or self.fitness,
            merged(recipe.parameters, parameters),
            merged(recipe.termination, termination),
            self.context,
            recipe.result,
            recipe.adfs,
        )
        twin.hook = self.hook
        return twin

    def __copy__(self) -> Experiment:
        twin = Experiment.__new__(Experiment)
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__ | {"remade": None}
        state.pop("direct_calls", None)
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        return transport.Parcel.unwrap, (transport.wrap(self),)

    @property
    def limits(self) -> Limits:
        return Limits(
            self.max_size, self.max_depth, self.parameters.function_bias, self.parameters.attempts
        )

    def operators(self, random: Random) -> ListOperators:
        return ListOperators(self.primitives, self.limits, random)

    def fits(self, program: Program) -> bool:
        return program.size <= self.max_size and program.depth <= self.max_depth

    def _seed(self, datum: Any) -> Program:
        try:
            program = self.primitives.parse(datum)
        except SchemeError as error:
            raise ClauseError("parameters", f"start-with: {error}", entry="start-with") from None
        if not self.fits(program):
            message = "start-with has a program past max-size or max-depth:"
            raise ClauseError("parameters", message, datum, entry="start-with")
        return program


def make_experiment(
    primitives: Sequence[Primitive],
    fitness: Fitness,
    parameters: Mapping[str, Any],
    termination: Mapping[str, Any],
    context: Context,
    result: Type = ANY,
    adfs: Sequence[Adf] = (),
) -> Experiment:
    chosen = primitive_set(primitives, result, adfs, fitness.floats)
    settings = make_parameters({**fitness.defaults, **parameters})
    experiment = Experiment(
        chosen, fitness.copy(), settings, make_termination(termination), context
    )
    experiment.recipe = Recipe(primitives, result, adfs, parameters, termination)
    method = selection.METHODS.get(settings.selection)
    lowest = chosen.reach.lowest(chosen.root)
    smallest = chosen.reach.least_size(chosen.root, max(lowest, experiment.max_depth))
    arities = [len(primitive.operands) for primitive in chosen.all if primitive.operands]
    if "depth" in parameters:
        smallest = max(smallest, 1 + min(arities, default=0) * settings.depth[0])
    for entry, broken, message in (
        ("max-depth", lowest > experiment.max_depth, f"is too small: programs need depth {lowest}"),
        (
            "max-size",
            smallest > experiment.max_size,
            f"is too small: programs need {smallest} nodes",
        ),
        (
            "selection",
            method is not None and method.needs_cases and not fitness.has_cases,
            f"by {settings.selection} needs an error for each case: see cases and case-errors",
        ),
        (
            "down-sample",
            settings.down_sample < 1 and not fitness.can_be_sampled,
            "needs a fitness made by cases, regression or classification",
        ),
        *[
            (
                name.replace("_", "-"),
                name in parameters and not fitness.is_contest,
                "needs a competition",
            )
            for name in ("opponents", "hall_of_fame")
        ],
        ("linear-scaling", settings.linear_scaling and not fitness.scalable, "needs a regression"),
        ("fit-constants", settings.fit_constants and not fitness.scalable, "needs a regression"),
    ):
        if broken:
            raise ClauseError("parameters", f"{entry} {message}", entry=entry)
    return experiment
