"""The built-in procedures in LLVM's assembly language, each to the bit as in Scheme, or stopping.

A value `%V` is a tag, an integer and a double. Bodies use a few shorthands: `INT`, `FLOAT`, `BOOL` and
`VALUE` return; `NEED` and `REFUSE` stop unless, or if, a condition holds; `GET` and `PUT` use
registers; and `CALL` calls an operation and passes its stop on.
"""

from __future__ import annotations

import itertools
import re
import struct

from gp.evaluation.simulation import layout
from sexpr.values.randomness import FIRST_MIX, GAMMA, SECOND_MIX

SOURCES: dict[str, str] = {}  # by LLVM name
OPERATIONS: dict[tuple[str, int], str] = {}  # Scheme's name and arity, to LLVM's name
LEAST = -(1 << 63)


def signed(word: int) -> int:
    return (word - LEAST) % (1 << 64) + LEAST


def literal(tag: int, integer: int = 0, real: float = 0.0) -> str:
    return f"{{ i64 {tag}, i64 {integer}, double 0x{struct.pack('>d', real).hex()} }}"


STOPPED, VOID = literal(layout.STOP), literal(layout.OTHER)  # the unspecified value is object 0


def expand(text: str, fresh: itertools.count[int]) -> str:
    """`text`, with its shorthands written out. The function must have a block called `stop`."""
    lines = []
    for line in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        word, _, rest = line.partition(" ")
        name, n = rest.partition(" ")[0], f"s{next(fresh)}"
        match word:
            case "INT" | "FLOAT":
                part = f"i64 {rest}, 1" if word == "INT" else f"double {rest}, 2"
                lines += [
                    f"%{n} = insertvalue %V {literal(int(word == 'FLOAT'))}, {part}",
                    f"ret %V %{n}",
                ]
            case "BOOL":
                truths = f"%V {literal(layout.TRUE)}, %V {literal(layout.FALSE)}"
                lines += [f"%{n} = select i1 {rest}, {truths}", f"ret %V %{n}"]
            case "VALUE":
                lines.append(f"ret %V {rest}")
            case "NEED":
                lines += [f"br i1 {rest}, label %{n}, label %stop, !prof !0", f"{n}:"]
            case "REFUSE":
                lines += [f"br i1 {rest}, label %stop, label %{n}, !prof !1", f"{n}:"]
            case "GET" | "PUT":
                register = getattr(layout, rest.partition(" ")[2])
                lines.append(f"%{n} = getelementptr i64, ptr %h, i64 {register}")
                lines.append(
                    f"{name} = load i64, ptr %{n}"
                    if word == "GET"
                    else f"store i64 {name}, ptr %{n}"
                )
            case "CALL":
                lines += [
                    f"{name} = call %V {rest.partition(' ')[2]}",
                    f"%{n}t = extractvalue %V {name}, 0",
                ]
                lines += [
                    f"%{n}c = icmp slt i64 %{n}t, 0",
                    f"br i1 %{n}c, label %stop, label %{n}, !prof !1",
                    f"{n}:",
                ]
            case _:
                lines.append(line)
    return "\n".join(lines)


def function(name: str, parameters: str, body: str, attributes: str = "alwaysinline") -> str:
    body = expand(f"{body}\nstop:\nVALUE {STOPPED}", itertools.count())
    return (
        f"define internal %V @{name}({parameters}) nounwind {attributes} {{\nentry:\n{body}\n}}\n"
    )


def _define(names: str, operands: str, body: str, attributes: str = "alwaysinline") -> None:
    """Operand `a` is also there as its tag `%at`, its integer `%ai` and its double `%af`."""
    symbol = (
        f"op{len(SOURCES)}"
        if not names.split()[0].isidentifier()
        else f"op.{names.split()[0]}{len(operands)}"
    )
    parts = [
        f"%{x}{part} = extractvalue %V %{x}, {k}" for x in operands for k, part in enumerate("tif")
    ]
    parameters = ", ".join(["ptr %h", *[f"%V %{x}" for x in operands]])
    SOURCES[symbol] = function(symbol, parameters, ";".join([*parts, body]), attributes)
    OPERATIONS.update({(name, len(operands)): symbol for name in names.split()})


def _is(operand: str, tag: int) -> str:
    return f"%{operand}.is = icmp eq i64 %{operand}t, {tag}; NEED %{operand}.is"


def _binary(names: str, integers: str, floats: str, mixed: str = "") -> None:
    """`floats` has `%x` and `%y`, converted if only one operand was inexact."""
    _define(names, "ab", f"""
        %both = and i64 %at, %bt; %tags = or i64 %at, %bt
        %number = icmp ule i64 %tags, 1; NEED %number
        %real = icmp eq i64 %both, 1; br i1 %real, label %reals, label %other
        other:; %whole = icmp eq i64 %tags, 0; br i1 %whole, label %integers, label %mixed
        mixed:; %a.exact = icmp eq i64 %at, 0; %k = select i1 %a.exact, i64 %ai, i64 %bi; {mixed}
        %kf = sitofp i64 %k to double; br label %converted
        converted:; %ax = select i1 %a.exact, double %kf, double %af
        %bx = select i1 %a.exact, double %bf, double %kf; br label %floats
        reals:; br label %floats
        floats:; %x = phi double [%af, %reals], [%ax, %converted]
        %y = phi double [%bf, %reals], [%bx, %converted]; {floats}
        integers:; {integers}""")  # fmt: skip


def _unary(names: str, integers: str | None, floats: str) -> None:
    """With no `integers`, one is converted and goes through `floats`, which has `%x`."""
    _define(names, "a", f"""
        %number = icmp ule i64 %at, 1; NEED %number; %whole = icmp eq i64 %at, 0
        %kf = sitofp i64 %ai to double; %x = select i1 %whole, double %kf, double %af
        {"" if integers is None else f"br i1 %whole, label %integers, label %floats; integers:; {integers}; floats:"}
        {floats}""")  # fmt: skip


def _checked(instruction: str, a: str, b: str, result: str = "%n") -> str:
    return f"""{result}.pair = call {{i64, i1}} @llvm.s{instruction}.with.overflow.i64(i64 {a}, i64 {b})
        {result}.over = extractvalue {{i64, i1}} {result}.pair, 1; REFUSE {result}.over
        {result} = extractvalue {{i64, i1}} {result}.pair, 0"""


for _sign, _name in (("+", "add"), ("-", "sub"), ("*", "mul")):
    _binary(
        _sign, f"{_checked(_name, '%ai', '%bi')}; INT %n", f"%r = f{_name} double %x, %y; FLOAT %r"
    )

_DIVISIBLE = (
    f"%zero = icmp eq i64 %bi, 0; REFUSE %zero; %least = icmp eq i64 %ai, {LEAST}; REFUSE %least"
)
_DIVIDED = f"{_DIVISIBLE}; %q = sdiv i64 %ai, %bi; %m = srem i64 %ai, %bi"
_EXACTLY = f"{_DIVIDED}; %even = icmp eq i64 %m, 0; NEED %even; INT %q"
_FLOORED = f"""{_DIVIDED}; %signs = xor i64 %m, %bi; %differ = icmp slt i64 %signs, 0
    %some = icmp ne i64 %m, 0; %off = and i1 %differ, %some"""
_binary("/", _EXACTLY, "%r = fdiv double %x, %y; FLOAT %r")
_binary(
    "%",
    f"%none = icmp eq i64 %bi, 0; br i1 %none, label %nought, label %share; nought:; INT 0; share:; {_EXACTLY}",
    "%r = fdiv double %x, %y; %z = fcmp oeq double %y, 0.0; %p = select i1 %z, double 0.0, double %r; FLOAT %p",
)
_INTEGERS = f"{_is('a', layout.INTEGER)}; {_is('b', layout.INTEGER)}"
_define("quotient", "ab", f"{_INTEGERS}; {_DIVIDED}; INT %q")
_define("remainder", "ab", f"{_INTEGERS}; {_DIVIDED}; INT %m")
_define(
    "modulo",
    "ab",
    f"{_INTEGERS}; {_FLOORED}; %by = select i1 %off, i64 %bi, i64 0; %r = add i64 %m, %by; INT %r",
)
_define(
    "floor-quotient",
    "ab",
    f"{_INTEGERS}; {_FLOORED}; %by = sext i1 %off to i64; %r = add i64 %q, %by; INT %r",
)
for _name, _instruction in (("bitwise-and", "and"), ("bitwise-ior", "or"), ("bitwise-xor", "xor")):
    _define(_name, "ab", f"{_INTEGERS}; %r = {_instruction} i64 %ai, %bi; INT %r")
_define("bitwise-not", "a", f"{_is('a', layout.INTEGER)}; %r = xor i64 %ai, -1; INT %r")
_define("arithmetic-shift", "ab", f"""{_INTEGERS}; %reach = add i64 %bi, 62; %near = icmp ule i64 %reach, 124
    NEED %near; %down = icmp slt i64 %bi, 0; br i1 %down, label %right, label %left
    right:; %by = sub i64 0, %bi; %r = ashr i64 %ai, %by; INT %r
    left:; %factor = shl i64 1, %bi; {_checked("mul", "%ai", "%factor")}; INT %n""")  # fmt: skip

# Scheme compares an integer with a float exactly, which converting it does only up to 2**53.
_SMALL = f"%lifted = add i64 %k, {1 << 53}; %small = icmp ule i64 %lifted, {1 << 54}; NEED %small"
for _sign, _whole, _real in (
    ("<", "slt", "olt"), ("<=", "sle", "ole"), (">", "sgt", "ogt"), (">=", "sge", "oge"), ("=", "eq", "oeq"),
):  # fmt: skip
    _binary(
        _sign,
        f"%c = icmp {_whole} i64 %ai, %bi; BOOL %c",
        f"%d = fcmp {_real} double %x, %y; BOOL %d",
        _SMALL,
    )
for _name, _whole, _real in (
    ("negative?", "slt", "olt"),
    ("positive?", "sgt", "ogt"),
    ("zero?", "eq", "oeq"),
):
    _unary(
        _name,
        f"%c = icmp {_whole} i64 %ai, 0; BOOL %c",
        f"%d = fcmp {_real} double %x, 0.0; BOOL %d",
    )
for _name, _order in (("min", "lt"), ("max", "gt")):
    _binary(
        _name,
        f"%c = icmp s{_order} i64 %bi, %ai; %n = select i1 %c, i64 %bi, i64 %ai; INT %n",
        f"""%d = fcmp o{_order} double %y, %x; %u = fcmp uno double %y, %y; %e = or i1 %d, %u
        %r = select i1 %e, double %y, double %x; FLOAT %r""",
    )
for _name, _bit in (("even?", 0), ("odd?", 1)):
    _define(
        _name,
        "a",
        f"{_is('a', layout.INTEGER)}; %r = and i64 %ai, 1; %c = icmp eq i64 %r, {_bit}; BOOL %c",
    )

_MAGNITUDE = "%size = call double @llvm.fabs.f64(double %x)"
_INFINITY = "0x7FF0000000000000"
_unary("-", f"{_checked('sub', '0', '%ai')}; INT %n", "%r = fneg double %x; FLOAT %r")
_unary(
    "abs",
    f"{_checked('sub', '0', '%ai')}; %c = icmp slt i64 %ai, 0; %m = select i1 %c, i64 %n, i64 %ai; INT %m",
    f"{_MAGNITUDE}; FLOAT %size",
)
_unary("square", f"{_checked('mul', '%ai', '%ai')}; INT %n", "%r = fmul double %x, %x; FLOAT %r")
_unary("+ * min max", "VALUE %a", "VALUE %a")
_unary("inexact", None, "FLOAT %x")
_unary(
    "exact",
    "VALUE %a",
    f"""{_MAGNITUDE}; %fits = fcmp olt double %size, 9.0e18; NEED %fits; %n = fptosi double %x to i64
    %back = sitofp i64 %n to double; %same = fcmp oeq double %back, %x; NEED %same; INT %n""",
)
for _name, _intrinsic in (
    ("floor", "floor"),
    ("ceiling", "ceil"),
    ("round", "rint"),
    ("truncate", "trunc"),
):
    _unary(_name, "VALUE %a", f"%r = call double @llvm.{_intrinsic}.f64(double %x); FLOAT %r")
_unary(
    "sqrt",
    f"""%k = add i64 %ai, 0; {_SMALL}; %s = call double @llvm.sqrt.f64(double %x)
    %m = call i64 @llvm.fptosi.sat.i64.f64(double %s); %mm = mul i64 %m, %m; %c = icmp eq i64 %mm, %ai
    br i1 %c, label %perfect, label %floats; perfect:; INT %m""",
    "%r = call double @llvm.sqrt.f64(double %x); FLOAT %r",
)
_define(
    "safe-sqrt", "a", "CALL %m @op.abs1(ptr %h, %V %a); CALL %r @op.sqrt1(ptr %h, %V %m); VALUE %r"
)
LIBRARY = ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
for _name in LIBRARY:  # the C library's own, as Python calls them, with no rewriting by LLVM
    _unary(_name, None, f"%r = call double @{_name}(double %x) nobuiltin; FLOAT %r")
_define("safe-log", "a", """CALL %m @op.abs1(ptr %h, %V %a); %mf = extractvalue %V %m, 2
    %whole = icmp eq i64 %at, 0; %zi = icmp eq i64 %ai, 0; %zf = fcmp oeq double %mf, 0.0
    %zero = select i1 %whole, i1 %zi, i1 %zf; br i1 %zero, label %nought, label %some
    nought:; VALUE %m; some:; CALL %r @op.log1(ptr %h, %V %m); VALUE %r""")  # fmt: skip
_define("atan", "ab", """CALL %y @op.inexact1(ptr %h, %V %a); CALL %x @op.inexact1(ptr %h, %V %b)
    %yf = extractvalue %V %y, 2; %xf = extractvalue %V %x, 2
    %r = call double @atan2(double %yf, double %xf) nobuiltin; FLOAT %r""")  # fmt: skip
_binary(
    "expt",
    f"""%few = icmp ule i64 %bi, 64; NEED %few; br label %start; start:; br label %turn
    turn:; %left = phi i64 [%bi, %start], [%less, %again]; %so = phi i64 [1, %start], [%n, %again]
    %done = icmp eq i64 %left, 0; br i1 %done, label %end, label %more; end:; INT %so
    more:; {_checked("mul", "%so", "%ai")}; %less = sub i64 %left, 1; br label %again; again:; br label %turn""",
    "%r = call double @pow(double %x, double %y) nobuiltin; FLOAT %r",
)
_unary("nan?", None, "%c = fcmp uno double %x, %x; BOOL %c")
_unary("finite?", None, f"{_MAGNITUDE}; %c = fcmp olt double %size, {_INFINITY}; BOOL %c")
_unary("infinite?", None, f"{_MAGNITUDE}; %c = fcmp oeq double %size, {_INFINITY}; BOOL %c")
_unary("exact?", None, "BOOL %whole")
_unary("inexact?", None, "%c = xor i1 %whole, true; BOOL %c")

_ORDINARY = f"%big = icmp eq i64 %at, {layout.BIG}; REFUSE %big"
_define("not", "a", f"%c = icmp eq i64 %at, {layout.FALSE}; BOOL %c")
_define("boolean?", "a", f"%k = sub i64 %at, {layout.FALSE}; %c = icmp ule i64 %k, 1; BOOL %c")
_define("vector?", "a", f"%c = icmp eq i64 %at, {layout.VECTOR}; BOOL %c")
_define("number? real?", "a", f"{_ORDINARY}; %c = icmp ule i64 %at, 1; BOOL %c")
_define("exact-integer?", "a", f"{_ORDINARY}; %c = icmp eq i64 %at, 0; BOOL %c")
_define("integer?", "a", f"""{_ORDINARY}; %t = call double @llvm.trunc.f64(double %af); %gap = fsub double %af, %t
    %round = fcmp oeq double %gap, 0.0; %real = icmp eq i64 %at, 1; %whole = icmp eq i64 %at, 0
    %c = select i1 %real, i1 %round, i1 %whole; BOOL %c""")  # fmt: skip
_TRUTHS = f"%p = icmp ne i64 %at, {layout.FALSE}; %q = icmp ne i64 %bt, {layout.FALSE}"
for _name, _instruction, _negated in (
    ("nand", "and", "true"),
    ("nor", "or", "true"),
    ("xor", "xor", "false"),
):
    _define(
        _name,
        "ab",
        f"{_TRUTHS}; %c = {_instruction} i1 %p, %q; %d = xor i1 %c, {_negated}; BOOL %d",
    )
for _name, _doubtful in (("eq?", "%real"), ("eqv?", "false"), ("equal?", "%compound")):
    _define(_name, "ab", f"""%most = call i64 @llvm.umax.i64(i64 %at, i64 %bt)
        %known = icmp ule i64 %most, {layout.VECTOR}; %named = icmp eq i64 %most, {layout.OTHER}
        %plain = or i1 %known, %named; NEED %plain
        %tree = sub i64 %at, {layout.TREE}; %tree2 = sub i64 %bt, {layout.TREE}
        %nearest = call i64 @llvm.umin.i64(i64 %tree, i64 %tree2); %ours = icmp ule i64 %nearest, 1; REFUSE %ours
        %alike = icmp eq i64 %at, %bt; br i1 %alike, label %compare, label %unlike; unlike:; BOOL false
        compare:; %real = icmp eq i64 %at, 1; %same = icmp eq i64 %ai, %bi
        %object = icmp uge i64 %at, {layout.VECTOR}; %two = xor i1 %same, true; %compound = and i1 %object, %two
        REFUSE {_doubtful}; br i1 %real, label %floats, label %others
        others:; %k = sub i64 %at, {layout.FALSE}; %truth = icmp ule i64 %k, 1; %c = or i1 %truth, %same; BOOL %c
        floats:; %x = bitcast double %af to i64; %y = bitcast double %bf to i64; %bits = icmp eq i64 %x, %y
        %xn = fcmp uno double %af, %af; %yn = fcmp uno double %bf, %bf; %nans = and i1 %xn, %yn
        %d = or i1 %bits, %nans; BOOL %d""")  # fmt: skip

SOURCES["fetch"] = function("fetch", "ptr %cell", """%t = load i64, ptr %cell; %at = getelementptr i64, ptr %cell, i64 1
    %i = load i64, ptr %at; %f = load double, ptr %at; %u = insertvalue %V undef, i64 %t, 0
    %v = insertvalue %V %u, i64 %i, 1; %w = insertvalue %V %v, double %f, 2; VALUE %w""")  # fmt: skip
SOURCES["keep"] = function("keep", "ptr %cell, %V %v", f"""%t = extractvalue %V %v, 0; %i = extractvalue %V %v, 1
    %f = extractvalue %V %v, 2; %fb = bitcast double %f to i64; %real = icmp eq i64 %t, 1
    %bits = select i1 %real, i64 %fb, i64 %i; %at = getelementptr i64, ptr %cell, i64 1
    store i64 %t, ptr %cell; store i64 %bits, ptr %at; VALUE {VOID}""")  # fmt: skip
SOURCES["assign"] = function("assign", "ptr %h, i64 %word, %V %v", f"""%cell = getelementptr i64, ptr %h, i64 %word
    call %V @keep(ptr %cell, %V %v); %t = extractvalue %V %v, 0; %vector = icmp eq i64 %t, {layout.VECTOR}
    br i1 %vector, label %look, label %end, !prof !1
    look:; GET %mark MARK; %old = icmp slt i64 %word, %mark; br i1 %old, label %note, label %end
    note:; PUT 1 ESCAPED; br label %end; end:; VALUE {VOID}""")  # fmt: skip
SOURCES["poll"] = function("poll", "ptr %h", f"""GET %inside INSIDE; %outside = icmp eq i64 %inside, 0; NEED %outside
    %lock = call i32 @PyGILState_Ensure(); %signal = call i32 @PyErr_CheckSignals(); call void @PyErr_Clear()
    call void @PyGILState_Release(i32 %lock); GET %polls POLLS; %more = add i64 %polls, 1; PUT %more POLLS
    %quiet = icmp eq i32 %signal, 0; br i1 %quiet, label %refill, label %interrupted
    interrupted:; PUT {layout.INTERRUPTED} STATUS; br label %stop
    refill:; PUT {layout.STEPS_BETWEEN_POLLS} STEPS; VALUE {VOID}""", "noinline cold")  # fmt: skip
SOURCES["charge"] = function("charge", "ptr %h, i64 %cost", f"""GET %steps STEPS; %left = sub i64 %steps, %cost
    PUT %left STEPS; %out = icmp slt i64 %left, 0; br i1 %out, label %ask, label %end, !prof !1
    ask:; %r = call %V @poll(ptr %h); VALUE %r; end:; VALUE {VOID}""")  # fmt: skip

_LENGTH = f"{_is('a', layout.VECTOR)}; %head = getelementptr i64, ptr %h, i64 %ai; %length = load i64, ptr %head"
_ELEMENT = f"""{_LENGTH}; {_is("b", layout.INTEGER)}; %within = icmp ult i64 %bi, %length; NEED %within
    %twice = shl i64 %bi, 1; %first = add i64 %ai, 2; %word = add i64 %first, %twice"""


def _each(body: str) -> str:
    """For each element's `%offset`, in words from the first, of a vector of `%length`."""
    return f"""%cost = add i64 %length, 64; %steps = shl i64 %cost, 2; CALL %paid @charge(ptr %h, i64 %steps)
        %words = shl i64 %length, 1; br label %start; start:; br label %turn
        turn:; %offset = phi i64 [0, %start], [%next, %again]; %done = icmp eq i64 %offset, %words
        br i1 %done, label %end, label %more; more:; {body}; br label %again
        again:; %next = add i64 %offset, 2; br label %turn; end:"""


_ALLOCATED = f"""GET %top TOP; GET %capacity CAPACITY; %room = sub i64 %capacity, %top; %cells = ashr i64 %room, 1
    %fits = icmp ult i64 %length, %cells; NEED %fits; %first = add i64 %top, 2; %span = shl i64 %length, 1
    %past = add i64 %first, %span; PUT %past TOP; %new = getelementptr i64, ptr %h, i64 %top
    store i64 %length, ptr %new; %made = insertvalue %V {literal(layout.VECTOR)}, i64 %top, 1"""
_NEW_CELL = "%word = add i64 %first, %offset; %cell = getelementptr i64, ptr %h, i64 %word"
_define("vector-length", "a", f"{_LENGTH}; INT %length")
_define(
    "vector-ref",
    "ab",
    f"{_ELEMENT}; %cell = getelementptr i64, ptr %h, i64 %word; %r = call %V @fetch(ptr %cell); VALUE %r",
)
_define(
    "vector-set!", "abc", f"{_ELEMENT}; %r = call %V @assign(ptr %h, i64 %word, %V %c); VALUE %r"
)
_define("vector-fill!", "ab", f"""{_LENGTH}; %first = add i64 %ai, 2
    {_each("%word = add i64 %first, %offset; call %V @assign(ptr %h, i64 %word, %V %b)")}
    VALUE {VOID}""", "")  # fmt: skip
_define("make-vector", "ab", f"""{_is("a", layout.INTEGER)}; %length = add i64 %ai, 0; {_ALLOCATED}
    {_each(f"{_NEW_CELL}; call %V @keep(ptr %cell, %V %b)")}; VALUE %made""", "")  # fmt: skip
_COPY = "%from = getelementptr i64, ptr %items, i64 %offset; %item = call %V @fetch(ptr %from)"
_define("vector-copy", "a", f"""{_LENGTH}; %items = getelementptr i64, ptr %head, i64 2; {_ALLOCATED}
    {_each(f"{_NEW_CELL}; {_COPY}; call %V @keep(ptr %cell, %V %item)")}; VALUE %made""", "")  # fmt: skip

_WORD = f"""GET %state RANDOM; %z0 = add i64 %state, {signed(GAMMA)}; PUT %z0 RANDOM
    %t0 = lshr i64 %z0, 30; %x0 = xor i64 %z0, %t0; %z1 = mul i64 %x0, {signed(FIRST_MIX)}
    %t1 = lshr i64 %z1, 27; %x1 = xor i64 %z1, %t1; %z2 = mul i64 %x1, {signed(SECOND_MIX)}
    %t2 = lshr i64 %z2, 31; %word = xor i64 %z2, %t2"""
_define("rand random-real random", "", f"""{_WORD}; %top = lshr i64 %word, 12; %whole = uitofp i64 %top to double
    %middle = fadd double %whole, 0.5; %r = fmul double %middle, 0x3CB0000000000000; FLOAT %r""")  # fmt: skip
_define("random-integer", "a", f"""{_is("a", layout.INTEGER)}; %some = icmp sgt i64 %ai, 0; NEED %some
    %spare = call i64 @llvm.ctlz.i64(i64 %ai, i1 true); br label %draw
    draw:; {_WORD}; %n = lshr i64 %word, %spare; %below = icmp ult i64 %n, %ai
    br i1 %below, label %end, label %draw; end:; INT %n""")  # fmt: skip
_unary(
    "random",
    f"CALL %n @{OPERATIONS['random-integer', 1]}(ptr %h, %V %a); VALUE %n",
    "CALL %u @op.rand0(ptr %h); %uf = extractvalue %V %u, 2; %r = fmul double %uf, %x; FLOAT %r",
)
_define("void", "", f"VALUE {VOID}")
_CURRENT = f"{_is('a', layout.TREE)}; GET %position POSITION; %this = icmp eq i64 %ai, %position; NEED %this"
_define("tree-atoms", "a", f"{_CURRENT}; GET %size SIZE; INT %size")
_define("program->procedure", "a", f"""{_CURRENT}; GET %inside INSIDE; %outside = icmp eq i64 %inside, 0
    NEED %outside; %r = insertvalue %V %a, i64 {layout.PROCEDURE}, 0; VALUE %r""")  # fmt: skip

PRELUDE = "\n".join(
    [
        "%V = type { i64, i64, double }",
        *[
            f"declare {{i64, i1}} @llvm.s{name}.with.overflow.i64(i64, i64)"
            for name in ("add", "sub", "mul")
        ],
        *[
            f"declare double @llvm.{name}.f64(double)"
            for name in ("fabs", "floor", "ceil", "rint", "trunc", "sqrt")
        ],
        *[f"declare double @{name}(double)" for name in LIBRARY],
        *[f"declare double @{name}(double, double)" for name in ("atan2", "pow")],
        *[f"declare i64 @llvm.{name}.i64(i64, i64)" for name in ("umin", "umax")],
        "declare i64 @llvm.fptosi.sat.i64.f64(double)",
        "declare i64 @llvm.ctlz.i64(i64, i1)",
        "declare i32 @PyGILState_Ensure()",
        "declare void @PyGILState_Release(i32)",
        "declare i32 @PyErr_CheckSignals()",
        "declare void @PyErr_Clear()",
        '!0 = !{!"branch_weights", i32 2000, i32 1}',
        '!1 = !{!"branch_weights", i32 1, i32 2000}',
    ]
)


def needed_by(text: str) -> list[str]:
    """The sources of the operations that `text` calls, and of those that they call."""
    found, waiting = {}, [text]
    while waiting:
        for name in re.findall(r"@([\w.]+)\(", waiting.pop()):
            if name in SOURCES and name not in found:
                found[name] = SOURCES[name]
                waiting.append(SOURCES[name])
    return list(found.values())
