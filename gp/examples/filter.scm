;; Design a low-pass ladder filter: pass up to 1 kHz, and stop from 2 kHz. Usually meets the bands.

;; A program builds a circuit, which is the list of its parts from the source to the load. Each
;; function takes a size, as a power of ten, and the rest of the ladder.
(define-record-type part (make-part place kind value) part? (place place) (kind kind) (value value))

(define (inductor place size) (make-part place 'inductor (* 0.1 (expt 10 size))))      ; henries
(define (capacitor place size) (make-part place 'capacitor (* 1e-7 (expt 10 size))))   ; farads

(define (load-resistor) '())
(define (series-l size rest) (cons (inductor 'series size) rest))
(define (series-c size rest) (cons (capacitor 'series size) rest))
(define (shunt-l size rest) (cons (inductor 'shunt size) rest))
(define (shunt-c size rest) (cons (capacitor 'shunt size) rest))

;; Voltages and currents are complex numbers.
(define-record-type phasor (phasor-of re im) phasor? (re re) (im im))
(define (add a b) (phasor-of (+ (re a) (re b)) (+ (im a) (im b))))
(define (scale k z) (phasor-of (* k (re z)) (* k (im z))))
(define (times-j k z) (phasor-of (- (* k (im z))) (* k (re z))))
(define (power z) (+ (square (re z)) (square (im z))))

(define ohms 1000)                                  ; of the source, and of the load
(define pi (* 4 (atan 1)))

(define (reactance part hertz)
  (case (kind part)
    ((inductor) (* 2 pi hertz (value part)))
    ((capacitor) (/ -1 (* 2 pi hertz (value part))))))

;; The voltage and the current going into a circuit, when its load has 1 V across it.
(define (input circuit hertz)
  (if (null? circuit)
      (values (phasor-of 1.0 0.0) (phasor-of (/ 1.0 ohms) 0.0))
      (let-values (((volts amperes) (input (cdr circuit) hertz)))
        (let ((x (reactance (car circuit) hertz)))
          (case (place (car circuit))
            ((series) (values (add volts (times-j x amperes)) amperes))
            ((shunt) (values volts (add amperes (times-j (/ -1 x) volts)))))))))

(define (gain circuit hertz)                        ; in decibels; at best 0
  (let-values (((volts amperes) (input circuit hertz)))
    (* -10 (log (/ (power (add volts (scale ohms amperes))) 4) 10))))

(define frequencies (map (lambda (k) (expt 10.0 (/ k 20))) (iota 101)))   ; from 1 Hz to 100 kHz

(define (deviation program)
  (let ((circuit ((program->procedure program))))
    (define (miss hertz)
      (cond ((<= hertz 1000) (* 10 (max 0 (- -0.5 (gain circuit hertz)))))
            ((>= hertz 1990) (max 0 (+ (gain circuit hertz) 40)))
            (else 0)))
    (apply + (map miss frequencies))))

(define low-pass
  (experiment
    (terminals ((load-resistor) : ladder) ((random-real -1.5 1.5) : size))
    (functions (series-l size ladder -> ladder) (series-c size ladder -> ladder)
               (shunt-l size ladder -> ladder) (shunt-c size ladder -> ladder))
    (returns ladder)
    (fitness (minimize deviation))
    (parameters (population 1000) (max-size 25) (crossover 0.5) (constant-mutation 0.3))
    (termination (generations 150) (target 1))))

(define result (run low-pass))
(define circuit ((program->procedure (best-program result) low-pass)))
(define (rounded x) (/ (round (* 10 x)) 10))

(define (show-part part)
  (case (kind part)
    ((inductor) (print (place part) " inductor " (rounded (* 1e3 (value part))) " mH"))
    ((capacitor) (print (place part) " capacitor " (rounded (* 1e9 (value part))) " nF"))))

(define (show-gain hertz)
  (let* ((decibels (gain circuit hertz))
         (bar (max 0 (exact (round (+ 40 (/ decibels 2)))))))
    (print (make-string bar #\█) (make-string (- 41 bar) #\space) hertz " Hz: " (rounded decibels) " dB")))

(for-each show-part circuit)
(for-each show-gain '(10 100 500 800 1000 1200 1400 1700 2000 3000 5000))
(print "Within 0.5 dB to 1 kHz and 40 dB down from 2 kHz: " (if (= (best-fitness result) 1) "met" "not met"))
