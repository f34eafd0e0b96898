;; Evolve a loop that computes the sum of squares 1² + 2² + ... + n². Usually solved.

;; With no division there is no closed form to find, so a program has to count. (for n body) runs
;; its body n times, with (index) going from 1 to n, and (add! k) adds k to a total.
(define total 0)
(define (add! k) (set! total (max -1000000 (min 1000000 (+ total k)))) total)

(define (wanted n) (apply + (map square (iota n 1))))
(define (result-of f n) (set! total 0) (f n) total)
(define cases '(1 2 3 4 5))

(define (errors program)
  (let ((f (program->procedure program)))
    (map (lambda (n) (- (result-of f n) (wanted n))) cases)))

(define loops
  (experiment
    (terminals n 1 (index))
    (functions (for _ _) (repeat _ _) (add! _) (+ _ _) (* _ _))
    (fitness (case-errors errors))
    ;; Nested loops could run for ever so long: fuel stops each call after 1,000 steps.
    (parameters (population 1000) (depth 1 3) (max-size 12) (fuel 1000) (selection 'lexicase))
    (termination (generations 50) (target 1) (seconds 45))))

(define result (run loops))
(define best (best-program result))
(draw-tree best)
(define f (program->procedure best loops))
(print "On values that it never saw:")
(for-each (lambda (n) (print "  n = " n ": " (guard (e (#t "out of fuel")) (result-of f n)) ", wanted " (wanted n)))
          '(6 7 8))
