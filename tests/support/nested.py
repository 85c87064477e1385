"""Manifests that are nested more deeply than Python can encode."""

import json

DEEP = "<a deep value>"


def deepened(manifest, depth=970):
    """Its JSON, with so many nested lists in place of each `DEEP`."""
    return json.dumps(manifest).replace(json.dumps(DEEP), "[" * depth + "]" * depth).encode()
