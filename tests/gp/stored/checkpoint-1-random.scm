(define noisy
  (experiment (terminals x) (functions (+ _ _)) (fitness (lambda (p) (+ (tree-size p) (random-real))))
    (parameters (population 10) (depth 1 2) (max-size 15) (seed 1))
    (termination (generations 2) (target 1))))
(define result (run noisy))
(define study (run-many noisy 3))
