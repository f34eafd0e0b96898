"""scikit-learn estimators over the same search as `evoscheme fit`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gp.fitness.rows import Data
from gp.formulas.forms import parse_form
from gp.formulas.learning.learner import DEFAULT_FUNCTIONS
from gp.formulas.models.model import Model
from gp.formulas.rows.training import LOSSES, Effort
from gp.formulas.studies.targets import class_weights_of
from gp.formulas.studies.tasks import Task
from gp.python import samples
from gp.python.base_estimator import SymbolicEstimator
from gp.python.features import in_days, is_frame
from sexpr.values.errors import SchemeError, report


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


class SymbolicRegressor(RegressorMixin, SymbolicEstimator):  # type: ignore[misc]
    """With a `form`, such as "V*S/(K+S)", its constants are fitted, from `start` if that has any."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SymbolicEstimator._parameter_constraints,
        "form": [str, None],
        "start": [Mapping, None],
    }

    def __init__(
        self,
        *,
        form: str | None = None,
        start: Mapping[str, float] | None = None,
        seconds: float | None = None,
        generations: int | None = None,
        functions: Any = DEFAULT_FUNCTIONS,
        primitives: str = "",
        loss: str = "auto",
        max_size: int | None = None,
        population: int = Effort.population,
        islands: int = Effort.islands,
        n_jobs: int | None = None,
        cluster: Any = None,
        checkpoint: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            seconds=seconds,
            generations=generations,
            functions=functions,
            primitives=primitives,
            loss=loss,
            max_size=max_size,
            population=population,
            islands=islands,
            n_jobs=n_jobs,
            cluster=cluster,
            checkpoint=checkpoint,
            random_state=random_state,
        )
        self.form = form
        self.start = start

    def _task(self) -> Task:
        task, start = super()._task(), self.start or {}
        if start and self.form is None:
            raise self._refusal("start", "is for the constants of a 'form'.")
        if not all(isinstance(name, str) and _is_finite(value) for name, value in start.items()):
            raise self._refusal("start", f"must map names to finite numbers. Got {start!r}.")
        if self.form is None:
            return task
        columns, target = self._column_names(), "y"
        while target in columns:
            target += "_"
        try:
            form = parse_form(self.form, columns, target, task.definitions)
        except SchemeError as error:
            raise self._refusal("form", f"can't be used:\n{report(error)}") from None
        return task._replace(form=form, start={name: float(start[name]) for name in start})

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, errors: Any = None, groups: Any = None
    ) -> Self:
        """`errors` are the error bars of y. Rows of one of the `groups` are validated on together."""
        X, self._dates = in_days(X)
        y, _ = in_days(y)
        self._takes_frames = self.form is not None
        if self._takes_frames and is_frame(X):
            y = validate_data(self, y=y, y_numeric=True)
            X = validate_data(self, X, skip_check_array=True)
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        rows = samples.checked(y, sample_weight, errors, groups)
        if self.loss == "relative":
            samples.check_relative(rows)
        return self._learn(X, rows, [])

    def predict(self, X: Any) -> Any:
        return self._with_rows(X, Model.predict)

    def sympy(self, protected: bool = True) -> Any:
        """With `protected`, a division that could be by zero is a Piecewise, as the model has it."""
        from gp.formulas.models.symbolic import to_sympy

        return self._with_model(lambda model: to_sympy(model, protected))


class SymbolicClassifier(ClassifierMixin, SymbolicEstimator):  # type: ignore[misc]
    """`class_weight` is "balanced", or maps classes to how much their rows count in the fit."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SymbolicEstimator._parameter_constraints,
        "loss": [StrOptions(set(LOSSES) - {"relative"})],
        "class_weight": [Mapping, StrOptions({"balanced"}), None],
    }

    def __init__(
        self,
        *,
        class_weight: Any = None,
        seconds: float | None = None,
        generations: int | None = None,
        functions: Any = DEFAULT_FUNCTIONS,
        primitives: str = "",
        loss: str = "auto",
        max_size: int | None = None,
        population: int = Effort.population,
        islands: int = Effort.islands,
        n_jobs: int | None = None,
        cluster: Any = None,
        checkpoint: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            seconds=seconds,
            generations=generations,
            functions=functions,
            primitives=primitives,
            loss=loss,
            max_size=max_size,
            population=population,
            islands=islands,
            n_jobs=n_jobs,
            cluster=cluster,
            checkpoint=checkpoint,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def _class_weights(self, classes: list[str], data: Data) -> Sequence[float]:
        wanted = self.class_weight
        if wanted is None:
            return ()
        if isinstance(wanted, str):
            return class_weights_of("balanced", classes, data)
        # As in scikit-learn, a class that a fold lacks may be named, if all that it has are too.
        unnamed = [label for label in self.classes_.tolist() if label not in wanted]
        if unnamed and len(classes) - len(unnamed) < len(wanted):
            reason = f"names a class that y lacks, and not {unnamed}. Got {wanted!r}."
            raise self._refusal("class_weight", reason)
        weights = [wanted.get(label, 1.0) for label in self.classes_.tolist()]
        if not all(_is_finite(weight) and weight >= 0 for weight in weights) or not any(weights):
            reason = f"must hold finite numbers from 0 up, and not only 0. Got {wanted!r}."
            raise self._refusal("class_weight", reason)
        return [float(weight) for weight in weights]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows of one of the `groups` are validated on together."""
        X, self._dates = in_days(X)
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, numbered = np.unique(y, return_inverse=True)
        rows = samples.checked(numbered, sample_weight, None, groups)
        return self._learn(X, rows, [str(label) for label in self.classes_])

    def predict(self, X: Any) -> Any:
        names = self._with_rows(X, Model.predict)
        positions = {str(label): position for position, label in enumerate(self.classes_)}
        return self.classes_[[positions[name] for name in names]]

    def _margins(self, X: Any) -> Any:
        """For each row and class, the least margin among the tests that lead to that class.

        So just the predicted class's is positive, and with two classes it is the log-odds.
        """

        def margins(model: Model, columns: Any) -> Any:
            names = [str(label) for label in self.classes_]
            result, passed = np.full((columns.shape[1], len(names)), -700.0), 700.0
            for values, name in zip([*model.values(columns), 700.0], model.stages[1], strict=True):
                values = np.nan_to_num(values, nan=-700.0).clip(-700, 700)
                result[:, names.index(name)] = np.minimum(values, passed)
                passed = np.minimum(-values, passed)
            return result

        return self._with_rows(X, margins)

    def decision_function(self, X: Any) -> Any:
        margins = self._margins(X)
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: Any) -> Any:
        chances = 1 / (1 + np.exp(-self._margins(X)))
        return chances / chances.sum(axis=1, keepdims=True)

    def sympy(self, protected: bool = True) -> Any:
        """A Piecewise whose values are positions in `classes_`."""
        from gp.formulas.models.symbolic import to_sympy

        check_is_fitted(self)
        names = [str(label) for label in self.classes_]
        return self._with_model(lambda model: to_sympy(model, protected, names))
