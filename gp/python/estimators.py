"""scikit-learn estimators over the same search as `evoscheme fit`."""

from __future__ import annotations

import copy
import dataclasses
import hashlib
import os
from collections.abc import Set
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval, InvalidParameterError, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from gp.breeding.settings import LARGEST_POPULATION
from gp.fitness.rows import Data
from gp.formulas import typesetting
from gp.formulas.encoding import Input, variable_names
from gp.formulas.learning import DEFAULT_FUNCTIONS, function_set, learn
from gp.formulas.models import Model, environment_with, parse_model
from gp.formulas.scores import quality
from gp.formulas.training import Effort, Learned, Training
from gp.programs.program import Primitive
from gp.python.api import make_host
from gp.runs.host import Host
from gp.scheme import Interpreter
from gp.tables.columns import column_of_values
from sexpr.syntax.reader import read, read_program
from sexpr.values.data import Value
from sexpr.values.errors import SchemeError
from sexpr.values.places import Source
from sexpr.values.printer import write

DEFAULT_GENERATIONS = 40
SEEDS = 2**31 - 1


def _in_days(data: Any) -> tuple[Any, set[int]]:
    """`data` with dates and durations as days, and the positions of its columns of dates.

    scikit-learn would count them in whatever unit they happen to be stored in.
    """
    if hasattr(data, "iloc") and data.ndim == 2:
        kinds = [dtype.kind for dtype in data.dtypes]
        timed = [position for position, kind in enumerate(kinds) if kind in "mM"]
        if timed:
            data = data.copy()
        for position in timed:
            data.isetitem(position, column_of_values(data.iloc[:, position]).values)
        return data, {position for position in timed if kinds[position] == "M"}
    kind = getattr(getattr(data, "dtype", None), "kind", None)
    if kind not in ("m", "M"):
        return data, set()
    days = column_of_values(np.ravel(data)).values.reshape(data.shape)
    return days, set(range(days.shape[-1])) if kind == "M" else set()


class _Symbolic(BaseEstimator):  # type: ignore[misc]
    """With neither `seconds` nor `generations`, the search runs 40 generations, so it repeats.

    `primitives` is Scheme text that defines any of the user's own `functions`. `n_jobs` and
    `cluster` (a Dask client or address) say where the islands run, which doesn't change the result.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "seconds": [Interval(Real, 0, None, closed="neither"), None],
        "generations": [Interval(Integral, 0, None, closed="left"), None],
        "functions": [str, HasMethods("__iter__")],
        "primitives": [str],
        "loss": [StrOptions({"mse", "mae"})],
        "population": [Interval(Integral, 1, LARGEST_POPULATION, closed="both")],
        "islands": [Interval(Integral, 1, None, closed="left")],
        "n_jobs": [
            Interval(Integral, 1, None, closed="left"),
            Interval(Integral, None, -1, closed="right"),
            None,
        ],
        "cluster": [str, HasMethods("submit"), None],
        "checkpoint": [str, os.PathLike, None],
        "random_state": [Integral, np.random.RandomState, None],
    }
    _is_clone = False
    _dates: Set[int] = frozenset()  # the positions of the columns that training saw dates in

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

    def __getstate__(self) -> dict[str, Any]:
        """A Dask client can't be pickled, so its scheduler's address stands for it."""
        state = dict(super().__getstate__())
        if hasattr(self.cluster, "submit"):
            state["cluster"] = getattr(self.cluster.scheduler, "address", None)
        return state

    def __sklearn_clone__(self) -> Self:
        """Clones share a Dask client, and don't share a checkpoint's file."""
        clone: Self = BaseEstimator.__sklearn_clone__(copy.copy(self))
        clone.cluster, clone._is_clone = self.cluster, True
        return clone

    def _refusal(self, parameter: str, reason: str) -> Exception:
        message = f"The {parameter!r} parameter of {type(self).__name__} {reason}"
        refusal: Exception = InvalidParameterError(message)
        return refusal

    def _effort(self) -> Effort:
        """In Python's own numbers, where NumPy's may have been given."""
        self._validate_params()
        if self.islands > self.population:
            raise self._refusal(
                "islands", f"can't exceed 'population', {self.population}. Got {self.islands}."
            )
        seconds = None if self.seconds is None else float(self.seconds)
        generations = None if self.generations is None else int(self.generations)
        if seconds is None and generations is None:
            generations = DEFAULT_GENERATIONS
        return Effort(seconds, generations, int(self.population), int(self.islands), str(self.loss))

    def _functions(self) -> tuple[list[Primitive], list[Value]]:
        """And the definitions in `primitives`."""
        try:
            definitions = [form for form, _ in read_program(Source("primitives", self.primitives))]
            environment_with(definitions)
        except SchemeError as error:
            raise self._refusal("primitives", f"can't be used: {error}") from None
        names = self.functions
        names = names.replace(",", " ").split() if isinstance(names, str) else list(names)
        if not all(isinstance(name, str) for name in names):
            raise self._refusal("functions", f"must hold names. Got {self.functions!r}.")
        try:
            return function_set(list(map(str, names)), definitions), definitions
        except SchemeError as error:
            raise self._refusal("functions", f"can't be used: {error}") from None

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

    def _seed(self) -> int | None:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(SEEDS))
        return None if self.random_state is None else int(self.random_state)

    def _checkpoints(self, data: Data, effort: Effort, *settings: object) -> list[Path | None]:
        """The files to try in turn: `checkpoint`, unless it holds another fit, and one beside it.

        That one is named for the fit, so a fit that is repeated finds it. Clones use only that, and
        its name includes their limits, or a short search in a grid would resume a long one.
        """
        if self.checkpoint is None:
            return [None]
        if not self._is_clone:
            effort = dataclasses.replace(effort, seconds=None, generations=None)
        digest = hashlib.sha256(repr((effort, self.primitives, settings)).encode())
        for part in data:
            digest.update(np.ascontiguousarray(part).data)
        own = Path(f"{os.fspath(self.checkpoint)}.{digest.hexdigest()[:16]}")
        return [own] if self._is_clone or own.exists() else [Path(self.checkpoint), own]

    def _host(self, seed: int | None, path: Path | None) -> Host:
        try:
            host = make_host(seed, int(effective_n_jobs(self.n_jobs)), self.cluster, path)
        except SchemeError as refusal:
            if not (self._is_clone and path and path.parent.is_dir()):
                raise
            host = self._host(seed, None)  # most likely a twin in the grid is saving this very fit
            host.notice(f"{refusal}; this fit goes on without it")
        if host.seed is None:
            drawn = int(check_random_state(None).randint(SEEDS))
            host.seed = host.checkpoint.seed(drawn) if host.checkpoint else drawn
        return host

    def _column_names(self) -> list[str]:
        numbered = [f"x{k}" for k in range(self.n_features_in_)]
        return [str(column) for column in getattr(self, "feature_names_in_", numbered)]

    def _search(self, data: Data, classes: list[str], effort: Effort) -> Learned:
        functions, definitions = self._functions()
        names = [function.name.name for function in functions]
        columns = self._column_names()
        inputs = [
            Input(variable, columns[k], kind="date" if k in self._dates else "number")
            for k, variable in enumerate(variable_names(columns, names))
        ]
        seed = self._seed()

        def learn_with(path: Path | None) -> Learned:
            with closing(self._host(seed, path)) as host:
                self.checkpoint_ = host.checkpoint.path if host.checkpoint else None
                return learn(
                    Training(data, inputs, "y", classes), functions, definitions, effort, host
                )

        first, *spares = self._checkpoints(data, effort, seed, names, columns, classes)
        self.checkpoint_ = None
        try:
            return learn_with(first)
        except SchemeError as error:
            # A checkpoint that opened, and was refused after, is of another fit.
            if not (spares and self.checkpoint_ and error.kind == "file"):
                raise
        return learn_with(spares[0])

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: list[str]) -> Self:
        effort = self._effort()
        data = Data(
            np.ascontiguousarray(X.T), np.asarray(y, float), self._weights(sample_weight, len(X))
        )

        def work() -> str:
            learned = self._search(data, classes, effort)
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
            return learned.stop_reason

        try:
            stop_reason = Interpreter().do(work)
        except SchemeError as error:
            raise ValueError(str(error)) from error
        if stop_reason == "interrupted":  # or a grid search would go on, with a stunted model
            raise KeyboardInterrupt
        return self

    def __sklearn_is_fitted__(self) -> bool:
        """A fit that was refused has already set `n_features_in_`."""
        return hasattr(self, "front_")

    def pick(self, position: int) -> Self:
        """Use `front_[position]` from now on."""
        check_is_fitted(self)
        entry = self.front_[position]
        self.model_ = self._texts[position]
        self.program_, self.formula_, self.size_ = entry["program"], entry["formula"], entry["size"]
        return self

    def _with_model(self, action: Any) -> Any:
        check_is_fitted(self)
        return Interpreter().do(lambda: action(parse_model(read(self.model_), None)))

    def _columns(self, X: Any) -> Any:
        check_is_fitted(self)
        X, dates = _in_days(X)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        if changed := self._dates ^ dates:
            position = min(changed)
            kinds = ("dates", "plain numbers")
            found, seen = kinds if position in dates else reversed(kinds)
            name = self._column_names()[position]
            raise ValueError(f"column {name!r} has {found}, but the model was trained on {seen}")
        return np.ascontiguousarray(X.T)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a file for `evoscheme predict` and `export`."""
        self._with_model(lambda model: model.trimmed().save(path))

    def latex(self) -> str:
        return str(self._with_model(typesetting.to_latex))


class SymbolicRegressor(RegressorMixin, _Symbolic):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, self._dates = _in_days(X)
        y, _ = _in_days(y)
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
        X, self._dates = _in_days(X)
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

        check_is_fitted(self)
        names = [str(label) for label in self.classes_]
        return self._with_model(lambda model: to_sympy(model, protected, names))
