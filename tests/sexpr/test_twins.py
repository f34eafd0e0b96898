"""Each twin against its built-in: the result or the error, what became of the arguments, and the cost."""

from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sexpr.native.library import standard
from sexpr.runtime.calls import arity
from sexpr.syntax.registry import BUILTINS
from tests.paths import both

INTEGERS = [*"0123", "-1", "7", "-7", "9", "64", "65", "255", "-64", "9007199254740993"]
INTEGERS += ["4611686018427387903", "-4611686018427387904", "1000000007", "100000000000000000000"]
FLOATS = ["0.0", "-0.0", "0.5", "-2.5", "3.0", "-7.0", "1e300", "-1e-300", "1e20", "+inf.0"]
FLOATS += ["+nan.0", "9007199254740992.0", "0.3333333333333333"]
RATIOS = ["1/2", "-5/2", "1/3", "-7/4", "9/4", "4611686018427387903/2", "1/100000000000000000000"]
LISTS = ["'()", "(list 1 2 3)", '(list \'a 2.5 "ab" (list 1))', "(cons 1 2)", "(list #\\a #\\b)"]
LISTS += ['(list (cons \'a 1) (cons 2 3) (cons "ab" 4) (cons (list 1) 5))', "(list 1)"]
LISTS += ["(let ((x (list 1 2))) (list x x (list x (list x)) x))", "(nested 4)"]
VECTORS = ["(vector)", "(vector 1 2 3)", "(vector #\\a #\\b #\\c)", "(make-vector 9 (list 1))"]
BYTES = ["(bytevector)", "(bytevector 1 2 3)"]
STRINGS = ['(string-copy "")', '(string-copy "ab")', '(string-copy "aBc")', '(string-copy "Éß")']
CHARS = ["#\\a", "#\\Z", "#\\7", "#\\space", "#\\é"]
TABLES = ["(make-hash-table)", "(table eqv? 1 2.5 'a 1/2)", '(table string=? "ab" "")']
TABLES += ['(table equal? (list 1) "ab" 7 (vector 1 2 3) 1/2 2.5 \'a 0.0 1 2 3)']
OTHERS = ["#t", "#f", "'a", "'b", "(if #f #f)", "equal?", "(make-point 1 2)", "(values 1 2)"]
OTHERS += ['(guard (e (#t e)) (error "oh" 1 2))', "(make-random-source)"]
NUMBERS = INTEGERS + FLOATS + RATIOS
KINDS = [INTEGERS[:4], INTEGERS, NUMBERS, LISTS, VECTORS, BYTES, STRINGS, CHARS, TABLES, OTHERS]
VALUES = list(dict.fromkeys(value for kind in KINDS for value in kind))

# Those that call procedures are in the generated programs. The rest are only ever made by syntax.
ELSEWHERE = ("call-with", "dynamic-wind", "with-exception", "%guard", "%dispatch", "%param")
ELSEWHERE += ("%record", "%make-record", "make-parameter", "apply", "raise-continuable")
# Outside a sandbox, these would fill the memory.
SIZED = ("make-", "iota", "expt", "arithmetic-shift")


def calls():
    for twin in standard().names():
        name, _, count = twin.rpartition("/") if twin not in BUILTINS else (twin, "", "")
        fewest, most = arity(BUILTINS[name])
        counts = (
            [int(count)] if count else range(fewest, (fewest + 3 if most is None else most) + 1)
        )
        if not name.startswith(ELSEWHERE):
            yield from ((name, count) for count in counts)


CALLS = list(dict.fromkeys(calls()))
GROUPS = [CALLS[start::2] for start in range(2)]


def source(group):
    names = ["a", "b", "c", "d", "e"]
    direct = [f"(lambda ({' '.join(names[:n])}) ({f} {' '.join(names[:n])}))" for f, n in group]
    return f"""
        (define-record-type point (make-point x y) point? (x point-x) (y point-y))
        (define (nested n) (if (= n 0) 5 (cons (nested (- n 1)) (nested (- n 1)))))
        (define (table same? . keys)
          (let ((made (make-hash-table same?))) (for-each (lambda (k) (hash-table-set! made k k)) keys) made))
        (define (value k) (case k {" ".join(f"(({k}) {v})" for k, v in enumerate(VALUES))}))
        (define procedures (vector {" ".join(direct)} {" ".join(name for name, _ in group)}))
        (define (shown x) (if (hash-table? x) (hash-table->alist x) x))
        (define cases #f)
        (define (evaluate position)
          (let* ((this (vector-ref cases position)) (arguments (map value (cddr this))))
            (define (attempt)
              (guard (e ((error? e) (cons (error-object-message e) (error-object-irritants e))) (#t e))
                (list (shown (apply (vector-ref procedures (cadr this)) arguments)))))
            (define (outcome) (let ((result (attempt))) (list result (budget-left) (map shown arguments))))
            (if (car this) (metered outcome) (outcome))))"""


@pytest.fixture(scope="module", params=GROUPS)
def programs(request):
    return request.param, *both(source(request.param))


def compare(programs, cases):
    """A case is whether it is metered, the call's number, whether by value, and the arguments' texts."""
    group, plain, native = programs
    rows = [
        [metered or group[call][0].startswith(SIZED), call + by_value * len(group)]
        + [VALUES.index(argument) for argument in arguments]
        for metered, call, by_value, arguments in cases
    ]
    plain.scheme["cases"] = native.scheme["cases"] = tuple(rows)
    native.hand_overs.clear()
    outcomes = zip(cases, plain.results(len(rows)), native.results(len(rows)), strict=True)
    assert [(group[c[1]], c, a, b) for c, a, b in outcomes if a != b][:5] == []
    return [(cases[position], why.reason) for position, why in native.hand_overs]


@settings(max_examples=settings.default.max_examples // 25, phases=[Phase.generate])
@given(st.integers())
def test_a_twin_does_what_its_built_in_does(programs, seed):
    random = Random(seed)

    def arguments(count):
        usual = random.choice(KINDS)
        return [
            random.choice(random.choice([usual, usual, KINDS[0], VALUES])) for _ in range(count)
        ]

    cases = [
        (random.random() < 0.5, call, random.random() < 0.3, arguments(count))
        for call, (_, count) in enumerate(programs[0])
        for _ in range(16)
    ]
    assert len(compare(programs, cases)) < 0.08 * len(cases)


def test_ordinary_arguments_are_never_handed_over(programs):
    ordinary = ["2", "-7", "0.5", "1/2", "(list 1 2 3)", "(vector 1 2 3)", "'a", STRINGS[1], "#\\a"]
    special = ("eq?", "memq", "assq", "make-hash-table", "random", "%source")
    cases = [
        (True, call, False, [first, second][:count])
        for call, (name, count) in enumerate(programs[0])
        for first in ordinary
        for second in (ordinary if count == 2 else [None])
        if count <= 2 and not name.startswith(special)
    ]
    assert compare(programs, cases) == []
