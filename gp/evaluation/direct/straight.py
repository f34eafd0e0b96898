"""A program as one Python function, for one that is called often.

It assumes that values are of the kinds seen so far, and keeps no count of fuel, having been shown
not to need it all. If anything unusual happens it raises, and its frame tells what had been done.
Every name in the source is generated, and the user's functions and constants go by reference.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, NoReturn, TypeAlias

from gp.evaluation.direct import formulas
from gp.evaluation.direct.meanings import Indirect, Meaning, Vocabulary
from gp.evaluation.direct.values import NUMBERS
from gp.programs.program import Program
from sexpr.builtins.exchange import to_python
from sexpr.runtime import costs
from sexpr.values.data import Symbol

MOST_NODES = 2000  # with each call of an ADF written out
DEEPEST_BLOCK = 60  # CPython allows 100
LONGEST_EXPRESSION = 200  # characters, which keeps brackets within the 200 levels that it allows
STEPS_A_NODE = 32  # at most, besides one for each level above it


# What is known of a value, from the most to the least. SMALL is a float, or an integer that costs a
# built-in no more than one. NUMBER includes Booleans. UNCHANGED needs no copying.
FLOAT, SMALL, NUMBER, UNCHANGED, ANY = range(5)
CHECKS = {
    FLOAT: "if type({0}) is not float: {0} = as_float({0})",
    NUMBER: "if type({0}) not in numbers: {0} = as_number({0})",
    UNCHANGED: "if type({0}) not in unchanged: {0} = as_unchanged({0})",
    ANY: "{0} = crossed({0})",
}
Term: TypeAlias = tuple[str, int]  # a name, or an expression in brackets, and its kind
Scope: TypeAlias = dict[Symbol, Term]


class Unusual(Exception):
    """A value was not of the kind assumed."""


def give_up(*_: object) -> NoReturn:
    raise Unusual


def _small(value: Any) -> None:
    if type(value) is not int or not -costs.SMALL < value < costs.SMALL:
        raise Unusual


class Experience:
    """The kinds of value that an experiment's variables and functions have been seen to have."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.arguments = (FLOAT,) * len(vocabulary.primitives.variables)
        self.results: dict[int, int] = {}  # by the Python function's id
        self.not_arithmetic: set[int] = set()  # those that have been given something else
        crossing = vocabulary.crossing

        def checked(types: Any, value: Any) -> Any:
            value = crossing.crossed(value)
            return value if type(value) in types else give_up()

        self.names: dict[str, Any] = {  # all that generated code sees, besides its own references
            **formulas.NAMES,
            "__name__": __name__,
            "as_float": functools.partial(checked, (float,)),
            "as_number": functools.partial(checked, NUMBERS),
            "as_unchanged": functools.partial(checked, crossing.unchanged),
            "crossed": crossing.crossed,
            "give_up": give_up,
            "numbers": NUMBERS,
            "small": _small,
            "to_python": to_python,
            "unchanged": crossing.unchanged,
        }

    def kind_of(self, value: Any) -> int:
        """Of one that has crossed."""
        if type(value) in NUMBERS:
            return FLOAT if type(value) is float else NUMBER
        return UNCHANGED if type(value) in self.vocabulary.crossing.unchanged else ANY

    def note_arguments(self, values: Sequence[Any]) -> None:
        self.arguments = tuple(map(max, self.arguments, map(self.kind_of, values)))

    def note_result(self, function: Any, value: Any) -> None:
        self.results[id(function)] = max(self.result_of(function), self.kind_of(value))

    def result_of(self, function: Any) -> int:
        return self.results.get(id(function), NUMBER)


class Done(NamedTuple):
    """What a call had done when it was stopped."""

    arguments: tuple[Any, ...]
    results: list[Any]  # of each call of the user's code, in order
    calling: bool  # another was under way


class Straight(NamedTuple):
    function: Callable[..., Any]  # of the arguments, once they have crossed and been checked
    lines: list[str]
    results: list[str]  # the variables that calls of the user's code set
    called: set[int]  # the ids of those functions; any others are written out as formulas

    def done(self, frames: Iterable[tuple[FrameType, int]]) -> Done | None:
        """By its frame among these, if it is there."""
        code = self.function.__code__
        for frame, line in frames:
            if frame.f_code is code:
                names = frame.f_locals
                arguments = tuple([names[name] for name in code.co_varnames[: code.co_argcount]])
                results = [names[name] for name in self.results if name in names]
                target, _, source = self.lines[line - 1].strip().partition(" = ")
                return Done(arguments, results, target in self.results and source.startswith("k"))
        return None

    def disarm(self) -> None:
        """Have it give up as soon as the call of the user's code that is under way returns."""
        names = self.function.__globals__
        names.update(dict.fromkeys(["numbers", "unchanged"], ()))
        names.update(dict.fromkeys(["as_number", "as_unchanged", "crossed"], give_up))


class _Reconsider(Exception):
    """A function that was taken for arithmetic must be called after all, everywhere."""


class _Writer:
    def __init__(self, experience: Experience, bodies: Sequence[Program]) -> None:
        self.experience = experience
        self.vocabulary = experience.vocabulary
        adfs = zip(self.vocabulary.primitives.adfs, bodies, strict=True)
        self.adfs = {adf.name: ([name for name, _ in adf.parameters], body) for adf, body in adfs}
        self.lines: list[str] = []
        self.margin = " "
        self.nodes = self.temporaries = 0
        self.references: dict[str, Any] = {}
        self.results: list[str] = []
        self.called: set[int] = set()
        self.repeated: set[Program] = set()  # subtrees, whose values may be `known`
        self.known: dict[Program, Term] = {}
        self.formulas: dict[tuple[int, int], str | None] = {}

    def line(self, text: str) -> None:
        self.lines.append(self.margin + text)

    def assign(self, text: str, position: int | None = None) -> str:
        self.temporaries += 1
        name = f"t{self.temporaries}"
        at = len(self.lines) if position is None else position
        self.lines.insert(at, f"{self.margin}{name} = {text}")
        return name

    def named(self, term: Term) -> Term:
        """Evaluated now, and once."""
        return (self.assign(term[0]), term[1]) if term[0][0] == "(" else term

    def reference(self, value: Any) -> str:
        name = f"k{len(self.references)}"
        self.references[name] = value
        return name

    def term(self, node: Program, scope: Scope) -> Term:
        if node.value is not None:
            leaf = scope[node.value] if type(node.value) is Symbol else self.constant(node.value)
            return (f"(crossed({leaf[0]}))", ANY) if leaf[1] == ANY else leaf
        if node not in self.repeated or self.margin != " ":
            return self.call(node, scope)
        if node in self.known:
            return self.known[node]
        calls, term = len(self.results), self.call(node, scope)
        if len(self.results) == calls and term[1] <= NUMBER:  # it can only give the same again
            term = self.known[node] = self.named(term)
        return term

    def call(self, node: Program, scope: Scope) -> Term:
        meaning = self.vocabulary.meanings[node.op]
        match meaning.kind:
            case "python":
                return self.python(meaning.function, self.operands(node, scope))
            case "built-in":
                return self.built_in(meaning, self.operands(node, scope))
            case "if":
                return self.conditional(node.args, scope)
            case "and" | "or":
                return self.connective(meaning.kind, node.args, scope)
            case "begin":
                return [self.named(self.term(step, scope)) for step in node.args][-1]
            case "adf":
                parameters, body = self.adfs[node.op.name]
                operands = map(self.named, self.operands(node, scope))
                return self.body(body, dict(zip(parameters, operands, strict=True)))
        raise Indirect  # a lazy function's work can't be done again from its result

    def body(self, program: Program, scope: Scope) -> Term:
        self.nodes += program.size
        if self.nodes > MOST_NODES:
            raise Indirect
        return self.term(program, scope)

    def operands(self, node: Program, scope: Scope) -> list[Term]:
        """An expression may raise an error, so it must not be put off past the user's code."""
        terms, ends = [], []
        for operand in node.args:
            terms.append(self.term(operand, scope))
            ends.append((len(self.lines), len(self.results)))
        if ends and ends[0][1] < len(self.results):
            for at in reversed(range(len(terms))):
                (text, kind), (position, calls) = terms[at], ends[at]
                if calls < len(self.results) and text[0] == "(":
                    terms[at] = self.assign(text, position), kind
        return terms

    def constant(self, value: Any) -> Term:
        if type(value) is not float:
            value = self.vocabulary.crossing.crossed(to_python(value))
        small = type(value) is int and abs(value) < costs.SMALL
        return self.reference(value), SMALL if small else self.experience.kind_of(value)

    def branch(self, head: str, result: str, node: Program, scope: Scope) -> int:
        self.line(head)
        outer, self.margin = self.margin, self.margin + " "
        if len(self.margin) > DEEPEST_BLOCK:
            raise Indirect
        text, kind = self.term(node, scope)
        self.line(f"{result} = {text}")
        self.margin = outer
        return kind

    def conditional(self, operands: Sequence[Program], scope: Scope) -> Term:
        result = self.assign(self.term(operands[0], scope)[0])
        yes = self.branch(f"if {result} is not False:", result, operands[1], scope)
        return result, max(yes, self.branch("else:", result, operands[2], scope))

    def connective(self, word: str, operands: Sequence[Program], scope: Scope) -> Term:
        first, kind = self.term(operands[0], scope)
        result = self.assign(first)
        head = f"if {result} is not False:" if word == "and" else f"if {result} is False:"
        return result, max(kind, *[self.branch(head, result, x, scope) for x in operands[1:]])

    def applied(self, formula: str, operands: list[Term], kind: int) -> Term:
        if not formulas.is_strict(formula, len(operands)):
            operands = [*map(self.named, operands)]
        text = f"({formula.format(*[text for text, _ in operands])})"
        return text if len(text) <= LONGEST_EXPRESSION else self.assign(text), kind

    def python(self, function: Any, operands: list[Term]) -> Term:
        key, experience = (id(function), len(operands)), self.experience
        if key not in self.formulas:
            arithmetic = id(function) not in experience.not_arithmetic
            self.formulas[key] = formulas.of_function(function, key[1]) if arithmetic else None
        formula = self.formulas[key]
        if formula and all([kind <= NUMBER for _, kind in operands]):  # noqa: C419
            return self.applied(formula, operands, NUMBER)
        if id(function) not in experience.not_arithmetic:
            experience.not_arithmetic.add(id(function))
            raise _Reconsider
        # A copy can't fail, so it may share the call's line.
        names = [text if kind == ANY else self.named((text, kind))[0] for text, kind in operands]
        result = self.assign(f"{self.reference(function)}({', '.join(names)})")
        self.results.append(result)
        self.called.add(id(function))
        self.line(CHECKS[kind := experience.result_of(function)].format(result))
        return result, kind

    def built_in(self, meaning: Meaning, operands: list[Term]) -> Term:
        formula = meaning.formula
        takes = formula.takes if formula else "numbers"
        floating = FLOAT in [kind for _, kind in operands]
        if takes == "truths":
            operands = [*map(self.named, operands)]
            self.line(f"if {' or '.join(f'type({x}) is not bool' for x, _ in operands)}: give_up()")
        elif takes != "anything":
            operands = [term if term[1] <= SMALL else self.small(term) for term in operands]
        if takes == "a float" and not floating:
            operands, floating = [*map(self.named, operands)], True
            self.line(
                f"if {' and '.join(f'type({x}) is not float' for x, _ in operands)}: give_up()"
            )
        if formula:
            kind = FLOAT if floating and formula.floating else NUMBER
            return self.applied(formula.text, operands, kind)
        info = meaning.function.builtin
        if info.cost not in (costs.sums, costs.products) or len(operands) > 2:
            raise Indirect  # it has effects, or charges for small numbers too
        procedure = self.reference((len(operands) == 2 and info.binary) or meaning.function)
        return self.assign(f"to_python({procedure}({', '.join([x for x, _ in operands])}))"), ANY

    def small(self, term: Term) -> Term:
        name, _ = self.named(term)
        self.line(f"if type({name}) is not float: small({name})")
        return name, SMALL


@functools.lru_cache(1024)  # the copies of a program, and those that differ only in constants
def _compiled(source: str) -> CodeType:
    code: CodeType = compile(source, "<program>", "exec").co_consts[0]
    return code


def _repeated(program: Program) -> set[Program]:
    """Equal subtrees of a bred program are one object."""
    seen, repeated, stack = set(), set(), [program]
    for node in stack:
        if node in seen:
            repeated.add(node)
        elif node.args:
            seen.add(node)
            stack += node.args
    return repeated


def write(experience: Experience, program: Program) -> Straight:
    """For arguments of the kinds that `experience` now has."""
    primitives = experience.vocabulary.primitives
    *bodies, main = program.args if primitives.adfs else (program,)
    names = [f"x{at}" for at in range(len(primitives.variables))]
    arguments = zip(names, experience.arguments, strict=True)
    writer = _Writer(experience, bodies)
    if not bodies:  # in an ADF, the same subtree has other values in each call
        writer.repeated = _repeated(main)
    try:
        result, _ = writer.body(main, dict(zip(primitives.variables, arguments, strict=True)))
    except _Reconsider:
        return write(experience, program)
    steps = (STEPS_A_NODE + program.depth) * (writer.nodes + program.size)
    if steps > experience.vocabulary.budget.steps:
        raise Indirect
    lines = [f"def program({', '.join(names)}):", *writer.lines, f" return {result}"]
    # A copy, since CPython specialises code for the one namespace that it runs in.
    code = _compiled("\n".join(lines)).replace()
    function = FunctionType(code, experience.names | writer.references)
    return Straight(function, lines, writer.results, writer.called)
