"""The one loop, with its islands, workers, checkpoints and studies."""
