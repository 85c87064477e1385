"""Deciding one object: resolve what it names, compare triggers, schedule, permit and build the patch."""
