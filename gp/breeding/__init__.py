"""Initialisation, selection, variation and ranking, over a pool."""
