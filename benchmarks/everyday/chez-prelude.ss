;; What Chez Scheme lacks to run the simulators in this folder, on top of its own records and tables.

(import (rename (only (chezscheme) define-record-type) (define-record-type define-chez-record)))

;; The constructor must take every field, in order.
(define-syntax define-record-type
  (lambda (form)
    (define (field-clause field)
      (syntax-case field ()
        [(name accessor) #'(immutable name accessor)]
        [(name accessor modifier) #'(mutable name accessor modifier)]))
    (syntax-case form ()
      [(_ type (constructor . names) predicate field ...)
       #`(define-chez-record (type constructor predicate)
           (nongenerative)
           (sealed #t)
           (fields #,@(map field-clause #'(field ...))))])))

;; A module lets the compiler inline these where they are used.
(module (count fold make-hash-table hash-table-ref/default hash-table-set! hash-table-delete!
         hash-table-update!/default hash-table-size hash-table-values)
  (define (count wanted? items)
    (let loop ([items items] [n 0])
      (if (null? items) n (loop (cdr items) (if (wanted? (car items)) (fx+ n 1) n)))))
  (define (fold combine result items)
    (if (null? items) result (fold combine (combine (car items) result) (cdr items))))
  (define make-hash-table
    (case-lambda
      [() (make-hashtable equal-hash equal?)]
      [(same?) (make-hashtable equal-hash same?)]))
  (alias hash-table-ref/default hashtable-ref)
  (alias hash-table-set! hashtable-set!)
  (alias hash-table-delete! hashtable-delete!)
  (alias hash-table-update!/default hashtable-update!)
  (alias hash-table-size hashtable-size)
  (define (hash-table-values table) (vector->list (hashtable-values table))))

;; Prints the seconds that scoring them all takes, after warming up, and then each one's score.
(define (report-scores fitness programs)
  (define (scores programs)
    (map (lambda (program) (guard (failure [(error? failure) -inf.0] [(violation? failure) -inf.0])
                             (fitness program)))
         programs))
  (scores (list-head programs (quotient (length programs) 10)))
  (let* ([start (current-time 'time-monotonic)]
         [found (scores programs)]
         [taken (time-difference (current-time 'time-monotonic) start)])
    (printf "~a~%" (+ (time-second taken) (* 1e-9 (time-nanosecond taken))))
    (for-each (lambda (score) (printf "~a~%" score)) found)))
