"""Whether a formula may have a pole within its inputs' ranges, or just outside them."""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum

from gp.evaluation.algebras import INTERVALS, Calculator
from gp.evaluation.intervals import POLE, Interval
from gp.evaluation.lowering import Routines
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.programs.program import Program
from sexpr.values.data import Symbol

# Shares of each input's range, beyond either end. A pole any nearer could serve to fit the last row.
MARGIN, LEAST_MARGIN = 0.03, 0.003


class Pole(IntEnum):
    NONE = 0
    NEAR = 1
    WITHIN = 2


def tolerated(error: float) -> Pole:
    """New rows may fall just outside the ranges, so only a close fit vouches for a pole there."""
    return Pole.NEAR if error < tuning.CLEAN else Pole.NONE


def input_box(inputs: Floats) -> list[Interval]:
    return list(zip(inputs.min(axis=1).tolist(), inputs.max(axis=1).tolist(), strict=True))


def _with_margin(bounds: Interval, margin: float) -> Interval:
    """Though never across zero."""
    low, high = bounds
    extra = margin * (high - low)
    return (
        max(low - extra, 0.8 * low) if low >= 0 else low - extra,
        min(high + extra, 0.8 * high) if high <= 0 else high + extra,
    )


def _smooth_root(operand: Interval) -> Interval:
    root: Interval = INTERVALS["safe-sqrt"](operand)
    return POLE if operand[0] < 0 < operand[1] else root


class Poles:
    """With `cusps`, a protected root whose operand changes sign counts as one."""

    def __init__(
        self, routines: Routines, box: Mapping[Symbol, Interval], cusps: bool = False
    ) -> None:
        algebra = {**INTERVALS, "safe-sqrt": _smooth_root} if cusps else INTERVALS
        self.box = box
        self.within, self.near = (
            Calculator(routines, algebra, {x: _with_margin(box[x], margin) for x in box})
            for margin in (LEAST_MARGIN, MARGIN)
        )

    def of(self, program: Program) -> Pole:
        if self.near.value(program) is not POLE:
            return Pole.NONE
        return Pole.WITHIN if self.within.value(program) is POLE else Pole.NEAR
