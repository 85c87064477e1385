"""Joining members to the hub, and giving the hub what the input files hold."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from kubeadmiral_py.agent.reporter import Timing
from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.errors import Error, InputError
from kubeadmiral_py.kube.client import Client, Scope, connect
from kubeadmiral_py.manifests.files import Document
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.sandbox import agents, programs, resources, seed
from kubeadmiral_py.sandbox.member import Member
from kubeadmiral_py.sandbox.process import patiently
from kubeadmiral_py.sandbox.serverform import server_form, without_server_fields
from kubeadmiral_py.sandbox.standins.kubelet import set_nodes

log = logging.getLogger(__name__)

HUB_CONTEXT = "sandbox"


def member_names(inventory: Inventory, count: int) -> list[str]:
    """The names of the input's first clusters, and then made-up ones."""
    given = list(inventory.world.clusters)
    if HUB_CONTEXT in given[:count]:
        raise InputError(f"a member cannot be named {HUB_CONTEXT}, which is the hub's context")
    if left_out := given[count:]:
        log.info("there are fewer members than clusters in the input", extra={"left out": ", ".join(left_out)})
    made_up = (name for number in itertools.count(1) if (name := f"member-{number}") not in given)
    return list(itertools.islice(itertools.chain(given, made_up), count))


def federated_cluster(member: Member, given: Manifest | None = None) -> Manifest:
    """A member's FederatedCluster, with the labels, annotations and taints of the given one. Its status comes later."""
    spec = {"apiEndpoint": member.url, "secretRef": {"name": member.name}}
    cluster: Manifest = merge(given, kinds.CLUSTER.manifest(member.name, spec=spec, status=None))
    return cluster


@patiently
async def wait_until_joined(hub: Client) -> None:
    """A workload that is scheduled before all have joined stays on the first ones, so workloads wait for this."""
    for cluster in await hub.items(Scope(kinds.CLUSTER)):
        if not resources.is_true(cluster, "Ready"):
            raise Error(f"member {kinds.key_of(cluster)} did not become ready")


@asynccontextmanager
async def joined(
    hub: Client, members: Sequence[Member], inventory: Inventory, documents: Iterable[Document]
) -> AsyncIterator[None]:
    """Run the agents and the stand-ins, join the members, and apply the input to a hub that has the CRDs."""
    try:
        from kubeadmiral_py.sandbox.standins.fleet import Pace, StandIns
    except ImportError:
        raise Error(programs.NEEDS_EXTRA) from None
    given = list(server_form(inventory, hub.transport.clock.time()))
    clusters = {kinds.key_of(each): each for each in _of_kind(kinds.CLUSTER, given)}
    await seed.apply(hub, _type_configs(inventory))
    await seed.apply(hub, (federated_cluster(member, clusters.get(member.name)) for member in members))
    await seed.apply(hub, _of_kind(kinds.NODE_REPORT, given))  # first, since a member's agent replaces its own
    async with AsyncExitStack() as stack:
        clients = {each.name: await stack.enter_async_context(connect(str(each.kubeconfig))) for each in members}
        for client in clients.values():
            await set_nodes(client)
            await seed.apply(client, _of_kind(kinds.PRIORITY_CLASS, given))  # it refuses a pod whose class it lacks
            await seed.apply(client, _of_kind(kinds.CLAIM_TEMPLATE, given))
        await stack.enter_async_context(agents.reporting(hub, clients, Timing()))
        try:
            async with asyncio.TaskGroup() as group:
                stand_ins = group.create_task(StandIns(hub, clients, Pace()).run())
                await wait_until_joined(hub)
                await seed.apply(hub, (each for each in given if _is_applied_as_given(inventory, each)))
                await seed.apply(hub, _workloads(documents))
                yield
                stand_ins.cancel()
        except* Error as failures:
            raise failures.exceptions[0] from None


def _of_kind(kind: Kind, manifests: Iterable[Manifest]) -> list[Manifest]:
    return [each for each in manifests if each["kind"] == kind.name]


def _type_configs(inventory: Inventory) -> list[Manifest]:
    """The sandbox's own, except where the input has one for the same type."""
    own = {resources.source_type(config): config for config in resources.type_configs()}
    for config in server_form(inventory, 0):
        kind, key = kinds.BY_NAME.get(config["kind"]), kinds.key_of(config)
        if kind is kinds.TYPE_CONFIG and inventory.origins[kind, key] != inventory.BUILT_IN:
            own[resources.source_type(config)] = config
    return list(own.values())


def _is_applied_as_given(inventory: Inventory, manifest: Manifest) -> bool:
    kind = kinds.BY_NAME.get(manifest["kind"])
    if kind in kinds.OBJECTS:
        # A plain workload goes to the hub as it is, and is wrapped there.
        return inventory.where(kind, kinds.key_of(manifest)).kind == kind.name
    return kind not in (kinds.CLUSTER, kinds.TYPE_CONFIG, kinds.NODE_REPORT)


def _workloads(documents: Iterable[Document]) -> Iterable[Manifest]:
    for origin, manifest in documents:
        if kind := resources.delivered_kind(manifest):
            namespace = (manifest.get("metadata", {}).get("namespace") or "default") if kind.namespaced else None
            yield without_server_fields(merge(manifest, {"metadata": {"namespace": namespace}}))
        elif manifest["kind"] not in (*kinds.BY_NAME, kinds.PRIORITY_CLASS.name, kinds.CLAIM_TEMPLATE.name):
            log.warning("left out, as members do not get this kind", extra={"file": origin, "kind": manifest["kind"]})
