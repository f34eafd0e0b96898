"""Scheme programs beside the same written by hand in Python, and the time to the first prompt."""

import statistics
import sys
import time

import sexpr
from benchmarks.common import heading, row, timed


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def tak(x, y, z):
    return tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y)) if y < x else z


def collatz(limit):
    total = 0
    for n in range(1, limit):
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            total += 1
    return total


def mandelbrot(size):
    inside = 0
    for a in range(size):
        for b in range(size):
            cx, cy, x, y, k = a * 0.01 - 2.0, b * 0.01 - 1.5, 0.0, 0.0, 0
            while k < 50 and x * x + y * y < 4.0:
                x, y, k = x * x - y * y + cx, 2.0 * x * y + cy, k + 1
            inside += k == 50
    return inside


def sieve(limit):
    flags, count = [True] * limit, 0
    for n in range(2, limit):
        if flags[n]:
            count += 1
            for multiple in range(n * n, limit, n):
                flags[multiple] = False
    return count


def insertion(count):
    items = [k * 7919 % count for k in range(count)]
    for k in range(1, count):
        item, at = items[k], k
        while at > 0 and items[at - 1] > item:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item
    return items[count // 2]


class Node:
    __slots__ = ("left", "right")

    def __init__(self, left, right):
        self.left = left
        self.right = right


def tree(depth):
    return Node(tree(depth - 1), tree(depth - 1)) if depth else None


def leaves(node):
    return leaves(node.left) + leaves(node.right) if node else 1


def closures(count):
    def adder(n):
        return lambda x: x + n

    total = 0
    for k in range(count):
        total = adder(k)(total)
    return total


PROGRAMS = [
    (
        "calls: fib",
        lambda: fib(29),
        "(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))",
        "(fib 29)",
    ),
    (
        "calls: tak",
        lambda: tak(24, 16, 8),
        """(define (tak x y z)
             (if (< y x) (tak (tak (- x 1) y z) (tak (- y 1) z x) (tak (- z 1) x y)) z))""",
        "(tak 24 16 8)",
    ),
    (
        "loops: integers",
        lambda: collatz(20_000),
        """(define (collatz limit)
             (do ((n 1 (+ n 1))
                  (total 0 (let loop ((n n) (total total))
                             (if (= n 1) total
                                 (loop (if (even? n) (quotient n 2) (+ (* 3 n) 1)) (+ total 1))))))
                 ((= n limit) total)))""",
        "(collatz 20000)",
    ),
    (
        "loops: floats",
        lambda: mandelbrot(300),
        """(define (mandelbrot size)
             (let ((inside 0))
               (do ((a 0 (+ a 1))) ((= a size) inside)
                 (do ((b 0 (+ b 1))) ((= b size))
                   (let ((cx (- (* a 0.01) 2.0)) (cy (- (* b 0.01) 1.5)))
                     (let loop ((x 0.0) (y 0.0) (k 0))
                       (if (and (< k 50) (< (+ (* x x) (* y y)) 4.0))
                           (loop (+ (- (* x x) (* y y)) cx) (+ (* 2.0 x y) cy) (+ k 1))
                           (when (= k 50) (set! inside (+ inside 1))))))))))""",
        "(mandelbrot 300)",
    ),
    (
        "vectors: sieve",
        lambda: sieve(2_000_000),
        """(define (sieve limit)
             (let ((flags (make-vector limit #t)) (count 0))
               (do ((n 2 (+ n 1))) ((= n limit) count)
                 (when (vector-ref flags n)
                   (set! count (+ count 1))
                   (do ((multiple (* n n) (+ multiple n))) ((>= multiple limit))
                     (vector-set! flags multiple #f))))))""",
        "(sieve 2000000)",
    ),
    (
        "vectors: insertion sort",
        lambda: insertion(3000),
        """(define (insertion count)
             (let ((items (make-vector count)))
               (do ((k 0 (+ k 1))) ((= k count)) (vector-set! items k (modulo (* k 7919) count)))
               (do ((k 1 (+ k 1))) ((= k count) (vector-ref items (quotient count 2)))
                 (let ((item (vector-ref items k)))
                   (let loop ((at k))
                     (if (and (> at 0) (> (vector-ref items (- at 1)) item))
                         (begin (vector-set! items at (vector-ref items (- at 1))) (loop (- at 1)))
                         (vector-set! items at item)))))))""",
        "(insertion 3000)",
    ),
    (
        "allocation: trees",
        lambda: leaves(tree(18)),
        """(define (tree depth) (if (= depth 0) '() (cons (tree (- depth 1)) (tree (- depth 1)))))
           (define (leaves node) (if (null? node) 1 (+ (leaves (car node)) (leaves (cdr node)))))""",
        "(leaves (tree 18))",
    ),
    (
        "allocation: closures",
        lambda: closures(500_000),
        """(define (adder n) (lambda (x) (+ x n)))
           (define (closures count)
             (do ((k 0 (+ k 1)) (total 0 ((adder k) total))) ((= k count) total)))""",
        "(closures 500000)",
    ),
]


def time_to_prompt():
    import pexpect

    start = time.perf_counter()
    child = pexpect.spawn(sys.executable, ["-m", "repl"])
    child.expect("evo>")
    seconds = time.perf_counter() - start
    child.close(force=True)
    return seconds


def main():
    heading(
        "Scheme against hand-written Python (best of 3)",
        "Program",
        "Scheme, s",
        "Python, s",
        "Ratio",
    )
    scheme, ratios = sexpr.Interpreter(), []
    for title, python, definitions, call in PROGRAMS:
        scheme.eval(definitions)
        rounds = [(timed(lambda call=call: scheme.eval(call)), timed(python)) for _ in range(3)]
        (ours, result), (theirs, wanted) = map(min, zip(*rounds, strict=True))
        assert result == wanted
        ratios.append(ours / theirs)
        row(title, f"{ours:.3f}", f"{theirs:.3f}", f"{ratios[-1]:.2f}")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}.")
    prompt = statistics.median(time_to_prompt() for _ in range(5))
    print(f"The prompt appears in {prompt:.2f} s.")


if __name__ == "__main__":
    main()
