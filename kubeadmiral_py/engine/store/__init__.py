"""The world that decisions read, and the table of the kinds that fill it."""
