"""From a manifest to the value that the world keeps. Files and the API server both come through here."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from kubeadmiral_py.api import keys, kinds, podspec
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.resources.policy import PropagationPolicy
from kubeadmiral_py.api.resources.profile import SchedulingProfile
from kubeadmiral_py.api.resources.typeconfig import FederatedTypeConfig
from kubeadmiral_py.api.resources.webhook import SchedulerPluginWebhookConfiguration
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.engine.formats import fleet_revision
from kubeadmiral_py.engine.model import update
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.state import checkpoints
from kubeadmiral_py.errors import InputError


@dataclass(frozen=True)
class Unreadable:
    """Stands in for a resource, so that it is not mistaken for one that was deleted."""

    problem: str


def parse(kind: Kind, manifest: Manifest, *, from_file: bool) -> Any:
    """A file's unknown fields are errors. The API server's are a newer KubeAdmiral's, and are passed over."""
    match kind:
        case kinds.OBJECT | kinds.CLUSTER_OBJECT:
            return FederatedObject.of(manifest)
        case kinds.POLICY | kinds.CLUSTER_POLICY:
            return Policy.of(validate(PropagationPolicy, manifest, exact=from_file))
        case kinds.CLUSTER:
            return Cluster.of(manifest, from_file=from_file)
        case kinds.TYPE_CONFIG:
            return TypeConfig.of(validate(FederatedTypeConfig, manifest, exact=from_file))
        case kinds.PROFILE:
            return validate(SchedulingProfile, manifest, exact=from_file).spec
        case kinds.WEBHOOK:
            return validate(SchedulerPluginWebhookConfiguration, manifest, exact=from_file)
    return _bookkeeping(manifest)


def parse_live(kind: Kind, given: Manifest | msgspec.Raw, *, to_write: bool = False) -> Any:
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


def bookkeeping_role(manifest: Manifest) -> Any:
    return podspec.dig(manifest, ("metadata", "labels", keys.BOOKKEEPING_LABEL))


def _bookkeeping(manifest: Manifest) -> Any:
    if bookkeeping_role(manifest) == fleet_revision.LABEL_VALUE:
        return fleet_revision.FleetRevision.from_manifest(manifest)
    if bookkeeping_role(manifest) == checkpoints.LABEL_VALUE:
        return checkpoints.Checkpoint.from_manifest(manifest)
    return Unreadable("it is not a kind of bookkeeping that this release knows")


def _salvage_cluster(manifest: Manifest, problem: str) -> Cluster:
    """Keep it in the fleet, since a cluster that is gone loses its workloads."""
    with suppress(InputError, TypeError):
        # Quantities are the one thing that the CRD's schema lets through unreadable.
        readable = manifest | {"status": manifest.get("status", {}) | {"resources": {}}}
        return Cluster.of(readable, problem=problem)
    joined = {"conditions": [{"type": "Joined", "status": "True"}]}
    return Cluster.of({"metadata": manifest["metadata"], "status": joined}, problem=problem)
