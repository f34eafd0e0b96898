"""Pairs, lists and equivalence. Procedures that take procedures are written in Scheme."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from sexpr.builtins.checks import comparison, natural, predicate, size
from sexpr.runtime import costs
from sexpr.runtime.costs import PAIR_CELLS, copies, per_argument, scans, sums, traverses
from sexpr.syntax.registry import builtin
from sexpr.values.arithmetic import add, multiply, number
from sexpr.values.budget import Meter
from sexpr.values.data import FALSE, NIL, TRUE, VOID, Pair, Value, boolean, cons, make_list, unfold
from sexpr.values.equality import equal, eqv
from sexpr.values.errors import ArgumentError, elements, expected


def _eq(a: Value, b: Value) -> bool:
    return a is b or (type(a) is int is type(b) and a == b)


def _truth(value: Value) -> Value:
    if value is not TRUE and value is not FALSE:
        raise expected("a boolean", value)
    return value


builtin("eq?", cost=costs.compares)(lambda a, b: boolean(_eq(a, b)))
builtin("eqv?", cost=costs.compares)(lambda a, b: boolean(eqv(a, b)))
builtin("equal?", cost=traverses)(lambda a, b: boolean(equal(a, b)))
predicate("not", lambda x: x is FALSE)
predicate("boolean?", lambda x: x is TRUE or x is FALSE)
comparison("boolean=?", _eq, _truth, None)
predicate("pair?", lambda x: isinstance(x, Pair))
predicate("null?", lambda x: x is NIL)
predicate("list?", lambda x: unfold(x)[1] is NIL, scans)
predicate("proper-list?", lambda x: unfold(x)[1] is NIL, scans)
predicate("circular-list?", lambda x: isinstance(unfold(x)[1], Pair), scans)
predicate(
    "dotted-list?", lambda x: not ((end := unfold(x)[1]) is NIL or isinstance(end, Pair)), scans
)
builtin("cons", cost=costs.one_pair)(lambda a, b: cons(a, b))
builtin("car")(lambda pair: pair.car)
builtin("cdr")(lambda pair: pair.cdr)


def _accessor(path: str) -> None:
    @builtin(f"c{path}r")
    def follow(pair: Value) -> Value:
        part = pair
        for step in reversed(path):
            if not isinstance(part, Pair):
                raise expected(f"a pair that has a c{path}r", pair)
            part = part.car if step == "a" else part.cdr
        return part


for _length in (2, 3, 4):
    for _path in itertools.product("ad", repeat=_length):
        _accessor("".join(_path))


def _mutable(pair: Value) -> Value:
    if not pair.mutable:
        raise ArgumentError("", "evolved programs share their parts; change a tree-copy of", pair)
    return pair


@builtin("set-car!")
def _set_car(pair: Value, value: Value) -> Value:
    _mutable(pair).car = value
    return VOID


@builtin("set-cdr!")
def _set_cdr(pair: Value, value: Value) -> Value:
    _mutable(pair).cdr = value
    return VOID


builtin("list", cost=per_argument)(lambda *items: make_list(items))
builtin("length", cost=scans)(lambda chain: len(elements(chain)))
builtin("reverse", cost=copies)(lambda chain: make_list(elements(chain)[::-1]))
builtin("make-list", cost=costs.counted(PAIR_CELLS))(lambda k, x=VOID: make_list([x] * size(k)))


@builtin("cons*", cost=per_argument)
def _cons_star(first: Value, *rest: Value) -> Value:
    return make_list((first, *rest[:-1]), rest[-1]) if rest else first


@builtin("length+", cost=scans)
def _length_or_false(chain: Value) -> Value:
    return FALSE if isinstance(unfold(chain)[1], Pair) else len(elements(chain))


def _iota_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    digits = sum(map(costs.words, arguments[1:]))
    costs.counted(PAIR_CELLS + 8 + digits * (digits + 8))(meter, arguments)


@builtin("iota", cost=_iota_cost)
def _iota(count: Value, start: Value = 0, step: Value = 1) -> Value:
    number(start), number(step)
    return make_list([add(start, multiply(k, step)) for k in range(size(count))])


@builtin("append", cost=lambda meter, arguments: copies(meter, arguments[:-1]))
def _append(*chains: Value) -> Value:
    result = chains[-1] if chains else NIL
    for chain in reversed(chains[:-1]):
        result = make_list(elements(chain), result)
    return result


def _finite(chain: Value) -> tuple[list[Value], Value]:
    items, tail = unfold(chain)
    if isinstance(tail, Pair):
        raise expected("a list that ends", chain)
    return items, tail


builtin("list-copy", cost=copies)(lambda chain: make_list(*_finite(chain)))


@builtin("last-pair", cost=scans)
def _last_pair(chain: Value) -> Value:
    return _cell(chain, max(len(_finite(chain)[0]) - 1, 0))


def _walk_cost(meter: Meter, arguments: Sequence[Value]) -> None:
    if len(arguments) > 1 and type(arguments[1]) is int:
        meter.charge(min(abs(arguments[1]), 1 << 62) // 2)


@builtin("list-tail", cost=_walk_cost)
def _list_tail(chain: Value, k: Value) -> Value:
    rest = chain
    for _ in range(natural(k)):
        if not isinstance(rest, Pair):
            raise ArgumentError("", "index out of range:", k, chain)
        rest = rest.cdr
    return rest


def _cell(chain: Value, k: Value) -> Pair:
    rest = _list_tail(chain, k)
    if not isinstance(rest, Pair):
        raise ArgumentError("", "index out of range:", k, chain)
    return rest


builtin("list-ref", cost=_walk_cost)(lambda chain, k: _cell(chain, k).car)
builtin("list-set!", cost=_walk_cost)(lambda chain, k, value: _set_car(_cell(chain, k), value))


def _searches(member: str, assoc: str, same: Callable[[Value, Value], bool], deep: bool) -> None:
    def cost(meter: Meter, arguments: Sequence[Value]) -> None:
        if len(arguments) == 2:
            count, before = costs.length(arguments[1]), meter.steps
            (traverses if deep else sums)(meter, arguments[:1])
            meter.charge(count * (2 + before - meter.steps))

    def find(item: Value, chain: Value, keyed: bool) -> Value:
        rest, seen = chain, 0
        while isinstance(rest, Pair):
            if same(item, rest.car.car if keyed else rest.car):
                return rest.car if keyed else rest
            rest, seen = rest.cdr, seen + 1
            if seen == 10_000 and isinstance(unfold(rest)[1], Pair):
                items = unfold(rest)[0]
                if not any(same(item, other.car if keyed else other) for other in items):
                    break
        if rest is not NIL:
            raise expected("a list", chain)
        return FALSE

    builtin(member, cost=cost)(lambda item, chain: find(item, chain, False))
    builtin(assoc, cost=cost)(lambda item, chain: find(item, chain, True))


_searches("memq", "assq", _eq, False)
_searches("memv", "assv", eqv, False)
_searches("%member", "%assoc", equal, True)
