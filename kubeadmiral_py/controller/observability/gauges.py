"""The metrics that are read from the controller's state when they are scraped."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from kubeadmiral_py.api import keys
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.observability.problems import ProblemCounts
from kubeadmiral_py.controller.observability.reporter import Reporter
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import ProblemKind, QueueClass, World
from kubeadmiral_py.engine.features.failover.plugin import Failover
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.runtime.fleet import FleetCache

# The gauges that count the objects with an annotation.
_BY_ANNOTATION = {
    "failed_over_objects": (keys.FAILED_OVER_FROM, "Objects that are away from a failed cluster."),
    "held_objects": (keys.HELD, "Objects with a removal that the guard holds."),
    "moving_objects": (keys.MOVE, "Graceful moves under way."),
    "left_behind_objects": (
        keys.LEFT_BEHIND,
        "Objects that may have a copy on a cluster that they left while it was unready.",
    ),
}


def register_queue(metrics: Metrics, queue: WorkQueue, waiting_for_turn: Callable[[], int]) -> None:
    """Add the gauges of the work queue. The objects that wait for their turn count as backlog."""

    def depths() -> dict[str, int]:
        queued = {each.name.lower(): queue.depth(each) for each in QueueClass}
        return queued | {"backlog": queued["backlog"] + waiting_for_turn()}

    metrics.sample("queue_depth", "Objects waiting.", depths, label="priority")
    metrics.sample("queue_oldest_age_seconds", "How long the oldest has waited.", queue.oldest_age)


def register(
    metrics: Metrics,
    cache: FleetCache,
    ownership: Ownership,
    reporter: Reporter,
    counts: ProblemCounts,
) -> None:
    """Add the gauges that describe the fleet and the objects of this replica's shards."""
    sample, world, indexes = metrics.sample, cache.world, cache.world.indexes

    def ours(object_keys: Collection[str]) -> Collection[str]:
        return (
            object_keys if len(ownership.active) == ownership.shards else list(filter(ownership.works_on, object_keys))
        )

    def annotated(annotation: str) -> int:
        return len(ours(indexes.by_annotation[annotation]))

    sample("objects", "Federated objects in the cache.", lambda: len(world.objects))
    sample("clusters", "Joined clusters.", lambda: int(world.fleet.index.joined.sum()))
    sample(
        "unknown_clusters", "Clusters whose status lacks too much to schedule by.", lambda: len(world.fleet.index.gaps)
    )
    sample(
        "failover_suspended",
        "1 while maxUnreadyPercent stops a profile's failovers.",
        lambda: _suspended(world),
        label="profile",
    )
    optional = {kind.name: each for kind, each in cache.reflectors.items() if each.is_optional}
    sample(
        "unwatched_kinds",
        "1 while an optional kind's CRD or permission is missing.",
        lambda: {name: 1 if reflector.is_refused else 0 for name, reflector in optional.items()},
        label="kind",
    )
    sample("shards", "The number of shards.", lambda: ownership.shards)
    sample("shards_held", "The shards that this replica works on.", lambda: len(ownership.active))
    sample("unplaced_objects", "Objects with a policy, and no cluster.", lambda: len(ours(indexes.unplaced)))
    sample("failing_objects", "Objects whose last pass failed or was blocked.", lambda: len(reporter.failing))
    sample(
        "pending_replicas",
        "Replicas that wait for room.",
        lambda: sum(indexes.pending[key] for key in ours(indexes.pending)),
    )
    for name, (annotation, description) in _BY_ANNOTATION.items():
        sample(name, description, partial(annotated, annotation))
    sample(
        "stalled_moves",
        "Graceful moves with no step for stalledAfter.",
        lambda: len(ours(reporter.stalled & indexes.by_annotation[keys.MOVE])),
    )
    sample(
        "problems", "Objects with a problem, as `status` lists them.", lambda: _by_kind(counts.objects), label="kind"
    )
    sample("problem_replicas", "The replicas that those affect.", lambda: _by_kind(counts.replicas), label="kind")
    sample(
        "placed_replicas",
        "Replicas that are placed on a cluster.",
        lambda: {name: counts.placed[name] for name in world.clusters},
        label="cluster",
    )
    sample(
        "cluster_ready",
        "1 while a cluster is ready.",
        lambda: {name: 1 if cluster.traits.ready else 0 for name, cluster in world.clusters.items()},
        label="cluster",
    )
    sample(
        "cluster_draining",
        "1 while a cluster has the drain taint.",
        lambda: {name: 1 if cluster.traits.draining else 0 for name, cluster in world.clusters.items()},
        label="cluster",
    )


def _by_kind(totals: Mapping[ProblemKind, int]) -> dict[str, float]:
    return {kind.value: total for kind, total in totals.items()}


def _suspended(world: World) -> dict[str, float]:
    profiles = world.profile_cache.built.values()
    failovers = ((each.name, hooks) for each in profiles for hooks in each.hooks if isinstance(hooks, Failover))
    return {name: 1 if failover.is_suspended(world.fleet.index) else 0 for name, failover in failovers}
