"""Programs from examples, in Python. The search is imported on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gp.breeding.settings import make_termination
from gp.programs.program import Primitive
from gp.programs.types import ANY
from gp.python.annotations import as_annotated
from gp.python.primitives import function
from gp.python.runs import make_host
from gp.scheme import Interpreter
from sexpr.builtins.exchange import Procedure, to_python, to_scheme
from sexpr.files import write_atomically
from sexpr.values.data import Symbol
from sexpr.values.errors import SchemeError

if TYPE_CHECKING:
    from gp.synthesis import solutions


class Solution:
    """Call it with an example's arguments. If it isn't `solved`, it is the closest program found."""

    def __init__(self, found: solutions.Solution) -> None:
        fields = found.as_json()
        self.solved: bool = found.solved
        self.program: str = fields["program"]
        self.size = found.size
        self.source = found.source()
        self.examples, self.right = found.examples, found.right
        self.unseen, self.unseen_right = len(found.unseen), found.unseen_right
        self.wrong = [
            (tuple(map(to_python, example.arguments)), to_python(example.result))
            for example, _ in found.mistakes
        ]
        self.seed, self.evaluations, self.seconds = found.seed, found.evaluations, found.seconds
        self._verdict = found.verdict()
        self._lent = {name.name: to_python(value) for name, value in found.file.lent.items()}

    @cached_property
    def _procedure(self) -> Procedure:
        from gp.synthesis.solutions import loaded
        from gp.synthesis.writing.files import Text

        lent = {Symbol(name): to_scheme(value) for name, value in self._lent.items()}
        scheme = Interpreter()
        return Procedure(scheme.do(lambda: loaded(Text(self.source, lent))), scheme.context)

    def __call__(self, *arguments: Any) -> Any:
        return self._procedure(*arguments)

    def save(self, path: str | os.PathLike[str]) -> None:
        from gp.synthesis.solutions import sealed

        write_atomically(Path(path), sealed(self.source).encode())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_procedure"}

    def __repr__(self) -> str:
        return (
            f"<{'solution' if self.solved else 'closest program'}: {self.program}; {self._verdict}>"
        )


def _typed(item: Primitive | Callable[..., Any]) -> Primitive:
    primitive = as_annotated(item if isinstance(item, Primitive) else function(item))
    if primitive.kind == "call" and ANY in (primitive.result, *primitive.operands):
        advice = "annotate it, or give gp.function(f, [int], int)"
        raise SchemeError("synthesize", f"{primitive.name} needs types: {advice}")
    return primitive


def synthesize(
    examples: Any,
    *,
    seconds: float | None = None,
    generations: int | None = None,
    add: Iterable[Primitive | Callable[..., Any]] = (),
    without: str | Iterable[str] = (),
    target: str | None = None,
    islands: int | None = None,
    **options: Any,
) -> Solution:
    """`examples` is a file's path, a table, or pairs of arguments and a result.

    The other options are `seed`, `workers`, `cluster`, `checkpoint` and `observer`.
    """
    from gp.synthesis import job, reading

    limits = {"seconds": seconds, "generations": generations}
    make_termination({name: limit for name, limit in limits.items() if limit is not None})
    removed = [without] if isinstance(without, str) else list(without)
    chosen = job.Options(seconds, generations, own=list(map(_typed, add)), without=removed)
    chosen = chosen if islands is None else chosen._replace(islands=islands)
    with closing(make_host(**options)) as host:
        found = Interpreter().do(
            lambda: job.synthesize(reading.from_python(examples, target), chosen, host)
        )
    if not found.solved:
        host.notice(found.failure())
    return Solution(found)
