"""The core language as machine code."""
