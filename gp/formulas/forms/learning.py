"""From a form and training rows to a front: the fitted form, and the straight line beside it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gp.formulas import tuning
from gp.formulas.forms.fitting import Fitted, fit_template
from gp.formulas.forms.form import Form
from gp.formulas.forms.holes import FramedFinisher, Holes
from gp.formulas.forms.search import Work
from gp.formulas.forms.templates import form_template, program_of
from gp.formulas.learning.fitting import ONE_THREAD, Vocabulary, fit_formula
from gp.formulas.learning.learner import heeding_error_bars, learn, learned_from, vocabulary_of
from gp.formulas.models.model import Model, environment_with
from gp.formulas.rows.gaps import FEWEST_ROWS, having
from gp.formulas.rows.training import Effort, Entry, Learned, Template, Training
from gp.native.ledger import clock
from gp.programs.program import Primitive
from gp.runs.host import Host
from sexpr.values.data import Symbol, Value, reachable
from sexpr.values.errors import SchemeError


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


class _Fits:
    """Fits of one form, or of its fillings."""

    def __init__(self, training: Training, definitions: Sequence[Value]) -> None:
        self.training = training
        self.definitions = definitions
        self.environment = environment_with(definitions)

    def fit(self, template: Template, loss: str, starts: Mapping[str, float], work: Work) -> Fitted:
        """On the rows that have its columns."""
        named = {part for part in reachable([template.program]) if type(part) is Symbol}
        positions = [
            position
            for position, entry in enumerate(self.training.inputs)
            if entry.variable in named or entry.column in template.groups
        ]
        data = _complete(self.training, positions).data
        inputs = [self.training.inputs[position] for position in positions]
        data = data._replace(inputs=data.inputs[positions])
        return fit_template(template, inputs, data, self.environment, loss, starts, work)

    def entry(
        self, template: Template, validation: float | None = None, length: float = 0.0
    ) -> Entry:
        training = self.training
        model = Model(training.target, training.inputs, program_of(template), self.definitions)
        return Entry(model, validation, False, length, template)


def _no_constants() -> SchemeError:
    advice = "look for a division by zero, or a root, power or logarithm of a negative number"
    return SchemeError("fit", f"found no constants that give every row a value; {advice}")


def _with_holes(
    fits: _Fits,
    holes: Holes,
    starts: Mapping[str, float],
    vocabulary: Vocabulary,
    effort: Effort,
    host: Host,
    work: Work,
) -> Learned:
    began = clock()
    first = replace(work, deadline=began + (effort.seconds or math.inf) * tuning.FORM_SHARE)

    def start_of(template: Template) -> Template | None:
        fitted = fits.fit(template, effort.loss, starts, first)
        return fitted.template if fitted.misfit < math.inf else None

    frame = holes.frame(fits.environment, start_of)
    host.interrupted = first.interrupted
    if not frame.starts:
        raise _no_constants()
    searching = replace(
        effort,
        seconds=effort.seconds and max(work.deadline - clock(), 0.01) * (1 - tuning.FORM_SHARE / 2),
        max_size=holes.largest_call(effort.max_size),
    )
    finisher = partial(FramedFinisher, frame)
    found = fit_formula(fits.training, vocabulary._replace(frame=frame), searching, host, finisher)
    last = replace(work, interrupted=host.interrupted)
    entries = {}
    for formula in found.front:
        if formula.is_line:
            model = Model(fits.training.target, holes.inputs, formula.datum, fits.definitions)
            entries[id(formula)] = Entry(
                model, formula.validation, True, math.inf, is_shrunk=formula.is_shrunk
            )
            continue
        template = holes.template(formula.datum)
        if formula is found.chosen:  # in full, and on all the rows
            fitted = fits.fit(template, found.loss, {}, last)
            template = fitted.template if fitted.misfit < math.inf else template
        entries[id(formula)] = fits.entry(template, formula.validation, formula.length)
    host.interrupted = last.interrupted
    learned = learned_from(list(entries.values()), entries[id(found.chosen)], [found])
    return replace(learned, seconds=max(learned.seconds, clock() - began))


def learn_form(
    training: Training,
    form: Form,
    starts: Mapping[str, float],
    functions: Sequence[Primitive],
    definitions: Sequence[Value],
    effort: Effort,
    host: Host,
) -> Learned:
    """`host.seed` must be set. Of `effort`, only `seconds` and `loss` bear on a form with no holes."""
    assert host.seed is not None
    if training.classes:
        raise SchemeError("fit", f"a form gives numbers, but {training.target} holds classes")
    began, read = clock(), {*form.columns, *form.groups}
    positions = [at for at, entry in enumerate(training.inputs) if entry.column in read]
    complete = _complete(training, positions)
    training, effort = heeding_error_bars(complete, effort)
    random = np.random.default_rng(host.seed % (1 << 64))
    work = Work(random, began + (effort.seconds or math.inf), host.interrupted)
    fits = _Fits(training, definitions)
    with ONE_THREAD, np.errstate(all="ignore"):
        if form.holes:
            holes, vocabulary = Holes(form, training.inputs), vocabulary_of(functions, definitions)
            return _with_holes(fits, holes, starts, vocabulary, effort, host, work)
        fitted = fits.fit(form_template(form, training.inputs), effort.loss, starts, work)
    host.interrupted = work.interrupted
    if fitted.misfit == math.inf:
        raise _no_constants()
    chosen = fits.entry(fitted.template)
    plain = replace(effort, loss=fitted.loss, searches=False, max_size=None)
    others = learn(complete, functions, definitions, plain, host).front
    line = next(entry for entry in others if entry.is_line)._replace(
        validation=None, length=math.inf
    )
    reason = "interrupted" if host.interrupted else "seconds" if work.late else "converged"
    front = sorted([chosen, line], key=lambda entry: entry.model.size)
    return Learned(front, chosen, [], work.evaluations, clock() - began, reason, fitted.loss)
