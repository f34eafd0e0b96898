"""An experiment, the strategy that searches it, and one generation."""
