"""From the core language to Python procedures."""
