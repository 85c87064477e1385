"""Reading an Argo CD Application, and inferring from its health how many replicas are available."""

from contextlib import suppress
from typing import Any, NamedTuple

from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.api.reported_workloads import name_of
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.api.text import clipped
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.argocd import secrets
from kubeadmiral_py.engine import Contents

HEALTHY, PROGRESSING = "Healthy", "Progressing"
# Any of these kustomize fields makes Argo CD render one Application at a time (see its AllowsConcurrentProcessing).
_RENDERED_ALONE = (
    *("namespace", "namePrefix", "nameSuffix", "images"),
    *("commonLabels", "commonAnnotations", "patches", "components"),
)
_COUNTED = (("apps", kinds.DEPLOYMENT.name), ("apps", kinds.STATEFUL_SET.name))  # the kinds that an agent reports
_NAMESPACE, _CRD = "/Namespace", "apiextensions.k8s.io/CustomResourceDefinition"
_ROLLOUT, _STATEFUL_SET = "argoproj.io/Rollout", "apps/StatefulSet"
_HOOKS_WITH_DATA = ("PersistentVolumeClaim", "StatefulSet", "Namespace")
_PRUNING_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_LONGEST_ERROR = 300


class Application(NamedTuple):
    """The fields that the bridge uses. Argo CD's frequent writes to other fields trigger no reconcile."""

    name: str
    uid: str
    placement: str  # empty if it lacks the label
    owner: str  # its ApplicationSet, if any
    created: str
    deleting: bool
    destination: str  # the cluster's name, or empty if the Application gives a server URL
    address: bytes
    replicas: int | None  # from the annotation that the ApplicationSet's template sets
    health: str
    is_current: bool  # it is Synced to its current spec, so `health` describes that spec
    is_half_synced: bool  # its last sync is running or has failed, so some of its resources may be missing
    may_have_wrong_count: bool  # Argo CD may have rendered it with another Application's count
    contents: Contents  # its resources, except hooks without data
    lists_everything: bool  # Argo CD has compared the repository with the cluster, so `contents` is complete
    workloads: tuple[str, ...]  # those whose pods an agent can count, as a report names them
    scaled: frozenset[str]  # the names in `kustomize.replicas`
    ignores_replicas: bool  # its ignoreDifferences covers a workload's spec.replicas
    respects_ignored: bool  # a sync leaves the ignored fields alone too
    preserves_resources: bool  # its ApplicationSet will delete it without deleting what it delivered
    error: str  # why Argo CD cannot compare or sync it
    contact: float  # the last time at which Argo CD certainly reached its cluster, or 0

    @property
    def has_autoscaler(self) -> bool:
        return self.contents.has_autoscaler

    @property
    def uncounted(self) -> set[str]:
        """The kinds whose pods no agent counts, and which run whatever the count is, such as Job."""
        found = ((name, kind) for name, kind in self.contents.by_name.items() if name != _STATEFUL_SET)
        return {name for name, kind in found if kind.may_have_pods and kind.object_class is ObjectClass.STATEFUL}

    @classmethod
    def of(cls, manifest: Manifest) -> "Application":
        metadata, sync = manifest["metadata"], dig(manifest, ("status", "sync"))
        replicas = parse_integer(dig(metadata, ("annotations", keys.APPLICATION_REPLICAS)))
        # Just after an edit, Synced and Healthy still describe the previous source.
        field = "sources" if dig(manifest, ("spec", "sources")) else "source"
        sources = dig(manifest, ("spec", "sources")) or [dig(manifest, ("spec", "source"))]
        is_compared = dig(sync, ("comparedTo", field)) == dig(manifest, ("spec", field))
        is_current = is_compared and dig(sync, ("status",)) == "Synced"
        phase = _text(manifest, "status", "operationState", "phase")
        resources = [each for each in _list(manifest, "status", "resources") if _lasts(each)]
        contents = _contents(resources)
        owners = [o["name"] for o in metadata.get("ownerReferences", ()) if o["kind"] == kinds.APPLICATION_SET.name]
        prunes = any(name.startswith(_PRUNING_FINALIZER) for name in metadata.get("finalizers", ()))
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            placement=_text(metadata, "labels", keys.PLACEMENT_LABEL),
            owner=owners[0] if owners else "",
            created=metadata["creationTimestamp"],
            deleting="deletionTimestamp" in metadata,
            destination=_text(manifest, "spec", "destination", "name"),
            address=secrets.address(_text(manifest, "spec", "destination", "server").encode()),
            replicas=replicas if replicas is not None and 0 <= replicas < 2**31 else None,
            health=_text(manifest, "status", "health", "status"),
            is_current=is_current,
            is_half_synced=not is_current and phase not in ("", "Succeeded"),
            may_have_wrong_count=any(map(_may_mix_up_counts, sources)),
            contents=contents,
            lists_everything=bool(resources) and dig(sync, ("status",)) in ("Synced", "OutOfSync"),
            workloads=() if _ROLLOUT in contents.kinds else _workloads(resources),
            scaled=frozenset(_text(e, "name") for source in sources for e in _list(source, "kustomize", "replicas")),
            ignores_replicas=any(map(_covers_replicas, _list(manifest, "spec", "ignoreDifferences"))),
            respects_ignored="RespectIgnoreDifferences=true" in _list(manifest, "spec", "syncPolicy", "syncOptions"),
            preserves_resources=bool(owners) and not prunes,
            error=clipped(_error(manifest), _LONGEST_ERROR),
            contact=_contact(manifest),
        )


class Health(NamedTuple):
    """A Placement's availability in one cluster. Argo CD counts no pods, so only Healthy confirms a count."""

    available: int = 0
    last_healthy: int = 0  # the count at which it was last healthy

    def after(self, application: Application, decided: int) -> "Health":
        """Update the availability. An Application that is scaling keeps the count that it had when last Healthy."""
        count = application.replicas
        is_running = not application.deleting and application.health in (HEALTHY, PROGRESSING)
        if count is None or application.may_have_wrong_count or not is_running:
            return Health()
        if application.is_current and application.health == HEALTHY:
            return Health(min(count, decided), count)
        if application.is_current and count == self.last_healthy:
            return Health()  # Progressing without scaling: pods have failed, or are being replaced
        return Health(min(self.available, count, decided), self.last_healthy)


def _lasts(resource: Manifest) -> bool:
    """A hook is run again at each sync, so only one that holds data is lost with the Application."""
    return not dig(resource, ("hook",)) or _text(resource, "kind") in _HOOKS_WITH_DATA


def _may_mix_up_counts(source: Manifest) -> bool:
    """Argo CD writes `kustomize.replicas` into one checkout, for all the Applications that it is rendering."""
    given = dig(source, ("kustomize",))
    return bool(dig(given, ("replicas",))) and not any(given.get(field) for field in _RENDERED_ALONE)


def _contents(resources: list[Manifest]) -> Contents:
    named = [(f"{_text(each, 'group')}/{_text(each, 'kind')}", _text(each, "name")) for each in resources]
    namespaces = (name for kind, name in named if kind == _NAMESPACE)
    groups = (name.partition(".")[2] for kind, name in named if kind == _CRD)
    return Contents(
        kinds=frozenset(kind for kind, _ in named),
        namespaces=frozenset(filter(None, (_text(each, "namespace") for each in resources))),
        containers=frozenset(filter(None, (*namespaces, *groups))),
    )


def _workloads(resources: list[Manifest]) -> tuple[str, ...]:
    counted = (each for each in resources if (_text(each, "group"), _text(each, "kind")) in _COUNTED)
    named = (each for each in counted if _text(each, "name") and not each.get("requiresPruning"))
    return tuple(name_of(each["kind"], kinds.make_key(_text(each, "namespace"), each["name"])) for each in named)


def _covers_replicas(ignored: Manifest) -> bool:
    if _text(ignored, "kind") not in ("*", "Rollout", *(kind for _, kind in _COUNTED)):
        return False
    return (
        "/spec/replicas" in _list(ignored, "jsonPointers")
        or ".spec.replicas" in _list(ignored, "jqPathExpressions")
        or "kube-controller-manager" in _list(ignored, "managedFieldsManagers")
    )


def _error(manifest: Manifest) -> str:
    for condition in _list(manifest, "status", "conditions"):
        if _text(condition, "type").endswith("Error"):
            return _text(condition, "message")
    operation = dig(manifest, ("status", "operationState"))
    has_failed = _text(operation, "phase") in ("Failed", "Error") or dig(operation, ("retryCount",))
    return _text(operation, "message") if has_failed and _text(operation, "phase") != "Succeeded" else ""


def _contact(manifest: Manifest) -> float:
    """`reconciledAt` proves nothing: Argo CD renews it from its cache, as Synced and Healthy, on a dead cluster."""
    operation, health = dig(manifest, ("status", "operationState")), dig(manifest, ("status", "health"))
    proofs = (
        _text(operation, "finishedAt") if _text(operation, "phase") == "Succeeded" else "",
        _text(health, "lastTransitionTime") if _text(health, "status") in (HEALTHY, PROGRESSING, "Degraded") else "",
    )
    with suppress(ValueError):
        return max(map(times.parse_time, filter(None, proofs)))
    return 0


def _list(manifest: Manifest, *path: str) -> list[Any]:
    found = dig(manifest, path)
    return found if isinstance(found, list) else []


def _text(manifest: Manifest, *path: str) -> str:
    found = dig(manifest, path)
    return found if isinstance(found, str) else ""
