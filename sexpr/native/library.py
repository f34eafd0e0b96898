"""The twins: Scheme that runs only as machine code, written over the intrinsics.

A definition with a built-in's name is that built-in's twin. One named `+/2` serves for calls with two
arguments. Where the built-in has optional parameters, its twin is given Python's defaults for them.
Every other definition is a helper, and starts with %. A body may open with a declaration:

    (%inline)   it is written out at each call, so its tests of known operands are decided at once
    (%rare)     it is kept out of the way, and neither calls a closure nor touches a user's variable
    (%budget)   the same, and it touches only registers
    (%fatal)    it is kept out of the way, and never returns

Twins are not metered. Each charges just what its built-in does, by calling `%charge` and the like.
"""

from __future__ import annotations

import functools
from enum import Enum
from importlib.resources import files
from importlib.resources.abc import Traversable

from sexpr.builtins.random import DEFAULT
from sexpr.builtins.standard import definitions
from sexpr.compile.closures import convert
from sexpr.compile.walker import LARGEST_TREE
from sexpr.native import words
from sexpr.native.intrinsics import INTRINSICS
from sexpr.native.registers import Register
from sexpr.syntax import core
from sexpr.syntax.expander import Expander
from sexpr.syntax.reader import read
from sexpr.syntax.registry import BUILTINS, SYSTEM
from sexpr.values.context import Context
from sexpr.values.data import Opaque, Pair, Symbol, Value, cons
from sexpr.values.environment import Environment, Global


class Special(Enum):
    """What `functions` does by itself, as it bears on calls or on the heap."""

    INLINE = "%inline"
    RARE = "%rare"
    BUDGET = "%budget"
    FATAL = "%fatal"
    CONS = "%cons"
    OBJECT = "%object"  # (%object kind slot ...)
    BLANK = "%blank"  # (%blank kind size), whose slots must all be set
    UNWIND = "%unwind"
    TRY = "%try"  # the value of an expression; or if that unwinds, `%unwinding`
    WITH_DEPTH = "%with-depth"  # (%with-depth depth expression)
    DEPTH = "%depth"  # what is left of it
    DESCEND = "%descend"  # (%descend expression), one level deeper, as a metered procedure goes
    CALL = "%call"  # of another twin's closure, which is told of the same sites
    APPLY = "%apply"  # to a fresh list. In a tail position, it forgets the site, as `apply` does


class Primitive(Opaque):
    """An intrinsic, as the value of its name."""

    def __init__(self, name: str) -> None:
        self.intrinsic = INTRINSICS[name]


class Library:
    def __init__(
        self, sources: list[Traversable], constants: dict[str, Value], parent: Library | None = None
    ) -> None:
        self.parent = parent
        self.environment: Environment = Environment(
            parent.environment if parent else SYSTEM, title="twins"
        )
        self._texts: dict[str, str] = {}
        self._twins: dict[str, core.Lambda] = {}
        for name, value in constants.items():
            self.environment.lend(Symbol(name), value)
        for source in sources:
            for name, text in definitions(source):
                if name in BUILTINS or name.rpartition("/")[0] in BUILTINS:
                    self._texts[name] = text
                else:
                    self.environment.pending[Symbol(name)] = functools.partial(self._define, text)

    def _define(self, text: str) -> None:
        node = _expanded(read(text), self.environment)
        if isinstance(node, core.GlobalAssign):
            value = node.value
            node.variable.value = value.value if isinstance(value, core.Constant) else value

    def names(self) -> list[str]:
        """Of the built-ins that have twins, each perhaps with a count of arguments."""
        return [*self._texts, *(self.parent.names() if self.parent else ())]

    def twin(self, name: str) -> core.Lambda | None:
        if name not in self._texts:
            return self.parent.twin(name) if self.parent else None
        if name not in self._twins:
            definition = read(self._texts[name]).cdr  # ((name parameter ...) body ...)
            head, body = definition.car, definition.cdr
            self._twins[name] = self._lambda(cons(Symbol("lambda"), cons(head.cdr, body)))
            self._twins[name].name = name
        return self._twins[name]

    def helper(self, name: str) -> core.Lambda:
        binding = self.environment.find(Symbol(name))
        assert isinstance(binding, Global) and isinstance(binding.value, core.Lambda)
        return binding.value

    def procedure(self, text: str, **bindings: Value) -> core.Lambda:
        """A `lambda` of our own making. A user's name or value comes in as a binding, never as text."""
        environment = Environment(self.environment, title="twins")
        for name, value in bindings.items():
            if isinstance(value, Global):
                environment.bind(Symbol(name), value)
            else:
                environment.lend(Symbol(name), value)
        return self._lambda(_read_once(text), environment)

    def _lambda(self, datum: Pair, environment: Environment | None = None) -> core.Lambda:
        node = _expanded(datum, environment or self.environment)
        assert isinstance(node, core.Lambda)
        return node


_read_once = functools.lru_cache(maxsize=500)(read)


def _expanded(datum: Value, environment: Environment) -> core.Core:
    with Context(environment, environment).entered():
        whole = convert(core.Lambda([], False, Expander().toplevel(datum, environment, None)))
    waiting = [whole.body]
    for node in waiting:
        if isinstance(node, core.Lambda):
            node.metered = False
        waiting += core.children(node)
    return whole.body


def declaration(node: core.Lambda) -> Special | None:
    match node.body:
        case core.Begin([core.Call(core.Constant(Special() as special), []), *_]):
            return special
    return None


def inner_lambda(node: core.Core) -> core.Lambda:
    """The code of the closure that a maker of closures gives."""
    waiting = core.children(node)[:]
    for part in waiting:
        if isinstance(part, core.Lambda):
            return part
        waiting += core.children(part)
    raise ValueError("it makes no closure")


REGISTERS: dict[Global, Register] = {}


@functools.cache
def standard() -> Library:
    constants = {
        **{name: Primitive(name) for name in INTRINSICS},
        **{special.value: special for special in Special},
        **{f"%{kind.name.lower()}-kind": int(kind) for kind in words.Kind},
        "%unset": words.UNSET,
        "%unwinding": words.UNWINDING,
        "%moved": words.MOVED,
        "%absent": None,
        "%object-tag": words.OBJECT,
        "%frozen-tag": words.FROZEN_PAIR,
        "%default-source": DEFAULT,
        "%largest-tree": LARGEST_TREE,
    }
    library = Library(list((files("sexpr") / "native" / "twins").iterdir()), constants)
    environment = library.environment
    for register in Register:
        variable = Global(Symbol("%" + register.name.lower().replace("_", "-")), environment)
        environment.bind(variable.symbol, variable)
        REGISTERS[variable] = register
    return library
