;; SRFI 132's sorts and merges, all stable. The ordering comes first; sort and vector-sort! take it
;; either way.

(define (list-merge less? a b)
  (let ((head (cons #f '())))
    (let loop ((a a) (b b) (last head))
      (cond ((null? a) (set-cdr! last b) (cdr head))
            ((null? b) (set-cdr! last a) (cdr head))
            ((less? (car b) (car a))
             (set-cdr! last (cons (car b) '()))
             (loop a (cdr b) (cdr last)))
            (else
             (set-cdr! last (cons (car a) '()))
             (loop (cdr a) b (cdr last)))))))

(define (list-sort less? items)
  (unless (list? items) (error 'list-sort "expected a list, got" items))
  (let ((all (list->vector items)))
    (let sorted ((start 0) (end (vector-length all)))
      (cond ((= start end) '())
            ((= (+ start 1) end) (cons (vector-ref all start) '()))
            (else (let ((middle (quotient (+ start end) 2)))
                    (list-merge less? (sorted start middle) (sorted middle end))))))))

(define list-stable-sort list-sort)
(define list-sort! list-sort)
(define list-stable-sort! list-sort)

;; A range is the optional arguments [start [end]].
(define (%start range) (if (null? range) 0 (car range)))

(define (vector-sort less? vector . range)
  (list->vector (list-sort less? (apply vector->list vector range))))
(define (vector-sort! less? vector . range)
  (if (and (procedure? vector) (not (procedure? less?)))
      (apply vector-sort! vector less? range)
      (vector-copy! vector (%start range) (apply vector-sort less? vector range))))
(define vector-stable-sort vector-sort)
(define vector-stable-sort! vector-sort!)

(define (list-merge! less? a b)
  (let ((head (cons #f '())))
    (let loop ((a a) (b b) (last head))
      (cond ((null? a) (set-cdr! last b) (cdr head))
            ((null? b) (set-cdr! last a) (cdr head))
            ((less? (car b) (car a)) (set-cdr! last b) (loop a (cdr b) b))
            (else (set-cdr! last a) (loop (cdr a) b a))))))

(define (vector-merge less? a b . ranges)
  (receive (range-of-a range-of-b) (split-at ranges (min 2 (length ranges)))
    (list->vector
     (list-merge! less? (apply vector->list a range-of-a) (apply vector->list b range-of-b)))))
(define (vector-merge! less? target a b . options)
  (let ((ranges (if (null? options) '() (cdr options))))
    (vector-copy! target (%start options) (apply vector-merge less? a b ranges))))

(define (sort sequence less?)
  (cond ((and (procedure? sequence) (not (procedure? less?))) (sort less? sequence))
        ((vector? sequence) (vector-sort less? sequence))
        (else (list-sort less? sequence))))

(define (list-sorted? less? items)
  (or (null? items) (not (any less? (cdr items) items))))
(define (vector-sorted? less? vector . range)
  (list-sorted? less? (apply vector->list vector range)))
