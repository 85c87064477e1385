"""Which replica writes which objects."""
