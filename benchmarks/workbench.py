"""What a hook and a competition cost, in microseconds a slot: the least of six runs, taken in turns."""

import gp
from benchmarks.common import heading, row, timed
from gp.python.runs import make_host
from repl.commands.examples import example_sources

RUNS = 6
TABLE = """(define rows (map (lambda (x) (list x (+ (* x x x) (sin x)))) (iota 1000 -2 0.004)))
  (define e (experiment (terminals x random-real) (functions (+ _ _) (- _ _) (* _ _) (% _ _))
    (fitness (regression (table '(x y) rows) 'y))
    (parameters (population 1000) (max-size 50) (seed 1)) (termination (generations 50))))"""
HOOKS = {
    "does nothing": "(lambda (number population) #f)",
    "reads the best": "(lambda (number population) (tree-size (caar population)))",
    "reads every program": "(lambda (number population) (map tree-size (map car population)))",
}
GAME = """(define e (experiment-with game-of-21 (parameters (seed 1))))
  (define (alone program) (share-won program '(modulo (+ stones 1) 3)))
  (define one-game
    (experiment (terminals stones (random-int 1 6))
      (functions (+ _ _) (- _ _) (* _ _) (quotient _ _) (modulo _ _)) (fitness alone)
      (parameters (population 1000) (depth 1 3) (max-size 15) (parsimony 'lexicographic) (seed 1))
      (termination (generations 20))))"""


def a_slot(actions):
    least = dict.fromkeys(actions, float("inf"))
    for _ in range(RUNS):
        for name, action in actions.items():
            seconds, result = timed(action)
            least[name] = min(least[name], 1e6 * seconds / (1000 * len(result.history)))
    return least


def interpreter(source):
    scheme = gp.Interpreter(host=make_host(workers=1, observer=gp.Observer()))
    scheme.eval(source)
    return scheme


def hooks():
    scheme = interpreter(TABLE)
    forms = {name: f"(experiment-with e (on-generation {hook}))" for name, hook in HOOKS.items()}
    made = {name: scheme.eval(form) for name, form in {"none": "e", **forms}.items()}
    made["does nothing, in Python"] = gp.experiment_with(
        made["none"], on_generation=lambda *_: None
    )
    times = a_slot({name: lambda e=e: gp.run(e, workers=1) for name, e in made.items()})
    heading("A hook, on a regression of 1,000 rows", "The hook", "µs a slot", "Added")
    for name, time in times.items():
        row(name, f"{time:.1f}", f"{time - times['none']:.1f}")


def competition():
    scheme = interpreter(example_sources()["self-play"].split("(define result")[0] + GAME)
    forms = {
        "one game, against a fixed program": "one-game",
        "1 rival": "(experiment-with e (parameters (opponents 1)))",
        "8 rivals": "e",
    }
    times = a_slot({name: lambda f=f: scheme.eval(f"(run {f})") for name, f in forms.items()})
    heading("The example's game of 21, with the final", "Each program plays", "µs a slot", "Ratio")
    for name, time in times.items():
        row(name, f"{time:.1f}", f"{time / next(iter(times.values())):.1f}x")


if __name__ == "__main__":
    hooks()
    competition()
