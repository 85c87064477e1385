"""Calling plugins that live outside the engine: webhooks, extenders and installed Python plugins."""
