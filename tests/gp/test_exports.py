"""Every export gives the answer that `evoscheme predict` gives, or is refused by name."""

import ctypes
import datetime
import itertools
import math
import re
import shutil
import subprocess
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gp
from gp.formulas.models.model import load_model
from gp.formulas.models.symbolic import to_sympy
from sexpr import SchemeError
from tests.gp import latex
from tests.gp.expressions import every_operation, expression
from tests.gp.modelling import export, predict, run, write_model
from tests.helpers import scheme

needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
SCHEME = scheme()
LIBRARIES = itertools.count()  # a library that is loaded twice from one path is not read again


@pytest.fixture(autouse=True, scope="module")
def _in_a_folder_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("exports"))
        yield


def python_module():
    namespace = {}
    exec(export("python").out, namespace)
    return namespace["predict"]


def c_library(source):
    path = Path(f"model{next(LIBRARIES)}.so").absolute()
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "-o", path, "-xc", "-", "-lm"], input=source.encode(), check=True)
    return ctypes.CDLL(str(path))


def c_answers(function, rows, classifies=False):
    function.restype = ctypes.c_char_p if classifies else ctypes.c_double
    answers = [function((ctypes.c_double * len(row))(*row)) for row in rows]
    return [answer.decode() for answer in answers] if classifies else answers


def sympy_expression(classes=()):
    return SCHEME.do(lambda: to_sympy(load_model("m.scm"), classes=classes))


# Generated models.

PRIMITIVES = """(primitives
  (define (hinge a b) (if (and (> a b) (not (zero? b))) (- a b) 1.0))
  (define (cube a) (do ((k 0 (+ k 1)) (p 1 (* p a))) ((= k 3) p)))
  (define-syntax choose (syntax-rules () ((_ t a b) (if t b a)))))"""
GRID = [(x, y) for x in (0.0, -1.5, 0.5, 2.5) for y in (0.0, -2.0, 1.0, 0.5)]
ROWS = [*GRID, (-0.0, 1e200), (math.nan, 1.0), (1.0, math.nan)]
CLASSES = ["oak", "elm", "ash"]


# Each capital stands for one of the forms of that name. E and B are computed without rounding,
# so regrouping them can't move a value across a step. S is always defined, and P need not be.
FORMS = {
    "E": """(+ E E); (+ E E E); (- E E); (- E E E); (- E); (* E E); (* E E E); (+ E); (abs E);
        (square E); (min E E); (max E E E); (round E); (floor E); (ceiling E); (truncate E); (% E 4);
        (if B E E); (cond (B E) (B E) (else E)); (let ((v E) (w E)) (* v (- w v))); (hinge E E);
        (cube E); (choose B E E)""",
    "B": """(< E E); (> E E); (<= E E); (>= E E E); (< E E E); (= E E); (zero? E); (positive? E);
        (and B B); (or B B B); (not B); (xor B B); (nand B B); (nor B B); (if B B B)""",
    "S": """(% S E); (safe-log E); (safe-sqrt E); (sin S); (cos E); (atan S); (tanh S); (+ S S);
        (- S S); (* S S); (* -0.30000000000000004 S); (+ S 1.2345678901234567e-9); (* 1/3 S);
        (* S 6.283185307179586); (% -0.07957747154594767 E); (- S 1.5707963267948966);
        (if B S S); (max S E); (- S)""",
    "P": """(/ P E); (/ E); (/ E E E); (log E); (log E 2); (sqrt E); (exp E); (expt E E); (+ P S);
        (expt E 0.5); (expt E -3); (expt E -0.6666666666666666);
        (asin E); (acos E); (tan E); (sinh E); (cosh E); (atan E E);
        (min P P); (max P P); (if (not (< P E)) P P); (* P P); (% E P); (safe-log P)""",
    "C": '(if (> E 0.0) "oak" "elm"); (if (> (% E E) 0.0) "oak" (if (> E 0.0) "elm" "ash"))',
}
NUMBERS = ["x", "y", "x", "y", "0.0", "1.0", "-2.0", "0.5", "(+ x 3)"]
TRUTHS = ["(< x y)", "(> y 0)", "(= x 0.5)", "#t", "#f"]


def programs(names):
    def grown(random, name, depth):
        if name != "C" and (depth <= 0 or (depth < 3 and random.random() < 0.3)):
            return random.choice(TRUTHS if name == "B" else NUMBERS)
        form = random.choice(FORMS[name].split(";")).strip()
        return re.sub("[A-Z]", lambda part: grown(random, part[0], depth - 1), form)

    return st.builds(grown, st.integers().map(Random), st.sampled_from(names), st.just(3))


def predicted(program, rows):
    write_model(program, '(x "x") (y "y")', PRIMITIVES)
    done = predict("x,y,z\n" + "".join(f"{x},{y},z\n" for x, y in rows))
    return done.cells if '"' in program else done.numbers


def agree(found, wanted):
    if isinstance(wanted[0], str):
        return found == wanted
    return found == pytest.approx(wanted, rel=1e-9, abs=1e-12, nan_ok=True)


@every_operation
def test_every_operation_is_exported_with_its_value(operation):
    wanted = predicted(expression(operation), GRID)
    assert agree(python_module()(pd.DataFrame(GRID, columns=["x", "y"])).tolist(), wanted)
    formula, symbolic = latex.reader(export("latex").out.strip()), sympy_expression()
    with np.errstate(all="ignore"):
        assert agree([formula(x=x, y=y) for x, y in GRID], wanted)
    for (x, y), value in zip(GRID, wanted, strict=True):
        if math.isfinite(value):
            assert agree([float(symbolic.subs({"x": x, "y": y}))], [value])
    if shutil.which("cc"):
        assert agree(c_answers(c_library(export("c").out).predict, GRID), wanted)


@given(programs("ESPC"))
@example("(/ 1.0 (min x (- x)))")
@example("(max 1.0 (sqrt x))")
@example("(if (nan? (log x)) 1.0 (if (finite? (/ y x)) 2.0 3.0))")
@example("(/ 1.0 (round (* -0.1 x)))")
@example("(- 1.0 +inf.0)")
def test_python_gives_what_predict_gives_to_the_bit(program):
    wanted = predicted(program, ROWS)
    found = python_module()(pd.DataFrame(ROWS, columns=["x", "y"]))
    assert list(map(str, found.tolist())) == list(map(str, wanted))


@needs_c
@settings(max_examples=6)
@given(st.lists(programs("ESPC"), min_size=15, max_size=15))
@example(["(max 1.0 (sqrt x))", "(/ 1.0 (min x (- x)))", "(expt x 0.0)", "(- 1.0 +inf.0)", "x"])
def test_c_gives_what_predict_gives(programs):
    wanted, sources = [], []
    for number, program in enumerate(programs):
        wanted.append(predicted(program, ROWS))
        sources.append(export("c").out.replace("predict", f"predict{number}"))
    library = c_library("".join(sources))
    for number, program in enumerate(programs):
        found = c_answers(library[f"predict{number}"], ROWS, '"' in program)
        assert agree(found, wanted[number]), program


@given(programs("ESPC"))
@example("(* (+ x y 1.0) (- (+ x y)))")
@example("(+ (/ x y) (% y x) (log x) (safe-log y))")
@example("(expt (expt (- x) 2.0) (- y))")
@example("(cube (cube (+ (* x y 0.5) (square (- x y 1e-9)))))")
def test_latex_reads_back_as_what_predict_gives(program):
    wanted = predicted(program, GRID)
    formula = latex.reader(export("latex").out.strip())
    with np.errstate(all="ignore"):
        assert agree([formula(x=x, y=y) for x, y in GRID], wanted)


@settings(max_examples=50)
@given(programs("ESC"))
@example("(+ (round (+ x y)) (* 10.0 (truncate x)) (* 100.0 (floor x)) (* 1000.0 (ceiling x)))")
@example("(if (<= (* x 0.6000000000000001) 0.30000000000000004) 1.0 2.0)")
@example("(if (not (> (% x y) (safe-log (if (< x y) x y)))) 1.0 2.0)")
@example("(+ 1.0 (% y (if (> x 0.0) x 0.0)))")
@example("(+ (atan x y) (if (> (atan y x) 0.0) 1.0 0.0))")
@example("(+ (expt (exp x) y) (log (cosh x) 2) (/ (sinh x) (+ 3.0 y) 2.0) (asin (* 0.25 x)))")
def test_sympy_gives_what_predict_gives(program):
    wanted, symbolic = predicted(program, GRID), sympy_expression(CLASSES)
    wanted = [CLASSES.index(cell) if '"' in program else cell for cell in wanted]
    symbols = sympy.symbols("x y")
    with np.errstate(all="ignore"):
        function = sympy.lambdify(symbols, symbolic)
        assert agree([float(function(*np.array(row))) for row in GRID], wanted)
    for row, value in list(zip(GRID, wanted, strict=True))[::5]:
        assert agree([float(symbolic.subs(list(zip(symbols, row, strict=True))))], [value])


@given(programs("ESC"))
def test_predict_gives_what_the_scheme_procedure_gives(program):
    wanted, procedure = predicted(program, GRID), SCHEME.eval('(load-model "m.scm")')
    found = [procedure(*row) for row in GRID]
    assert agree(found if '"' in program else list(map(float, found)), wanted)


# Columns as people hold them.

MOMENTS = "day,z\n2024-04-01T06:00:00Z,z\n1969-12-31T23:00:00Z,z\n,z\n"


@pytest.mark.parametrize(
    "held",
    [
        lambda times: times,
        lambda times: times.dt.tz_convert("Asia/Kolkata"),
        lambda times: times.dt.tz_localize(None).astype("datetime64[s]"),
        lambda times: times.dt.tz_localize(None).astype("datetime64[ns]").to_numpy(),
        lambda times: times.dt.tz_localize(None).to_numpy().astype("datetime64[h]"),
        lambda times: [times[0].to_pydatetime(), datetime.datetime(1969, 12, 31, 23), None],
        lambda times: ["2024-04-01 08:00+02:00", "1969-12-31T23:00:00Z", ""],
        lambda times: pd.read_csv("new.csv")["day"],
    ],
)
@pytest.mark.parametrize("clauses", ["", '(columns ("day" date))'])
def test_python_reads_dates_as_predict_does(held, clauses):
    write_model("day", '(day "day")', clauses)
    wanted = predict(MOMENTS).numbers
    assert agree(wanted, [19814.25, -1 / 24, math.nan])
    times = pd.to_datetime(pd.read_csv("new.csv")["day"])
    assert agree(python_module()({"day": held(times)}).tolist(), wanted)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("2024-04-01|", [datetime.date(2024, 4, 1), pd.NaT]),
        ("06:00|18:00:30", [datetime.time(6), "18:00:30"]),
        ("36:00:00|", pd.to_timedelta(["36h", None])),
        ("36:00:00|", [datetime.timedelta(hours=36), None]),
        ("2|NA", pd.array([2, None], "Int64")),
        ("2|", np.ma.array([2, 3], mask=[False, True])),
        ("2.5|-", [" 2.5", "-"]),
        ("TRUE|", pd.array([True, None], "boolean")),
    ],
)
def test_python_reads_other_cells_as_predict_does(text, cells):
    write_model("(if (> x 0.0) x -1.0)")
    wanted = predict("X,z\n" + "".join(f"{cell},z\n" for cell in text.split("|"))).numbers
    assert agree(python_module()({"X": cells}).tolist(), wanted)


@pytest.mark.parametrize(
    ("kind", "cells", "cause"),
    [
        ("date", [45383.0], "plain numbers"),
        ("date", ["45383"], "plain numbers"),
        ("date", ["01/02/2024"], "neither a number nor an ISO date"),
        ("number", pd.to_datetime(["2024-04-01"]), "has dates"),
    ],
)
def test_python_refuses_a_column_of_the_wrong_kind(kind, cells, cause):
    write_model("x", clauses=f'(columns ("x" {kind}))')
    with pytest.raises(ValueError, match=f"'x'.*{cause}"):
        python_module()({"x": cells})


KNOWN = '(columns ("k" text "AA" "Aa" "red oak" "007" "1E3" "2" "None"))'
CATEGORIES = '(a "k" "AA") (b "k" "red oak") (c "k" "007") (d "k" "2")'
EMPTY = {"keep_default_na": False, "na_values": ["", "NA"]}
TYPED = ["AA", "Aa", "aa", "Red  Oak", "yew", "", "007", "1E3", "2", "None"]


@pytest.mark.filterwarnings("ignore:column 'k'")
@pytest.mark.parametrize("known", [KNOWN, ""])
@pytest.mark.parametrize("cells", [TYPED, ["007", "1E3", "2", ""], ["2", "2"], ["AA", "NA"]])
def test_python_reads_categories_as_predict_does(known, cells):
    write_model("(+ a (* 2.0 b) (* 4.0 c) (* 8.0 d))", CATEGORIES, known)
    wanted = predict("k,z\n" + "".join(f"{cell},1\n" for cell in cells)).numbers
    for kind in (None, "string", "category"):
        frame = pd.read_csv("new.csv", dtype={"k": kind} if kind else None, **EMPTY)
        assert agree(python_module()(frame).tolist(), wanted)


def test_python_names_a_category_that_training_never_saw():
    write_model("a", CATEGORIES, KNOWN)
    with pytest.warns(UserWarning, match="'k'.*'yew'"):
        assert agree(python_module()({"k": ["yew", "AA"]}).tolist(), [math.nan, 1])


@needs_c
@pytest.mark.parametrize("known", [KNOWN, ""])
def test_c_reads_categories_and_dates_as_predict_does(known):
    clauses = known.replace("(columns", '(columns ("day" date)') or '(columns ("day" date))'
    write_model(
        "(+ a (* 2.0 b) (* 4.0 c) (* 8.0 d) (* 16.0 day))", f'{CATEGORIES} (day "day")', clauses
    )
    dates = [datetime.date(1900 + 25 * k, k + 1, 28) for k in range(len(TYPED))]
    wanted = predict("k,day\n" + "".join(map("{},{}\n".format, TYPED, dates))).numbers
    library = c_library(export("c").out)
    library.predict_category.restype = library.predict_days.restype = ctypes.c_double
    rows = [
        [library.predict_category(k, cell.encode()) for k in range(4)]
        + [library.predict_days(date.year, date.month, date.day)]
        for cell, date in zip(TYPED, dates, strict=True)
    ]
    assert agree(c_answers(library.predict, rows), wanted)


# Users' text.

AWKWARD = ['x"); /* \\ ??/', "y '''é {0} \"\"\""]
QUOTED = [name.replace("\\", "\\\\").replace('"', '\\"') for name in AWKWARD]


@needs_c
def test_names_stay_text_in_code():
    inputs = f'(x "{QUOTED[0]}") (y "{QUOTED[1]}" "{QUOTED[0]}\\n")'
    clauses = f'(columns ("{QUOTED[1]}" text "{QUOTED[0]}\\n" "*/"))'
    write_model(f'(if (> (+ x y) 0.0) "{QUOTED[0]}" "{QUOTED[1]}")', inputs, clauses)
    found = python_module()({AWKWARD[0]: [1.0, -1.0], AWKWARD[1]: ["*/", "*/"]})
    assert found.tolist() == AWKWARD
    library = c_library(export("c").out)
    assert c_answers(library.predict, [[1, 0], [-1, 0]], True) == AWKWARD
    assert (ctypes.c_char_p * 2).in_dll(library, "predict_inputs")[0].decode() == AWKWARD[0]


def test_typeset_names_stay_text_and_protection_is_stated():
    write_model(r"(- (% 1e-9 |\\a b|) (* -2.0 (square (+ |\\a b| 1.0))))", r'(|\\a b| "x")')
    name = r"\text{\textbackslash{}a b}"
    assert export("latex").out.strip() == (
        rf"t = \frac{{1 \times 10^{{-9}}}}{{{name}}}"
        rf" - \left(-2 \left({name} + 1\right)^{{2}}\right)"
        r" \qquad \text{where } \frac{a}{0} = 0"
    )
    assert export("infix").out.splitlines()[1:] == ["where a / b is 0 when b is 0"]


def test_a_typeset_name_cannot_pass_for_arithmetic():
    write_model("(* |a+b| |2020| |v_$ (m/s)|)", '(|a+b| "a") (|2020| "b") (|v_$ (m/s)| "c")')
    assert export("latex").out.strip() == (
        r"t = \left[\text{a+b}\right] \left[\text{2020}\right] \cdot \text{v\_\$ (m/s)}"
    )


@pytest.mark.parametrize("language", ["latex", "infix"])
def test_a_reader_is_told_what_dates_and_categories_count(language):
    write_model("(+ day k=a b)", '(day "day") (k=a "k" "a") (b "k" "b")', '(columns ("day" date))')
    text = export(language).out
    assert "days since 1970-01-01" in text and "[column=text] is 1" in text
    assert 'is 1 where "k" is "b"' in text


def test_a_redefined_built_in_is_the_users_in_every_export():
    write_model("(square x)", clauses="(primitives (define (square a) (* 2.0 a)))")
    assert predict("x\n3\n").numbers == python_module()({"x": [3]}).tolist() == [6]
    assert export("latex").out.strip() == r"t = 2 x"
    assert export("infix").out.splitlines()[0] == "square(x)"
    assert sympy_expression() == 2 * sympy.Symbol("x")


# Refusals and sizes.


@pytest.mark.parametrize("language", ["python", "c", "latex"])
@pytest.mark.parametrize(
    ("program", "cause"),
    [("(+ 1.0 (modulo x 2))", "m.scm:2:17.*modulo"), ("(down x)", "loops or recurs")],
)
def test_what_cannot_be_translated_is_refused_by_name(language, program, cause):
    write_model(program, clauses="(primitives (define (down n) (if (< n 1) 2 (down (- n 1)))))")
    assert agree(predict("x,z\n3,1\n,1\n").numbers, [2, math.nan])
    assert re.search(cause, export(language, status=1).err)


@pytest.mark.parametrize(
    "program",
    [
        "(+ x " * 2000 + "x" + ")" * 2000,
        "(+ " + "(* 1.0 x) " * 2001 + ")",
        "(if (< x 0.0) 0.0 " * 1000 + "(* 2001.0 x)" + ")" * 1000,
        "(* 2001.0 " + "(mean " * 200 + "x" + ")" * 201,
    ],
    ids=["deep", "wide", "tests", "shared"],
)
def test_a_large_model_is_exported_in_proportion(program):
    write_model(program, clauses="(primitives (define (mean a) (* 0.5 (+ (abs a) a))))")
    assert predict("x\n2\n").numbers == python_module()({"x": [2]}).tolist() == [4002]
    for language in ("c", "latex", "infix", "dot"):
        assert len(export(language).out) < 40 * len(program)
    try:
        assert float(sympy_expression().subs("x", 2)) == 4002
    except SchemeError as error:
        assert "can't be translated to SymPy" in str(error)


def test_sympy_keeps_a_negated_test_of_an_undefined_value():
    write_model("(if (not (< 1.0 (sqrt x))) 1.0 2.0)")
    with np.errstate(all="ignore"):
        found = sympy.lambdify("x", sympy_expression())(np.array([-1.0, 4.0]))
    assert found.tolist() == predict("x\n-1\n4\n").numbers == [1, 2]


def test_sympy_refuses_a_test_for_nan():
    write_model("(if (nan? (sqrt x)) 0.0 (sqrt x))")
    with pytest.raises(SchemeError, match=r"SymPy.*NaN"):
        sympy_expression()


def test_a_classifier_of_many_divisions_has_one_test_in_sympy():
    terms = " ".join(f"(% 1.0 (- x {k}.0))" for k in range(30))
    write_model(f'(if (> (+ {terms}) 0.0) "oak" "elm")')
    symbolic = sympy_expression(CLASSES)
    assert len(symbolic.args) == 2
    found = [CLASSES[symbolic.subs("x", x)] for x in (0, 29)]
    assert found == predict("x\n0\n29\n").cells == ["elm", "oak"]


def test_an_estimator_exports_the_model_that_it_saves():
    x = np.random.default_rng(0).uniform(-2, 2, (80, 2))
    labels = np.where(x[:, 0] > 1, "c", np.where(x[:, 0] * x[:, 1] > 0, "a", "b"))
    fitted = gp.SymbolicClassifier(generations=2, population=80, n_jobs=1, random_state=1)
    wanted = fitted.fit(x, labels).predict(x).tolist()
    fitted.save("m.scm")
    assert python_module()({"x0": x[:, 0], "x1": x[:, 1]}).tolist() == wanted
    positions = sympy.lambdify(sympy.symbols("x0 x1"), fitted.sympy())(*x.T)
    assert fitted.classes_[positions.astype(int)].tolist() == wanted
    assert fitted.latex() == run("export", "m.scm", "--to", "latex").out.strip()


def test_pi_is_a_number_where_a_column_has_its_name():
    write_model(f"(* {math.pi} x)")
    assert sympy_expression() == sympy.pi * sympy.Symbol("x")
    write_model(f"(* {math.pi} π pi)", '(π "π") (pi "pi")')
    assert export("infix").out.strip() == f"{math.pi} * π * pi"
    assert not sympy_expression().has(sympy.pi)
