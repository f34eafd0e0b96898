"""Machine code against the evaluator: results, errors and their places, budgets, and variables."""

import os
import re
import signal
import threading
from pathlib import Path

import psutil
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sexpr.values.budget import Budget
from tests import generated
from tests.paths import Program, both

PRELUDE = """
(define-record-type point (make-point x y) point? (x point-x set-point-x!) (y point-y))
(define kept (list 1 (vector 2 3) (make-point 4 5) (string-copy "six")))
(define alias (cadr kept))
(define table (make-hash-table))
(define total 0)
(define saved (lambda () 0))
(define depth (make-parameter 0))
(define count! (let ((n 0)) (lambda () (set! n (+ n 1)) n)))
(define either (case-lambda ((a) a) ((a b) b) ((a . more) more)))
(define (wide a b c d e f) (list f e d c b a))
(define (down n) (if (and (exact-integer? n) (< 0 n 200)) (+ 1 (down (- n 1))) 0))
(define (spin n) (if (and (exact-integer? n) (< 0 n 9000)) (spin (- n 1)) n))
"""
STATE = (
    "(list kept alias (hash-table->alist table) total (count!) (procedure? saved) (random-real))"
)
ATOMS = [*"xyxyxy01272", "-3", "1/2", "2.5", "1e300", "70", "5000", "#t", "#f", "'a", "'()", "#\\a"]
ATOMS += ["(list 3 1 2)", "(list x y)", "(vector 4 5)", '"ab"', "kept", "alias", "total", "(depth)"]
ATOMS += ["(count!)", "(random-integer 5)", "(random-real)", "(saved)", "4611686018427387903"]
SHAPES = [
    *generated.CALLS,
    *generated.FORMS,
    *generated.FORMS,
    *[f"({name} _)" for name in ("down", "spin", "either", "force", "reverse", "list->vector")],
    *[f"({name} _ _)" for name in ("either", "make-point", "member", "assoc", "memv", "list-ref")],
    "(wide _ 2 3 _ 5 _)",
    "(apply wide 1 _ (list 3 4 _ 6))",
    "(point-x _)",
    "(set-point-x! (caddr kept) _)",
    "(begin (set! total _) _)",
    "(vector-set! alias 1 _)",
    "(set-car! kept _)",
    "(set-cdr! (cdddr kept) _)",
    "(string-set! (cadddr kept) 1 _)",
    "(set! saved (let ((x _)) (lambda () (set! x (list x)) (length x))))",
    "(hash-table-set! table _ _)",
    "(hash-table-update! table _ (lambda (x) _) (lambda () _))",
    "(hash-table-delete! table _)",
    "(hash-table-ref table _)",
    "(map (lambda (x) _) (list _ _))",
    "(map (lambda (x y) _) (list 1 _) _)",
    "(vector-map (lambda (y) _) (vector _ 2))",
    "(filter (lambda (x) _) _)",
    "(fold-left (lambda (x y) _) _ (list _ 2))",
    "(fold + _ (list _ 2))",
    "(list-sort < (list _ 2 _))",
    "(delete-duplicates (list _ _ 1))",
    "(let-values (((x y) (partition number? (list _ _)))) _)",
    "(string->symbol (string-append (symbol->string 'a) (number->string _)))",
    "(delay _)",
    "(parameterize ((depth _)) _)",
    "(dynamic-wind (lambda () (count!)) (lambda () _) (lambda () (set! total _)))",
    "(with-exception-handler (lambda (x) _) (lambda () (list (raise-continuable _) _)))",
    "(call/cc (lambda (k) (for-each (lambda (x) (if _ (k x _))) (list 1 _))))",
    "(guard (x ((error? x) (cons (error-object-message x) (error-object-irritants x)))) _)",
    '(error "no good:" _)',
    "(_ _)",
    "(metered (lambda () _))",
]


def agree(plain, native, count, state):
    assert native.results(count) == plain.results(count)
    assert native.shared(state) == plain.shared(state)


@settings(max_examples=settings.default.max_examples // 30, phases=[Phase.generate])
@given(st.randoms(use_true_random=True))
def test_generated_programs_agree(random):
    def expression(depth):
        if depth == 0 or random.random() < 0.2:
            return random.choice(ATOMS)
        first, *rest = random.choice(SHAPES).split("_")
        return first + "".join(expression(depth - 1) + text for text in rest)

    bodies = "\n".join(f"(lambda (x y) {expression(random.choice([1, 2, 3]))})" for _ in range(40))
    text = f"""{PRELUDE}
        (define bodies (vector {bodies}))
        (define (shown x) (if (or (pair? x) (vector? x) (string? x) (point? x)) (text-of x) x))
        (define (evaluate position)
          (let ((body (vector-ref bodies (quotient position 4))) (x (list-ref '(1 2.5 3 (2 1)) (modulo position 4))))
            (if (odd? position)
                (metered (lambda () (let ((result (body x 2))) (list (budget-left) (shown result)))))
                (guard (e ((error? e) (error-object-message e)) (#t (shown e))) (shown (body x 2))))))"""
    plain, native = both(text, Budget(3000, 60, 20_000))
    agree(plain, native, 160, STATE)
    assert len(native.hand_overs) < 40


def evaluating(body, definitions="", budget=None):
    return both(f"{definitions}\n(define (evaluate n)\n{body})", budget)


def test_a_budget_runs_out_at_the_same_step_and_place():
    plain, native = evaluating(
        "(metered (lambda () (waste n) (work)))",
        """(define trail '())
        (define (waste n) (unless (= n 0) (waste (- n 1))))
        (define (note! x) (set! trail (cons x trail)) x)
        (define (work)
          (guard (e (#t (note! e)))
            (let-values (((a b) (partition odd? (map note! (iota 5)))))
              (note! (call/cc (lambda (k) (dynamic-wind list (lambda () (k a)) (lambda () (note! b))))))
              (raise (apply + (vector->list (list->vector a)))))))""",
        Budget(1200, 60, 40_000),
    )
    agree(plain, native, 400, "trail")
    assert native.hand_overs == []
    assert len({text for text in plain.results(400) if "step budget" in text}) > 5


RUNAWAYS = {
    "(car 5)": "car: expected a pair, got 5",
    "(vector-ref (vector 1) -1)": "index out of range for length 1: -1",
    "(let deeper () (+ 1 (deeper)))": "the depth budget is used up",
    "(let more ((items '())) (more (make-vector 1000 items)))": "the allocation budget is used up",
    "(make-vector 10000000000 0)": "the allocation budget is used up",
    "(let spin () (spin))": "the step budget is used up",
    "(5 5)": "not a procedure: 5",
    "((vector-ref (vector (lambda (a) a)) 0))": "takes 1 argument, but was given 0",
    "(apply max '())": "max takes at least 1 argument, but was given 0",
    "(apply atan '(1 2 3))": "atan takes 1 to 2 arguments, but was given 3",
    "((vector-ref (vector car) 0))": "car takes 1 argument, but was given 0",
    "(cons 1)": "cons takes 2 arguments, but was given 1",
    "(/ 1 0)": "division by zero",
    "(raise 'no)": "uncaught exception: no",
}


def test_a_failure_in_a_sandbox_is_a_result_with_no_hand_over():
    thunks = "\n".join(f"(lambda () {text})" for text in RUNAWAYS)
    plain, native = evaluating(
        "(metered (vector-ref all n))", f"(define all (vector {thunks}))", Budget(10**7)
    )
    results = native.results(len(RUNAWAYS))
    assert results == plain.results(len(RUNAWAYS))
    for words, result in zip(RUNAWAYS.values(), results, strict=True):
        assert words in result
    assert native.hand_overs == []


def test_only_the_evaluations_that_reach_a_gap_are_handed_over():
    plain, native = evaluating(
        """(set! trail (cons (random-integer 100) trail))
        (case n
          ((3) (display "three"))
          ((700) (set! trail (cons (expt 2 100) trail)))
          ((701) (let deeper () (+ 1 (deeper))))
          ((702) (car n))
          (else n))""",
        "(define trail '())",
    )
    agree(plain, native, 1000, "trail")
    assert [why.place.line for _, why in native.hand_overs[:3]] == [5, 6, 7]
    assert [(position, why.reason) for position, why in native.hand_overs] == [
        (3, "uncompiled"),
        (700, "huge"),
        (701, "deep"),
        (702, "error"),
    ]
    assert native.scheme.context.ports[1].stream.getvalue() == "three"


def test_congruential_generators_stay_native_past_the_fixnums():
    plain, native = evaluating(
        """(define (step!)
          (set! seed (case (modulo n 5)
                       ((0) (modulo (+ (* seed 1103515245) 12345) modulus))
                       ((1) (remainder (+ 1013904223 (* 2147001325 seed)) (expt 2 32)))
                       ((2) (bitwise-and (+ (* seed 4000000000) 11) #xFFFFFFFF))
                       ((3) (modulo (* seed 3999999979) 4294967291))
                       (else (modulo (+ (* seed 3) 1) 4294967291))))
          (list seed (budget-left)))
        (set! long (modulo (+ (* long 25214903917) 11) 281474976710656))
        (set! other (modulo (* other 437799614237992725) 2305843009213693951))
        (list long other (if (odd? n) (metered step!) (step!)))""",
        "(define modulus (expt 2 32)) (define seed 1) (define long 1) (define other 1)",
    )
    agree(plain, native, 500, "(list seed long other)")
    assert native.hand_overs == []


def test_a_full_heap_is_handed_over_and_the_machine_goes_on():
    _, native = evaluating(
        "(do ((k 0 (+ k 1))) ((or (not (= n 1)) (= k 70)) n) (make-vector 1000000 0))"
    )
    before = psutil.Process().memory_info().rss
    assert native.results(3) == ["0", "1", "2"]
    assert psutil.Process().memory_info().rss - before < 100_000_000
    assert [(position, why.reason) for position, why in native.hand_overs] == [(1, "memory")]


def test_tail_calls_take_no_stack():
    _, native = evaluating(
        "(ping 1000000 1 2 3 4 5)",
        """(define (ping k a b c d e) (if (= k 0) (list a b c d e) (apply (car pongs) (- k 1) b c d e (list a))))
        (define (pong k more) (apply ping k more))
        (define pongs (list (lambda (k . more) (call-with-values (lambda () (values k more)) pong))))""",
    )
    assert (native.results(1), native.hand_overs) == (["(1 2 3 4 5)"], [])


def test_sharing_and_cycles_survive_and_either_side_may_change_them():
    plain, native = evaluating(
        """(let ((cell (list n)))
          (set-cdr! cell ring)
          (set! ring cell)
          (set-cdr! (vector-ref ends 0) ring)
          (vector-set! ends 1 cell)
          (hash-table-set! seen (if (even? n) cell (modulo n 7)) ends)
          (when (= 0 (modulo n 5)) (hash-table-delete! seen 3))
          (set! steps (cons (let ((own n)) (lambda () (set! own (+ own 1)) own)) steps))
          (list ((last steps)) (string-ref name 0) (hash-table-size seen)))""",
        """(define ring (list 'start))
        (define ends (vector ring #f))
        (define name (string-copy "abc"))
        (define steps '())
        (define seen (make-hash-table eq?))""",
    )
    state = "(list ring ends (hash-table->alist seen) (map (lambda (f) (f)) steps))"
    for change in (
        "(string-set! name 0 #\\z)",
        "(set-car! ring (vector ring))",
        "(hash-table-clear! seen)",
        "(set! ends (vector-copy ends))",
        "(set! steps (list (lambda () 'new)))",
    ):
        agree(plain, native, 300, state)
        plain.scheme.eval(change), native.scheme.eval(change)
    assert native.hand_overs == []
    agree(plain, native, 3, state)
    assert {why.reason for _, why in native.hand_overs} == {"uncompiled"}


def test_memory_stays_level_when_evaluations_keep_what_they_allocate():
    _, native = evaluating(
        "(vector-set! latest (modulo n 100) (map (lambda (k) (cons k n)) (iota 5))) n",
        "(define latest (make-vector 100 '()))",
    )

    def resident_after(count):
        for _ in range(count):
            native.scheme.do(lambda: native.machine.run([0], 2000, None))
        return psutil.Process().memory_info().rss

    before = resident_after(100)
    assert resident_after(400) - before < 20_000_000
    assert native.scheme.eval("(car (vector-ref latest 99))").cdr == 1999


def test_ctrl_c_stops_an_endless_loop_and_leaves_whole_evaluations():
    _, native = evaluating(
        "(set! begun (+ begun 1)) (let spin () (when (= n 5000) (length long) (spin))) (set! ended begun)",
        "(define begun 0) (define ended 0) (define long (iota 1000))",
    )
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        native.results(6000)
    assert 0 < native.scheme["begun"] == native.scheme["ended"] <= 5000


OUTPUT = """
(define printed '())
(define (display x) (set! printed (cons (text-of x #t) printed)))
(define (write x) (set! printed (cons (text-of x) printed)))
(define (newline) (set! printed (cons "\\n" printed)))
"""
UNCOMPILED = re.compile(r"\((eval|define-library|open-\w+-string) |\(open-output-string\)")
CASES = sorted((Path(__file__).parent / "cases").glob("*.scm"))
CASES = [case for case in CASES if not UNCOMPILED.search(case.read_text())]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_language_cases_give_their_output(case):
    native = Program(f"{OUTPUT} (define (evaluate n) {case.read_text()}\n 0)", True)
    assert native.results(1) == ["0"]
    assert (
        native.scheme.eval("(apply string-append (reverse printed))")
        == case.with_suffix(".out").read_text()
    )
    assert not native.hand_overs
