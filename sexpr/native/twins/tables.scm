;; Hash tables. Entries are keys and values in order of insertion, with %unset for a deleted key.
;; The index has each entry's position, by open addressing. As in Python, a key keeps the hash that it had
;; when it was stored, so one that has changed since is not found.

(define %equivalence 0)                             ; the name of a built-in
(define %hasher 1)
(define %tally 2)
(define %used 3)                                    ; entries, with the deleted
(define %entries 4)
(define %places 5)                                  ; the index, or #f
(define %indexed 6)                                 ; if any key is hashed by address: when, in collections
(define %version 7)                                 ; so that the mirror sees a change
(define %hashes 8)                                  ; each entry's, or #f if Python has just filled it

(define (%table? x) (%inline) (%is? x %table-kind))
(define (%key-at table k) (%inline) (%slot (%slot table %entries) (%fx* k 2)))
(define (%value-at table k) (%inline) (%slot (%slot table %entries) (%fx+ (%fx* k 2) 1)))
(define (%add-to! table slot k) (%inline) (%slot-set! table slot (%fx+ (%slot table slot) k)))
(define (%private size fill) (let ((made (%blank %private-kind size))) (%each (i 0 size) (%slot-set! made i fill)) made))

(define (%new-table equivalence hasher) (%object %table-kind equivalence hasher 0 0 (%private 16 0) #f #f 0 (%private 8 0)))

(define (%hash table key)
  (let ((equivalence (%slot table %equivalence)))
    (cond ((case equivalence
             ((equal? eqv? eq?) #f)
             ((=) (not (%fixnum? key)))
             ((char=?) (not (%char? key)))
             ((symbol=?) (not (%symbol? key)))
             ((string=?) (not (string? key)))
             (else #t))
           (%hand-over 'table #f))
          ((or (%fixnum? key) (%immediate? key)) (%scramble key))
          ((%by-contents? table) (%hash-parts table key 0 (%list 400)))
          (else (%hash-whole table key)))))

(define (%by-contents? table) (%inline) (case (%slot table %equivalence) ((equal? string=?) #t) (else #f)))
(define (%mixed code part) (%inline) (%scramble (%fx+ (%fx* code 1000003) (%scramble part))))

(define (%hash-whole table key)
  (cond ((or (%fixnum? key) (%immediate? key)) (%scramble key))
        ((%inexact? key)
         (let ((x (%unbox key))) (if (%nan? x) 0 (%mixed (%high-bits x) (%low-bits x)))))
        ((%ratio? key) (%mixed (%slot key 0) (%slot key 1)))
        ((%is? key %huge-kind) (%huge))
        ((%frozen? key) (%by-identity))
        (else (%slot-set! table %indexed %collections) (%scramble key))))

;; The car of `room` is how many more parts may be looked at, as the key may be circular.
(define (%hash-parts table key code room)
  (%set-car! room (%fx- (%car room) 1))
  (cond ((%fx< (%car room) 0) code)
        ((or (%fixnum? key) (%immediate? key)) (%mixed code key))
        ((%pair? key) (%hash-parts table (%cdr key) (%hash-parts table (%car key) (%mixed code 1) room) room))
        ((or (string? key) (bytevector? key))
         (do ((i 0 (%fx+ i 1)) (sum code (%fx+ (%fx* sum 31) (%and (%slot key i) -1))))
             ((%same? i (%size key)) (%mixed 0 sum))))
        ((vector? key)
         (do ((i 0 (%fx+ i 1)) (code code (%hash-parts table (%slot key i) code room)))
             ((or (%same? i (%size key)) (%fx< (%car room) 0)) code)))
        (else (%mixed code (%hash-whole table key)))))

(define (%index-of table)
  (%inline)
  (let ((indexed (%slot table %indexed)))
    (if (and (%slot table %places) (or (not indexed) (%same? indexed %collections)))
        (%slot table %places)
        (%reindex! table))))

(define (%reindex! table)
  (let* ((size (%shift-left 1 (%bit-length (%or 7 (%size (%slot table %entries))))))
         (places (%private size #f))
         (afresh? (or (%slot table %indexed) (not (%slot table %hashes))))
         (hashes (if afresh? (%private (%shift-right (%size (%slot table %entries)) 1) 0) (%slot table %hashes))))
    (%slot-set! table %indexed #f)
    (%each (k 0 (%slot table %used))
      (unless (%same? (%key-at table k) %unset)
        (when afresh? (%slot-set! hashes k (%hash table (%key-at table k))))
        (let probe ((at (%slot hashes k)))
          (let ((at (%and at (%fx- size 1))))
            (if (%slot places at) (probe (%fx+ at 1)) (%slot-set! places at k))))))
    (%slot-set! table %hashes hashes)
    (%slot-set! table %places places)
    places))

;; Index the %tables that have come from Python, before any key can change. Of those that are going
;; to Python, reply whether their keys are as they were.
(define (%attend-to-tables!)
  (do ((rest %tables (%cdr rest)) (held? #t (and (not (%same? (%try (%attend-to! (%car rest))) #f)) held?)))
      ((%null? rest) (set! %tables '()) (set! %reply held?))))

(define (%attend-to! table)
  (cond ((not (%slot table %hashes)) (%reindex! table))
        ((%slot table %indexed) #t)
        (else (let next ((k 0))
                (or (%same? k (%slot table %used))
                    (let ((key (%key-at table k)))
                      (and (or (not (or (%mutable-pair? key) (%object? key)))
                               (%same? (%slot (%slot table %hashes) k) (%hash table key)))
                           (next (%fx+ k 1)))))))))

;; Where the index has the key's entry, or would have. Python keeps a copy of a string's text.
(define (%probe table key hash)
  (let* ((places (%slot table %places)) (mask (%fx- (%size places) 1)))
    (let probe ((at (%and hash mask)))
      (let ((k (%slot places at)))
        (if (or (not k)
                (and (%same? (%slot (%slot table %hashes) k) hash)
                     (let ((other (%key-at table k)))
                       (cond ((not (%by-contents? table)) (eqv? key other))
                             ((%equal-to? key other))
                             (else (and (or (string? other) (bytevector? other))
                                        (not (%same? (%hash table other) hash))
                                        (%hand-over 'key #f)))))))
            at
            (probe (%and (%fx+ at 1) mask)))))))

(define (%position-of table key)
  (%inline)
  (%index-of table)
  (let ((at (%probe table key (%hash table key)))) (%slot (%slot table %places) at)))

(define (%lookup table key default)
  (let ((k (%position-of table key))) (if k (%value-at table k) default)))

(define (%insert! table key value)
  (when (%same? (%fx* (%slot table %used) 2) (%size (%slot table %entries)))
    (%take-entries! table table))
  (%index-of table)
  (let* ((hash (%hash table key))
         (at (%probe table key hash))
         (k (or (%slot (%slot table %places) at) (%slot table %used))))
    (when (%same? k (%slot table %used))
      (%slot-set! (%slot table %hashes) k hash)
      (%slot-set! (%slot table %places) at k)
      (%add-to! table %used 1)
      (%add-to! table %tally 1))
    (%slot-set! (%slot table %entries) (%fx* k 2) key)
    (%slot-set! (%slot table %entries) (%fx+ (%fx* k 2) 1) value)
    (%add-to! table %version 1)))

;; Give `table` the living entries of `source`, with room for as many again.
(define (%take-entries! table source)
  (unless (%slot source %hashes) (%reindex! source))
  (let* ((count (%slot source %tally))
         (room (%fx- (%shift-left 2 (%bit-length (%or count 3))) 1))
         (entries (%private (%fx* room 2) 0))
         (hashes (%private room 0)))
    (let next ((k 0) (at 0))
      (cond ((%same? k (%slot source %used)))
            ((%same? (%key-at source k) %unset) (next (%fx+ k 1) at))
            (else (%slot-set! entries (%fx* at 2) (%key-at source k))
                  (%slot-set! entries (%fx+ (%fx* at 2) 1) (%value-at source k))
                  (%slot-set! hashes at (%slot (%slot source %hashes) k))
                  (next (%fx+ k 1) (%fx+ at 1)))))
    (%slot-set! table %entries entries)
    (%slot-set! table %hashes hashes)
    (%slot-set! table %indexed (%slot source %indexed))
    (%slot-set! table %tally count)
    (%slot-set! table %used count)
    (%slot-set! table %places #f)))

;; A built-in's closure holds its name, and then %unset.
(define (%built-in-name x)
  (and (procedure? x) (%same? (%size x) 3) (%same? (%slot x 2) %unset) (%slot x 1)))

(define (make-hash-table . options)
  (%charge 2 32)
  (let ((equivalence (if (%null? options) 'equal? (%built-in-name (%car options))))
        (hasher (and (%fx< 1 (%count-to 2 options)) (%nth options 1))))
    (case equivalence
      ((equal? eqv? eq? = char=? symbol=? string=?) (%new-table equivalence (if (procedure? hasher) hasher %absent)))
      (else (%hand-over 'table #f)))))

(define (hash-table? x) (or (%table? x) (and (%foreign? x) (%fall-back 'hash-table? x))))
(define (hash-table-size table) (if (%table? table) (%slot table %tally) (%refuse 'hash-table-size table)))

(define (%keyed table key)
  (%inline)
  (%metered (let ((each (%depth-of-reading key %unset)))
              (%bulk each 0)
              (%bulk (%fx* each (%shift-right (%slot table %tally) 8)) 16))))

(define (hash-table-ref/default table key default)
  (unless (%table? table) (%refuse 'hash-table-ref/default table key default))
  (%keyed table key)
  (%lookup table key default))

(define (hash-table-exists? table key)
  (unless (%table? table) (%refuse 'hash-table-exists? table key))
  (%keyed table key)
  (if (%position-of table key) #t #f))

(define (hash-table-set! table key value)
  (unless (%table? table) (%refuse 'hash-table-set! table key value))
  (%keyed table key)
  (%insert! table key value))

(define (hash-table-delete! table key)
  (unless (%table? table) (%refuse 'hash-table-delete! table key))
  (%keyed table key)
  (let ((k (%position-of table key)))
    (when k
      (%slot-set! (%slot table %entries) (%fx* k 2) %unset)
      (%slot-set! (%slot table %entries) (%fx+ (%fx* k 2) 1) 0)
      (%add-to! table %tally -1)
      (%add-to! table %version 1))))

(define (hash-table-clear! table)
  (unless (%table? table) (%refuse 'hash-table-clear! table))
  (%take-entries! table (%new-table #f #f))
  (%add-to! table %version 1))

(define (%whole-table name table)
  (unless (%table? table) (%refuse name table))
  (%metered (%bulk (%fx* (%slot table %tally) 2) (%fx* (%slot table %tally) 16))))

(define (hash-table-copy table . options)
  (%whole-table 'hash-table-copy table)
  (let ((copy (%new-table (%slot table %equivalence) (%slot table %hasher))))
    (%take-entries! copy table)
    copy))

(define (%listing name table)
  (%whole-table name table)
  (let next ((k (%fx- (%slot table %used) 1)) (items '()))
    (cond ((%fx< k 0) items)
          ((%same? (%key-at table k) %unset) (next (%fx- k 1) items))
          (else (next (%fx- k 1)
                      (%cons (case name
                               ((hash-table-keys) (%key-at table k))
                               ((hash-table-values) (%value-at table k))
                               (else (%cons (%key-at table k) (%value-at table k))))
                             items))))))

(define (hash-table-keys table) (%listing 'hash-table-keys table))
(define (hash-table-values table) (%listing 'hash-table-values table))
(define (hash-table->alist table) (%listing 'hash-table->alist table))
