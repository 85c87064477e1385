"""All that is mutable: indexes, the assume cache, capacity, checkpoints and the undo log."""
