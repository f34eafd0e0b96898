"""From training rows to a front of finished formulas, and the choice among them."""
