;; R7RS's procedures that take procedures, and R6RS's names for folds and searches.

;; The value of a walk over `items` that stopped at `end`.
(define (%ended who items end result)
  (if (null? end) result (error who "expected a list, got" items)))

;; The cars of all the lists, or #f once any of them has run out.
(define (%cars who lists)
  (cond ((null? lists) '())
        ((pair? (car lists))
         (let ((rest (%cars who (cdr lists))))
           (and rest (cons (caar lists) rest))))
        (else (%ended who (car lists) (car lists) #f))))

(define (%cdrs lists)
  (if (null? lists) '() (cons (cdar lists) (%cdrs (cdr lists)))))

(define (map f items . more)
  (let ((head (cons #f '())))
    (cond ((null? more)
           (let loop ((rest items) (last head))
             (cond ((pair? rest)
                    (let ((next (cons (f (car rest)) '())))
                      (set-cdr! last next)
                      (loop (cdr rest) next)))
                   ((null? rest) (cdr head))
                   (else (%ended 'map items rest #f)))))
          ((null? (cdr more))
           (let loop ((rest items) (others (car more)) (last head))
             (if (and (pair? rest) (pair? others))
                 (let ((next (cons (f (car rest) (car others)) '())))
                   (set-cdr! last next)
                   (loop (cdr rest) (cdr others) next))
                 (let ((end (if (pair? rest) others rest))) (%ended 'map end end (cdr head))))))
          (else
           (let loop ((lists (cons items more)) (last head))
             (let ((cars (%cars 'map lists)))
               (if cars
                   (let ((next (cons (apply f cars) '())))
                     (set-cdr! last next)
                     (loop (%cdrs lists) next))
                   (cdr head))))))))

(define (for-each f items . more)
  (if (null? more)
      (let loop ((rest items))
        (cond ((pair? rest) (f (car rest)) (loop (cdr rest)))
              ((not (null? rest)) (%ended 'for-each items rest #f))))
      (let loop ((lists (cons items more)))
        (let ((cars (%cars 'for-each lists)))
          (when cars (apply f cars) (loop (%cdrs lists)))))))

(define (vector-map f vector . more)
  (if (null? more)
      (let ((results (vector-copy vector)))
        (do ((i 0 (+ i 1))) ((= i (vector-length results)) results)
          (vector-set! results i (f (vector-ref results i)))))
      (list->vector (apply map f (vector->list vector) (map vector->list more)))))

(define (vector-for-each f vector . more)
  (if (null? more)
      (do ((i 0 (+ i 1))) ((= i (vector-length vector))) (f (vector-ref vector i)))
      (apply for-each f (vector->list vector) (map vector->list more))))

(define (string-map f string . more)
  (list->string (apply map f (string->list string) (map string->list more))))

(define (string-for-each f string . more)
  (apply for-each f (string->list string) (map string->list more)))

(define (string-join strings . separator)
  (let ((between (if (null? separator) " " (car separator))))
    (if (null? strings)
        ""
        (apply string-append (cdr (append-map (lambda (s) (list between s)) strings))))))

(define (member x items . same?)
  (if (null? same?) (%member x items) (find-tail (lambda (y) ((car same?) x y)) items)))

(define (assoc x entries . same?)
  (if (null? same?) (%assoc x entries) (find (lambda (e) ((car same?) x (car e))) entries)))

(define (fold-left f seed items . more)
  (if (null? more)
      (do ((rest items (cdr rest)) (seed seed (f seed (car rest))))
          ((not (pair? rest)) (%ended 'fold-left items rest seed)))
      (let loop ((seed seed) (lists (cons items more)))
        (let ((cars (%cars 'fold-left lists)))
          (if cars (loop (apply f seed cars) (%cdrs lists)) seed)))))

(define exists any)
(define for-all every)
(define remp remove)
(define memp find-tail)
(define (assp keep? entries) (find (lambda (entry) (keep? (car entry))) entries))
(define (add1 x) (+ x 1))
(define (sub1 x) (- x 1))
