"""The workload inside a federated object: the few facts that every pass reads, and the rest compressed."""

import zlib
from typing import Any

import msgspec

from kubeadmiral_py.api import kinds, podspec
from kubeadmiral_py.api.caches import sized_cache
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.limits import MIB
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.api.slim import shared
from kubeadmiral_py.engine.formats import trigger_record
from kubeadmiral_py.errors import SchedulingError

_USUAL_REPLICAS_PATH = ("spec", "replicas")
# A small window spares zlib most of its set-up, which is what a 2 kB template costs.
_WINDOW_BITS = -11


class Demand(msgspec.Struct, frozen=True, gc=False):
    """The resources that one replica requests, or the problem that kept them from being read."""

    request: Request
    hash: str
    full: Request  # with sidecars, as the replica strategies count it
    problem: str | None = None


class _Metadata(msgspec.Struct):
    name: str | None = None
    namespace: str | None = None
    generation: int | None = None


class _Head(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    metadata: _Metadata | None = None


class Template(msgspec.Struct, frozen=True, gc=False):
    """An object's `spec.template`. `usual_replicas` is its `spec.replicas`, not yet checked."""

    type_id: TypeId
    key: str
    generation: int
    demand: Demand
    usual_replicas: Any
    ordinals_start: Any
    packed: bytes

    @classmethod
    def of(cls, manifest: Manifest) -> "Template":
        head = msgspec.convert(manifest, _Head)
        metadata = head.metadata or _Metadata()
        type_id = _type_id(head.api_version, head.kind)
        packer = zlib.compressobj(1, zlib.DEFLATED, _WINDOW_BITS, 4)
        return cls(
            type_id=type_id,
            key=kinds.make_key(metadata.namespace or "", metadata.name or ""),
            generation=metadata.generation or 0,
            demand=_demand(type_id, manifest),
            usual_replicas=podspec.dig(manifest, _USUAL_REPLICAS_PATH),
            ordinals_start=podspec.dig(manifest, ("spec", "ordinals", "start")),
            packed=packer.compress(msgspec.json.encode(manifest, order="sorted")) + packer.flush(),
        )

    def manifest(self) -> Manifest:
        unpacked: Manifest = msgspec.json.decode(self.encoded())
        return unpacked

    def encoded(self) -> bytes:
        return zlib.decompress(self.packed, _WINDOW_BITS)

    def replicas(self, path: tuple[str, ...]) -> int | None:
        if not path:
            return None
        value = self.usual_replicas if path == _USUAL_REPLICAS_PATH else podspec.dig(self.manifest(), path)
        count = as_count(value)
        if count is None and value is not None:
            raise SchedulingError(f"the template's {'.'.join(path)} must be an integer, 0 or more, not {value!r:.80}")
        return count


def as_count(value: object) -> int | None:
    """The value as a replica count, or None unless it is a whole number, 0 or more."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**63 and value == int(value):
        return int(value)
    return None


@sized_cache(MIB)
def _type_id(api_version: str, kind: str) -> TypeId:
    return TypeId(api_version, kind)


def _demand(type_id: TypeId, manifest: Manifest) -> Demand:
    try:
        pod = podspec.pod_spec(type_id, manifest)
        request = tuple(pod.request().items())
        is_simple = not (pod.init_containers or pod.resources)
        return _shared_demand(request, request if is_simple else tuple(pod.full_request().items()))
    except ValueError as error:
        return Demand({}, "", {}, f"the template's resource request cannot be read: {error}")


@sized_cache(8 * MIB)
def _shared_demand(amounts: tuple[tuple[str, int], ...], full: tuple[tuple[str, int], ...]) -> Demand:
    request = {shared(name): amount for name, amount in amounts}
    return Demand(
        request, trigger_record.request_hash(request), {shared(name): amount for name, amount in full if amount > 0}
    )
