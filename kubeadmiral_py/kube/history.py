"""Noticing that etcd was restored to an earlier revision.

No watch says so. One from a resourceVersion that the server has not reached is answered with 200 and silence, and once
the server has passed that version again, it skips what happened on the way. So a reflector asks before it goes on.
"""

from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.kube.client import Client, Scope, path_of
from kubeadmiral_py.kube.transport import ApiError, Request


class Landmark(NamedTuple):
    """The latest change that a reflector saw: an object's key, and its body unless it was deleted."""

    key: str
    body: msgspec.Raw | None = None


NOTHING = Landmark("-")  # no object can have this name


async def was_rewound(client: Client, scope: Scope, version: str, landmark: Landmark) -> bool:
    """Whether the server's past differs from what was seen up to `version`. It reads one object, seldom twice."""
    try:
        return await _differs(client, scope, version, landmark)
    except (RecursionError, ValueError):  # an object that cannot be decoded is no landmark
        return landmark != NOTHING and await was_rewound(client, scope, version, NOTHING)


async def _differs(client: Client, scope: Scope, version: str, landmark: Landmark) -> bool:
    seen = _content(msgspec.json.decode(landmark.body)) if landmark.body else None
    latest, found = await _read(client, scope, landmark.key, {})
    if latest < int(version):
        return True
    if found == seen:
        return False
    if found and int(found["metadata"]["resourceVersion"]) <= int(version):
        return True  # the watch would have brought that change
    try:
        exactly = {"resourceVersion": version, "resourceVersionMatch": "Exact"}
        return (await _read(client, scope, landmark.key, exactly))[1] != seen
    except ApiError as error:
        if error.status != 410:
            raise
        return False  # that past has been compacted away, so nothing can be told


async def _read(client: Client, scope: Scope, key: str, query: dict[str, str]) -> tuple[int, Manifest | None]:
    """List one name. Unlike a get, that tells the server's revision too."""
    kind, (namespace, name) = scope.kind, kinds.split_key(key)
    query = query | {"labelSelector": scope.selector, "fieldSelector": f"metadata.name={name}"}
    path = path_of(kind, namespace or scope.namespace)
    async with client.transport.open(Request("GET", path, kind.plural, {}, query)) as response:
        listed = msgspec.json.decode(await response.read())
    return int(listed["metadata"]["resourceVersion"]), next(map(_content, listed["items"] or ()), None)


def _content(manifest: Manifest) -> Manifest:
    """A list leaves the type out of a built-in kind's items, and a watch does not."""
    return {field: value for field, value in manifest.items() if field not in ("apiVersion", "kind")}
