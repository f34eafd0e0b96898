"""Calling a tree from Python gives what the plain path gives: values, errors, fuel and effects."""

import gc
import inspect
import math
import operator
import pickle
import weakref
from fractions import Fraction
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gp
from gp.evaluation.direct import calls, formulas, straight
from gp.evaluation.direct.values import Crossing
from sexpr import SchemeError
from sexpr.builtins.exchange import in_transit, to_python
from sexpr.values.context import current
from sexpr.values.errors import where
from tests.helpers import operators


class Span(NamedTuple):
    low: int
    high: int


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __add__(self, other):
        return Money(self.cents + getattr(other, "cents", 1))

    def __repr__(self):
        return f"Money({self.cents})"


def add(a, b):
    return a + b


def ratio_or_one(a, b):
    return a / b if b > 0.5 or b < -0.5 else 1


def choose(test, yes, no):
    if not test:
        return -no
    return yes and no


def reciprocal(a):
    return 1 / a


def protected(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def forgiving(a, b):
    try:
        return a / b
    except KeyError:
        return 1


def wasteful(a, b):
    a / b
    return a


def safe_root(a, b):
    return math.sqrt(abs(a)) if abs(b) > 1e-9 else max(a, 1)


def bounded(a, b):
    return sorted([0, a, b])[1] if a == a else 2.5


SIMPLE = [add, ratio_or_one, choose, reciprocal, safe_root, protected]
STANDARD = [
    *[(f, 2) for f in (operator.add, operator.sub, operator.truediv, operator.lt, operator.xor)],
    *[(f, 1) for f in (operator.neg, operator.not_, math.sin, math.sqrt, math.exp)],
    (max, 2),
]
BINARY = "+ - * / % min modulo < = nand nor xor and or begin"
UNARY = "- abs sin exp log safe-log safe-sqrt sqrt floor not zero?"
BUILT_IN = [
    *[(name, 2) for name in BINARY.split()],
    *[(name, 1) for name in UNARY.split()],
    *[("if", 3), ("+", 3), ("or", 3), ("and", 3), ("rand", 0)],
]


class World:
    """Primitives that record what they are given, and the fuel that is left."""

    def __init__(self):
        self.log, self.helper, self.counts_cells = [], None, False

    def see(self, a, b):
        self.log.append(repr((a, b)))
        return b

    def gauge(self, a):
        meter = current().meter  # cells are counted only where they could run out first
        self.log.append((meter.steps, meter.cells if self.counts_cells else None))
        return a

    def draw(self):
        return gp.random()

    def push(self, a, b):
        self.log.append(repr((a, b)))
        items = a if isinstance(a, list) else [a]
        items.append(b)
        return items

    def odd(self, a):
        kinds = [np.float32(1.5), np.int64(3), 2, "s", Fraction(4, 2), np.arange(2), None, 1 << 70]
        self.log.append(repr(a))
        return kinds[len(self.log) % len(kinds)]

    def picky(self, a):
        self.log.append(repr(a))
        if len(self.log) % 5 == 0:
            raise KeyError(a)
        return 0.25

    def misspelt(self, a):
        return math.sine(a) if len(self.log) > 9 else a

    def nested(self, a):
        return self.helper(a, 2.0)

    def careful(self, a):
        try:
            return self.helper(1.0, a)
        except SchemeError as error:
            self.log.append(str(error))
            return 0.0

    def twice(self, first, second):
        return first(), second(), second()

    def either(self, first, second):
        try:
            return first()
        except SchemeError as error:
            self.log.append(str(error))
            return second()

    def functions(self):
        own = [self.see, self.gauge, self.draw, self.push, self.odd, self.picky, self.misspelt]
        own += [self.nested, self.careful, *SIMPLE, wasteful, bounded]
        return [
            *[gp.function(f) for f in own],
            *[gp.function(f, lazy=True) for f in (self.twice, self.either)],
            *[gp.function(f, n, name=f"py-{f.__name__}") for f, n in STANDARD],
            *[gp.function(name, ["number"] * n, "number") for name, n in BUILT_IN],
        ]


CONSTANTS = [
    0,
    3,
    -2.5,
    0.0,
    1e300,
    1 << 80,
    True,
    False,
    "text",
    (1, [2]),
    Money(5),
    Fraction(1, 3),
]
FLOATS = st.sampled_from([0.0, -0.0, 1.0, -3.5, 0.25, 1e308, math.inf, math.nan])
NUMBERS = FLOATS | st.sampled_from([0, 1, -7, 1 << 63, 1 << 64, True, False, np.float64(2.5)])
OTHERS = st.sampled_from(["ab", None, [1, 2.0], [[1], (2,)], np.ones(2), Money(1), Fraction(2, 3)])
NAMES = [function.name.name for function in World().functions()]
POSITIONS = st.integers(0, len(NAMES) - 1)
ARITHMETIC = st.sampled_from([NAMES.index(function.__name__) for function in SIMPLE])


def outcome(tree, arguments):
    try:
        return repr(tree(*arguments))
    except SchemeError as error:
        return str(error), where(error), error.kind, error.from_candidate, error.is_mistake


def transcript(native, functions, constants, adfs, fuel, seed, cases, inside):
    world = World()

    def call_it(tree):
        world.log += [outcome(tree, arguments) for arguments in cases]
        world.log.append(current(experiment.context).random.state)
        return 0

    known, world.counts_cells = world.functions(), fuel > 2_000_000
    experiment = gp.experiment(
        ["x", "y", *[gp.constant(value, "number") for value in constants]],
        [known[0], known[1], *[known[at] for at in functions]],
        call_it,
        adfs={"f": ["a", "b"], "g": ["x"]} if adfs else None,
        fuel=fuel,
        native=native,
    )
    experiment.context.random.state = seed
    breeder = operators(experiment, seed, max_size=40)
    helper = "(see (gauge x) (see y y))"
    world.helper = gp.parse(
        experiment, f"(let* ((f (lambda (a b) a)) (g (lambda (x) x))) {helper})" if adfs else helper
    )
    for _ in range(4):
        tree = gp.Tree(breeder.program(1, 4), experiment)
        world.log.append(repr(tree))
        if inside:
            with mock.patch("gp.python.experiments.parse", return_value=tree):
                gp.score(experiment, tree)
        else:
            call_it(tree)
    return world.log


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # from arithmetic on arrays
@settings(max_examples=3 * settings.default.max_examples)
@given(
    functions=st.lists(POSITIONS, min_size=2, max_size=7)
    | st.lists(ARITHMETIC, min_size=8, max_size=12),
    constants=st.lists(st.sampled_from(CONSTANTS), max_size=3),
    adfs=st.booleans(),
    fuel=st.sampled_from([1_000_000, 30_000, 10**8]) | st.integers(1, 200),
    seed=st.integers(0, 1000),
    cases=st.one_of(
        st.lists(st.tuples(values, values), min_size=3, max_size=6)
        for values in (FLOATS, NUMBERS, NUMBERS | OTHERS)
    ),
    inside=st.booleans(),
    patience=st.sampled_from([1, 3, 100]),
)
def test_a_direct_call_is_a_plain_call(patience, **choices):
    with mock.patch.object(calls, "CALLS_BEFORE_WRITING", patience):
        assert transcript(True, **choices) == transcript(False, **choices)


@given(
    st.recursive(
        NUMBERS
        | OTHERS
        | st.sampled_from([b"a", bytearray(2), {1}, len, np.eye(2), np.bool_(1), np.int64(3)])
        | st.sampled_from([np.array(2.5), {"a": 1}, Span(1, 2)]),
        lambda values: st.lists(values, max_size=3) | st.tuples(values, values),
    )
)
def test_a_value_crosses_as_if_through_scheme(value):
    crossing = Crossing()
    assert {repr(crossing.crossed(value)) for _ in range(2)} == {repr(to_python(in_transit(value)))}
    assert not isinstance(value, list) or crossing.crossed(value) is not value


@pytest.mark.parametrize("function", SIMPLE)
@given(
    operands=st.lists(NUMBERS.map(Crossing().crossed) | st.just(10**400), min_size=3, max_size=3)
)
def test_a_function_of_plain_arithmetic_is_its_formula(function, operands):
    def attempt(f):
        try:
            return repr(f(*operands[:arity]))
        except (ArithmeticError, ValueError):
            return "error"

    arity = function.__code__.co_argcount
    text = formulas.of_function(function, arity).format(*"abc")
    assert attempt(
        eval(f"lambda {', '.join('abc'[:arity])}: {text}", dict(formulas.NAMES))
    ) == attempt(function)


def test_a_function_that_does_more_than_arithmetic_has_no_formula():
    scale = 2
    for function in (
        wasteful,
        forgiving,
        bounded,
        lambda a, b: a * scale,
        lambda a, b: a**b,
        lambda a, b: "a",
    ):
        assert formulas.of_function(function, 2) is None


def test_each_use_of_a_list_gets_its_own_copy():
    world, items = World(), [1]
    tree = gp.parse(small_experiment(world.push), "(push (push x 1) x)")
    assert all(tree(items) == [1, 1, [1]] for _ in range(300))


@pytest.mark.parametrize("native", [True, False])
def test_arrays_dictionaries_and_named_tuples_pass_whole(native):
    def low(span):
        return span.low

    def only(mapping):
        return next(iter(mapping.values()))

    experiment = small_experiment(add, low, only, native=native)
    doubled, inner = (gp.parse(experiment, text) for text in ("(add x x)", "(low (only x))"))
    for _ in range(300):
        assert doubled(np.array([1.0, 2.0])).tolist() == [2.0, 4.0]
        assert inner({"a": Span(3, 4)}) == 3


def small_experiment(*functions, **settings):
    return gp.experiment(["x", 1], functions, lambda tree: 0, **settings)


@pytest.mark.parametrize("native", [True, False])
def test_a_run_is_the_same_and_takes_no_plain_path(native, monkeypatch):
    def cost(tree):
        return sum(abs(tree(k / 10) - k * k) for k in range(300)) + gp.random()

    def run():
        functions = [add, "*", reciprocal, bounded]
        experiment = gp.experiment(
            ["x", gp.random_real()],
            functions,
            gp.minimize(cost),
            population=40,
            generations=3,
            native=native,
        )
        return gp.run(experiment, seed=1, observer=gp.Observer())

    written = mock.Mock(wraps=straight.write)
    monkeypatch.setattr(straight, "write", written)
    result = run()
    assert written.called == native
    assert any(
        "ZeroDivisionError" in text and "test_direct_calls.py:" in text for text in result.failures
    )
    native = True
    monkeypatch.setattr("gp.evaluation.callables.Callables.procedure", None)
    again = run()
    assert (again.history, again.failures) == (result.history, result.failures)


@pytest.mark.parametrize("depth", [55, 110, 4000])
@pytest.mark.parametrize("level", ["(add 1 {})", "(if x (add 1 {}) x)", "(bounded 9999 (+ 1 {}))"])
def test_a_deep_program_may_be_called_often(depth, level):
    experiment = small_experiment(add, bounded, "+", "if", fuel=10**7)
    opening, closing = level.split("{}")
    count = depth // len(closing.replace(" x", ""))
    tree = gp.parse(experiment, opening * count + "x" + closing * count)
    inputs = range(300 if depth < 1000 else 3)
    assert [tree(x) for x in inputs] == [x + count for x in inputs]


def test_a_huge_program_may_be_called_often():
    text = "x"
    for _ in range(12):
        text = f"(add {text} {text})"
    tree = gp.parse(small_experiment(add), text)
    assert [tree(x) for x in range(260)] == [4096 * x for x in range(260)]


def test_no_name_or_constant_enters_the_source(monkeypatch):
    sources = mock.Mock(wraps=straight._compiled)
    monkeypatch.setattr(straight, "_compiled", sources)
    functions = [gp.function(lambda hostile, b: hostile + b, name="hostile")]
    experiment = gp.experiment(["hostile-x", gp.constant("{hostile}'")], functions, lambda tree: 0)
    tree = gp.parse(experiment, """(hostile hostile-x "{hostile}'")""")
    assert {tree("a") for _ in range(300)} == {"a{hostile}'"}
    assert "hostile" not in sources.call_args.args[0]


def test_endless_recursion_and_endless_loops_end_as_on_the_plain_path():
    def endless(a):
        return endless(a) if a == 299 else a

    def forever(body):
        while body() == 299:
            pass

    def errors(native):
        experiment = small_experiment(
            endless, gp.function(forever, lazy=True), add, fuel=5000, native=native
        )
        trees = [gp.parse(experiment, text) for text in ("(endless x)", "(forever (add x 0))")]
        return [[outcome(tree, [x]) for x in range(300)][-1] for tree in trees]

    assert errors(True) == errors(False)
    assert [error[2] for error in errors(True)] == ["depth", "limit"]


@pytest.mark.parametrize("earlier", [0, 300])
@pytest.mark.parametrize("text", ["(add x 1)", "(bounded x 1)"])
def test_the_arguments_are_counted(text, earlier):
    tree = gp.parse(small_experiment(add, bounded), text)
    for x in range(earlier):
        tree(x)
    with pytest.raises(SchemeError, match="takes 1 argument, but was given 2"):
        tree(1, 2)


def test_a_tree_that_was_called_is_still_a_value():
    experiment = small_experiment(add, bounded)
    tree = gp.parse(experiment, "(bounded x (add x 1))")
    size = len(pickle.dumps(experiment))
    assert [tree(x) for x in range(300)] == list(range(300))
    assert len(pickle.dumps(experiment)) == size
    assert (
        pickle.loads(pickle.dumps(tree))(3)
        == gp.parse(pickle.loads(pickle.dumps(experiment)), "x")(3)
        == 3
    )
    assert str(inspect.signature(tree)).startswith("(*arguments")
    gc.disable()
    try:
        function = weakref.ref(tree.__call__)
        del tree
        assert function() is None
    finally:
        gc.enable()
