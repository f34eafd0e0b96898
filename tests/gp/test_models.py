"""Model files, and what `evoscheme predict` makes of a table."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from gp.formulas.models.model import is_model_file
from tests.gp.modelling import export, predict, run, write_model
from tests.helpers import failure, scheme

STORED = Path(__file__).parent / "stored"
QUICK = ["--target", "y", "--generations", "2", "--seed", "1", "--workers", "1", "--pick", "line"]
NAN = math.nan


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def about(*numbers):
    return pytest.approx(numbers, nan_ok=True, abs=1e-6)


def fit(header, rows, *flags):
    Path("d.csv").write_text("\n".join([header, *[",".join(map(str, row)) for row in rows]]))
    run("fit", "d.csv", *QUICK, "--output", "m.scm", *flags)


def fit_steps(steps, more=()):
    rows = [(x, kind, x + step) for x in range(1, 13) for kind, step in steps.items()]
    fit("x,kind,y", [*rows, *more])


# Files.


def test_format_1_opens_and_takes_any_category_and_date():
    table = "kind,flow (m3/s)\na,2\nb,3\nyew,1\nB,1\n"
    assert predict(table, model=STORED / "model-1.scm").numbers == [8, 27.5, 1, 1]
    write_model("(+ x k)", '(x "x") (k "k" "1")', '(note "mine")', version=1)
    assert predict("x,k\n1970-01-03,1.0\n1970-01-03,2\n").numbers == [3, 2]


def test_format_2_opens():
    table = "day,kind,flow (m3/s)\n" + "".join(f"1970-01-02,{kind},2\n" for kind in "abcd")
    assert predict(table, model=STORED / "model-2.scm").numbers == about(108, 108.5, 108, NAN)
    assert scheme().eval(f'((load-model "{STORED}/model-2.scm") 2.0 1.0 1.0)') == 108.5


def test_the_manuals_example_is_a_model_file():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    example = re.search(r"```scheme\n(.*?)```", page, re.DOTALL)[1]
    released = re.sub(r"\(columns .*", "", example).replace("(version 2)", "(version 1)")
    for text in (example, released):
        Path("m.scm").write_text(text + '(delete-file "m.scm")', encoding="utf-8")
        assert predict("flow (m3/s),kind\n2,b\n").numbers == [8.5]
        assert scheme().eval('((load-model "m.scm") 2.0 1.0)') == 8.5
        assert "flow (m3/s)" in export("python").out


HEAD = '(model (version 2) (target "y")'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(model\n(version 3) 17)", "format 3, from a newer evoscheme"),
        ('(model\n(version "2"))', "expected (version n)"),
        ("(model (version 2)\n(target y) (program 1))", 'expected (target "name")'),
        (HEAD + "\n(program 1 2))", "expected (program expression)"),
        (HEAD + "\n(programme 1))", "expected a clause"),
        (HEAD + "\n(program 1 . 2))", "expected a clause"),
        (HEAD + " (program 1)\n(program 2))", "two program clauses"),
        (HEAD + " (program 1) (inputs\nx))", 'expected (variable "column")'),
        (HEAD + ' (program 1) (inputs (x "a")\n(x "b")))', "the same variable"),
        (HEAD + ' (program 1) (columns\n("x" time)))', '("column" date [low high])'),
        (HEAD + ' (program 1) (columns\n("x" number 2 1)))', "least value"),
        (HEAD + ' (program 1) (columns\n("x" number 1 "2")))', "least value"),
        (HEAD + ' (program 1) (columns ("x" date)\n("x" date)))', "described twice"),
        (HEAD + ' (program 1) (columns ("x" text "a")) (inputs\n(x "x" "b")))', "its categories"),
        (HEAD + ' (program 1) (columns ("x" date)) (inputs\n(x "x" "b")))', "no category"),
        (HEAD + " (program 1)\n(width wide))", "expected (width n)"),
        (HEAD + " (program 1))\n" + HEAD + " (program 2))", "this is a second"),
        ("\n" + HEAD + " (program 1)", ""),
        (HEAD + " (program\n(if)))", "if: expected"),
        (HEAD + " (program\n(sin 1 2)))", "sin takes 1"),
        (HEAD + " (program\n(> 1 2)))", "not a number"),
        (HEAD + " (program\n" + "(- " * 5002 + "1" + ")" * 5004, "5,000 deep"),
        (HEAD + " (program\nz))", "unbound variable: z"),
        (HEAD + " (program (if #t 1\n(sine 1))))", "unbound variable: sine"),
        (
            HEAD
            + ' (inputs (x "x")) (primitives (define (f a) (if (> a 0) 1\n(g)))) (program (f x)))',
            "unbound variable: g",
        ),
        (HEAD + " (primitives (define a\nb)) (program 1))", "unbound variable: b"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_damaged_model_is_an_error_with_its_place(text, message):
    Path("m.scm").write_text(text)
    complaint = predict("x\n1\n", status=1).err
    assert complaint.startswith("m.scm:2:") and message in complaint


def test_an_unbound_name_is_found_by_every_way_of_loading():
    write_model("(if (> x 0.0) x (* x rate))")
    reports = [export(language, status=1).err for language in ("python", "latex", "infix", "dot")]
    reports += [failure('(load-model "m.scm")'), failure('(load "m.scm")')]
    assert all("m.scm:2:31: error: unbound variable: rate" in report for report in reports)


def test_code_in_a_primitive_that_can_never_run_is_no_error():
    primitives = "(define noisy #f) (define (f a) (when noisy (display a)) a) (define (g) (exit))"
    write_model("(f x)", clauses=f"(primitives {primitives})", version=1)
    assert predict("x\n2\n").numbers == [2]


def test_a_table_is_not_a_model():
    Path("m.scm").write_text("x;y\n1;2\n")
    assert "m.scm is not a model" in predict("x\n1\n", status=1).err


@pytest.mark.parametrize(
    ("primitives", "program", "message"),
    [
        ('(delete-file "x")', "x", "unbound variable: delete-file"),
        ("(define (f x) (f x))", "(f x)", "budget"),
        ("", "(exit)", "unbound variable: exit"),
        ("", "#0=(+ x #0#)", "at most"),
        ("", "#0=(#0#)", "at most"),
        ("", "#0=(+ x . #0#)", "at most"),
    ],
)
def test_a_model_is_sandboxed(primitives, program, message):
    write_model(program, clauses=f"(primitives {primitives})")
    assert message in predict("x\n1\n", status=1).err


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (';; made by fit\n(model (version 1) (target "y") (inputs) (program 1.0))', True),
        ("(model (version 99) (something new))", True),
        ("(model (version 1) (primitives (exit)))", True),
        ('(model (version 1) (target "y") (inputs) (program 1.0)) (display "mine")', False),
        ('(define f (model (version 1) (target "y") (inputs) (program 1.0)))', False),
        ("(model (version 1)", False),
        ("(model car)", False),
        ("(model . #0=(car . #0#))", False),
        ("x,y\n1,2\n", False),
        ("", False),
    ],
)
def test_only_a_bare_model_counts_as_a_model_file(text, verdict):
    Path("m.scm").write_text(text)
    assert is_model_file("m.scm") is verdict
    assert not is_model_file(".") and not is_model_file("absent")


# Categories and dates.


def test_a_category_that_training_never_saw_gets_no_number():
    fit_steps({"red oak": 0, "elm": 50})
    done = predict("x,kind\n1,red oak\n1,yew\n1,Elm \n1,RedOak\n1,elms\n")
    assert done.numbers == about(1, NAN, 51, 1, NAN)
    assert re.search(r"lines 3, 6.*kind.*never saw 'yew', 'elms'", done.err)
    assert "'Elm' as 'elm'" in done.err


def test_categories_that_differ_in_case_stay_apart():
    fit_steps({"AA": 0, "Aa": 50, "bb": 100})
    assert predict("x,kind\n1,AA\n1,Aa\n1,aa\n1,BB\n").numbers == about(1, 51, NAN, 101)


def test_a_category_in_rows_with_no_target_is_unseen():
    fit_steps({"oak": 0, "elm": 50}, [(1, "yew", ""), (2, "yew", "")])
    assert predict("x,kind\n1,yew\n1,elm\n").numbers == about(NAN, 51)


def test_a_rare_category_is_never_held_out_whole():
    rows = [
        (x, kind, x + 9 * k) for k, kind in enumerate("abcdefgh") for x in range(1 + 30 * (k < 2))
    ]
    fit("x,kind,y", rows, "--test-share", "0.5")
    table = "x,kind\n" + "".join(f"0,{kind}\n" for kind in "abcdefgh")
    assert predict(table).numbers == about(*range(0, 72, 9))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1E3", "007", "1.50"], [1, 2, 3]),
        (["1000", "7", "1.5", "10E2"], [NAN] * 4),
        (["2", "2.0"], [4, 4]),
        (["none"], [5]),
        (["TRUE", "true"], [6, NAN]),
    ],
)
def test_categories_match_though_the_new_column_looks_like_numbers(cells, numbers):
    known = ["1E3", "007", "1.50", "2", "none", "TRUE", "True"]
    inputs = " ".join(f'(v{k} "k" "{label}")' for k, label in enumerate(known, 1))
    labels = " ".join(f'"{label}"' for label in known)
    terms = " ".join(f"(* {k} v{k})" for k in range(1, 8))
    write_model(f"(+ {terms})", inputs, f'(columns ("k" text {labels}))')
    assert predict("z,K\n" + "".join(f"1,{cell}\n" for cell in cells)).numbers == about(*numbers)


def test_a_date_serial_is_not_taken_for_a_count_of_days():
    fit("day,y", [(f"2024-03-{day:02}", 3 * day) for day in range(1, 31)])
    assert predict("day,z\n1 Apr 2024,1\n").numbers == about(96)
    done = predict("day,z\n45383,1\n", status=1)
    assert re.search(r"line 2: '45383' in column 'day'.*date serial", done.err) and not done.out


def test_dates_are_refused_where_training_had_numbers():
    fit("day,y", [(45351 + day, 3 * day) for day in range(1, 31)])
    assert "is a date, but" in predict("day,z\n2024-04-01,1\n", status=1).err


# Rows.

SHEET = 'x,note,t\n1,"two\nlines",\n,,\n\nx,note,t\n-1,a,\n,b,\n2,c,\n'


@pytest.mark.parametrize(
    ("program", "cells"),
    [
        ("(* 2.0 x)", ["2.0", "nan", "nan", "nan", "-2.0", "nan", "4.0"]),
        ("(modulo (exact x) 3)", ["1.0", "nan", "nan", "nan", "2.0", "nan", "2.0"]),
        ('(if (> x 0.0) "up" "=down")', ["up", "nan", "nan", "nan", "'=down", "nan", "up"]),
    ],
)
def test_predictions_line_up_with_the_rows_of_the_sheet(program, cells):
    write_model(program)
    done = predict(SHEET)
    assert done.cells == cells and "1 row (line 8): the column x is empty" in done.err


@pytest.mark.parametrize("table", ["x,u\n1,\n2,oops\n3,4\n4,5\n", "x\n1\n2\n3\n4\n"])
def test_a_column_that_the_formula_does_not_use_costs_nothing(table):
    write_model("(let ((a x)) (cond ((> a 0.0) a) (else 0.0)))", '(u "u") (x "x")')
    assert predict(table).numbers == [1, 2, 3, 4]


def test_a_used_column_with_no_values_gives_no_predictions():
    write_model("(+ x k)", '(x "x") (k "k" "a")')
    done = predict("x,k,z\n1,,1\n2,,1\n")
    assert done.cells == ["nan", "nan"] and "the column k is empty" in done.err


def test_columns_that_go_by_number_must_keep_their_places():
    rows = [(x, x % 3, x % 5) for x in range(1, 20)]
    Path("d.csv").write_text("".join(f"{2 * x},{x},{a},{b},{3 * x}\n" for x, a, b in rows))
    run("fit", "d.csv", "--target", "1", "--ignore", "5", *QUICK[2:], "--output", "m.scm")
    assert predict("NA,4,1,1,1\nNA,5,1,1,1\n").numbers == about(8, 10)
    for table in ("4,1,1,1\n5,1,1,1\n", ",4,1,1,1\n,5,1,1,1\n"):
        assert "trained on 5 columns, not 4" in predict(table, status=1).err
    run("fit", "d.csv", "--target", "5", "--ignore", "1", *QUICK[2:], "--output", "m.scm")
    assert predict("1,4,1,1\n1,5,1,1\n").numbers == about(12, 15)


# Scores.


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_r_squared_is_of_the_rows_that_have_a_prediction_and_a_target(scale):
    write_model(f"(* {scale} (sqrt x))")
    rows = [(1, 1.5), (4, 2), (9, 3.5), (-1, 7), ("", 7)]
    done = predict("x,t\n16,\n" + "".join(f"{x},{t * scale}\n" for x, t in rows))
    wanted = 1 - np.mean([0.25, 0, 0.25]) / np.var([1.5, 2, 3.5])
    assert f"R² against t, on 3 rows: {wanted:.6f}" in done.err
    assert "no finite value for 1 row (line 6)" in done.err


@pytest.mark.parametrize(
    ("classes", "cells"),
    [
        (["007", "1A3"], ["007", "007", "8"]),
        (["a b", "c"], ["A B", "a b", "d"]),
        (["1.5", "2"], ["1.50", "1.5", "2"]),
    ],
)
def test_accuracy_recognises_classes_however_they_are_typed(classes, cells):
    write_model('(if (> x 0.0) "{}" "{}")'.format(*classes))
    done = predict("x,t\n1,\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert "accuracy against t, on 3 rows: 0.666667" in done.err


def test_an_input_is_not_taken_for_the_target():
    write_model("(* 2.0 T)", '(T "T")')
    assert "R²" not in predict("T\n1\n2\n4\n").err


@pytest.mark.parametrize(
    ("table", "line"), [("x,k\n,\n1,a\n", 3), ('x\n""\n\n1\n2\n', 4), ("x,k\n1,a\n", None)]
)
def test_predict_says_where_to_paste_if_not_below_the_first_line(table, line):
    write_model("x")
    expected = f"the first prediction is for line {line}\n" if line else ""
    assert predict(table).err == expected


def test_the_python_export_doubts_the_times_that_predict_doubts():
    write_model("x")
    module = {}
    exec(export("python").out, module)
    assert module["predict"]({"x": ["6:00", "9:00:00"]}).tolist() == [0.25, 0.375]
    assert "ambiguous" in predict("x\n58:30\n1:01:05\n", status=1).err
    with pytest.raises(ValueError, match="hours or minutes"):
        module["predict"]({"x": ["58:30", "1:01:05"]})
