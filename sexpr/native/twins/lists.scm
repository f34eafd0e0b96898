;; Pairs, lists, records and equivalence.

(define (not x) (%inline) (if x #f #t))
(define (boolean? x) (%inline) (or (%same? x #f) (%same? x #t)))
(define (pair? x) (%inline) (%pair? x))
(define (null? x) (%inline) (%null? x))
(define (cons a b) (%inline) (%charge 0 8) (%cons a b))
(define (boolean=?/2 a b) (if (and (boolean? a) (boolean? b)) (%same? a b) (%refuse 'boolean=? a b)))

;; The steps are taken from the last, as the name is read.
(define-syntax %follow
  (syntax-rules ()
    ((_ name whole) whole)
    ((_ name whole step more ...)
     (let ((part (%follow name whole more ...))) (if (%pair? part) (step part) (%refuse name whole))))))

(define (car x) (%inline) (%follow 'car x %car))
(define (cdr x) (%inline) (%follow 'cdr x %cdr))
(define (caar x) (%inline) (%follow 'caar x %car %car))
(define (cadr x) (%inline) (%follow 'cadr x %car %cdr))
(define (cdar x) (%inline) (%follow 'cdar x %cdr %car))
(define (cddr x) (%inline) (%follow 'cddr x %cdr %cdr))
(define (caaar x) (%inline) (%follow 'caaar x %car %car %car))
(define (caadr x) (%inline) (%follow 'caadr x %car %car %cdr))
(define (cadar x) (%inline) (%follow 'cadar x %car %cdr %car))
(define (caddr x) (%inline) (%follow 'caddr x %car %cdr %cdr))
(define (cdaar x) (%inline) (%follow 'cdaar x %cdr %car %car))
(define (cdadr x) (%inline) (%follow 'cdadr x %cdr %car %cdr))
(define (cddar x) (%inline) (%follow 'cddar x %cdr %cdr %car))
(define (cdddr x) (%inline) (%follow 'cdddr x %cdr %cdr %cdr))
(define (caaaar x) (%inline) (%follow 'caaaar x %car %car %car %car))
(define (caaadr x) (%inline) (%follow 'caaadr x %car %car %car %cdr))
(define (caadar x) (%inline) (%follow 'caadar x %car %car %cdr %car))
(define (caaddr x) (%inline) (%follow 'caaddr x %car %car %cdr %cdr))
(define (cadaar x) (%inline) (%follow 'cadaar x %car %cdr %car %car))
(define (cadadr x) (%inline) (%follow 'cadadr x %car %cdr %car %cdr))
(define (caddar x) (%inline) (%follow 'caddar x %car %cdr %cdr %car))
(define (cadddr x) (%inline) (%follow 'cadddr x %car %cdr %cdr %cdr))
(define (cdaaar x) (%inline) (%follow 'cdaaar x %cdr %car %car %car))
(define (cdaadr x) (%inline) (%follow 'cdaadr x %cdr %car %car %cdr))
(define (cdadar x) (%inline) (%follow 'cdadar x %cdr %car %cdr %car))
(define (cdaddr x) (%inline) (%follow 'cdaddr x %cdr %car %cdr %cdr))
(define (cddaar x) (%inline) (%follow 'cddaar x %cdr %cdr %car %car))
(define (cddadr x) (%inline) (%follow 'cddadr x %cdr %cdr %car %cdr))
(define (cdddar x) (%inline) (%follow 'cdddar x %cdr %cdr %cdr %car))
(define (cddddr x) (%inline) (%follow 'cddddr x %cdr %cdr %cdr %cdr))

(define (set-car! pair x) (%inline) (if (%mutable-pair? pair) (%set-car! pair x) (%refuse 'set-car! pair x)))
(define (set-cdr! pair x) (%inline) (if (%mutable-pair? pair) (%set-cdr! pair x) (%refuse 'set-cdr! pair x)))

;; Equivalence. Python's own identity of doubles, ratios and programs can't be known here.

(define (%by-word? x) (%inline) (or (%fixnum? x) (%immediate? x) (%mutable-pair? x)))

(define (eq? a b) (%inline) (if (or (%by-word? a) (%by-word? b)) (%same? a b) (if (%eq? a b) #t #f)))
(define (eqv? a b) (%inline) (if (or (%by-word? a) (%by-word? b)) (%same? a b) (if (%eqv? a b) #t #f)))

(define (%eq? a b)
  (if (and (%object? a) (%fx< %huge-kind (%kind a)))
      (%same? a b)
      (and (%eqv? a b) (or (%frozen? a) (%by-identity)))))

(define (%eqv? a b)
  (%rare)
  (cond ((%inexact? a)
         (and (%inexact? b)
              (let ((x (%unbox a)) (y (%unbox b)))
                (if (%nan? x) (%nan? y) (and (%fl= x y) (%same? (%high-bits x) (%high-bits y)))))))
        ((%ratio? a) (and (%ratio? b) (%same? (%slot a 0) (%slot b 0)) (%same? (%slot a 1) (%slot b 1))))
        ((%is? a %huge-kind) (and (%is? b %huge-kind) (%huge)))
        ((%same? a b) #t)
        (else (and (%frozen? a) (%frozen? b) (%equal? a b) (%by-identity)))))

(define (equal? a b)
  (%inline)
  (%metered (%bulk (%depth-of-reading a b) 0))
  (%equal-to? a b))

(define (%equal-to? a b)
  (%inline)
  (or (%same? a b) (and (not (%fixnum? a)) (not (%immediate? a)) (if (%equal? a b) #t #f))))

;; Python is left those that are too large to be sure of having no cycle.
(define (%equal? a b)
  (let ((left (%match a b 1000000)))
    (and left (or (%fx< 0 left) (%fall-back 'equal? a b)))))

;; What is left of `fuel`, or #f if they differ.
(define (%match a b fuel)
  (cond ((or (%same? a b) (%fx<= fuel 0)) fuel)
        ((%pair? a)
         (and (%pair? b)
              (let ((left (%match-parts (%car a) (%car b) (%fx- fuel 1))))
                (and left (%match (%cdr a) (%cdr b) left)))))
        ((or (%by-word? a) (%by-word? b) (%pair? b)) #f)
        ((or (%is? a %vector-kind) (%is? a %string-kind) (%is? a %bytevector-kind))
         (and (%is? b (%kind a))
              (%same? (%size a) (%size b))
              (do ((i 0 (%fx+ i 1)) (left fuel (%match-parts (%slot a i) (%slot b i) (%fx- left 1))))
                  ((or (not left) (%same? i (%size a))) left))))
        (else (and (%eqv? a b) fuel))))

(define (%match-parts a b fuel)
  (%inline)
  (cond ((%same? a b) fuel) ((or (%fixnum? a) (%immediate? a)) #f) (else (%match a b fuel))))

;; Lists.

;; What ends a chain of pairs.
(define (%ending chain)
  (let next ((rest chain) (count 0))
    (cond ((not (%pair? rest)) rest)
          ((%fx< count %longest) (next (%cdr rest) (%fx+ count 1)))
          (else (%circular)))))

(define (%list? x) (%inline) (%null? (%ending x)))
(define (list? x) (%scans x) (%list? x))
(define (proper-list? x) (list? x))
(define (dotted-list? x) (not (list? x)))
(define (circular-list? x) (%scans x) (%ending x) #f)

(define (length items)
  (%scans items)
  (let next ((rest items) (count 0))
    (cond ((and (%pair? rest) (%fx< count %longest)) (next (%cdr rest) (%fx+ count 1)))
          ((%null? rest) count)
          (else (%refuse 'length items)))))
(define (length+ items) (%scans items) (if (%list? items) (%count items) (%refuse 'length+ items)))

;; For short lists of our own.
(define (%nth items k) (if (%same? k 0) (%car items) (%nth (%cdr items) (%fx- k 1))))
(define (%count-to most items)
  (do ((rest items (%cdr rest)) (count 0 (%fx+ count 1))) ((or (%same? count most) (not (%pair? rest))) count)))

(define (list . items) (%per-argument items) items)

(define (cons* first . rest)
  (let ((items (%cons first rest)))
    (%per-argument items)
    (%spliced items)))

;; The same pairs, but ending in the last item.
(define (%spliced items)
  (if (%null? (%cdr items))
      (%car items)
      (do ((last items (%cdr last))) ((%null? (%cdr (%cdr last))) (%set-cdr! last (%car (%cdr last))) items))))

(define (%size? k) (%inline) (and (%fixnum? k) (%index? k %longest)))
(define-syntax %refuse-size
  (syntax-rules ()
    ((_ name k more ...) (if (and (%fixnum? k) (%fx< 0 k)) (%out-of-memory) (%refuse name k more ...)))))

(define (make-list k fill)
  (%counted k 8)
  (if (%size? k)
      (do ((left k (%fx- left 1)) (items '() (%cons fill items))) ((%same? left 0) items))
      (%refuse-size 'make-list k fill)))

(define (iota count start step)
  (when (or (%is? start %huge-kind) (%is? step %huge-kind)) (%huge))
  (%counted count 16)
  (cond ((not (and (number? start) (number? step))) (%refuse 'iota count start step))
        ((%size? count)
         (do ((k (%fx- count 1) (%fx- k 1)) (items '() (%cons (+ start (* k step)) items))) ((%fx< k 0) items)))
        (else (%refuse-size 'iota count start step))))

;; A circular list fills the heap, and is handed over for that.
(define (reverse items)
  (%copies items)
  (let next ((rest items) (reversed '()))
    (cond ((%pair? rest) (next (%cdr rest) (%cons (%car rest) reversed)))
          ((%null? rest) reversed)
          (else (%refuse 'reverse items)))))

;; New pairs for those of a chain that ends, before `tail`.
(define (%copied chain tail)
  (let ((head (%cons #f tail)))
    (do ((rest chain (%cdr rest)) (last head (%cdr last))) ((not (%pair? rest)) (%cdr head))
      (%set-cdr! last (%cons (%car rest) tail)))))

(define (list-copy chain) (%copies chain) (%copied chain (%ending chain)))

(define (append/2 items tail)
  (%copies items)
  (if (%list? items) (%copied items tail) (%refuse 'append items tail)))

(define (append . lists)
  (do ((rest lists (%cdr rest))) ((or (%null? rest) (%null? (%cdr rest)))) (%copies (%car rest)))
  (let join ((rest lists))
    (cond ((%null? rest) '())
          ((%null? (%cdr rest)) (%car rest))
          ((%list? (%car rest)) (%copied (%car rest) (join (%cdr rest))))
          (else (%refuse-list 'append lists)))))

;; The chain after `k` pairs, or %unset.
(define (%after chain k)
  (%metered (when (%fixnum? k) (%bulk (%shift-right (%magnitude k) 1) 0)))
  (if (%size? k)
      (let next ((rest chain) (left k))
        (cond ((%same? left 0) rest) ((%pair? rest) (next (%cdr rest) (%fx- left 1))) (else %unset)))
      (begin (%ending chain) %unset)))

(define (list-tail chain k)
  (let ((rest (%after chain k))) (if (%same? rest %unset) (%refuse 'list-tail chain k) rest)))
(define (list-ref chain k)
  (let ((rest (%after chain k))) (if (%pair? rest) (%car rest) (%refuse 'list-ref chain k))))
(define (list-set! chain k x)
  (let ((rest (%after chain k))) (if (%mutable-pair? rest) (%set-car! rest x) (%refuse 'list-set! chain k x))))

(define (last-pair chain)
  (%scans chain)
  (unless (%pair? chain) (%refuse 'last-pair chain))
  (%ending chain)
  (do ((rest chain (%cdr rest))) ((not (%pair? (%cdr rest))) rest)))

(define (%search-cost item chain deep?)
  (let ((each (cond (deep? (%depth-of-reading item %unset)) ((%is? item %huge-kind) (%huge)) (else 0))))
    (%bulk each 0)
    (%bulk (%fx* (%extent chain) (%fx+ 2 each)) 0)))

(define-syntax %search
  (syntax-rules ()
    ((_ name same? deep? keyed? item chain)
     (begin
       (%metered (%search-cost item chain deep?))
       (let next ((rest chain) (count 0))
         (cond ((and (%pair? rest) (%fx< count %longest) (or (not keyed?) (%pair? (%car rest))))
                (if (same? item (if keyed? (%car (%car rest)) (%car rest)))
                    (if keyed? (%car rest) rest)
                    (next (%cdr rest) (%fx+ count 1))))
               ((%null? rest) #f)
               (else (%refuse name item chain))))))))

(define (memq x items) (%search 'memq eq? #f #f x items))
(define (memv x items) (%search 'memv eqv? #f #f x items))
(define (%member x items) (%search '%member %equal-to? #t #f x items))
(define (assq x entries) (%search 'assq eq? #f #t x entries))
(define (assv x entries) (%search 'assv eqv? #f #t x entries))
(define (%assoc x entries) (%search '%assoc %equal-to? #t #t x entries))

;; Records.

(define (%make-record . slots) (%per-argument slots) (%list->object %record-kind slots))
(define (%record? x type) (%inline) (and (%is? x %record-kind) (%same? (%slot x 0) type)))
(define (%field? x type k)
  (%inline)
  (and (%record? x type) (%fixnum? k) (%index? k (%fx- (%size x) 1))))

(define (%record-ref x type k who)
  (%inline)
  (if (%field? x type k) (%slot x (%fx+ k 1)) (%refuse-record x type k who)))
(define (%record-set! x type k who value)
  (%inline)
  (if (%field? x type k) (%slot-set! x (%fx+ k 1) value) (%refuse-record x type k who)))
(define (%refuse-record x type k who) (%fatal) (%refuse '%record-ref x type k who))
