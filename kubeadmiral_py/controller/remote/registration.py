"""Saying on a webhook configuration whether it could be registered."""

import logging

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import Unreadable, World
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.kube.events import EventRecorder, Reference
from kubeadmiral_py.remote.caller import Caller

log = logging.getLogger(__name__)


class Registrations:
    """Records an Event on each webhook configuration when it is new or has changed."""

    def __init__(self, world: World, caller: Caller, recorder: EventRecorder) -> None:
        self._world, self._caller, self._recorder = world, caller, recorder
        self._announced: dict[str, object] = {}

    def announce(self) -> None:
        """Check and report the configurations that have changed since the last call."""
        for name, webhook in self._world.webhooks.items():
            if self._announced.get(name) == webhook:
                continue
            metadata = None if isinstance(webhook, Unreadable) else webhook.metadata
            try:
                if isinstance(webhook, Unreadable):
                    raise SchedulingError(webhook.problem)
                self._caller.check(webhook.spec)
                news = "Normal", "WebhookRegistered", f"webhook plugin {name} is registered"
            except SchedulingError as error:
                news = "Warning", "WebhookConfigurationError", f"webhook plugin {name} is not registered: {error}"
            log.info(news[2])
            about = Reference(kinds.API_VERSION, kinds.WEBHOOK.name, "", name, metadata.uid if metadata else "")
            self._recorder.record(about, *news, str(metadata.generation) if metadata else "")
        self._announced = dict(self._world.webhooks)
