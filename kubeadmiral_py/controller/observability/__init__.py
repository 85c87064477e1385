"""Logs, Events, metrics and health routes."""
