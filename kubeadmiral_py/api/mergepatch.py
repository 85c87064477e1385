"""JSON merge patch, RFC 7386."""

from typing import Any


def merge(target: Any, patch: Any) -> Any:
    """A patched copy of `target`. A None in the patch deletes the field."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge(merged.get(name), value)
    return merged
