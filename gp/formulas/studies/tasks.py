"""The steps that depend on whether the user gave a form. The job and the estimators share them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from gp.formulas.forms import Form, form_inputs, learn_form
from gp.formulas.learning.learner import learn
from gp.formulas.models.encoding import Input, choose_inputs
from gp.formulas.rows.training import Effort, Learned, Training
from gp.programs.program import Primitive
from gp.runs.host import Host
from gp.tables import Table
from sexpr.values.data import Value


class Task(NamedTuple):
    """To search for a formula among the functions, or else to fit the form."""

    functions: Sequence[Primitive]
    definitions: Sequence[Value]
    form: Form | None
    start: Mapping[str, float]

    @property
    def function_names(self) -> list[str]:
        return [function.name.name for function in self.functions]

    def inputs(
        self, table: Table, offered: Collection[str], notice: Callable[[str], None]
    ) -> list[Input]:
        """With a form, only the columns that it names, and those `offered` that its holes may use."""
        form, names = self.form, self.function_names
        if form is None:
            return choose_inputs(table, offered, names, notice)
        named = form_inputs(form, table, names, notice)
        open_to_holes = {column for hole in form.holes for column in hole.columns}
        open_to_holes -= {entry.column for entry in named}
        others = [column for column in offered if column in open_to_holes]
        taken = {*names, *form.functions, *[entry.variable.name for entry in named]}
        return named + choose_inputs(table, others, taken, notice)

    def learn(self, training: Training, effort: Effort, host: Host) -> Learned:
        if self.form is None:
            return learn(training, self.functions, self.definitions, effort, host)
        return learn_form(
            training, self.form, self.start, self.functions, self.definitions, effort, host
        )
