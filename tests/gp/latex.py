"""Reads an exported LaTeX formula by the usual rules of precedence, and computes its value."""

import operator
import re
from fractions import Fraction

import numpy as np
from lark import Lark, Token

from gp.evaluation.arrays import ARRAYS

PARSER = Lark(
    r"""
    start: name RELATION or ("\\qquad" "\\text{where }" note ("," "\\quad" note)*)?
    ?note: SHARED RELATION or -> shared
         | "\\frac{a}{0} = 0" -> safe_fraction
         | "\\ln 0 = 0" -> safe_logarithm
         | "\\operatorname{div}(a, b) = \\frac{a}{b} \\text{, or 0 if } b = 0" -> div
         | "\\operatorname{logabs}(a) = \\ln|a| \\text{, or 0 if } a = 0" -> logabs
         | "\\text{round takes a half to the even number}" -> round
    ?or: and | or OR and -> binary
    ?and: relation | and AND relation -> binary
    ?relation: sum | sum RELATION sum -> binary | "\\lnot" atom -> negation
    ?sum: product | sum (PLUS | MINUS) product -> binary | MINUS product -> negative
    ?product: power | product DOT power -> binary | product "\\,"? power -> times
    ?power: atom | atom "^" "{" or "}" -> power | atom "^" "{" RATIO "}" -> ratio_power
    ?atom: NUMBER -> number
         | "\\pi" -> pi
         | "\\infty" -> infinity
         | "\\mathrm{NaN}" -> nan
         | name
         | TRUTH -> truth
         | "\\left(" or "\\right)"
         | "\\left|" or "\\right|" -> bars
         | "\\left\\lfloor" or "\\right\\rfloor" -> floor
         | "\\left\\lceil" or "\\right\\rceil" -> ceiling
         | "\\sqrt{" or "}" -> root
         | "\\frac{" or "}" "{" or "}" -> fraction
         | FUNCTION "\\left(" or ("," or)* "\\right)" -> call
         | "\\begin{cases}" rows "\\end{cases}"
    rows: or "&" "\\text{if }" or "\\\\" rows | or "&" "\\text{otherwise}"
    name: LETTER | SHARED | TEXT
    LETTER: /[a-z]/
    SHARED.2: /u_\{\d+\}/
    TEXT: /\\text\{\w+\}/
    NUMBER: /[\d.]+( \\times 10\^\{-?\d+\})?/
    RATIO.2: /-?\d+\/\d+/
    TRUTH: /\\mathrm\{(true|false)\}/
    FUNCTION: /\\(operatorname\{\w+\}|(arc)?(sin|cos|tan)h?|exp|ln(?!ot)|min|max)(?=\\left)/
    RELATION: /<|>|=|\\[lg]e(?!ft)/
    OR: "\\lor"
    AND: "\\land"
    DOT: "\\cdot"
    PLUS: "+"
    MINUS: "-"
    %ignore " "
    """,
    parser="lalr",
)
SIGNS = {
    "+": operator.add,
    "-": operator.sub,
    r"\cdot": operator.mul,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
    r"\le": operator.le,
    r"\ge": operator.ge,
    r"\land": operator.and_,
    r"\lor": operator.or_,
}
RULES = {
    "negation": np.logical_not,
    "bars": np.abs,
    "floor": np.floor,
    "ceiling": np.ceil,
    "root": np.sqrt,
    "power": np.power,
    "ratio_power": lambda a, ratio: np.power(a, float(Fraction(ratio))),
    "times": operator.mul,
    "pi": lambda: np.float64(np.pi),
    "binary": lambda a, sign, b: SIGNS[sign](a, b),
    "negative": lambda _, a: -a,
    "infinity": lambda: np.float64("inf"),
    "nan": lambda: np.float64("nan"),
    "truth": lambda word: np.bool_("true" in word),
    "number": lambda text: np.float64(text.replace(r" \times 10^{", "e").rstrip("}")),
    "rows": lambda yes, test=True, no=None: yes if test else no,
}


def divided(a, b):
    return a / b if b else np.float64(0)


def logarithm(a):
    return np.log(a) if a else np.float64(0)


def reader(text):
    """A function from the variables' values to the formula's."""
    _, _, body, *notes = PARSER.parse(text).children
    stated = {note.data for note in notes}
    shared = dict(note.children[::2] for note in notes if note.data == "shared")
    functions = {"min": np.minimum, "max": np.maximum, "truncate": np.trunc, "atan2": np.arctan2}
    functions["ln"] = logarithm if "safe_logarithm" in stated else np.log
    defined = {"div": divided, "logabs": lambda a: logarithm(abs(a)), "round": np.rint}
    functions |= {name: function if name in stated else None for name, function in defined.items()}

    def call(token, *operands):
        name = re.findall(r"\w+", token)[-1]
        if name in functions:
            return functions[name](*operands)
        return (getattr(np, name, None) or ARRAYS[name])(*operands)

    rules = RULES | {"call": call, "fraction": divided if "safe_fraction" in stated else np.divide}

    def value(tree, variables):
        if isinstance(tree, Token):
            return tree
        if tree.data != "name":
            return rules[tree.data](*[value(child, variables) for child in tree.children])
        [name] = tree.children
        if name.type == "TEXT":
            return name.removeprefix(r"\text{").removesuffix("}")
        return value(shared[name], variables) if name in shared else np.float64(variables[name])

    return lambda **variables: value(body, variables)
