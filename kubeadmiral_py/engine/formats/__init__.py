"""What the scheduler stores, one module for each format in docs/formats.md."""
