"""The blocks of one function in LLVM's assembly language, and the operands that pass between them.

An operand is a word unless more is known of it. Code that no jump reaches is dropped, so a test
that is decided here costs nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from sexpr.native import words
from sexpr.syntax import core
from sexpr.values.data import FALSE, TRUE, VOID, Value

LIKELY, UNLIKELY = ", !prof !0", ", !prof !1"
# Stores to one of these never change another.
SLOT, HEADER, REGISTER, VARIABLE = [f", !tbaa !{number}" for number in (10, 11, 12, 13)]
NO_VARIABLE = ", !tbaa !14"  # any of the first three
UNCHANGING = ", !invariant.load !5"
A_VALUE = ", !range !6"  # and so not `UNWINDING`
_UNWINDING = words.constant(words.UNWINDING)
METADATA = f"""
!0 = !{{!"branch_weights", i32 2000, i32 1}}
!1 = !{{!"branch_weights", i32 1, i32 2000}}
!5 = !{{}}
!6 = !{{i64 {_UNWINDING + 1}, i64 {_UNWINDING}}}
!10 = !{{!20, !20, i64 0}}
!11 = !{{!21, !21, i64 0}}
!12 = !{{!22, !22, i64 0}}
!13 = !{{!23, !23, i64 0}}
!14 = !{{!24, !24, i64 0}}
!20 = !{{!"slot", !24}}
!21 = !{{!"header", !24}}
!22 = !{{!"register", !24}}
!23 = !{{!"variable", !25}}
!24 = !{{!"heap and registers", !25}}
!25 = !{{!"memory"}}
"""


class Form(Enum):
    WORD = "word"
    FIXNUM = "fixnum"  # a word too
    REAL = "double"
    TRUTH = "i1"

    @property
    def llvm(self) -> str:
        return "i64" if self in (Form.WORD, Form.FIXNUM) else str(self.value)


class Operand(NamedTuple):
    text: str
    form: Form = Form.WORD
    word: int | None = None  # if that is known now
    code: core.Lambda | None = None  # if it is known to be a closure of this


def of_word(word: int) -> Operand:
    return Operand(str(word), Form.WORD if word & 1 else Form.FIXNUM, word)


def of_truth(truth: bool) -> Operand:
    word = words.constant(TRUE if truth else FALSE)
    return Operand("true" if truth else "false", Form.TRUTH, word)


def literal(value: Value) -> Operand | None:
    """For a value that needs neither memory nor an atom's number."""
    if value is TRUE or value is FALSE:
        return of_truth(value is TRUE)
    word = words.immediate(value)
    if type(value) is float:
        return Operand(f"0x{words.bits_of(value):016X}", Form.REAL, word)
    return None if word is None else of_word(word)


def constant(value: Value) -> Operand:
    operand = literal(value)
    assert operand is not None
    return operand


FALSE_WORD, TRUE_WORD = words.constant(FALSE), words.constant(TRUE)
NOTHING, UNWINDING = constant(VOID), constant(words.UNWINDING)


def root_address(index: int) -> str:
    return f"getelementptr inbounds (i64, ptr @roots, i64 {index})"


@dataclass(eq=False, slots=True)
class Block:
    name: str
    lines: list[str] = field(default_factory=list)
    reached: bool = False


class Builder:
    def __init__(self) -> None:
        self.count = 0
        self.block = Block("start", reached=True)
        self.blocks = [self.block]
        self.cells: list[str] = []

    def fresh(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def line(self, text: str) -> None:
        self.block.lines.append(text)

    def let(self, instruction: str) -> str:
        name = self.fresh()
        self.block.lines.append(f"{name} = {instruction}")
        return name

    def cell(self) -> str:
        """A word on the stack."""
        name = self.fresh()
        self.cells.append(f"{name} = alloca i64")
        return name

    def new_block(self) -> Block:
        self.blocks.append(Block(f"b{len(self.blocks)}"))
        return self.blocks[-1]

    def end(self, terminator: str, *targets: Block) -> None:
        """Finish the present block. What is written next is dropped, until another is entered."""
        if self.block.reached:
            self.block.lines.append(terminator)
            for target in targets:
                target.reached = True
        self.block = Block("nowhere")

    def jump(self, target: Block) -> None:
        self.end(f"br label %{target.name}", target)

    def branch(self, test: str, yes: Block, no: Block, weights: str = "") -> None:
        if test in ("true", "false"):
            self.jump(yes if test == "true" else no)
        else:
            self.end(f"br i1 {test}, label %{yes.name}, label %{no.name}{weights}", yes, no)

    def leave_if(self, test: str, target: Block) -> None:
        """Go on in a new block, unless something rare has happened."""
        following = self.new_block()
        self.branch(test, target, following, UNLIKELY)
        self.block = following

    def text(self) -> str:
        return "\n".join(
            [f"{block.name}:\n" + "\n".join(block.lines) for block in self.blocks if block.reached]
        )

    # Operands in one form or another.

    def word(self, operand: Operand) -> str:
        if operand.word is not None:
            return str(operand.word)
        if operand.form is Form.REAL:
            return self.let(f"call i64 @box(double {operand.text})")
        if operand.form is Form.TRUTH:
            return self.let(f"select i1 {operand.text}, i64 {TRUE_WORD}, i64 {FALSE_WORD}")
        return operand.text

    def real(self, operand: Operand) -> str:
        """Of an operand that has been seen to be a flonum."""
        if operand.form is Form.REAL:
            return operand.text
        word = self.word(operand)
        rotated = self.let(f"call i64 @llvm.fshr.i64(i64 {word}, i64 {word}, i64 4)")
        return self.let(
            f"bitcast i64 {self.let(f'sub i64 {rotated}, {words.FLONUM_OFFSET}')} to double"
        )

    def truth(self, operand: Operand) -> str:
        if operand.form is Form.TRUTH:
            return operand.text
        if operand.form is not Form.WORD or operand.word is not None or operand.code:
            return "true"
        return self.let(f"icmp ne i64 {operand.text}, {FALSE_WORD}")

    def join(self, arms: Sequence[tuple[Operand, Block]]) -> Operand:
        """Bring together open blocks, each with its value."""
        arms = [(operand, block) for operand, block in arms if block.reached]
        if len(arms) <= 1:
            operand, self.block = arms[0] if arms else (NOTHING, Block("nowhere"))
            return operand
        forms, meeting = {operand.form for operand, _ in arms}, self.new_block()
        form = forms.pop() if len(forms) == 1 else Form.WORD
        choices = []
        for operand, self.block in arms:
            text = self.word(operand) if form is Form.WORD else operand.text
            choices.append(f"[{text}, %{self.block.name}]")
            self.jump(meeting)
        self.block = meeting
        if all(operand.word is not None and operand == arms[0][0] for operand, _ in arms):
            return arms[0][0]
        return Operand(self.let(f"phi {form.llvm} {', '.join(choices)}"), form)

    # Memory.

    def address(self, word: str, offset: int) -> str:
        pointer = self.let(f"inttoptr i64 {word} to ptr")
        return self.let(f"getelementptr i8, ptr {pointer}, i64 {offset}")

    def slot(self, word: str, index: int) -> str:
        """The address of an object's slot."""
        return self.address(word, 8 + 8 * index - words.OBJECT)

    def load_root(self, index: int, access: str = REGISTER) -> str:
        return self.let(f"load i64, ptr {root_address(index)}{access}{A_VALUE}")

    def store_root(self, index: int, word: str, access: str = REGISTER) -> None:
        self.line(f"store i64 {word}, ptr {root_address(index)}{access}")
