;; Arithmetic on fixnums, on doubles, and on ratios of fixnums. Anything larger is handed over.

(define (%inexact? x) (%inline) (or (%flonum? x) (%is? x %real-kind)))
(define (%ratio? x) (%inline) (%is? x %ratio-kind))
(define (%exact? x) (%inline) (or (%fixnum? x) (%ratio? x)))
(define (%numerator x) (%inline) (if (%fixnum? x) x (%slot x 0)))
(define (%denominator x) (%inline) (if (%fixnum? x) 1 (%slot x 1)))
(define (%nan? x) (%inline) (not (%fl= x x)))
(define (%finite? x) (%inline) (%fl< (%fabs x) +inf.0))
(define (%whole? x) (%inline) (and (%finite? x) (%fl= x (%trunc x))))

;; A double holds these fixnums exactly.
(define (%small? n) (%inline) (%index? (%fx+ n 9007199254740992) 18014398509481985))

(define (number? x) (%inline) (or (%fixnum? x) (%flonum? x) (and (%object? x) (%fx<= (%kind x) %huge-kind))))
(define (real? x) (%inline) (number? x))
(define (complex? x) (%inline) (number? x))
(define (rational? x) (if (%inexact? x) (%finite? (%unbox x)) (number? x)))
(define (exact-rational? x) (and (number? x) (not (%inexact? x))))
(define (exact-integer? x) (%inline) (or (%fixnum? x) (and (%is? x %huge-kind) (%huge))))
(define (integer? x) (if (%inexact? x) (%whole? (%unbox x)) (exact-integer? x)))
(define (exact? x) (if (number? x) (not (%inexact? x)) (%refuse 'exact? x)))
(define (inexact? x) (if (number? x) (%inexact? x) (%refuse 'inexact? x)))
(define (nan? x) (%inline) (%nan? (%as-real 'nan? x)))
(define (finite? x) (%inline) (%finite? (%as-real 'finite? x)))
(define (infinite? x) (%inline) (%fl= (%fabs (%as-real 'infinite? x)) +inf.0))

;; Any number as a double, for the built-in `name`. One of two operands is refused beside a 1.
(define-syntax %converted
  (syntax-rules ()
    ((_ name x other)
     (cond ((%flonum? x) (%real x))
           ((%fixnum? x) (%fixnum->real x))
           (else (%unbox (%to-inexact name x other)))))))
(define (%as-real name x) (%inline) (%converted name x %unset))
(define (%operand name x) (%inline) (%converted name x 1))

(define (%to-inexact name x other)
  (%rare)
  (cond ((%inexact? x) x)
        ((not (%ratio? x)) (%refuse name x other))
        ((and (%small? (%slot x 0)) (%small? (%slot x 1)))
         (%fl/ (%fixnum->real (%slot x 0)) (%fixnum->real (%slot x 1))))
        (else (%fall-back 'inexact x))))

(define (inexact x) (%inline) (%as-real 'inexact x))

(define (exact x)
  (%inline)
  (%charge 4 8)
  (cond ((%fixnum? x) x)
        ((and (%flonum? x) (%fl< (%fabs x) 4e18) (%fl= x (%trunc x))) (%real->fixnum x))
        (else (%to-exact x))))

(define (%to-exact x)
  (%rare)
  (cond ((%ratio? x) x)
        ((%flonum? x)
         (let scale ((scaled (%real x)) (bottom 1))
           (cond ((not (and (%fl< (%fabs scaled) 1e18) (%fx< bottom %plenty))) (%fall-back 'exact x))
                 ((%whole? scaled) (%reduced (%real->fixnum scaled) bottom))
                 (else (scale (%fl* scaled 2.0) (%fx* bottom 2))))))
        (else (%fall-back 'exact x))))

;; The four operations.

(define (%plus a b) (%inline) (if (%fx+overflows? a b) (%huge) (%fx+ a b)))
(define (%minus a b) (%inline) (if (%fx-overflows? a b) (%huge) (%fx- a b)))
(define (%times a b) (%inline) (if (%fx*overflows? a b) (%huge) (%fx* a b)))
(define (%magnitude n) (%inline) (if (%fx< n 0) (%minus 0 n) n))

(define (%gcd a b)
  (let next ((a (%magnitude a)) (b (%magnitude b)))
    (if (%same? b 0) a (next b (%remainder a b)))))

(define (%reduced top bottom)
  (let* ((common (%gcd top bottom)) (signed (if (%fx< bottom 0) (%fx- 0 common) common)))
    (if (%same? signed bottom)
        (%quotient top signed)
        (%object %ratio-kind (%quotient top signed) (%quotient bottom signed)))))

(define (%arithmetic name a b)
  (%rare)
  (cond ((not (and (number? a) (number? b))) (%refuse name a b))
        ((and (%exact? a) (%exact? b)) (%on-ratios name a b))
        (else (let ((x (%operand name a)) (y (%operand name b)))
                (case name ((+) (%fl+ x y)) ((-) (%fl- x y)) ((*) (%fl* x y)) (else (%fl/ x y)))))))

(define (%on-ratios name a b)
  (%rare)
  (let ((n (%numerator a)) (d (%denominator a)) (m (%numerator b)) (e (%denominator b)))
    (case name
      ((*) (%product n d m e))
      ((/) (if (%same? m 0) (%refuse name a b) (%product n d e m)))
      (else (let* ((common (%gcd d e))
                   (left (%times n (%quotient e common)))
                   (right (%times m (%quotient d common))))
              (%reduced (if (%same? name '+) (%plus left right) (%minus left right))
                        (%times d (%quotient e common))))))))

;; Cancelling first keeps the parts small, and is worth its time only if they would overflow.
(define (%product n d m e)
  (if (or (%fx*overflows? n m) (%fx*overflows? d e))
      (let ((one (%gcd n e)) (other (%gcd m d)))
        (%reduced (%times (%quotient n one) (%quotient m other)) (%times (%quotient d other) (%quotient e one))))
      (%reduced (%fx* n m) (%fx* d e))))

;; Operands that can be taken as doubles at once: flonums, and small constants.
(define (%float? x) (%inline) (or (%flonum? x) (and (%known-fixnum? x) (%small? x))))
(define (%float x) (%inline) (if (%known-fixnum? x) (%fixnum->real x) (%real x)))

(define-syntax %operation
  (syntax-rules ()
    ((_ name a b on-fixnums floating? on-reals)
     (cond ((or (%known-real? a) (%known-real? b)) (on-reals (%operand name a) (%operand name b)))
           ((%fixnums? a b) (on-fixnums a b))
           ((and (floating? a) (floating? b) (or (%flonum? a) (%flonum? b))) (on-reals (%float a) (%float b)))
           (else (%arithmetic name a b))))))

(define (%over a b) (if (%same? b 0) (%refuse '/ a b) (%reduced a b)))

(define (+/2 a b) (%inline) (%operation '+ a b %plus %flonum? %fl+))
(define (-/2 a b) (%inline) (%operation '- a b %minus %flonum? %fl-))
(define (*/2 a b) (%inline) (%operation '* a b %times %float? %fl*))
(define (//2 a b) (%inline) (%operation '/ a b %over %float? %fl/))
(define (//1 x) (%inline) (/ 1 x))

(define (-/1 x)
  (%inline)
  (cond ((%fixnums? x x) (%minus 0 x))
        ((%flonum? x) (%negate x))
        (else (%opposite '- x))))

(define (%opposite name x)
  (%rare)
  (cond ((%inexact? x) (%negate (%unbox x)))
        ((%exact? x) (%reduced (%minus 0 (%numerator x)) (%denominator x)))
        (else (%refuse name x))))

(define (abs x)
  (%inline)
  (cond ((%flonum? x) (%fabs x))
        ((%fixnum? x) (%magnitude x))
        (else (%absolute x))))
(define (%absolute x) (%rare) (if (%fl< (%as-real 'abs x) 0.0) (%opposite 'abs x) x))

(define (square x) (%inline) (if (number? x) (* x x) (%refuse 'square x)))

(define-syntax %reducing
  (syntax-rules ()
    ((_ operation first rest)
     (do ((items rest (%cdr items)) (result first (operation result (%car items)))) ((%null? items) result)))))

(define (%checked name x) (%inline) (if (and (number? x) (not (%is? x %huge-kind))) x (%refuse name x)))

(define (+ . xs) (if (%null? xs) 0 (%reducing + (%checked '+ (%car xs)) (%cdr xs))))
(define (- x . xs) (if (%null? xs) (- x) (%reducing - x xs)))
(define (* . xs) (%many-factors xs) (if (%null? xs) 1 (%reducing * (%checked '* (%car xs)) (%cdr xs))))
(define (/ x . xs) (%many-factors (%cons x xs)) (if (%null? xs) (/ x) (%reducing / x xs)))

(define (%charge-product size)
  (%bulk (%fx+ (%fx+ 10 size) (%shift-right (%fx* size size) 5)) size))
(define (%many-factors xs)
  (%metered (let ((count (%count xs))) (when (%fx< 16 count) (%charge-product count)))))

;; Order.

;; Gives -1, 0 or 1; or 2 if either is NaN. As in Python, nothing is rounded to compare it.
(define (%compare name a b)
  (%rare)
  (cond ((not (and (number? a) (number? b))) (%refuse name a b))
        ((and (%exact? a) (%exact? b))
         (let ((left (%times (%numerator a) (%denominator b))) (right (%times (%numerator b) (%denominator a))))
           (cond ((%fx< left right) -1) ((%same? left right) 0) (else 1))))
        (else
         (let ((x (%operand name a)) (y (%operand name b)))
           (cond ((%fl< x y) -1)
                 ((%fl< y x) 1)
                 ((not (%fl= x y)) 2)
                 ((and (%is-a-double? a) (%is-a-double? b)) 0)
                 ((%fall-back '< a b) -1)
                 ((%fall-back '= a b) 0)
                 (else 1))))))

(define (%is-a-double? x)
  (or (%inexact? x) (and (%small? (%numerator x)) (%same? (%bit-count (%denominator x)) 1))))

(define-syntax %ordering
  (syntax-rules ()
    ((_ name a b (x y) on-fixnums on-reals (order) otherwise)
     (cond ((%fixnums? a b) (let ((x a) (y b)) on-fixnums))
           ((and (%float? a) (%float? b)) (let ((x (%float a)) (y (%float b))) on-reals))
           (else (let ((order (%compare name a b))) otherwise))))))

(define (=/2 a b) (%inline) (%ordering '= a b (x y) (%same? x y) (%fl= x y) (order) (%same? order 0)))
(define (</2 a b) (%inline) (%ordering '< a b (x y) (%fx< x y) (%fl< x y) (order) (%same? order -1)))
(define (>/2 a b) (%inline) (%ordering '> a b (x y) (%fx< y x) (%fl< y x) (order) (%same? order 1)))
(define (<=/2 a b) (%inline) (%ordering '<= a b (x y) (%fx<= x y) (%fl<= x y) (order) (%fx<= order 0)))
(define (>=/2 a b) (%inline) (%ordering '>= a b (x y) (%fx<= y x) (%fl<= y x) (order) (%index? order 2)))

;; Every argument is looked at, even once the answer is known.
(define-syntax %between
  (syntax-rules () ((_ holds? a b c) (let ((first (holds? a b)) (second (holds? b c))) (and first second)))))
(define-syntax %chain
  (syntax-rules ()
    ((_ holds? first rest)
     (do ((items rest (%cdr items))
          (last (%checked 'holds? first) (%car items))
          (result #t (and (holds? last (%car items)) result)))
         ((%null? items) result)))))

(define (=/3 a b c) (%inline) (%between = a b c))
(define (</3 a b c) (%inline) (%between < a b c))
(define (>/3 a b c) (%inline) (%between > a b c))
(define (<=/3 a b c) (%inline) (%between <= a b c))
(define (>=/3 a b c) (%inline) (%between >= a b c))
(define (= x . xs) (%chain = x xs))
(define (< x . xs) (%chain < x xs))
(define (> x . xs) (%chain > x xs))
(define (<= x . xs) (%chain <= x xs))
(define (>= x . xs) (%chain >= x xs))

(define (zero? x) (%inline) (if (%fixnum? x) (%same? x 0) (%fl= (%as-real 'zero? x) 0.0)))
(define (positive? x) (%inline) (if (%fixnum? x) (%fx< 0 x) (%fl< 0.0 (%as-real 'positive? x))))
(define (negative? x) (%inline) (if (%fixnum? x) (%fx< x 0) (%fl< (%as-real 'negative? x) 0.0)))

(define (%greater x y) (%inline) (if (or (%fl< x y) (%nan? y)) y x))
(define (%lesser x y) (%inline) (if (or (%fl< y x) (%nan? y)) y x))

(define (max/2 a b)
  (%inline)
  (cond ((or (%known-real? a) (%known-real? b)) (%greater (%operand 'max a) (%operand 'max b)))
        ((%fixnums? a b) (if (%fx< a b) b a))
        ((and (%flonum? a) (%flonum? b)) (%greater a b))
        (else (%extreme 'max a b))))

(define (min/2 a b)
  (%inline)
  (cond ((or (%known-real? a) (%known-real? b)) (%lesser (%operand 'min a) (%operand 'min b)))
        ((%fixnums? a b) (%least a b))
        ((and (%flonum? a) (%flonum? b)) (%lesser a b))
        (else (%extreme 'min a b))))

(define (%extreme name a b)
  (%rare)
  (if (or (%inexact? a) (%inexact? b))
      (let* ((x (%operand name a)) (y (%operand name b)))
        (if (%same? name 'max) (%greater x y) (%lesser x y)))
      (if (%same? (%compare name a b) (if (%same? name 'max) -1 1)) b a)))

(define (max x . xs) (%reducing max (%checked 'max x) xs))
(define (min x . xs) (%reducing min (%checked 'min x) xs))

;; Rounding.

(define-syntax %rounding
  (syntax-rules ()
    ((_ name x on-reals)
     (cond ((%flonum? x) (on-reals x))
           ((%fixnum? x) x)
           ((%ratio? x) (%rounded name (%slot x 0) (%slot x 1)))
           (else (on-reals (%as-real name x)))))))

(define (floor x) (%inline) (%rounding 'floor x %floor))
(define (ceiling x) (%inline) (%rounding 'ceiling x %ceil))
(define (truncate x) (%inline) (%rounding 'truncate x %trunc))
(define (round x) (%inline) (%rounding 'round x %rint))

(define (%rounded name top bottom)
  (%rare)
  (let* ((below (%fx- (%quotient top bottom) (if (%fx< top 0) 1 0)))
         (past (modulo top bottom))
         (short (%fx- bottom past)))
    (if (case name
          ((floor) #f)
          ((ceiling) #t)
          ((truncate) (%fx< top 0))
          (else (or (%fx< short past) (and (%same? short past) (odd? below)))))
        (%fx+ below 1)
        below)))

(define (numerator x) (if (%exact? x) (%numerator x) (%fall-back 'numerator x)))
(define (denominator x) (if (%exact? x) (%denominator x) (%fall-back 'denominator x)))

;; Roots, powers and the transcendental functions.

(define (sqrt x) (%inline) (if (%flonum? x) (%sqrt x) (%root x)))

(define (%root x)
  (cond ((not (%exact? x)) (%sqrt (%as-real 'sqrt x)))
        ((%fx< (%numerator x) 0) +nan.0)
        (else (let ((top (%whole-root (%numerator x))) (bottom (%whole-root (%denominator x))))
                (if (and (%same? (%fx* top top) (%numerator x)) (%same? (%fx* bottom bottom) (%denominator x)))
                    (%reduced top bottom)
                    (%sqrt (%as-real 'sqrt x)))))))

(define (%whole-root n)
  (let ((near (%least (%real->fixnum (%sqrt (%fixnum->real n))) 2147483647)))
    (if (%fx< n (%fx* near near)) (%fx- near 1) near)))

(define (exact-integer-sqrt n)
  (if (and (%fixnum? n) (%fx<= 0 n))
      (let ((root (%whole-root n))) (%object %values-kind root (%fx- n (%fx* root root))))
      (%refuse 'exact-integer-sqrt n)))

(define (exp x) (%inline) (%exp (%as-real 'exp x)))
(define (sin x) (%inline) (%sin (%as-real 'sin x)))
(define (cos x) (%inline) (%cos (%as-real 'cos x)))
(define (tan x) (%inline) (%tan (%as-real 'tan x)))
(define (asin x) (%inline) (%asin (%as-real 'asin x)))
(define (acos x) (%inline) (%acos (%as-real 'acos x)))
(define (sinh x) (%inline) (%sinh (%as-real 'sinh x)))
(define (cosh x) (%inline) (%cosh (%as-real 'cosh x)))
(define (tanh x) (%inline) (%tanh (%as-real 'tanh x)))
(define (atan/1 x) (%inline) (%atan (%as-real 'atan x)))
(define (atan/2 y x) (%inline) (%atan2 (%operand 'atan y) (%operand 'atan x)))
(define (log/1 x) (%inline) (%log (%as-real 'log x)))
(define (log/2 x base) (%inline) (%fl/ (log x) (log base)))

(define (expt base exponent)
  (%inline)
  (if (and (%exact? base) (%fixnum? exponent))
      (%exact-power base exponent)
      (%inexact-power base exponent)))

(define (%inexact-power base exponent)
  (if (or (%is? base %huge-kind) (%is? exponent %huge-kind))
      (%huge)
      (%pow (%operand 'expt base) (%operand 'expt exponent))))

(define (%exact-power base exponent)
  (let* ((top (%numerator base)) (bottom (%denominator base)) (count (%magnitude exponent))
         (largest (if (%fx< bottom (%magnitude top)) (%magnitude top) bottom))
         (size (%shift-right (%times (%bit-length (%fx- largest 1)) count) 6)))
    (%metered (%charge-product (%least size 1000000000)))
    (cond ((%fx<= 0 exponent) (%reduced (%power top count) (%power bottom count)))
          ((%same? top 0) (%refuse 'expt base exponent))
          (else (%reduced (%power bottom count) (%power top count))))))

(define (%power base count)
  (let next ((base base) (count count) (result 1))
    (let ((result (if (odd? count) (%times result base) result)))
      (if (%fx< count 2) result (next (%times base base) (%shift-right count 1) result)))))
