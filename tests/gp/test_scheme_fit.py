"""`fit` in Scheme is the command's, and leaves the script as it found it."""

import json
from pathlib import Path

import pytest

from tests.gp.modelling import run
from tests.helpers import failure, printed, scheme

RATES = """(define rates
  (table '(|S (mM)| v) (map (lambda (s) (list s (+ (/ (* 10 s) (+ 2 s)) (* 0.01 (sin s))))) (iota 12 1))))"""
LAW = "(define law (fit rates 'v '(form (/ (* v-max |S (mM)|) (+ K |S (mM)|))) '(start (v-max 9))))"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_form_gives_constants_a_procedure_and_a_model():
    script = scheme(f'{RATES} {LAW} (save-model law "m.scm") (write law) (show-fit law)')
    value, error = script.eval("(cdr (assq 'v-max (fitted-constants law)))")
    assert 0 < abs(value - 10) < 4 * error < 0.1
    both = """(list ((fitted-procedure law) 2) ((load-model "m.scm") 2))"""
    assert script.eval(both) == [pytest.approx(5, abs=0.02)] * 2
    assert script.eval("(assq 'size (car (fitted-front law)))")
    assert printed(script).startswith("#<fit: v = ")
    assert "Test RMSE" in printed(script)
    assert script.host.seed is None


def test_the_command_and_scheme_give_the_same_fit():
    Path("d.csv").write_text("x,y\n" + "".join(f"{x},{x * x + x % 3}\n" for x in range(16)))
    found = json.loads(
        run("fit", "d.csv", "--target", "y", "--form", "a*x^2", "--seed", 5, "--json").out
    )
    script = scheme("""(define law (fit (read-csv "d.csv") 'y '(form "a*x^2") '(seed 5)))""")
    assert script.eval("(fitted-scores law 'test-rmse)") == found["test_rmse"]


def test_a_search_resumes_from_the_hosts_checkpoint_with_its_seed():
    text = f"{RATES} (define law (fit rates 'v '(generations 0) '(islands 1)))"
    first, second = (scheme(text, seed, checkpoint="run", workers=1) for seed in (1, 2))
    for question in ("(fitted-scores law 'seed)", "(fitted-scores law 'test-rmse)"):
        assert first.eval(question) == second.eval(question)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("'(second 5)", "expected an option: seconds"),
        ("'(seconds 0)", "expected (seconds number-above-0), got (seconds 0)"),
        ("'(seconds 1) '(seconds 2)", "given twice"),
        ("'(start V 1)", "expected (start (name number) ...)"),
        ("'(test 5)", "expected a table"),
        ("'(weights w)", "there is no column 'w'"),
        ("'test-last `(test ,rates)", "give (test) or (test-last), not both"),
        ("'(form (+ a-b a_b))", "too like another name"),
        ("'(form #0=(+ 1 #0#))", "nested too deeply"),
    ],
)
def test_a_wrong_option_is_an_error_with_its_place(options, message):
    complaint = failure(f"{RATES}\n(fit rates 'v {options})")
    assert complaint.startswith("test.scm:3:")
    assert message in complaint


def test_saving_replaces_only_a_model():
    Path("job.scm").write_text("(mine)")
    assert "is not a model" in failure(f'{RATES} {LAW} (save-model law "job.scm")')
    assert Path("job.scm").read_text() == "(mine)"


def test_a_users_own_fit_wins():
    script = scheme("(define (early) (fit 2)) (define (fit x) (* x x)) (define save-model 1)")
    assert script.eval("(+ (early) save-model)") == 5
    named = "(experiment (terminals fit) (functions (+ _ _)) (fitness (regression t 'y)))"
    table = "(define t (table '(fit y) '((1 2) (2 4))))"
    assert scheme(table).eval(f"(score {named} '(+ fit fit))") == 1
