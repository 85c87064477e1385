"""The Deployments and StatefulSets that Argo CD has delivered to a member, with their autoscalers."""

import msgspec

from kubeadmiral_py.agent.watching import MemberWatches, Reader
from kubeadmiral_py.api import gojson, kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.api.podspec import PodSpec
from kubeadmiral_py.api.reported_workloads import Autoscaler, Workload, name_of
from kubeadmiral_py.kube.client import Client

_TRACKING_ID = "argocd.argoproj.io/tracking-id"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MANAGER = "argocd"  # how the names of Argo CD's field managers begin


class _FieldManager(msgspec.Struct):
    manager: str = ""


class _Metadata(msgspec.Struct, rename="camel"):
    generation: int = 0
    annotations: dict[str, str] = {}
    managed_fields: list[_FieldManager] = []


class _Template(msgspec.Struct):
    spec: PodSpec


class _Spec(msgspec.Struct):
    template: _Template
    replicas: int = 1


class _Status(msgspec.Struct, rename="camel"):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    ready_replicas: int = 0
    available_replicas: int = 0


class _Workload(msgspec.Struct):
    metadata: _Metadata
    spec: _Spec
    status: _Status = msgspec.field(default_factory=_Status)


class _AppliedSpec(msgspec.Struct):
    replicas: int | None = None


class _Applied(msgspec.Struct):
    spec: _AppliedSpec


class _Target(msgspec.Struct):
    kind: str
    name: str


class _AutoscalerSpec(msgspec.Struct, rename="camel"):
    scale_target_ref: _Target
    max_replicas: int
    min_replicas: int = 1


class _Autoscaler(msgspec.Struct):
    spec: _AutoscalerSpec


def _read_workload(body: msgspec.Raw) -> Workload | None:
    """None unless Argo CD delivered it. If Argo CD tracks resources by label, only the field manager shows that."""
    found = msgspec.json.decode(body, type=_Workload)
    metadata, status = found.metadata, found.status
    if not (
        _TRACKING_ID in metadata.annotations or any(f.manager.startswith(_MANAGER) for f in metadata.managed_fields)
    ):
        return None
    applied = gojson.stored(metadata.annotations.get(_LAST_APPLIED), _Applied)
    return Workload(
        desired=found.spec.replicas,
        pods=status.replicas,
        updated=status.updated_replicas,
        ready=status.ready_replicas,
        available=status.available_replicas,
        requests={name: min(amount, 2**62) for name, amount in found.spec.template.spec.full_request().items()},
        is_behind=status.observed_generation < metadata.generation,
        has_applied_count=applied is not None and applied.spec.replicas is not None,
    )


_READERS: dict[Kind, Reader] = {
    kinds.DEPLOYMENT: _read_workload,
    kinds.STATEFUL_SET: _read_workload,
    kinds.AUTOSCALER: lambda body: msgspec.json.decode(body, type=_Autoscaler).spec,
}


class Workloads(MemberWatches):
    """Without the right to read one of the three kinds, `problem` says so, and nothing is reported."""

    drops_unreadable = True  # a workload's old counts must not pass for current ones

    def __init__(self, client: Client, catch_up_seconds: float) -> None:
        super().__init__(client, _READERS, list(_READERS), _READERS, catch_up_seconds)

    def by_name(self) -> dict[str, Workload]:
        autoscalers = {}
        for key, spec in self.objects[kinds.AUTOSCALER].items():
            target = kinds.make_key(kinds.split_key(key)[0], spec.scale_target_ref.name)
            autoscalers[name_of(spec.scale_target_ref.kind, target)] = Autoscaler(spec.min_replicas, spec.max_replicas)
        named = (
            (name_of(kind.name, key), workload)
            for kind in (kinds.DEPLOYMENT, kinds.STATEFUL_SET)
            for key, workload in self.objects[kind].items()
        )
        return {name: msgspec.structs.replace(each, autoscaler=autoscalers.get(name)) for name, each in named}
