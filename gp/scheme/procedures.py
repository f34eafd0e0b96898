"""Running experiments and reading their results, from Scheme."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

from gp.engine import scoring
from gp.engine.experiments import Experiment
from gp.engine.strategy import Row
from gp.fitness.cases import Cases
from gp.fitness.competition import Competition
from gp.fitness.objectives import Objectives
from gp.fitness.procedures import ProcedureFitness
from gp.fitness.truth_table import TruthTable
from gp.programs import drawing, notation
from gp.programs.program import loose
from gp.programs.protected import gp_builtin
from gp.runs import loop
from gp.runs.comparisons import Comparison
from gp.runs.host import host
from gp.runs.results import Result
from gp.runs.trials import Trials
from sexpr.builtins.checks import file_name, procedure
from sexpr.builtins.ports import output
from sexpr.builtins.purity import sandbox_environment
from sexpr.compile.evaluator import procedure_for
from sexpr.files import write_atomically
from sexpr.runtime.calls import accepts, arity
from sexpr.values.budget import Budget
from sexpr.values.context import current
from sexpr.values.data import (
    FALSE,
    VOID,
    Pair,
    String,
    Symbol,
    Value,
    Vector,
    boolean,
    cons,
    make_list,
)
from sexpr.values.errors import ArgumentError, elements, expected

T = TypeVar("T")
_KINDS = {
    Experiment: "an experiment",
    Result: "a run's result",
    Trials: "run-many's result",
    Comparison: "compare-runs's result",
}


def checked(value: Value, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise expected(_KINDS[kind], value)
    return value


def experiment_of(value: Value) -> Experiment:
    return checked(getattr(value, "experiment", value), Experiment).up_to_date()


def or_false(value: Any) -> Value:
    return FALSE if value is None else value


gp_builtin("experiment?")(lambda value: boolean(isinstance(value, Experiment)))
gp_builtin("run")(lambda experiment: loop.run(checked(experiment, Experiment).up_to_date(), host()))
gp_builtin("best-program")(lambda result: checked(result, Result).champion.program.datum)
gp_builtin("best-fitness")(lambda result: checked(result, Result).best_fitness)
gp_builtin("best-hits")(lambda result: or_false(checked(result, Result).champion.score.hits))
gp_builtin("best-generation")(lambda result: checked(result, Result).champion.generation)
gp_builtin("stop-reason")(lambda result: Symbol(checked(result, Result).stop_reason))
gp_builtin("evaluations")(lambda result: checked(result, Result).evaluations)
gp_builtin("handed-over")(lambda result: checked(result, Result).handed_over)
gp_builtin("run-seed")(lambda result: checked(result, Result).seed)


@gp_builtin("final-population")
def final_population(result: Value) -> Value:
    members = checked(result, Result).population
    return make_list([cons(program.datum, score.fitness) for program, score in members])


@gp_builtin("history")
def _history(result: Value, column: Value = None) -> Value:
    rows = checked(result, Result).history
    if column is None:
        names = [Symbol(name) for name in Row._fields]
        return make_list([make_list(map(cons, names, map(or_false, row))) for row in rows])
    if type(column) is not Symbol or column.name not in Row._fields:
        raise expected(f"one of {', '.join(Row._fields)}", column)
    return make_list([or_false(getattr(row, column.name)) for row in rows])


@gp_builtin("write-history")
def _write_history(result: Value, path: Value) -> Value:
    held = result if isinstance(result, Comparison) else checked(result, Result)
    held.write_history(file_name(path))
    return VOID


@gp_builtin("pareto-front")
def _pareto_front(result: Value) -> Value:
    front = checked(result, Result).front
    return make_list([cons(program.datum, make_list(costs)) for program, costs in front])


@gp_builtin("score")
def _score(value: Value, datum: Value) -> Value:
    experiment = experiment_of(value)
    return scoring.score(experiment, experiment.primitives.parse(datum)).fitness


@gp_builtin("program->procedure")
def program_to_procedure(datum: Value, value: Value = None) -> Value:
    if isinstance(value, Pair):
        names = [Symbol(name.name) for name in elements(value)]
        return procedure_for(names, datum, sandbox_environment([], Budget()))
    experiment = scoring.running() if value is None else experiment_of(value)
    if experiment is None:
        raise ArgumentError("", "outside a run, give the experiment or a list of variables too")
    kept = current().extensions.get("latest procedure")  # `cases` asks again for each example
    if not (kept and kept[0] is datum and kept[1] is experiment):
        kept = datum, experiment, experiment.callables.procedure(experiment.primitives.parse(datum))
        if value is None and not getattr(datum, "mutable", False):
            current().extensions["latest procedure"] = kept
    return kept[2]


@gp_builtin("explain")
def _explain(value: Value) -> Value:
    experiment = experiment_of(value)
    explanation = experiment.fitness.scorer(experiment).explain()
    output().put(explanation.text() + "\n")
    return Symbol(explanation.path)


gp_builtin("minimize", "minimise")(
    lambda f: scoring.as_procedure(ProcedureFitness(_checked_measure(f), "minimize"))
)
gp_builtin("case-errors")(
    lambda f: scoring.as_procedure(ProcedureFitness(_checked_measure(f), "cases"))
)
gp_builtin("truth-table")(lambda f: scoring.as_procedure(TruthTable(procedure(f))))


gp_builtin("objectives")(lambda f: scoring.as_procedure(Objectives(_checked_measure(f))))


@gp_builtin("competition")
def _competition(payoff: Value) -> Value:
    if not callable(payoff) or not accepts(payoff, 2):
        raise expected("a procedure that takes a program and a rival", payoff)
    return scoring.as_procedure(Competition(payoff))


@gp_builtin("cases")
def _cases(examples: Value, error_of: Value) -> Value:
    listed = list(examples.items) if type(examples) is Vector else elements(examples)
    if not listed:
        raise expected("at least one example", examples)
    if not callable(error_of) or not accepts(error_of, 2):
        raise expected("a procedure that takes a program and an example", error_of)
    return scoring.as_procedure(Cases(listed, error_of))


def _checked_measure(value: Value) -> Value:
    scoring.fitness_of(value)
    return value


def _tree(datum: Value) -> Value:
    if loose(datum).size > 1_000_000:
        raise ArgumentError("", "the tree is too large to show")
    return datum


gp_builtin("program->infix")(lambda datum: String(notation.infix(_tree(datum))))
gp_builtin("program->prefix")(lambda datum: String(notation.prefix(loose(_tree(datum)))))
gp_builtin("program->dot")(lambda datum: String(drawing.tree_dot(_tree(datum))))
gp_builtin("program->svg")(lambda datum: String(drawing.tree_svg(_tree(datum))))
gp_builtin("draw-tree")(
    lambda datum, port=None: output(port).put(drawing.tree_text(_tree(datum)) + "\n")
)


@gp_builtin("save-tree")
def _save_tree(datum: Value, name: Value) -> Value:
    path = Path(file_name(name))
    draw = {".svg": drawing.tree_svg, ".dot": drawing.tree_dot, ".gv": drawing.tree_dot}
    if path.suffix.lower() not in draw:
        raise expected("a file name that ends in .svg or .dot", name)
    write_atomically(path, (draw[path.suffix.lower()](_tree(datum)) + "\n").encode())
    return VOID


def default_arity(name: str) -> int | None:
    """How many operands a name takes where there are no brackets to say; None for a variable."""
    value = getattr(current().environment.find(Symbol(name)), "value", None)
    return notation.ARITIES.get(name) or (arity(value)[0] if callable(value) else 0) or None


@gp_builtin("prefix->program")
def _read_prefix(text: Value, value: Value = None) -> Value:
    if value is None:
        return notation.read_prefix(text.text, default_arity)
    calls = [p for p in experiment_of(value).primitives.all if p.kind == "call"]
    arities = {primitive.name.name: len(primitive.operands) for primitive in reversed(calls)}
    return notation.read_prefix(text.text, arities.get)
