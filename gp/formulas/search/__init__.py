"""The two searches, and the strategy that runs them by turns."""
