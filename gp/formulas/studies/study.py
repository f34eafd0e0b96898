"""A table made ready to fit: its target, its inputs, and its training and test rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gp.fitness.rows import Data, Floats
from gp.formulas.forms import Form
from gp.formulas.models.encoding import Input, encode
from gp.formulas.models.model import Model
from gp.formulas.models.ranges import with_ranges
from gp.formulas.rows.gaps import FEWEST_ROWS, Columns, Mask, gappy_columns, having
from gp.formulas.rows.training import Training
from gp.formulas.studies.options import Options
from gp.formulas.studies.second_table import Layout, rows_to_test
from gp.formulas.studies.splits import Split, Splitter
from gp.formulas.studies.targets import class_weights_of, refuse_any, targets_of, weights_of
from gp.formulas.studies.tasks import Task
from gp.runs.host import Host
from gp.tables import Table, TableError

MOST_INPUTS = 1000
MOST_NOTICES = 8  # of gaps, for a column each; more columns share one


@dataclass
class Study:
    """The training and test rows share out all that have a target. Their inputs may have gaps."""

    training: Training
    test: Data
    classes: list[str]  # training's, and then any that only a test table has; empty for regression
    split: Split
    held_out: NDArray[np.intp]  # the test rows' positions in their table
    left_out: int  # rows with no target or no weight

    @property
    def target(self) -> str:
        return self.training.target

    @property
    def inputs(self) -> list[Input]:
        return self.training.inputs

    @property
    def train(self) -> Data:
        return self.training.data

    def gaps_in(self, *models: Model) -> list[int]:
        """The positions of those of the models' inputs that some row lacks."""
        read = {entry.variable for model in models for entry in model.inputs}
        return [at for at in sorted(self.training.gappy) if self.inputs[at].variable in read]

    def rows_having(self, part: Data, *models: Model) -> Mask:
        """Those of `train` or `test` that have all the models' inputs."""
        return having(part, self.gaps_in(*models))

    def data_for(self, model: Model, part: Data, *others: Model) -> Data:
        """The model's own inputs, in the rows of `part` that it and the `others` can predict."""
        positions = {entry.variable: position for position, entry in enumerate(self.inputs)}
        own = part._replace(inputs=part.inputs[[positions[name] for name in model.variables]])
        rows = self.rows_having(part, model, *others)
        return own if rows.all() else own.take(rows)


def _empty_cells(table: Table, rows: NDArray[np.intp]) -> str:
    lines = [str(table.line(row)) for row in rows[:5].tolist()]
    if len(rows) == 1:
        return f"1 row with an empty cell (line {lines[0]})"
    more = ", ..." if len(rows) > len(lines) else ""
    return f"{len(rows):,} rows with empty cells (lines {', '.join(lines)}{more})"


def _tell_of_gaps(
    table: Table,
    inputs: list[Input],
    data: Data,
    kept: NDArray[np.intp],
    notice: Callable[[str], None],
) -> None:
    empty = {
        entry.column: kept[np.isnan(values)]
        for entry, values in zip(inputs, data.inputs, strict=True)
        if np.isnan(values).any()
    }
    if len(empty) > MOST_NOTICES:
        notice(
            f"the columns {', '.join(empty)} have empty cells; "
            "each costs rows only if the formula uses it"
        )
    else:
        for column, rows in empty.items():
            notice(
                f"the column {column} has {_empty_cells(table, rows)}; "
                "it costs rows only if the formula uses it"
            )


def _roles(table: Table, options: Options) -> dict[str, str]:
    """The columns that are not inputs as they serve as something else, by their options' names."""
    roles: dict[str, str] = {}
    for role in ("target", "weights", "errors", "group"):
        if (name := getattr(options, role)) is None:
            continue
        column = table.find(name)
        for other, taken in roles.items():
            # Weighting by the target itself is a usual way to stress large values.
            if taken == column and role != "weights":
                both = f"{options.spelt(other)} and {options.spelt(role)}"
                raise TableError(f"{table.source}: {both} can't be the same column, {column}")
        roles[role] = column
    return roles


def _ignored(table: Table, names: Sequence[str]) -> list[str]:
    """Each name is a column, or several with commas between."""
    parts = [part for name in names for part in ([name] if table.named(name) else name.split(","))]
    return [table.find(part) for part in parts]


def _check_kind(table: Table, target: str, classes: list[str], options: Options) -> None:
    """Some options are for numbers only, and one is for classes."""
    spelt, where = options.spelt, f"{table.source}: the target {target}"
    if not classes and options.class_weights is not None:
        raise TableError(
            f"{where} holds numbers, so {spelt('class_weights')} needs {spelt('classify')}"
        )
    wishes = {
        spelt("errors"): options.errors is not None,
        spelt("form"): options.form is not None,
        "a relative loss": options.loss == "relative",
    }
    for wish, is_made in wishes.items():
        if classes and is_made:
            raise TableError(f"{where} holds classes, and {wish} is for numbers")


def _check_form(
    table: Table, form: Form, ignored: list[str], group: str | None, options: Options
) -> None:
    listed = [column for hole in form.holes if not hole.is_bare for column in hole.columns]
    for column in [*form.columns, *form.groups, *listed]:
        if column in ignored or (column == group and column not in form.groups):
            option = options.spelt("ignore" if column in ignored else "group")
            raise TableError(
                f"{table.source}: the form uses the column {column}, which {option} leaves out"
            )


def _usable_rows(
    table: Table,
    targets: Floats,
    weights: Floats,
    target: str,
    weighting: str | None,
    notice: Callable[[str], None],
) -> NDArray[np.intp]:
    for column, values in ((target, targets), (weighting, weights)):
        if len(rows := np.flatnonzero(np.isnan(values))):
            notice(
                f"left out {_empty_cells(table, rows)} in the column {column}, of {len(table):,}"
            )
    kept, where = np.flatnonzero(~np.isnan(targets) & (weights > 0)), table.source
    if len(kept) < FEWEST_ROWS:
        wanted = f"{FEWEST_ROWS} complete rows{' with a weight above 0' if weighting else ''}"
        raise TableError(f"{where}: a fit needs at least {wanted}, and there are {len(kept)}")
    if targets[kept].min() == targets[kept].max():
        value = table.labels(target)[kept[0]]
        span = f"lines {table.line(kept[0])} to {table.line(kept[-1])}"
        raise TableError(
            f"{where}: the target {target} is constant, {value} on {span}: there is nothing to fit"
        )
    return kept


def _check_inputs(table: Table, inputs: list[Input], target: str, options: Options) -> None:
    if len(inputs) > MOST_INPUTS:
        excess = f"{len(inputs):,} inputs, and a fit takes at most {MOST_INPUTS:,}"
        raise TableError(
            f"{table.source}: there are {excess}; leave some out with {options.spelt('ignore')}"
        )
    if not inputs:
        raise TableError(f"{table.source}: no column is left to predict {target} from")


def prepare(table: Table, options: Options, task: Task, host: Host) -> Study:
    """`host.seed` must be set."""
    assert host.seed is not None
    roles, notice = _roles(table, options), host.notice
    target, weighting = roles["target"], roles.get("weights", roles.get("errors"))
    ignored = _ignored(table, options.ignore)
    if task.form is not None:
        _check_form(table, task.form, ignored, roles.get("group"), options)
    targets, classes = targets_of(table, target, options.classify)
    _check_kind(table, target, classes, options)
    weights = weights_of(table, weighting, "errors" in roles)
    kept = _usable_rows(table, targets, weights, target, weighting, notice)
    # A category that is only in rows that were left out is one that training never saw.
    usable = table if len(kept) == len(table) else table.take(kept)
    if options.loss == "relative":
        refuse_any(usable, targets[kept] == 0, f"{target} is 0, so no error can be relative to it")

    skipped = {*roles.values(), *ignored}
    columns = [name for name in table.names if name not in skipped]
    inputs = task.inputs(usable, columns, notice)
    _check_inputs(table, inputs, target, options)
    data = Data(encode(usable, inputs), targets[kept], weights[kept])
    _tell_of_gaps(table, inputs, data, kept, notice)
    if (~np.isnan(data.inputs)).sum(axis=1).max() < FEWEST_ROWS:
        wanted = f"at least {FEWEST_ROWS} complete rows"
        raise TableError(f"{table.source}: a fit needs {wanted}, and no column has as many")

    sites = task.form.groups if task.form else []
    splitter = Splitter(usable, data, inputs, classes, sites, options, host.seed, notice)
    division = splitter.division(host.checkpoint.first_format if host.checkpoint else None)
    rows = np.flatnonzero(~division.held)[:: -1 if division.backward else 1]
    train, test = data.take(rows), data.take(division.held)
    split, held_out, new_classes = division.split, kept[division.held], list[str]()
    if options.test is not None:
        layout = Layout(table, inputs, target, classes, weighting, "errors" in roles)
        test, held_out, source, new_classes = rows_to_test(options.test, layout, train, notice)
        split = Split("file", f"The test rows are those of {source}.")

    gappy: Columns = gappy_columns(data.inputs) | gappy_columns(test.inputs)
    wanted_weights = options.class_weights
    training = Training(
        train,
        with_ranges(inputs, train.inputs),
        target,
        classes,
        gappy,
        groups=None if division.groups is None else division.groups[rows],
        in_order=division.in_order,
        error_bars="errors" in roles,
        class_weights=class_weights_of(wanted_weights, classes, train) if wanted_weights else (),
    )
    left_out = int((np.isnan(targets) | np.isnan(weights)).sum())
    return Study(training, test, [*classes, *new_classes], split, held_out, left_out)
