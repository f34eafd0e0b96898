;; An adventurer in dungeons drawn as text. The program sees what lies ahead and to each side, and its
;; sign says which way to go. Most adventurers end in a pit, or walk in circles.

(define dungeons
  '(("###########"
     "#@..$..^..#"
     "#.##.#.##.#"
     "#.$..#..$.#"
     "#^##.k.##.#"
     "#..$...D.>#"
     "###########")
    ("###########"
     "#@.$.#..$.#"
     "#.#..#.#^.#"
     "#.#$...#..#"
     "#k..^#.D.$#"
     "#.$..#..#>#"
     "###########")
    ("###########"
     "#@...$...k#"
     "#^#.###.#.#"
     "#$..$.^.#$#"
     "#.###.###.#"
     "#...$...D>#"
     "###########")))

(define-record-type ending (make-ending cause turn) ending? (cause ending-cause) (turn ending-turn))

(define compass '((north -1 . 0) (east 0 . 1) (south 1 . 0) (west 0 . -1)))
(define (right-of way) (case way ((north) 'east) ((east) 'south) ((south) 'west) (else 'north)))
(define (left-of way) (case way ((north) 'west) ((west) 'south) ((south) 'east) (else 'north)))

(define (neighbour place way)
  (let ((step (cdr (assq way compass))))
    (cons (+ (car place) (car step)) (+ (cdr place) (cdr step)))))

(define legend '((#\# . wall) (#\^ . pit) (#\$ . gold) (#\k . key) (#\d . door) (#\> . stairs)))
(define (thing char) (cond ((assv (char-downcase char) legend) => cdr) (else 'floor)))

(define (explore choose drawing)
  (let ((rows (list->vector (map string-copy drawing)))
        (visits (make-hash-table equal?))
        (pack '()))
    (define (look place) (thing (string-ref (vector-ref rows (car place)) (cdr place))))
    (define (blocked? place)
      (case (look place) ((wall) #t) ((door) (not (memq 'key pack))) (else #f)))
    (define (appeal place)
      (cond ((blocked? place) -5)
            ((eq? (look place) 'pit) -9)
            ((memq (look place) '(gold key stairs)) 5)
            (else (- 1 (hash-table-ref/default visits place 0)))))
    (define (enter! place turn)
      (hash-table-update!/default visits place (lambda (n) (+ n 1)) 0)
      (when (> (hash-table-ref/default visits place 0) 6)
        (raise (make-ending 'lost turn)))
      (case (look place)
        ((pit) (raise (make-ending 'fell turn)))
        ((stairs) (raise (make-ending 'escaped turn)))
        ((gold key)
         (set! pack (cons (look place) pack))
         (string-set! (vector-ref rows (car place)) (cdr place) #\.))))
    (define (walk place way turn)
      (when (< turn 80)
        (let* ((urge (choose (appeal (neighbour place (left-of way)))
                             (appeal (neighbour place way))
                             (appeal (neighbour place (right-of way)))))
               (way (cond ((negative? urge) (left-of way)) ((positive? urge) (right-of way)) (else way)))
               (next (if (blocked? (neighbour place way)) place (neighbour place way))))
          (enter! next turn)
          (walk next way (+ turn 1)))))
    (let ((bonus (guard (end ((ending? end)
                              (case (ending-cause end)
                                ((escaped) (- 100 (ending-turn end)))
                                ((fell) -20)
                                (else -5))))
                   (walk '(1 . 1) 'east 0)
                   0)))
      (+ bonus (hash-table-size visits) (* 10 (count (lambda (item) (eq? item 'gold)) pack))))))

(define (fitness program)
  (let ((choose (program->procedure program)))
    (apply + (map (lambda (drawing) (explore choose drawing)) dungeons))))

(define study
  (experiment
    (terminals left ahead right (random-int -2 2))
    (functions (+ _ _) (- _ _) (quotient _ _) (max _ _) (if (< _ _) _ _))
    (fitness fitness)
    (parameters (population 500) (max-size 40) (seed 1))
    (termination (generations 20))))
