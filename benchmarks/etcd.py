"""Reading and writing federated objects in etcd itself, which is many times as fast as through the API server."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from itertools import islice

import aiohttp
import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.sandbox.plane import ControlPlane

_PREFIX = "/registry/core.kubeadmiral.io/federatedobjects/"
_BATCH = 128  # etcd's --max-txn-ops


async def read(plane: ControlPlane) -> list[Manifest]:
    """The objects as they are stored, with their managed fields."""
    start, end = _PREFIX.encode(), _text(_PREFIX.encode() + b"\xff")
    found: list[Manifest] = []
    while page := (await _call(plane, "range", {"key": _text(start), "range_end": end, "limit": _BATCH})).get("kvs"):
        found += (msgspec.json.decode(b64decode(entry["value"])) for entry in page)
        start = b64decode(page[-1]["key"]) + b"\0"
    return found


async def write(plane: ControlPlane, manifests: Iterable[Manifest]) -> None:
    puts = (
        {
            "requestPut": {
                "key": _text((_PREFIX + kinds.key_of(each)).encode()),
                "value": _text(msgspec.json.encode(each)),
            }
        }
        for each in manifests
    )
    while batch := list(islice(puts, _BATCH)):
        await _call(plane, "txn", {"success": batch})


async def _call(plane: ControlPlane, verb: str, body: Manifest) -> Manifest:
    async with aiohttp.request("POST", f"{plane.etcd_url}/v3/kv/{verb}", json=body, raise_for_status=True) as response:
        reply: Manifest = msgspec.json.decode(await response.read())
    return reply


def _text(value: bytes) -> str:
    return b64encode(value).decode()
