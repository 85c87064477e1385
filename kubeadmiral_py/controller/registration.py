"""Saying on a webhook configuration whether it could be registered."""

import logging

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine.parsing import Unreadable
from kubeadmiral_py.engine.world import World
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.kube.events import EventRecorder, Reference
from kubeadmiral_py.remote.caller import Caller

log = logging.getLogger(__name__)


class Registrations:
    def __init__(self, world: World, caller: Caller, recorder: EventRecorder) -> None:
        self._world, self._caller, self._recorder = world, caller, recorder
        self._announced: dict[str, object] = {}

    def announce(self) -> None:
        for name, webhook in self._world.webhooks.items():
            if isinstance(webhook, Unreadable) or self._announced.get(name) == webhook:
                continue
            try:
                self._caller.check(webhook.spec)
                news = "Normal", "WebhookRegistered", f"webhook plugin {name} is registered"
            except SchedulingError as error:
                news = "Warning", "WebhookConfigurationError", f"webhook plugin {name} is not registered: {error}"
            log.info(news[2])
            about = Reference(kinds.API_VERSION, kinds.WEBHOOK.name, "", name, webhook.metadata.uid)
            self._recorder.record(about, *news, str(webhook.metadata.generation))
        self._announced = dict(self._world.webhooks)
