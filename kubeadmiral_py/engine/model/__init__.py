"""Immutable values parsed from the resources."""
