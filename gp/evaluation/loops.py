"""The operations' formulas for one row, made into loops over a tile.

The formulas become the cases of one compiled function. Each loop calls it with a constant case, so
LLVM keeps just that formula there, and vectorises it. The loops are written straight into the
caller's IR: as Python, they take numba much longer to compile.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gp.evaluation import elementary
from gp.evaluation.instructions import CODES
from gp.evaluation.operations import OPERATIONS, Patch
from gp.native.jit import inlined

INTERLEAVED = 4  # vectors, which takes a quarter less time than LLVM's own choice


class Case(NamedTuple):
    """As in an `Operation`."""

    formula: str
    patch: Patch | None = None
    then: str = ""


def _choice(formulas: Sequence[str], words: str) -> Any:
    """A compiled function from a formula's position, and the values of the `words`, to its value."""
    lines = [f"def choice(case, {', '.join(words)}):"]
    lines += [f"    if case == {case}: return {formula}" for case, formula in enumerate(formulas)]
    names: dict[str, Any] = {"math": math, "np": np, "elementary": elementary}
    exec("\n".join([*lines, "    return 0.0"]), names)
    return inlined(names["choice"])


@contextmanager
def _each_row(builder: Any, n: Any, formula: str) -> Iterator[Any]:
    """A loop. The elementary functions are long chains, each step waiting for the last, and LLVM
    must be told to work on several vectors at once."""
    with cgutils.for_range(builder, n) as loop:
        yield loop.index
        last = builder.block
    if "elementary." in formula:
        module = builder.module
        hint = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(INTERLEAVED)])
        identity = ir.MDValue(module, [], name=str(len(module.metadata)))
        identity.operands = (identity, hint)  # a loop's metadata must begin with itself
        last.terminator.set_metadata("llvm.loop", identity)


def _loops(words: str, cases: Mapping[int, Case]) -> Callable[..., None]:
    """For compiled code, `f(code, v, offsets, n)`, which computes the formula of that code `n` times.

    Each of the `words` has its values at one of the `offsets` in `v`. The last word's are replaced.
    Codes with equal formulas share a loop, and a code that has none does nothing.
    """
    codes, formulas = defaultdict[Case, list[int]](list), list[str]()
    for code, case in cases.items():
        codes[case].append(code)
    for formula, patch, then in codes:
        formulas += [text for text in (formula, *(patch or ()), then) if text]
    choice = _choice(formulas, words)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code, v, offsets, n = arguments
        compiled = choice.get_compile_result(
            types.float64(types.int64, *[types.float64] * len(words))
        )
        context.add_linking_libs([compiled.library])
        data = context.make_array(signature.args[1])(context, builder, v).data
        starts = [builder.gep(data, [offset]) for offset in cgutils.unpack_tuple(builder, offsets)]

        def row(i: Any) -> list[Any]:
            return [builder.load(builder.gep(start, [i])) for start in starts]

        def value(formula: str, values: list[Any]) -> Any:
            case = context.get_constant(types.int64, formulas.index(formula))
            return context.call_internal(
                builder, compiled.fndesc, compiled.signature, [case, *values]
            )

        def store(result: Any, i: Any) -> None:
            builder.store(result, builder.gep(starts[-1], [i]))

        def misses(patch: Patch, values: list[Any]) -> Any:
            flag = value(patch.when, values)
            return builder.fcmp_ordered("!=", flag, flag.type(0))

        def plain_loop(formula: str) -> None:
            with _each_row(builder, n, formula) as i:
                store(value(formula, row(i)), i)

        def patched_loop(formula: str, patch: Patch) -> None:
            missed = cgutils.alloca_once_value(builder, n.type(0))
            with _each_row(builder, n, formula) as i:
                values = row(i)
                store(value(formula, values), i)
                miss = builder.zext(misses(patch, values), n.type)
                builder.store(builder.add(builder.load(missed), miss), missed)
            any_missed = cgutils.is_not_null(builder, builder.load(missed))
            with builder.if_then(any_missed), cgutils.for_range(builder, n) as loop:
                values = row(loop.index)
                with builder.if_then(misses(patch, values)):
                    store(value(patch.value, values), loop.index)

        end = builder.append_basic_block()
        switch = builder.switch(code, end)
        for (formula, patch, then), sharing in codes.items():
            builder.position_at_end(builder.append_basic_block())
            for number in sharing:
                switch.add_case(code.type(number), builder.block)
            if patch:
                patched_loop(formula, patch)
            else:
                plain_loop(formula)
            if then:
                plain_loop(then)
            builder.branch(end)
        builder.position_at_end(end)

    def run(_: Any, code: Any, v: Any, offsets: Any, n: Any) -> Any:
        return types.none(types.int64, v, types.UniTuple(types.uint64, len(words)), n), generate

    function: Callable[..., None] = intrinsic(run)
    return function


# An operation, by its code. The offsets are those of three operands and the result.
execute = _loops(
    "xyzr", {CODES[name]: Case(op.kernel, op.patch, op.then) for name, op in OPERATIONS.items()}
)

# Add to an operand's adjoint, t, its share of the result's, g. The code is three times the
# operation's, plus the operand's position.
pass_back = _loops(
    "xyzrpgt",
    {
        3 * CODES[name] + position: Case(f"t + ({slope})")
        for name, op in OPERATIONS.items()
        for position, slope in enumerate(op.slopes)
    },
)
