"""The lines of one generated module, the names in them, and the `Site` of each.

Each operation gets a line of its own, over plain names, so a traceback's line number leads to the
place in the Scheme source and the frame's locals to the offending values. Every name is generated,
and every datum but a small number is passed by reference: no user text enters the source.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from sexpr.compile.assumptions import (
    Mention,
    follow,
    known_leaf,
)
from sexpr.compile.inlining import Inline
from sexpr.runtime.calls import twin
from sexpr.runtime.costs import SMALL
from sexpr.syntax import core
from sexpr.syntax.core import Core, Lambda, Variable
from sexpr.values.data import Value
from sexpr.values.places import Place


class Site(NamedTuple):
    """What a line of generated code does, for error messages."""

    place: Place | None
    owner: str  # the procedure that it is in
    operator: str = ""  # Python expressions, to be read in the failed frame
    operands: tuple[str, ...] = ()
    inlined: bool = False
    variable: str = ""  # the local that it reads


class Module(NamedTuple):
    """Defines `make`, which takes the values of the free variables and gives the procedure."""

    source: str
    namespace: dict[str, Any]


class Target(NamedTuple):
    """Where a result goes: to the caller, nowhere, or into `name` as a value or a Python bool."""

    kind: str
    name: str = ""


RETURN, EFFECT = Target("return"), Target("effect")


def new_namespace() -> dict[str, Any]:
    """`MENTIONS` has each use of a top-level name, and `ASSUMED` each operator taken as built in."""
    return {"SITES": {}, "MENTIONS": [], "ASSUMED": [], "STALE": False}


class Emitter:
    """Writes the module for `node`. What to write for each form is up to `codegen`."""

    def __init__(self, node: Lambda, metered: bool) -> None:
        self.node = node
        self.metered = metered
        self.lines: list[str] = []
        self.indent = 0
        self.namespace = new_namespace()
        self.sites: dict[int, Site] = self.namespace["SITES"]
        self.locations: dict[object, str] = {}
        self.exposed = False  # other code may have run since `STALE` was last seen to be false
        self.entry = 0
        self.constants: dict[int, str] = {}
        self.names = {variable: f"c{index}" for index, variable in enumerate(node.free)}
        self.names[node.itself] = "itself"
        self.temporaries = 0

    def mark_entry(self) -> None:
        """Keep a line for going over to a fresh compilation, while only the parameters are live."""
        self.entry = len(self.lines)
        self.line("")

    def renewal(self, free: list[str]) -> str:
        if self.metered:
            return "TEMPLATE.renewed_twin(itself)"
        # A procedure that mentions itself is in a cycle, and waits for the garbage collector.
        recursive = any("itself" in line for line in self.lines[self.entry :])
        return f"TEMPLATE.renewed({', '.join(['itself' if recursive else 'None', *free])})"

    def line(self, text: str, site: Site | None = None) -> None:
        self.lines.append(" " * self.indent + text)
        if site is not None:
            self.sites[len(self.lines)] = site

    def open(self, text: str, site: Site | None = None) -> None:
        self.line(text, site)
        self.indent += 1

    def name(self, variable: Variable) -> str:
        if variable not in self.names:
            self.names[variable] = f"v{len(self.names)}"
        return self.names[variable]

    def constant(self, value: object) -> str:
        name = self.constants.get(id(value))
        if name is None:
            name = self.constants[id(value)] = f"k{len(self.constants)}"
            self.namespace[name] = value
        return name

    def location(self, node: Mention) -> str:
        """The expression for a top-level variable's value."""
        variable = follow(node)
        key = (variable, node.link.environment, node.link.symbol) if node.link else variable
        name = self.locations.get(key)
        if name is None:
            name = self.locations[key] = f"g{len(self.locations)}"
            self.namespace[name] = variable
        self.namespace["MENTIONS"].append((name, node))
        return f"{name}.value"

    def leaf(self, operator: Core) -> Value:
        if isinstance(operator, core.GlobalReference):
            follow(operator)
        return known_leaf(operator)

    def assume(self, operator: Core) -> str:
        """Take `operator` for its built-in. If that must be checked here, give its location."""
        if not isinstance(operator, core.GlobalReference):
            return ""
        location = self.location(operator)
        self.namespace["ASSUMED"].append((operator, known_leaf(operator)))
        return location if self.exposed and operator.variable.pristine else ""

    def temporary(self) -> str:
        self.temporaries += 1
        return f"t{self.temporaries}"

    def site(self, place: Place | None, **details: Any) -> Site:
        return Site(place, self.node.name, **details)

    def begin_pass(self, variables: list[Variable], body: Core) -> None:
        if self.metered:
            self.line(f"meter.steps -= {core.weight(body)}")
            self.line("if meter.steps < 0: meter.stop()")
        self.box(variables)

    def box(self, variables: list[Variable]) -> None:
        for variable in variables:
            if variable.boxed:
                self.line(f"{self.name(variable)} = box({self.name(variable)})")

    def deliver(self, value: str, target: Target, site: Site | None = None) -> None:
        match target.kind:
            case "return":
                self.line(f"return {value}", site)
            case "value":
                self.line(f"{target.name} = {value}", site)
            case "test":
                self.line(f"{target.name} = {value}", site)
                self.line(f"{target.name} = {target.name} is not FALSE")
            case _:
                self.line(value if site else "pass", site)

    def pending(self, site: Site) -> str:
        return f"({', '.join([site.operator, self.constant(site), *site.operands])})"

    def settled(self, pending: str) -> str:
        return f"settle_metered(meter, {pending})" if self.metered else f"settle({pending})"

    def direct(self, site: Site) -> str:
        if self.metered:
            return f"twin({site.operator})({', '.join(['meter', *site.operands])})"
        return f"{site.operator}({', '.join(site.operands)})"

    def inlined(
        self, node: core.Call, procedure: Value, inline: Inline, operands: list[str]
    ) -> tuple[str, Site]:
        """One Python expression, or for an effect a statement, that includes the slow way."""
        operator = self.constant(procedure)
        slow = f"{operator}({', '.join(operands)})"
        guards = [inline.guard.format(*operands)] if inline.guard else []
        if self.metered and inline.numeric:
            slow = f"{self.constant(twin(procedure))}(meter, {', '.join(operands)})"
            guards += [
                f"(type({x}) is float or type({x}) is int and {-SMALL} < {x} < {SMALL})"
                for x in operands
            ]
        site = Site(node.place, self.node.name, operator, tuple(operands), inlined=True)
        code, guard = inline.code.format(*operands), " and ".join(guards)
        if inline.kind == "effect":
            self.line(f"if {guard}: {code}", site)
            return f"else: {slow}", site
        if guard:
            otherwise = f"{slow} is TRUE" if inline.kind == "test" else slow
            code = f"({code}) if {guard} else {otherwise}"
        return code, site
