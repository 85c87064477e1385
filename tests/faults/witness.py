"""What must hold of every version of every object, checked by a watch that misses none."""

import asyncio
import copy
from contextlib import aclosing, asynccontextmanager

import msgspec

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.kube.transport import ApiError
from tests.faults.members import Pods
from tests.faults.services import MAX_UNAVAILABLE
from tests.support.build import annotation, counts_of

RIVAL = "example.org/rival"
MALFORMED = "example.org/malformed"  # marks an object that a fault has broken
ANCHOR = "a"  # the cluster that is never tainted
EVERYWHERE = "everywhere"  # the Duplicate policy


def rival_entries(turn):
    """The other controller's entries. They name its turn, so a write from a stale copy shows."""
    cluster = f"theirs-{turn}"
    return {
        "placements": {"controller": RIVAL, "placement": [{"cluster": cluster}]},
        "overrides": {"controller": RIVAL, "clusters": [{"cluster": cluster, "patches": [{"path": "/a"}]}]},
    }


def with_rival_turn(manifest, turn):
    manifest["metadata"]["annotations"][RIVAL] = str(turn)
    for field, entry in rival_entries(turn).items():
        others = [each for each in manifest["spec"].get(field) or () if each["controller"] != RIVAL]
        manifest["spec"][field] = [entry, *others]
    return manifest


def policy_of(manifest):
    return manifest["metadata"]["labels"][keys.POLICY_LABEL]


def is_duplicated(manifest):
    return policy_of(manifest) == EVERYWHERE


class Witness:
    def __init__(self, client, version):
        self._client, self.version = client, version
        self._last = {}  # by uid: the rival's turn, and our counts
        self.versions, self.violations = 0, []
        self.frozen = {}  # by key, the counts of the objects that must not move
        self.pods = {}  # of each service, by name: they outlive an object that is lost and restored
        self.steps, self._seen = 0, asyncio.Event()
        self._following, self._may_follow = None, asyncio.Event()
        self._may_follow.set()

    def memory(self):
        return self.version, dict(self._last), self.frozen, copy.deepcopy(self.pods)

    @asynccontextmanager
    async def going_back(self, memory):
        """While etcd is restored to the time of that memory."""
        self._may_follow.clear()
        self._following.cancel()
        yield
        self.version, self._last, self.frozen, self.pods = memory
        self._may_follow.set()

    @property
    def sees_a_move(self):
        return any(pods.is_moving for pods in self.pods.values())

    async def next_version(self):
        """Of any service."""
        await self._seen.wait()

    async def run(self):
        while await self._may_follow.wait():
            async with asyncio.TaskGroup() as group:
                self._following = group.create_task(self._follow())

    async def _follow(self):
        while True:
            try:
                async with aclosing(self._client.watch(Scope(kinds.OBJECT), self.version, 5)) as events:
                    async for event in events:
                        manifest = msgspec.json.decode(event.object)
                        self.version = manifest["metadata"]["resourceVersion"]
                        if event.type == "DELETED":
                            del self._last[manifest["metadata"]["uid"]]
                            self.pods.get(manifest["metadata"]["name"], Pods()).manifest = None
                        elif event.type != "BOOKMARK":
                            self.see(manifest)
            except ApiError as error:
                if error.status == 410:
                    raise
                await asyncio.sleep(0.05)

    def see(self, manifest):
        self.versions += 1
        metadata, counts, turn = manifest["metadata"], counts_of(manifest), int(annotation(manifest, RIVAL) or -1)
        last_turn, last_counts = self._last.get(metadata["uid"], (0, {}))
        self._last[metadata["uid"]] = turn, counts
        kept = all(entry in manifest["spec"].get(field, ()) for field, entry in rival_entries(turn).items())
        broken = {
            "its placement was emptied": last_counts and not counts,
            "it moved for no reason": counts != self.frozen.get(kinds.key_of(manifest), counts),
            "it was moved while malformed": annotation(manifest, MALFORMED) and counts != last_counts,
            "it is not on a cluster that was always fit": counts and is_duplicated(manifest) and ANCHOR not in counts,
            "another controller's field was lost": turn < last_turn or not kept,
        }
        if policy_of(manifest) in MAX_UNAVAILABLE:
            broken |= self._see_service(manifest)
        where = f"{metadata['name']} at version {metadata['resourceVersion']}"
        self.violations += [f"{where}: {what}" for what, happened in broken.items() if happened]

    def _see_service(self, manifest):
        pods = self.pods.setdefault(manifest["metadata"]["name"], Pods())
        before = pods.written
        pods.see(manifest)
        self._seen.set()
        self._seen.clear()
        has_stepped = pods.has_served and pods.written != before
        self.steps += has_stepped
        available, least = sum(pods.reported.values()), pods.wanted - MAX_UNAVAILABLE[policy_of(manifest)]
        harm = f"going from {before} to {pods.written} leaves {available} replicas available, and {least} must be"
        return {harm: has_stepped and available < least}
