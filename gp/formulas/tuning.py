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
VALIDATION_WEIGHT = 0.5  # of those rows together, as a share of all that the search saw
FEWEST_BLOCKS = 10  # groups or settings of the inputs, for some of them to be held out
# Replicates within this share of the target's spread count at most so many times.
CLOSE_REPLICATES, REPLICATES = 0.1, 3
# With fewer rows than this for each input, the straight line's slopes may be shrunk toward zero.
# That is done under squared errors, so absolute ones put it off for as long as they can.
ROWS_PER_SLOPE = {"mse": 5, "mae": 1.3, "classes": 10}

# Description length, in nats.
VARIABLE_COST = 1.0  # or the logarithm of how many there are, if that is more
SYMBOL_COSTS = {"constant": 0.5, "+": 1.5, "-": 1.5, "*": 1.5, "%": 2.0, "/": 2.0, "square": 2.5}
SYMBOL_COSTS |= {"sqrt": 3.0, "safe-sqrt": 3.0, "expt": 3.0, "exp": 3.0, "sin": 5.0, "cos": 5.0}
OTHER_FUNCTION_COST = 3.5
VARYING_POWER_COST = 10.0  # for x^y, as much as for exp(y log x)
NESTING_COST = 2.0  # for each function that a function is inside
FAMILIARITY = 0.7  # each +, -, * or constant costs this share of what the last one did
LEAST_DIGITS = 1.0  # for one constant
# Under absolute errors a row counts for at most so many times the mean, which takes some rounds to
# settle, and stays above this share of the plain mean.
OUTLIER, CAPPINGS, LEAST_CAPPED = 5.0, 20, 1e-4
TIED = 0.25  # the share of the rows with one target, past which the others are not such outliers
USUAL_INFLUENCE = 0.15  # of the largest or the target's spread; a smaller constant costs no less
LINE_COST = 2.0  # for the whole shape of the straight line, which no search chose
CURVE_COST = 1.0  # for joining a curved term to it, beside that term's own symbols
# With many inputs, a formula past this length is an approximation and no law. If there are validation
# rows to check it, the rest of its length counts for only this share.
LONGEST_LAW, APPROXIMATION_SHARE = 30.0, 0.5
# Rows near the real ones: how many, the share of a difference between two rows by which each is
# moved, and the share of the rows in an input's tail, by whose width they may pass its end.
NEARBY_ROWS, NEARBY_STEP, NEARBY_TAIL = 4000, 0.15, 0.01
FARTHEST_STRAY = 300.0  # times the target's spread; no one such row counts for more
RELATIVE_COST, RELATIVE_COST_PER_ROW = 1.0, 0.02  # for taking the noise as relative
RELATIVE_SHORTFALL = 2.0  # times the squared error on validation, past which it is not so taken
PLAINLY_RELATIVE = 1.0  # unless it saves so much for each row

# The front.
LARGEST_FORMULA = 100  # nodes, unless the user gives a limit
LONGEST_FRONT = 14
FRONT_GAIN = 0.01  # the share of the error that a larger formula must remove, to be shown
QUICK_FIT, LAST_FIT = 6, 20  # iterations, for any formula and for the choice
FARTHEST_RATIO = 7.0  # to its target, of the size to which a row's noise is taken as relative
HURRIED_STEP = (
    0.7  # when time is short, each sum that is finished is at most this share of the last
)
NO_FLUKE = 1e-9  # with so small a share of the variance left, a formula may have a pole
RIVALS = 3  # smaller laws with shorter descriptions, which keep a law from being finished

# Amended lines.
CURVED_VARIABLES = 16  # the most whose squares, products and the like are on offer
CURVE_SHARE = 0.75  # of a curved term's length, which it must save for the choice to consider it
CONSTANT_DIGITS = 3.0  # a guess at their length, for a constant within such a term
STEPS_TRIED = 3  # of the additions and swaps that promise most

# The share of generations for whole formulas is the first, plus each other that applies.
LEAST_SHARE, FEW_INPUTS_SHARE, SMALL_BEST_SHARE = 0.05, 0.45, 0.3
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

# The search for sums.
CLEAN = 3e-3  # below this share of the variance left, the data may follow a law
CHARGE = 2.0  # for each node, against the rows times the logarithm of the error
# A slow island's charge for a node, for each row. It rises as approximations get closer, since with
# no noise there is always a closer one, and only thrift leads to the law.
THRIFTS = 0.02, 0.05, 0.1
PROGRESS = 0.05  # the share of its error that a slow island must remove in a generation
SLOW_PATIENCE = 4  # generations without that, before it may have another term
SLOW_TERMS, SLOW_FACTORS = 5, 3  # past which it starts afresh
MOST_TERMS, MOST_FACTORS = 30, 40  # of a quick island's sum; and inputs, for a product to be tried
PROPOSALS, LEADERS = 180, 6  # in a generation, mutations of the sum's terms and the best others
QUICK_EXACT_SHARE, SLOW_EXACT_SHARE = 0.2, 0.85  # of those, by `EXACT_MOVES`
SHORTLIST, TUNED = 24, 6  # candidates that may join the sum, and that have their constants fitted
LARGEST_TERM = 60  # nodes
FLATTEST = 0.05  # the least range of a factor, as a share of its size
ADMISSIONS = 6  # changes to the sum in one generation
TERM_ITERATIONS = 4  # of the fit of a candidate's constants
TUNING_INTERVAL = 3  # generations between fits of all the sum's constants together
REWEIGHTINGS = 3  # by which least squares follows another loss
STRIKING = 1e-5  # so small a share of the error left is no fluke, even with a pole
CROWDING = 0.02  # and with so small a share, a sum may have more terms than its limit
NEAR_HALF = 0.02  # a power so near a multiple of a half is counted as one
POWER_TOLERANCES = 0.13, 0.01, 1e-6  # within each, powers are rounded to halves to make a formula
STANDING_CHARGE = 6.0  # rows' worth of error that a variable's own power must remove
# The one attempt at an exact polynomial: its rows, its most terms, and the products on offer.
EXACT_ROWS, EXACT_TERMS, SYSTEMATIC_PRODUCTS, RANDOM_PRODUCTS = 160, 40, 1500, 1500
# Further attempts, with the commonest parts of the best terms: how many parts, the products on offer
# with each, and the ages of a quick island at which it makes one. A slow one does in each generation.
PARTS, PRODUCTS_WITH_PART, PART_AGES = 5, 60, (4, 8, 16, 32)
# The one attempt at a function of a dimensionless group: its rows, the most inputs, and the groups
# on offer, by their number and by the sum of their powers.
GROUP_ROWS, GROUP_VARIABLES, GROUPS, GROUP_DEGREE = 200, 8, 2000, 6
DIFFERENCED = 5  # the most inputs whose differences may be in a group too
GROUP_ERROR = 0.1  # the most that the best group may leave, as a share of what a typical one does
GROUP_POWERS = 1, -1, 2, -2, 0.5, -0.5  # of the group, as a function's operand
GROUP_SPANS = 0.03, 40.0, 20  # the least and greatest range of that operand, and how many to try
GROUP_TRIALS = 5  # factors that have their constants fitted, alone and with a second
TERM_BREEDING: dict[str, object] = {
    "depth": (1, 3),
    "max_size": 30,
    "max_depth": 10,
    "tournament": 3,
}
TERM_BREEDING |= {"crossover": 0.5, "subtree_mutation": 0.25, "point_mutation": 0.15}
TERM_BREEDING |= {"hoist_mutation": 0.05, "constant_mutation": 0.05, "function_bias": 0.7}
