"""Native simulators against the plain path: the same results, and the same variables afterwards."""

import itertools
import os
import signal
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gp.evaluation.simulation import simulator
from gp.evaluation.simulation.operations import OPERATIONS
from gp.fitness.base import random_state
from repl.commands.examples import example_sources
from sexpr import SchemeError, Symbol, write
from sexpr.values.errors import elements
from tests.generated import programs
from tests.helpers import pooled, printed, scheme


@pytest.fixture(autouse=True)
def _always_native(monkeypatch):
    for name in ("SECONDS_TO_COMPILE", "SECONDS_TO_LOAD", "SECONDS_TO_JUDGE"):
        monkeypatch.setattr(simulator, name, 0)


def traces(text, count=None, state="state"):
    """For each path, what every call of the fitness procedure of `e` leaves in `state`."""
    found, handed_over = [], 0
    for native in (False, True):
        run = scheme(text)
        experiment, trace = run["e"], []
        candidates = [
            experiment.primitives.parse(datum) for datum in run.do(lambda run=run: listed(run))
        ][:count]

        def judge(
            run=run, experiment=experiment, trace=trace, native=native, candidates=candidates
        ):
            nonlocal handed_over
            scorer = experiment.fitness.scorer(experiment)
            assert scorer.explain().path == "simulator", scorer.explain()
            for seed, program in enumerate(candidates):
                try:
                    rows = pooled(experiment.primitives, [program])
                    batches = scorer.simulator.run(*rows, 0, seed) if native else []
                    results = [result for batch in batches for result in batch]
                    handed_over += native and not results
                    result = (
                        scorer.measure.interpret(results[0])
                        if results and results[0] is not None
                        else None
                    )
                    result = result if results else scorer.plain(program, random_state(seed, 0))
                    trace.append(write(result.fitness) if result else "-inf.0")
                except SchemeError:
                    trace.append("error")
                trace.append(write(run.environment.find(Symbol(state)).value))

        run.do(judge)
        found.append(trace)
    return *found, handed_over


def listed(run):
    return elements(run.environment.find(Symbol("candidates")).value)


VALUES = [
    "0",
    "1",
    "-1",
    "2",
    "7",
    "-7",
    "9",
    "64",
    "9007199254740993",
    "9223372036854775807",
    "-9223372036854775808",
    "0.0",
    "-0.0",
    "0.5",
    "-2.5",
    "3.0",
    "1e300",
    "+inf.0",
    "+nan.0",
    "#t",
    "#f",
    "1/2",
    "a",
]


def test_every_operation_is_schemes_own_or_hands_over():
    skipped = ("vector", "program", "tree", "make")
    calls = [
        f"({name}{' a b'[: 2 * count]})"
        for name, count in OPERATIONS
        if not name.startswith(skipped)
    ]
    calls += ["(/ a)", "(log a b)", "(< a b 7)", "(+ a b a)"]
    branches = " ".join(f"(({k}) {call})" for k, call in enumerate(calls))
    cases = [
        f"(f {k} {a} {b})"
        for k, call in enumerate(calls)
        for a, b in itertools.product(range(len(VALUES)), range(len(VALUES) if " b" in call else 1))
        if not (
            call.startswith(("(expt", "(arithmetic"))
            and VALUES[b].startswith("9")
            and VALUES[b] != "9"
        )
        and not (call.startswith(("(expt", "(arithmetic")) and VALUES[b].startswith("-9"))
    ]
    plain, native, handed_over = traces(f"""
        (define state 0)
        (define inputs '#({" ".join(VALUES)}))
        (define (f k i j)
          (let ((a (vector-ref inputs i)) (b (vector-ref inputs j))) (set! state (case k {branches})) 0))
        (define candidates '({" ".join(cases)}))
        (define e (experiment (terminals 0) (functions (f _ _ _)) (fitness (lambda (p) ((program->procedure p))))))""")
    assert [
        (c, a, b) for c, a, b in zip(cases, plain[1::2], native[1::2], strict=True) if a != b
    ] == []
    assert plain == native
    assert handed_over < 0.55 * len(cases)


SHAPES = [
    *[f"({op} _ _)" for op in ("+", "-", "*", "+", "%", "max", "quotient", "helper", "act")],
    *[
        "(- _)",
        "(abs _)",
        "(sin _)",
        "(floor _)",
        "(triangle (min 5 _))",
        "(twice _)",
        "(begin (bump!) _)",
    ],
    *[
        "(if (< _ _) _ _)",
        "(if (and (> _ 0) (not (= _ 1))) _ _)",
        "(cond ((zero? _) _) (else _))",
        "(case _ ((0 1) _) (else _))",
    ],
    *[
        "(let ((x _) (y _)) _)",
        "(let ((x _)) (set! x _) _)",
        "(begin (set! total _) _)",
        "(vector-ref state (modulo _ 5))",
    ],
    "(begin (vector-set! state 1 _) _)",
    "(let ((v (make-vector 2 _))) (vector-set! v 1 _) (vector-set! state 3 v) (vector-ref v 0))",
    "(do ((n 0 (+ n 1)) (x _ _)) ((= n 3) _))",
    "(let a ((n 2) (x _)) (let b ((m 1) (y _)) (cond ((= n 0) _) ((= m 0) (a (- n 1) y)) (else (b 0 _)))))",
    "(let ((y _)) (define (f n) (if (= n 0) y (begin (set! y _) (+ 1 (g (- n 1)))))) (define (g n) (f n)) (f 2))",
]
ATOMS = [
    *"xyxy0123",
    "-1",
    "0.5",
    "-2.5",
    "total",
    "(random-integer 5)",
    "(random-real)",
    "4611686018427387904",
]


@settings(max_examples=settings.default.max_examples // 8)
@given(st.lists(programs(SHAPES, ATOMS), min_size=8, max_size=8))
def test_generated_simulators_agree_on_both_paths(bodies):
    branches = " ".join(f"(({k}) {body})" for k, body in enumerate(bodies))
    plain, native, _ = traces(f"""
        (define state (vector 1 2.0 3 4 0))
        (define-values (total turn) (values 0 0))
        (define bump! (let ((count 0)) (lambda () (set! count (+ count 1)) (vector-set! state 0 count) count)))
        (define (helper a b) (set! total (+ total 1)) (if (> a b) a (* b 2)))
        (define (triangle n) (if (> n 0) (+ n (triangle (- n 1))) 0))
        (define-syntax twice (syntax-rules () ((_ e) (begin e e))))
        (define (judge program)
          (let ((act (program->procedure program)) (x 3) (y 1.5))
            (set! turn (+ turn 1))
            (vector-set! state 4 total)
            (case (modulo turn 8) {branches})))
        (define candidates (append-map (lambda (p) (make-list 8 p)) '(x (twice (helper y (bump!))) (/ x (- y 1)))))
        (define e (experiment (terminals x y (bump!))
                    (functions (helper _ _) (twice _) (/ _ _) (- _ _)) (fitness judge)))""")
    assert plain == native


FOREST = """
;; A fire on a random forest, with a program that says where to cut trees down first.
(define size 8)
(define forest #f)
(define fires 0)
(define (tree? r c) (and (< -1 r size) (< -1 c size) (vector-ref (vector-ref forest r) c)))
(define (burn! r c)
  (when (tree? r c)
    (vector-set! (vector-ref forest r) c #f)
    (burn! (+ r 1) c) (burn! (- r 1) c) (burn! r (+ c 1)) (burn! r (- c 1))))
(define-syntax each-cell
  (syntax-rules ()
    ((_ (r c) body) (do ((r 0 (+ r 1))) ((= r size)) (do ((c 0 (+ c 1))) ((= c size)) body)))))
(define (survivors program)
  (define keep (program->procedure program))
  (set! forest (make-vector size))
  (do ((r 0 (+ r 1))) ((= r size)) (vector-set! forest r (make-vector size #f)))
  (each-cell (r c) (vector-set! (vector-ref forest r) c (and (< (random-real) 0.9) (> (keep r c) 0))))
  (burn! (random-integer size) (random-integer size))
  (set! fires (+ fires 1))
  (let ((count 0)) (each-cell (r c) (if (tree? r c) (set! count (+ count 1)))) count))
(define (make native?)
  (experiment (terminals r c random-int) (functions (+ _ _) (- _ _) (* _ _) (% _ _) (abs _) (repeat _ _))
    (fitness survivors) (parameters (population 60) (depth 1 3) (fuel 2000) (seed 3) (native native?))
    (termination (generations 4))))
"""


def test_a_whole_run_is_the_same_on_both_paths(monkeypatch):
    natively, run_natively = [], simulator.Simulator.run

    def counting(*arguments):
        for batch in run_natively(*arguments):
            natively.extend(batch)
            yield batch

    def outcome(native):
        run = scheme(f"{FOREST} (define e (make {native})) (define r (run e))")
        return run.eval("(explain e)"), run.eval(
            "(with-output-to-string (lambda () (write (list (history r) (final-population r) forest fires))))"
        )

    monkeypatch.setattr(simulator.Simulator, "run", counting)
    slow, plain = outcome("#f")
    assert not natively
    fast, native = outcome("#t")
    assert (fast.name, slow.name) == ("simulator", "plain") and native == plain
    assert len(natively) > 0.5 * 300  # the rest make ratios, or run out of fuel


KOZAS_ANT = """(if-food-ahead (move) (begin (left)
    (begin (if-food-ahead (move) (right)) (begin (right) (begin (left) (right))))
    (begin (if-food-ahead (move) (left)) (move))))"""


@pytest.mark.parametrize(("steps", "pellets"), [(600, "89"), (400, "79")])
def test_kozas_ant(steps, pellets):
    source = example_sources()["ant"].split("(define best")[0].replace("600", str(steps))
    plain, native, handed_over = traces(
        f"{source} (define e ant) (define candidates '({KOZAS_ANT}))", state="grid"
    )
    assert (plain[0], handed_over) == (pellets, 0)
    assert native == plain


def judged_by(body, parameters=""):
    return f"""(define e (experiment (terminals x) (functions (+ _ _)) (parameters (population 9) {parameters})
(fitness (lambda (p) {body}))))"""


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("(+ 1 (length (list p)))", "length is outside the compiled subset, at test.scm:2:27"),
        ("(apply + (map - '(1)))", "apply is outside the compiled subset, at test.scm:2:22"),
        ("(let ((f car)) 1)", "a procedure is used as a value, at test.scm:2:31"),
    ],
)
def test_explain_points_at_what_is_outside_the_subset(body, reason):
    assert reason in printed(scheme(judged_by(body) + "(explain e) (run e)"))


def test_a_native_bounds_error_is_reported_with_its_place():
    run = scheme("(define n 0)" + judged_by("(set! n (+ n 1)) (vector-ref '#(1 2 3 4) n)"))
    with pytest.raises(SchemeError, match="index out of range for length 4: 4"):
        run.eval("(run e)")
    assert run["n"] == 4


def test_ctrl_c_stops_an_endless_native_loop():
    run = scheme(
        "(define forever? #f)" + judged_by("(let loop ((n 0)) (if forever? (loop (- 1 n)) 1))")
    )
    run.eval("(define r (run e)) (set! forever? #t)")
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        run.eval("(run e)")


def test_a_short_run_compiles_nothing(monkeypatch):
    monkeypatch.undo()
    before = set(simulator.linking.LOADED)
    assert scheme(judged_by("(* 3 ((program->procedure p) 77))")).eval("(best-fitness (run e))") > 0
    assert set(simulator.linking.LOADED) == before
