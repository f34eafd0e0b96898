"""The search for whole formulas, which suits small noisy tables."""
