"""Generated source to procedures. A `Template` is the compiled form of one `lambda`."""

from __future__ import annotations

import math
from typing import Any

from sexpr.compile.assumptions import reconsider
from sexpr.compile.closures import convert
from sexpr.compile.codegen import generate, generate_entry
from sexpr.compile.emitter import Module
from sexpr.runtime.calls import settle, settle_metered, twin
from sexpr.runtime.sandbox import Sandbox, enter
from sexpr.syntax.core import Lambda, Variable
from sexpr.values import data
from sexpr.values.data import Box, Value


def box(value: Value) -> Box:
    location = Box()
    location.value = value
    return location


def capture(procedure: Value, name: str, value: Value) -> None:
    """Fill in a captured variable that did not exist when `procedure` was made."""
    names = procedure.__code__.co_freevars
    if name in names:
        procedure.__closure__[names.index(name)].cell_contents = value


# All that generated code can see, besides its own constants.
_VISIBLE: dict[str, Any] = {
    **{f.__name__: f for f in (abs, float, int, isinstance, len, tuple, type, OverflowError)},
    **{f.__name__: f for f in (box, capture, enter, settle, settle_metered, twin, math.sqrt)},
    **{name: getattr(data, name) for name in ("TRUE", "FALSE", "NIL", "make_list")},
    **{name: getattr(data, name) for name in ("Box", "Pair", "Record", "Symbol", "Vector")},
}


def load(source: str, namespace: dict[str, Any]) -> Any:
    """Run a generated module in `namespace`, and give its `make`."""
    namespace["__builtins__"] = _VISIBLE
    exec(compile(source, "<scheme>", "exec"), namespace)
    return namespace.pop("make")


class Template:
    __slots__ = (
        "__weakref__",
        "make",
        "make_twin",
        "module",
        "namespaces",
        "node",
        "sandbox",
        "title",
    )

    def __init__(self, node: Lambda, sandbox: Sandbox | None) -> None:
        self.node = node
        self.title = node.name
        self.sandbox = sandbox
        self.namespaces: list[dict[str, Any]] = []  # of each compilation that could be running
        self.module = generate_entry(node) if sandbox else generate(node, False, self._inner)
        self.make = self._load(self.module)
        self.make_twin: Any = None

    def _inner(self, node: Lambda) -> Template:
        if node.template is None:
            node.template = Template(node, self.sandbox)
        template: Template = node.template
        return template

    def _load(self, module: Module) -> Any:
        module.namespace.update(TEMPLATE=self, SANDBOX=self.sandbox)
        self.watch(module.namespace)
        return load(module.source, module.namespace)

    def watch(self, namespace: dict[str, Any]) -> None:
        self.namespaces.append(namespace)
        mentions = [mention for _, mention in namespace["MENTIONS"]]
        homes = {mention.link.environment for mention in mentions if mention.link}
        homes.update(mention.variable.home for mention in mentions if mention.variable.pristine)
        for environment in homes:
            environment.add_watcher(self)

    def reconsider(self) -> None:
        for namespace in self.namespaces:
            reconsider(namespace)

    def renewed(self, stale: Value, *captured: Value) -> Value:
        """A procedure to run in place of one that inlined a built-in, since redefined."""
        if self.module.namespace["STALE"]:
            self.module = generate(self.node, False, self._inner)
            self.make = self._load(self.module)
        procedure = self.make(*captured)
        capture(procedure, "itself", stale)
        return procedure

    def captured(self, procedure: Value) -> dict[Variable, Value]:
        """What `procedure` holds for each of its free variables: a value, or a `Box`."""
        cells = dict(zip(procedure.__code__.co_freevars, procedure.__closure__ or (), strict=True))
        return {
            variable: cells[f"c{index}"].cell_contents if f"c{index}" in cells else None
            for index, variable in enumerate(self.node.free)
        }

    def twin_of(self, procedure: Value) -> Any:
        if self.make_twin is None or self.make_twin.__globals__["STALE"]:
            self.make_twin = self._load(generate(self.node, True, self._inner))
        return self.make_twin(procedure, *self.captured(procedure).values())

    def renewed_twin(self, procedure: Value) -> Value:
        procedure.metered = self.twin_of(procedure)
        return procedure


def compile_procedure(node: Lambda, sandbox: Sandbox | None = None) -> Value:
    """The procedure for a `lambda` with no free variables."""
    return Template(convert(node), sandbox).make()


def template_of(procedure: Value) -> Template | None:
    """None unless `procedure` was compiled from Scheme."""
    template: Template | None = getattr(procedure, "__globals__", {}).get("TEMPLATE")
    return template
