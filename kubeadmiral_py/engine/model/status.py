"""What KubeAdmiral reports of a workload in the member clusters. It is kept encoded, since few passes read it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kubeadmiral_py.api import placements, podspec, slim, times, workload_kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.model.template import as_count
from kubeadmiral_py.errors import InputError

DELIVERED = "OK"
USUAL_COUNTS = ("status.availableReplicas", "status.readyReplicas")
STARTING_SECONDS = 120  # replicas that are unavailable for less than this are taken to be starting
_DEEPEST_COUNT = 3  # such as status.workers.ready
_ENDINGS = {ending: frozenset(ending.split(",")) for ending in sorted(workload_kinds.ENDINGS)}
_ENDING_PARTS = frozenset().union(*_ENDINGS.values())
_ENDING_FIELDS = sorted({field for field, _, _ in (each.partition("=") for each in _ENDING_PARTS) if "." in field})
_ENDING_PATHS = [tuple(field.split(".")) for field in _ENDING_FIELDS]


class _Collected(msgspec.Struct, rename="camel"):
    cluster: str
    error: str | None = None
    collected_fields: dict[str, Any] | None = None


class _Body(msgspec.Struct):
    clusters: list[_Collected] | None = None
    last_update_time: Any = msgspec.field(default=None, name="lastUpdateTime")


class MemberStatus(msgspec.Struct, array_like=True):
    """One cluster's entry in a CollectedStatus."""

    error: str
    counts: dict[str, int]  # every whole number that was collected, by its dotted path
    conditions: dict[str, bool]  # those that are True or False, by type

    @property
    def generation(self) -> int | None:
        return self.counts.get("metadata.generation")

    @property
    def autoscaler_maximum(self) -> int | None:
        """The bridge to Argo CD reports this when an autoscaler in the member owns the count."""
        return self.counts.get("autoscaler.maxReplicas")

    @property
    def inferred_for(self) -> int | None:
        """With no agent, the bridge to Argo CD knows only a lower bound of the available pods, out of this many."""
        return self.counts.get("application.replicas")

    @property
    def has_other_workloads(self) -> bool:
        """Whether its Application has workloads besides the counted one, which run whatever count it is given."""
        return bool(self.counts.get("application.otherWorkloads"))

    @property
    def runs_at_zero(self) -> bool:
        """Whether a count of 0 leaves it pods: those workloads', or an autoscaler's, whose minimum cannot be 0."""
        return self.has_other_workloads or bool(self.autoscaler_maximum and self.pods)

    @property
    def pods_added_beside(self) -> int:
        """The pods that autoscalers have added to those other workloads, above their minimums."""
        return self.counts.get("application.addedPods", 0)

    @property
    def pods(self) -> int:
        """How many pods are known to exist."""
        return max(self.counts.get(path, 0) for path in ("status.replicas", *USUAL_COUNTS))

    @property
    def is_rolling(self) -> bool:
        return self.counts.get("status.updatedReplicas", 0) < self.counts.get("status.replicas", 0)

    @property
    def is_current(self) -> bool:
        """Whether the member's workload controller had seen the object's latest spec when this was collected."""
        observed = self.counts.get("status.observedGeneration")
        return not self.error and (observed is None or observed >= (self.generation or 0))


class Shortage(msgspec.Struct, frozen=True, gc=False):
    """A member that reports fewer available pods than it wants. No status says since when, so a watch times it."""

    cluster: str
    most_available: int
    updated: int | None  # the pods of the new revision, during a rollout
    reported: float | None  # the latest time in its conditions, or else its entry's, or else the whole status's
    began: float | None = None  # when a watch saw it begin or last make progress

    @classmethod
    def of(cls, entry: _Collected, member: MemberStatus, updated_at: Any) -> "Shortage | None":
        counts = member.counts
        available = next((counts[path] for path in USUAL_COUNTS if path in counts), 0)
        wanted = member.inferred_for or counts.get("spec.replicas", counts.get("status.replicas", 0))
        if member.error or available >= wanted:
            return None
        conditions = podspec.dig(entry.collected_fields, ("status", "conditions"))
        listed = conditions if isinstance(conditions, list) else ()
        given = (podspec.dig(each, (name,)) for each in listed for name in ("lastTransitionTime", "lastUpdateTime"))
        changed_at = podspec.dig(entry.collected_fields, (placements.CHANGED_AT,)) or updated_at
        reported = max(filter(None, map(parsed_time, given)), default=parsed_time(changed_at))
        updated = counts.get("status.updatedReplicas", 0) if member.is_rolling else None
        return cls(entry.cluster, available, updated, reported)

    def following(self, earlier: "Shortage | None", now: float) -> "Shortage":
        """A pod that is ready now and then, as in a crash loop, is progress only the first time."""
        if earlier is None or self.updated != earlier.updated or self.most_available > earlier.most_available:
            return msgspec.structs.replace(self, began=now)
        return earlier


class CollectedStatus(msgspec.Struct, frozen=True, gc=False):
    """A CollectedStatus or ClusterCollectedStatus, stored under its federated object's key."""

    encoded: bytes
    endings: tuple[tuple[str, tuple[str, ...]], ...]  # by cluster, the signals that end a job of some kind
    owner_uid: str = ""
    updated: float | None = None  # the bridge to Argo CD renews this at each change, and KubeAdmiral never does
    has_autoscaler: bool = False
    shortages: tuple[Shortage, ...] = ()

    @classmethod
    def of(cls, manifest: Manifest) -> "CollectedStatus":
        try:
            body = msgspec.convert(manifest, _Body)
        except msgspec.ValidationError as error:
            raise InputError(str(error).replace("`$.", "`")) from None
        entries = body.clusters or []
        members = {
            each.cluster: MemberStatus(
                each.error or "", dict(_counts(each.collected_fields)), _conditions(each.collected_fields)
            )
            for each in entries
        }
        owners = podspec.dig(manifest, ("metadata", "ownerReferences"))
        owner = podspec.dig(owners[0], ("uid",)) if isinstance(owners, list) and owners else None
        signals = ((each.cluster, _endings(each.collected_fields, members[each.cluster])) for each in entries)
        return cls(
            encoded=slim.encoded(members),
            endings=tuple(each for each in signals if each[1]),
            updated=parsed_time(body.last_update_time),
            owner_uid=owner if isinstance(owner, str) else "",
            shortages=tuple(filter(None, (Shortage.of(e, members[e.cluster], body.last_update_time) for e in entries))),
            has_autoscaler=any(member.autoscaler_maximum is not None for member in members.values()),
        )

    def shortage_on(self, cluster: str) -> Shortage | None:
        return next((each for each in self.shortages if each.cluster == cluster), None)

    def members(self) -> dict[str, MemberStatus]:
        return msgspec.json.decode(self.encoded, type=dict[str, MemberStatus])


class Delivered(msgspec.Struct, rename="camel", omit_defaults=True):
    """One cluster's entry in a federated object's `status.clusters`."""

    cluster: str
    status: str = ""
    last_observed_generation: int = 0  # the generation of the member's object after it was last written

    @property
    def reason(self) -> str:
        return self.status.partition(": ")[0]

    @property
    def message(self) -> str:
        """The bridge to Argo CD adds one to its reasons, and KubeAdmiral never does."""
        return self.status.partition(": ")[2]


class _Condition(msgspec.Struct, rename="camel", omit_defaults=True):
    last_update_time: Any = None


class Delivery(msgspec.Struct, rename="camel", omit_defaults=True):
    """A federated object's own `status`: how far the sync controller has got with copying it to the members."""

    synced_generation: int | None = None
    clusters: list[Delivered] | None = None
    conditions: list[_Condition] | None = None

    @classmethod
    def encode(cls, status: Any) -> bytes:
        """Encode an object's `status`. A missing or unreadable one gives empty bytes, and does not stop scheduling."""
        try:
            return slim.encoded(msgspec.convert(status, cls)) if status else b""
        except msgspec.ValidationError:
            return b""

    @classmethod
    def decode(cls, encoded: bytes) -> "Delivery":
        return msgspec.json.decode(encoded, type=cls) if encoded else cls()

    def has_reached(self, generation: int) -> bool:
        """False if this status is known to describe an earlier generation of the federated object."""
        return self.synced_generation is None or self.synced_generation >= generation

    @property
    def updated(self) -> float | None:
        """When KubeAdmiral last changed a member's copy. The bridge to Argo CD gives no time."""
        return max(filter(None, (parsed_time(each.last_update_time) for each in self.conditions or ())), default=None)

    def by_cluster(self) -> dict[str, Delivered]:
        return {each.cluster: each for each in self.clusters or ()}


def _counts(fields: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, int]]:
    for name, value in fields.items() if isinstance(fields, dict) else ():
        if (count := as_count(value)) is not None:
            yield prefix + name, count
        elif depth < _DEEPEST_COUNT:
            yield from _counts(value, f"{prefix}{name}.", depth + 1)


def parsed_time(text: Any) -> float | None:
    try:
        return times.parse_time(text) if isinstance(text, str) else None
    except ValueError:
        return None


def _conditions(fields: Any) -> dict[str, bool]:
    listed = podspec.dig(fields, ("status", "conditions"))
    return {
        str(each.get("type")): each["status"] == "True"
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict) and each.get("status") in ("True", "False")
    }


def _endings(fields: Any, member: MemberStatus) -> tuple[str, ...]:
    """The signals of a job's end in one entry. The kind is not known here, so those of every kind are kept."""
    signals = [f"{name}={value}" for name, value in member.conditions.items()]
    signals += [f"{'.'.join(at)}={value}" for at in _ENDING_PATHS if isinstance(value := podspec.dig(fields, at), str)]
    shown = _ENDING_PARTS.intersection(signals)
    return tuple(ending for ending, parts in _ENDINGS.items() if parts <= shown) if shown else ()
