;; A replacement policy for a web cache: when it is full, evict the pages that the program values least.
;; Arithmetic is exact and division is not protected, so many policies fail.

(define-record-type page
  (make-page url bytes last-used uses)
  page?
  (url page-url)
  (bytes page-bytes)
  (last-used page-last-used set-page-last-used!)
  (uses page-uses set-page-uses!))

(define capacity 40)

(define (make-generator seed)
  (lambda (limit)
    (set! seed (modulo (+ (* seed 1103515245) 12345) 2147483648))
    (modulo (quotient seed 65536) limit)))

;; Requests are (url . bytes). A few pages are popular, and a crawler passes through the archive.
(define (make-trace seed size)
  (let ((draw (make-generator seed)))
    (define (request folder number)
      (cons (string-append folder (number->string number)) (+ 1 (modulo (* number 7) 9))))
    (let loop ((k 0) (requests '()))
      (if (= k size)
          (reverse requests)
          (loop (+ k 1)
                (cons (case (draw 4)
                        ((0) (request "/archive/" k))
                        ((1) (request "/images/" (draw 12)))
                        (else (request "/news/" (draw (+ 1 (draw 10))))))
                      requests))))))

(define traces (list (make-trace 1 80) (make-trace 2 80)))

(define (ranked policy pages now)
  (let ((valued (map (lambda (page)
                       (cons (policy (- now (page-last-used page)) (page-uses page) (page-bytes page))
                             page))
                     pages)))
    (map cdr (list-sort (lambda (a b)
                          (or (< (car a) (car b))
                              (and (= (car a) (car b))
                                   (< (page-last-used (cdr a)) (page-last-used (cdr b))))))
                        valued))))

;; The shares of the requests, and of the bytes, that the cache served.
(define (replay policy trace)
  (let ((cache (make-hash-table)) (used 0) (now 0) (hits 0) (saved 0))
    (define (make-room! bytes)
      (when (> (+ used bytes) capacity)
        (let evict ((pages (ranked policy (hash-table-values cache) now)))
          (hash-table-delete! cache (page-url (car pages)))
          (set! used (- used (page-bytes (car pages))))
          (when (> (+ used bytes) capacity)
            (evict (cdr pages))))))
    (define (serve! url bytes)
      (set! now (+ now 1))
      (cond ((hash-table-ref/default cache url #f)
             => (lambda (page)
                  (set-page-last-used! page now)
                  (set-page-uses! page (+ (page-uses page) 1))
                  (set! hits (+ hits 1))
                  (set! saved (+ saved bytes))))
            (else
             (make-room! bytes)
             (hash-table-set! cache url (make-page url bytes now 1))
             (set! used (+ used bytes)))))
    (for-each (lambda (request) (serve! (car request) (cdr request))) trace)
    (values (/ hits (length trace)) (/ saved (apply + (map cdr trace))))))

(define (fitness program)
  (let ((policy (program->procedure program)))
    (define (merit trace)
      (call-with-values (lambda () (replay policy trace))
        (lambda (requests bytes) (+ (* 2/3 requests) (* 1/3 bytes)))))
    (/ (apply + (map merit traces)) (length traces))))

(define study
  (experiment
    (terminals age uses bytes (random-int 0 3))
    (functions (+ _ _) (- _ _) (* _ _) (/ _ _))
    (fitness fitness)
    (parameters (population 500) (max-size 20) (seed 1))
    (termination (generations 20))))
