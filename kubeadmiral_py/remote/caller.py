"""Making the calls that the engine yields. Each target has its own connections, concurrency limit and health."""

import asyncio
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from kubeadmiral_py.api import calls
from kubeadmiral_py.api.calls import Call, ExtenderArgs, Installed, Target
from kubeadmiral_py.api.resources.webhook import WebhookSpec
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.remote import installed
from kubeadmiral_py.remote.extender import Extender
from kubeadmiral_py.remote.health import Health
from kubeadmiral_py.remote.http import Server
from kubeadmiral_py.remote.webhook import Webhook

T = TypeVar("T")

DEFAULT_CONCURRENCY = 32


@dataclass
class _Link:
    """One plugin's connections and health, kept between calls. `calls` counts the calls in flight."""

    target: Target
    protocol: Webhook | Extender
    server: Server | None
    health: dict[str, Health]  # by stage: a plugin's filter can work while its score does not
    calls: int = 0


class Caller:
    """Drives the engine's generators: it makes each call that they yield, and sends back the reply or error."""

    def __init__(self, monotonic: Callable[[], float], concurrency: int = DEFAULT_CONCURRENCY) -> None:
        self._monotonic, self._concurrency = monotonic, concurrency
        self._links: dict[int, _Link] = {}  # by id(target); the link holds the target, so no id is reused
        self.on_call: Callable[[Call, bool], None] = lambda call, succeeded: None

    async def run(self, steps: Generator[Call, Any, T], call: Call | None = None) -> T:
        """Drive a generator to its end, and return its result. If it has started, `call` is what it last yielded."""
        try:
            call = call or next(steps)
            while True:
                try:
                    reply = await self.make(call)
                except SchedulingError as error:
                    call = steps.throw(error)
                else:
                    call = steps.send(reply)
        except StopIteration as stop:
            result: T = stop.value
            return result

    async def make(self, call: Call) -> Any:
        """Make one call. It fails at once, with the last error, while the plugin is down."""
        try:
            link = self._link(call.target)
        except SchedulingError:
            self.on_call(call, False)
            raise
        health = link.health.setdefault(call.stage, Health(self._monotonic))
        health.admit()
        link.calls += 1
        try:
            reply = await link.protocol.answer(call, health.is_suspect)
        except SchedulingError as error:
            health.failed(call.key, error)
            self.on_call(call, False)
            raise
        finally:
            link.calls -= 1
        health.reset()
        self.on_call(call, True)
        return reply

    def health(self, target: Target, stage: str) -> Health | None:
        """The health of one stage of a plugin, or None if that stage has not been called."""
        link = self._links.get(id(target))
        return link.health.get(stage) if link else None

    def check(self, spec: WebhookSpec) -> None:
        """Raises SchedulingError if the webhook's configuration is unusable."""
        self._link(spec)

    async def keep_only(self, targets: Iterable[Target]) -> None:
        """Close the connections of targets that were edited or removed, once their calls have ended."""
        wanted = set(map(id, targets))
        stale = [
            self._links.pop(name) for name, link in list(self._links.items()) if name not in wanted and not link.calls
        ]
        for link in stale:
            for health in link.health.values():
                health.reset()  # release the objects that wait for this target to recover
        await asyncio.gather(*(link.server.close() for link in stale if link.server))

    def _link(self, target: Target) -> _Link:
        if id(target) not in self._links:
            self._links[id(target)] = self._connect(target)
        return self._links[id(target)]

    def _connect(self, target: Target) -> _Link:
        if isinstance(target, Installed):
            return _Link(target, installed.load(target), None, {})
        server = Server(target.url_prefix, target.http_timeout, target.tls_config, self._concurrency)
        if isinstance(target, ExtenderArgs):
            return _Link(target, Extender(server, target), server, {})
        if problem := calls.payload_problem(target):
            raise SchedulingError(problem)

        async def post(stage: str, request: bytes, reply: type[Any]) -> Any:
            if not (path := getattr(target, f"{stage}_path")):
                raise SchedulingError(f"its configuration has no {stage}Path")
            return await server.post(path, request, reply)

        return _Link(target, Webhook(post, calls.takes_batches(target), self._concurrency), server, {})
