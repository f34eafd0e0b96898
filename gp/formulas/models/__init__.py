"""Models: what is stored, how it reads a table, and its exports."""
