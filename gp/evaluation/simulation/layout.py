"""The memory that native code and Python share: one array of 64-bit words.

After these registers come the program's arguments, the user's variables, and then vectors. A value
takes two words, its tag and its bits. A vector is its length, in a cell of its own, and its elements.
"""

from __future__ import annotations

(
    STEPS,  # left before the budget, or outside a program the signals, must be looked at
    STATUS,
    RANDOM,
    TOP,  # the first free word
    CAPACITY,
    MARK,  # TOP when this evaluation began
    ESCAPED,  # whether anything older than MARK now points past it
    FUEL,
    ROOT,  # the address of the program's instructions
    SIZE,
    INSIDE,  # whether the program is running
    POSITION,  # of the program in its generation
    POLLS,
    SAVED,  # the position at which the last snapshot was taken
    RESULT,  # two words
) = range(15)
ARGUMENTS = 16

# OTHER is any object that native code only passes around, and BIG a ratio or a huge integer.
INTEGER, FLOAT, FALSE, TRUE, VECTOR, TREE, PROCEDURE, OTHER, BIG, UNSET = range(10)
STOP = -1  # in place of a tag: give up, for the reason in STATUS
HAND_OVER, FAILED, INTERRUPTED, FINISHED = range(4)

# How a primitive gets its operands: as values, or as code to run. The other two are terminals.
EAGER, LAZY, VARIABLE, CONSTANT = range(4)

STEPS_BETWEEN_POLLS = 20_000_000
DEEPEST_CALL = 1500
