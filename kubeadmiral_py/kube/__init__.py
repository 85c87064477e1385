"""Knows Kubernetes, and nothing about scheduling."""
