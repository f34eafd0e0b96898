"""From columns to a front of models, each with its score: the job behind `fit` and the estimators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gp.formulas.learning.classes import fit_classes
from gp.formulas.learning.finishing import Formula
from gp.formulas.learning.fitting import ONE_THREAD, Found, Vocabulary, fit_formula
from gp.formulas.models.model import Model, decision_list, environment_with
from gp.formulas.rows.training import Effort, Entry, Learned, Training
from gp.programs import declarations, notation
from gp.programs.program import Primitive
from gp.programs.types import NUMBER
from gp.runs.host import Host
from sexpr.runtime.calls import arity
from sexpr.syntax.registry import BUILTINS
from sexpr.values.data import Symbol, Value
from sexpr.values.errors import SchemeError

DEFAULT_FUNCTIONS = "+ - * % square safe-sqrt expt exp safe-log sin cos"


def function_set(names: Sequence[str], definitions: Sequence[Value] = ()) -> list[Primitive]:
    """The numeric functions with these names: built in, or among `definitions`."""
    environment, functions = environment_with(definitions), []
    for name in "+*>":
        if getattr(environment.find(Symbol(name)), "value", None) is not BUILTINS[name]:
            raise SchemeError("fit", f"{name} can't be redefined, as it joins a formula's terms")
    for name in dict.fromkeys(names):
        value = getattr(environment.find(Symbol(name)), "value", None)
        if not callable(value):
            known = f"{DEFAULT_FUNCTIONS} / abs min max sqrt log tanh tan atan"
            raise SchemeError("fit", f"there is no function {name}; try some of {known}")
        count = (notation.ARITIES.get(name) if value is BUILTINS.get(name) else None) or arity(
            value
        )[0]
        functions.append(declarations.function(Symbol(name), value, [NUMBER] * count, NUMBER))
    if not functions:
        raise SchemeError("fit", "there must be at least one function")
    return functions


def vocabulary_of(functions: Sequence[Primitive], definitions: Sequence[Value]) -> Vocabulary:
    defined = environment_with(definitions).table
    return Vocabulary(functions, {name.name for name in defined if isinstance(name, Symbol)})


def heeding_error_bars(training: Training, effort: Effort) -> tuple[Training, Effort]:
    """With the weights and the loss that they call for, if there are any. Apply it only once."""
    if not training.error_bars:
        return training, effort
    if effort.loss == "relative":
        raise SchemeError("fit", "error bars give each row's noise, so the loss can't be relative")
    data, loss = training.data, "mse" if effort.loss == "auto" else effort.loss
    if loss == "mae":  # an absolute error counts in bars, not their squares
        data = data._replace(weights=np.sqrt(data.weights))
    return replace(training, data=data), replace(effort, loss=loss)


def learn(
    training: Training,
    functions: Sequence[Primitive],
    definitions: Sequence[Value],
    effort: Effort,
    host: Host,
) -> Learned:
    """`host.seed` must be set."""
    classes, vocabulary = training.classes, vocabulary_of(functions, definitions)
    training, effort = heeding_error_bars(training, effort)

    def model(program: Value) -> Model:
        return Model(training.target, training.inputs, program, definitions)

    if not classes:
        with ONE_THREAD, np.errstate(all="ignore"):
            found = fit_formula(training, vocabulary, effort, host)
        entries = {
            id(f): Entry(model(f.datum), f.validation, f.is_line, f.length, is_shrunk=f.is_shrunk)
            for f in found.front
        }
        return learned_from(list(entries.values()), entries[id(found.chosen)], [found])
    with ONE_THREAD, np.errstate(all="ignore"):
        order, stages = fit_classes(training, vocabulary, effort, host)
    labels = [classes[number] for number in order]

    def entry(formulas: Sequence[Formula], is_line: bool = False) -> Entry:
        program = decision_list([formula.datum for formula in formulas], labels)
        return Entry(model(program), None, is_line, sum(formula.length for formula in formulas))

    lines = [next(formula for formula in stage.front if formula.is_line) for stage in stages]
    chosen = [stage.chosen for stage in stages]
    choices = [chosen, lines]
    for size in sorted({formula.program.size for stage in stages for formula in stage.front})[
        :: 1 + len(stages) // 2
    ]:
        fitting = [
            [f for f in stage.front if f.program.size <= size] or stage.front[:1]
            for stage in stages
        ]
        choices.append([min(group, key=lambda formula: formula.length) for group in fitting])
    front = {tuple(map(id, choice)): entry(choice, choice == lines) for choice in choices}
    return learned_from(list(front.values()), front[tuple(map(id, chosen))], stages)


def learned_from(front: list[Entry], chosen: Entry, stages: Sequence[Found]) -> Learned:
    reasons = [stage.stop_reason for stage in stages] or ["target"]
    return Learned(
        sorted(front, key=lambda entry: entry.model.size),
        chosen,
        next((stage.history for stage in reversed(stages) if stage.history), []),
        sum(stage.evaluations for stage in stages),
        sum(stage.seconds for stage in stages),
        next((reason for reason in ("interrupted", "seconds") if reason in reasons), reasons[-1]),
        stages[0].loss if stages else "classes",
    )
