"""The REPL and its help."""
