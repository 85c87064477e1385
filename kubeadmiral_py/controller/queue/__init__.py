"""Deciding which object is reconciled next, and how many at once."""
