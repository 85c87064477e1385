"""The workload inside a federated object: the few facts that every pass reads, and the rest compressed."""

import zlib
from collections.abc import Mapping
from typing import Any

import msgspec

from kubeadmiral_py.api import gojson, keys, kinds, podspec, workload_kinds
from kubeadmiral_py.api.caches import sized_cache
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.limits import MIB
from kubeadmiral_py.api.podsets import Described
from kubeadmiral_py.api.slim import shared
from kubeadmiral_py.engine.model.demand import Demand, read_demand
from kubeadmiral_py.errors import SchedulingError

_USUAL_REPLICAS_PATH = ("spec", "replicas")
_SUSPEND_PATHS = ("spec", "suspend"), ("spec", "runPolicy", "suspend")
# A small window avoids most of zlib's set-up time, which dominates for a 2 kB template.
_WINDOW_BITS = -11
_NUMBER = int | float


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
    whole: int | None  # the replicas in a whole copy, if the pod sets give that number
    usual_replicas: Any
    ordinals_start: Any
    packed: bytes
    is_preemptible: bool = False
    is_suspended: bool = False
    lingers: bool = False  # it is a job whose pods may outlive its end
    annotations: tuple[tuple[str, str], ...] = ()  # only those with our prefix

    @classmethod
    def of(cls, manifest: Manifest) -> "Template":
        head = msgspec.convert(manifest, _Head)
        metadata = head.metadata or _Metadata()
        type_id = _type_id(head.api_version, head.kind)
        packer = zlib.compressobj(1, zlib.DEFLATED, _WINDOW_BITS, 4)
        asked, whole = read_demand(type_id, manifest)
        return cls(
            type_id=type_id,
            key=kinds.make_key(metadata.namespace or "", metadata.name or ""),
            generation=metadata.generation or 0,
            demand=asked,
            whole=whole,
            usual_replicas=podspec.dig(manifest, _USUAL_REPLICAS_PATH),
            ordinals_start=podspec.dig(manifest, ("spec", "ordinals", "start")),
            annotations=_our_annotations(podspec.dig(manifest, ("metadata", "annotations"))),
            is_preemptible=podspec.dig(manifest, ("metadata", "annotations", keys.PREEMPTIBLE)) in ("true", True),
            is_suspended=_is_suspended(type_id, manifest),
            lingers=workload_kinds.of(type_id).shutdown_delay(manifest, ()) > 0,
            packed=packer.compress(msgspec.json.encode(manifest, order="sorted")) + packer.flush(),
        )

    def with_pod_sets(self, custom: tuple[Described, ...] | None, claim_templates: Mapping[str, Any]) -> "Template":
        """A copy whose demand is read from these pod sets, or from the table of kinds if there are none."""
        if self.demand.problem:
            return self
        asked, whole = read_demand(self.type_id, self.manifest(), custom, claim_templates)
        return msgspec.structs.replace(self, demand=asked, whole=whole)

    def manifest(self) -> Manifest:
        unpacked: Manifest = msgspec.json.decode(self.encoded())
        return unpacked

    def encoded(self) -> bytes:
        return zlib.decompress(self.packed, _WINDOW_BITS)

    def annotation(self, name: str) -> str:
        """One of the workload's own annotations, which KubeAdmiral does not copy to the federated object."""
        return dict(self.annotations).get(name, "") if self.annotations else ""

    def replicas(self, path: tuple[str, ...]) -> int | None:
        if not path:
            return None
        value = self.usual_replicas if path == _USUAL_REPLICAS_PATH else podspec.dig(self.manifest(), path)
        count = as_count(value)
        if count is None and value is not None:
            raise SchedulingError(f"the template's {'.'.join(path)} must be an integer, 0 or more, not {value!r:.80}")
        return count


def _our_annotations(given: Any) -> tuple[tuple[str, str], ...]:
    listed = given.items() if isinstance(given, dict) else ()
    ours = ((name, value) for name, value in listed if value is not None and str(name).startswith(keys.PREFIX))
    return tuple((shared(name), shared(v if isinstance(v, str) else gojson.encode(v))) for name, v in ours)


def _is_suspended(type_id: TypeId, manifest: Manifest) -> bool:
    """A CronJob's `suspend` stops no pod, so only the kinds that run once count."""
    is_job = bool(workload_kinds.of(type_id).endings)
    return is_job and any(podspec.dig(manifest, path) is True for path in _SUSPEND_PATHS)


def as_count(value: object) -> int | None:
    """The value as a replica count, or None unless it is a whole number, 0 or more."""
    if isinstance(value, _NUMBER) and not isinstance(value, bool) and 0 <= value < 2**63 and value == int(value):
        return int(value)
    return None


@sized_cache(MIB)
def _type_id(api_version: str, kind: str) -> TypeId:
    return TypeId(api_version, kind)
