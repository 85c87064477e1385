"""Keeping the world in step with the API server."""
