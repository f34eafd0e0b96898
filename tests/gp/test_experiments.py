import csv
import os
import signal
import tracemalloc

import pytest

import gp
from gp.programs import pool
from sexpr import SchemeError, Symbol
from tests.helpers import POINTS, failure, printed, scheme


def text(parameters="", termination="(generations 3)", fitness="(regression points 'y)", **clauses):
    clauses = {
        "terminals": "x random-int",
        "functions": "(+ _ _) (- _ _) (* _ _) (% _ _)",
    } | clauses
    others = " ".join(f"({name} {items})" for name, items in clauses.items())
    return f"""{POINTS}
(define e (experiment {others} (fitness {fitness})
  (parameters {parameters}) (termination {termination})))"""


def ran(*arguments, before="", **options):
    return scheme(before + text(*arguments, **options) + "(define r (run e))")


@pytest.mark.parametrize(
    "parameters",
    [
        *[f"(selection '{method})" for method in gp.breeding.settings.SELECTIONS],
        *[
            "(preset 'koza)",
            "(parsimony 10)",
            "(parsimony 'lexicographic)",
            "(initialisation 'grow)",
        ],
        *[
            "(linear-scaling #t)",
            "(fit-constants #t)",
            "(fit-constants #t) (linear-scaling #t) (max-size 9)",
        ],
        *["(population 2500)", "(islands 3) (migration-interval 2)", "(population 1)"],
        "(hoist-mutation 0.3) (constant-mutation 0.3)",
        "(selection (lambda (crowd) (tournament-selection crowd 2))) (population 20)",
        "(variation (lambda (p) (list '+ p 1)) 0.2) (variation (lambda (a b) (subtree-crossover a b)) 0.3)",
    ],
)
def test_the_printed_program_gives_the_reported_score_and_a_seed_repeats(parameters):
    run = ran(f"(seed 5) {parameters}", "(generations 5)")
    reread = (
        "(read (open-input-string (with-output-to-string (lambda () (write (best-program r))))))"
    )
    assert run.eval(f"(score e {reread})") == run.eval("(best-fitness r)")
    by_hand = run.eval(f"""(let ((f (eval (list 'lambda '(x) {reread}))))
        (/ (fold + 1 (map (lambda (row) (abs (- (f (first row)) (second row)))) (table-rows points)))))""")
    assert by_hand == pytest.approx(run.eval("(best-fitness r)"), rel=1e-9)
    assert run.eval("(list-sorted? > (map cdr (final-population r)))")
    assert run.eval(
        "(apply equal? (map (lambda (r) (list (history r) (final-population r))) (list r (run e))))"
    )


def test_a_users_own_program_scores_and_breeds():
    run = ran("(start-with '(+ (* 4 x x) (* 3 x) 7))", "(generations 5)")
    assert run.eval("(list (best-fitness r) (best-generation r) (best-hits r))") == [1.0, 0, 5]
    assert (
        run.eval(
            "(count (lambda (one) (and (pair? (car one)) (= 4 (length (car one))))) (final-population r))"
        )
        > 5
    )


@pytest.mark.parametrize(
    ("termination", "reason", "holds"),
    [
        ("(generations 4)", "generations", "(equal? (history r 'generation) '(0 1 2 3 4))"),
        ("(target 0.001)", "target", "(>= (best-fitness r) 0.001)"),
        ("(seconds 0.05)", "seconds", "#t"),
        ("(evaluations 1200)", "evaluations", "(<= 1200 (evaluations r) 1700)"),
        ("(stagnation 2)", "stagnation", "(apply = (take-right (history r 'best) 3))"),
    ],
)
def test_each_termination_ends_a_run(termination, reason, holds):
    assert ran("", termination).eval(f"(and {holds} (stop-reason r))") is Symbol(reason)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"parameters": "(populaton 5)"},
            "3:15: error: experiment: in (parameters ...): populaton is unknown; did you mean population?",
        ),
        ({"parameters": "(depth 5 2)"}, "depth must be a least and a greatest depth"),
        ({"parameters": "(depth 2 9) (max-depth 4)"}, "depth goes past max-depth 4"),
        ({"parameters": "(depth 6 6) (max-size 5)"}, "max-size is too small"),
        ({"parameters": "(crossover 0.9) (point-mutation 0.3)"}, "add up to 1.2"),
        ({"parameters": "(population #t)"}, "population must be a whole number"),
        ({"parameters": "(start-with '(sin x))"}, "start-with: this is not made of"),
        (
            {"parameters": "(selection 'lexicase)", "fitness": "tree-size"},
            "needs an error for each case",
        ),
        ({"termination": "(seconds -1)"}, "in (termination ...): seconds must be"),
        ({"functions": "(sin _ _)"}, "in (functions ...): sin takes 1 argument, not 2"),
        ({"functions": "(if _)"}, "in (functions ...): if can't be used with 1 operands"),
        ({"functions": "+"}, "in (functions ...): expected a shape"),
        ({"functions": "(+ _ _) (car pair -> number)"}, "the type pair is needed"),
        ({"terminals": "x (#t : flag)"}, "the type flag is unreachable"),
        ({"terminals": ""}, "in (terminals ...): there must be at least one"),
        ({"terminals": "z"}, "the table has no column z"),
        ({"fitness": "5"}, "in (fitness ...): expected a procedure"),
    ],
)
def test_a_faulty_experiment_is_refused_by_clause(arguments, message):
    assert message in failure(text(**arguments))


@pytest.mark.parametrize(
    "make",
    [
        "(program->procedure p)",
        "(eval (list 'lambda '(x) p))",
        "(eval-with-bindings ((% %) (spin spin)) (list 'lambda '(x) p))",
    ],
)
def test_a_failing_candidate_ranks_last(make):
    fitness = f"(lambda (p) (if (> ({make} 0.0) 0) 1 2))"
    run = ran(
        "(population 60)",
        functions="(+ _ _) (/ _ _) (log _) (spin _)",
        fitness=fitness,
        before="(define (spin x) (if (> x 7) (car x) x))",
    )
    assert run.eval("(history r 'failures)")[0] > 5
    assert run.eval("(finite? ((program->procedure (best-program r) e) 0.0))")


def test_a_runaway_candidate_is_counted():
    fitness, spin = (
        "(lambda (p) ((program->procedure p) 1))",
        "(define (spin x) (if (> x 7) (spin x) x))",
    )
    run = ran(
        "(population 60) (fuel 500)", functions="(+ _ _) (spin _)", fitness=fitness, before=spin
    )
    assert 0 < run.eval("(history r 'exhausted)")[0] == run.eval("(history r 'failures)")[0]


def test_a_mistake_in_the_fitness_procedure_stops_the_run_with_its_place():
    message = failure("(define (judge p)\n  (vector-ref p 0))" + text(fitness="judge") + "(run e)")
    assert message.startswith("test.scm:2:3: error: vector-ref: expected a vector")
    assert "must give a number" in failure(text(fitness="(lambda (p) 'good)") + "(run e)")
    assert "every program in generation 0" in failure(
        text(fitness="(lambda (p) ((program->procedure p)))") + "(run e)"
    )


def test_scores_are_not_remembered_when_fitness_or_a_primitive_is_random():
    assert (
        ran("(population 50)", fitness="(lambda (p) (random-real))").eval("(evaluations r)") == 200
    )
    run = ran("(population 50)", terminals="(rand)", functions="(- _ _)")
    assert run.eval("(evaluations r)") == 200
    assert run.eval("((program->procedure '(- (rand) (rand)) e))") != 0


def test_the_best_ever_is_kept_without_elitism():
    fitness = "(lambda (p) (modulo (equal-hash p) 1000))"
    run = ran("(population 20) (elitism 0)", "(generations 20)", fitness)
    assert run.eval("(best-fitness r)") == max(best := run.eval("(history r 'best)")) > best[-1]


def test_ctrl_c_returns_the_best_so_far():
    calls = []

    def judge(program):
        calls.append(program.size)
        if len(calls) == 75:
            return 1000
        if len(calls) == 80:
            os.kill(os.getpid(), signal.SIGINT)
        return 1

    result = gp.run(gp.experiment(["x"], ["+"], judge, population=50, generations=9))
    assert (result.stop_reason, result.best_fitness, len(result.history)) == (
        "interrupted",
        1000,
        1,
    )


def test_memory_levels_off(monkeypatch):
    monkeypatch.setattr(pool, "FEWEST_TO_COMPACT", 1000)
    peaks = []
    for generations in (100, 500):
        prepared = scheme(
            text(
                "(population 40) (max-size 40) (crossover 0.5) (subtree-mutation 0.5)",
                f"(generations {generations})",
            )
        )
        tracemalloc.start()
        prepared.eval("(run e)")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1_500_000  # keeping every subtree would add several times this


def test_shapes_capture_their_bindings():
    interpreter = scheme("""
        (define (make k)
          (define-syntax scaled (syntax-rules () ((_ e) (* k e))))
          (define (% a b) 'mine)
          (experiment (terminals x) (functions (scaled _) (% _ _)) (adfs (f a)) (fitness tree-size)))
        (define (value body) ((program->procedure `(let* ((f (lambda (a) (scaled a)))) ,body) (make 3)) 2))""")
    assert interpreter.eval("(list (value '(f (scaled x))) (value '(% x x)))") == [
        18,
        Symbol("mine"),
    ]
    with pytest.raises(SchemeError, match="not made of the experiment's primitives"):
        interpreter.eval("(value '(delete-file x))")


def test_a_macro_that_inspects_its_operands_sees_them():
    before = "(define-syntax weigh (syntax-rules () ((_ (f a ...)) 2) ((_ a) 1)))"
    run = scheme(before + text(functions="(weigh _)"))
    assert run.eval(
        "(map (lambda (p) ((program->procedure p e) 0)) '((weigh x) (weigh (weigh x))))"
    ) == [1, 2]


def test_loops_are_bounded():
    assert scheme("(define n 0) (repeat 1e9 (set! n (+ n 1))) (repeat -3 (set! n 0))")["n"] == 100
    assert (
        printed(scheme("(for 2 3 (begin (display (index)) (for 2.5 (display (index)))))"))
        == "212312"
    )


def test_classification_and_history(tmp_path):
    rows = " ".join(f"({x} {'high' if x > 3 else 'above'})" for x in range(8))
    run = ran("", "(target 1)", f"(classification (table '(x y) '({rows})) 'y)")
    assert run.eval("(list (best-fitness r) (score e '(- x 3)) (score e 'x))") == [1.0, 1.0, 5 / 8]
    run.eval(f'(write-history r "{tmp_path / "h.csv"}")')
    first = next(csv.DictReader((tmp_path / "h.csv").read_text().splitlines()))
    assert (first["generation"], first["hits"], first["distinct"]) == ("0", "8", "1.0")


def test_python_functions_serve_as_primitives_fitness_and_operators():
    log = []

    def step():
        log.append(1)
        return len(log)

    def twice(body):
        return body() + body()

    def cost(program):
        log.clear()
        program()
        return abs(len(log) - 6)

    experiment = gp.experiment(
        [step], [gp.function(twice, lazy=True), "begin"], gp.minimize(cost), population=40, target=1, seed=1,
        selection=lambda crowd: crowd[int(gp.random() ** 3 * len(crowd))],
        variation=[(lambda p: p.mutate("hoist"), 0.1)],
    )  # fmt: skip
    assert gp.run(experiment).best_fitness == 1
    assert gp.score(experiment, "(twice (twice (step)))") == 1 / 3
    with pytest.raises(SchemeError, match=r"ZeroDivisionError.*test_experiments"):
        gp.run(gp.experiment(["x"], ["+"], lambda program: 1 / 0))


def test_many_runs_give_a_success_rate():
    experiment = gp.experiment(
        "abc",
        ["and", "or", "nand", "nor"],
        gp.truth_table(lambda a, b, c: a ^ b),
        population=100,
        generations=5,
        target=1,
        seed=1,
    )
    trials = gp.run_many(experiment, 8, workers=1)
    alone = [gp.run(experiment, seed=seed).stop_reason == "target" for seed in range(1, 9)]
    assert trials.success_rate == sum(alone) / 8 > 0
    assert gp.run_many(experiment, 8, workers=2).successes == trials.successes
