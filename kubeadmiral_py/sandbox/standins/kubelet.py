"""Stands in for the kubelets of one member. No container runs: it only writes what a kubelet would report."""

from collections.abc import Iterable, Mapping

from kubeadmiral_py.api import kinds, times
from kubeadmiral_py.api.kinds import NODE, POD, Manifest
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.sandbox.resources import is_true
from kubeadmiral_py.sandbox.standins.mirror import Loop, Mirror, delete_now, is_deleted, patch_unchanged

NEVER_READY = "never-ready"

_NODE_SIZE = {"cpu": "16", "memory": "64Gi", "pods": "110"}


def node(
    name: str,
    allocatable: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    taints: Iterable[Manifest] = (),
) -> Manifest:
    """A ready Node. `allocatable` is laid over the default size."""
    size = _NODE_SIZE | dict(allocatable or {})
    return NODE.manifest(
        name,
        metadata={"labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        spec={"taints": list(taints)},
        status={"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    )


async def set_nodes(client: Client, nodes: Iterable[Manifest] | None = None) -> None:
    """Replace a member's nodes, by default with two of the default size. Pods that were bound stay as they are."""
    for existing in await client.items(Scope(NODE)):
        await client.delete(NODE, kinds.key_of(existing))
    for each in (node("node-1"), node("node-2")) if nodes is None else nodes:
        await client.create(NODE, each)


def has_ended(pod: Manifest) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def is_serving(pod: Manifest) -> bool:
    """Whether a Service would send it requests."""
    return is_true(pod, "Ready") and not is_deleted(pod)


class Kubelet(Mirror):
    """Watches a member's pods and nodes, makes bound pods ready after a delay, and finishes their deletion."""

    def __init__(self, client: Client, start_seconds: float) -> None:
        super().__init__(client, (POD, NODE))
        self.start_seconds = start_seconds
        self.loop = Loop(lambda: self.all(POD), self._tend, self)
        self._held = False
        self._starting: set[str] = set()  # the uids of the pods whose delay is running, or is over
        self._started: set[str] = set()

    def hold(self) -> None:
        """Let no more pods become ready until `release`."""
        self._held = True

    def release(self) -> None:
        self._held = False
        self.loop.wake()

    async def _tend(self, pod: Manifest) -> None:
        uid = pod["metadata"]["uid"]
        if is_deleted(pod):
            self._starting.discard(uid)
            self._started.discard(uid)
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                await delete_now(self.client, POD, pod)
        elif not pod["spec"].get("nodeName") or pod["status"].get("phase") != "Pending":
            return
        elif uid not in self._starting:
            self._starting.add(uid)
            self.clock.call_later(self.start_seconds, lambda: self._delay_is_over(uid))
        elif uid in self._started and not self._held and not _is_never_ready(pod):
            now = times.format_time(self.clock.time())
            status = {"phase": "Running", "startTime": now, "conditions": conditions("True", now)}
            await patch_unchanged(self.client, POD, pod, {"status": status | _containers(pod)}, status=True)

    def _delay_is_over(self, uid: str) -> None:
        if uid in self._starting:
            self._started.add(uid)
            self.loop.wake()


def conditions(ready: str, now: str) -> list[Manifest]:
    statuses = {"PodScheduled": "True", "Initialized": "True", "ContainersReady": ready, "Ready": ready}
    return [{"type": name, "status": value, "lastTransitionTime": now} for name, value in statuses.items()]


def _is_never_ready(pod: Manifest) -> bool:
    return any(NEVER_READY in container["image"] for container in pod["spec"]["containers"])


def _containers(pod: Manifest) -> Manifest:
    """The statuses from which kubectl fills its READY column."""
    running = {"ready": True, "restartCount": 0, "imageID": "", "state": {"running": {}}}
    containers = pod["spec"]["containers"]
    return {"containerStatuses": [{"name": each["name"], "image": each["image"], **running} for each in containers]}
