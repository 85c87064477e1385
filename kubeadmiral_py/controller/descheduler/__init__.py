"""Moves that no edit or cluster change asked for."""
