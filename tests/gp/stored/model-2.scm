;; Format 2, with dates, a category that has no variable, and a primitive of the user's.
(model
  (version 2)
  (target "y")
  (columns ("flow (m3/s)" number) ("day" date) ("kind" text "a" "b" "c"))
  (inputs (|flow (m3/s)| "flow (m3/s)") (day "day") (kind=b "kind" "b"))
  (primitives (define (cube x) (* x x x)))
  (program (+ (cube |flow (m3/s)|) (* 0.5 kind=b) (* 100.0 day))))
