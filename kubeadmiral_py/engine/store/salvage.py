"""Placeholders for live resources that cannot be parsed, so that none is mistaken for a deleted one."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from kubeadmiral_py.api import jsondepth, keys, kinds, limits
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.engine.model.demand import Demand
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.template import as_count
from kubeadmiral_py.engine.model.unreadable import Unreadable

_CUT_AT = 10  # deeper nesting is dropped; the deepest values that we need, those of our overrides, are within it
_LONGEST_PROBLEM = 1000
_JOINED = {"conditions": [{"type": "Joined", "status": "True"}]}
# The API server has checked a resource's metadata, but may hold anything in the rest, such as a number out of range.
_decode = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def stand_in(kind: Kind, encoded: bytes, problem: str) -> Cluster | FederatedObject | Unreadable:
    """As much of the resource as can be trusted, marked with its problem."""
    problem = problem[:_LONGEST_PROBLEM]
    if kind is kinds.CLUSTER:
        return _cluster(_outline(encoded), problem)
    if kind in kinds.OBJECTS:
        with suppress(Exception):
            return _object(_outline(encoded), problem)
    return Unreadable(problem)


def _outline(encoded: bytes) -> Manifest:
    is_too_deep = jsondepth.is_deeper(encoded, limits.MAX_DEPTH)
    return _decode(jsondepth.split(encoded, _CUT_AT)[0] if is_too_deep else encoded)


def _cluster(manifest: Manifest, problem: str) -> Cluster:
    """A placeholder that keeps the cluster in the fleet, since a cluster that is gone loses its workloads."""
    with suppress(Exception):
        # Quantities are the one thing that the CRD's schema lets through unreadable.
        readable = manifest | {"status": manifest.get("status", {}) | {"resources": {}}}
        limits.check_lists(kinds.CLUSTER, readable)
        return Cluster.of(readable, problem=problem)
    return Cluster.of({"metadata": manifest["metadata"], "status": _JOINED}, problem=problem)


def _object(manifest: Manifest, problem: str) -> FederatedObject:
    """A placeholder that keeps the object's identity, its clusters and its reference to a fleet revision.

    The problem takes the place of its request, so every decision fails before it can write anything.
    """
    annotations = manifest["metadata"].get("annotations") or {}
    too_large = limits.annotation_problems(annotations)
    kept = {name: text for name, text in annotations.items() if name not in too_large}
    metadata = manifest["metadata"] | {"annotations": {keys.PENDING_CONTROLLERS: "[]"} | kept}
    spec: Manifest = {"template": _template(dig(manifest, ("spec", "template")))}
    obj = FederatedObject.of({"metadata": metadata, "spec": spec})
    for name in ("placements", "overrides"):
        with suppress(Exception):
            ours = [entry for entry in manifest["spec"][name] if entry.get("controller") == keys.SCHEDULER]
            obj = FederatedObject.of({"metadata": metadata, "spec": spec | {name: ours}})
            spec |= {name: ours}
    demand = Demand({}, "", {}, f"the object cannot be read: {problem}")
    return replace(obj, template=replace(obj.template, demand=demand))


def _template(given: Any) -> Manifest:
    def text(*path: str) -> str:
        found = dig(given, path)
        return found if isinstance(found, str) else ""

    return {
        "apiVersion": text("apiVersion") or "(no apiVersion)",
        "kind": text("kind") or "(no kind)",
        "metadata": {
            "name": text("metadata", "name"),
            "namespace": text("metadata", "namespace"),
            "labels": dig(given, ("metadata", "labels")),
        },
        "spec": {"replicas": as_count(dig(given, ("spec", "replicas")))},
    }
