;; Application, multiple values, and the twins of `runtime/dynamic.py`, which has the reasons.
;;
;; A raised object has a payload, a site, whether every handler has seen it, and whether it came out
;; of a sandbox. A wind has two thunks, and the handlers and parameters that they run with.

(define (procedure? x) (%inline) (%is? x %closure-kind))
(define (void . arguments) (if #f #f))
(define (values/1 x) (%inline) (%charge 1 16) x)
(define (values . results)
  (%per-argument results)
  (%as-one results))

(define (%as-one results)
  (if (%same? (%count-to 2 results) 1) (%car results) (%list->object %values-kind results)))

(define (apply/2 procedure last)
  (%general)
  (%apply procedure (%spread-copy last)))

(define (apply procedure first . rest)
  (%general)
  (let ((arguments (%cons first rest)))
    (do ((at arguments (%cdr at))) ((%null? (%cdr at)) (%set-car! at (%spread-copy (%car at)))))
    (%apply procedure (%spliced arguments))))

(define (%spread-copy items)
  (%copies items)
  (if (%list? items) (%copied items '()) (%refuse 'apply #f items)))

(define (call-with-values producer consumer)
  (%inline)
  (%general)
  (let ((result (producer)))
    (cond ((not (%is? result %values-kind)) (consumer result))
          ((%same? (%size result) 2) (%pay 2) (consumer (%slot result 0) (%slot result 1)))
          ((%same? (%size result) 3) (%pay 3) (consumer (%slot result 0) (%slot result 1) (%slot result 2)))
          (else (%pay (%size result)) (%apply consumer (%slots->list result 0 (%size result)))))))

(define (%dispatch clauses arguments)
  (%general)
  (unless (and (vector? clauses) (%list? arguments)) (%mistake))
  (let ((count (%count arguments)))
    (%pay (%fx+ count (%size clauses)))
    (let next ((i 0))
      (cond ((%same? i (%size clauses)) (%refuse '%dispatch clauses arguments))
            ((%accepts? (%slot clauses i) count) (%apply (%slot clauses i) (%copied arguments '())))
            (else (next (%fx+ i 1)))))))

(define (%accepts? procedure count)
  (unless (procedure? procedure) (%mistake))
  (let ((parameters (%shift-right (%slot procedure 0) 1)))
    (if (odd? (%slot procedure 0)) (%fx<= parameters (%fx+ count 1)) (%same? parameters count))))

;; Errors.

(define (%raised? x) (%inline) (%is? x %raised-kind))
(define (%condition? x) (%inline) (%is? x %condition-kind))

(define (%throw thrown) (%inline) (set! %thrown thrown) (%unwind))
(define (%raised payload site)
  (when (and (%condition? payload) (%slot payload 2)) (%mistake))
  (%object %raised-kind payload site #f #f))
(define (%raise payload) (%fatal) (%throw (%raised payload (%blamed-site))))

(define (raise payload) (%inline) (%raise payload))

(define (error message . irritants)
  (%per-argument (%cons message irritants))
  (if (and (or (%symbol? message) (not message)) (%pair? irritants) (string? (%car irritants)))
      (%refuse-list 'error (%cons message irritants))
      (%raise (%list->object %condition-kind (%cons message (%cons 'error (%cons #f irritants)))))))

(define (error-object? x) (%inline) (%condition? x))
(define (error? x) (%inline) (%condition? x))
(define (sandbox-limit? x) (and (%condition? x) (%same? (%slot x 1) 'limit)))
(define (error-object-message x) (if (%condition? x) (%slot x 0) (%refuse 'error-object-message x)))
(define (error-object-irritants x)
  (unless (%condition? x) (%refuse 'error-object-irritants x))
  (let ((irritants (%slots->list x 3 (%size x))))
    (%per-argument irritants)
    irritants))

;; The dynamic environment.

(define (%within handlers parameters procedure arguments)
  (let ((outer-handlers %handlers) (outer-parameters %parameters))
    (set! %handlers handlers)
    (set! %parameters parameters)
    (let* ((tried (%try (%with-depth (if %inside (%depth) (%fx- (%depth) 1)) (%apply procedure arguments))))
           (result (if (and (%unwinding? tried) (%raised? %thrown)) (%try (%offer %thrown)) tried)))
      (set! %handlers outer-handlers)
      (set! %parameters outer-parameters)
      result)))

;; A guard's handler gives %unset if none of its clauses applies.
(define (%offer raised)
  (let next ((raised raised) (handlers (if (%slot raised 2) '() %handlers)))
    (cond ((%null? handlers) (%slot-set! raised 2 #t) (%throw raised))
          ((%same? (%handle handlers (%slot raised 0)) %unset) (next raised (%cdr handlers)))
          (else (let ((message (%fresh "a handler returned from a non-continuable exception:")))
                  (next (%raised (%object %condition-kind message 'error #f (%slot raised 0)) (%slot raised 1))
                        (%cdr handlers)))))))

(define (%handle handlers payload)
  (%inline)
  (%within (%cdr handlers) %parameters (%car handlers) (%list payload)))

(define (raise-continuable payload)
  (%general)
  (let next ((handlers %handlers))
    (if (%null? handlers)
        (let ((raised (%raised payload (%blamed-site)))) (%slot-set! raised 2 #t) (%throw raised))
        (let ((result (%handle handlers payload)))
          (if (%same? result %unset) (next (%cdr handlers)) result)))))

(define (with-exception-handler handler thunk)
  (%general)
  (unless (and (procedure? handler) (procedure? thunk)) (%refuse 'with-exception-handler handler thunk))
  (%within (%cons handler %handlers) %parameters thunk '()))

(define (%escaped-to? target result)
  (%inline)
  (and (%unwinding? result) (%pair? %thrown) (%same? (%car %thrown) target)))

(define (call-with-current-continuation receiver)
  (%general)
  (%general)
  (let* ((live (%list #t))
         (continuation
          (lambda results
            (%general)
            (unless (%car live)
              (let ((message (%fresh "this continuation's call has returned: continuations only escape")))
                (%raise (%object %condition-kind message 'error #f))))
            (%throw (%cons live (%as-one results)))))
         (result (%try (%within %handlers %parameters receiver (%list continuation)))))
    (%set-car! live #f)
    (if (%escaped-to? live result) (%cdr %thrown) result)))

(define (dynamic-wind before thunk after)
  (%general)
  (unless (and (procedure? before) (procedure? thunk) (procedure? after)) (%refuse 'dynamic-wind before thunk after))
  (before)
  (let ((mine (%cons (%object %private-kind before after %handlers %parameters) %winds)))
    (set! %winds mine)
    (let* ((result (%try (%within %handlers %parameters thunk '()))) (thrown %thrown))
      (when (or (not (%unwinding? result)) (%same? %winds mine))
        (set! %winds (%cdr mine))
        (when (or (not (%unwinding? result)) (%pair? thrown) (%raised? thrown))
          (after)
          (set! %thrown thrown)))
      result)))

(define (%run-thunk wind k) (%within (%slot wind 2) (%slot wind 3) (%slot wind k) '()))

(define (%guard body select)
  (%general)
  (let* ((outer %winds) (handlers %handlers) (parameters %parameters) (target (%list #f))
         (handler
          (lambda (payload)
            (%general)
            (let leave ((left '()))
              (if (or (%same? %winds outer) (%null? %winds))
                  (let ((clause (%within handlers parameters select (%list payload))))
                    (when clause (%throw (%cons target clause)))
                    (do ((rest left (%cdr rest))) ((%null? rest) %unset)
                      (%run-thunk (%car (%car rest)) 0)
                      (set! %winds (%car rest))))
                  (let ((inner %winds))
                    (set! %winds (%cdr inner))
                    (%run-thunk (%car inner) 1)
                    (leave (%cons inner left)))))))
         (result (%try (%within (%cons handler handlers) parameters body '()))))
    (if (%escaped-to? target result) (%apply (%cdr %thrown) '()) result)))

;; Parameters. %parameters is an association list, with no parameter in it twice.

(define (%parameter-procedure identity)
  (let ((parameter
         (lambda ()
           (%general)
           (let next ((rest %parameters))
             (cond ((%null? rest) (%slot identity 0))
                   ((%same? (%car (%car rest)) identity) (%cdr (%car rest)))
                   (else (next (%cdr rest))))))))
    parameter))

(define (make-parameter initial converter)
  (%general)
  (%parameter-procedure
   (%object %parameter-kind (if (%same? converter %absent) initial (converter initial)) converter)))

(define (%parameterize procedures settings body)
  (%general)
  (%metered (let ((count (%count %parameters))) (%bulk count (%fx+ 32 (%fx* count 8)))))
  (let next ((procedures procedures) (settings settings) (parameters %parameters))
    (if (%pair? procedures)
        (let* ((identity (%parameter-of (%car procedures)))
               (converter (%slot identity 1))
               (value (if (%same? converter %absent) (car settings) (converter (car settings)))))
          (next (%cdr procedures) (%cdr settings) (%cons (%cons identity value) (%without identity parameters))))
        (%within %handlers parameters body '()))))

(define (%parameter-of x)
  (if (and (procedure? x) (%same? (%size x) 2) (%is? (%slot x 1) %parameter-kind))
      (%slot x 1)
      (%uncompiled 'parameterize)))

(define (%without identity parameters)
  (cond ((%null? parameters) '())
        ((%same? (%car (%car parameters)) identity) (%cdr parameters))
        (else (%cons (%car parameters) (%without identity (%cdr parameters))))))
