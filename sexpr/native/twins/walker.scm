;; The twins of `compile/walker.py` and of the sandbox's door. See `walkers.py`.
;;
;; A tree is its walker, parameters and body, and once it is built, its root and size. A node is a
;; closure over a frame, which holds the arguments. A walker is itself as an atom, a budget's steps,
;; depth and cells, whether its trees may define procedures, and its operators.

(define (%tree walker parameters body) (%inline) (%object %private-kind walker parameters body #f 0))

(define (%walk tree frame)
  (%inline)
  (unless (%slot tree 3) (%build-whole! tree))
  (if %inside (%run-tree tree frame) (%enter tree frame)))

(define (%run-tree tree frame)
  (%inline)
  (%pay-and-poll (%slot tree 4))
  (%descend (%call (%slot tree 3) frame)))

;; For a tree whose number of parameters wasn't known beforehand.
(define (%any-entry tree)
  (let ((walked (lambda arguments
                  (unless (%same? (%count arguments) (%count (%slot tree 1))) (%mistake))
                  (%walk tree (%list->object %private-kind arguments)))))
    walked))

(define (%enter tree frame)
  (%inline)
  (let* ((walker (%slot tree 0)) (steps %steps) (mark %mark) (handlers %handlers) (winds %winds))
    (set! %steps (%slot walker 1))
    (%set-mark!)
    (set! %cells (%slot walker 3))
    (set! %handlers '())
    (set! %inside #t)
    (let ((result (%try (%with-depth (%slot walker 2) (%run-tree tree frame)))))
      (set! %inside #f)
      (set! %steps (%fx- steps (%least (%fx- (%slot walker 1) %steps) %steps-between-polls)))
      (set! %mark mark)
      (set! %cells %plenty)
      (set! %handlers handlers)
      (set! %winds winds)
      (cond ((%unwinding? result) (%leave-sandbox))
            ((and (%flonum? result) (not (%finite? result)) %scoring) (%not-finite result))
            (else result)))))

(define (%not-finite result)
  (%fatal)
  (set! %thrown (%raised (%object %condition-kind "the program's value is not finite:" 'error #f result)
                         (%blamed-site)))
  (%leave-sandbox))

(define (%leave-sandbox)
  (%fatal)
  (when (%symbol? %thrown)
    (let ((message (case %thrown
                     ((step) "sandbox: the step budget is used up")
                     ((depth) "sandbox: the depth budget is used up")
                     (else "sandbox: the allocation budget is used up"))))
      (set! %thrown (%raised (%object %condition-kind message 'limit #f) %site))))
  (when (%raised? %thrown)
    (%slot-set! %thrown 2 #f)
    (%slot-set! %thrown 3 #t))
  (%unwind))

;; Building. `defined` is an association list of the trees that this one may call.

(define (%not-a-tree) (%inline) (%hand-over 'tree #f))

(define (%build-whole! tree)
  (%rare)
  (let ((walker (%slot tree 0)) (body (%slot tree 2)))
    (if (and (%slot walker 4) (%pair? body) (%same? (%car body) 'let*))
        ;; (let* ((name (lambda (parameter ...) body)) ...) main)
        (let next ((rest (cadr body)) (defined '()))
          (if (%null? rest)
              (%build! tree (caddr body) defined)
              (let* ((procedure (cadar rest)) (own (%tree walker (cadr procedure) (caddr procedure))))
                (%build! own (caddr procedure) defined)
                (next (%cdr rest) (%cons (%cons (caar rest) own) defined)))))
        (%build! tree body '()))))

(define (%build! tree body defined) (%slot-set! tree 3 (%node body tree defined #f)))

;; An operand is a node; or to save a call, a variable's position, or a constant in a pair.
(define (%operand-value operand frame)
  (%inline)
  (cond ((%fixnum? operand) (%slot frame operand))
        ((%pair? operand) (%car operand))
        (else (%call operand frame))))

(define (%leaf datum tree)
  (%slot-set! tree 4 (%fx+ (%slot tree 4) 1))
  (cond ((%symbol? datum) (or (%parameter-position datum tree) (%not-a-tree)))
        ((%null? datum) (%not-a-tree))
        (else (%list datum))))

(define (%parameter-position name tree)
  (%inline)
  (do ((rest (%slot tree 1) (%cdr rest)) (i 0 (%fx+ i 1)) (found #f (if (%same? (%car rest) name) i found)))
      ((%null? rest) found)))

;; A macro's operand is a `thunk?`, which pays for all of its nodes each time that it is run.
(define (%node datum tree defined thunk?)
  (if (%pair? datum)
      (%call-node datum tree defined thunk?)
      (let ((operand (%leaf datum tree)) (toll (if thunk? 1 0)))
        (lambda (frame) (%pay toll) (%operand-value operand frame)))))

;; For a macro that could keep its operand until the program has returned.
(define (%guarded-thunk node)
  (lambda (frame) (if %inside (%call node frame) (%hand-over 'operand #f))))

(define (%call-node datum tree defined thunk?)
  (let* ((name (%car datum))
         (count (%count-to 26 (%cdr datum)))
         (before (%slot tree 4))
         (own (%definition name defined))
         (operator (or own (%operator name count (%slot tree 0))))
         (lazy? (and (not own) (%slot operator 2)))
         (operands (%blank %private-kind count)))
    (when (or (%fx<= %largest-tree before) (%parameter-position name tree)) (%not-a-tree))
    (%slot-set! tree 4 (%fx+ before 1))
    (do ((rest (%cdr datum) (%cdr rest)) (i 0 (%fx+ i 1))) ((%same? i count) (unless (%null? rest) (%not-a-tree)))
      (%slot-set! operands i (if (or lazy? (%pair? (%car rest)))
                                 (%node (%car rest) tree defined lazy?)
                                 (%leaf (%car rest) tree))))
    (let ((toll (if thunk? (%fx- (%slot tree 4) before) 0)))
      (if own (%defined-call own operands toll) (%call (%slot operator 3) operands toll)))))

(define (%definition name defined)
  (cond ((%null? defined) #f)
        ((%same? (%car (%car defined)) name) (%cdr (%car defined)))
        (else (%definition name (%cdr defined)))))

(define (%operator name count walker)
  (%inline)
  (let next ((rest (%slot walker 5)))
    (cond ((%null? rest) (%not-a-tree))
          ((and (%same? (%slot (%car rest) 0) name) (%same? (%slot (%car rest) 1) count)) (%car rest))
          (else (next (%cdr rest))))))

(define (%defined-call tree operands toll)
  (unless (%same? (%size operands) (%count (%slot tree 1))) (%not-a-tree))
  (lambda (frame)
    (%pay toll)
    (let ((inner (%blank %private-kind (%size operands))))
      (%each (i 0 (%size operands)) (%slot-set! inner i (%operand-value (%slot operands i) frame)))
      (%run-tree tree inner))))
