import ctypes
import subprocess
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.formulas import code, typesetting
from gp.formulas.encoding import Input, encode
from gp.formulas.models import Model, decision_list, is_model_file, load_model
from gp.initialisation import Nursery
from gp.tables import Table
from sexpr import SchemeError, Symbol, read, write
from tests.helpers import scheme

SCHEME = scheme()

DEFINITIONS = [read("(define (own a b) (if (and (> a b) (not (zero? b))) (/ a b) 1.0))")]
SCHEME.eval(write(DEFINITIONS[0]))
SHAPES = "(+ _ _) (- _ _) (* _ _) (% _ _) (square _) (safe-sqrt _) (safe-log _) (cos _) (abs _) (min _ _) (own _ _)"
PRIMITIVES = SCHEME.eval(
    f"(experiment (terminals x y x y 0.0 1.0 -2.0) (functions {SHAPES}) (fitness tree-size))"
).primitives
NAMES = ['x"); /* \\', "y\n'''é"]
INPUTS = [Input(Symbol("x"), NAMES[0]), Input(Symbol("y"), NAMES[1])]
GRID = np.array([[x, y] for x in (0.0, -1.0, 0.37, 2.0) for y in (0.0, -2.0, 1.0, 3.3)]).T


def random_model(seed):
    return Model(
        "z_1 & $", INPUTS, Nursery(PRIMITIVES, Random(seed)).program(2, 4, 40).datum, DEFINITIONS
    )


def predictions(model):
    return SCHEME.do(lambda: model.predict(GRID))


def exported_python(model):
    namespace = {}
    exec(SCHEME.do(lambda: code.to_python(model)), namespace)
    return namespace["predict"](dict(zip(NAMES, GRID, strict=True)))


def exported_c(model, path, kind=ctypes.c_double):
    path.with_suffix(".c").write_text(SCHEME.do(lambda: code.to_c(model)))
    subprocess.run(
        [
            "cc",
            "-std=c99",
            "-Wall",
            "-Werror",
            "-Wno-unused",
            "-shared",
            "-fPIC",
            "-o",
            path,
            path.with_suffix(".c"),
            "-lm",
        ],
        check=True,
    )
    library = ctypes.CDLL(str(path))
    library.predict.restype = kind
    assert (ctypes.c_char_p * 2).in_dll(library, "predict_inputs")[1].decode() == NAMES[1]
    return [library.predict((ctypes.c_double * 2)(*row)) for row in GRID.T]


@given(st.integers())
def test_a_saved_model_and_its_python_give_what_scheme_gives(tmp_path_factory, seed):
    model, path = random_model(seed), tmp_path_factory.getbasetemp() / "model.scm"
    SCHEME.do(lambda: model.save(path, NAMES))
    wanted = SCHEME.eval(f'(load "{path}")')
    np.testing.assert_allclose(
        predictions(SCHEME.do(lambda: load_model(path))),
        [wanted(*row) for row in GRID.T.tolist()],
        atol=1e-12,
    )
    np.testing.assert_array_equal(exported_python(model), predictions(model))


@pytest.mark.parametrize("seed", range(12))
def test_exported_c_gives_what_predict_gives(seed, tmp_path):
    model = random_model(seed)
    np.testing.assert_allclose(exported_c(model, tmp_path / "m.so"), predictions(model), atol=1e-12)


def test_a_classifier_is_exported_too(tmp_path):
    model = Model("z", INPUTS, decision_list([Symbol("x"), read("(- y 1.0)")], ['"a"', "b\\", "c"]))
    wanted = predictions(model).tolist()
    assert wanted[:4] == ["c", "c", "c", "b\\"]
    assert exported_python(model).tolist() == wanted
    assert [
        name.decode() for name in exported_c(model, tmp_path / "m.so", ctypes.c_char_p)
    ] == wanted


def test_typeset_names_stay_text_and_protection_is_stated():
    model = Model(
        "z_1 & $",
        [Input(Symbol(r"\a b"), r"\a b")],
        read(r"(- (% 1e-9 |\\a b|) (* -2.0 (square (+ |\\a b| 1.0))))"),
    )
    name = r"\text{\textbackslash{}a b}"
    assert SCHEME.do(lambda: typesetting.to_latex(model)) == (
        rf"\text{{z\_1 \& \$}} = \frac{{1 \times 10^{{-9}}}}{{{name}}}"
        rf" - \left(-2 \cdot \left({name} + 1\right)^{{2}}\right)"
        r" \qquad \text{where } \frac{a}{0} = 0"
    )
    assert SCHEME.do(lambda: typesetting.conventions(model)) == ["a / b is 0 when b is 0"]


def test_format_1_still_opens():
    model = SCHEME.do(lambda: load_model(Path(__file__).parent / "stored" / "model-1.scm"))
    table = Table.from_columns({"kind": ["a", "b"], "flow (m3/s)": [2.0, 3.0]})
    assert SCHEME.do(lambda: model.predict(encode(table, model.inputs))).tolist() == [8.0, 27.5]


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ('(primitives (delete-file "x")) (program x)', "unbound variable: delete-file"),
        ("(primitives (define (f x) (f x))) (program (f x))", "budget"),
        ("(program (exit))", "unbound variable: exit"),
        ("(program #0=(+ x #0#))", "at most"),
    ],
)
def test_a_model_is_sandboxed(tmp_path, clauses, message):
    (tmp_path / "m.scm").write_text(f'(model (version 1) (target "y") (inputs (x "x")) {clauses})')
    with pytest.raises(SchemeError, match=message):
        SCHEME.do(lambda: load_model(tmp_path / "m.scm").predict(np.ones((1, 1))))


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
        ("x,y\n1,2\n", False),
        ("", False),
    ],
)
def test_only_a_bare_model_counts_as_a_model_file(tmp_path, text, verdict):
    (tmp_path / "m.scm").write_text(text)
    assert is_model_file(tmp_path / "m.scm") is verdict
    assert not is_model_file(tmp_path) and not is_model_file(tmp_path / "absent")
