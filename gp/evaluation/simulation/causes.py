"""Why an evaluation was handed to the plain path, and what to do about it, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sexpr.native.refusal import CHANGED_KEY, KEPT_OPERAND, Unsupported
from sexpr.values.data import Symbol
from sexpr.values.places import Place
from sexpr.values.printer import procedure_name

if TYPE_CHECKING:
    from sexpr.native.machine import HandOver

_CURES = {
    "eval": "use program->procedure",
    "sandbox-eval": "use program->procedure",
    "program->procedure": "give it only the program, or the running experiment",
}
_REASONS = {
    "huge": (
        "an exact number grew past 62 bits",
        "compute with floats (write 1.0 for 1), or keep integers small with modulo",
    ),
    "identity": (
        "floats, ratios or programs were told apart by identity",
        "use equal?, not eq? or memq",
    ),
    "table": ("a hash table's equivalence isn't compiled, for such a key", "use equal?"),
    "tree": (
        "program->procedure was given more than a tree of the primitives",
        "write the program with the experiment's terminals and functions",
    ),
    "deep": ("calls nested too deeply", "use a loop"),
    "memory": ("one evaluation allocated too much", "allocate less than 500 MB in each"),
    "circular": ("a circular list was searched for its end", ""),
    "operand": (KEPT_OPERAND, ""),
    "key": (CHANGED_KEY, "store a copy of it"),
    "error": ("a mistake was met, such as an unbound name or a wrong call", "mend it"),
}


def _cure_for(name: str) -> str:
    return _CURES.get(name, "call it only in a rare branch, or outside the fitness procedure")


def _worded(cause: str, place: Place | None, cure: str) -> str:
    located = f"{cause}, at {place}" if place else cause
    return f"{located}; {cure}" if cure else located


def of_refusal(refusal: Unsupported) -> str:
    return _worded(refusal.reason, refusal.place, refusal.name and _cure_for(refusal.name))


def of_rest(cause: str) -> str:
    """For the evaluations that aren't even tried for a while."""
    return f"changing paths so often took longer than it saved, where {cause}"


def of_hand_over(hand_over: HandOver) -> str:
    reason, subject, place = hand_over
    if reason in _REASONS:
        cause, cure = _REASONS[reason]
        return _worded(cause, place, cure)
    name = subject.name if type(subject) is Symbol else procedure_name(subject) or "a procedure"
    if reason == "often":
        return _worded(f"{name} runs in Python, and is called often", place, "call it less")
    return _worded(f"{name} is not compiled", place, _cure_for(name))
