"""Exit statuses, as a shell gives them: 128 plus the number of the signal."""

INTERRUPTED = 130
BROKEN_PIPE = 141
