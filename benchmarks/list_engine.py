"""A GP engine written in plain Scheme, with `eval` for fitness, unchanged, here and in Chez Scheme.

The argument is the engine's file, which must define `make-population`, `evolve` and
`my-fitness-test`. Both Schemes get the same random numbers, so they score the same programs.
"""

import io
import sys
from pathlib import Path

import sexpr
from benchmarks.common import chez, heading, row

PRELUDE = """
(define (% a b) (if (zero? b) 0 (/ a b)))
(define state 1)
(define (next!) (set! state (modulo (* state 48271) 2147483647)) state)
(define (random:random-integer n) (modulo (next!) n))
(define (random:random-real) (/ (next!) 2147483647.0))
(define (show-best population) #f)
"""
# Chez evaluates operands from the right, which would draw the random numbers in another order.
LEFT_TO_RIGHT = """
(define-syntax cons (syntax-rules () ((_ a b) (let ((x a)) (#2%cons x b)))))
(define-syntax append (syntax-rules () ((_ a b) (let ((x a)) (#2%append x b)))))
(define now real-time)
"""
DRIVER = """
(define scored 0)
(define (counted program) (set! scored (+ scored 1)) (my-fitness-test program))
(define start (now))
(define final
  (evolve (make-population 1000 '#((+ . 2) (- . 2) (% . 2) (* . 2)) '#(random-int x) 2 4) counted 30 0.9 2))
(for-each (lambda (x) (display x) (newline))
          (list (- (now) start) scored (apply + (map (lambda (one) (tree-atoms (car one))) final))))
"""


def main(path=None):
    if path is None:
        print("\nThe list engine's row is skipped: give its file, as `make bench ENGINE=path`.")
        return
    text = PRELUDE + Path(path).read_text(encoding="utf-8") + DRIVER
    output = io.StringIO()
    sexpr.Interpreter(output=output).eval("(define (now) (quotient (current-jiffy) 1000))" + text)
    heading(
        "A list engine with eval, unchanged",
        "Scheme",
        "us a program",
        "Programs scored",
        "Mean size",
    )
    times = []
    for name, printed in (("evoscheme", output.getvalue()), ("Chez", chez(LEFT_TO_RIGHT + text))):
        if printed:
            milliseconds, scored, atoms = map(int, printed.split())
            times.append(1000 * milliseconds / scored)
            row(name, f"{times[-1]:.0f}", f"{scored:,}", f"{atoms / 1000:.0f}")
    print(f"\n{times[-1] / times[0]:.1f}x Chez." if len(times) == 2 else "\nChez is not installed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
