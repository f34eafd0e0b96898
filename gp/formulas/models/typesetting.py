"""A model for people to read: as infix text, and as LaTeX.

Infix shows the program as it is written. LaTeX shows its routine, so that it needs no Scheme.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import NamedTuple

from gp.evaluation.lowering import Routine
from gp.evaluation.operations import OPERATIONS
from gp.evaluation.spellings import OPERANDS, Latex, Precedence, filled
from gp.formulas.models.encoding import Input
from gp.formulas.models.model import Model
from gp.formulas.models.ratios import Ratio, ratio_of
from gp.formulas.models.routines import schedule
from gp.programs import notation
from sexpr.values.arithmetic import is_number
from sexpr.values.data import String, Symbol, Value, reachable
from sexpr.values.numerals import format_number
from sexpr.values.printer import display, write


class _Protection(NamedTuple):
    """How infix shows a protected function."""

    signs: set[str]  # the ordinary ones that can stand for it
    twin: str | None  # the unprotected function that would then look the same
    note: str | None  # what the reader must be told when they do
    definition: str  # and when they can't


_PROTECTIONS = {
    "%": _Protection({"/"}, "/", "a / b is 0 when b is 0", "a % b is a / b, or 0 when b is 0"),
    "safe-log": _Protection(
        {"log", "abs"}, "log", "log(0) is 0", "safe-log(a) is log(abs(a)), or 0 when a is 0"
    ),
    "safe-sqrt": _Protection({"sqrt", "abs"}, None, None, "safe-sqrt(a) is sqrt(abs(a))"),
}


def short_number(value: Value, digits: int | None = None) -> str:
    if type(value) is not float or not math.isfinite(value):
        return format_number(value)
    text = format_number(float(f"{value:.{digits}g}") if digits else value).removesuffix(".0")
    if text.endswith("00000"):  # too many to count, and they would pass for digits that are known
        return f"{Decimal(text).normalize():e}".replace("+", "")
    return text


def _ratio_text(ratio: Ratio) -> str:
    above, below = ratio.sides("π", "*")
    text = f"{above}/({below})" if "*" in below else f"{above}/{below}" if below else above
    return f"-{text}" if ratio.numerator < 0 else text


def atom_text(model: Model, digits: int | None = None) -> Callable[[Value], str]:
    """How infix writes the model's names and constants."""
    with_pi = "π" not in model.own_names

    def atom(value: Value) -> str:
        if type(value) is Symbol and not value.name.isidentifier():
            return f"[{write(String(value.name))[1:-1]}]"
        if type(value) is float and (ratio := ratio_of(value, with_pi)):
            return _ratio_text(ratio)
        if is_number(value):
            return short_number(value, digits)
        return write(value) if type(value) is String else display(value)

    return atom


def _built_in_names(model: Model) -> set[str]:
    names = {part.name for part in reachable([model.program]) if type(part) is Symbol}
    return names - model.own_names


def _spelled_out(model: Model) -> set[str]:
    """The protected functions that ordinary signs are free to stand for."""
    defined = model.own_names - {variable.name for variable in model.variables}
    used = _built_in_names(model)
    return {
        name
        for name, protection in _PROTECTIONS.items()
        if protection.twin not in used and not protection.signs & defined
    }


def to_infix(model: Model, digits: int | None = None) -> str:
    atom = atom_text(model, digits)
    return notation.infix(model.program, atom, _spelled_out(model), model.own_names)


def _meanings(model: Model, name: Callable[[Input], str], words: Callable[[str], str]) -> list[str]:
    """What the variables stand for, where their names don't tell."""
    notes = []
    for entry in model.trimmed().inputs:
        if entry.kind == "date":
            notes.append(name(entry) + words(" counts days since 1970-01-01"))
        elif entry.category is None:
            continue
        elif entry.variable.name == f"{entry.column}={entry.category}":
            notes.append(words("[column=text] is 1 where the column has that text, or else 0"))
        else:
            column, category = (write(String(text)) for text in (entry.column, entry.category))
            notes.append(name(entry) + words(f" is 1 where {column} is {category}, or else 0"))
    return list(dict.fromkeys(notes))


def conventions(model: Model) -> list[str]:
    """What a reader of `to_infix` needs to be told."""
    names, spelled_out = _built_in_names(model), _spelled_out(model)
    notes = [
        protection.note if name in spelled_out else protection.definition
        for name, protection in _PROTECTIONS.items()
        if name in names
    ]
    if "round" in names:
        notes.append("round takes a half to the even number")
    notes += _meanings(model, lambda entry: atom_text(model)(entry.variable), str)
    return [*filter(None, notes), *[write(definition) for definition in model.definitions]]


ESCAPES = {glyph: "\\" + glyph for glyph in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_BEGIN = r"\begin{cases} "
LARGEST_REPEATED = 8  # nodes; a larger part that is used twice gets a name


def _words(text: str) -> str:
    return r"\text{" + "".join(ESCAPES.get(g, g) if g.isprintable() else " " for g in text) + "}"


def latex_name(text: str) -> str:
    if re.fullmatch("[A-Za-z]", text):
        return text
    if re.fullmatch("(?!u)[A-Za-z][0-9]+", text):  # u is for the parts that are used twice
        return f"{text[0]}_{{{text[1:]}}}"
    return _words(text)


def _variable(entry: Input) -> str:
    """In brackets if it could be read as a number or as arithmetic. A unit may hold any signs."""
    name = entry.variable.name
    misleading = re.search(r"^[\d.(]|[-+*/=<>^]", re.sub(r"(?<=.)\(.*\)$", "", name))
    return rf"\left[{_words(name)}\right]" if misleading else latex_name(name)


class _Part(NamedTuple):
    text: str
    precedence: Precedence
    is_number: bool = False
    ends_in_word: bool = False  # a name of several letters, or a power of one

    def within(self, least: Precedence) -> str:
        return self.text if self.precedence >= least else rf"\left({self.text}\right)"

    def after_sign(self, least: Precedence) -> str:
        return self.within(Precedence.ATOM if self.text[0] == "-" else least)


def _named(text: str) -> _Part:
    return _Part(text, Precedence.ATOM, ends_in_word=text.startswith(r"\text"))


def _ratio(ratio: Ratio) -> _Part:
    above, below = ratio.sides(r"\pi", " ")
    text = rf"\frac{{{above}}}{{{below}}}" if below else above
    if ratio.numerator < 0:
        return _Part(f"-{text}", Precedence.PRODUCT, True)
    return _Part(text, Precedence.ATOM if text == r"\pi" else Precedence.PRODUCT, True)


def _product(left: _Part, right: _Part) -> _Part:
    """Side by side, with a dot only where digits or names would run together."""
    first, second = left.within(Precedence.PRODUCT), right.after_sign(Precedence.PRODUCT)
    starts_with_word = second.startswith(r"\text")
    if re.match(r"(\\frac\{)?\d", second) or left.ends_in_word:
        sign = r" \cdot "
    elif starts_with_word:
        sign = r" \, " if left.is_number else r" \cdot "
    else:
        sign = " "
    ends_in_word = right.ends_in_word and second == right.text
    return _Part(first + sign + second, Precedence.PRODUCT, ends_in_word=ends_in_word)


def _number(value: float) -> _Part:
    if math.isnan(value):
        return _Part(r"\mathrm{NaN}", Precedence.ATOM, True)
    mantissa, _, exponent = short_number(abs(value)).partition("e")
    text = r"\infty" if math.isinf(value) else mantissa
    if exponent:
        text += rf" \times 10^{{{exponent}}}"
    if math.copysign(1, value) < 0:
        return _Part(f"-{text}", Precedence.PRODUCT, True)
    return _Part(text, Precedence.PRODUCT if exponent else Precedence.ATOM, True)


def _filled_in(latex: Latex, operands: list[_Part]) -> _Part:
    texts = [operand.text for operand in operands]
    for k, least in enumerate(latex.operands):
        follows_sign = least == Precedence.PRODUCT and not latex.text.startswith(OPERANDS[k])
        texts[k] = operands[k].after_sign(least) if follows_sign else operands[k].within(least)
    text = latex.mirrored if latex.mirrored and operands[0].is_number else latex.text
    return _Part(filled(text, texts), latex.precedence)


class _Typesetter:
    def __init__(self, routines: list[Routine], with_pi: bool) -> None:
        self.with_pi = with_pi
        self.operations = {step.operation for routine in routines for step in routine.steps}
        self.notes: dict[str, None] = {}
        self.named: list[str] = []

    def formula(self, routine: Routine, variables: list[_Part]) -> _Part:
        uses = Counter(operand for step in routine.steps for operand in step.operands)
        parts, sizes = dict(enumerate(variables)), [1] * len(variables)
        for position, (step, spent) in enumerate(schedule(routine), routine.arity):
            part = self.part(step.operation, [parts[k] for k in step.operands], step.value)
            size = 1 + sum(sizes[k] for k in step.operands)
            if uses[position] > 1 and size > LARGEST_REPEATED:
                name = f"u_{{{len(self.named) + 1}}}"
                if part.precedence != Precedence.CASES:
                    part = part._replace(text=part.within(Precedence.SUM))
                self.named.append(f"{name} = {part.text}")
                part, size = _Part(name, Precedence.ATOM), 1
            parts[position] = part
            sizes.append(size)
            for k in spent:
                del parts[k]
        return parts[routine.result]

    def part(self, name: str, operands: list[_Part], value: float = 0.0) -> _Part:
        match name, operands:
            case "constant", []:
                ratio = ratio_of(value, self.with_pi)
                return _ratio(ratio) if ratio else _number(value)
            case "*", [a, b]:
                return _product(a, b)
            case "/" | "%", [a, b] if a.text[0] == "-" and a.precedence == Precedence.PRODUCT:
                size = self.part(name, [a._replace(text=a.text[1:]), b])
                return _Part(f"-{size.text}", Precedence.PRODUCT)
            case "expt", [a, b] if fraction := re.fullmatch(
                r"(-?)\\frac\{(\d+)\}\{(\d+)\}", b.text
            ):
                operands = [a, _Part("{}{}/{}".format(*fraction.groups()), Precedence.PRODUCT)]
            case "truth", []:
                return _Part(r"\mathrm{true}" if value else r"\mathrm{false}", Precedence.ATOM)
            case "+", [a, b] if b.text[0] == "-" and b.precedence >= Precedence.PRODUCT:
                return _Part(f"{a.within(Precedence.SUM)} - {b.text[1:]}", Precedence.SUM)
            case "select", [test, yes, no] if (
                no.precedence == Precedence.CASES
            ):  # one more row in its table
                row = rf"{yes.text} & \text{{if }} {test.text} \\ "
                return _Part(_BEGIN + row + no.text.removeprefix(_BEGIN), Precedence.CASES)
        latex = OPERATIONS[name].latex
        if latex.beside and latex.beside[0] in self.operations:
            latex = latex.beside[1]
        if latex.note:
            self.notes[latex.note] = None
        part = _filled_in(latex, operands)
        if name in ("square", "expt", "negate") and operands[0].precedence >= latex.operands[0]:
            return part._replace(ends_in_word=operands[0].ends_in_word)
        return part


class Typeset(NamedTuple):
    """A model in LaTeX, in the pieces that a page can lay out."""

    formulas: list[str]  # one for each stage
    notes: list[str]


def _parts(model: Model, names: Mapping[Symbol, str]) -> tuple[_Typesetter, list[_Part], list[str]]:
    routines = model.routines_to_export()
    setter = _Typesetter(routines, "π" not in model.own_names)
    variables = [_named(names.get(entry.variable) or _variable(entry)) for entry in model.inputs]
    formulas = [setter.formula(routine, variables) for routine in routines]
    return setter, formulas, [*setter.named, *setter.notes, *_meanings(model, _variable, _words)]


def typeset(model: Model, names: Mapping[Symbol, str]) -> Typeset:
    """`names` has LaTeX for variables that are not to be shown by their own names."""
    _, formulas, notes = _parts(model, names)
    return Typeset([formula.text for formula in formulas], notes)


def to_latex(model: Model) -> str:
    """For math mode, with amsmath."""
    (setter, formulas, notes), classes = _parts(model, {}), model.stages[1]
    body = _Part(_words(classes[-1]), Precedence.ATOM) if classes else formulas[0]
    for formula, label in reversed(list(zip(formulas, classes, strict=False))):
        positive = setter.part("<", [_number(0.0), formula])
        body = setter.part("select", [positive, _Part(_words(label), Precedence.ATOM), body])
    where = r" \qquad \text{where } " + r", \quad ".join(notes) if notes else ""
    return f"{latex_name(model.target)} = {body.text}{where}"
