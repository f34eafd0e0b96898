"""The numbers that steer `fit`'s search and its choice. `benchmarks/formulas.py` measures a change.

Tolerances for rounding, and limits on memory, are beside the code that needs them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

# Rows.
SEARCH_ROWS = 2000  # that the search for sums sees
LAW_ROWS = 256  # and the search for whole formulas
VALIDATION_ROWS, POLISH_ROWS = 10_000, 20_000  # at most, for the choice and for the last fit
FEWEST_TO_VALIDATE = 201  # with fewer, they do more good in the search
VALIDATION_SHARE = 0.2
FEWEST_BLOCKS = 10  # groups or settings of the inputs, for some of them to be held out
# Replicates within this share of the target's spread count at most so many times.
CLOSE_REPLICATES, REPLICATES = 0.1, 3

# Description length, in nats.
VARIABLE_COST = 1.0  # or the logarithm of how many there are, if that is more
SYMBOL_COSTS = {"constant": 0.5, "+": 1.5, "-": 1.5, "*": 1.5, "%": 2.0, "/": 2.0, "square": 2.5}
SYMBOL_COSTS |= {"sqrt": 3.0, "safe-sqrt": 3.0, "expt": 3.0, "exp": 3.0, "sin": 5.0, "cos": 5.0}
OTHER_FUNCTION_COST = 3.5
NESTING_COST = 2.0  # for each function that a function is inside
FAMILIARITY = 0.8  # each +, -, * or constant costs this share of what the last one did
LEAST_DIGITS = 1.0  # for one constant
LINE_COST = 3.0  # for the whole shape of the straight line
RELATIVE_COST, RELATIVE_COST_PER_ROW = 1.0, 0.02  # for taking the noise as relative
RELATIVE_SHORTFALL = 2.0  # times the squared error on validation, past which it is not so taken

# The front.
LARGEST_FORMULA = 100  # nodes, unless the user gives a limit
LONGEST_FRONT = 14
FRONT_GAIN = 0.01  # the share of the error that a larger formula must remove, to be shown
RIVALS = 3  # smaller laws with shorter descriptions, which keep a law from being finished

# The share of generations for whole formulas is the first, plus each other that applies.
LEAST_SHARE, FEW_INPUTS_SHARE, SMALL_BEST_SHARE = 0.1, 0.4, 0.3
FEW_INPUTS = 3
NODE_COST = 2.5  # nats, for telling roughly which formula is the best so far
FORM_SHARE = 0.2  # of the time, for the first fits of a form with holes

# New expressions. A number from 0 to 1 is a chance.
DEEPER = 0.55, 0.4, 0.25  # of a first, a second and a third function around a variable
SHIFTED = 0.15  # that such a function is only an offset
TWO_VARIABLES = 0.15
FROM_BELOW = 0.7  # that a distance is from a point below the range, and not above
DIVISOR = 0.2  # that a factor of a monomial divides
WRAPPERS = {"square": 3, "exp": 3, "%": 2, "/": 2, "expt": 2, "sin": 2, "cos": 2}  # others weigh 1
STRETCH = 4.5  # the typical span of the operand of `exp` or `sin`
SCATTER = 1.3  # the standard deviation of the logarithm of a drawn scale
NUDGE = 0.1  # the typical size of a small addition, as a share of the range
ELEMENTARY, PAIRED_VARIABLES = 300, 25  # the most functions of one variable or two, and of which


class Moves(NamedTuple):
    weights: Mapping[str, int]  # of the methods of `Mutation`
    at_root: float  # the chance that a change is made there, beyond that of any other place
    again: float  # the chance of another change


_INSIDE = {"multiply": 3, "join": 1, "nudge": 2, "shift": 2, "scale": 1, "wrap": 3, "replace": 2}
_INSIDE |= {"swap": 3, "prune": 3, "cross": 2, "redraw": 1}
FORMULA_MOVES = Moves(
    _INSIDE | {"afresh": 1, "add_term": 2, "add_level": 1, "repeat_term": 1}, 0.1, 0.2
)
TERM_MOVES = Moves(_INSIDE | {"afresh": 8, "multiply": 8}, 0.3, 0.2)
EXACT_MOVES = Moves(
    {"monomial": 6, "echo": 3, "add_echo": 4, "add_plain": 2, "apply": 1, "by_variable": 4},
    0.5,
    0.0,
)

# The search for whole formulas.
LARGEST_LAW = 36  # nodes
CHILDREN = 2  # in a generation, for each place in the population
BROOD = 40  # children between two rankings of their parents
ITERATIONS, FORM_ITERATIONS = 10, 30  # of a child's fit; within a form, nothing is solved for
HOPE = 6  # a fit is given up if so many more steps like its last would not be enough
SHAPES_KEPT = 2  # for each size and each kind of noise
GROWTH = 6  # nodes by which a parent may be larger than the best
PRESSURE = 2.0  # a parent's rank is a random share of the archive, to this power
SWITCH = 0.3  # the chance that a child's kind of noise is drawn afresh
PATIENCE = 12  # generations without a shorter description, before an island starts afresh
SEEDED = 0.5  # the chance that it then starts from its own small sums
LINKED = 0.25  # the chance that a child has a new function of a fitted sum
LINKS = {"alone": 4, "product": 2, "factor": 2, "term": 3}  # how often that goes where
SECOND_TERM = 0.35  # the chance that such a sum has two terms and a constant, and not one
