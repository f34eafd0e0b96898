"""Compiling with numba, and keeping the machine code. It knows nothing of programs."""
