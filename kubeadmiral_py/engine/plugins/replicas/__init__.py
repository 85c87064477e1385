"""The replica strategies, one module for each."""
