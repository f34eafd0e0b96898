"""Scheme's random numbers: SplitMix64, whose one word of state native code can carry on from."""

from __future__ import annotations

import hashlib
import os

from sexpr.values.data import Opaque

MASK = (1 << 64) - 1
GAMMA = 0x9E3779B97F4A7C15
FIRST_MIX = 0xBF58476D1CE4E5B9
SECOND_MIX = 0x94D049BB133111EB


def derive_seed(*parts: object) -> int:
    """A 64-bit seed that depends on every part, the same on every machine."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest())


class RandomSource(Opaque):
    __slots__ = ("state",)

    def __init__(self, state: int | None = None) -> None:
        self.state = int.from_bytes(os.urandom(8)) if state is None else state

    def describe(self) -> str:
        return "random-source"

    def word(self) -> int:
        z = self.state = (self.state + GAMMA) & MASK
        z = ((z ^ (z >> 30)) * FIRST_MIX) & MASK
        z = ((z ^ (z >> 27)) * SECOND_MIX) & MASK
        return z ^ (z >> 31)

    def real(self) -> float:
        """Uniform in the open interval from 0 to 1."""
        return ((self.word() >> 12) + 0.5) * 2.0**-52

    def integer(self, bound: int) -> int:
        """Uniform from 0 to `bound` - 1, by drawing just enough bits until they fall below it."""
        bits = bound.bit_length()
        while True:
            if bits <= 64:
                draw = self.word() >> (64 - bits)
            else:
                words = b"".join([self.word().to_bytes(8) for _ in range(-(-bits // 64))])
                draw = int.from_bytes(words) >> (-bits % 64)
            if draw < bound:
                return draw
