(define calls 0)
(define seen '())
(define (twice x) (* 2 x))
(define (cost program)
  (set! calls (+ calls 1))
  (set! seen (cons program seen))
  (abs (- ((program->procedure program) 3) 10)))
(define result
  (run (experiment
         (terminals x random-int)
         (functions (+ _ _) (* _ _) (twice _))
         (fitness (minimize cost))
         (parameters (population 20) (islands 2) (migration-interval 2) (seed 1))
         (termination (generations 3)))))
