"""Plugins installed through a Python entry point. They are called in this process, with the batch payload."""

import asyncio
from typing import Any

import msgspec

from kubeadmiral_py.api import gojson
from kubeadmiral_py.api.calls import Installed
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.remote.discovery import entry_points
from kubeadmiral_py.remote.http import DEFAULT_TIMEOUT
from kubeadmiral_py.remote.webhook import Webhook
from kubeadmiral_py.sdk import Plugin


def load(target: Installed) -> Webhook:
    """Import the plugin and wrap it as a webhook, so that its answers get the same checks."""
    try:
        found = entry_points()[target.entry_point].load()
        plugin = found if isinstance(found, Plugin) else found(target.args)
        if not isinstance(plugin, Plugin):
            raise TypeError("it is neither a Plugin nor a function that returns one")
    except Exception as error:
        raise SchedulingError(f"entry point {target.entry_point} cannot be loaded: {error!r}") from error

    async def post(stage: str, request: bytes, reply: type[Any]) -> Any:
        try:
            async with asyncio.timeout(DEFAULT_TIMEOUT):
                answer = await plugin.answer(stage, msgspec.json.decode(request))
            return gojson.decode(msgspec.json.encode(answer), reply)
        except TimeoutError:
            raise SchedulingError(f"no answer within {DEFAULT_TIMEOUT:g}s") from None
        except (ValueError, TypeError) as error:
            raise SchedulingError(f"its answer cannot be used: {error}") from None

    return Webhook(post, batches=True)
