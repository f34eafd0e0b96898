"""The commands of `evoscheme`."""
