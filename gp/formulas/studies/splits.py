"""Which rows are kept for testing, and how to tell the user so.

A test row should be as new to the formula as the rows that it will be used on. So replicates and
groups stay on one side, and a table in date order is tested on its future.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gp.fitness.rows import Data, Floats
from gp.formulas.models.encoding import Input
from gp.formulas.rows.gaps import FEWEST_ROWS, Mask
from gp.formulas.studies import holding
from gp.formulas.studies.holding import Numbering
from gp.formulas.studies.options import Options
from gp.tables import Table, TableError
from gp.tables.messages import counted, listed, quoted

FEWEST_TO_TEST = 10  # with fewer rows, all are needed for training, unless the user says otherwise
TEST_SHARE = 0.25

Rule = Literal["none", "random", "inputs", "replicates", "groups", "latest", "last", "file"]


class Split(NamedTuple):
    rule: Rule
    description: str  # a sentence
    column: str | None = None  # of the groups or the dates


class Division(NamedTuple):
    split: Split
    held: Mask
    groups: Numbering | None = None
    in_order: bool = False
    backward: bool = False  # the table's first row is its latest


class _Clock(NamedTuple):
    column: str
    days: Floats  # an empty cell has the date of the row before it
    backward: bool


class _Need(NamedTuple):
    """Rows of which training must have one, or the model would answer for what it never saw."""

    name: str
    rows: Mask


_NONE = Split("none", "No rows were held out for testing.")


def direction(days: Floats) -> int:
    """1 if the dates only run forward, -1 if they only run backward, and otherwise 0."""
    steps = np.diff(days)
    return int((steps > 0).any()) - int((steps < 0).any())


def _clock(table: Table, target: str) -> _Clock | None:
    """The first column of dates that runs one way. Ignoring it doesn't make neighbours unlike."""
    for column in table.names:
        if column == target or table.kind(column) != "date":
            continue
        try:
            days = table.numbers(column)
        except TableError:  # a stray word is no error in a column that isn't used
            continue
        known = ~np.isnan(days)
        if (way := direction(days[known])) and 2 * known.sum() >= len(days):
            return _Clock(column, days[known][np.maximum(known.cumsum() - 1, 0)], way < 0)
    return None


@dataclass
class Splitter:
    """`table` and `data` have the same rows. A form has a constant for each value of the `sites`."""

    table: Table
    data: Data
    inputs: list[Input]
    classes: list[str]
    sites: list[str]
    options: Options
    seed: int
    notice: Callable[[str], None]

    def division(self, first_format: int | None) -> Division:
        """`first_format` is that of the checkpoint, if the fit has one."""
        options = self.options
        chooses = options.test or options.test_last or options.test_random or options.group
        if first_format == 1 and not chooses and options.form is None:
            return self._as_in_format_1()
        if options.group is not None:
            column = self.table.find(options.group)
            if column not in self.sites:
                return self._by_groups(column)
            self.notice(f"the form has a constant for each {column}, so none is held out whole")
        clock = _clock(self.table, self.table.find(options.target))
        if options.test_last:
            return self._last(clock)
        if clock and not options.test_random:
            return self._latest(clock)
        return self._by_inputs()

    @property
    def count(self) -> int:
        return len(self.data.targets)

    @cached_property
    def share(self) -> float:
        options = self.options
        if options.test is not None:
            return 0.0
        if options.test_share is not None:
            return options.test_share
        if self.count < FEWEST_TO_TEST and not (options.test_last or options.group):
            self.notice(f"with only {self.count} rows, all of them are used for training")
            return 0.0
        return TEST_SHARE

    @cached_property
    def settings(self) -> Numbering:
        return holding.same_inputs(self.data.inputs)

    @cached_property
    def site_numbers(self) -> Numbering:
        columns = [holding.numbered(np.array(self.table.labels(site))) for site in self.sites]
        return holding.same_inputs(np.array(columns, float).reshape(len(columns), self.count))

    @property
    def strata(self) -> Numbering:
        return self.data.targets.astype(np.intp) if self.classes else self.site_numbers

    @property
    def within(self) -> str:
        return f" within each {' and '.join(self.sites)}" if self.sites else ""

    @cached_property
    def needs(self) -> list[_Need]:
        needs = []
        for entry, values in zip(self.inputs, self.data.inputs, strict=True):
            if entry.category is not None:
                needs.append(_Need(f"{entry.column} {quoted(entry.category)}", values == 1))
                # Of two categories, the first has no variable.
                others = [label for label in entry.categories or () if label != entry.category]
                if len(others) == 1:
                    needs.append(_Need(f"{entry.column} {quoted(others[0])}", values == 0))
        for number, label in enumerate(self.classes):
            needs.append(_Need(f"class {quoted(label)}", self.data.targets == number))
        return [need for need in needs if need.rows.any()]

    def _at_random(self, units: Numbering, strata: Numbering) -> Mask:
        needs = [need.rows for need in self.needs]
        return holding.at_random(units, strata, needs, self.share, self.seed)

    def _as_in_format_1(self) -> Division:
        held = holding.as_in_format_1(
            self.data.targets if self.classes else None,
            self.count,
            [need.rows for need in self.needs],
            self.share,
            self.seed,
        )
        split = Split("random", "The test rows were drawn at random, as the checkpoint's were.")
        return Division(split if held.any() else _NONE, held)

    def _by_inputs(self) -> Division:
        distinct = int(self.settings.max()) + 1
        if not round(self.share * self.count):
            return Division(_NONE, np.zeros(self.count, bool))
        is_replicated = self.count >= 2 * distinct
        if is_replicated and distinct < FEWEST_TO_TEST:
            return self._by_replicates(distinct)
        held = self._at_random(self.settings, self.strata)
        if not held.any():
            return self._by_replicates(distinct) if is_replicated else Division(_NONE, held)
        drawn = f"The test rows were drawn at random{self.within}"
        if distinct == self.count:
            return Division(Split("random", f"{drawn}."), held)
        self._tell_of_large(self.settings, held, "have the same inputs")
        kept = f"{drawn}, with rows that have the same inputs kept together."
        return Division(Split("inputs", kept), held)

    def _by_replicates(self, distinct: int) -> Division:
        """With four doses, to hold one out would cost the formula a quarter of what it can know."""
        strata = self.strata if self.classes else self.settings
        needs = [need.rows for need in self.needs]
        if distinct < FEWEST_TO_TEST:
            needs += [self.settings == setting for setting in range(distinct)]
        held = holding.at_random(np.arange(self.count), strata, needs, self.share, self.seed)
        if not held.any():
            return Division(_NONE, held)
        self.notice(
            f"the inputs have only {counted(distinct, 'different setting')}, and training needs "
            "them all, so the test score says nothing about other settings"
        )
        description = "The test rows are replicates of training rows, drawn at random."
        return Division(Split("replicates", description), held)

    def _tell_of_large(self, units: Numbering, held: Mask, alike: str) -> None:
        largest = units == np.bincount(units).argmax()
        if 2 * largest.sum() > self.count and not held[largest].any():
            self.notice(
                f"{largest.sum():,} of the {self.count:,} rows {alike}, "
                "so the test rows come from the others"
            )

    def _by_groups(self, column: str) -> Division:
        labels = np.array(self.table.labels(column))
        groups = holding.numbered(labels)
        count, where = int(groups.max()) + 1, self.table.source
        if count == 1:
            raise TableError(f"{where}: the column {column} has one value, so it makes no groups")
        if empty := int((labels == "").sum()):
            self.notice(f"the {counted(empty, 'row')} with no {column} count as one group")
        if not self.share:
            return Division(_NONE, np.zeros(self.count, bool), groups)
        held = self._at_random(groups, self.strata)
        if not held.any():
            raise TableError(
                f"{where}: no {column} can be held out: training needs about half of the rows, "
                f"and each class and category; leave out any column that only names the {column}, "
                f"or give a {self.options.spelt('test_share')} of 0"
            )
        self._tell_of_large(groups, held, f"have the same {column}")
        names = [quoted(label) for label in dict.fromkeys(labels[held].tolist())]
        description = f"The test rows are {len(names):,} of the {count:,} groups by {column}"
        split = Split("groups", f"{description}: {listed(names, 4)}.", column)
        return Division(split, held, groups)

    def _last(self, clock: _Clock | None) -> Division:
        if clock and clock.backward:
            self.notice(f"the column {clock.column} runs backward, so the last rows are the oldest")
        held = self._from_the_end(np.arange(self.count), clock)
        split = Split("last", f"The test rows are the table's last{self.within}.")
        return Division(split if held.any() else _NONE, held, in_order=True)

    def _latest(self, clock: _Clock) -> Division:
        order = np.arange(self.count)[:: -1 if clock.backward else 1]
        held, split = self._from_the_end(order, clock), _NONE
        if held.any():
            self.notice(
                f"the rows are in order of {clock.column}, so the latest are the test rows; "
                f"{self.options.spelt('test_random')} draws them at random instead"
            )
            description = f"The test rows are the latest by {clock.column}{self.within}."
            split = Split("latest", description, clock.column)
        return Division(split, held, in_order=True, backward=clock.backward)

    def _from_the_end(self, order: Numbering, clock: _Clock | None) -> Mask:
        """`order` lists the rows from the earliest on."""
        held = np.zeros(self.count, bool)
        ties = [clock.days, self.settings] if clock else [self.settings]
        for site in np.unique(self.site_numbers):
            rows = order[self.site_numbers[order] == site]
            fewest = 1 if self.sites else FEWEST_ROWS
            held[rows] = holding.from_the_end([tie[rows] for tie in ties], self.share, fewest)
        for need in self.needs:
            if held[need.rows].all():
                rows = order[need.rows[order]]
                early = rows[: max(1, round((1 - self.share) * len(rows)))]
                held[early] = False
                self.notice(
                    f"the {need.name} comes only in the last rows, "
                    f"so training gets its first {counted(len(early), 'row')}"
                )
        if repeats := int(np.isin(self.settings[held], self.settings[~held]).sum()):
            self.notice(f"training has the same inputs as {counted(repeats, 'test row')}")
        return held
