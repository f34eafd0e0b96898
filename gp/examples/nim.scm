;; Learn three-heap Nim from wins and losses alone. Usually solved.

;; A position is a list of heaps. A move takes stones from one heap, and whoever takes the last wins.
(define (over? heaps) (every zero? heaps))

(define (moves heaps)                               ; the positions that a move can leave
  (if (null? heaps)
      '()
      (append (map (lambda (left) (cons left (cdr heaps))) (iota (car heaps)))
              (map (lambda (rest) (cons (car heaps) rest)) (moves (cdr heaps))))))

(define (least-by value items)
  (let ((valued (map (lambda (item) (cons (value item) item)) items)))
    (cdr (reduce (lambda (this best) (if (< (car this) (car best)) this best)) #f valued))))

;; A program values the heaps a, b and c, and its player leaves the position that it values least.
(define (player value)
  (lambda (heaps) (least-by (lambda (position) (apply value position)) (moves heaps))))

(define greedy (player +))
(define timid (player (lambda (a b c) (- (+ a b c)))))
(define perfect (player bitwise-xor))

(define (game mover other heaps)                    ; the positions after each move
  (if (over? heaps)
      '()
      (let ((next (mover heaps)))
        (cons next (game other mover next)))))

(define (wins? mover other heaps) (odd? (length (game mover other heaps))))

;; The first player can win from each of these.
(define starts '((1 2 4) (3 4 5) (2 5 6) (7 3 1) (6 6 2) (5 1 3) (4 7 2) (7 6 5)))

(define (games-won program)
  (let ((learner (player (program->procedure program))))
    (define (wins-against opponent)
      (count (lambda (start) (wins? learner opponent start)) starts))
    (apply + (map wins-against (list greedy timid perfect)))))

(define nim
  (experiment
    (terminals a b c 1)
    (functions (+ _ _) (- _ _) (min _ _) (max _ _) (bitwise-and _ _) (bitwise-ior _ _) (bitwise-xor _ _))
    (fitness games-won)
    (parameters (population 1000) (depth 1 4) (max-size 30))
    (termination (generations 40) (target 24))))

(define result (run nim))
(pretty-print (best-program result))
(print "It wins " (best-fitness result) " of 24 games. Against the perfect opponent:")

(define champion (player (program->procedure (best-program result) nim)))
(print "  start           (3 4 5)")
(for-each (lambda (heaps who) (print who heaps))
          (game champion perfect '(3 4 5))
          (circular-list "  it leaves       " "  opponent leaves "))
(print (if (wins? champion perfect '(3 4 5)) "  it wins" "  it loses"))
