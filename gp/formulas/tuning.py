"""The numbers that steer `fit`."""

# Description length, in nats.
FAMILIARITY = 0.8
LINE_COST = 3.0
VARIABLE_COST, OTHER_FUNCTION_COST = 1.0, 3.5
SYMBOL_COSTS = {"constant": 0.5, "+": 1.5, "-": 1.5, "*": 1.5, "%": 2.0, "/": 2.0, "square": 2.5}
SYMBOL_COSTS |= {"sqrt": 3.0, "safe-sqrt": 3.0, "expt": 3.0, "exp": 3.0, "sin": 5.0, "cos": 5.0}
NESTING_COST = 2.0  # for each function that a function is inside
LEAST_DIGITS = 1.0  # the least and the most, for one constant

# The search for whole formulas.
LAW_ROWS = 256
LARGEST_LAW = 36  # nodes
CHILDREN = 2  # in a generation, for each place in the population
ITERATIONS = 10
SHAPES_KEPT = 4  # for each size and each kind of noise
BROOD = 40
GROWTH = 6
PATIENCE = 15
MOVES = dict(
    add_term=3,
    multiply=3,
    join=1,
    add_inside=2,
    shift=2,
    scale=1,
    wrap=3,
    replace=2,
    swap=2,
    prune=3,
    cross=2,
    redraw=1,
    afresh=2,
)
AGAIN = 0.25
DEEPER = 0.55
PRESSURE = 2.0
SWITCH = 0.3

SEARCH_ROWS, VALIDATION_ROWS, POLISH_ROWS = 2000, 10_000, 20_000
FEWEST_TO_VALIDATE = 201
VALIDATION_SHARE = 0.2
FEWEST_BLOCKS = 10
CLOSE_REPLICATES, REPLICATES = 0.1, 3
LARGEST_FORMULA = 100
LONGEST_FRONT = 14
VALIDATION_WEIGHT = 1.0
LEAST_SHARE, FEW_INPUTS_SHARE, SMALL_BEST_SHARE = 0.1, 0.4, 0.3
NODE_COST = 2.5
SEEDED = 0.5
OFF = set()
RELATIVE_COST, RELATIVE_COST_PER_ROW = 1.0, 0.02
RELATIVE_SHORTFALL = 2.0
FEW_INPUTS = 3
WRAPPERS = {"square": 3, "exp": 3, "%": 2, "/": 2, "expt": 2}
OUTSIDE = True
MOVES["repeat"] = 1
BYSIZE = SMALL = 0
FORM_SHARE = 0.2
LINKED = .2
SECOND_TERM = .35
FORM_ITERATIONS = 30
LINKS = {"alone": 4, "product": 2, "factor": 2, "term": 3}
