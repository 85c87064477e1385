"""The hub's API as the bridge uses it. Argo CD's kinds are stored apart, since the scheduler watches none of them."""

from types import SimpleNamespace

from kubeadmiral_py.api import kinds
from kubeadmiral_py.kube.transport import ApiError
from tests.simulator.hub import Hub
from tests.support.argocd import OWN_KINDS


class Client:
    def __init__(self, hub, clock):
        self.transport, self._hub, self.apart = SimpleNamespace(clock=clock), hub, Hub(clock)

    def hub_of(self, kind):
        return self.apart if kind in OWN_KINDS else self._hub

    async def create(self, kind, manifest, **_):
        if self.hub_of(kind).get(kind, kinds.key_of(manifest)):
            raise ApiError(409, "it exists")
        return self.hub_of(kind).put(kind, manifest)

    async def update(self, kind, manifest, *, status=False, **_):
        if (old := self.hub_of(kind).get(kind, kinds.key_of(manifest))) is None:
            raise ApiError(404, "it does not exist")
        if manifest["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"]:
            raise ApiError(409, "it has changed")
        rest, with_status = (old, manifest) if status else (manifest, old)
        new = rest | {name: value for name, value in with_status.items() if name == "status"}
        return old if new == old else self.hub_of(kind).put(kind, new)

    async def delete(self, kind, key, **_):
        self.hub_of(kind).delete(kind, key)
