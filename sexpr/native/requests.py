"""What machine code asks of Python: to run a built-in on copies of its arguments.

A twin need only deal with the usual arguments. For any others it asks the built-in itself, which
gives the result, or raises the very error that the evaluator would have.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sexpr.builtins.tables import CustomTable
from sexpr.compile.compiler import template_of
from sexpr.native import words
from sexpr.native.decoder import Decoder
from sexpr.native.encoder import Encoder, is_huge
from sexpr.native.heap import Full, Heap, Known
from sexpr.native.objects import Foreign
from sexpr.native.refusal import Unsupported
from sexpr.native.registers import Register
from sexpr.runtime.calls import settle, settle_metered
from sexpr.runtime.diagnosis import diagnose
from sexpr.syntax.registry import BUILTINS, builtin_of
from sexpr.values.budget import Budget, Meter
from sexpr.values.data import TRUE, Symbol, Value, Values, unfold
from sexpr.values.errors import Exhausted

MOST_RESULTS = 300  # in one evaluation; by then the evaluator would have been quicker
_HANDLING = ("%guard", "with-exception-handler")


class Reply(NamedTuple):
    kind: str  # "value", "raise", "spent", or the reason for handing over
    value: Value = None


class Requests:
    def __init__(self, heap: Heap, lasting: Known, origin: Callable[[int], Value]) -> None:
        self.heap = heap
        self.roots = heap.roots
        self.lasting = lasting
        self.origin = origin
        self.position, self.results = -1, 0  # an evaluation, and the results that it was given
        self.answered, self.site = 0, 0  # in all; and the latest one's site and built-in
        self.latest: Symbol | None = None
        module = heap.module
        # With no handler to look at it, an error can stay in Python, and serve whenever it recurs.
        self.handled = any(module.reaches(module.library.twin(name)) for name in _HANDLING)
        self.errors: dict[tuple[int, ...], int] = {}

    def answer(self, request: str) -> None:
        """`request` is "call", to be charged for; "fall-back", which has been; "miscall"; or "keep"."""
        roots, call = self.roots, self._call()
        if call in self.errors:
            roots[Register.REPLY] = self.errors[call]
            roots[Register.REQUEST] = self.heap.atom(Symbol("raise"))
            return
        copies = Known()
        try:
            reply = self._reply(request, Decoder(self.heap, copies, self.lasting, self.origin))
        except Unsupported:
            reply = Reply("operand")
        if reply.kind == "raise" and not self.handled:
            reply = Reply("raise", Foreign(reply.value))
            if request == "fall-back" and call:
                self.errors[call] = self.heap.atom(reply.value.value)
        encoder = Encoder(self.heap, copies, self.lasting)
        try:
            roots[Register.REPLY] = encoder.encode(reply.value)
        except Full:
            reply = Reply("memory")
        roots[Register.REQUEST] = self.heap.atom(Symbol(reply.kind))

    def _reply(self, request: str, decoder: Decoder) -> Reply:
        subject = decoder.decode(self.roots[Register.SUBJECT])
        arguments = unfold(decoder.decode(self.roots[Register.ARGUMENTS]))[0]
        if request == "keep":
            return Reply("value", Foreign(subject))
        if request == "miscall":
            if info := builtin_of(subject):
                request, subject = "call", Symbol(info.name)
            elif callable(subject) and not template_of(subject):
                return Reply("error")
            else:
                return self._run(subject, arguments, None)
        if any(map(is_huge, arguments)) or (decoder.saw_huge and request == "call"):
            return Reply("huge")
        if any(type(argument) is CustomTable for argument in arguments):
            return Reply("table")
        charged = request == "call" and decoder.decode(self.roots[Register.INSIDE]) is TRUE
        return self._built_in(subject.name, arguments, charged)

    def _call(self) -> tuple[int, ...]:
        """The words of the built-in's name and arguments; none, if any is in the heap."""
        call, rest = [self.roots[Register.SUBJECT]], self.roots[Register.ARGUMENTS]
        while rest & words.TAG_MASK == words.PAIR:
            argument, rest = self.heap.slots(rest)
            call.append(argument)
        in_heap = any(word & 3 == 1 and word & words.TAG_MASK != words.IMMEDIATE for word in call)
        return () if in_heap else (self.roots[Register.REQUEST], *call)

    def _built_in(self, name: str, arguments: list[Value], charged: bool) -> Reply:
        roots, meter = self.roots, None
        if charged:
            meter = Meter(Budget(roots[Register.STEPS] >> 1, 0, roots[Register.CELLS] >> 1), ())
        reply = self._run(BUILTINS[name], arguments, meter)
        if meter is not None:
            roots[Register.STEPS] = max(meter.steps, -1) << 1
            roots[Register.CELLS] = max(meter.cells, -1) << 1
        if reply.kind != "value":
            return reply
        if self.position != roots[Register.POSITION]:
            self.position, self.results = roots[Register.POSITION], 0
        self.results, self.answered = self.results + 1, self.answered + 1
        self.latest, self.site = Symbol(name), roots[Register.SITE] >> 1
        if any(map(is_huge, reply.value.results if type(reply.value) is Values else [reply.value])):
            return Reply("huge")
        if type(reply.value) is CustomTable:
            return Reply("table")
        if name.endswith("!"):  # it changed a copy
            return Reply("uncompiled")
        return reply if self.results <= MOST_RESULTS else Reply("often")

    def _run(self, procedure: Value, arguments: list[Value], meter: Meter | None) -> Reply:
        call = (procedure, None, *arguments)
        try:
            return Reply("value", settle(call) if meter is None else settle_metered(meter, call))
        except Exhausted:
            return Reply("spent")
        except (RecursionError, MemoryError):
            return Reply("memory")
        except Exception as caught:
            return Reply("raise", diagnose(caught).payload)
