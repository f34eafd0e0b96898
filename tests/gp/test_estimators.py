import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import gp.formulas.studies.tasks
import gp.runs.loop
from gp import SymbolicClassifier, SymbolicRegressor
from tests.gp.modelling import run

X = np.random.default_rng(0).uniform(1, 3, (60, 2))
Y = np.sin(3 * X[:, 0]) * X[:, 1] + np.random.default_rng(1).normal(0, 0.1, 60)


def regressor(**settings):
    return SymbolicRegressor(**{"generations": 2, "population": 40, "random_state": 1} | settings)


def test_numpy_numbers_mean_what_pythons_do(tmp_path):
    model = regressor(
        generations=np.int64(2),
        population=np.int32(40),
        islands=np.uint8(4),
        n_jobs=np.int64(1),
        random_state=np.int64(1),
        seconds=np.float32(500),
        functions=np.array(["+", "*", "sin"]),
        checkpoint=tmp_path / "run",
    )
    assert model.fit(X, Y).front_ == regressor(functions="+ * sin").fit(X, Y).front_


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("generations", value) for value in (-1, 2.5, "3")],
        *[("seconds", value) for value in (0, -1, np.nan, np.inf)],
        *[("islands", value) for value in (0, 41, None)],
        *[("population", value) for value in (0, 10**12)],
        *[("functions", value) for value in ("", "+ sine", [np.sin], 3)],
        *[("primitives", value) for value in ("(define", "(car 1)", None)],
        *[("n_jobs", value) for value in (0, 1.5)],
        ("loss", "huber"),
        ("max_size", 0),
        ("cluster", 8786),
        ("checkpoint", True),
        ("random_state", "seed"),
    ],
)
@pytest.mark.parametrize("kind", [SymbolicRegressor, SymbolicClassifier])
def test_a_senseless_setting_is_refused_by_name_in_fit(kind, name, value):
    model = kind(**{"population": 40, name: value})
    with pytest.raises(ValueError, match=f"'{name}' parameter"):
        model.fit(X, Y > 0)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(("population", "islands"), [(1, 1), (4, 4), (7, 3)])
def test_any_population_that_fills_its_islands_is_enough(population, islands):
    model = regressor(population=population, islands=islands).fit(X, 2 * X[:, 0])
    assert model.score(X, 2 * X[:, 0]) == pytest.approx(1)


def test_n_jobs_is_read_as_joblib_reads_it(monkeypatch):
    asked, run = [], gp.runs.loop.run

    def in_this_process(experiment, host):
        asked.append(host.workers)
        host.workers = 1
        return run(experiment, host)

    monkeypatch.setattr(gp.runs.loop, "run", in_this_process)
    for n_jobs in (None, 3, -1, -2):
        regressor(generations=0, n_jobs=n_jobs).fit(X, Y)
    with joblib.parallel_config(backend="loky", n_jobs=5):
        regressor(generations=0).fit(X, Y)
    assert asked == [1, 3, joblib.cpu_count(), max(joblib.cpu_count() - 1, 1), 5]


class Client:
    """Like Dask's, in that it can be neither copied nor pickled."""

    scheduler = SimpleNamespace(address="tcp://127.0.0.1:1")

    def submit(self):
        raise NotImplementedError

    def __reduce__(self):
        raise TypeError("cannot pickle a client")


def test_clones_share_a_client_and_pickles_keep_its_address():
    model = regressor().fit(X, Y).set_params(cluster=Client())
    assert clone(model).cluster is model.cluster
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert other.cluster == Client.scheduler.address
        np.testing.assert_array_equal(other.predict(X), model.predict(X))
    assert isinstance(model.cluster, Client)


def test_a_checkpoint_changes_no_result_of_a_grid_search(tmp_path):
    def scores(**settings):
        grid = GridSearchCV(regressor(**settings), {"generations": [6, 0]}, cv=2, refit=False)
        return grid.fit(X, Y).cv_results_["mean_test_score"].tolist()

    wanted = scores()
    assert wanted[0] != wanted[1]
    assert scores(checkpoint=tmp_path / "run") == wanted
    assert scores(checkpoint=tmp_path / "run") == wanted  # now from the files


def test_other_data_gets_another_checkpoint_and_the_first_is_kept(tmp_path):
    model = regressor(checkpoint=tmp_path / "run", random_state=None)
    first = model.fit(X, Y).front_
    stored = model.checkpoint_.read_bytes()
    assert model.fit(X, X[:, 0] * X[:, 1]).formula_ == "x0 * x1"
    assert model.checkpoint_ != tmp_path / "run"
    assert (tmp_path / "run").read_bytes() == stored
    assert pickle.loads(pickle.dumps(model)).fit(X, Y).front_ == first


def test_a_clone_fits_while_its_twin_holds_their_checkpoint(tmp_path):
    model = regressor(checkpoint=tmp_path / "run")
    twin = clone(model).fit(X, Y)
    with closing(gp.python.runs.make_host(checkpoint=twin.checkpoint_)):
        assert clone(model).fit(X, Y).front_ == twin.front_


def test_a_file_that_is_no_checkpoint_is_refused_and_kept(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="not a checkpoint"):
        regressor(checkpoint=tmp_path / "notes").fit(X, Y)
    assert (tmp_path / "notes").read_text() == "mine"


def test_threads_give_the_results_of_one(tmp_path):
    def front(seed):
        return regressor(random_state=seed).fit(X, Y).front_

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(front, range(2))) == list(map(front, range(2)))
    with joblib.parallel_config(backend="threading"):
        scores = cross_val_score(regressor(checkpoint=tmp_path / "run"), X, Y, cv=2, n_jobs=2)
    assert scores.tolist() == cross_val_score(regressor(), X, Y, cv=2).tolist()


def test_ctrl_c_stops_the_caller_too_and_leaves_the_best_so_far(monkeypatch):
    def interrupt(self, progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(gp.runs.host.Observer, "progressed", interrupt)
    model = regressor(generations=1000)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert model.score(X, Y) > 0.5


DAYS = pd.date_range("2024-01-01", periods=60)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_dates_and_durations_count_days_in_any_unit(unit):
    steps = np.arange(60.0)
    for kind, values in [("datetime64", DAYS), ("timedelta64", DAYS - DAYS[0])]:
        frame = pd.DataFrame({"t": values})
        other = frame.astype(f"{kind}[{unit}]")
        assert regressor().fit(frame, steps).predict(other) == pytest.approx(steps, abs=1e-6)
        model = regressor().fit(frame.to_numpy(), steps)
        assert model.predict(other.to_numpy()) == pytest.approx(steps, abs=1e-6)
    model = regressor().fit(steps[:, None], DAYS.as_unit(unit))
    assert model.predict([[1]]) == pytest.approx([19724])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_model_of_dates_is_the_same_once_saved(tmp_path, zone):
    frame = pd.DataFrame({"day": DAYS.tz_localize(zone), "x": X[:, 0]})
    model = regressor().fit(frame, np.arange(60) + X[:, 0])
    model.save(tmp_path / "m.scm")
    frame.to_csv(tmp_path / "d.csv", index=False)
    saved = run("predict", tmp_path / "m.scm", tmp_path / "d.csv").numbers
    assert saved == pytest.approx(model.predict(frame))
    with pytest.raises(ValueError, match=r"'day' has plain numbers.*trained on dates"):
        model.predict(frame.assign(day=45292))
    with pytest.raises(ValueError, match=r"'x' has dates.*trained on plain numbers"):
        model.predict(frame.assign(x=DAYS))


# Forms, and what else is known of the rows.


def test_a_form_gives_constants_with_errors_and_reads_groups_as_text(tmp_path):
    frame = pd.DataFrame({"idle": np.nan, "site": ["p", "q"] * 30, "x": X[:, 0]})
    y = 3 * frame.x + 5 * (frame.site == "q") + Y / 1000
    model = SymbolicRegressor(form="a{site} + b*x", start={"b": 1}).fit(frame, y, errors=0.002)
    constants = {entry["name"]: entry for entry in model.constants_}
    assert [constants[name]["value"] for name in ("a{q}", "b")] == pytest.approx([5, 3], abs=0.01)
    residuals = (model.predict(frame) - y) / 0.002
    assert model.reduced_chi_square_ == pytest.approx(residuals @ residuals / 57)
    assert pickle.loads(pickle.dumps(model)).constants_ == model.constants_
    model.save(tmp_path / "m.scm")
    frame.assign(x=frame.x + 9).to_csv(tmp_path / "d.csv", index=False)
    assert "60 in x" in run("predict", tmp_path / "m.scm", tmp_path / "d.csv").err
    with pytest.raises(ValueError, match="training never saw 'r'"):
        model.predict(frame.assign(site="r"))


def test_cells_outside_the_ranges_are_told_when_asked_for():
    model = SymbolicRegressor(form="a*x1", loss="mae").fit(X, Y)
    assert (model.ranges_, model.loss_) == ({"x1": (X[:, 1].min(), X[:, 1].max())}, "mae")
    assert model.outside_ranges([[9, 2], [2, 9]]).tolist() == [[False, False], [False, True]]


@pytest.mark.parametrize(
    ("model", "more", "message"),
    [
        (SymbolicRegressor(form="a*(x0"), {}, r"(?s)'form' parameter.*never closed"),
        (SymbolicRegressor(start={"a": 1}), {}, "'start' parameter"),
        (SymbolicRegressor(form="a*x0", start={"a": "1"}), {}, "'start' parameter"),
        (SymbolicRegressor(loss="relative"), {}, r"y\[0\] is 0"),
        (SymbolicRegressor(), {"errors": -X[:, 0]}, "all above 0"),
        (SymbolicRegressor(), {"errors": 1, "sample_weight": X[:, 0]}, "not both"),
        (SymbolicRegressor(), {"groups": [1, 2]}, "groups must be 60 labels"),
        (SymbolicClassifier(class_weight={7: 1}), {}, "'class_weight' parameter"),
        (SymbolicClassifier(class_weight={0: -1}), {}, "'class_weight' parameter"),
    ],
)
def test_what_makes_no_sense_of_the_rows_is_refused(model, more, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, np.arange(60) % 2, **more)


def test_the_search_is_told_of_groups_dates_and_class_weights(monkeypatch):
    told = []

    def learn(training, functions, definitions, effort, host):
        told.append((training, effort))
        raise ValueError("far enough")

    monkeypatch.setattr(gp.formulas.studies.tasks, "learn", learn)
    frame, labels = pd.DataFrame({"day": DAYS[::-1]}), np.arange(60) < 15
    for weights, groups in ("balanced", None), ({True: 4}, ["p", "q", "r"] * 20):
        with pytest.raises(ValueError, match="far enough"):
            SymbolicClassifier(class_weight=weights, max_size=9).fit(frame, labels, groups=groups)
    (dated, effort), (grouped, _) = told
    assert (dated.in_order, dated.data.targets[-1], effort.max_size) == (True, 1, 9)
    assert dated.class_weights == pytest.approx([2 / 3, 2])
    assert (grouped.in_order, grouped.class_weights) == (False, [1, 4])
    assert grouped.groups.tolist() == [0, 1, 2] * 20
