;; Vectors, strings and bytevectors, which are all objects with a slot for each element.

(define (%element? kind x)
  (%inline)
  (cond ((%same? kind %string-kind) (%char? x))
        ((%same? kind %bytevector-kind) (and (%fixnum? x) (%index? x 256)))
        (else #t)))

(define (%has-index? x kind k) (%inline) (and (%is? x kind) (%fixnum? k) (%index? k (%size x))))

(define-syntax %ref
  (syntax-rules () ((_ name kind x k) (if (%has-index? x kind k) (%slot x k) (%refuse name x k)))))
(define-syntax %set
  (syntax-rules ()
    ((_ name kind x k value)
     (if (and (%has-index? x kind k) (%element? kind value)) (%slot-set! x k value) (%refuse name x k value)))))
(define-syntax %size-of
  (syntax-rules () ((_ name kind x) (if (%is? x kind) (%size x) (%refuse name x)))))

(define (vector? x) (%inline) (%is? x %vector-kind))
(define (string? x) (%inline) (%is? x %string-kind))
(define (bytevector? x) (%inline) (%is? x %bytevector-kind))
(define (vector-length x) (%inline) (%size-of 'vector-length %vector-kind x))
(define (string-length x) (%inline) (%size-of 'string-length %string-kind x))
(define (bytevector-length x) (%inline) (%size-of 'bytevector-length %bytevector-kind x))
(define (string-null? x) (%same? (%size-of 'string-null? %string-kind x) 0))
(define (vector-ref x k) (%inline) (%ref 'vector-ref %vector-kind x k))
(define (string-ref x k) (%inline) (%ref 'string-ref %string-kind x k))
(define (bytevector-u8-ref x k) (%inline) (%ref 'bytevector-u8-ref %bytevector-kind x k))
(define (vector-set! x k value) (%inline) (%set 'vector-set! %vector-kind x k value))
(define (string-set! x k value) (%inline) (%set 'string-set! %string-kind x k value))
(define (bytevector-u8-set! x k value) (%inline) (%set 'bytevector-u8-set! %bytevector-kind x k value))

(define (%filled name kind k fill)
  (%counted k 1)
  (cond ((not (%element? kind fill)) (%refuse name k fill))
        ((%size? k) (let ((made (%blank kind k))) (%each (i 0 k) (%slot-set! made i fill)) made))
        (else (%refuse-size name k fill))))

(define (make-vector k fill) (%filled 'make-vector %vector-kind k fill))
(define (make-string k fill) (%filled 'make-string %string-kind k fill))
(define (make-bytevector k fill) (%filled 'make-bytevector %bytevector-kind k fill))

;; #f unless `items` is a list of fit elements.
(define (%list->object kind items)
  (let ((made (%blank kind (%count items))))
    (let next ((rest items) (i 0))
      (cond ((%null? rest) made)
            ((and (%pair? rest) (%element? kind (%car rest)))
             (%slot-set! made i (%car rest))
             (next (%cdr rest) (%fx+ i 1)))
            (else #f)))))

(define (%of-arguments name kind items)
  (%per-argument items)
  (or (%list->object kind items) (%refuse-list name items)))

(define (vector . items) (%of-arguments 'vector %vector-kind items))
(define (string . items) (%of-arguments 'string %string-kind items))
(define (bytevector . items) (%of-arguments 'bytevector %bytevector-kind items))
(define (list->vector items) (%copies items) (or (%list->object %vector-kind items) (%refuse 'list->vector items)))
(define (list->string items) (%copies items) (or (%list->object %string-kind items) (%refuse 'list->string items)))

;; Ranges. A cost counts the arguments that were given, so each count has a twin that names them.

;; Where the range stops, or #f if it is no range of `x`.
(define (%stop-of x kind start end)
  (and (%is? x kind)
       (let ((stop (if (%same? end %absent) (%size x) end)))
         (and (%fixnum? start) (%fixnum? stop) (%index? stop (%fx+ (%size x) 1)) (%index? start (%fx+ stop 1))
              stop))))

(define (%slot-address x i) (%inline) (%fx+ (%address x) (%fx* (%fx+ i 1) 8)))
(define (%move! target at source start stop)
  (%inline)
  (%copy-memory! (%slot-address target at) (%slot-address source start) (%fx* (%fx- stop start) 8)))

(define (%slots->list x start stop)
  (do ((i stop (%fx- i 1)) (items '() (%cons (%slot x (%fx- i 1)) items))) ((%same? i start) items)))

(define (%part kind x start stop)
  (let ((made (%blank kind (%fx- stop start)))) (%move! made 0 x start stop) made))

(define (%as-list kind x start end)
  (let ((stop (%stop-of x kind start end))) (and stop (%slots->list x start stop))))

(define (%as-kind from to x start end)
  (let ((stop (%stop-of x from start end)))
    (and stop
         (do ((i start (%fx+ i 1))) ((or (%same? i stop) (not (%element? to (%slot x i)))) (%same? i stop)))
         (%part to x start stop))))

(define (%fill! kind x value start end)
  (let ((stop (%stop-of x kind start end)))
    (and stop (%element? kind value) (begin (%each (i start stop) (%slot-set! x i value)) (if #f #f)))))

(define (%copy-into! kind target at source start end)
  (let ((stop (%stop-of source kind start end)))
    (and stop (%is? target kind) (%fixnum? at) (%fx<= 0 at) (%fx<= at (%fx- (%size target) (%fx- stop start)))
         (%move! target at source start stop))))

;; (%ranged name cost (operation operand ...) (argument ...) range) is for a built-in that takes
;; those arguments and then the list `range`, of perhaps a start and perhaps an end.
(define-syntax %ranged
  (syntax-rules ()
    ((_ name cost (operation operand ...) (argument ...) range)
     (let ((count (%count-to 3 range)))
       (when (%same? count 3) (%mistake))
       (cost argument) ...
       (do ((rest range (%cdr rest))) ((%null? rest)) (cost (%car rest)))
       (or (operation operand ... argument ...
                      (if (%fx< count 1) 0 (%car range))
                      (if (%fx< count 2) %absent (%car (%cdr range))))
           (%refuse-list name (%copied (%list argument ...) range)))))))

(define (vector->list x . range) (%ranged 'vector->list %lists (%as-list %vector-kind) (x) range))
(define (string->list x . range) (%ranged 'string->list %lists (%as-list %string-kind) (x) range))
(define (vector-copy x . range) (%ranged 'vector-copy %copies (%as-kind %vector-kind %vector-kind) (x) range))
(define (string-copy x . range) (%ranged 'string-copy %copies (%as-kind %string-kind %string-kind) (x) range))
(define (substring x . range) (%ranged 'substring %copies (%as-kind %string-kind %string-kind) (x) range))
(define (bytevector-copy x . range)
  (%ranged 'bytevector-copy %copies (%as-kind %bytevector-kind %bytevector-kind) (x) range))
(define (vector->string x . range)
  (%ranged 'vector->string %copies (%as-kind %vector-kind %string-kind) (x) range))
(define (string->vector x . range)
  (%ranged 'string->vector %copies (%as-kind %string-kind %vector-kind) (x) range))
(define (vector-fill! x value . range) (%ranged 'vector-fill! %scans (%fill! %vector-kind) (x value) range))
(define (string-fill! x value . range) (%ranged 'string-fill! %scans (%fill! %string-kind) (x value) range))
(define (bytevector-fill! x value . range)
  (%ranged 'bytevector-fill! %scans (%fill! %bytevector-kind) (x value) range))
(define (vector-copy! to at from . range)
  (%ranged 'vector-copy! %scans (%copy-into! %vector-kind) (to at from) range))
(define (string-copy! to at from . range)
  (%ranged 'string-copy! %scans (%copy-into! %string-kind) (to at from) range))
(define (bytevector-copy! to at from . range)
  (%ranged 'bytevector-copy! %scans (%copy-into! %bytevector-kind) (to at from) range))

(define (%joined name kind parts)
  (do ((rest parts (%cdr rest))) ((%null? rest)) (%copies (%car rest)))
  (let* ((size (do ((rest parts (%cdr rest)) (size 0 (%fx+ size (%size (%car rest))))) ((%null? rest) size)
                 (unless (%is? (%car rest) kind) (%refuse-list name parts))))
         (made (if (%size? size) (%blank kind size) (%out-of-memory))))
    (do ((rest parts (%cdr rest)) (at 0 (%fx+ at (%size (%car rest))))) ((%null? rest) made)
      (%move! made at (%car rest) 0 (%size (%car rest))))))

(define (vector-append . parts) (%joined 'vector-append %vector-kind parts))
(define (string-append . parts) (%joined 'string-append %string-kind parts))
(define (bytevector-append . parts) (%joined 'bytevector-append %bytevector-kind parts))
