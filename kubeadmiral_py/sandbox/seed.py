"""Putting CRDs and manifests on a control plane."""

import asyncio
from collections.abc import Iterable

import tenacity

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox import resources

_CONNECTIONS = 16
_KINDS = {each.name: each for each in (*vars(kinds).values(), *vars(resources).values()) if isinstance(each, Kind)}


async def install_crds(client: Client, definitions: Iterable[Manifest]) -> None:
    """Create the system namespace and the CRDs, and wait until each kind is served."""
    definitions = list(definitions)
    await apply(client, [kinds.NAMESPACE.manifest(keys.SYSTEM_NAMESPACE), *definitions])
    for definition in definitions:
        if kind := _KINDS.get(definition["spec"]["names"]["kind"]):
            await until_served(client, kind)


@tenacity.retry(wait=tenacity.wait_fixed(0.05), stop=tenacity.stop_after_delay(30), reraise=True)
async def until_served(client: Client, kind: Kind) -> None:
    await client.items(Scope(kind))


async def apply(client: Client, manifests: Iterable[Manifest]) -> None:
    """Create or replace each, with its namespace, and a cluster's status too."""
    waiting = list(manifests)[::-1]
    for name in {manifest["metadata"].get("namespace") for manifest in waiting}:
        if name and not await client.find(kinds.NAMESPACE, name):
            await _apply(client, kinds.NAMESPACE.manifest(name))

    async def work() -> None:
        while waiting:
            await _apply(client, waiting.pop())

    await asyncio.gather(*(work() for _ in range(_CONNECTIONS)))


def _is_conflict(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 409


@tenacity.retry(retry=tenacity.retry_if_exception(_is_conflict), stop=tenacity.stop_after_attempt(10), reraise=True)
async def _apply(client: Client, manifest: Manifest) -> None:
    kind = _KINDS[manifest["kind"]]
    try:
        stored = await client.create(kind, manifest)
    except ApiError as error:
        if not _is_conflict(error):
            raise
        stored = await client.update(kind, _over(await client.get(kind, kinds.key_of(manifest)), manifest))
    if kind is kinds.CLUSTER and "status" in manifest:
        await client.update(kind, _over(stored, manifest), status=True)


def _over(stored: Manifest, manifest: Manifest) -> Manifest:
    """The manifest with the stored resourceVersion, which an update needs."""
    return manifest | {"metadata": manifest["metadata"] | {"resourceVersion": stored["metadata"]["resourceVersion"]}}
