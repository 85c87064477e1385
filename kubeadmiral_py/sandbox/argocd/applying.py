"""Applying a Placement and its ApplicationSet, as the examples have them."""

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.argocd import manifests
from kubeadmiral_py.sandbox.process import patiently


async def place(hub: Client, repository: str, placement: Manifest, generator: Manifest) -> None:
    """Ends with a refresh, since Argo CD waits three minutes after finding no decided Placement."""
    await seed.apply(hub, [placement, manifests.pointed_at(repository, generator)])
    await _until_decided(hub, kinds.key_of(placement))
    refresh = {"metadata": {"annotations": {"argocd.argoproj.io/application-set-refresh": "true"}}}
    await hub.patch(kinds.APPLICATION_SET, kinds.key_of(generator), refresh)


@patiently
async def _until_decided(hub: Client, key: str) -> None:
    if not dig(await hub.get(kinds.PLACEMENT, key), ("metadata", "labels", keys.DECIDED_LABEL)):
        raise Error(f"Placement {key} has no decisions")
