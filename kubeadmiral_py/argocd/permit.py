"""Keeping the DeletionPermit. The chart's admission policy lets an ApplicationSet delete only what that lists.

Argo CD acts on an edit of an ApplicationSet or a cluster before the bridge can. With a list of what may be deleted,
rather than of what may not, a bridge that is late or down only delays a deletion.
"""

from collections.abc import Callable

from kubeadmiral_py.api import kinds, placements
from kubeadmiral_py.argocd import dropped
from kubeadmiral_py.argocd.cache import PERMIT_NAME, Cache
from kubeadmiral_py.argocd.writer import ECHO_TIME, Writer
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.reflector import ASK_AGAIN_AFTER

_MOST_LISTED = 10_000  # about 400 kB; the others follow as these are deleted


class Permit:
    """Collects each Placement's Applications that may be deleted, and writes them all to one object."""

    def __init__(self, cache: Cache, writer: Writer, clock: Clock, wake: Callable[[str], None]) -> None:
        self._cache, self._writer, self._clock, self._wake = cache, writer, clock, wake
        self._uids: dict[str, set[str]] = {}  # by Placement

    def update(self, name: str) -> None:
        """Work out again which of one Placement's Applications may be deleted."""
        cache, placement = self._cache, self._cache.placements.get(name)
        own = [each for each in cache.applications(name) if not each.deleting]
        # With `deletionOrder: Reverse`, it is an ApplicationSet's own controller that clears up after it.
        found = [each for each in own if cache.is_being_deleted(each.owner)]
        # A permit outlives the Placement's status, so that a renamed Placement does not take the Application back.
        if kept := [each for each in own if each.uid in cache.permitted and each.owner in cache.application_sets]:
            decided = placements.decisions(placement or {})
            found += [each for each in kept if cache.destination(each) not in decided]
        if placement:
            found += dropped.applications(cache, placement, dropped.stored(placement))
        uids = {each.uid for each in found}
        if uids != self._uids.pop(name, set()):
            self._wake(PERMIT_NAME)
        if uids:
            self._uids[name] = uids

    async def reconcile(self, name: str) -> float | None:
        kind = kinds.DELETION_PERMIT
        if self._writer.is_behind(kind, name):
            return self._clock.time() + ECHO_TIME
        if self._cache.reflectors[kind].is_refused:
            return self._clock.time() + ASK_AGAIN_AFTER  # no event tells that the CRD has been installed
        spec = {"applicationUids": sorted(set().union(*self._uids.values()))[:_MOST_LISTED]}
        if (stored := self._cache.stores[kind].get(name)) is None:
            await self._writer.create(kind, kind.manifest(name, self._cache.namespace, spec=spec))
        elif stored["spec"] != spec:
            await self._writer.update(kind, stored | {"spec": spec})
        return None
