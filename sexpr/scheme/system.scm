;; Procedures that reach ports, files, the clock or the random source. No sandbox sees these.

(define (call-with-port port f)
  (receive results (f port) (close-port port) (apply values results)))

(define (call-with-input-file name f) (call-with-port (open-input-file name) f))
(define (call-with-output-file name f) (call-with-port (open-output-file name) f))

(define (with-input-from-file name thunk)
  (call-with-input-file name (lambda (port) (parameterize ((current-input-port port)) (thunk)))))

(define (with-output-to-file name thunk)
  (call-with-output-file name (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

(define (call-with-output-string f)
  (let ((port (open-output-string))) (f port) (get-output-string port)))

(define (with-output-to-string thunk)
  (call-with-output-string (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

(define (print . items) (for-each display items) (newline))

(define-syntax time
  (syntax-rules () ((_ expression) (%time (lambda () expression)))))

(define (%time thunk)
  (let ((start (current-jiffy)))
    (receive results (thunk)
      (parameterize ((current-output-port (current-error-port)))
        (print "; " (/ (- (current-jiffy) start) 1000.0) " ms"))
      (apply values results))))

(define default-random-source (%default-random-source))
(define (random-source-make-integers source) (lambda (n) (%source-integer source n)))

(define (random-source-make-reals source . optional)
  (let ((unit (if (null? optional) 0.5 (car optional))))
    (unless (< 0 unit 1) (error 'random-source-make-reals "expected a unit between 0 and 1, got" unit))
    (let* ((parts (ceiling (/ (exact unit))))
           (fraction (lambda () (/ (+ 1 (%source-integer source (- parts 1))) parts))))
      (cond ((exact? unit) fraction)
            ((<= parts (expt 2 52)) (lambda () (%source-real source)))
            (else (lambda () (do ((x 1.0 (inexact (fraction)))) ((< x 1.0) x))))))))

(define-syntax eval-with-bindings
  (syntax-rules ()
    ((_ ((name value) ...) expression)
     (sandbox-eval expression (list (cons 'name value) ...)))))
