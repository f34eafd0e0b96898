"""Random numbers: SRFI 27, the essay's spellings, and the usual `random`."""

from __future__ import annotations

from sexpr.builtins.checks import natural, predicate
from sexpr.syntax.registry import builtin
from sexpr.values.arithmetic import inexact
from sexpr.values.context import current
from sexpr.values.data import FALSE, VOID, Value
from sexpr.values.errors import expected
from sexpr.values.randomness import MASK, RandomSource, derive_seed


def _bound(n: Value) -> int:
    if type(n) is not int or n < 1:
        raise expected("an exact integer from 1 up", n)
    return n


def _source(value: Value) -> RandomSource:
    if value is DEFAULT:
        return current().random
    if type(value) is not RandomSource:
        raise expected("a random source", value)
    return value


class _Default(RandomSource):
    """Stands for the running interpreter's own source."""

    def __reduce__(self) -> str:
        return "DEFAULT"


DEFAULT = _Default(0)
builtin("%default-random-source", pure=False)(lambda: DEFAULT)
predicate("random-source?", lambda x: isinstance(x, RandomSource))


@builtin("random-integer", "random:random-integer", pure=False)
def _random_integer(n: Value) -> int:
    return current().random.integer(_bound(n))


@builtin("random-real", "random:random-real", pure=False)
def _random_real() -> float:
    return current().random.real()


@builtin("random", pure=False)
def _random(limit: Value = FALSE) -> Value:
    if type(limit) is int:
        return _random_integer(limit)
    return _random_real() * (1.0 if limit is FALSE else inexact(limit))


builtin("make-random-source", pure=False)(lambda: RandomSource(0))
builtin("%seeded-source")(lambda *parts: RandomSource(derive_seed(*parts)))
builtin("random-source-state-ref", pure=False)(lambda source: _source(source).state)
builtin("%source-integer", pure=False)(lambda source, n: _source(source).integer(_bound(n)))
builtin("%source-real", pure=False)(lambda source: _source(source).real())


@builtin("random-source-state-set!", pure=False)
def _set_state(source: Value, state: Value) -> Value:
    _source(source).state = natural(state) & MASK
    return VOID


builtin("random-source-randomize!", pure=False)(lambda s: _set_state(s, RandomSource().state))
builtin("random-seed!", pure=False)(lambda seed: _set_state(DEFAULT, derive_seed(natural(seed))))


@builtin("random-source-pseudo-randomize!", pure=False)
def _pseudo_randomize(source: Value, i: Value, j: Value) -> Value:
    return _set_state(source, derive_seed(natural(i), natural(j)))
