"""The types of primitives' operands and results."""

from __future__ import annotations

from typing import NamedTuple


class Type(NamedTuple):
    """Each ADF has its own copy of every type, which is all that keeps crossover within a branch."""

    name: str
    branch: str = ""  # the ADF whose body it belongs to

    def __str__(self) -> str:
        return f"{self.name} in {self.branch}" if self.branch else self.name

    @property
    def base(self) -> Type:
        return Type(self.name)

    def within(self, branch: str) -> Type:
        return Type(self.name, branch)


NUMBER, BOOLEAN = Type("number"), Type("boolean")
ANY = Type("_")  # the user has left it for us to choose
WITH_ADFS = Type("a program with ADFs")
