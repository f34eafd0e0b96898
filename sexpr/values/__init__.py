"""Scheme's data, numbers and errors, how they print, and an interpreter's context."""
