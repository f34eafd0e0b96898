"""A checkpoint is refused when its programs would score differently, and only then."""

import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gp
from sexpr import SchemeError
from tests.helpers import COMMAND, Notices, command, failure, printed, scheme

STORED = Path(__file__).parent / "stored"
JOB = """(define goals (vector 7))
  (define (damp x) (/ x (+ 1 (abs x))))
  (define points (table '(x y) '((0 1) (1 2) (2 5))))
  (define (gap p) (abs (- ((program->procedure p) 2.) (vector-ref goals 0))))
  (define memo (make-hash-table))
  (define (remembered p) (hash-table-ref memo p (lambda () (hash-table-set! memo p (gap p)) (gap p))))
  (run (experiment (terminals x) (functions (+ _ _)) (fitness tree-size) (parameters (population 5) (seed 1))
                   (termination (generations 1))))
  (write (final-population (run (experiment (terminals x random-real) (functions (+ _ _) (* _ _) (damp _))
    (fitness FITNESS) (parameters (population 30) (max-size 20) (seed 1)) (termination (generations 2))))))"""
MEASURES = [
    "(minimize gap)",
    "(minimize remembered)",
    "(lambda (p) (- (random-real) (gap p)))",
    "(case-errors (lambda (p) (list (gap p) 1)))",
    "(regression points 'y)",
]


@pytest.mark.parametrize("fitness", MEASURES)
def test_an_edit_is_refused_if_and_only_if_it_changes_a_score(tmp_path, fitness):
    path, text = tmp_path / "run", JOB.replace("FITNESS", fitness)
    scheme(text, checkpoint=path)
    saved = path.read_bytes()
    data = ("(2 5)", "(2 5.001)") if "points" in fitness else ("(vector 7)", "(vector 7.001)")
    for change in (data, ("(+ 1 (abs x))", "(+ 1.01 (abs x))")):
        assert "cannot use the checkpoint" in failure(text.replace(*change), checkpoint=path)
    assert path.read_bytes() == saved
    longer = text.replace("(generations 2)", "(generations 4)")
    harmless = longer.replace("(/ x (+ 1 (abs x)))", "(let ((d (+ (abs x) 1))) (/ x d))")
    harmless = harmless.replace("goals", "aims").replace("(seed 1)", "(seed 1) (native #f)")
    notices = Notices()
    assert printed(scheme(harmless, checkpoint=path, observer=notices)) == printed(scheme(longer))
    assert notices.about("after generation 2") and not notices.about("afresh")


def test_the_order_of_a_tables_rows_does_not_count(tmp_path):
    text = JOB.replace("FITNESS", MEASURES[-1])
    first = printed(scheme(text, checkpoint=tmp_path / "run"))
    moved = text.replace("(0 1) (1 2)", "(1 2) (0 1)")
    assert printed(scheme(moved, checkpoint=tmp_path / "run")) == first


def evolve(cost, generations, **options):
    plan = gp.experiment(
        ["x", gp.random_real()], "+*", gp.minimize(cost), population=30, generations=generations
    )
    return gp.run(plan, seed=1, **options)


def test_a_file_that_python_fitness_reads_is_part_of_the_scores(tmp_path):
    goal, path = tmp_path / "goal", tmp_path / "run"
    goal.write_text("7")
    evolve(lambda f: abs(f(2.0) - float(goal.read_text())), 2, checkpoint=path)
    assert len(evolve(lambda f: abs(7 - f(2.0)), 3, checkpoint=path).history) == 4
    goal.write_text("900")
    with pytest.raises(SchemeError, match="would now score differently"):
        evolve(lambda f: abs(f(2.0) - float(goal.read_text())), 4, checkpoint=path)


def test_neither_tiny_costs_nor_a_memo_and_a_generator_hide_a_change(tmp_path):
    def remembering(goal):
        memo, generator = {}, random.Random()
        return lambda f: memo.setdefault(f, abs(f(2.0) - goal)) + generator.random()

    for name, cost in {
        "tiny": lambda goal: lambda f: 1e-18 * abs(f(2.0) - goal),
        "memo": remembering,
    }.items():
        evolve(cost(7), 2, checkpoint=tmp_path / name)
        evolve(cost(7), 3, checkpoint=tmp_path / name)
        with pytest.raises(SchemeError, match="would now score differently"):
            evolve(cost(900), 3, checkpoint=tmp_path / name)


def test_scores_that_never_repeat_are_found_afresh(tmp_path):
    notices = Notices()
    evolve(lambda f: 1 + time.perf_counter_ns() % 99991, 2, checkpoint=tmp_path / "run")
    result = evolve(lambda f: f.size, 2, checkpoint=tmp_path / "run", observer=notices)
    assert notices.about("scored afresh")
    assert all(fitness == 1 / (1 + tree.size) for tree, fitness in result.final_population)


def stored(tmp_path, name):
    shutil.copy(STORED / name, tmp_path / "run")
    return (STORED / f"{name}.scm").read_text()


@pytest.mark.parametrize("name", ["checkpoint-1", "checkpoint-2"])
def test_each_format_opens_is_checked_and_breeds_onward(tmp_path, name):
    text, path = stored(tmp_path, name), tmp_path / "run"
    assert "score differently" in failure(text.replace("(* 2 x)", "(* 3 x)"), checkpoint=path)
    assert "other primitives" in failure(text.replace("twice", "double"), checkpoint=path)
    assert "other parameters" in failure(
        text.replace("(islands 2)", "(islands 4)"), checkpoint=path
    )
    before = scheme(text, checkpoint=path).eval("(history result 'best)")
    assert len(before) == 4 and path.read_bytes() == (STORED / name).read_bytes()
    after = scheme(text.replace("generations 3", "generations 6"), checkpoint=path)
    assert after.eval("(history result 'best)")[:4] == before
    assert after.eval("(length (history result))") == 7
    assert path.read_bytes().startswith(b"evoscheme checkpoint 2 ")


def test_format_2_gives_back_what_was_accumulated(tmp_path):
    run = scheme(stored(tmp_path, "checkpoint-2"), checkpoint=tmp_path / "run")
    assert run["calls"] == run.eval("(length seen)") == run.eval("(evaluations result)") >= 80


def test_format_1_is_scored_afresh_where_it_cannot_be_replayed(tmp_path):
    notices = Notices()
    text = stored(tmp_path, "checkpoint-1-random").replace("(tree-size p)", "(* 9 (tree-size p))")
    run = scheme(text, checkpoint=tmp_path / "run", observer=notices)
    assert notices.about("scored afresh") and notices.about("resuming")
    assert run.eval("(- (best-fitness result) (* 9 (tree-size (best-program result))))") < 1
    assert run.eval("(> (best-fitness result) (* 9 (tree-size (best-program result))))")
    assert run.eval("(success-rate study)") == 1 and notices.about("after 3 runs")


def test_a_study_saves_each_run_as_it_ends(tmp_path):
    def study(count, failing_at=None):
        def fitness(tree):
            with (tmp_path / "log").open("a") as log:
                log.write(".")
                if failing_at and log.tell() > failing_at:
                    shutil.copy(tmp_path / "run", tmp_path / "at the crash")
                    raise RuntimeError
            time.sleep(0.05)
            return tree.size

        plan = gp.experiment(["x"], "+", fitness, population=3, generations=3, target=999)
        return gp.run_many(
            plan, count, seed=1, workers=1, checkpoint=tmp_path / "run", observer=notices
        )

    notices = Notices()
    with pytest.raises(SchemeError, match="RuntimeError"):
        study(5, failing_at=33)
    shutil.copy(tmp_path / "at the crash", tmp_path / "run")
    assert len(study(3).runs) == 3 and notices.about("after 2 runs")


ENDLESS = """(run (experiment (terminals x) (functions (+ _ _)) (fitness (lambda (p) (tree-size p)))
  (parameters (population 20)) (termination (seconds 100)))) (display "went on")"""
ENDLESS_PYTHON = """import sys, gp
gp.run(gp.experiment("x", "+", lambda f: f.size, population=20, seconds=100), checkpoint=sys.argv[1])
print("went on")"""


@pytest.mark.parametrize("language", ["scheme", "python"])
def test_one_process_holds_a_checkpoint_until_sigterm_saves_it_and_ends_the_script(
    tmp_path, language
):
    path, script = tmp_path / "run", tmp_path / "job.scm"
    script.write_text(ENDLESS)
    words = [*COMMAND, "run", script, "--quiet", "--checkpoint", path]
    if language == "python":
        words = [sys.executable, "-c", ENDLESS_PYTHON, path]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        while not path.exists():
            assert process.poll() is None
            time.sleep(0.05)
        (tmp_path / "alias").symlink_to(path)
        second = command("run", script, "--checkpoint", tmp_path / "alias", status=1)
        assert "another run is using it" in second.stderr
        path.unlink()
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[0] == b"" and process.returncode == 143
        assert path.exists()
    finally:
        process.kill()
