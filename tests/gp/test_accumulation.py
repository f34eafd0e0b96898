"""What fitness keeps in variables survives islands and resumes, and nothing else leaves a trace."""

import collections
import csv
import dataclasses
import itertools
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gp
from sexpr import SchemeError
from tests.helpers import Notices, failure, printed, scheme


def job(before, effect, after="0", generations=6, parameters=""):
    return f"""{before}
      (define r (run (experiment (terminals x random-real) (functions (+ _ _) (* _ _))
        (fitness (lambda (p) {effect} (- (abs (- ((program->procedure p) 2.) 9)))))
        (parameters (population 24) (max-size 20) (migration-interval 2) (seed 1) {parameters})
        (termination (generations {generations})))))
      (write (list {after} (evaluations r) (final-population r)))"""


KEEPERS = {
    "calls": ("(define calls 0)", "(set! calls (+ calls 1))", "calls"),
    "seen": ("(define seen '(start))", "(set! seen (cons p seen))", "seen"),
    "memo": (
        "(define memo (make-hash-table))",
        "(hash-table-update!/default memo p (lambda (n) (+ n 1/2)) 0)",
        "(hash-table->alist memo)",
    ),
    "n": ("(define tick! (let ((n 0)) (lambda () (set! n (+ n 1)) n)))", "(tick!)", "(tick!)"),
    "sizes": (
        "(define sizes (make-vector 21 0)) (define alias sizes)",
        "(vector-set! sizes (tree-size p) (+ 1 (vector-ref sizes (tree-size p))))",
        "alias",
    ),
    "entries": (
        "(define-record-type entry (make-entry size text) entry? (size size) (text text))"
        "(define entries '())",
        "(set! entries (cons (make-entry (tree-size p) (program->infix p)) entries))",
        "(map size entries) (map text entries)",
    ),
    "source": (
        "(define source (make-random-source)) (define draw (random-source-make-reals source))",
        "(draw)",
        "(draw)",
    ),
    "hidden": ("(define hidden 0)", "(eval '(set! hidden (+ hidden 1)))", "hidden"),
}


@pytest.mark.parametrize("islands", [1, 3])
@pytest.mark.parametrize("name", KEEPERS)
def test_a_resumed_run_accumulates_what_an_unbroken_one_does(tmp_path, name, islands):
    def ran(generations, **host):
        text = job(*KEEPERS[name], generations, f"(islands {islands})")
        return printed(scheme(text, workers=1, **host))

    ran(3, checkpoint=tmp_path / "run")
    assert ran(6, checkpoint=tmp_path / "run") == ran(6)
    assert ran(6, checkpoint=tmp_path / "run") == ran(6)  # when there is nothing left to run, too


@pytest.mark.parametrize("workers", [1, 2])
def test_islands_accumulate_in_the_real_variables_and_say_so_once(workers):
    effect = '(set! calls (+ calls 1)) (display ".")'
    notices = Notices()
    text = job("(define calls 0)", effect, parameters="(islands 3)")
    run = scheme(text, workers=workers, observer=notices)
    assert run["calls"] == run.eval("(evaluations r)") == printed(run).partition("(")[0].count(".")
    assert len(notices.about("accumulates in calls")) == 1


def test_an_accumulation_that_starts_late_is_noticed_on_workers():
    parts = "(define large '())", "(if (> (tree-size p) 18) (set! large (cons p large)))", "large"
    text = job(*parts, 12, "(islands 3) (depth 1 1)").replace(
        "(- (abs (- ", "(+ (tree-size p) (* 0 (- "
    )
    alone = scheme(text, workers=1)
    assert alone["large"] and alone.eval("(history r 'size)")[2] < 9
    assert printed(scheme(text, workers=2)) == printed(alone)


def test_scratch_and_disposable_variables_leave_islands_free_and_output_in_order():
    effect = "(set! last p) (set! calls (+ calls 1)) (display (tree-size p))"
    text = job(
        "(define last #f) (define calls 0)",
        effect,
        "last calls",
        4,
        "(islands 3) (disposable calls)",
    )
    notices = Notices()
    assert printed(scheme(text, workers=2, observer=notices)) == printed(scheme(text, workers=1))
    assert not notices


def test_islands_can_write_to_an_open_file(tmp_path):
    before = f'(define log (open-output-file "{tmp_path / "log"}"))'
    text = job(before, '(write-string "." log)', parameters="(islands 2)") + "(close-port log)"
    run = scheme(text, workers=2, checkpoint=tmp_path / "run")
    assert len((tmp_path / "log").read_text()) == run.eval("(evaluations r)")


def test_what_cannot_be_saved_is_named_unless_it_is_disposable(tmp_path):
    parts = "(define thunks '())", "(set! thunks (cons (lambda () p) thunks))", "0"
    notices = Notices()
    scheme(job(*parts, 2), checkpoint=tmp_path / "run", observer=notices)
    assert notices.about("thunks")
    assert "accumulates in thunks" in failure(job(*parts), checkpoint=tmp_path / "run")
    resumed = scheme(job(*parts, 6, "(disposable thunks)"), checkpoint=tmp_path / "run")
    assert printed(resumed) == printed(scheme(job(*parts)))


def test_variables_may_be_renamed_or_removed_but_not_reshaped(tmp_path):
    before, effect = (
        "(define calls (vector 0)) (define current #f)",
        "(vector-set! calls 0 (+ (vector-ref calls 0) 1))",
    )
    text, path = job(before, f"{effect} (set! current (lambda () p))", "0", 2), tmp_path / "run"
    scheme(text, checkpoint=path)
    renamed = text.replace("calls", "n").replace("current", "now")
    assert scheme(renamed, checkpoint=path)["n"] == (72,)
    assert scheme(text.replace(effect, ""), checkpoint=path)["calls"] == (0,)
    reshaped = text.replace("(vector 0)", "(vector 0 0)")
    assert "in calls, which is gone or has another shape" in failure(reshaped, checkpoint=path)


SCRIPT = """
import collections, functools, sys
import numpy as np, pandas as pd
import gp

class Archive(list):
    adds = 0

class Counted:
    def __init__(self, function):
        functools.update_wrapper(self, function)
        self.calls = 0
    def __call__(self, *arguments):
        self.calls += 1
        return self.__wrapped__(*arguments)

@functools.cache
def goal(x): return x * x

@Counted
def error(tree):
    frame["guess"] = [tree(x) for x in frame.x]
    return float((frame.guess - frame.x.map(goal)).abs().sum())

def fitness(tree):
    import helper
    global calls
    calls, archive.adds, helper.calls = calls + 1, archive.adds + 1, helper.calls + 1
    nested[tree.size][tree.depth] += 1
    return -error(tree)

calls, archive, frame = 0, Archive(), pd.DataFrame({"x": [1.0, 2.0]})
nested = collections.defaultdict(lambda: collections.defaultdict(int))
generations, workers, *checkpoint = sys.argv[1:]
plan = gp.experiment("x", "+*", fitness, population=8, islands=2, generations=int(generations))
result = gp.run(plan, seed=1, workers=int(workers), checkpoint=checkpoint and checkpoint[0])
import helper
print(calls, archive.adds, helper.calls, error.calls, sum(sum(d.values()) for d in nested.values()))
"""


def test_a_python_scripts_own_variables_survive_workers_and_a_resume(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    (tmp_path / "helper.py").write_text("calls = 0")
    for generations, calls in (("1", "16"), ("3", "32")):
        words = [sys.executable, "job.py", generations, "2", "run"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout.split() == [calls] * 5, done.stderr
        assert "accumulates in" in done.stderr and "frame" not in done.stderr


def test_a_python_generator_that_fitness_draws_on_is_missed_by_name(tmp_path):
    batches = (k % 3 for k in itertools.count())
    evolve(lambda tree: next(batches), 1, checkpoint=tmp_path / "run")
    with pytest.raises(SchemeError, match="accumulates in batches"):
        evolve(lambda tree: next(batches), 2, checkpoint=tmp_path / "run")


def test_an_interrupted_run_saves_the_variables_of_its_last_whole_generation(tmp_path):
    def ran(stop, **options):
        calls = []

        def fitness(tree):
            calls.append(tree.size)
            if len(calls) == stop:
                raise KeyboardInterrupt
            return tree.size

        gp.run(
            gp.experiment(["x"], ["+"], fitness, population=10, generations=5), seed=1, **options
        )
        return calls

    assert len(ran(37, checkpoint=tmp_path / "run")) == 37
    assert ran(None, checkpoint=tmp_path / "run") == ran(None)


@dataclasses.dataclass(frozen=True)
class Visit:
    tree: gp.Tree
    values: tuple


class Laboratory:
    total = 0

    def __init__(self):
        self.visits, self.counts, self.sizes = [], collections.Counter(), np.zeros(21)
        self.recent, self.distinct = collections.deque(maxlen=3), set()
        self.ours, self.numpys = random.Random(1), np.random.default_rng(1)

    def fitness(self, tree):
        Laboratory.total += 1
        self.visits.append(Visit(tree, (np.float32(tree(1.0)), None)))
        self.counts[tree] += 1
        self.sizes[tree.size] += 1
        self.recent.append(tree.depth)
        self.distinct.add(str(tree))
        return tree.size + self.ours.random() + self.numpys.random()

    def state(self):
        return self.total, self.visits, self.counts, list(self.sizes), self.recent, self.distinct


def evolve(fitness, generations, islands=1, disposable=(), **options):
    settings = {"population": 24, "max_size": 20, "islands": islands, "disposable": disposable}
    plan = gp.experiment(
        ["x", gp.random_real()], "+*", fitness, generations=generations, **settings
    )
    return gp.run(plan, seed=1, **options)


@pytest.mark.parametrize(("islands", "workers"), [(1, 1), (2, 2)])
def test_python_objects_accumulate_through_islands_and_resumes(tmp_path, islands, workers):
    def ran(generations, **options):
        Laboratory.total, laboratory = 0, Laboratory()
        result = evolve(laboratory.fitness, generations, islands, **options)
        assert Laboratory.total == result.evaluations
        return result.final_population, laboratory.state()

    ran(3, checkpoint=tmp_path / "run", workers=workers)
    assert ran(6, checkpoint=tmp_path / "run", workers=workers) == ran(6, workers=1)


GOAL = 0.0


def distance_to_goal(tree):
    return -abs(tree(1.0) - GOAL)


def test_workers_see_a_modules_variables_as_they_are_now(monkeypatch):
    monkeypatch.setitem(globals(), "GOAL", 40.0)
    result = evolve(distance_to_goal, 2, 2, workers=2)
    assert result.best_fitness == distance_to_goal(result.best_program)


def test_what_cannot_be_copied_runs_here():
    lock = threading.Lock()

    def fitness(tree):
        with lock:
            return tree.size

    assert evolve(fitness, 2, 2, workers=2).history == evolve(fitness, 2, 2, workers=1).history


def test_replay_leaves_no_trace_in_output_or_in_what_it_cannot_undo(tmp_path, capsys):
    counter = itertools.count()
    result = evolve(lambda tree: next(counter) * 0, 2, checkpoint=tmp_path / "a")
    assert next(counter) == result.evaluations
    with pytest.raises(SchemeError, match="accumulates in counter"):
        evolve(lambda tree: next(counter) * 0, 3, checkpoint=tmp_path / "a")
    with (tmp_path / "log").open("w") as file:
        writer = csv.writer(file)

        def fitness(tree):
            print("scored")
            writer.writerow([tree.size])
            return tree.size

        for generations in (2, 4):
            result = evolve(fitness, generations, checkpoint=tmp_path / "b")
    rows = (tmp_path / "log").read_text().splitlines()
    assert capsys.readouterr().out.count("scored") == len(rows) == result.evaluations


def test_global_generators_give_one_answer_and_are_left_as_they_were(tmp_path):
    draw = random.random

    def noisy(tree):
        return tree(draw()) + random.gauss(0, 1) + np.random.rand()

    before = random.getstate(), np.random.get_state()[1].tolist()
    alone = evolve(noisy, 4, 2, workers=1).final_population
    assert before == (random.getstate(), np.random.get_state()[1].tolist())
    assert evolve(noisy, 4, 2, workers=2).final_population == alone
    evolve(noisy, 2, 2, checkpoint=tmp_path / "run")
    assert evolve(noisy, 4, 2, checkpoint=tmp_path / "run").final_population == alone


ATOMS = st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.fractions()
DATA = st.recursive(
    ATOMS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=40)
@given(items=st.lists(DATA, min_size=1, max_size=4), drops=st.booleans())
def test_any_plain_data_survives_a_checkpoint_with_its_sharing(tmp_path_factory, items, drops):
    path = tmp_path_factory.mktemp("data") / "run"

    def ran(**options):
        kept = {"first": [0], "count": 0}
        first = kept["first"]

        def fitness(tree):
            kept["count"] += 1
            kept[kept["count"]] = [items[kept["count"] % len(items)], first, kept]
            first.append(kept["count"])
            if drops and kept["count"] == 2:
                del kept["first"]
            return 1

        gp.run(gp.experiment(["x"], "+", fitness, population=2, generations=1), seed=1, **options)
        assert kept[4][1] is first and kept[4][2] is kept
        return repr(kept)

    assert ran(checkpoint=path) == ran(checkpoint=path) == ran()
