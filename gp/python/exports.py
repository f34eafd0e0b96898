"""`gp.export_program`. The translators are imported on first use."""

from __future__ import annotations

from collections.abc import Iterable

from gp.engine.experiments import Experiment
from gp.engine.tree import Tree
from gp.python.experiments import parse
from gp.python.runs import Result
from sexpr.builtins.exchange import run_in


def export_program(
    program: Tree | Result | str,
    experiment: Experiment | str | None = None,
    language: str = "python",
    *,
    supply: str | Iterable[str] = (),
) -> str:
    """Text in "python", "c" or "scheme" that defines `program` and stands alone.

    A tree knows its experiment, so `export_program(tree, "c")` will do. A result stands for its best
    program. The caller defines the primitives that have effects, and those named in `supply`.
    """
    from gp.exports import export

    if isinstance(experiment, str):
        return export_program(program, None, experiment, supply=supply)
    given = program.best_program if isinstance(program, Result) else program
    tree = parse(experiment, str(given)) if experiment else given
    if not isinstance(tree, Tree):
        raise TypeError(f"expected a tree, a result, or text and its experiment, not {program!r}")
    names = [supply] if isinstance(supply, str) else list(supply)
    text: str = run_in(
        tree.experiment.context,
        lambda: export.export_program(tree.program, tree.experiment, language, names),
    )
    return text
