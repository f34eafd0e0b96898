"""Genetic programming on s-expressions. This package prints nothing."""

from typing import TYPE_CHECKING, Any

from gp.engine.tree import Tree
from gp.python.experiments import experiment, experiment_with, explain, parse, score
from gp.python.exports import export_program
from gp.python.fitness import (
    case_errors,
    cases,
    classification,
    competition,
    minimize,
    objectives,
    regression,
    truth_table,
)
from gp.python.primitives import (
    constant,
    function,
    let,
    random,
    random_constant,
    random_int,
    random_real,
    self,
    variable,
)
from gp.python.runs import Result, compare_runs, pareto_front, run, run_many
from gp.python.synthesis import Solution, synthesize
from gp.runs.host import Observer
from gp.scheme import Interpreter

if TYPE_CHECKING:
    from gp.python.estimators import SymbolicClassifier, SymbolicRegressor  # noqa: F401

__all__ = [
    "Interpreter", "Observer", "Result", "Solution", "Tree", "case_errors", "cases",
    "classification", "compare_runs", "competition", "constant", "experiment", "experiment_with",
    "explain", "export_program", "function", "let", "minimize", "objectives", "pareto_front", "parse",
    "random", "random_constant", "random_int", "random_real", "regression", "run", "run_many",
    "score", "self", "synthesize", "truth_table", "variable",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in ("SymbolicRegressor", "SymbolicClassifier"):
        raise AttributeError(f"module 'gp' has no attribute {name!r}")
    try:
        from gp.python import estimators
    except ModuleNotFoundError as missing:
        raise ImportError(f'{name} needs scikit-learn: install the "sklearn" extra') from missing
    return getattr(estimators, name)
