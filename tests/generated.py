"""Random Scheme programs, as text. They always end, and don't depend on the order of evaluation."""

from hypothesis import strategies as st

ATOMS = [*"xyxy0127", "-3", "1/2", "-5/3", "100000000000000000000", "#t", "#f", "'a", "'()"]
ATOMS += ["'(1 2 3)", "(vector 4 5)"]
FLOATS = ["2.5", "-0.0", "1e308", "+nan.0", "(expt 10 400)"]
CALLS = [
    *[
        f"({op} _ _)"
        for op in ["+", "-", "*", "/", "<", ">=", "=", "max", "cons", "equal?", "append"]
    ],
    *[f"({op} _ _)" for op in ["quotient", "remainder", "modulo", "vector-ref", "+", "-", "*"]],
    *[f"({op} _)" for op in ["-", "abs", "not", "car", "cdr", "null?", "pair?", "zero?", "even?"]],
    *["(+ _ _ _)", "(list _ _ _)", "(if _ _ _)", "(floor _)", "(length _)", "(eqv? _ 1)"],
]
FORMS = [
    "(let ((x _) (y _)) _)",
    "(let* ((y _) (x _)) _)",
    "(let* ((f (lambda (x) _)) (g (lambda (y x) (f _)))) (g _ (f _)))",
    "(and _ _)",
    "(or _ _)",
    "(if (or _ _) _ _)",
    "(if (not (and _ _)) _ _)",
    "(cond (_ => (lambda (x) _)) (_) (else _))",
    "(case _ ((0 1) _) ((a #t) _) (else _))",
    "(let ((x _)) (set! x _) _)",
    "(let ((y _)) (let ((f (lambda () _))) (set! y _) (f)))",
    "(let loop ((n 2) (x _) (y _)) (if (= n 0) _ (loop (- n 1) y _)))",
    "(let a ((n 2) (x _)) (let b ((m 1) (y _)) (cond ((= n 0) _) ((= m 0) (a (- n 1) y)) (else (b 0 _)))))",
    "(do ((n 0 (+ n 1)) (x _ _) (fs '() (cons (lambda () _) fs))) ((= n 2) (map (lambda (f) (f)) fs)))",
    "(let ((z _)) (define (f n) (if (= n 0) w (g (- n 1)))) (define (g n) (f n)) (define w z) (f 2))",
    "((lambda (x . y) _) _ _)",
    "(apply (lambda (x y) _) (list _ _))",
    "(call/cc (lambda (k) (let ((x _)) (if _ (k _) x))))",
    "(guard (e (#t _)) _)",
    "(guard (y ((eqv? y 1) _)) (raise _))",
    "(call-with-values (lambda () (values _ _)) (lambda (y x) _))",
    "`(1 ,_ . ,_)",
]


def programs(shapes, atoms):
    def fill(shape, parts):
        first, *rest = shape.split("_")
        return first + "".join(part + text for part, text in zip(parts, rest, strict=True))

    def compound(inner):
        return st.sampled_from(shapes).flatmap(
            lambda shape: st.tuples(*[inner] * shape.count("_")).map(lambda p: fill(shape, p))
        )

    return st.recursive(st.sampled_from(atoms), compound, max_leaves=40)
