"""The built-in libraries, and the loading of those parts that are written in Scheme."""

from __future__ import annotations

import itertools
import re
from importlib.resources.abc import Traversable

from sexpr.compile.evaluator import compiled
from sexpr.runtime.calls import settle
from sexpr.syntax.reader import read
from sexpr.syntax.registry import SYSTEM
from sexpr.values.context import Context
from sexpr.values.data import Symbol
from sexpr.values.environment import Environment, Link

_DEFINITION = re.compile(r"^\(define(?:-syntax)? \(?([^\s()]+).*(?:\n[ \t].*)*", re.MULTILINE)
_CXR = [f"c{''.join(path)}r" for n in (3, 4) for path in itertools.product("ad", repeat=n)]

LIBRARIES = {
    "(scheme base)": """
        * + - ... / < <= = => > >= _ abs and append apply assoc assq assv begin binary-port?
        boolean=? boolean? bytevector bytevector-append bytevector-copy bytevector-copy!
        bytevector-length bytevector-u8-ref bytevector-u8-set! bytevector? caar cadr
        call-with-current-continuation call-with-port call-with-values call/cc car case cdar cddr
        cdr ceiling char->integer char-ready? char<=? char<? char=? char>=? char>? char?
        close-input-port close-output-port close-port complex? cond cond-expand cons
        current-error-port current-input-port current-output-port define define-record-type
        define-syntax define-values denominator do dynamic-wind else eof-object eof-object? eq?
        equal? eqv? error error-object-irritants error-object-message error-object? even? exact
        exact-integer-sqrt exact-integer? exact? expt features file-error? floor floor-quotient
        floor-remainder floor/ flush-output-port for-each gcd get-output-bytevector
        get-output-string guard if include include-ci inexact inexact? input-port-open? input-port?
        integer->char integer? lambda lcm length let let* let*-values let-syntax let-values letrec
        letrec* letrec-syntax list list->string list->vector list-copy list-ref list-set! list-tail
        list? make-bytevector make-list make-parameter make-string make-vector map max member memq
        memv min modulo negative? newline not null? number->string number? numerator odd?
        open-input-bytevector open-input-string open-output-bytevector open-output-string or
        output-port-open? output-port? pair? parameterize peek-char peek-u8 port? positive?
        procedure? quasiquote quote quotient raise raise-continuable rational? rationalize
        read-bytevector read-bytevector! read-char read-error? read-line read-string read-u8 real?
        remainder reverse round set! set-car! set-cdr! square string string->list string->number
        string->symbol string->utf8 string->vector string-append string-copy string-copy!
        string-fill! string-for-each string-length string-map string-ref string-set! string<=?
        string<? string=? string>=? string>? string? substring symbol->string symbol=? symbol?
        syntax-error syntax-rules textual-port? truncate truncate-quotient truncate-remainder
        truncate/ u8-ready? unless unquote unquote-splicing utf8->string values vector vector->list
        vector->string vector-append vector-copy vector-copy! vector-fill! vector-for-each
        vector-length vector-map vector-ref vector-set! vector? when with-exception-handler
        write-bytevector write-char write-string write-u8 zero?""",
    "(scheme case-lambda)": "case-lambda",
    "(scheme char)": """
        char-alphabetic? char-ci<=? char-ci<? char-ci=? char-ci>=? char-ci>? char-downcase
        char-foldcase char-lower-case? char-numeric? char-upcase char-upper-case? char-whitespace?
        digit-value string-ci<=? string-ci<? string-ci=? string-ci>=? string-ci>? string-downcase
        string-foldcase string-upcase""",
    "(scheme complex)": "angle imag-part magnitude make-polar make-rectangular real-part",
    "(scheme cxr)": " ".join(_CXR),
    "(scheme eval)": "environment eval",
    "(scheme file)": """
        call-with-input-file call-with-output-file delete-file file-exists? open-binary-input-file
        open-binary-output-file open-input-file open-output-file with-input-from-file
        with-output-to-file""",
    "(scheme inexact)": "acos asin atan cos exp finite? infinite? log nan? sin sqrt tan",
    "(scheme lazy)": "delay delay-force force make-promise promise?",
    "(scheme load)": "load",
    "(scheme process-context)": """
        command-line emergency-exit exit get-environment-variable get-environment-variables""",
    "(scheme read)": "read",
    "(scheme repl)": "interaction-environment",
    "(scheme time)": "current-jiffy current-second jiffies-per-second",
    "(scheme write)": "display write write-shared write-simple",
    "(srfi 8)": "receive",
    "(srfi 27)": """
        default-random-source make-random-source random-integer random-real
        random-source-make-integers random-source-make-reals random-source-pseudo-randomize!
        random-source-randomize! random-source-state-ref random-source-state-set! random-source?""",
}
LIBRARIES["(scheme r5rs)"] = " ".join(
    [names for library, names in LIBRARIES.items() if library.startswith("(scheme")]
    + ["exact->inexact inexact->exact null-environment scheme-report-environment"]
)
IMPURE: set[str] = set()  # of the names defined in Scheme


def definitions(file: Traversable) -> list[tuple[str, str]]:
    """The name and text of each. One starts in the first column, and the rest of it is indented."""
    return [
        (found[1], found[0]) for found in _DEFINITION.finditer(file.read_text(encoding="utf-8"))
    ]


def define_lazily(file: Traversable, environment: Environment = SYSTEM) -> list[str]:
    """Note each top-level definition in `file`, to be read and compiled on its first use."""

    def definer(text: str) -> object:
        def define() -> None:
            with Context(environment, environment).entered():  # never on a sandbox's account
                settle((compiled(read(text), environment), None))

        return define

    found = definitions(file)
    for name, text in found:
        environment.pending[Symbol(name)] = definer(text)  # type: ignore[assignment]
    return [name for name, _ in found]


def is_public(name: str) -> bool:
    return name == "%" or not name.startswith("%")


def links(environment: Environment, names: list[str]) -> dict[Symbol, Link]:
    return {Symbol(name): Link(environment, Symbol(name)) for name in names}


def standard_library(name: str) -> dict[Symbol, Link] | None:
    return links(SYSTEM, LIBRARIES[name].split()) if name in LIBRARIES else None
