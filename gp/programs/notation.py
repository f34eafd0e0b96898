"""Programs as infix text, and in prefix notation without brackets."""

from __future__ import annotations

from collections.abc import Callable, Collection

from gp.programs.program import DEEPEST_PROGRAM, Program, nodes
from sexpr.syntax.numerals import parse_number
from sexpr.values.arithmetic import is_number
from sexpr.values.context import deep_recursion
from sexpr.values.data import NIL, Pair, Symbol, Value, form, reachable, unfold
from sexpr.values.errors import SchemeError
from sexpr.values.printer import display, write

ARITIES = {
    **dict.fromkeys(["+", "-", "*", "/", "%", "<", ">", "=", "<=", ">=", "min", "max"], 2),
    **dict.fromkeys(["and", "or", "nand", "nor", "xor", "begin", "repeat", "for"], 2),
    "log": 1,
    "atan": 1,
    "if": 3,
}
_STRENGTH = {"or": 1, "and": 2, **dict.fromkeys(["<", ">", "=", "<=", ">="], 3), "+": 4, "-": 4}
_STRENGTH |= {"*": 5, "/": 5, "%": 5}
_WHERE, _NEGATION, _POWER, _ATOM = -1, 4.5, 7, 8
# Not all the operands of these are expressions, so they can't be shown as calls.
_SYNTAX = {"quote", "quasiquote", "lambda", "define", "do", "case", "cond", "guard", "case-lambda"}
_SYNTAX |= {"let", "let*", "letrec", "letrec*", "let-values", "let*-values"}


def couples(chain: Value) -> list[list[Value]]:
    """The elements of ((a b) ...), or none if `chain` has another shape."""
    items, tail = unfold(chain)
    pairs = [unfold(item)[0] for item in items]
    return pairs if tail is NIL and all(len(pair) == 2 for pair in pairs) else []


def _is_negation(datum: Value, own: Collection[str]) -> bool:
    parts = unfold(datum)[0]
    return len(parts) == 2 and parts[0] is Symbol("-") and "-" not in own


def _can_follow_where(bindings: Value, in_turn: bool) -> bool:
    """Whether the definitions mean the same however they are read: in turn, or all at once."""
    pairs = couples(bindings)
    waiting = {name for name, _ in pairs if type(name) is Symbol}
    if not pairs or len(waiting) < len(pairs):
        return False
    for name, value in pairs:
        if any(type(part) is Symbol and part in waiting for part in reachable([value])):
            return False
        if in_turn:
            waiting.remove(name)
    return True


@deep_recursion()
def infix(
    datum: Value,
    atom: Callable[[Value], str] = display,
    spelled_out: Collection[str] = (),
    own: Collection[str] = (),
) -> str:
    """With the brackets that keep the order of evaluation, and no others.

    The protected primitives in `spelled_out` are written in ordinary signs: `/`, `sqrt(abs(x))`. The
    names in `own` are the user's, so their calls get no signs. A form with no infix spelling stays
    in Scheme, between braces.
    """

    def operand(datum: Value, least: float) -> str:
        text, strength = render(datum)
        return text if strength >= least else f"({text})"

    def exponent(datum: Value) -> str:
        """A number's minus sign needs no brackets here: x^-2."""
        if is_number(datum) and not {"*", "/"} & set(text := atom(datum)):
            return text
        return operand(datum, _ATOM)

    def render(datum: Value) -> tuple[str, float]:
        if not isinstance(datum, Pair):
            text = atom(datum)
            if is_number(datum) and ("/" in text or "*" in text or text[0] == "-"):
                return text, _NEGATION if "/" in text else _STRENGTH["*"]
            return text, _ATOM
        head, *operands = unfold(datum)[0]
        name = "" if isinstance(head, Pair) else display(head)
        match "" if name in own else name, operands:
            case "+" | "*" | "and" | "or", [x]:
                return render(x)
            case "+" | "*", []:
                return ("0" if name == "+" else "1"), _ATOM
            case "-", [x]:  # -(a * b) is -a * b, to the bit
                text = operand(x, _STRENGTH["*"])
                return (f"-({text})" if text[0] == "-" else f"-{text}"), _NEGATION
            case "/", [x]:
                return f"1 / {operand(x, _POWER)}", _STRENGTH["/"]
            case "square", [x]:
                return f"{operand(x, _ATOM)}^2", _POWER
            case "expt", [x, y]:
                return f"{operand(x, _ATOM)}^{exponent(y)}", _POWER
            case "if", [test, yes, no]:
                return f"if {operand(test, 1)} then {operand(yes, 1)} else {operand(no, 0)}", 0
            case "safe-sqrt" | "safe-log", [x] if name in spelled_out:
                return f"{name[5:]}(abs({operand(x, 0)}))", _ATOM
            case "cond", _ if (rows := couples(datum.cdr)) and rows[-1][0] is Symbol("else"):
                tests = [f"if {operand(t, 1)} then {operand(x, 1)} else " for t, x in rows[:-1]]
                return "".join(tests) + operand(rows[-1][1], 1), 0
            case "let" | "let*", [bindings, body] if _can_follow_where(bindings, name == "let*"):
                definitions = [definition(*binding) for binding in couples(bindings)]
                return f"{operand(body, 1)} where {'; '.join(definitions)}", _WHERE
            case known, _ if known in _SYNTAX or isinstance(head, Pair):
                return f"{{{write(datum)}}}", _ATOM
            case known, [first, *rest] if rest and known in _STRENGTH:
                strength, sign = (
                    _STRENGTH[name],
                    "/" if name == "%" and name in spelled_out else name,
                )
                # -a * b needs no brackets, since it is the same read either way.
                least = _NEGATION if _is_negation(first, own) and name in "*/" else strength
                text = operand(first, least + (strength == 3) / 4)
                for later in rest:
                    shown = operand(later, strength + 0.25)
                    if shown[0] == "-" and name == "+":  # a + -2 * b is a - 2 * b, to the bit
                        text += f" - {shown[1:]}"
                    else:
                        text += f" {sign} ({shown})" if shown[0] == "-" else f" {sign} {shown}"
                return text, strength
        return f"{name}({', '.join([operand(x, 0) for x in operands])})", _ATOM

    def definition(name: Value, value: Value) -> str:
        parts = unfold(value)[0]
        if len(parts) != 3 or parts[0] is not Symbol("lambda") or unfold(parts[1])[1] is not NIL:
            return f"{atom(name)} = {operand(value, 1)}"
        return f"{operand(form(name, *unfold(parts[1])[0]), 0)} = {operand(parts[2], 1)}"

    return operand(datum, _WHERE)


def prefix(program: Program) -> str:
    return " ".join(display(n.op.name if n.value is None else n.value) for n in nodes(program))


def read_prefix(text: str, arity_of: Callable[[str], int | None]) -> Value:
    """The tree that `text` spells. With no spaces in it, each character is a token, unless it is a
    number that could be a printed program, as -35 could and +35 could not.

    `arity_of` gives None for the name of a variable.
    """
    tokens = text.split()
    if len(tokens) == 1 and arity_of(tokens[0][0]):
        constant = parse_number(tokens[0])
        if constant is None or (tokens[0][0] == "+" and write(constant) != tokens[0]):
            tokens = list(tokens[0])
    remaining = iter(tokens)

    def tree(depth: int, parent: str) -> Value:
        token = next(remaining, None)
        if token is None or depth > DEEPEST_PROGRAM:
            raise SchemeError("prefix->program", f"{parent} lacks an operand")
        if (number := parse_number(token)) is not None:
            return number
        arity = arity_of(token)
        if arity is None:
            return Symbol(token)
        return form(Symbol(token), *[tree(depth + 1, token) for _ in range(arity)])

    result = tree(0, "the text")
    if extra := list(remaining):
        raise SchemeError("prefix->program", f"the tree is complete before {' '.join(extra[:9])}")
    return result
