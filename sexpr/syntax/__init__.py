"""From text to data, and from data to the core language."""
