"""Reconciling one Placement. Whatever goes wrong, its status keeps the last decisions."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field

from kubeadmiral_py.api import keys, kinds, placements, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.api.resources.placement import DELIVERED, PENDING, SCHEDULED
from kubeadmiral_py.argocd import adoption, conditions, dropped, objects, record, status, traffic
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.cache import OBJECT_SUFFIX, Cache
from kubeadmiral_py.argocd.clusters import Clusters
from kubeadmiral_py.argocd.conditions import FALSE, BlockedError, State
from kubeadmiral_py.argocd.delivery import Deliveries, Delivery
from kubeadmiral_py.argocd.last_copies import LastCopies
from kubeadmiral_py.argocd.permit import Permit
from kubeadmiral_py.argocd.record import DeferredWrites
from kubeadmiral_py.argocd.recovery import APPLICATION_RESTORE_WAIT, NO_CLUSTER, Recovery
from kubeadmiral_py.argocd.traffic import Weights
from kubeadmiral_py.argocd.writer import ECHO_TIME, Writer
from kubeadmiral_py.engine import LONGEST_RESTORE, Counts, FederatedObject
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import LONGEST_DELAY
from kubeadmiral_py.kube.transport import ApiError

log = logging.getLogger(__name__)

_REFUSED, _REFUSALS = "Refused", (400, 403, 413, 422)


@dataclass
class _Pass:
    """The working state of one reconcile."""

    name: str
    placement: Manifest
    decisions: dict[str, int]
    manifest: Manifest | None = None  # the federated object; `obj` is its parsed form
    obj: FederatedObject | None = None
    counts: Counts = field(default_factory=dict)  # the scheduler's placement
    blocked: BlockedError | None = None
    is_discarded: bool = False  # its last copy was removed with consent, so its list of decisions may be empty
    retry: float | None = None  # when to recreate the federated object


@dataclass
class Placements:
    """Reconciles Placements. A reconcile writes each object at most once, and the write's event starts the next."""

    cache: Cache
    writer: Writer
    clusters: Clusters
    recovery: Recovery
    deferred_writes: DeferredWrites
    last_copies: LastCopies
    deliveries: Deliveries
    weights: Weights
    permit: Permit
    clock: Clock
    fleet_is_whole: asyncio.Event
    deleted: set[str] = field(default_factory=set)  # Placements whose deletion we saw
    to_recreate: set[str] = field(default_factory=set)  # Placements whose federated objects must be recreated

    async def reconcile(self, name: str) -> float | None:
        """Returns the time at which to requeue the Placement, if any."""
        self.permit.update(name)
        written = ((kinds.PLACEMENT, name), (kinds.OBJECT, name + OBJECT_SUFFIX), (kinds.STATUS, name + OBJECT_SUFFIX))
        if any(self.writer.is_behind(*each) for each in written):
            return self.clock.time() + ECHO_TIME
        if (placement := self.cache.placements.get(name)) is None:
            return await self._clear_up(name)
        self.deleted.discard(name)
        if "deletionTimestamp" in placement["metadata"]:
            return None
        found = _Pass(name, placement, placements.decisions(placement))
        found.is_discarded = placement["status"].get("decisions") == []
        self.recovery.remember(placement)

        # 1. Bring the federated object up to date with the Placement.
        try:
            self._read_object(found)
            if name in self.to_recreate:
                await self._delete_object(found)
                self.to_recreate.discard(name)
            await self._check_empty_placement(found)
            if await self._recover(found) or await self._adopt(found) or await self._keep_object(found):
                return self.clock.time() + ECHO_TIME
        except BlockedError as error:
            found.blocked = error
            if error.state.reason != _REFUSED:  # or it would be deleted and made again at each try
                running = adoption.running(self.cache, placement)
                await self._keep_stand_in(name, running, self.recovery.recalled(placement))

        # 2. Publish the scheduler's placement as decisions, for Argo CD.
        is_whole = self._take_decisions(found)
        delivery = self.deliveries.of(name, found.decisions, self.clock.time())
        is_published = await self._publish(found, delivery, is_whole=is_whole)

        # 3. Report to the scheduler what Argo CD has delivered, and record the decisions for backups.
        if found.obj and found.manifest:
            await self._report(found.obj, found.manifest, delivery)
        deferred = None if is_published else await self._annotate(found, delivery, is_whole=is_whole)
        deadlines = (deferred, found.blocked.until if found.blocked else None, found.retry, delivery.next_problem)
        return min(filter(None, (*deadlines, dropped.next_end(placement, self.clock.time()))), default=None)

    def _read_object(self, found: _Pass) -> None:
        name = found.name + OBJECT_SUFFIX
        manifest = self.cache.objects.get(name)
        for kind, each in ((kinds.OBJECT, manifest), (kinds.STATUS, self.cache.statuses.get(name))):
            if each and not objects.is_ours(each, found.name):
                raise BlockedError("Conflict", f"{kind.name} {name} exists, and was not made for this Placement")
        if manifest is None:
            return
        if "deletionTimestamp" in manifest["metadata"]:
            raise BlockedError("Conflict", f"{kinds.OBJECT.name} {name} is still being deleted")
        try:
            obj = FederatedObject.of(manifest)
        except InputError as error:
            raise BlockedError(
                "Conflict", f"{kinds.OBJECT.name} {name} cannot be read, so delete it: {error}"
            ) from None
        if not objects.is_stand_in(manifest, found.name):
            found.manifest, found.obj, found.counts = manifest, obj, objects.counts(obj)

    async def _keep_stand_in(self, name: str, running: list[Application], recalled: dict[str, int]) -> None:
        """With no federated object, `drain` would call a cluster safe while the Placement's pods run there."""
        placed = {cluster: count or 1 for cluster, count in recalled.items()}
        placed |= {cluster: each.replicas or 1 for each in running if (cluster := self.cache.destination(each))}
        if not (stored := self.cache.objects.get(name + OBJECT_SUFFIX)):
            with suppress(ApiError, InputError):  # the Placement's status must still be written
                if placed:
                    await self.writer.create(kinds.OBJECT, objects.stand_in(name, self.cache.namespace, placed))
        elif objects.is_stand_in(stored, name) and objects.replicas(stored) != sum(placed.values()):
            await self.writer.delete(kinds.OBJECT, stored)

    async def _check_empty_placement(self, found: _Pass) -> None:
        """Publish an empty placement only with consent. Otherwise recreate the federated object."""
        if found.obj is None or not status.is_decided(found.obj):
            return
        if found.counts or not found.decisions:
            self.last_copies.forget_retries(found.name)
        elif self.last_copies.are_discarded(found.name, found.obj, found.decisions):
            found.decisions, found.is_discarded = {}, True
        elif any(self.clusters.argo_name(placements.cluster_name(name)) for name in found.decisions):
            found.retry = self.last_copies.defer(found.name)
            if found.retry is None:
                await self._delete_object(found)

    async def _recover(self, found: _Pass) -> bool:
        """Recover and publish lost decisions, from which the federated object is then made. True if it wrote them."""
        if found.decisions or found.counts or found.is_discarded:
            return False
        try:
            found.decisions = await self.recovery.decisions(found.placement)
        except BlockedError:
            await self._delete_object(found)
            raise
        if not found.decisions:
            return False
        await self._delete_object(found)
        return await self._publish(found, self.deliveries.of(found.name, found.decisions, self.clock.time()))

    def _must_adopt(self, found: _Pass) -> bool:
        """Whether it has been given Applications that were not made from its decisions."""
        if adoption.may_have_been_read(self.cache, found.placement):
            return False
        return bool(self.recovery.recalled(found.placement) or adoption.running(self.cache, found.placement))

    async def _adopt(self, found: _Pass) -> bool:
        """Replace decisions that nothing has read with the Applications' own, and set the label. True if it wrote."""
        if not self._must_adopt(found):
            return False
        await self._delete_object(found)
        adopted = await self.recovery.decisions(found.placement)
        if adopted != found.decisions:
            found.decisions = adopted
            return await self._publish(found, self.deliveries.of(found.name, adopted, self.clock.time()))
        labelled = merge(found.placement, {"metadata": {"labels": {keys.DECIDED_LABEL: found.name}}})
        await self.writer.update(kinds.PLACEMENT, labelled)
        return True

    async def _delete_object(self, found: _Pass) -> None:
        """Delete the federated object, so that the scheduler does not decide without knowing where replicas run."""
        if found.manifest:
            await self.writer.delete(kinds.OBJECT, found.manifest)
        found.manifest = found.obj = None

    async def _keep_object(self, found: _Pass) -> bool:
        """Create or update the federated object. True if it was written."""
        try:
            if found.manifest is None:
                await self.fleet_is_whole.wait()  # otherwise only the first clusters to join would get replicas
                await self.clusters.until_seen()
                counts, annotations = self.recovery.start(found.placement)
                made = objects.new(found.placement, counts, annotations)
                stored = self.cache.objects.get(found.name + OBJECT_SUFFIX)
                if stored and objects.is_stand_in(stored, found.name):
                    await self.writer.delete(kinds.OBJECT, stored)
                else:
                    await self.writer.create(kinds.OBJECT, self._with_kinds(found, made))
                return True
            # Update the kinds first: an invalid Placement's object is still scheduled, and the guard needs them.
            listing = self._with_kinds(found, found.manifest)
            if updated := listing if listing != found.manifest else objects.edited(listing, found.placement):
                await self.writer.update(kinds.OBJECT, updated)
                return True
        except ApiError as error:
            if error.status not in _REFUSALS:
                raise
            retry = self.clock.time() + LONGEST_DELAY
            raise BlockedError(_REFUSED, f"the API server refused the scheduler's copy of it: {error}", retry) from None
        return False

    def _with_kinds(self, found: _Pass, manifest: Manifest) -> Manifest:
        known = objects.listed_kinds(manifest, found.placement)
        return objects.with_kinds(manifest, objects.kinds_of(self.cache, found.placement, found.decisions, known))

    def _missing_reference(self, placement: Manifest) -> State | None:
        spec, stores = placement["spec"], self.cache.stores
        kind, name = (
            (kinds.POLICY, spec["policy"]) if spec.get("policy") else (kinds.CLUSTER_POLICY, spec["clusterPolicy"])
        )
        if (profile := stores[kind].get(name)) is None:
            return State(FALSE, "PolicyNotFound", f"{kind.name} {self.cache.key(kind, name)} does not exist")
        if profile and profile not in stores[kinds.PROFILE]:
            return State(FALSE, "ProfileNotFound", f"{kinds.PROFILE.name} {profile} does not exist")
        if placements.TYPE_CONFIG_NAME not in stores[kinds.TYPE_CONFIG]:
            return State(FALSE, "TypeConfigNotFound", "part of the chart is missing, so run `helm upgrade`")
        return None

    def _take_decisions(self, found: _Pass) -> bool:
        """Copy the scheduler's placement into the decisions. False if there is none, or it cannot be published yet."""
        if found.obj is None:
            return False
        if not found.counts:
            # The Placement fits nowhere, or is scaled to 0. Either way its Applications stay.
            if found.obj.copy_size == 0 and status.is_decided(found.obj):
                found.decisions = dict.fromkeys(found.decisions, 0)
            return bool(found.decisions) or found.is_discarded
        published, taken = {placements.cluster_name(name): name for name in found.decisions}, {}
        for cluster, count in found.obj.running(found.counts).items():
            # Argo CD would delete the Application of a decision whose cluster's Secret has yet to be restored.
            if (name := self.clusters.argo_name(cluster) or published.get(cluster)) is None:
                found.blocked = found.blocked or BlockedError(NO_CLUSTER, f"cluster {cluster} has no Secret in Argo CD")
                return False
            taken[name] = count
        found.decisions = self._without_secrets(found) | taken
        return True

    def _without_secrets(self, found: _Pass) -> dict[str, int]:
        """The decisions that stay, though their clusters have left the fleet, until their Applications have gone.

        If the Secret came back first, Argo CD would delete such an Application with its pods and data.
        """
        running = set(map(self.cache.destination, adoption.running(self.cache, found.placement)))
        return {
            name: count
            for name, count in found.decisions.items()
            if name in running and not self.cache.secret_name(placements.cluster_name(name))
        }

    async def _publish(self, found: _Pass, delivery: Delivery, *, is_whole: bool = False) -> bool:
        """Update the Placement's status. True if it was written."""
        placement = found.placement
        problem = found.blocked.state if found.blocked else self._missing_reference(placement) if found.obj else None
        state = problem or status.scheduled(placement, found.obj, found.counts)
        is_new = state.reason == PENDING and not found.decisions and "observedGeneration" not in placement["status"]
        self.deferred_writes.note(found.name, is_waiting=is_new)
        if is_new:
            return False  # the CRD's default status already says Pending
        wanted = sum(found.decisions.values()) if None in found.counts.values() else 0
        wanted = max(wanted, placement["spec"]["replicas"])
        built = status.build(placement, found.decisions, state, delivery, wanted, self.clock.time())
        if is_whole and found.obj and found.counts:
            built["clusters"] = self.weights.of(placement, found.decisions, found.obj, delivery, self.clock.time())
        elif kept := [each for each in traffic.published(placement) if found.decisions.get(each["clusterName"])]:
            built["clusters"] = kept
        if left := dropped.after(self.cache, placement, found.decisions, self.clock.time()):
            built["dropped"] = left
        if found.is_discarded:
            built.setdefault("decisions", [])
        if built == placement["status"]:
            return False
        await self.writer.update(kinds.PLACEMENT, placement | {"status": built}, status=True)
        _log_changes(found, built)
        return True

    async def _report(self, obj: FederatedObject, manifest: Manifest, delivery: Delivery) -> None:
        """Write the delivery status for the scheduler. To save writes, that waits for an Application or a problem."""
        collected = self.cache.statuses.get(manifest["metadata"]["name"])
        if delivery.has_applications or collected:
            belonging = objects.belonging_to(manifest, manifest["metadata"]["labels"][keys.PLACEMENT_LABEL])
            blank = kinds.STATUS.manifest(manifest["metadata"]["name"], self.cache.namespace)
            now = times.format_time(self.clock.time())
            entries = placements.dated(delivery.entries(obj), collected, now)
            wanted = merge(collected or blank, {"metadata": belonging, "clusters": entries})
            if wanted != collected:
                wanted["lastUpdateTime"] = now
                await (self.writer.update if collected else self.writer.create)(kinds.STATUS, wanted)
        is_due = delivery.has_applications or delivery.problems or manifest.get("status")
        if is_due and (delivered := delivery.status(obj)) != manifest.get("status"):
            await self.writer.update(kinds.OBJECT, manifest | {"status": delivered}, status=True)

    async def _annotate(self, found: _Pass, delivery: Delivery, *, is_whole: bool) -> float | None:
        """Update our label and annotations on the Placement. Returns a time if that is put off until then."""
        placement = found.placement
        is_shown = not (adoption.is_unclaimed(self.cache, placement) or self._must_adopt(found))
        annotations = {keys.LAST_DECISIONS: text} if is_whole and is_shown and (text := _record(found)) else {}
        if not placement["spec"].get("requests") and (requests := delivery.requests()) is not None:
            annotations[keys.REPORTED_REQUESTS] = placements.reported_requests_text(requests)
        # A generator that selects by this label fails, and so deletes nothing, while there is no list of decisions.
        label = found.name if is_shown and "decisions" in placement["status"] else None
        changes: Manifest = {"labels": {keys.DECIDED_LABEL: label}, "annotations": annotations}
        present = placement["metadata"]
        if all(dig(present, (part, key)) == value for part, given in changes.items() for key, value in given.items()):
            return None
        if later := self.deferred_writes.defer(found.name):
            return later
        await self.writer.update(kinds.PLACEMENT, merge(placement, {"metadata": changes}))
        return None

    async def _clear_up(self, name: str) -> float | None:
        """Delete a deleted Placement's objects, since not every API server has a garbage collector."""
        self.deferred_writes.forget(name)
        self.deliveries.forget(name)
        self.last_copies.forget_retries(name)
        self.to_recreate.discard(name)
        for kind in (kinds.STATUS, kinds.OBJECT):
            left = self.cache.stores[kind].get(name + OBJECT_SUFFIX)
            if left is None or not objects.is_ours(left, name) or "deletionTimestamp" in left["metadata"]:
                continue
            if kind is kinds.OBJECT and objects.is_stand_in(left, name):
                continue
            if name not in self.deleted and self.clock.time() < (until := conditions.created(left) + LONGEST_RESTORE):
                return until  # a restore may have created the object before its Placement
            await self.writer.delete(kind, left)
        # Its Applications stay for as long as their ApplicationSet does.
        running = [each for each in self.cache.applications(name) if not each.deleting]
        until = min((times.parse_time(each.created) + APPLICATION_RESTORE_WAIT for each in running), default=0)
        if name not in self.deleted and name + OBJECT_SUFFIX not in self.cache.objects and self.clock.time() < until:
            return until  # likewise
        await self._keep_stand_in(name, running, {})
        if not running:
            self.deleted.discard(name)
        return None


def _record(found: _Pass) -> str | None:
    if found.manifest is None or found.obj is None or not status.is_decided(found.obj):
        return None
    try:
        record.read(found.placement)
    except BlockedError:
        return None  # do not overwrite a later release's record
    counts = {name: found.counts.get(placements.cluster_name(name), n) for name, n in found.decisions.items()}
    # A decision that outlasts its cluster's Secret is no part of the scheduler's answer, so it must decide again.
    is_its_answer = bool(found.counts) and len(counts) == len(found.counts)
    return record.write(counts, found.manifest["metadata"]["annotations"] if is_its_answer else {})


def _log_changes(found: _Pass, built: Manifest) -> None:
    about = {"placement": kinds.key_of(found.placement)}
    if built.get("decisions") != found.placement["status"].get("decisions"):
        log.info(f"the Placement's decisions are now {built.get('summary', 'empty')}", extra=about)
    for name in (SCHEDULED, DELIVERED):
        new = conditions.find({"status": built}, name)
        old = conditions.find(found.placement, name)
        if new["status"] == FALSE and (old.get("status"), old.get("message")) != (FALSE, new["message"]):
            log.warning(new["message"], extra=about | {"reason": new["reason"]})
