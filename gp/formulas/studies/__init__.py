"""A whole fit of a table: its options, its test rows, its scores and its summary."""
