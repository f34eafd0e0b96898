"""The few functions that can't be written in Scheme: the way in, the way to Python, and `apply`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sexpr.native import words
from sexpr.native.builder import (
    HEADER,
    LIKELY,
    NOTHING,
    REGISTER,
    SLOT,
    UNLIKELY,
    UNWINDING,
    Block,
    Operand,
    constant,
    root_address,
)
from sexpr.native.calls import GIVEN, RARELY, SIGNATURE, Caller, Unit, passed, shape
from sexpr.native.intrinsics import INTRINSICS
from sexpr.native.registers import FIRST_LASTING, Register
from sexpr.native.words import Kind
from sexpr.syntax import core
from sexpr.values.data import NIL

ENTRY, ROOTS = "enter_machine", "roots"
PYTHON_FUNCTIONS = ("PyEval_SaveThread", "PyEval_RestoreThread", "PyObject_CallNoArgs", "Py_DecRef")
# Outside a sandbox. The evaluator allows more, at up to 7 of Python's frames for each of these.
DEEPEST_CALL = 120_000
NANOSECONDS_BETWEEN_POLLS = 20_000_000

_USUAL = 'nounwind "no-jump-tables"="true"'
_AT = {register.name: root_address(register) for register in Register}


def fixed_part(driver: str) -> str:
    """Scheme runs on a stack of its own, without Python's lock, and goes back to Python's to call it."""
    return f"""
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyObject_CallNoArgs(ptr)
declare void @Py_DecRef(ptr)
declare i32 @timespec_get(ptr, i32) nounwind memory(argmem: write)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)

define internal i1 @on_stack(ptr %function, ptr %stack, ptr %kept) noinline optnone nounwind "frame-pointer"="all" {{
  %own = call ptr @llvm.stacksave.p0()
  store ptr %own, ptr %kept
  call void @llvm.stackrestore.p0(ptr %stack)
  %result = call i1 %function()
  call void @llvm.stackrestore.p0(ptr %own)
  ret i1 %result
}}

define internal i1 @drive() noinline nounwind {{
  %result = call i64 {driver}({passed(str(DEEPEST_CALL), "0")})
  ret i1 true
}}

define void @{ENTRY}() nounwind {{
  %thread = call ptr @PyEval_SaveThread()
  store ptr %thread, ptr {_AT["PYTHON_THREAD"]}
  %stack = load ptr, ptr {_AT["STACK"]}
  %done = call i1 @on_stack(ptr @drive, ptr %stack, ptr {_AT["PYTHON_STACK"]})
  call void @PyEval_RestoreThread(ptr %thread)
  ret void
}}

define internal i1 @python() noinline nounwind {{
  %thread = load ptr, ptr {_AT["PYTHON_THREAD"]}
  call void @PyEval_RestoreThread(ptr %thread)
  %function = load ptr, ptr {_AT["PYTHON"]}
  %result = call ptr @PyObject_CallNoArgs(ptr %function)
  call void @Py_DecRef(ptr %result)
  %again = call ptr @PyEval_SaveThread()
  %answered = icmp ne ptr %result, null
  ret i1 %answered
}}

define internal i1 @ask_python() noinline nounwind {{
  %unused = alloca ptr
  %own = load ptr, ptr {_AT["PYTHON_STACK"]}
  %below = getelementptr i8, ptr %own, i64 -256
  %answered = call i1 @on_stack(ptr @python, ptr %below, ptr %unused)
  ret i1 %answered
}}

define internal i1 @poll_due() nounwind {{
  %time = alloca [2 x i64]
  %base = call i32 @timespec_get(ptr %time, i32 1)
  %seconds = load i64, ptr %time
  %second = getelementptr i64, ptr %time, i64 1
  %nanoseconds = load i64, ptr %second
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %nanoseconds
  %last = load i64, ptr {_AT["LAST_POLL"]}
  %passed = sub i64 %now, %last
  %due = icmp ugt i64 %passed, {NANOSECONDS_BETWEEN_POLLS}
  %latest = select i1 %due, i64 %now, i64 %last
  store i64 %latest, ptr {_AT["LAST_POLL"]}
  ret i1 %due
}}

define internal i64 @lasting_roots() alwaysinline nounwind {{
  %address = shl i64 ptrtoint (ptr {root_address(FIRST_LASTING)} to i64), 1
  ret i64 %address
}}

define internal i64 @box(double %x) alwaysinline nounwind {{
  %bits = bitcast double %x to i64
  %moved = add i64 %bits, {words.FLONUM_OFFSET}
  %word = call i64 @llvm.fshl.i64(i64 %moved, i64 %moved, i64 4)
  %tag = and i64 %word, 3
  %fits = icmp eq i64 %tag, {words.FLONUM}
  br i1 %fits, label %flonum, label %other{LIKELY}
flonum:
  ret i64 %word
other:
  %object = call preserve_mostcc i64 @box_in_heap(i64 %bits)
  ret i64 %object
}}

; This can't fail, so at the heap's end it uses one block again. The driver sees the top past the limit.
define internal preserve_mostcc i64 @box_in_heap(i64 %bits) noinline cold nounwind {{
  %top = load i64, ptr {_AT["TOP"]}{REGISTER}
  %limit = load i64, ptr {_AT["LIMIT"]}{REGISTER}
  %full = icmp ugt i64 %top, %limit
  %past = add i64 %top, 32
  %end = select i1 %full, i64 %top, i64 %past
  store i64 %end, ptr {_AT["TOP"]}{REGISTER}
  %block = inttoptr i64 %top to ptr
  store i64 {words.header(Kind.REAL, 2)}, ptr %block
  %upper = lshr i64 %bits, 32
  %high = shl i64 %upper, 1
  %first = getelementptr i64, ptr %block, i64 1
  store i64 %high, ptr %first
  %lower = and i64 %bits, 4294967295
  %low = shl i64 %lower, 1
  %second = getelementptr i64, ptr %block, i64 2
  store i64 %low, ptr %second
  %word = or i64 %top, {words.OBJECT}
  ret i64 %word
}}

define internal double @unbox(i64 %word) nounwind {{
  %tag = and i64 %word, 3
  %small = icmp eq i64 %tag, {words.FLONUM}
  br i1 %small, label %flonum, label %other
flonum:
  %moved = call i64 @llvm.fshr.i64(i64 %word, i64 %word, i64 4)
  %bits = sub i64 %moved, {words.FLONUM_OFFSET}
  %x = bitcast i64 %bits to double
  ret double %x
other:
  %object = inttoptr i64 %word to ptr
  %first = getelementptr i8, ptr %object, i64 {8 - words.OBJECT}
  %second = getelementptr i64, ptr %first, i64 1
  %high = load i64, ptr %first{SLOT}
  %low = load i64, ptr %second{SLOT}
  %upper = shl i64 %high, 31
  %lower = lshr i64 %low, 1
  %joined = or i64 %upper, %lower
  %y = bitcast i64 %joined to double
  ret double %y
}}
"""


def stack_check(overflow: str) -> str:
    """To open a function that may recurse. Depth alone says nothing of the size of frames."""
    return f"""%stack = call ptr @llvm.stacksave.p0()
%floor = load ptr, ptr {_AT["STACK_LIMIT"]}{REGISTER}
%spent = icmp ult ptr %stack, %floor
br i1 %spent, label %overflow, label %within{UNLIKELY}
overflow:
%left = call i64 {overflow}({passed(*GIVEN)})
ret i64 {UNWINDING.text}
within:"""


def poll_check(poll: str) -> str:
    """To open a function that may be part of a loop made of calls."""
    return f"""%steps = load i64, ptr {_AT["STEPS"]}{REGISTER}
%mark = load i64, ptr {_AT["MARK"]}{REGISTER}
%due = icmp slt i64 %steps, %mark
br i1 %due, label %poll, label %polled{UNLIKELY}
poll:
%answer = call {RARELY} i64 {poll}({passed(*GIVEN)}){REGISTER}
%stopped = icmp eq i64 %answer, {UNWINDING.text}
br i1 %stopped, label %stop, label %polled
stop:
ret i64 {UNWINDING.text}
polled:"""


class Body(NamedTuple):
    """A finished function."""

    cells: str
    blocks: str
    size: int
    widest: int
    is_rare: bool
    callees: Counter[core.Lambda | None]
    awaited: set[core.Lambda | None]


def body_of(caller: Caller) -> Body:
    cells, calls = "\n".join(caller.cells), (caller.callees, caller.awaited)
    return Body(cells, caller.text(), caller.count, caller.widest, caller.is_rare, *calls)


def definition(name: str, body: Body, attributes: str, checks: Sequence[str] = ()) -> str:
    convention = RARELY if body.is_rare else ""
    head = f"define internal {convention} i64 {name}({SIGNATURE}) {_USUAL} {attributes} {{"
    return "\n".join([head, "entry:", body.cells, *checks, "br label %start", body.blocks, "}"])


def dispatcher(unit: Unit, count: int, codes: Sequence[core.Lambda]) -> Body:
    """Calls a closure with `count` arguments. Whatever doesn't take just those is given them as a list.

    It finds the code by comparisons. A processor learns their pattern, where it often fails to foresee an
    indirect jump: in a virtual machine, one whose target varies was measured at 7 ns.
    """
    body = Caller(unit)
    arguments, other = body.arguments(count), body.new_block()
    body.leave_if(body.let(f"icmp ne i64 {body.let('and i64 %self, 15')}, {words.OBJECT}"), other)
    _call_any(body, [code for code in codes if shape(code) == 2 * count], arguments, other)
    body.block = other
    body.invoke(f"@spread{count}", "%self", arguments, GIVEN, True)
    return body_of(body)


def _call_any(
    body: Caller, codes: list[core.Lambda], arguments: list[Operand], other: Block
) -> None:
    """Call `%self`, an object, if it is a closure of one of these."""
    header = body.let(f"load i32, ptr {body.address('%self', -words.OBJECT)}{HEADER}")
    blocks = [body.new_block() for _ in codes]
    cases = [
        f"i32 {words.header(Kind.CLOSURE, 0, body.unit.code(code))}, label %{block.name}"
        for code, block in zip(codes, blocks, strict=True)
    ]
    body.end(f"switch i32 {header}, label %{other.name} [{' '.join(cases)}]", other, *blocks)
    for code, block in zip(codes, blocks, strict=True):
        body.block = block
        body.invoke(body.unit.name(code), "%self", arguments, GIVEN, True, attributes="noinline")


def spreader(unit: Unit, count: int) -> Body:
    body = Caller(unit)
    body.apply(Operand("%self"), body.list_of(body.arguments(count)), GIVEN, True)
    return body_of(body)


def applier(unit: Unit, codes: Sequence[core.Lambda]) -> Body:
    """Calls its own closure with the items of a list, by a case for each shape that a closure can have."""
    body = Caller(unit)
    closure, arguments, wrong = Operand("%self"), Operand("%p0"), body.new_block()

    def use(name: str, *operands: Operand) -> Operand:
        return INTRINSICS[name].write(body, operands)

    def need(test: Operand) -> None:
        following = body.new_block()
        body.branch(test.text, following, wrong)
        body.block = following

    need(use("%object?", closure))
    need(use("%same?", use("%kind", closure), constant(int(Kind.CLOSURE))))
    own = use("%slot", closure, constant(0))
    for taken in sorted({shape(code) for code in codes}):
        this, other = body.new_block(), body.new_block()
        body.branch(use("%same?", own, constant(taken)).text, this, other)
        body.block, rest, items = this, arguments, []
        count, variadic = divmod(taken, 2)
        for _ in range(count - variadic):
            need(use("%pair?", rest))
            items.append(use("%car", rest))
            rest = use("%cdr", rest)
        if variadic:
            items.append(rest)
        else:
            need(use("%same?", rest, constant(NIL)))
        _call_any(body, [code for code in codes if shape(code) == taken], items, wrong)
        body.block = other
    body.jump(wrong)
    body.block = wrong
    body.direct(unit.library.helper("%miscall"), NOTHING, [closure, arguments], GIVEN, False)
    return body_of(body)
