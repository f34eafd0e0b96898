"""A second back end on the core language: a fitness procedure and its primitives as machine code.

Values keep their run-time types, as a tag beside an integer or a float, so nothing needs declaring.
Whatever native code can't do exactly as Scheme would, it doesn't do: it stops, and that one
evaluation is done again on the plain path. So the two paths agree to the bit.
"""
