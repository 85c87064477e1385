"""Migration: what the user asks for, what was applied, and what the auto-migration controller reports."""

from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, keys, times
from kubeadmiral_py.api.gojson import Int64, Value
from kubeadmiral_py.errors import SchedulingError


class _ReplicasMigration(Value, frozen=True):
    cluster: str
    limited_capacity: Int64


class _WorkloadMigration(Value, frozen=True):
    cluster: str
    valid_until: str


class _Configuration(Value, frozen=True):
    replicas_migrations: tuple[_ReplicasMigration, ...] = ()
    workload_migrations: tuple[_WorkloadMigration, ...] = ()


class _Applied(Value, frozen=True):
    limited_capacity: dict[str, Int64] = msgspec.field(default_factory=dict)
    unavailable_clusters: tuple[_WorkloadMigration, ...] = ()


class _Report(Value, frozen=True):
    estimated_capacity: dict[str, Int64] = msgspec.field(default_factory=dict)
    scheduled_replicas: dict[str, Int64] = msgspec.field(default_factory=dict)


class Migration(NamedTuple):
    """What migrations say of each cluster: the user's limits and evictions, and auto-migration's replica counts."""

    limits: dict[str, int]
    unavailable_until: dict[str, float]
    estimates: dict[str, int]
    scheduled: dict[str, int]


_NONE = Migration({}, {}, {}, {})


def derive_applied(configuration: str, has_replicas: bool) -> str:
    """The applied annotation for a user's configuration. Raises ValueError if that is invalid."""
    asked = gojson.decode(configuration, _Configuration)
    names = [entry.cluster for entries in (asked.replicas_migrations, asked.workload_migrations) for entry in entries]
    if "" in names:
        raise ValueError("a cluster's name is empty")
    if len(set(names)) < len(names):
        raise ValueError("a cluster appears twice")
    if any(entry.limited_capacity < 0 for entry in asked.replicas_migrations):
        raise ValueError("a limitedCapacity is negative")
    if asked.replicas_migrations and not has_replicas:
        raise ValueError("it has replicasMigrations, but the template has no replica count")
    limits = gojson.sort_keys({entry.cluster: entry.limited_capacity for entry in asked.replicas_migrations})
    unavailable = tuple(
        _WorkloadMigration(entry.cluster, times.format_time(times.parse_time(entry.valid_until) // 1))
        for entry in sorted(asked.workload_migrations, key=lambda entry: entry.cluster)
    )
    return gojson.encode(_Applied(limits, unavailable or ()))


def read(applied_text: str | None, report_text: str | None) -> Migration:
    """Parse the applied migration and the auto-migration report. Raises `SchedulingError` if either is invalid."""
    if applied_text is None and report_text is None:
        return _NONE
    name = keys.APPLIED_MIGRATION
    try:
        applied = _Applied() if applied_text is None else gojson.decode(applied_text, _Applied)
        until = {entry.cluster: times.parse_time(entry.valid_until) for entry in applied.unavailable_clusters}
        name = keys.AUTO_MIGRATION_INFO
        report = _Report() if report_text is None else gojson.decode(report_text, _Report)
    except ValueError as error:
        raise SchedulingError(f"annotation {name} cannot be read: {error}") from None
    estimates = {cluster: count for cluster, count in report.estimated_capacity.items() if count >= 0}
    return Migration(applied.limited_capacity, until, estimates, report.scheduled_replicas)
