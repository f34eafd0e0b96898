;; Cart centering: stop a cart at the origin quickly, pushing only left or right. Comes close to optimal.

(define (gt a b) (if (> a b) 1 -1))

;; Twenty starting positions and velocities, spread evenly over ±0.75.
(define (spread step) (map (lambda (k) (- (* 1.5 (- k (floor k))) 0.75)) (iota 20 step step)))
(define positions (spread 0.7548777))
(define velocities (spread 0.5698403))

(define (seconds-to-rest push x v)                  ; in steps of 0.02 s, giving up after 10 s
  (let loop ((x x) (v v) (steps 0))
    (if (or (= steps 500) (< (+ (square x) (square v)) 0.01))
        (/ steps 50)
        (loop (+ x (* 0.02 v)) (+ v (if (positive? (push x v)) 0.01 -0.01)) (+ steps 1)))))

(define (mean numbers) (/ (apply + numbers) (length numbers)))

(define (mean-seconds push)
  (mean (map (lambda (x v) (seconds-to-rest push x v)) positions velocities)))

(define cart
  (experiment
    (terminals x v -1)
    (functions (+ _ _) (- _ _) (* _ _) (% _ _) (abs _) (gt _ _))
    (fitness (minimize (lambda (program) (mean-seconds (program->procedure program)))))
    (parameters (population 500) (max-size 40))
    (termination (generations 30))))

(define (report title program)
  (print title (inexact (mean-seconds (program->procedure program cart)))
         " s on average, pushing right when 0 < " (program->infix program)))

(define result (run cart))
(pretty-print (best-program result))
(report "evolved: " (best-program result))
(report "optimal in continuous time: " '(gt (* -1 x) (* v (abs v))))
