"""Mistakes are named, the best is best now, limits hold, and programs are values."""

import copy
import pickle
import random
import threading
import tracemalloc

import numpy as np
import pytest

import gp
from sexpr import SchemeError, Symbol
from tests.helpers import POINTS, Notices, failure, scheme


def experiment(fitness, parameters="", termination="(generations 4)", functions="(* _ _)"):
    return f"""(experiment (terminals x) (functions (+ _ _) {functions}) (fitness {fitness})
      (parameters (population 30) (max-size 30) (seed 1) {parameters}) (termination {termination}))"""


CALLERS = [
    "(lambda (p) ((program->procedure p) 1.))",
    "(lambda (p) ((eval (list 'lambda '(x) p)) 1.))",
    "(regression points 'y)",
    "(classification points 'y)",
    "(truth-table (lambda (x) x))",
]


@pytest.mark.parametrize("fitness", CALLERS)
def test_a_misspelt_name_in_a_primitive_stops_the_run(fitness):
    plan = experiment(fitness, functions="(damp _)")
    message = failure(f"(define (damp x) factr) {POINTS} (run {plan})")
    assert message.startswith("test.scm:1:18: error: unbound variable: factr")


@pytest.mark.parametrize("lazy", [False, True])
def test_a_misspelt_name_in_a_python_primitive_stops_the_run(lazy):
    def damp(x):
        return factr  # noqa: F821

    plan = gp.experiment(
        ["x"], ["+", gp.function(damp, lazy=lazy)], lambda f: f(1.0), population=30
    )
    with pytest.raises(SchemeError, match=r"factr.*test_true_scores\.py:\d+"):
        gp.run(plan, seed=1)


@pytest.mark.parametrize("host", [{}, {"workers": 2}])
def test_the_commonest_failure_is_named_with_its_place(host):
    before = "(define (pick x) (if (> x 2) (vector-ref '#(1) (exact x)) x))"
    notices = Notices()
    plan = experiment(CALLERS[0], "(islands 2)", functions="(pick _)")
    run = scheme(f"{before} (define r (run {plan}))", observer=notices, **host)
    [said] = notices
    count = sum(run.eval("(history r 'failures)"))
    assert said.startswith(
        f"{count} evaluations failed; the commonest cause ({count}) was vector-ref"
    )
    assert said.endswith("at test.scm:1:30")


def test_python_hears_of_failures_too(caplog):
    def invert(x):
        return 1 / (x - 1)

    result = gp.run(gp.experiment(["x"], ["+", invert], lambda f: f(1), generations=0), seed=1)
    [(cause, count)] = result.failures.items()
    assert "ZeroDivisionError" in cause and count == result.history[0].failures
    assert cause in caplog.text


@pytest.mark.parametrize(
    "parameters",
    [
        "",
        "(islands 2)",
        "(parsimony 1)",
        *[f"(selection '{s})" for s in ("roulette", "over-selection", "pareto")],
    ],
)
@pytest.mark.parametrize("scale", ["5e306", "-5e306", "(expt 10 400)"])
def test_the_largest_numbers_are_fitness_too(parameters, scale):
    fitness = f"(lambda (p) (* {scale} (tree-size p)))"
    run = scheme(f"(define r (run {experiment(fitness, parameters)}))", workers=1)
    assert run.eval(f"(= (best-fitness r) ({fitness} (best-program r)))")
    assert run.eval("(every finite? (history r 'median))")


@pytest.mark.filterwarnings("error")
def test_the_largest_errors_suit_epsilon_lexicase():
    fitness = "(case-errors (lambda (p) (list (- 1.7e308 (* 1e306 (tree-size p))))))"
    run = scheme(f"(define r (run {experiment(fitness, '''(selection 'epsilon-lexicase)''')}))")
    assert run.eval("(tree-size (best-program r))") == 29


MOVING = "(lambda (p) (set! calls (+ calls 1)) (if (< calls 50) 1000 (tree-size p)))"


@pytest.mark.parametrize("parameters", ["", "(elitism 0)", "(islands 3)"])
def test_when_the_goal_moves_the_best_is_best_now(parameters):
    run = scheme(f"(define calls 0) (define r (run {experiment(MOVING, parameters)}))", workers=1)
    assert run.eval("(best-fitness r)") == run.eval("(tree-size (best-program r))")
    assert run["calls"] == run.eval("(evaluations r)")


def test_stagnation_goes_by_present_scores():
    def generations(fitness):
        plan = experiment(fitness, "(depth 1 1)", "(stagnation 3) (generations 200)")
        return scheme(f"(define calls 0) (define r (run {plan}))").eval("(history r 'best)")

    assert generations(MOVING)[-4:] == [29] * 4
    assert len(generations("(lambda (p) (set! calls (+ calls 1)) (quotient (- calls 1) 30))")) == 4
    assert len(generations("(lambda (p) (random-real))")) < 30


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(define (bump x) (+ x 1.))", "(define (bump x) (+ x 100.))"),
        ("(define (bump x) (+ x 1.))", "(set! bump (lambda (x) (+ x 100.)))"),
        ("(define bump abs)", "(define (bump x) (+ x 100.))"),
        ("(define (bump x) x)", "(define-syntax bump (syntax-rules () ((_ x) (+ x 100.))))"),
        (
            "(define-syntax bump (syntax-rules () ((_ x) x)))",
            "(define-syntax bump (syntax-rules () ((_ x) (+ x 100.))))",
        ),
    ],
)
@pytest.mark.parametrize("fitness", [CALLERS[0], "(regression (table '(x y) '((1 101))) 'y)"])
def test_an_experiment_uses_a_primitive_as_it_is_defined_now(before, after, fitness):
    plan = experiment(fitness, functions="(bump _)")
    run = scheme(f"{before} (define e {plan}) (define old (run e))")
    run.eval(after)
    assert run.eval("((program->procedure '(bump x) e) 1.)") == 101
    assert run.eval(f"(equal? (final-population (run e)) (final-population (run {plan})))")


def test_a_redefinition_reaches_fitness_built_ins_and_procedures_already_made():
    run = scheme(f"""(define (bump x) x) (define (cost p) 1)
      (define e {experiment("(minimize cost)", functions="(bump _)")}) (define f (program->procedure '(bump x) e))
      (define g {experiment("cost")})""")
    run.eval("(define (bump x) 5) (define (cost p) 3) (define (* a b) 'mine)")
    answers = "(list (f 1) (score e 'x) (score g 'x) ((program->procedure '(* x x) g) 2))"
    assert run.eval(answers) == [5, 0.25, 3, Symbol("mine")]


class Clock:
    """Time passes only when the user's code says so."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr("time.time", lambda: 1e9 + self.now)
        monkeypatch.setattr("time.perf_counter", lambda: self.now)

    def tick(self, value):
        self.now += 1
        return value


@pytest.mark.parametrize("slow", ["variation", "selection", "fitness"])
def test_seconds_bound_every_part_of_a_generation(monkeypatch, slow):
    clock = Clock(monkeypatch)
    parts = {
        "variation": [(lambda parent: clock.tick(parent), 1.0)],
        "selection": lambda population: clock.tick(population[0]),
        "fitness": lambda tree: clock.tick(1),
    }
    plan = gp.experiment(["x"], "+", **{"fitness": lambda f: 1, slow: parts[slow]}, seconds=10)
    assert gp.run(plan, seed=1).stop_reason == "seconds" and clock.now <= 12


def test_seconds_bound_the_making_of_a_huge_first_generation():
    plan = gp.experiment(
        ["x", gp.random_real()], "+*", lambda f: f.size, population=5_000_000, seconds=0.1
    )
    result = gp.run(plan, seed=1)
    assert result.stop_reason == "seconds" and result.best_fitness == result.best_program.size


def test_lexicase_holds_only_a_sample_of_a_wide_truth_table():
    names = [f"d{k}" for k in range(17)]
    table = gp.truth_table(lambda *bits: bits[0] != bits[16])
    plan = gp.experiment(
        names, ["and", "or", "not"], table, population=300, selection="lexicase", generations=2
    )
    tracemalloc.start()
    try:
        gp.run(plan, seed=1)
        assert tracemalloc.get_traced_memory()[1] < 40e6  # every case would take over 400 MB
    finally:
        tracemalloc.stop()


def test_lexicase_comes_to_every_row_of_a_long_table():
    x = np.zeros(3999)
    x[1::2] = 1  # the rows that an even spacing would pass over
    plan = gp.experiment(
        ["x", 0], "*", gp.regression({"x": x, "y": x}, "y"), selection="lexicase", population=2,
        start_with=["x", "0"], elitism=0, reproduction=1, generations=1,
    )  # fmt: skip
    for seed in range(6):
        assert [str(tree) for tree, _ in gp.run(plan, seed=seed).final_population] == ["x", "x"]


def test_trees_results_and_studies_pickle_without_their_fitness():
    lock = threading.Lock()

    def half(x):
        return x / 2

    def cost(tree):
        with lock:
            return abs(tree(8) - 3)

    plan = gp.experiment(
        ["x", gp.random_real()],
        ["+", half],
        gp.minimize(cost),
        population=30,
        generations=2,
        target=1,
    )
    result, study = gp.run(plan, seed=1), gp.run_many(plan, 2, seed=1, workers=1)
    again, studied = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps((result, study)))))
    assert again.best_program(5.0) == result.best_program(5.0) and repr(again) == repr(result)
    assert (again.final_population, again.history) == (result.final_population, result.history)
    assert again.best_program.mutate().size >= 1 and studied.describe() == study.describe()


def test_an_experiment_pickles():
    plan = gp.experiment(
        ["x"], "+*", gp.regression({"x": [1, 2], "y": [2, 6]}, "y"), population=30, generations=2
    )
    assert gp.run(pickle.loads(pickle.dumps(plan)), seed=1).history == gp.run(plan, seed=1).history


def test_trees_that_print_alike_are_equal():
    plan = gp.experiment(["x", gp.random_int()], "+", lambda f: random.random())
    one, same, inexact = (gp.parse(plan, text) for text in ("(+ x 1)", "+ x 1", "(+ x 1.0)"))
    assert len({one, same, copy.copy(one), copy.deepcopy(one)}) == 1 and one != inexact


def test_a_deep_program_works_up_to_a_stated_limit():
    plan = gp.experiment(["x", 1], "+", lambda f: 1)
    deep = gp.parse(plan, "(+ 1 " * 5000 + "x" + ")" * 5000)
    assert deep(0) == 5000 == deep.infix().count("+") == pickle.loads(pickle.dumps(deep))(0)
    with pytest.raises(SchemeError, match="at most 5,000 deep"):
        gp.parse(plan, "(+ 1 " * 5001 + "x" + ")" * 5001)
