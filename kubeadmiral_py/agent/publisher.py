"""When one of the agent's reports is made, and how it is written."""

import logging
import math
from collections.abc import Awaitable, Callable

import msgspec

from kubeadmiral_py.agent.watching import MemberWatches
from kubeadmiral_py.api import times
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.kube.client import Client, path_of
from kubeadmiral_py.kube.transport import ApiError, Request

log = logging.getLogger(__name__)

_ADVICE = {
    401: "the hub refused the credentials",
    403: "the account needs permission to create and patch this {}",
    404: "the hub has no {} CRD; `kubeadmiral-py crds --all` prints it",
}


class Publisher:
    """Keeps one report on the hub current. `summarize` gives its status, without `observedAt`."""

    def __init__(
        self, kind: Kind, cluster: str, hub: Client, cache: MemberWatches, summarize: Callable[[], Awaitable[Manifest]]
    ) -> None:
        self._kind, self._cluster, self._hub, self._cache, self._summarize = kind, cluster, hub, cache, summarize
        self._summary: Manifest = {}
        self._summarized: object = None  # the cache's version when the summary was made
        self._written_at = -math.inf
        self.written: Manifest | None = None
        self.error: ApiError | None = None  # why the last write failed

    @property
    def failure(self) -> str | None:
        if self.error is None:
            return None
        advice = _ADVICE.get(self.error.status, "").format(self._kind.name)
        return "cannot write the report: " + (f"{advice} ({self.error})" if advice else str(self.error))

    async def publish(self, renewal: float) -> None:
        """Write the report if it has changed, or was last written `renewal` seconds ago."""
        observed, now = self._cache.clock.time(), self._cache.clock.monotonic()
        if self._summarized != self._cache.version:
            self._summarized = self._cache.version
            self._summary = await self._summarize()
        if self._summary == self.written and now - self._written_at < renewal:
            return
        try:
            await self._apply({"observedAt": times.format_time(observed), **self._summary})
        except ApiError as error:
            self.written, self.error = None, error  # the write may have succeeded, so what the hub has is unknown
            return
        level = logging.DEBUG if self.written else logging.INFO
        log.log(level, "wrote the report", extra={"cluster": self._cluster, "kind": self._kind.name})
        self.written, self._written_at, self.error = self._summary, now, None

    async def _apply(self, status: Manifest) -> None:
        """Write by server-side apply, which has the name in the URL even to create, so RBAC can allow just one name."""
        request = Request(
            "PATCH",
            path_of(self._kind, "", self._cluster),
            self._kind.plural,
            {"Content-Type": "application/apply-patch+yaml"},
            {"fieldManager": "kubeadmiral-py-agent", "force": "true"},
            msgspec.json.encode(self._kind.manifest(self._cluster, status=status)),
        )
        async with self._hub.transport.open(request) as response:
            await response.read()
