"""The control plane's API server: stored manifests, and watches that bring each change at once."""

import functools
import itertools

import msgspec

from kubeadmiral_py.api import kinds, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import WATCHED_KINDS, parsing


class Hub:
    def __init__(self, clock):
        self._clock, self._versions = clock, itertools.count(1)
        self.stored = {}  # by kind and key. A manifest is replaced, and never changed in place.
        self._parsed = {}
        self.watchers = []  # each has `changed(kind, key)`

    def get(self, kind, key):
        return self.stored.get((kind, key))

    def object(self, key):
        return self.stored[kinds.object_kind(key), key]

    def put(self, kind, manifest, *, by=None):
        """Create or replace. The watcher that makes a change is not told of it."""
        key, version = kinds.key_of(manifest), str(next(self._versions))
        if old := self.get(kind, key):
            own = {"generation": old["metadata"]["generation"] + (old.get("spec") != manifest.get("spec"))}
            own["uid"] = old["metadata"]["uid"]
        else:
            own = {"generation": 1, "uid": version, "creationTimestamp": times.format_time(self._clock.time())}
        stored = manifest | {"metadata": manifest["metadata"] | own | {"resourceVersion": version}}
        self.stored[kind, key] = stored
        self._tell(kind, key, by)
        return stored

    def patch(self, kind, key, patch, *, by=None):
        old = self.stored[kind, key]
        new = merge(old, patch)
        return old if new == old else self.put(kind, new, by=by)

    def delete(self, kind, key):
        if self.stored.pop((kind, key), None):
            self._tell(kind, key, None)

    def parsed(self, kind, key, world):
        """What a watch would put into this world. Parsing is slow, so all watchers share it."""
        if (manifest := self.get(kind, key)) is None:
            return None
        if (kind, key) not in self._parsed:
            is_constant = kind in (kinds.TYPE_CONFIG, kinds.PROFILE)
            self._parsed[kind, key] = (_constant if is_constant else parsing.parse_live)(kind, _encoded(kind, manifest))
        value, old = self._parsed[kind, key], world.get(kind, key)
        return value if old is None else WATCHED_KINDS[kind].follow(old, value, self._clock.time())

    def _tell(self, kind, key, by):
        self._parsed.pop((kind, key), None)
        for watcher in self.watchers:
            if watcher is not by:
                watcher.changed(kind, key)


def _encoded(kind, manifest):
    if kind in (kinds.TYPE_CONFIG, kinds.PROFILE):
        manifest = manifest | {"metadata": {"name": manifest["metadata"]["name"]}}
    return msgspec.json.encode(manifest)


_constant = functools.cache(parsing.parse_live)
