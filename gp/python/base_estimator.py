"""What the two estimators share: their settings, their checkpoints, and the fitted front."""

from __future__ import annotations

import copy
import dataclasses
import hashlib
import os
from collections.abc import Sequence, Set
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval, InvalidParameterError, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from gp.breeding.settings import LARGEST_POPULATION
from gp.fitness.rows import Data
from gp.formulas.forms.uncertainty import estimates_of
from gp.formulas.learning.learner import DEFAULT_FUNCTIONS, function_set
from gp.formulas.models import ranges, typesetting
from gp.formulas.models.encoding import Input, variable_names
from gp.formulas.models.model import Model, environment_with, parse_model
from gp.formulas.rows.training import LOSSES, Effort, Learned, Training
from gp.formulas.studies.scores import quality
from gp.formulas.studies.tasks import Task
from gp.notices import log
from gp.python import samples
from gp.python.features import in_days, is_frame, table_of, variables_of
from gp.python.portraits import portrait
from gp.python.runs import make_host
from gp.runs.host import Host
from gp.scheme import Interpreter
from sexpr.syntax.reader import read, read_program
from sexpr.values.errors import SchemeError
from sexpr.values.places import Source
from sexpr.values.printer import write

DEFAULT_GENERATIONS = 40
SEEDS = 2**31 - 1


def _in_scheme(action: Any) -> Any:
    """A `ValueError` comes out as it is, and not as an error of Scheme's."""

    def attempt() -> Any:
        try:
            return action()
        except ValueError as error:
            return error

    outcome = Interpreter().do(attempt)
    if isinstance(outcome, ValueError):
        raise outcome
    return outcome


class SymbolicEstimator(BaseEstimator):  # type: ignore[misc]
    """With neither `seconds` nor `generations`, the search runs 40 generations, so it repeats.

    `primitives` is Scheme text that defines any of the user's own `functions`. `n_jobs` and
    `cluster` (a Dask client or address) say where the islands run, which doesn't change the result.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "seconds": [Interval(Real, 0, None, closed="neither"), None],
        "generations": [Interval(Integral, 0, None, closed="left"), None],
        "functions": [str, HasMethods("__iter__")],
        "primitives": [str],
        "loss": [StrOptions(set(LOSSES))],
        "max_size": [Interval(Integral, 1, None, closed="left"), None],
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
    _takes_frames = False  # as they are, since a form's groups may be text
    _dates: Set[int] = frozenset()  # the positions of the columns that training saw dates in

    def __init__(
        self,
        *,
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
        self.seconds = seconds
        self.generations = generations
        self.functions = functions
        self.primitives = primitives
        self.loss = loss
        self.max_size = max_size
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
        size = None if self.max_size is None else int(self.max_size)
        population, islands = int(self.population), int(self.islands)
        return Effort(seconds, generations, population, islands, str(self.loss), size)

    def _task(self) -> Task:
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
            return Task(function_set(list(map(str, names)), definitions), definitions, None, {})
        except SchemeError as error:
            raise self._refusal("functions", f"can't be used: {error}") from None

    def _seed(self) -> int | None:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(SEEDS))
        return None if self.random_state is None else int(self.random_state)

    def _checkpoints(
        self, training: Training, effort: Effort, *settings: object
    ) -> list[Path | None]:
        """The files to try in turn: `checkpoint`, unless it holds another fit, and one beside it.

        That one is named for the fit, so a fit that is repeated finds it. Clones use only that, and
        its name includes their limits, or a short search in a grid would resume a long one.
        """
        if self.checkpoint is None:
            return [None]
        if not self._is_clone:
            effort = dataclasses.replace(effort, seconds=None, generations=None)
        rules = training.classes, training.class_weights, training.in_order, training.error_bars
        digest = hashlib.sha256(repr((effort, self.primitives, rules, settings)).encode())
        for part in [*training.data, *([] if training.groups is None else [training.groups])]:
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

    def _inputs(self, X: Any, task: Task) -> list[Input]:
        columns = self._column_names()
        if task.form is None:
            variables = variable_names(columns, task.function_names)
            inputs = [Input(*pair) for pair in zip(variables, columns, strict=True)]
        else:
            for notice in task.form.notices:
                log(notice)
            # The other notices say how a table was read, which X's owner knows.
            inputs = task.inputs(table_of(X, columns), columns, lambda _: None)
        dates = {columns[position] for position in self._dates}
        return [
            entry._replace(kind="date") if entry.column in dates and not entry.category else entry
            for entry in inputs
        ]

    def _search(self, training: Training, task: Task, effort: Effort) -> Learned:
        seed = self._seed()

        def learn_with(path: Path | None) -> Learned:
            with closing(self._host(seed, path)) as host:
                self.checkpoint_ = host.checkpoint.path if host.checkpoint else None
                return task.learn(training, effort, host)

        settings = task.function_names, self._column_names(), task.form and task.form.text
        first, *spares = self._checkpoints(training, effort, seed, settings, task.start)
        self.checkpoint_ = None
        try:
            return learn_with(first)
        except SchemeError as error:
            # A checkpoint that opened, and was refused after, is of another fit.
            if not (spares and self.checkpoint_ and error.kind == "file"):
                raise
        return learn_with(spares[0])

    def _class_weights(self, classes: list[str], data: Data) -> Sequence[float]:
        return ()

    def _keep(self, learned: Learned, training: Training) -> None:
        """As plain data, so that the estimator can be pickled."""
        self._texts = [entry.model.text() for entry in learned.front]
        self._estimates = [estimates_of(entry, training, learned.loss) for entry in learned.front]
        self.front_ = [
            {
                "size": entry.model.size,
                "train_score": quality(entry.model, training.data, training.classes),
                "program": write(entry.model.program),
                "formula": typesetting.to_infix(entry.model),
            }
            for entry in learned.front
        ]
        self.ranges_ = {
            entry.column: tuple(entry.range) for entry in training.inputs if entry.range
        }
        self.evaluations_, self.loss_ = learned.evaluations, learned.loss
        self.pick(learned.front.index(learned.chosen))

    def _learn(self, X: Any, rows: samples.Samples, classes: list[str]) -> Self:
        effort = self._effort()

        def work() -> str:
            task = self._task()
            inputs = self._inputs(X, task)
            variables = variables_of(X, self._column_names(), inputs)
            training = samples.training_of(variables, inputs, rows, classes)
            weights = self._class_weights(classes, training.data)
            training = dataclasses.replace(training, class_weights=weights)
            learned = self._search(training, task, effort)
            self._keep(learned, training)
            return learned.stop_reason

        try:
            stop_reason = _in_scheme(work)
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
        estimates = self._estimates[position]
        self.constants_ = [constant._asdict() for constant in estimates.constants]
        self.reduced_chi_square_, self.notes_ = estimates.reduced_chi_square, estimates.notes
        return self

    def _with_model(self, action: Any) -> Any:
        check_is_fitted(self)
        return _in_scheme(lambda: action(parse_model(read(self.model_), None)))

    def _with_rows(self, X: Any, action: Any) -> Any:
        """`action` gets the model, with only the inputs that it uses, and their values in X."""
        check_is_fitted(self)
        X, dates = in_days(X)
        is_kept = self._takes_frames and is_frame(X)
        X = validate_data(self, X, reset=False, skip_check_array=is_kept, dtype=np.float64)
        if changed := self._dates ^ dates:
            position = min(changed)
            kinds = ("dates", "plain numbers")
            found, seen = kinds if position in dates else reversed(kinds)
            name = self._column_names()[position]
            raise ValueError(f"column {name!r} has {found}, but the model was trained on {seen}")

        def act(whole: Model) -> Any:
            model = whole.trimmed()
            return action(model, variables_of(X, self._column_names(), model.inputs))

        return self._with_model(act)

    def outside_ranges(self, X: Any) -> Any:
        """For each cell of X, whether the formula uses it and it lies beyond what training saw."""

        def cells(model: Model, variables: Any) -> Any:
            names = self._column_names()
            beyond = np.zeros((variables.shape[1], len(names)), bool)
            for entry, rows in ranges.outside(model, variables).items():
                beyond[:, names.index(entry.column)] = rows
            return beyond

        return self._with_rows(X, cells)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a file for `evoscheme predict` and `export`."""
        self._with_model(lambda model: model.trimmed().save(path))

    def latex(self) -> str:
        return str(self._with_model(typesetting.to_latex))

    def _portrait(self) -> str:
        if not self.__sklearn_is_fitted__():
            return ""
        chosen, measure = (
            self._texts.index(self.model_),
            "accuracy" if is_classifier(self) else "R²",
        )
        return str(self._with_model(lambda model: portrait(model, self.front_, chosen, measure)))

    def _repr_html_inner(self) -> str:
        """Under scikit-learn's own diagram. A pipeline draws its steps without asking them."""
        return str(super()._repr_html_inner()) + self._portrait()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] += self._portrait()
        return bundle
