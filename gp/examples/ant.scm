;; The Santa Fe ant: follow a broken trail of 89 pellets in 600 steps. Often solved.

(define trail                                       ; on a torus; the ant starts top left, facing east
  '(".###............................"
    "...#............................"
    "...#.....................###...."
    "...#....................#....#.."
    "...#....................#....#.."
    "...####.#####........##........."
    "............#................#.."
    "............#.......#..........."
    "............#.......#..........."
    "............#.......#........#.."
    "....................#..........."
    "............#..................."
    "............#................#.."
    "............#.......#..........."
    "............#.......#.....###..."
    ".................#.....#........"
    "................................"
    "............#..................."
    "............#...#.......#......."
    "............#...#..........#...."
    "............#...#..............."
    "............#...#..............."
    "............#.............#....."
    "............#..........#........"
    "...##..#####....#..............."
    ".#..............#..............."
    ".#..............#..............."
    ".#......#######................."
    ".#.....#........................"
    ".......#........................"
    "..####.........................."
    "................................"))

(define fresh-grid (apply string-append trail))     ; cells are numbered row by row

;; A heading says which cell lies ahead of each cell.
(define (heading-of down across)
  (define (ahead-of cell)
    (let-values (((row column) (floor/ cell 32)))
      (+ (* 32 (modulo (+ row down) 32)) (modulo (+ column across) 32))))
  (list->vector (list-tabulate 1024 ahead-of)))
(define compass (vector (heading-of 0 1) (heading-of 1 0) (heading-of 0 -1) (heading-of -1 0)))

(define-record-type forager
  (make-forager cell heading steps eaten)
  forager?
  (cell cell set-cell!)
  (heading heading set-heading!)
  (steps steps set-steps!)
  (eaten eaten set-eaten!))

(define me #f)                                      ; the ant that the program steers,
(define grid #f)                                    ; and its own copy of the trail

(define (ahead) (vector-ref (vector-ref compass (heading me)) (cell me)))
(define (tired?) (= (steps me) 600))

(define (turn quarters)
  (unless (tired?)
    (set-steps! me (+ (steps me) 1))
    (set-heading! me (modulo (+ (heading me) quarters) 4))))
(define (left) (turn -1))
(define (right) (turn 1))

(define (move)
  (unless (tired?)
    (set-steps! me (+ (steps me) 1))
    (set-cell! me (ahead))
    (case (string-ref grid (cell me))
      ((#\.) (string-set! grid (cell me) #\+))
      ((#\#) (string-set! grid (cell me) #\o)
             (set-eaten! me (+ (eaten me) 1))))))

(define-syntax if-food-ahead                        ; a macro, so that only one branch acts
  (syntax-rules ()
    ((_ then otherwise) (if (char=? (string-ref grid (ahead)) #\#) then otherwise))))

(define (forage program)
  (set! me (make-forager 0 0 0 0))
  (set! grid (string-copy fresh-grid))
  (let ((act (program->procedure program)))
    (do () ((or (tired?) (= (eaten me) 89)) (eaten me))
      (act))))

(define ant
  (experiment
    (terminals (move) (left) (right))
    (functions (if-food-ahead _ _) (begin _ _) (begin _ _ _))
    (fitness forage)
    (parameters (population 4000) (depth 2 4) (tournament 5) (max-size 100))
    (termination (generations 80) (target 89))))

(define result (run ant))
(define best (best-program result))
(pretty-print best)
(print (score ant best) " of 89 pellets in " (steps me) " steps (o eaten, # missed, + walked):")
(for-each (lambda (start) (print (substring grid start (+ start 32)))) (iota 32 0 32))
