"""Making an experiment from Python, and parsing or scoring a program of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gp.breeding.settings import TERMINATION_NAMES
from gp.engine import scoring
from gp.engine.experiments import Experiment, make_experiment
from gp.engine.tree import Tree
from gp.fitness.base import Fitness
from gp.programs import notation
from gp.programs.primitives import Adf
from gp.programs.program import Primitive, Program
from gp.programs.types import ANY, BOOLEAN, NUMBER, has_meaning
from gp.python.annotations import as_annotated, type_of
from gp.python.fitness import as_fitness, over_trees
from gp.python.hooks import Members, hook_of
from gp.python.primitives import as_terminal, function, required_arguments
from gp.python.runs import Result
from gp.scheme import Interpreter
from sexpr.builtins.exchange import (
    run_in,
    to_python,
    to_scheme,
)
from sexpr.runtime.callbacks import call_python
from sexpr.syntax.reader import read
from sexpr.values.data import Symbol, Value, unfold


def _selector(function: Callable[..., Any]) -> Value:
    seen: list[Any] = [None, None]

    def procedure(population: Value) -> Value:
        experiment = scoring.running()
        assert experiment is not None
        if seen[0] is not population:
            members, parse = unfold(population)[0], experiment.primitives.parse
            pairs = [(Tree(parse(m.car), experiment), to_python(m.cdr)) for m in members]
            seen[:] = population, pairs
        chosen = call_python(function, seen[1])
        tree = chosen[0] if isinstance(chosen, tuple) else chosen
        return tree.program.datum if isinstance(tree, Tree) else to_scheme(tree)

    procedure.__dict__["python"] = function
    return procedure


def _setting(name: str, value: Any) -> Any:
    match name:
        case "start_with":
            starters = [value] if isinstance(value, str | Tree) else value
            return tuple(read(str(program)) for program in starters)
        case "variation":
            return tuple((over_trees(f, required_arguments(f)), rate) for f, rate in value)
        case "selection" if callable(value):
            return _selector(value)
        case "disposable":
            return (value,) if isinstance(value, str) else tuple(value)
        case "depth" if isinstance(value, list):
            return tuple(value)
    return value


def _settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters, and the termination."""
    parameters = {name: x if x is None else _setting(name, x) for name, x in given.items()}
    termination = {name: parameters.pop(name) for name in TERMINATION_NAMES if name in given}
    return parameters, termination


def experiment(
    terminals: Iterable[Any],
    functions: Iterable[Any],
    fitness: Fitness | Callable[[Tree], Any],
    *,
    returns: Any = "_",
    adfs: Mapping[str, Sequence[str]] | None = None,
    on_generation: Callable[[int, Members], Any] | None = None,
    **settings: Any,
) -> Experiment:
    """`settings` are the names in the `parameters` and `termination` clauses, with underscores."""
    parameters, termination = _settings({n: x for n, x in settings.items() if x is not None})
    primitives = [as_terminal(item) for item in terminals]
    primitives += [item if isinstance(item, Primitive) else function(item) for item in functions]
    result = type_of(returns)
    stated = {result, *[primitive.result for primitive in primitives]} - {NUMBER, BOOLEAN}
    if any(map(has_meaning, stated)):  # in a plainer set, annotations may mean something else
        primitives = [as_annotated(primitive) for primitive in primitives]
    defined = [
        Adf(Symbol(n), [(Symbol(p), ANY) for p in ps], ANY) for n, ps in (adfs or {}).items()
    ]
    scheme = Interpreter()
    made: Experiment = scheme.do(
        lambda: make_experiment(
            primitives,
            as_fitness(fitness),
            parameters,
            termination,
            scheme.context,
            result,
            defined,
        )
    )
    made.hook = None if on_generation is None else hook_of(on_generation)
    return made


def experiment_with(original: Experiment, **changes: Any) -> Experiment:
    """A copy with other settings, another `fitness` or another `on_generation`. None unsets one."""
    fitness, hook = changes.pop("fitness", None), original.hook
    if "on_generation" in changes:
        function = changes.pop("on_generation")
        hook = None if function is None else hook_of(function)
    parameters, termination = _settings(changes)
    measure = None if fitness is None else as_fitness(fitness)
    made: Experiment = run_in(
        original.context, lambda: original.changed(parameters, termination, measure)
    )
    made.hook = hook
    return made


def parse(experiment: Experiment, text: Any) -> Tree:
    """A program from its s-expression, from prefix notation with no brackets, or from `to_list`."""
    calls = [primitive for primitive in experiment.primitives.all if primitive.kind == "call"]
    arities = {primitive.name.name: len(primitive.operands) for primitive in reversed(calls)}

    def program() -> Program:
        if not isinstance(text, str):
            return experiment.primitives.parse(to_scheme(text))
        bracketed = "(" in text or text.startswith(("#", '"', "'"))
        datum = read(text) if bracketed else notation.read_prefix(text, arities.get)
        return experiment.primitives.parse(datum)

    return Tree(run_in(experiment.context, program), experiment)


def score(experiment: Experiment | Result, candidate: Tree | str) -> Any:
    """In a competition, give a run's result, and the score is against its finalists."""
    problem = experiment.raw.experiment if isinstance(experiment, Result) else experiment
    tree = parse(problem, str(candidate))
    return run_in(problem.context, lambda: to_python(scoring.score(problem, tree.program).fitness))


def explain(experiment: Experiment) -> str:
    text: str = run_in(
        experiment.context, lambda: experiment.fitness.scorer(experiment).explain().text()
    )
    return text
