"""The ant and the cart beside DEAP and Chez Scheme, compile times, and a user's own primitive."""

import functools
import operator
import os
import re
import statistics
import subprocess
import sys
import tempfile

import gp
from benchmarks.common import chez, heading, row, timed
from benchmarks.workloads import SEEDS, problem
from repl.commands.examples import example_sources
from sexpr import read
from sexpr.compile.evaluator import run_source
from sexpr.values.places import Source

POPULATION, GENERATIONS, TOURNAMENT = 1000, 30, 7
SLOTS = POPULATION * (GENERATIONS + 1)
# Each one's terminals, functions, size limit, and fitness, which is higher for a better program.
TASKS = {
    "ant": ("(move) (left) (right)", {"if-food-ahead": [2], "begin": [2, 3]}, 100, "forage"),
    "cart": (
        "x v -1.0",
        {name: [2] for name in ("+", "-", "*", "%", "gt")} | {"abs": [1]},
        40,
        "quickness",
    ),
}
CHEZ_ENGINE = """
(define (pick items) (list-ref items (random (length items))))
(define (grow depth least)
  (if (or (= depth 0) (and (<= least 0) (< (random 1.0) 0.4)))
      (pick terminals)
      (let ((f (pick functions)))
        (cons (car f) (map (lambda (k) (grow (- depth 1) (- least 1))) (iota (cdr f)))))))
(define (size t) (if (pair? t) (fold-left (lambda (n x) (+ n (size x))) 1 (cdr t)) 1))
(define (subtree t k) (if (= k 0) t (within (cdr t) (- k 1))))
(define (within ts k) (let ((n (size (car ts)))) (if (< k n) (subtree (car ts) k) (within (cdr ts) (- k n)))))
(define (graft t k new) (if (= k 0) new (cons (car t) (among (cdr t) (- k 1) new))))
(define (among ts k new)
  (let ((n (size (car ts))))
    (if (< k n) (cons (graft (car ts) k new) (cdr ts)) (cons (car ts) (among (cdr ts) (- k n) new)))))
(define (scored t) (cons (fitness t) t))
(define (select crowd)
  (do ((k 1 (+ k 1))
       (best (vector-ref crowd (random 1000))
             (let ((other (vector-ref crowd (random 1000)))) (if (> (car other) (car best)) other best))))
      ((= k 7) best)))
(define (child crowd)
  (let* ((parent (select crowd)) (dart (random 1.0)) (donor (cdr (select crowd)))
         (new (graft (cdr parent) (random (size (cdr parent)))
                     (if (< dart 0.8) (subtree donor (random (size donor))) (grow 3 0)))))
    (if (or (> dart 0.95) (> (size new) limit)) parent (scored new))))
(define (newborn) (let ((t (grow (+ 2 (random 4)) (+ 2 (random 3))))) (if (> (size t) limit) (newborn) (scored t))))
(define start (real-time))
(do ((generation 0 (+ generation 1))
     (crowd (vector-map (lambda (_) (newborn)) (make-vector 1000)) (vector-map (lambda (_) (child crowd)) crowd)))
    ((= generation 30)
     (printf "~a ~a" (- (real-time) start) (apply + (map (lambda (one) (size (cdr one))) (vector->list crowd))))))
"""
CHEZ_PRELUDE = """
(define (% a b) (if (zero? b) 0.0 (/ a b)))
(define (append-map f items) (apply append (map f items)))
(define chez-iota iota)
(define (iota n . rest) (map (lambda (k) (if (null? rest) k (+ (car rest) (* k (cadr rest))))) (chez-iota n)))
"""


def definitions(name):
    text = example_sources()[name].split(f"(define {name}\n")[0]
    return (
        f"{text} (define (quickness program) (- (mean-seconds program)))"
        if name == "cart"
        else text
    )


def experiment_text(name):
    terminals, functions, limit, fitness = TASKS[name]
    shapes = " ".join(f"({f}{' _' * n})" for f, arities in functions.items() for n in arities)
    return f"""(lambda (seed) (experiment (terminals {terminals}) (functions {shapes}) (fitness {fitness})
      (parameters (population {POPULATION}) (tournament {TOURNAMENT}) (max-size {limit}) (seed seed))
      (termination (generations {GENERATIONS}))))"""


def ours(name):
    scheme = gp.Interpreter()
    scheme.eval(f"{definitions(name)} (define make {experiment_text(name)}) (run (make 0))")
    runs = [
        timed(lambda s=seed: scheme.eval(f"(last (history (run (make {s})) 'size))"))
        for seed in SEEDS
    ]
    return [statistics.median(values) for values in zip(*runs, strict=True)]


def in_chez(name, evaluator):
    terminals, functions, limit, fitness = TASKS[name]
    pairs = " ".join(f"({f} . {n})" for f, arities in functions.items() for n in arities)
    printed = chez(f"""{CHEZ_PRELUDE}
        (define (program->procedure t) ({evaluator} `(lambda ({"x v" if name == "cart" else ""}) ,t)))
        {definitions(name)} (define terminals '({terminals})) (define functions '({pairs}))
        (define limit {limit}) (define fitness {fitness}) {CHEZ_ENGINE}""")
    return printed and [int(number) / 1000 for number in printed.split()]


def deap_ant(deap_gp):
    trail = "".join(re.findall(r'"([.#]{32})"', definitions("ant")))
    fresh, grid = [cell == "#" for cell in trail], []
    moves = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    ahead = [[(c // 32 + dr) % 32 * 32 + (c + dc) % 32 for c in range(1024)] for dr, dc in moves]
    cell = heading = clock = eaten = 0

    def turn(by):
        def act():
            nonlocal clock, heading
            if clock < 600:
                clock, heading = clock + 1, (heading + by) & 3

        return act

    def move():
        nonlocal clock, cell, eaten
        if clock < 600:
            clock, cell = clock + 1, ahead[heading][cell]
            if grid[cell]:
                grid[cell], eaten = False, eaten + 1

    primitives = deap_gp.PrimitiveSet("main", 0)
    primitives.addPrimitive(
        lambda a, b: lambda: a() if grid[ahead[heading][cell]] else b(), 2, "sense"
    )
    primitives.addPrimitive(lambda a, b: lambda: a() or b(), 2, "two")
    primitives.addPrimitive(lambda a, b, c: lambda: a() or b() or c(), 3, "three")
    for name, action in (("move", move), ("left", turn(-1)), ("right", turn(1))):
        primitives.addTerminal(action, name)

    def cost(tree):
        nonlocal cell, heading, clock, eaten
        act, grid[:] = deap_gp.compile(tree, primitives), fresh
        cell = heading = clock = eaten = 0
        while clock < 600 and eaten < 89:
            act()
        return -eaten

    return primitives, cost


def deap_cart(deap_gp):
    primitives = deap_gp.PrimitiveSet("main", 2)
    for function in (operator.add, operator.sub, operator.mul):
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: a / b if b else 0.0, 2, "divide")
    primitives.addPrimitive(lambda a, b: 1.0 if a > b else -1.0, 2, "gt")
    primitives.addPrimitive(abs, 1)
    primitives.addTerminal(-1.0)
    starts = [
        (k * 0.7548777 % 1 * 1.5 - 0.75, k * 0.5698403 % 1 * 1.5 - 0.75) for k in range(1, 21)
    ]

    def cost(tree):
        push, total = deap_gp.compile(tree, primitives), 0
        for x, v in starts:
            for _ in range(500):
                if x * x + v * v < 0.01:
                    break
                x, v, total = x + 0.02 * v, v + (0.01 if push(x, v) > 0 else -0.01), total + 1
        return total

    return primitives, cost


def in_deap(name, seeds=SEEDS):
    from deap import gp as deap_gp

    from benchmarks.deap_runs import evolve

    parts = {"ant": deap_ant, "cart": deap_cart}[name](deap_gp)
    settings = POPULATION, GENERATIONS, TOURNAMENT, TASKS[name][2]
    runs = [timed(lambda s=seed: evolve(*parts, *settings, s)[0]) for seed in seeds]
    return [statistics.median(values) for values in zip(*runs, strict=True)]


def compile_time(name):
    """In this process, which must be new: translating, importing numba, and compiling or loading."""
    from gp.evaluation.simulation.simulator import Simulator
    from gp.native.portable import Runner
    from gp.programs.pool import Pool

    scheme = gp.Interpreter()
    source = Source(name, f"{definitions(name)} ({experiment_text(name)} 1)")
    experiment = scheme.do(lambda: run_source(source, scheme.environment))
    program = experiment.primitives.parse(read(TASKS[name][0]))
    run = functools.partial(Simulator, experiment.fitness.procedure, experiment)
    pool = Pool(experiment.primitives, Runner())
    print(timed(lambda: scheme.do(lambda: list(run().run(pool, pool.intern([program]), 0, 0))))[0])


def compile_times(name):
    with tempfile.TemporaryDirectory() as cache:
        command = [
            sys.executable,
            "-c",
            f"from benchmarks.simulators import *; compile_time({name!r})",
        ]
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        return [
            float(subprocess.check_output(command, env=environment)) for _ in ("cold", "cached")
        ]


def own_primitive():
    x, y = problem(50_000)
    scheme = gp.Interpreter()
    scheme["rows"] = [
        [*inputs, target] for inputs, target in zip(x.tolist(), y.tolist(), strict=True)
    ]
    scheme.eval("""
        (define fitness (regression (table '(a b c d e y) rows) 'y 'mse))
        (define (own a b) (if (zero? b) 0 (/ a b)))
        (define (evolve-with divide seed)
          (run (experiment (terminals a b c d e random-real) (functions (+ _ _) (- _ _) (* _ _) (divide _ _))
                 (fitness fitness) (parameters (population 1000) (max-size 50) (seed seed))
                 (termination (generations 30)))))
        (evolve-with % 0)""")
    own, built_in = (
        sum(timed(lambda f=f, s=seed: scheme.eval(f"(evolve-with {f} {s})"))[0] for seed in SEEDS)
        for f in ("own", "%")
    )
    print(f"\nA user's protected divide takes {own / built_in:.2f}x the built-in's time.")


def main():
    title = "Simulators: microseconds a slot (final mean size)"
    heading(
        title,
        "",
        "evoscheme",
        "DEAP",
        "Chez, compiling",
        "Chez, interpreting",
        "Compiling, cold / cached",
    )
    for name in TASKS:
        seconds, size = ours(name)
        peers = [in_deap(name, SEEDS[:1]), in_chez(name, "compile"), in_chez(name, "interpret")]
        cells = [
            f"{p[0] / SLOTS * 1e6:.0f} ({p[1]:.0f}), {p[0] / seconds:.1f}x" if p else "-"
            for p in peers
        ]
        row(
            name,
            f"{seconds / SLOTS * 1e6:.0f} ({size:.0f})",
            *cells,
            "{:.1f} s / {:.1f} s".format(*compile_times(name)),
        )
    own_primitive()


if __name__ == "__main__":
    main()
