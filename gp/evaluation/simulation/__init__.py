"""A user's fitness procedure and primitives as machine code, by way of `sexpr.native`."""
