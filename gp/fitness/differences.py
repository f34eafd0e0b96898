"""Fitting the constants of a program that only the evaluator can run, with slopes by differences."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gp.fitness.constants import descend, is_adjustable, spread, with_constants
from gp.fitness.rows import Data, Floats
from gp.programs.primitives import PrimitiveSet
from gp.programs.program import Program, nodes

STEP = 1e-7  # of a constant's size: about the root of a float's precision
ITERATIONS = 4  # each runs the program once for each constant, and once more


@dataclass
class DifferenceTuner:
    """The plain twin of `Tuner`. `outputs` gives a program's values, as they are to be scored."""

    primitives: PrimitiveSet
    outputs: Callable[[Program], Floats]
    data: Data
    absolute: bool

    def tune(self, program: Program, scaled: bool = False) -> Program:
        """`scaled` makes no difference, as `outputs` has laid the line over the program already."""
        start = np.array([node.value for node in nodes(program) if is_adjustable(node)], float)
        if not len(start):
            return program
        targets, weights = self.data.targets, self.data.weights
        unit = spread(targets, weights) or 1.0

        def errors(constants: Floats) -> Floats:
            [changed] = with_constants([program], constants, self.primitives)
            return (targets - self.outputs(changed)) / unit

        def linearise(constants: Floats) -> tuple[Floats, Floats]:
            here, steps = errors(constants), STEP * np.where(constants == 0, 1, np.abs(constants))
            slopes = np.array([here - errors(constants + nudge) for nudge in np.diag(steps)])
            slopes[~np.isfinite(slopes).all(axis=1)] = 0  # such as an index, which must stay whole
            roots = np.sqrt(weights / np.maximum(np.abs(here), 1e-9) if self.absolute else weights)
            return here * roots, slopes / steps[:, None] * roots

        with np.errstate(all="ignore"):
            constants = descend(linearise, start, ITERATIONS)
        return with_constants([program], constants, self.primitives)[0]
