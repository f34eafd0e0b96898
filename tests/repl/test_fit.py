"""`fit` loses no work and no rows, and reports only what is so."""

import io
import json
import os
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gp.runs.loop
from gp.formulas.learning import front
from repl.cli import execute

A, B, C = np.random.default_rng(0).uniform(1, 3, (3, 80))
NOISE = np.random.default_rng(1).normal(0, 0.05, 80)
QUICK = ["--generations", "2", "--seed", "1", "--workers", "1", "--quiet"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"a": A, "y": 2 * A}).to_csv("data.csv", index=False)


@pytest.fixture
def fit(capsys):
    def run(*flags, status=0, **columns):
        if columns:
            pd.DataFrame(columns).to_csv("data.csv", index=False)
        with warnings.catch_warnings(action="error"):
            quick = QUICK[2:] if "--generations" in flags else QUICK
            found = execute(["fit", "data.csv", "--target", "y", *quick, *flags])
        done = capsys.readouterr()
        assert "internal error" not in done.err
        assert status is None or found == status, done.err
        return done

    return run


def gappy(values, share=0.3, seed=0):
    return np.where(np.random.default_rng(10 + seed).random(len(values)) < share, np.nan, values)


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


# Outputs


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output", "/proc/model.scm"], "cannot write /proc/model.scm"),
        (["--output", "data.csv/model.scm"], "no such folder"),
        (["--output", "new/"], "no such folder"),
        (["--output", "."], "it is a folder"),
        (["--output", ""], "is empty"),
        (["--output", "m" * 300], "too long"),
        (["--output", "loop"], "cannot write loop"),
        (["--output", "/dev/fd/987"], "cannot write /dev/fd/987"),
        (["--output", "hard"], "also uses it"),
        (["--report", "soft"], "also uses it"),
        (["--output", "both", "--report", "./both"], "also uses it"),
        (["--output", "run.history", "--checkpoint", "run"], "also uses it"),
        (["--output", "mine.scm"], "is not a model"),
        (["--report", "mine.html"], "is not a report"),
    ],
)
def test_an_unfit_output_is_refused_before_the_search(fit, monkeypatch, flags, message):
    os.link("data.csv", "hard")
    os.symlink("data.csv", "soft")
    os.symlink("loop", "loop")
    Path("mine.scm").write_text("(define (model x) x)")
    Path("mine.html").write_text("<!DOCTYPE html><h2>The program</h2>")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    monkeypatch.setattr(gp.runs.loop, "run", pytest.fail)
    assert message in fit(*flags, status=1).err
    assert {path: path.read_bytes() for path in before} == before
    assert not list(Path().glob(".*.part"))


def test_a_model_a_report_and_an_empty_file_are_replaced_each_by_its_own_kind(fit):
    Path("m.scm").touch()
    for _ in range(2):
        fit("--output", "m.scm", "--report", "r.html")
    assert "is not a model" in fit("--output", "r.html", status=1).err
    assert "is not a report" in fit("--report", "m.scm", status=1).err
    Path("m.scm").write_text((Path(__file__).parents[1] / "gp/stored/model-1.scm").read_text())
    fit("--output", "m.scm", "--report", os.devnull)
    assert "(* 2.0 a)" in Path("m.scm").read_text()


def test_an_open_file_is_written_where_it_stands(fit):
    with open("log", "w") as log:
        print("earlier", file=log, flush=True)
        fit("--output", f"/dev/fd/{log.fileno()}")
        print("later", file=log)
    assert Path("log").read_text().startswith("earlier\n;; Made by")
    assert Path("log").read_text().endswith(")\nlater\n")


class Full(io.StringIO):
    def write(self, text):
        raise OSError(28, "No space left on device")


def test_files_are_saved_though_printing_fails(fit, monkeypatch):
    monkeypatch.setattr(sys, "stdout", Full())
    assert "No space" in fit("--output", "m.scm", "--report", "r.html", status=1).err
    assert "(* 2.0 a)" in Path("m.scm").read_text()
    assert "2 * a" in Path("r.html").read_text()


def test_a_file_that_appears_during_the_search_is_kept_and_so_are_the_other_results(
    fit, monkeypatch
):
    run = gp.runs.loop.run

    def meanwhile(*arguments):
        Path("m.scm").write_text("mine")
        return run(*arguments)

    monkeypatch.setattr(gp.runs.loop, "run", meanwhile)
    done = fit("--output", "m.scm", "--report", "r.html", status=1)
    assert Path("m.scm").read_text() == "mine"
    assert "cannot write m.scm" in done.err
    assert "2 * a" in done.out
    assert "2 * a" in Path("r.html").read_text()


def test_ctrl_c_while_polishing_still_saves(fit, monkeypatch):
    snapped = front.snapped

    def interrupt_once(*_):
        monkeypatch.setattr(front, "snapped", snapped)
        raise KeyboardInterrupt

    monkeypatch.setattr(front, "snapped", interrupt_once)
    report = strict_json(fit("--output", "m.scm", "--json", status=130).out)
    assert (report["stop_reason"], report["test_r2"]) == ("interrupted", pytest.approx(1))
    assert Path("m.scm").exists()


def test_ctrl_c_between_classes_keeps_those_found_and_draws_lines_for_the_rest(fit, monkeypatch):
    run = gp.runs.loop.run

    def interrupt(*_):
        raise KeyboardInterrupt

    def only_once(*arguments):
        monkeypatch.setattr(gp.runs.loop, "run", interrupt)
        return run(*arguments)

    monkeypatch.setattr(gp.runs.loop, "run", only_once)
    labels = np.array(list("pqrs"))[((A - 1) * 2).astype(int)]
    report = strict_json(fit("--output", "m.scm", "--json", status=130, a=A, y=labels).out)
    assert report["stop_reason"] == "interrupted"
    assert report["train_accuracy"] > 0.9
    assert Path("m.scm").exists()


# Gaps


def test_irrelevant_gaps_cost_no_rows_even_when_no_row_is_complete(fit):
    noise = np.random.default_rng(2).uniform(1, 3, (10, 80))
    others = {f"g{k}": np.where(np.arange(80) % 10 == k, np.nan, noise[k]) for k in range(10)}
    done = fit("--json", a=A, b=B, **others, y=A / B)
    report = strict_json(done.out)
    assert report["infix"] == "a / b"
    assert (report["train_rows"], len(report["test_rows"]), report["rows_left_out"]) == (60, 20, 0)
    assert report["line"]["rows"] == {"train": 60, "test": 20}
    assert "g0, g1" in done.err


def test_the_search_sees_rows_that_an_irrelevant_column_lacks(fit):
    north = np.arange(80) < 20
    columns = {"a": A, "site": np.where(north, "north", "south"), "c": np.where(north, np.nan, C)}
    report = strict_json(fit("--json", **columns, y=A * A + 5 * north).out)
    assert (report["train_rows"], report["test_r2"]) == (60, pytest.approx(1))


@pytest.mark.parametrize("law", [A * B, 1000 * np.exp(A) + B / 100, (A - 2) * (B - 2)])
def test_a_law_is_found_in_a_column_with_gaps_and_the_notice_names_it(fit, law):
    b = gappy(B, 0.4)
    done = fit("--json", "--generations", "4", a=A, b=b, c=gappy(C, 0.4, seed=1), y=law)
    report = strict_json(done.out)
    assert [entry["column"] for entry in report["inputs"]] == ["a", "b"]
    assert report["test_r2"] > 1 - 1e-14
    assert report["test_rows"] == [row for row in report["held_out_rows"] if not np.isnan(b[row])]
    assert report["line"]["rows"] == report["rows"]
    assert f"the {np.isnan(b).sum()} rows in which b is empty" in done.err


def test_each_score_is_the_printed_formulas_on_the_rows_that_have_its_columns(fit, capsys):
    y = np.where(np.arange(80) == 5, np.nan, A * A + 0.3 * B + 0.1 * C + NOISE)
    done = fit("--json", a=A, b=gappy(B, 0.2), c=gappy(C, 0.2, seed=1), y=y)
    assert "1 row with an empty cell (line 7) in the column y" in done.err
    report = strict_json(done.out)
    held = np.isin(np.arange(80), report["held_out_rows"])
    assert len({entry["rows"]["train"] for entry in report["front"]}) > 1
    for entry in report["front"]:
        used = set(entry["program"].replace(")", " ").split()) & set("abc")
        inputs = " ".join(f'({name} "{name}")' for name in used)
        Path("m.scm").write_text(
            f'(model (version 1) (target "y") (inputs {inputs}) (program {entry["program"]}))'
        )
        assert execute(["predict", "m.scm", "data.csv"]) == 0
        errors = np.array(capsys.readouterr().out.split()[1:], float) - y
        for part, rows in (("train", ~held), ("test", held)):
            rows = rows & ~np.isnan(errors)
            assert entry["rows"][part] == rows.sum()
            assert entry[f"{part}_r2"] == pytest.approx(
                1 - np.mean(errors[rows] ** 2) / y[rows].var()
            )


def test_constants_are_fitted_to_every_row_that_the_formula_has(fit):
    y = 3 * A + 1 + 10 * NOISE
    flags = ["--json", "--pick", "line", "--test-share", "0"]
    with_gaps = strict_json(fit(*flags, a=A, c=gappy(C, 0.45), y=y).out)
    assert with_gaps["program"] == strict_json(fit(*flags, a=A, y=y).out)["program"]


def test_a_picked_formula_is_compared_with_the_line_on_rows_that_both_have(fit):
    done = fit("--pick", "1", a=A, b=gappy(B), y=A + B / 5)
    assert re.search(r"on 20 rows. On the 1\d that have the line's columns too", done.out)


def test_classes_are_told_apart_by_a_column_with_gaps(fit):
    labels = np.where(A > 2.3, "high", np.where(A > 1.6, "middle", "low"))
    flags = ["--json", "--report", "r.html"]
    report = strict_json(fit(*flags, a=gappy(A), c=gappy(C, seed=1), y=labels).out)
    assert [entry["column"] for entry in report["inputs"]] == ["a"]
    assert report["train_rows"] + len(report["test_rows"]) == (~np.isnan(gappy(A))).sum()
    assert report["test_accuracy"] > 0.85


# Awkward numbers


@pytest.mark.parametrize(
    "columns",
    [
        {"a": A, "twin": A, "double": 2 * A + 1, "y": A * A},
        {"a": A, "y": A * 5e307},
        {"a": A * 1e-308, "y": A},
        {"a": (A - 2) * 1.7e308, "y": A},
        {"a": A * 1e-300, "y": A * 1e300},
        {"a": A, "w": B * 5e307, "y": A * A},
        {"a": A, "w": np.arange(80) < 3, "y": A * A},
    ],
)
def test_a_law_is_found_at_any_scale(fit, columns):
    columns = {name: values * 1.0 for name, values in columns.items()}
    flags = ["--weights", "w"] if "w" in columns else []
    done = fit("--json", "--report", "r.html", *flags, **columns)
    assert strict_json(done.out)["train_r2"] == pytest.approx(1)
    assert "nan.0" not in done.out
    assert "inf.0" not in done.out


def test_a_singular_system_does_not_end_the_fit(fit, monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError("Singular matrix")

    for name in ("solve", "inv"):
        monkeypatch.setattr(np.linalg, name, singular)
    assert strict_json(fit("--json", a=A, y=np.exp(-1.3 * A) + NOISE / 100).out)["test_r2"] > 0.99
    for name in ("lstsq", "pinv"):
        monkeypatch.setattr(np.linalg, name, singular)
    assert strict_json(fit("--json", a=A[:20], y=A[:20] ** 2).out)["front"]


CELLS = st.sampled_from([0, 1, -1, 2, np.nan, 1e308, -1e308, 5e-324, 1e-160, 1e160]) | st.floats(
    -9, 9
)


@settings(max_examples=15)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS, CELLS), min_size=3, max_size=14),
    flags=st.sampled_from([[], ["--loss", "mae"], ["--classify"], ["--weights", "w"]]),
)
def test_any_table_gives_a_finite_formula_or_a_plain_refusal(fit, rows, flags):
    a, b, w, y = np.array(rows).T
    flags = [*flags, "--islands", "1", "--generations", "1"]
    done = fit("--json", "--report", "r.html", *flags, status=None, a=a, b=b, w=abs(w), y=y)
    if done.out:
        programs = " ".join(entry["program"] for entry in strict_json(done.out)["front"])
        assert "nan.0" not in programs
        assert "inf.0" not in programs
    else:
        assert "error: data.csv" in done.err
