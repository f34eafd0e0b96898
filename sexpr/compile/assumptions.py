"""What compiled code takes the top-level names to mean, and where that could change as it runs.

A call of a built-in that nothing assigns is inlined, on the assumption that this will last. When it
doesn't, the module is marked `STALE`. Code looks at the mark on entry, to go over to a fresh
compilation, and wherever it has called out since, as only other code can have redefined a name.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from sexpr.syntax import core
from sexpr.syntax.core import Constant, Core, GlobalAssign, GlobalReference
from sexpr.syntax.registry import builtin_of
from sexpr.values.data import Value
from sexpr.values.environment import Global

Mention: TypeAlias = GlobalReference | GlobalAssign


def known_leaf(operator: Core) -> Value:
    """The built-in that `operator` is taken to give, if it is one that calls nothing; or None."""
    value = None
    if isinstance(operator, Constant):
        value = operator.value
    elif isinstance(operator, GlobalReference):
        variable = operator.variable
        if variable.pristine or variable.constant:
            value = getattr(variable, "value", None)
    info = builtin_of(value)
    return value if info and info.leaf else None


def calls_out(nodes: list[Core]) -> bool:
    """Whether running these could run any other code."""
    stack = list(nodes)
    while stack:
        node = stack.pop()
        if isinstance(node, core.Call) and known_leaf(node.operator) is None:
            return True
        if not isinstance(node, core.Lambda):
            stack += core.children(node)
    return False


def takes_depth(procedure: core.Lambda) -> bool:
    """Whether a call of it counts against a sandbox's depth. One that can go no deeper needn't."""
    return procedure.label is not None or calls_out([procedure.body])


def calls_out_between_turns(body: Core) -> bool:
    """The same for a loop, leaving out the expressions that it ends with."""
    stack = [body]
    while stack:
        before: list[Core] = []
        match stack.pop():
            case core.If(test, consequent, alternative):
                before = [test]
                stack += (consequent, alternative)
            case core.Begin([*before, last]):
                stack.append(last)
            case core.Let(values=before, body=last) | core.Loop(values=before, body=last):
                stack.append(last)
            case core.Fix(body=last) | core.Declare(body=last):
                stack.append(last)
            case core.Jump(values=before):
                pass
        if calls_out(before):
            return True
    return False


def follow(mention: Mention) -> Global:
    """Point `mention` at its name's present variable, which an import or a `define` can change."""
    if mention.link is not None:
        binding = mention.link.environment.find(mention.link.symbol)
        if isinstance(binding, Global) and binding is not mention.variable:
            if isinstance(mention, GlobalReference):
                mention.variable = binding
            elif not binding.constant:
                mention.variable = binding
                binding.expect_assignment()
    return mention.variable


def reconsider(namespace: dict[str, Any]) -> None:
    """Bring a generated module up to date with its names, running frames included."""
    for name, mention in namespace["MENTIONS"]:
        namespace[name] = follow(mention)
    if any(known_leaf(operator) is not leaf for operator, leaf in namespace["ASSUMED"]):
        namespace["STALE"] = True
