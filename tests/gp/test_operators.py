import collections
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.breeding import selection
from gp.breeding.initialisation import Nursery, first_generation
from gp.breeding.variation import Variation
from gp.engine.evolution import Engine, Island
from gp.programs.graph import Graph
from gp.programs.program import nodes
from gp.runs.trials import computational_effort, wilson_interval
from sexpr import read, write
from tests.helpers import scheme

SCHEME = scheme("(define (pick flag a) a)")
CLAUSES = [
    "(terminals x y 1 random-int (random-real -1 1) (rand)) (functions (+ _ _) (abs _) (if _ _ _))",
    "(terminals time random-int) (functions (if _ _ _) (> _ _) (and _ _) (not _) (+ _ _))",
    "(terminals x (#t : flag) (#f : flag)) (functions (pick flag number -> number) (expt _ 2) (if (< _ _) _ _))",
    "(terminals a b random-int) (functions (+ _ _) (- _)) (adfs (f p) (g p q))",
]
EXPERIMENTS = [
    SCHEME.eval(
        f"(experiment {clauses} (fitness tree-size) (parameters (population 30) (max-size 25) (max-depth 5)))"
    )
    for clauses in CLAUSES
]
OPERATORS = [
    "crossover",
    "subtree_mutation",
    "point_mutation",
    "hoist_mutation",
    "constant_mutation",
]


def check(program, experiment):
    assert experiment.fits(program)
    assert program.op.result == experiment.primitives.root
    for node in nodes(program):
        assert tuple(arg.op.result for arg in node.args) == node.op.operands
        assert node.size == 1 + sum(arg.size for arg in node.args)
        assert node.depth == max([arg.depth + 1 for arg in node.args], default=0)
        assert not node.op.draw or node.op.draw[0] <= node.value <= node.op.draw[1]
    text = write(program.datum)
    assert write(experiment.primitives.parse(read(text)).datum) == text


@given(
    st.sampled_from(EXPERIMENTS), st.lists(st.sampled_from(OPERATORS), max_size=30), st.integers()
)
def test_operators_keep_arity_types_limits_branches_and_parents(experiment, names, seed):
    random = Random(seed)
    variation = Variation(experiment.primitives, random, experiment.max_size, experiment.max_depth)
    pool = [variation.nursery.program(1, 4, experiment.max_size) for _ in range(4)]
    texts = [write(program.datum) for program in pool]
    for name in names:
        pool.append(getattr(variation, name)(*random.sample(pool, 1 + (name == "crossover"))))
        texts.append(write(pool[-1].datum))
    for program in pool:
        check(program, experiment)
    assert [write(program.datum) for program in pool] == texts


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_a_run_that_rewards_size_never_passes_the_limits(experiment):
    with experiment.context.entered():
        engine, island = Engine(experiment, 1), Island()
        for _ in range(15):
            island, _ = engine.step(island)
            for program in island.programs:
                check(program, experiment)
    assert island.programs[0].size >= 22


def leaf_depths(node, depth=0):
    return {d for arg in node.args for d in leaf_depths(arg, depth + 1)} or {depth}


def test_each_initialisation_has_its_shapes_and_no_duplicates():
    def made(method):
        nursery = Nursery(EXPERIMENTS[0].primitives, Random(1))
        programs = list(first_generation(nursery, 120, method, (2, 4), 1000, Graph()))
        assert len({write(program.datum) for program in programs}) == 120
        return [frozenset(leaf_depths(program)) for program in programs]

    assert set(made("full")) == {frozenset({4})}
    assert set().union(*made("grow")) == {2, 3, 4}
    assert {frozenset({2}), frozenset({3}), frozenset({4}), frozenset({2, 3, 4})} <= set(
        made("ramped-half-and-half")
    )


def test_nine_points_in_ten_are_functions():
    experiment = EXPERIMENTS[0]
    variation = Variation(experiment.primitives, Random(1), 100, 17)
    program = experiment.primitives.parse(read("(+ (abs x) (if 1 y 2))"))
    counts = collections.Counter(write(variation.point(program)[1].datum) for _ in range(40_000))
    assert sorted(count / 40_000 for count in counts.values()) == pytest.approx(
        [0.025] * 4 + [0.3] * 3, abs=0.008
    )


def frequencies(choose, size, draws=40_000):
    counts = collections.Counter(choose() for _ in range(draws))
    return [counts[position] / draws for position in range(size)]


INF, NAN = float("inf"), float("nan")


@pytest.mark.parametrize(
    ("make", "wanted"),
    [
        (lambda r: selection.roulette([0.8, 0.6, 0.6], r), [0.4, 0.3, 0.3]),
        (lambda r: selection.roulette([1.0, NAN, 0.0, 3.0, -INF], r), [0.25, 0, 0, 0.75, 0]),
        (lambda r: selection.roulette([-1.0, -2.0, -4.0], r), [0.6, 0.4, 0]),
        (lambda r: selection.roulette([0.0, 0.0, -INF], r), [0.5, 0.5, 0]),
        (lambda r: selection.roulette([1e308, 1e308], r), [0.5, 0.5]),
        (lambda r: selection.tournament([3, 1, 2], 2, r), [1 / 9, 5 / 9, 3 / 9]),
        (lambda r: selection.tournament([1, 1, 2], 2, r), [4 / 9, 4 / 9, 1 / 9]),
        (lambda r: selection.tournament([1, 2, 3], 1, r), [1 / 3] * 3),
        (
            lambda r: selection.over_selection([3, 2.5, 2, 1.5, 1], r),
            [24 / 55, 20 / 55, 4 / 45, 3 / 45, 2 / 45],
        ),
        (
            lambda r: selection.lexicase(
                np.array([[0, 2, 2], [2, 0, 1], [2, 0, 2], [1, 1, 1], [0, 0, NAN]]), r
            ),
            [1 / 3, 1 / 2, 0, 1 / 6, 0],
        ),
        (
            lambda r: selection.lexicase(np.array([[0], [0.1], [1], [2], [3]]), r, True),
            [1 / 3, 1 / 3, 1 / 3, 0, 0],
        ),
        (
            lambda r: selection.tournament(
                selection.pareto_ranks([1, 2, 2, 9], [9, 3, 5, 1]), 2, r
            ),
            [6 / 16, 3 / 16, 1 / 16, 6 / 16],
        ),
    ],
)
def test_each_selection_picks_with_its_probabilities(make, wanted):
    assert frequencies(make(Random(1)), len(wanted)) == pytest.approx(wanted, abs=0.01)


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=1, max_size=80),
    st.integers(),
)
def test_lexicase_picks_a_best_under_some_order_of_the_cases(errors, seed):
    chosen = errors[selection.lexicase(np.array(errors, float), Random(seed))()]
    orders = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    assert chosen in [
        min(errors, key=lambda row, order=order: [row[k] for k in order]) for order in orders
    ]


def test_effort_and_interval():
    assert computational_effort([4] * 10, 10, 4000, 0.99) == 20_000
    assert computational_effort([9] * 5, 10, 100, 0.99) == 100 * 10 * 7
    assert computational_effort([], 10, 100, 0.99) is None
    assert wilson_interval(42, 100) == pytest.approx((0.328, 0.518), abs=0.001)
