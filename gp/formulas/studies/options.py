"""What a user may ask of a fit of a table, and which of those wishes contradict each other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gp.formulas.rows.training import Effort
from gp.tables import Table
from sexpr.values.data import Value
from sexpr.values.errors import SchemeError

ClassWeights = Literal["balanced"] | Mapping[str, float]
# It is called once the inputs are known, with the columns whose cells must keep their spelling.
TableReader = Callable[[Collection[str]], Table]

_EXCLUSIVE = [
    ("test", "test_share", "the test table has all the test rows"),
    ("test", "test_last", "the test table has all the test rows"),
    ("test", "test_random", "the test table has all the test rows"),
    ("test_last", "test_random", "each chooses the test rows in its own way"),
    ("test_last", "group", "each chooses the test rows in its own way"),
    ("errors", "weights", "error bars set the weights"),
    ("errors", "classify", "classes have no error bars"),
    ("form", "classify", "a form gives a number"),
]


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """The flags of `evoscheme fit`. A column is named in any way that `Table.find` takes."""

    target: str
    ignore: Sequence[str] = ()
    weights: str | None = None
    errors: str | None = None
    classify: bool = False
    class_weights: ClassWeights | None = None
    test: TableReader | None = None
    test_share: float | None = None
    test_last: bool = False
    test_random: bool = False
    group: str | None = None
    functions: Sequence[str] | None = None
    definitions: Sequence[Value] = ()
    form: str | None = None
    start: Mapping[str, float] = field(default_factory=dict)
    loss: str = Effort.loss
    max_size: int | None = None
    seconds: float | None = None
    generations: int | None = None
    islands: int = Effort.islands
    seed: int | None = None  # unless the host has one
    pick: int | Literal["line"] | None = None
    spelt: Callable[[str], str] = as_flag  # an option's name as the user writes it, for messages

    def _has(self, name: str) -> bool:
        return getattr(self, name) is not None and getattr(self, name) is not False

    def check(self) -> None:
        spelt = self.spelt
        for first, second, reason in _EXCLUSIVE:
            if self._has(first) and self._has(second):
                raise SchemeError("", f"give {spelt(first)} or {spelt(second)}, not both: {reason}")
        if self.test_last and self.test_share == 0:
            raise SchemeError("", f"{spelt('test_last')} needs a {spelt('test_share')} above 0")
        if self.errors is not None and self.loss == "relative":
            raise SchemeError(
                "", f"{spelt('errors')} gives each row's noise, so the loss can't be relative"
            )
        if self.start and self.form is None:
            raise SchemeError("", f"{spelt('start')} is for the constants of a {spelt('form')}")

    def effort(self) -> Effort:
        unlimited = self.seconds is None and self.generations is None
        return Effort(
            seconds=Effort.seconds if unlimited else self.seconds,
            generations=self.generations,
            population=Effort.population // Effort.islands * self.islands,
            islands=self.islands,
            loss=self.loss,
            max_size=self.max_size,
        )
