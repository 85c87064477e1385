"""The workloads in a WorkloadReport, which the agent writes and the Argo CD bridge reads (docs/formats.md).

They are compressed, since a busy cluster writes its whole report every few seconds, and etcd keeps each version.
"""

import base64
import zlib
from collections.abc import Mapping
from typing import Annotated

import msgspec

from kubeadmiral_py.api import gojson
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.limits import MIB
from kubeadmiral_py.errors import InputError

VERSION = 1
GOOD_FOR = 120.0  # seconds
MAX_WORKLOADS = 20_000
_MAX_JSON, _MAX_COMPRESSED = 8 * MIB, MIB // 2
_GZIP = 16 + zlib.MAX_WBITS


class Autoscaler(msgspec.Struct, rename="camel", frozen=True, gc=False):
    """The bounds of a HorizontalPodAutoscaler. KEDA makes one of those for each ScaledObject."""

    min_replicas: gojson.Count
    max_replicas: gojson.Count


class Workload(msgspec.Struct, rename="camel", frozen=True, omit_defaults=True, gc=False):
    """A Deployment or a StatefulSet, as the member has it."""

    desired: gojson.Count
    pods: gojson.Count
    updated: gojson.Count  # fewer than `pods` during a rollout
    ready: gojson.Count
    available: gojson.Count
    requests: dict[str, Annotated[int, msgspec.Meta(ge=0, le=2**62)]] = {}  # of one pod, with CPU in thousandths
    autoscaler: Autoscaler | None = None
    is_behind: bool = False  # its controller has not seen its latest spec, so the counts of pods are older than that
    has_applied_count: bool = False  # the manifest that Argo CD applied sets spec.replicas


_DECODER = msgspec.json.Decoder(dict[str, Workload])


def name_of(kind: str, key: str) -> str:
    """Such as `Deployment shop/web`."""
    return f"{kind} {key}"


def encode(workloads: Mapping[str, Workload]) -> Manifest:
    """A report's status, without `observedAt`. A partial list would hide pods, so one that is too large is left out."""
    status: Manifest = {"version": VERSION, "count": len(workloads)}
    text = msgspec.json.encode(workloads, order="deterministic")
    compressed = zlib.compress(text, wbits=_GZIP)
    if len(workloads) <= MAX_WORKLOADS and len(text) <= _MAX_JSON and len(compressed) <= _MAX_COMPRESSED:
        status["workloads"] = base64.b64encode(compressed).decode()
    return status


def decode(status: Manifest) -> dict[str, Workload]:
    """The workloads by `name_of`. An `InputError` completes the sentence "The report ..."."""
    if status.get("version") != VERSION:
        raise InputError(f"has format version {status.get('version')!r:.20}, which this release does not know")
    if "workloads" not in status:
        raise InputError(f"is too large, with {status.get('count')!r:.20} workloads")
    try:
        stream = zlib.decompressobj(_GZIP)
        text = stream.decompress(base64.b64decode(status["workloads"]), _MAX_JSON + 1)
        workloads = None if len(text) > _MAX_JSON else _DECODER.decode(text)
    except (ValueError, TypeError, RecursionError, zlib.error) as error:
        raise InputError(f"cannot be read: {error!s:.200}") from None
    if workloads is None or len(workloads) > MAX_WORKLOADS:
        raise InputError("is too large")
    if not stream.eof or len(workloads) != status.get("count"):
        raise InputError("cannot be read: it is incomplete")
    return workloads
