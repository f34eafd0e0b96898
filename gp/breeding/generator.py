"""The engine's random numbers: Doty-Humphrey's sfc32, which needs no arithmetic past 64 bits."""

from __future__ import annotations

from array import array

from gp.native.portable import Buffer, portable

_LOW_32 = 0xFFFFFFFF


def seeded(seed: int) -> Buffer:
    """A generator's state, from 64 bits."""
    state = array("q", [0, seed & _LOW_32, seed >> 32 & _LOW_32, 1])
    for _ in range(12):
        word(state)
    return state


@portable
def snapshot(state: Buffer) -> tuple[int, int, int, int]:
    return state[0], state[1], state[2], state[3]


@portable
def rewind(state: Buffer, earlier: tuple[int, int, int, int]) -> None:
    state[0], state[1], state[2], state[3] = earlier


@portable
def word(state: Buffer) -> int:
    b, c = state[1], state[2]
    result: int = (state[0] + b + state[3]) & _LOW_32
    state[0] = b ^ (b >> 9)
    state[1] = (c * 9) & _LOW_32
    state[2] = ((c << 21 | c >> 11) + result) & _LOW_32
    state[3] = (state[3] + 1) & _LOW_32
    return result


@portable
def below(state: Buffer, bound: int) -> int:
    return word(state) * bound >> 32


@portable
def chance(state: Buffer) -> float:
    """From 0 up to 1, in 32 bits, which is enough to compare with a rate."""
    return word(state) * 2.0**-32


@portable
def uniform(state: Buffer) -> float:
    """From 0 up to 1, in 53 bits."""
    high = word(state)
    return (high << 21 | word(state) >> 11) * 2.0**-53


@portable
def normal(state: Buffer) -> float:
    """Nearly normal: twelve uniform draws need no logarithm, which libraries may round differently."""
    total = -6.0
    for _ in range(12):
        total += chance(state)
    return total
