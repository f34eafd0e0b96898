;; Even parity of four bits, from and, or, nand and nor. Usually solved.

(define (even-parity . bits) (even? (count values bits)))

(define parity
  (experiment
    (terminals d0 d1 d2 d3)
    (functions (and _ _) (or _ _) (nand _ _) (nor _ _))
    (fitness (truth-table even-parity))
    (parameters (population 2000) (tournament 7))
    (termination (generations 200) (target 1))))

(define result (run parity))
(pretty-print (best-program result))

(define f (program->procedure (best-program result) parity))
(define (show-case n)
  (let* ((bits (map (lambda (k) (bit-set? k n)) '(3 2 1 0)))
         (answer (apply f bits)))
    (print (map (lambda (bit) (if bit 1 0)) bits) " -> " (if answer "even" "odd")
           (if (eq? answer (apply even-parity bits)) "" "   wrong"))))
(for-each show-case (iota 16))
(print (best-hits result) " of 16 cases are right")
