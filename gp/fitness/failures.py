"""A tally of why candidates failed, so that a run can name the commonest cause."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

from sexpr.values.errors import Condition, SchemeError, where
from sexpr.values.printer import display

NOT_FINITE = "a value that is not finite"
MOST_CAUSES = 40


class Cause(NamedTuple):
    programs: int
    example: str  # the first such error, with its place


Failures: TypeAlias = dict[str, Cause]  # by place and wording


def note(failures: Failures, error: SchemeError | None, programs: int = 1) -> None:
    """With no `error`, the programs' values were NaN or infinite."""
    key = NOT_FINITE
    if error is not None:
        condition = error.payload if isinstance(error.payload, Condition) else None
        wording = display(condition.message) if condition else "raise"
        if "value is not finite" not in wording:
            opening = ":".join(wording.split(":")[:2])  # what follows is about particular values
            key = f"{where(error)} {re.sub(r'[-.0-9]+', '', opening)[:60]}"
    if key in failures:
        failures[key] = Cause(failures[key].programs + programs, failures[key].example)
    elif error is None or key == NOT_FINITE:
        failures[key] = Cause(programs, NOT_FINITE)
    else:
        text, place = str(error), where(error)
        failures[key] = Cause(programs, text if place in text else f"{text}, at {place}")


def merged(*tallies: Failures) -> Failures:
    """The commonest first. The rarest are counted together, so that a tally stays small."""
    total: Failures = {}
    for tally in tallies:
        for key, (programs, example) in tally.items():
            known = total.get(key, Cause(0, example))
            total[key] = Cause(known.programs + programs, known.example)
    others = total.pop("", Cause(0, "")).programs
    ranked = sorted(total.items(), key=lambda item: (-item[1].programs, item[0]))
    others += sum(cause.programs for _, cause in ranked[MOST_CAUSES:])
    return dict(ranked[:MOST_CAUSES]) | ({"": Cause(others, "others")} if others else {})


def summary(failures: Failures) -> str:
    causes = list(merged(failures).values())
    total = sum(cause.programs for cause in causes)
    text = f"{total:,} evaluation{'' if total == 1 else 's'} failed; "
    text += f"the commonest cause ({causes[0].programs:,}) was {causes[0].example}"
    if causes[0].example == NOT_FINITE and len(causes) > 1:  # which is routine, and hides an error
        text += f"; the next ({causes[1].programs:,}) was {causes[1].example}"
    return text
