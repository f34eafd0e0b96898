"""scikit-learn estimators over the same search as `evoscheme fit`."""

from __future__ import annotations

import numbers
import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from gp.api import make_host
from gp.fitness.rows import Data
from gp.formulas import typesetting
from gp.formulas.encoding import Input, variable_names
from gp.formulas.fitting import Effort
from gp.formulas.learning import DEFAULT_FUNCTIONS, function_set, learn, quality
from gp.formulas.models import Model, parse_model
from gp.scheme import Interpreter
from sexpr.errors import SchemeError, Source
from sexpr.printer import write
from sexpr.reader import read, read_program

DEFAULT_GENERATIONS = 40


class _Symbolic(BaseEstimator):  # type: ignore[misc]
    """With neither `seconds` nor `generations`, the search runs 40 generations, so it repeats.

    `primitives` is Scheme text that defines any of the user's own `functions`. `n_jobs` and
    `cluster` (a Dask client or address) say where the islands run, which doesn't change the result.
    """

    def __init__(
        self,
        *,
        seconds: float | None = None,
        generations: int | None = None,
        functions: Any = DEFAULT_FUNCTIONS,
        primitives: str = "",
        loss: str = "mse",
        population: int = Effort.population,
        islands: int = Effort.islands,
        n_jobs: int | None = None,
        cluster: Any = None,
        checkpoint: Any = None,
        random_state: Any = None,
    ) -> None:
        self.seconds = seconds
        self.generations = generations
        self.functions = functions
        self.primitives = primitives
        self.loss = loss
        self.population = population
        self.islands = islands
        self.n_jobs = n_jobs
        self.cluster = cluster
        self.checkpoint = checkpoint
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        """A Dask client can't be copied, so clones share it."""
        cluster, self.cluster = self.cluster, None
        try:
            clone: Self = super().__sklearn_clone__()
        finally:
            self.cluster = cluster
        clone.cluster = cluster
        return clone

    def _weights(self, sample_weight: Any, count: int) -> Any:
        if sample_weight is None:
            return np.ones(count)
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
        if weights.shape != (count,) or (weights < 0).any():
            raise ValueError(f"sample_weight must be {count} numbers, none of them negative")
        if not weights.any():
            raise ValueError("sample_weight is all zero")
        return weights

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: list[str]) -> Self:
        if self.loss not in ("mse", "mae"):
            raise ValueError(f"loss must be 'mse' or 'mae', not {self.loss!r}")
        data = Data(
            np.ascontiguousarray(X.T), np.asarray(y, float), self._weights(sample_weight, len(X))
        )
        names = (
            self.functions.replace(",", " ").split()
            if isinstance(self.functions, str)
            else self.functions
        )
        columns = [
            str(c) for c in getattr(self, "feature_names_in_", [f"x{k}" for k in range(X.shape[1])])
        ]
        inputs = list(map(Input, variable_names(columns, names), columns))
        generations = (
            DEFAULT_GENERATIONS if self.seconds is self.generations is None else self.generations
        )
        effort = Effort(self.seconds, generations, self.population, self.islands, self.loss)
        seed = self.random_state
        seed = int(
            seed
            if isinstance(seed, numbers.Integral)
            else check_random_state(seed).randint(2**31 - 1)
        )
        jobs = self.n_jobs if self.n_jobs is None or self.n_jobs > 0 else os.cpu_count()

        def work() -> None:
            definitions = [
                datum for datum, _ in read_program(Source("primitives", self.primitives))
            ]
            host = make_host(seed, jobs, self.cluster, self.checkpoint)
            functions = function_set(names, definitions)
            learned = learn(data, inputs, "y", classes, functions, definitions, effort, host)
            self._texts = [entry.model.text() for entry in learned.front]
            self.front_ = [
                {
                    "size": entry.model.size,
                    "train_score": quality(entry.model, data, classes),
                    "program": write(entry.model.program),
                    "formula": typesetting.to_infix(entry.model),
                }
                for entry in learned.front
            ]
            self.evaluations_ = learned.evaluations
            self.pick(learned.front.index(learned.chosen))

        try:
            Interpreter().do(work)
        except SchemeError as error:
            raise ValueError(str(error)) from error
        return self

    def pick(self, position: int) -> Self:
        """Use `front_[position]` from now on."""
        entry = self.front_[position]
        self.model_ = self._texts[position]
        self.program_, self.formula_, self.size_ = entry["program"], entry["formula"], entry["size"]
        return self

    def _with_model(self, action: Any) -> Any:
        check_is_fitted(self)
        return Interpreter().do(lambda: action(parse_model(read(self.model_), None)))

    def _columns(self, X: Any) -> Any:
        check_is_fitted(self)
        return np.ascontiguousarray(validate_data(self, X, reset=False, dtype=np.float64).T)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a file for `evoscheme predict` and `export`."""
        self._with_model(lambda model: model.trimmed().save(path))

    def latex(self) -> str:
        return str(self._with_model(typesetting.to_latex))


class SymbolicRegressor(RegressorMixin, _Symbolic):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        return self._learn(X, y, sample_weight, [])

    def predict(self, X: Any) -> Any:
        columns = self._columns(X)
        return self._with_model(lambda model: model.predict(columns))

    def sympy(self, protected: bool = True) -> Any:
        """With `protected`, a division that could be by zero is a Piecewise, as the model has it."""
        from gp.formulas.symbolic import to_sympy

        return self._with_model(lambda model: to_sympy(model, protected))


class SymbolicClassifier(ClassifierMixin, _Symbolic):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, numbered = np.unique(y, return_inverse=True)
        return self._learn(X, numbered, sample_weight, [str(label) for label in self.classes_])

    def predict(self, X: Any) -> Any:
        columns = self._columns(X)
        positions = {str(label): position for position, label in enumerate(self.classes_)}
        names = self._with_model(lambda model: model.predict(columns))
        return self.classes_[[positions[name] for name in names]]

    def _margins(self, X: Any) -> Any:
        """For each row and class, the least margin among the tests that lead to that class.

        So just the predicted class's is positive, and with two classes it is the log-odds.
        """
        columns, names = self._columns(X), [str(label) for label in self.classes_]

        def margins(model: Model) -> Any:
            result, passed = np.full((columns.shape[1], len(names)), -700.0), 700.0
            for values, name in zip([*model.values(columns), 700.0], model.stages[1], strict=True):
                values = np.nan_to_num(values, nan=-700.0).clip(-700, 700)
                result[:, names.index(name)] = np.minimum(values, passed)
                passed = np.minimum(-values, passed)
            return result

        return self._with_model(margins)

    def decision_function(self, X: Any) -> Any:
        margins = self._margins(X)
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: Any) -> Any:
        chances = 1 / (1 + np.exp(-self._margins(X)))
        return chances / chances.sum(axis=1, keepdims=True)

    def sympy(self, protected: bool = True) -> Any:
        """A Piecewise whose values are positions in `classes_`."""
        from gp.formulas.symbolic import to_sympy

        names = [str(label) for label in self.classes_]
        return self._with_model(lambda model: to_sympy(model, protected, names))
