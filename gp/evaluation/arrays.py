"""The operations in NumPy: the kernel's plain twin, and the source of reported scores.

Use these under `np.errstate(all="ignore")`. Booleans are arrays of `bool`.
"""

from __future__ import annotations

import numpy as np

from gp.evaluation.algebras import Algebra
from gp.evaluation.operations import OPERATIONS
from gp.evaluation.spellings import as_function

ARRAYS: Algebra = {
    "constant": np.float64,
    "truth": np.bool_,
    **{name: as_function(op.numpy, op.arity, {"np": np}) for name, op in OPERATIONS.items()},
}
