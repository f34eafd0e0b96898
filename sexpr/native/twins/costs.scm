;; Budgets, and the twins of `runtime/costs.py`.

(define %steps-between-polls 20000)
(define %plenty 1152921504606846976)
(define %longest 67108864)                          ; no chain of pairs that ends, nor any object, is longer

(define (%pay steps)
  (%inline)
  (let ((left (%fx- %steps steps)))
    (set! %steps left)
    (when (%fx< left 0) (%overdrawn))))

;; For each turn of a loop. The mark is never below 0, so one test serves.
(define (%pay-and-poll steps)
  (%inline)
  (let ((left (%fx- %steps steps)))
    (set! %steps left)
    (when (%fx< left %mark) (%poll))))

(define (%set-mark!) (%inline) (set! %mark (%fx- %steps (%least %steps %steps-between-polls))))

(define (%charge steps cells)
  (%inline)
  (unless (%same? cells 0)
    (set! %cells (%fx- %cells cells))
    (when (%fx< %cells 0) (%overdrawn)))
  (unless (%same? steps 0) (%pay steps)))

(define (%overdrawn) (%fatal) (%stop (if (%fx< %cells 0) 'allocation 'step)))
(define (%too-deep) (%fatal) (if %inside (%stop 'depth) (%stack-overflow)))

(define (%stop budget)
  (%fatal)
  (set! %thrown budget)
  (set! %site (%blamed-site))
  (%unwind))

;; What any procedure of Python's costs, unless it is a built-in that calls nothing.
(define (%general) (%inline) (%charge 8 16))

(define-syntax %metered
  (syntax-rules () ((_ cost ...) (when %inside cost ...))))

;; The pairs in a chain.
(define (%count chain)
  (let next ((rest chain) (count 0))
    (cond ((not (%pair? rest)) count)
          ((%fx< count %longest) (next (%cdr rest) (%fx+ count 1)))
          (else (%circular)))))

(define (%extent x)
  (cond ((%pair? x) (%count x))
        ((or (%is? x %vector-kind) (%is? x %string-kind) (%is? x %bytevector-kind)) (%size x))
        ((%is? x %huge-kind) (%huge))
        (else 0)))

(define (%bulk steps cells) (%budget) (%charge steps cells))
(define (%charge-rest items) (%inline) (%metered (%bulk 0 (%fx* (%count items) 8))))
(define (%per-argument items)
  (%inline)
  (%metered (let ((count (%count items))) (%bulk count (%fx* (%fx+ count 1) 8)))))
(define (%scans x) (%inline) (%metered (%bulk (%fx+ 2 (%fx* (%extent x) 2)) 0)))
(define (%copies x)
  (%inline)
  (%metered (let ((size (%extent x))) (%bulk (%fx+ 2 size) (%fx+ 8 (%fx* size (if (%pair? x) 8 1)))))))
(define (%lists x) (%inline) (%metered (let ((size (%extent x))) (%bulk (%fx+ 2 size) (%fx* size 8)))))

(define (%counted count each)
  (%metered
   (cond ((%is? count %huge-kind) (%huge))
         ((and (%fixnum? count) (%fx< 0 count))
          (let ((cells (%fx* (%least count 1125899906842624) each)))
            (%bulk (%shift-right cells 3) (%fx+ cells 16)))))))

;; The steps for reading some values to their full depth. Each pair and vector counts once, so it is
;; marked, by taking its first slot away until the end. An empty vector has padding there.
(define (%depth-of-reading a b)
  (let* ((taken (%list #f)) (steps (%visit a taken (if (%same? b %unset) 0 (%visit b taken 0)))))
    (do ((rest (%cdr taken) (%cdr rest))) ((%null? rest) steps)
      (let ((part (%car (%car rest))) (first (%cdr (%car rest))))
        (if (%pair? part) (%set-car! part first) (%slot-set! part 0 first))))))

(define (%visit x taken steps)
  (cond ((%frozen? x) (%by-identity))
        ((or (%pair? x) (%is? x %vector-kind))
         (let ((first (cond ((%pair? x) (%car x)) (else (%slot x 0)))))
           (cond ((%same? first %moved) steps)
                 (else
                  (%set-cdr! taken (%cons (%cons x first) (%cdr taken)))
                  (if (%pair? x) (%set-car! x %moved) (%slot-set! x 0 %moved))
                  (if (%pair? x)
                      (%visit (%cdr x) taken (%visit first taken (%fx+ steps 4)))
                      (do ((i 0 (%fx+ i 1))
                           (steps (%fx+ steps (%fx+ 4 (%shift-right (%size x) 3)))
                                  (%visit (if (%same? i 0) first (%slot x i)) taken steps)))
                          ((%same? i (%size x)) steps)))))))
        ((%object? x) (%fx+ steps (%fx+ 4 (%shift-right (%extent x) 3))))
        (else (%fx+ steps 4))))
