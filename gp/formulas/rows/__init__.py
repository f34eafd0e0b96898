"""The training rows: their gaps, and which of them the search sees."""
