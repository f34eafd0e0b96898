"""Each example finds what it says it does, judged here by code of our own on the printed program."""

import itertools
import math
import re

import pytest

from repl.commands.examples import example_sources
from tests.helpers import printed, scheme


def ran(name, experiment, population=None, generations=None, seed=1):
    """The interpreter, and its best program as read back from text."""
    source = example_sources()[name]
    for setting, value in (("population", population), ("generations", generations)):
        if value is not None:
            source = re.sub(rf"\({setting} \d+\)", f"({setting} {value})", source)
    run = scheme(source, seed=seed, workers=1)
    best = "best" if "(define best" in source else "(best-program result)"
    text = f"(read (open-input-string (with-output-to-string (lambda () (write {best})))))"
    return run, run.eval(f"(program->procedure {text} {experiment})")


def test_the_quadratic_is_found_for_nine_seeds_in_ten():
    functions = [ran("quadratic", "quadratic", seed=seed)[1] for seed in range(10)]
    assert sum(all(f(x) == 4 * x * x + 3 * x + 7 for x in range(-20, 20)) for f in functions) >= 9


def test_the_quartic_is_found_for_most_seeds_and_holds_beyond_its_points():
    found = 0
    for seed in range(4, 9):
        run, f = ran("quartic", "quartic", seed=seed)
        if [f(x) for x in (-3.0, 0.5, 2.0)] == pytest.approx([60, 0.9375, 30]):
            assert "20 of 20 points are within 0.01: solved" in printed(run)
            found += 1
    assert found >= 3


@pytest.mark.parametrize(
    ("name", "experiment", "count", "wanted"),
    [
        (
            "multiplexer",
            "search-for-it",
            11,
            lambda bits: bits[3 + bits[0] + 2 * bits[1] + 4 * bits[2]],
        ),
        ("parity", "parity", 4, lambda bits: sum(bits) % 2 == 0),
        ("parity-adf", "parity", 5, lambda bits: sum(bits) % 2 == 0),
    ],
)
def test_a_boolean_function_is_right_in_every_case(name, experiment, count, wanted):
    run, f = ran(name, experiment)
    assert all(f(*bits) == wanted(bits) for bits in itertools.product([False, True], repeat=count))
    assert f"{2**count} of {2**count} cases are right" in printed(run)


def test_the_ant_eats_what_it_is_said_to():
    run, _ = ran("ant", "ant", generations=30)
    eaten, grid = re.search(r"(\d+) of 89 pellets.*:\n((?s:.*))", printed(run)).groups()
    assert int(eaten) == grid.count("o") == 89 - grid.count("#") >= 60


def test_the_cart_comes_to_rest_nearly_as_soon_as_it_can():
    run, push = ran("cart", "cart")
    steps = 0
    for x, v in zip(run["positions"], run["velocities"], strict=True):
        while x * x + v * v >= 0.01 and steps < 10_000:
            x, v, steps = x + 0.02 * v, v + (0.01 if push(x, v) > 0 else -0.01), steps + 1
    assert f"evolved: {steps / 1000} s" in printed(run) and "1.974 s" in printed(run)
    assert steps < 1.15 * 1974


def test_the_spirals_are_told_apart_far_better_than_by_chance():
    run, f = ran("spirals", "spirals", generations=40)
    right = sum((f(x, y) > 0) == (side == 1) for x, y, side in run["points"])
    assert f"{right} of 194 points" in printed(run) and right > 140


def test_the_nim_player_leaves_heaps_whose_xor_is_zero():
    run, value = ran("nim", "nim")
    for heaps in [(3, 4, 5), (7, 3, 1), (2, 5, 6)]:
        moves = [(*heaps[:k], left, *heaps[k + 1 :]) for k in range(3) for left in range(heaps[k])]
        a, b, c = min(moves, key=lambda move: value(*move))
        assert a ^ b ^ c == 0
    assert "It wins 24 of 24" in printed(run)


def test_the_filter_that_is_listed_meets_the_bands():
    run, _ = ran("filter", "low-pass")
    parts = re.findall(r"^(series|shunt)-([lc]) ([\d.]+)", printed(run), re.MULTILINE)

    def decibels(hertz):
        volts, amperes, s = 1, 1e-3, 2j * math.pi * hertz
        for place, kind, size in reversed(parts):
            impedance = s * float(size) * 1e-3 if kind == "l" else 1e9 / (s * float(size))
            if place == "series":
                volts += amperes * impedance
            else:
                amperes += volts / impedance
        return -20 * math.log10(abs(volts + 1000 * amperes) / 2)

    assert min(map(decibels, (10, 100, 1000))) > -0.6 and max(map(decibels, (2000, 5000))) < -39.5


def test_the_loop_sums_squares_that_it_never_saw():
    run, _ = ran("loops", "loops")
    assert run.eval("(map (lambda (n) (result-of f n)) '(6 7))") == [91, 140]
