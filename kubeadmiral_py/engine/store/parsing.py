"""From a manifest to the value that the world keeps. Files and the API server both come through here."""

from contextlib import suppress
from typing import Any

import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.engine.model import update
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.store.watched_kinds import WATCHED_KINDS
from kubeadmiral_py.errors import InputError


def parse(kind: Kind, manifest: Manifest, *, from_file: bool) -> Any:
    """Raises `InputError` if the manifest cannot be read."""
    return WATCHED_KINDS[kind].parse(manifest, from_file)


def parse_live(kind: Kind, given: Manifest | msgspec.Raw, *, to_write: bool = False) -> Any:
    """Parse what the API server sent. Bad content gives a stand-in, so that it is not taken for a deletion."""
    try:
        manifest = given if isinstance(given, dict) else msgspec.json.decode(given)
    except (ValueError, RecursionError) as error:  # only a template or a plugin's arguments can be so odd
        return Unreadable(f"its JSON cannot be read: {error}")
    try:
        value = parse(kind, manifest, from_file=False)
    except InputError as error:
        return _salvage_cluster(manifest, str(error)) if kind is kinds.CLUSTER else Unreadable(str(error))
    if to_write and isinstance(value, FederatedObject):
        return msgspec.structs.replace(value, remainder=update.remainder(manifest))
    return value


def _salvage_cluster(manifest: Manifest, problem: str) -> Cluster:
    """Keep it in the fleet, since a cluster that is gone loses its workloads."""
    with suppress(InputError, TypeError):
        # Quantities are the one thing that the CRD's schema lets through unreadable.
        readable = manifest | {"status": manifest.get("status", {}) | {"resources": {}}}
        return Cluster.of(readable, problem=problem)
    joined = {"conditions": [{"type": "Joined", "status": "True"}]}
    return Cluster.of({"metadata": manifest["metadata"], "status": joined}, problem=problem)
