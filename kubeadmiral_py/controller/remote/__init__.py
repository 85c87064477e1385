"""Calling remote plugins without letting them hold up the workers."""
