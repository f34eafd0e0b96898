;; Noughts and crosses against rival programs. A program values an empty square, from the lines that
;; pass through it, and a player takes the square that it values most.

(define rivals
  '((- 0 lines)                                         ; likes the edges
    lines                                               ; likes the centre
    (+ (* 9 wins) builds)                               ; never blocks
    (+ (* 9 blocks) (- lines builds))                   ; only blocks
    (+ (* 9 (+ (* 3 wins) blocks)) (+ lines builds))))

(define all-lines '((0 1 2) (3 4 5) (6 7 8) (0 3 6) (1 4 7) (2 5 8) (0 4 8) (2 4 6)))
(define squares (list->vector (iota 9)))
(define lines-through
  (vector-map (lambda (square) (filter (lambda (line) (memv square line)) all-lines)) squares))

(define (opponent mark) (case mark ((x) 'o) ((o) 'x)))

(define (tally board line mark)
  (let loop ((line line) (own 0) (other 0))
    (cond ((null? line) (values own other))
          ((eq? (vector-ref board (car line)) mark) (loop (cdr line) (+ own 1) other))
          ((eq? (vector-ref board (car line)) 'empty) (loop (cdr line) own other))
          (else (loop (cdr line) own (+ other 1))))))

(define (prospect board line mark)
  (let-values (((own other) (tally board line mark)))
    (cond ((= own 3) 'won)
          ((= own 2) (if (zero? other) 'win 'dead))
          ((= other 2) 'block)
          ((and (= own 1) (zero? other)) 'build)
          (else 'dead))))

(define (prospects board square mark)
  (map (lambda (line) (prospect board line mark)) (vector-ref lines-through square)))

(define (make-player program)
  (let ((value (program->procedure program)))
    (lambda (board mark)
      (define (worth square)
        (and (eq? (vector-ref board square) 'empty)
             (let* ((seen (prospects board square mark))
                    (number-of (lambda (kind) (count (lambda (one) (eq? one kind)) seen))))
               (value (number-of 'win) (number-of 'block) (number-of 'build) (length seen)))))
      (let ((worths (vector-map worth squares)))
        (fold (lambda (square best)
                (let ((this (vector-ref worths square)))
                  (if (and this (or (not best) (> this (vector-ref worths best)))) square best)))
              #f
              (iota 9))))))

;; The winner's mark, or draw.
(define (play crosses noughts)
  (let ((board (make-vector 9 'empty))
        (players `((x . ,crosses) (o . ,noughts))))
    (call/cc
      (lambda (return)
        (do ((turn 0 (+ turn 1)) (mark 'x (opponent mark))) ((= turn 9) 'draw)
          (let ((square ((cdr (assq mark players)) board mark)))
            (vector-set! board square mark)
            (when (memq 'won (prospects board square mark))
              (return mark))))))))

(define (points outcome mark)
  (cond ((eq? outcome mark) 1) ((eq? outcome 'draw) 1/2) (else 0)))

(define (fitness program)
  (let ((player (make-player program)))
    (define (match rival)
      (+ (points (play player rival) 'x) (points (play rival player) 'o)))
    (/ (apply + (map match (map make-player rivals))) (* 2 (length rivals)))))

(define study
  (experiment
    (terminals wins blocks builds lines random-int)
    (functions (+ _ _) (- _ _) (* _ _) (max _ _))
    (fitness fitness)
    (parameters (population 500) (max-size 30) (seed 1))
    (termination (generations 20))))
