"""What a fit is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.engine.strategy import Row
from gp.fitness.rows import Data
from gp.formulas.models.encoding import Input
from gp.formulas.models.model import Model
from gp.formulas.rows.gaps import Columns
from sexpr.values.data import Value

LOSSES = ("auto", "mse", "mae", "relative")


@dataclass(frozen=True)
class Training:
    """The training rows, in the table's order. An input is NaN where its cell is empty."""

    data: Data
    inputs: list[Input]
    target: str
    classes: Sequence[str] = ()  # if there are any, the targets are positions among them
    gappy: Columns = frozenset()  # inputs that have gaps in the test rows
    groups: NDArray[np.intp] | None = None  # rows with one number are validated on together
    in_order: bool = False  # the last rows are the ones to validate on
    error_bars: bool = False  # each weight is one over the square of the row's error bar
    class_weights: Sequence[float] = ()  # how much more each class's rows count


@dataclass(frozen=True)
class Effort:
    seconds: float | None = 30.0
    generations: int | None = None
    population: int = 480
    islands: int = 4
    loss: str = "auto"
    max_size: int | None = None  # of a formula, in nodes
    searches: bool = True  # or else there are only the straight line and a constant


class Constant(NamedTuple):
    name: str
    value: float
    error: float | None  # its standard error, unless the data can't tell


class Template(NamedTuple):
    """A program with numbered constants. One number may stand in several places."""

    program: Value  # see `gp.formulas.forms.templates.placeholder`
    names: tuple[str, ...]
    values: tuple[float, ...]  # NaN for one that is not known yet
    groups: tuple[str | None, ...]  # the column, for one that stands for a value for each group
    searched: bool = False  # some of its shape was chosen to suit the data


class Entry(NamedTuple):
    model: Model
    validation: float | None  # R² on the validation rows of a regression, if there were any
    is_line: bool
    length: float = 0.0  # its description length, by which the front's formulas are compared
    template: Template | None = None  # if it is the user's form
    is_shrunk: bool = False  # it is a line, whose slopes were pulled toward zero


@dataclass
class Learned:
    front: list[Entry]  # smallest first; one is the straight line
    chosen: Entry
    history: list[Row]
    evaluations: int
    seconds: float
    stop_reason: str
    loss: str = "mse"  # what "auto" came to, or "classes"
