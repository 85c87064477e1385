"""The real bridge's cache, event handlers and reconcilers, on the simulated hub."""

from functools import partial
from unittest import mock

import msgspec

from kubeadmiral_py.argocd import loop
from kubeadmiral_py.argocd.cache import Cache
from kubeadmiral_py.argocd.config import Config
from kubeadmiral_py.argocd.passes import Passes
from kubeadmiral_py.engine import QueueClass
from kubeadmiral_py.kube.reflector import Item
from tests.simulator.checks import Violation


class _Workers:
    """Stands in for those that need an event loop."""

    def __init__(self, queue, _, clock):
        self._queue, self._clock, self._work = queue, clock, None

    def start(self, work):
        self._work = work

    def step(self):
        queue_class = next(filter(self._queue.depth, QueueClass))
        name = self._queue.pop(queue_class)
        self._clock.start(self._work(name, queue_class), partial(self._queue.done, name))


class Bridge:
    """One run of `kubeadmiral-py argocd`. A restart makes another, which knows only what is stored."""

    def __init__(self, client, hubs):
        self._client, self._hubs, self._cache = client, hubs, Cache(client, Config())
        with mock.patch.object(loop, "Workers", _Workers):
            self._passes = Passes(client, self._cache, Config(), lambda: True)
        for hub in hubs:
            for kind, key in hub.stored:
                self.changed(kind, key)
            hub.watchers.append(self)
        self._passes.begin()

    def stop(self):
        self._passes.pause()
        for hub in self._hubs:
            hub.watchers.remove(self)

    def changed(self, kind, key):
        if kind not in self._cache.stores:
            return
        if manifest := self._client.hub_of(kind).get(kind, key):
            body = msgspec.Raw(msgspec.json.encode(manifest))
            self._cache.put(kind, Item(key, manifest["metadata"]["resourceVersion"], body))
        else:
            self._cache.remove(kind, key)

    def step(self):
        """Make one pass, if any is queued. Placements come last, as they may wait for the clusters."""
        if busy := next((each for each in reversed(self._passes.loops) if each.queue), None):
            busy.workers.step()
            for name, why in busy.failing.items():
                raise Violation("crash", name, why)
        return bool(busy)
