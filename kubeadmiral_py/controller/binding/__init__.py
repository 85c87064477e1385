"""Writing a decision to the API server."""
