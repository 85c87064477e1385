"""Stands in for KubeAdmiral's sync controller, which copies workloads to members and deletes them there.

Like KubeAdmiral's, it visits only the clusters in the placement or in `status.clusters`. An unready cluster that is
dropped leaves both, so its copy runs on.
"""

import logging
from collections.abc import Mapping

from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox.standins import copies
from kubeadmiral_py.sandbox.standins.hub import Hub, own_kind, pending, placed_on, sync_statuses, workload_key
from kubeadmiral_py.sandbox.standins.mirror import Mirror, delete_now, is_deleted, patch_unchanged

log = logging.getLogger(__name__)

_FINALIZER = keys.PREFIX + "sync-controller"


class Deliverer:
    """Makes the members' copies match each federated object, and writes its status."""

    def __init__(self, hub: Hub, members: Mapping[str, Mirror]) -> None:
        self._hub, self._members = hub, members

    async def deliver(self, federated: Manifest) -> None:
        """Take one object a step further. Each write to the hub brings it back here."""
        finalizers = federated["metadata"].get("finalizers", [])
        placed, known = placed_on(federated), sync_statuses(federated)
        if is_deleted(federated):
            left = [await self._remove(federated, cluster) for cluster in placed | known.keys()]
            if _FINALIZER in finalizers and not any(left):
                await self._set_finalizers(federated, [name for name in finalizers if name != _FINALIZER])
        elif pending(federated) != ():
            return
        elif _FINALIZER not in finalizers:
            await self._set_finalizers(federated, [*finalizers, _FINALIZER])
        elif new := sorted(placed - known.keys()):
            # A cluster is listed before it gets a copy, so that no copy is ever forgotten.
            entries = [*known.values(), *({"cluster": cluster, "status": "PendingCreate"} for cluster in new)]
            await self._set_status(federated, {"clusters": entries})
        else:
            await self._sync(federated, placed, known)

    async def _sync(self, federated: Manifest, placed: set[str], known: dict[str, Manifest]) -> None:
        status, generation = federated.get("status", {}), federated["metadata"]["generation"]
        synced = status.get("syncedGeneration") == generation
        entries = []
        for cluster in sorted(known):
            if cluster not in placed:
                entry = await self._remove(federated, cluster)
            elif self._is_reachable(cluster):
                entry = await self._put(federated, cluster)
            else:
                # A cluster that dies keeps its OK until there is something new to deliver, or a write to retry.
                is_kept = synced and known[cluster]["status"] == "OK"
                entry = known[cluster] if is_kept else {"status": "ClusterNotReady"}
            if entry:
                entries.append({"cluster": cluster} | entry)
        if not synced or entries != list(known.values()):
            conditions = [self._propagated(status, entries)]
            await self._set_status(
                federated, {"clusters": entries or None, "conditions": conditions, "syncedGeneration": generation}
            )
        if any(entry["status"].endswith("Failed") for entry in entries):
            raise ApiError(0, "a member did not take it")  # so that it is tried again

    async def _put(self, federated: Manifest, cluster: str) -> Manifest:
        member, kind, key = self._members[cluster], self._hub.workload_kind(federated), workload_key(federated)
        try:
            copy = copies.copy_for(federated, cluster)
        except ValueError as error:
            return _failure(federated, cluster, "ApplyOverridesFailed", error)
        existing = member.objects.get(kind, {}).get(key)  # custom resources are not watched
        if not existing or not copies.is_current(existing, copy):
            try:
                existing = await member.client.find(kind, key)
                if not existing:
                    existing = await _create(member.client, kind, copy)
                elif not copies.is_current(existing, copy):
                    existing = await member.client.update(kind, copies.replacing(existing, copy))
            except ApiError as error:
                if error.status == 409:
                    raise
                return _failure(federated, cluster, "UpdateFailed" if existing else "CreationFailed", error)
        generation = existing["metadata"].get("generation")
        return {"lastObservedGeneration": generation, "status": "OK"} if generation else {"status": "OK"}

    async def _remove(self, federated: Manifest, cluster: str) -> Manifest | None:
        """The cluster's entry, or None once there is no more to do there."""
        if not self._is_reachable(cluster):
            return None
        client, kind = self._members[cluster].client, self._hub.workload_kind(federated)
        try:
            existing = await client.find(kind, workload_key(federated))
            if existing and not is_deleted(existing):
                await delete_now(client, kind, existing)
        except ApiError as error:
            return _failure(federated, cluster, "DeletionFailed", error)
        return {"status": "WaitingForRemoval"} if existing else None

    def _is_reachable(self, cluster: str) -> bool:
        return cluster in self._members and self._hub.is_ready(cluster)

    def _propagated(self, status: Manifest, entries: list[Manifest]) -> Manifest:
        now = times.format_time(self._hub.clock.time())
        condition = {"type": "Propagated", "status": "True", "lastTransitionTime": now, "lastUpdateTime": now}
        if any(entry["status"] != "OK" for entry in entries):
            condition |= {"status": "False", "reason": "CheckClusters"}
        for before in status.get("conditions", ()):
            if before["status"] == condition["status"]:
                condition["lastTransitionTime"] = before.get("lastTransitionTime", now)
        return condition

    async def _set_status(self, federated: Manifest, status: Manifest) -> None:
        await patch_unchanged(self._hub.client, own_kind(federated), federated, {"status": status}, status=True)

    async def _set_finalizers(self, federated: Manifest, finalizers: list[str]) -> None:
        await patch_unchanged(
            self._hub.client, own_kind(federated), federated, {"metadata": {"finalizers": finalizers}}
        )


async def _create(client: Client, kind: Kind, copy: Manifest) -> Manifest:
    namespace = copy["metadata"].get("namespace")
    if namespace and not await client.find(kinds.NAMESPACE, namespace):
        await client.create(kinds.NAMESPACE, kinds.NAMESPACE.manifest(namespace))
    return await client.create(kind, copy)


def _failure(federated: Manifest, cluster: str, status: str, error: Exception) -> Manifest:
    if sync_statuses(federated).get(cluster, {}).get("status") != status:
        about = {"object": kinds.key_of(federated), "cluster": cluster, "why": str(error)}
        log.warning("a member's copy could not be written", extra=about)
    return {"status": status}
