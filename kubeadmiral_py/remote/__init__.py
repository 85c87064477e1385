"""Calling plugins that live outside the engine, and the kit for writing them."""
