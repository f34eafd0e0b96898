"""Saving a run, and deciding by replay whether it may be resumed."""
