"""As much of an experiment as running and scoring its programs needs."""

from __future__ import annotations

from typing import Protocol

from gp.breeding.settings import Parameters, Termination
from gp.evaluation.callables import Callables
from gp.programs.primitives import PrimitiveSet


class Problem(Protocol):
    primitives: PrimitiveSet
    parameters: Parameters
    termination: Termination
    callables: Callables
