"""Calling a program from Python directly, on Python's values, with no Scheme in between.

The plain twin is `Callables.procedure`, with each value converted on its way in and out of every
Python function. Results, errors, fuel and the order of effects are the same.
"""
