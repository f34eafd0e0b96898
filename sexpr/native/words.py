"""A value in machine code: one 64-bit word, whose lowest bits say what it is.

    ...0    a fixnum: an integer of 63 bits
    ..11    a flonum: zero, an infinity, NaN, or a double from 1e-38 to 1e38, rotated to end so
    0001    the address of a pair
    1001    that of a frozen pair, which lies in an object, after the header
    0101    that of an object: a header, and then its slots
    1101    an immediate: a character, a constant such as #t, or the number of an atom

Blocks are multiples of 16 bytes. Headers are even, like fixnums, so every
word of the heap is a value, and the collector needs no map of it.
"""

from __future__ import annotations

import struct
from enum import IntEnum

from sexpr.values import data
from sexpr.values.data import Char, Value

TAG_MASK = 15
FLONUM, PAIR, FROZEN_PAIR, OBJECT, IMMEDIATE = 3, 1, 9, 5, 13
# An immediate's whole low byte. Atoms are symbols, and foreign objects that are only passed around.
CONSTANT, CHAR, SYMBOL, FOREIGN = 0x0D, 0x1D, 0x2D, 0x3D
LEAST_FIXNUM, FLONUM_OFFSET = -(1 << 62), 7 << 59

UNSET = data.Unique("#<unset>", "UNSET")  # in a variable that has no value yet
UNWINDING = data.Unique("#<unwinding>", "UNWINDING")  # returned by every call that is being left
MOVED = data.Unique("#<moved>", "MOVED")  # in a block that the collector has copied
# None is an optional argument that wasn't given.
CONSTANTS = (data.FALSE, data.TRUE, data.NIL, data.VOID, data.EOF, None, UNSET, UNWINDING, MOVED)
_CONSTANT_WORDS = {id(value): number << 8 | CONSTANT for number, value in enumerate(CONSTANTS)}

_MASK = (1 << 64) - 1
_DOUBLE, _UNSIGNED = struct.Struct("d"), struct.Struct("Q")


class Kind(IntEnum):
    """Of an object, with its slots."""

    RATIO = 0  # numerator, denominator
    REAL = 1  # the halves of a double that is no flonum
    HUGE = 2  # as an atom, an exact number past the fixnums
    VECTOR = 3
    STRING = 4
    BYTEVECTOR = 5
    RECORD = 6  # its type, and its fields
    VALUES = 7
    BOX = 8
    CLOSURE = 9  # its shape, and what it captured
    TABLE = 10  # as in tables.scm
    CONDITION = 11  # message, kind, whether it is a mistake, and the irritants
    PARAMETER = 12  # initial value, converter
    RANDOM = 13  # the halves of a random source's state
    FROZEN = 14  # car, cdr, and where the pair came from
    RAISED = 15  # as in control.scm
    PRIVATE = 16  # the twins' own, which no Scheme value stands for


def header(kind: Kind, size: int, code: int = 0) -> int:
    """`code` is a closure's, by its number in the module."""
    return size << 32 | code << 8 | kind << 1


def code_of(header: int) -> int:
    return (header & 0xFFFFFFFF) >> 8


def shape_of(parameters: int, variadic: bool) -> int:
    """What a closure's first slot says of the arguments that it takes."""
    return parameters << 1 | variadic


def kind_of(header: int) -> Kind:
    return Kind((header & 0xFF) >> 1)


def size_of(header: int) -> int:
    return header >> 32


def block_bytes(size: int) -> int:
    """Of an object with this many slots."""
    return (size + 2) // 2 * 16


def signed(word: int) -> int:
    return word - (1 << 64) if word >> 63 else word


def bits_of(real: float) -> int:
    bits: int = _UNSIGNED.unpack(_DOUBLE.pack(real))[0]
    return bits


def real_of(bits: int) -> float:
    real: float = _DOUBLE.unpack(_UNSIGNED.pack(bits & _MASK))[0]
    return real


def immediate(value: Value) -> int | None:
    """The word for a value that needs neither memory nor an atom's number."""
    if type(value) is int:
        return value << 1 if LEAST_FIXNUM <= value < -LEAST_FIXNUM else None
    if type(value) is float:
        moved = (bits_of(value) + FLONUM_OFFSET) & _MASK
        return signed((moved << 4 | moved >> 60) & _MASK) if moved >> 60 & 3 == FLONUM else None
    if type(value) is Char:
        return ord(value.glyph) << 8 | CHAR
    return _CONSTANT_WORDS.get(id(value))


def constant(value: Value) -> int:
    """Of one of the `CONSTANTS`."""
    return _CONSTANT_WORDS[id(value)]


def flonum_value(word: int) -> float:
    return real_of(((word & _MASK) >> 4 | (word & 15) << 60) - FLONUM_OFFSET)
