"""Running a procedure at positions 0, 1, 2... by the evaluator and as machine code, to compare them."""

import functools
import io
import tempfile
from pathlib import Path

import sexpr
from sexpr.compile.evaluator import procedure_for, run_source
from sexpr.native.library import Library, standard
from sexpr.native.machine import Machine
from sexpr.native.module import Module
from sexpr.runtime.calls import invoke
from sexpr.runtime.diagnosis import diagnose
from sexpr.syntax.registry import builtin
from sexpr.values.budget import Budget
from sexpr.values.context import current
from sexpr.values.data import FALSE, String, Symbol, cons, form
from sexpr.values.environment import Environment
from sexpr.values.errors import SchemeError, where
from sexpr.values.places import Source
from sexpr.values.printer import display, write

PROBES = Environment(title="probes")


@builtin("%budget-left", pure=False, environment=PROBES)
def budget_left():
    meter = current().meter
    return FALSE if meter is None else cons(meter.steps, meter.cells)


@builtin("%text-of", environment=PROBES)
def text_of(value, plainly=FALSE):
    """It has no twin, so machine code has Python run it on a copy."""
    return String(write(value) if plainly is FALSE else display(value))


@functools.cache
def library():
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "twins.scm")
        source.write_text("(define (%budget-left) (and %inside (%cons %steps %cells)))")
        return Library([source], {}, standard())


class Program:
    """`text` defines `(evaluate position)`. In it, `(metered thunk)` calls a thunk in a sandbox."""

    def __init__(self, text, native, budget=None):
        self.scheme = sexpr.Interpreter(output=io.StringIO(), seed=1)
        self.hand_overs, self.native = [], native
        self.scheme.do(lambda: self._load(text, budget or Budget(20_000, 60, 40_000)))

    def _load(self, text, budget):
        environment, sandbox = self.scheme.environment, Environment(budget=budget)
        run = run_source(Source("probe", "(lambda (thunk) (thunk))"), environment)
        sandbox.lend(Symbol("run"), run)
        thunk = Symbol("thunk")
        metered = procedure_for([thunk], form(Symbol("run"), thunk), sandbox, {})
        environment.define(Symbol("metered"), metered)
        environment.define(Symbol("budget-left"), budget_left)
        environment.define(Symbol("text-of"), text_of)
        run_source(Source("test.scm", text), environment)
        self.procedure = environment.find(Symbol("evaluate")).value
        if self.native:
            entry = "(lambda (input position) (evaluate (%fx+ (%slot input 0) position)))"
            entry = library().procedure(entry, evaluate=self.procedure)
            self.machine = Machine(Module(entry, library(), FALSE))

    def results(self, end, start=0):
        """Each as text, as it stands at the end of its batch."""
        return self.scheme.do(lambda: self._results(start, end))

    def _results(self, start, end):
        found = []
        while start + len(found) < end:
            position = start + len(found)
            if self.native:
                batch = self.machine.run([position], end - position, None)
                found += map(self.text, batch.results)
                if batch.stop:
                    raise batch.stop
                if batch.hand_over is None:
                    continue
                self.hand_overs.append((start + len(found), batch.hand_over))
            try:
                found.append(self.text(invoke(self.procedure, start + len(found))))
            except Exception as error:
                found.append(self.text(diagnose(error)))
        return found

    def text(self, value):
        if isinstance(value, SchemeError):
            return f"{value.kind}: {value}, at {where(value)}"
        return self.scheme.do(lambda: write(value))

    def shared(self, expression):
        """The value's text, with its sharing and its cycles."""
        return self.scheme.eval(
            f"(call-with-output-string (lambda (p) (write-shared {expression} p)))"
        )


def both(text, budget=None):
    return Program(text, False, budget), Program(text, True, budget)
