"""The search for sums of terms, which suits large tables and exact products of powers."""
