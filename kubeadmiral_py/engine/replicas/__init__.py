"""Dividing replicas among the selected clusters, one module for each strategy."""
