"""`on-generation`: what it sees, and that what it changes is followed everywhere."""

from unittest import mock

import pytest

import gp
from gp.runs.hooks import HookCaller
from sexpr import write
from tests.helpers import POINTS, Notices, failure, printed, scheme

FITNESSES = {
    "procedure": "(minimize (lambda (p) (abs (- ((program->procedure p) 3) (scale 20)))))",
    "table": "(regression points 'y)",
}


def drifting(kind, more="", generations=6, hook="(set! factor (+ factor (random 3)))"):
    """The hook changes a primitive, and keeps a log."""
    return f"""{POINTS} (define factor 1) (define log '())
      (define (scale x) (* factor x))
      (define e (experiment (terminals x random-int) (functions (+ _ _) (* _ _) (scale _))
        (fitness {FITNESSES[kind]})
        (parameters (population 40) (max-size 15) (seed 1) (migration-interval 2) {more})
        (termination (generations {generations}))
        (on-generation (lambda (n population) (set! log (cons (cons n (car population)) log)) {hook}))))
      (define r (run e))"""


def outcome(run):
    text = "(with-output-to-string (lambda () (write (list log factor (final-population r)))))"
    return run.eval(text), run["r"].history, run["r"].stop_reason


@pytest.mark.parametrize("more", ["", "(islands 3)", "(linear-scaling #t)"])
def test_the_hook_sees_every_program_in_order_with_the_score_that_it_gives(more):
    run = scheme(
        drifting("table", more, hook="(set! seen population)").replace(
            "(define log", "(define seen #f) (define log"
        )
    )
    fitnesses = run.eval("(map cdr seen)")
    assert len(fitnesses) == 40 and fitnesses == sorted(fitnesses, reverse=True)
    assert run.eval("(map (lambda (m) (score e (car m))) seen)") == pytest.approx(fitnesses)
    assert run.eval("(map car log)") == ([6, 4, 2] if "islands" in more else [6, 5, 4, 3, 2, 1, 0])


def test_a_hook_that_only_looks_changes_nothing():
    run = scheme(drifting("procedure", hook="(random 5)"))
    assert run["r"].history == run.eval("(run (experiment-with e (on-generation #f)))").history


@pytest.mark.parametrize("kind", FITNESSES)
def test_every_score_follows_what_the_hook_changes(kind):
    check = "(unless (= (cdar population) (score e (caar population))) (error 'stale n))"
    run = scheme(
        drifting(kind, "(start-with '(scale (* x x)))", hook=f"{check} (set! factor (+ factor 1))")
    )
    assert run.eval("(= (best-fitness r) (score e (best-program r)))") and run["factor"] == 8


@pytest.mark.parametrize("kind", FITNESSES)
def test_the_hooks_changes_reach_the_workers(kind):
    notices = Notices()
    spread = scheme(drifting(kind, "(islands 2)"), workers=2, observer=notices)
    assert outcome(spread) == outcome(scheme(drifting(kind, "(islands 2)"), workers=1))
    assert not notices.about("take turns") and spread["factor"] > 1


@pytest.mark.parametrize("kind", FITNESSES)
@pytest.mark.parametrize(("more", "first"), [("", 4), ("(islands 2)", 4), ("(islands 2)", 3)])
def test_a_resumed_run_has_the_hooks_variables(kind, more, first, tmp_path):
    options = {"workers": 1, "checkpoint": tmp_path / "run"}
    once, again = (scheme(drifting(kind, more, first), **options) for _ in range(2))
    assert outcome(once) == outcome(again) and once.eval("(caar log)") == first
    resumed = scheme(drifting(kind, more), **options)
    assert outcome(resumed) == outcome(scheme(drifting(kind, more), workers=1))


def test_remembering_scores_or_calling_a_variable_disposable_changes_no_run():
    wanted = outcome(scheme(drifting("procedure", "(islands 2)"), workers=1))[0]
    more = "(islands 2) (remember-scores #t) (disposable factor)"
    assert outcome(scheme(drifting("procedure", more), workers=2))[0] == wanted


@pytest.mark.parametrize("through", ["global", "file"])
def test_the_result_is_judged_as_a_python_hook_left_things(through, tmp_path):
    module = {"path": tmp_path / "goal", "goal": 20, "__name__": "__main__"}
    module["path"].write_text("20")
    read = {"global": "goal", "file": "int(path.read_text())"}[through]
    exec(f"def cost(tree): return abs(tree(2) - {read})", module)
    exec("def hook(n, _): global goal; goal += 7; path.write_text(str(goal))", module)
    settings = {"population": 30, "generations": 3, "remember_scores": through == "global"}
    fitness = gp.minimize(module["cost"])
    search = gp.experiment(["x", 1], ["+", "*"], fitness, on_generation=module["hook"], **settings)
    result = gp.run(search, seed=1)
    assert result.best_fitness == gp.score(search, result.best_program)
    assert all(fitness == gp.score(search, tree) for tree, fitness in result.final_population)


def test_a_study_is_not_resumed_without_the_hook_that_it_had(tmp_path):
    source = drifting("table", hook="'stop").replace("(define r (run e))", "")
    scheme(source + "(compare-runs (list (cons 'e e)) 2)", checkpoint=tmp_path / "study")
    bare = "(compare-runs (list (cons 'e (experiment-with e (on-generation #f)))) 2)"
    assert "on-generation was a procedure" in failure(source + bare, checkpoint=tmp_path / "study")


def test_stop_ends_the_run_for_good(tmp_path):
    for _ in range(2):
        run = scheme(drifting("table", hook="(and (= n 2) 'stop)"), checkpoint=tmp_path / "run")
        assert (len(run["r"].history), run["r"].stop_reason) == (3, "on-generation")


def test_a_target_is_judged_after_the_hook_has_raised_the_bar():
    run = scheme("""(define goal 3)
      (define r (run (experiment (terminals 1) (functions (+ _ _)) (termination (target 1))
        (fitness (minimize (lambda (p) (abs (- goal (eval p))))))
        (parameters (population 60) (depth 1 2) (seed 1))
        (on-generation (lambda (n all) (when (and (= (cdar all) 1) (< goal 9)) (set! goal (+ goal 3))))))))""")
    assert run.eval("(list goal (eval (best-program r)))") == [9, 9]


def test_each_of_many_runs_starts_from_the_same_fitness_and_the_log_goes_on():
    source = drifting("procedure", generations=2).replace("(define r (run e))", "")
    run = scheme(source + '(define c (compare-runs (list (cons "e" e)) 3))')
    alone = scheme(source + "(define r (run e))", seed=2)
    assert run["c"].trials["e"].runs[0].history == alone["r"].history
    assert run.eval("(list factor (length log))") == [1, 9] and "no target" in printed(run)


def test_a_hook_that_is_wrong_is_told_with_its_place():
    assert "test.scm:7" in failure(drifting("table", hook="(car n)"))
    clause = (
        "(experiment (terminals x) (functions (+ _ _)) (fitness tree-size) (on-generation car))"
    )
    assert "takes a generation's number and its population" in failure(clause)


def test_a_python_hook_may_hold_an_open_file_and_still_use_workers(tmp_path):
    def run(workers):
        goal, notices = [10], Notices()
        with (tmp_path / "log").open("w") as log:

            def hook(generation, population):
                print(generation, population[0], len(population[:5]), file=log)
                goal[0] += 7
                return "stop" if generation == 4 else None

            fitness = gp.minimize(lambda tree: abs(tree(2) - goal[0]))
            settings = {"population": 30, "islands": 2, "migration_interval": 2, "max_size": 15}
            search = gp.experiment(["x", 1], ["+", "*"], fitness, on_generation=hook, **settings)
            result = gp.run(search, seed=1, workers=workers, observer=notices)
        assert result.best_fitness == gp.score(search, result.best_program) and not notices
        return (
            result.history,
            (tmp_path / "log").read_text(),
            write(result.best_program.program.datum),
        )

    assert run(1) == run(2)


def test_a_primitive_that_reads_what_the_hook_changes_is_not_exported_as_if_it_were_fixed():
    goal = [2]

    def scale(x):
        return goal[0] * x

    def hook(generation, population):
        goal[0] += 1

    search = gp.experiment(["x"], [scale], lambda tree: 0, on_generation=hook)
    module = {}
    exec(gp.export_program(gp.parse(search, "(scale x)"), "python"), module)
    assert module["program"](4, scale=lambda x: 10 * x) == 40


def test_a_run_that_stops_at_its_target_is_scored_afresh_only_once():
    source = """(define scale 1)
      (run (experiment (terminals 1) (functions (+ _ _)) (termination (target 1))
        (fitness (minimize (lambda (p) (* scale (abs (- 3 (eval p)))))))
        (parameters (population 60) (depth 1 2) (seed 1))
        (on-generation (lambda (n all) (set! scale (+ scale 1))))))"""
    refresh = HookCaller.up_to_date
    with mock.patch.object(HookCaller, "up_to_date", autospec=True, side_effect=refresh) as spy:
        scheme(source)
    assert spy.call_count == 1
