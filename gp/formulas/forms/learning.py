"""From a form and training rows to a front: the fitted form, and the straight line beside it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gp.fitness.rows import Data
from gp.formulas.fitting import ONE_THREAD
from gp.formulas.forms.fitting import fit_template
from gp.formulas.forms.form import Form, mistake
from gp.formulas.forms.search import Work
from gp.formulas.forms.templates import form_template, program_of
from gp.formulas.gaps import FEWEST_ROWS, having
from gp.formulas.learning import learn
from gp.formulas.models import Model, environment_with
from gp.formulas.training import Effort, Entry, Learned, Training
from gp.native.ledger import clock
from gp.programs.program import Primitive
from gp.runs.host import Host
from sexpr.values.data import Value
from sexpr.values.errors import SchemeError


def _loss_for(training: Training, wanted: str) -> str:
    if not training.error_bars:
        return wanted
    if wanted == "relative":
        raise SchemeError("fit", "error bars give each row's noise, so the loss can't be relative")
    return "mse" if wanted == "auto" else wanted


def _complete(training: Training, positions: Sequence[int]) -> Training:
    """Without the rows that have no weight, or a gap in one of these inputs."""
    rows = having(training.data, positions) & (training.data.weights > 0)
    if (count := int(rows.sum())) < FEWEST_ROWS:
        wanted = f"{FEWEST_ROWS} rows that have all the form's columns"
        raise SchemeError("fit", f"a fit needs at least {wanted}, and there are {count}")
    return replace(
        training,
        data=training.data if rows.all() else training.data.take(rows),
        gappy=training.gappy.difference(positions),
        groups=None if training.groups is None else training.groups[rows],
    )


def learn_form(
    training: Training,
    form: Form,
    starts: Mapping[str, float],
    functions: Sequence[Primitive],
    definitions: Sequence[Value],
    effort: Effort,
    host: Host,
) -> Learned:
    """`host.seed` must be set. Of `effort`, only `seconds` and `loss` bear on the form."""
    assert host.seed is not None
    if training.classes:
        raise SchemeError("fit", f"a form gives numbers, but {training.target} holds classes")
    if form.holes:
        raise mistake(form.text, form.holes[0].offset, "a form with ? can't be fitted")
    began, loss = clock(), _loss_for(training, effort.loss)
    read = {*form.columns, *form.groups}
    positions = [at for at, entry in enumerate(training.inputs) if entry.column in read]
    inputs = [training.inputs[at] for at in positions]
    training = _complete(training, positions)
    data = Data(training.data.inputs[positions], training.data.targets, training.data.weights)
    if training.error_bars and loss == "mae":  # an absolute error counts in bars, not their squares
        data = data._replace(weights=np.sqrt(data.weights))
    random = np.random.default_rng(host.seed % (1 << 64))
    work = Work(random, began + (effort.seconds or math.inf), host.interrupted)
    with ONE_THREAD:
        template, environment = form_template(form, inputs), environment_with(definitions)
        fitted = fit_template(template, inputs, data, environment, loss, starts, work)
    host.interrupted = work.interrupted
    if fitted.misfit == math.inf:
        advice = "look for a division by zero, or a root, power or logarithm of a negative number"
        raise SchemeError("fit", f"found no constants that give every row a value; {advice}")
    model = Model(training.target, training.inputs, program_of(fitted.template), definitions)
    chosen = Entry(model, None, False, template=fitted.template)
    plain = replace(effort, loss=fitted.loss, searches=False, max_size=None)
    others = learn(training, functions, definitions, plain, host).front
    line = next(entry for entry in others if entry.is_line)._replace(validation=None)
    reason = "interrupted" if host.interrupted else "seconds" if work.late else "converged"
    front = sorted([chosen, line], key=lambda entry: entry.model.size)
    return Learned(front, chosen, [], work.evaluations, clock() - began, reason, fitted.loss)
