"""A user's own protected divide beside the built-in one, in a regression on 50,000 rows."""

import gp
from benchmarks.common import timed
from benchmarks.workloads import SEEDS, problem


def main():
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


if __name__ == "__main__":
    main()
