"""A stand-in for the member clusters, and for KubeAdmiral's sync and status controllers. All three are late."""

import asyncio
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.kube.transport import ApiError
from tests.support.build import annotation, counts_of
from tests.support.moves import collected

_LONGEST_LAG = 0.15


@dataclass
class Pods:
    """One workload in the member clusters. Its pods stop as soon as a version of it says so."""

    manifest: dict | None = None  # None while the object does not exist
    written: dict = field(default_factory=dict)
    generations: dict = field(default_factory=dict)  # of each member's object
    running: dict = field(default_factory=dict)
    reported: dict = field(default_factory=dict)  # of those running, the ones that a status has told of
    has_served: bool = False  # all that it wants have been reported at some time
    status: dict | None = None  # the CollectedStatus that was last written

    @property
    def wanted(self):
        return self.manifest["spec"]["template"]["spec"]["replicas"]

    @property
    def is_moving(self):
        return bool(self.manifest and annotation(self.manifest, keys.MOVE))

    @property
    def is_behind(self):
        if self.manifest is None:
            return False
        is_told = self.manifest.get("status") == self.delivery() and self.status == self.collected()
        return not is_told or self.running != self.written

    def see(self, manifest):
        counts = counts_of(manifest)
        for name, count in counts.items():
            if count != self.written.get(name):
                self.generations[name] = self.generations.get(name, 0) + 1
        self.manifest, self.written = manifest, counts
        self.running = {name: min(count, self.running.get(name, 0)) for name, count in counts.items()}
        self.reported = {name: min(count, self.reported.get(name, 0)) for name, count in counts.items()}

    def report(self):
        self.reported = dict(self.running)
        self.has_served |= sum(self.reported.values()) >= self.wanted

    def delivery(self):
        clusters = [{"cluster": n, "status": "OK", "lastObservedGeneration": self.generations[n]} for n in self.written]
        return {"syncedGeneration": self.manifest["metadata"]["generation"], "clusters": clusters}

    def collected(self):
        status = collected(self.running, self.manifest["metadata"]["name"])
        for entry in status["clusters"]:
            generation = self.generations[entry["cluster"]]
            fields = {"metadata": {"generation": generation}, "status": {"observedGeneration": generation}}
            fields["spec"] = {"replicas": self.written[entry["cluster"]]}
            entry["collectedFields"] = merge(entry["collectedFields"], fields)
        return status


class Members:
    """Starts the pods that the witness has seen written, some at a time, and tells the control plane of them."""

    def __init__(self, live, witness, chance):
        self._live, self._witness, self._chance = live, witness, chance
        self._hurry, self._may_work = asyncio.Event(), asyncio.Event()
        self._hurry.set()
        self._may_work.set()
        self._writing = 0

    def lag(self):
        self._hurry.clear()

    def hurry(self):
        self._hurry.set()

    @contextmanager
    def paused(self):
        """No pod starts, and nothing is reported. It must not be behind."""
        self._may_work.clear()
        yield
        self._may_work.set()

    @property
    def is_behind(self):
        return bool(self._writing) or any(pods.is_behind for pods in self._witness.pods.values())

    async def tend(self, name):
        while await self._may_work.wait():
            pods = self._witness.pods.get(name)
            if pods is None or not pods.is_behind:
                await self._witness.next_version()
                continue
            self._writing += 1
            try:
                await self._deliver(pods)
                await self._start_and_report(pods)
            except ApiError:
                await asyncio.sleep(0.01)
            finally:
                self._writing -= 1

    async def _deliver(self, pods):
        await self._late()
        if (manifest := pods.manifest) and manifest.get("status") != pods.delivery():
            patch = {
                "metadata": {"resourceVersion": manifest["metadata"]["resourceVersion"]},
                "status": pods.delivery(),
            }
            await self._live.client.patch(kinds.OBJECT, kinds.key_of(manifest), patch, status=True)

    async def _start_and_report(self, pods):
        for name, count in pods.written.items():
            pods.running[name] = count if self._hurry.is_set() else self._chance.randint(pods.running[name], count)
        if pods.manifest and (status := pods.collected()) != pods.status:
            await self._late()  # so it may count pods that have been stopped since
            if pods.manifest:
                pods.report()
                pods.status = None  # a write that fails may have been made
                await self._write(status)
                pods.status = status

    async def _write(self, status):
        try:
            await self._live.client.patch(kinds.STATUS, kinds.key_of(status), status)
        except ApiError as error:
            if error.status != 404:
                raise
            await self._live.client.create(kinds.STATUS, status)

    async def _late(self):
        if not self._hurry.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurry.wait(), self._chance.uniform(0, _LONGEST_LAG))
