"""Scheme's data, numbers, errors and environments, how they print, and an interpreter's context."""
