"""What each namespace's workloads request over the whole fleet."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from kubeadmiral_py.api import devices, keys
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.guard import autoscalers
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.finished import finished_on
from kubeadmiral_py.engine.state.assume_cache import CLAIMS, AssumeCache, Tracker


def per_replica(obj: FederatedObject) -> Request:
    """The resources of one replica that count against a quota, including its pods."""
    demand = obj.template.demand
    request = demand.full | {keys.PODS: sum(count for _, count in demand.pods)}
    if demand.devices:
        claimed = devices.as_resources(demand.devices) | devices.as_plugin_resources(demand.devices)
        request |= {name: request.get(name, 0) + count for name, count in claimed.items()}
    return request


def request_of(obj: FederatedObject, replicas: int) -> Request:
    return {resource: amount * replicas for resource, amount in per_replica(obj).items()}


def quota_freed(namespace: str) -> Hashable:
    """The signal that a workload of the namespace uses less than it did."""
    return Usage, namespace


class Usage(Tracker):
    """The sum of each namespace's requests. Its type is also the signal for any change in that."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self.own: dict[str, Request] = {}  # by object key
        self.used: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by namespace
        self.firm: defaultdict[str, Counter[str]] = defaultdict(Counter)  # the part that is not preemptible
        self.changes: Counter[str] = Counter()  # by namespace

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        before, after = self.own.pop(old.key, {}) if old else {}, self._usage(new) if new else {}
        if new and after:
            self.own[new.key] = after
        if not (before or after):
            return
        is_alike = not (old and new) or (old.is_preemptible, namespace_of(old)) == (
            new.is_preemptible,
            namespace_of(new),
        )
        if before == after and is_alike:
            return
        for obj, request, sign in ((old, before, -1), (new, after, 1)):
            if obj and request:
                self.changes[namespace := namespace_of(obj)] += 1
                for totals in (
                    (self.used[namespace],) if obj.is_preemptible else (self.used[namespace], self.firm[namespace])
                ):
                    for resource, amount in request.items():
                        totals[resource] += sign * amount
        if old and (not is_alike or any(amount > after.get(resource, 0) for resource, amount in before.items())):
            self.cache.fire(quota_freed(namespace_of(old)))
        self.cache.fire(Usage)
        self.cache.fire(CLAIMS)  # the shares decide who is first in line

    def _usage(self, obj: FederatedObject) -> Request:
        """The object's requests over all its clusters, without the extra replicas of a move."""
        if not (obj.entries.placed and obj.holds_room):
            return {}
        move = moves.move(obj.annotations)
        ended = () if obj.is_lingering else finished_on(obj, None)
        shares = obj.running(autoscalers.shares_of(obj, self.cache.counts(obj)))
        replicas = sum(count for name, count in shares.items() if name not in ended)
        if move and move.target:
            # Subtract at most the target's size, so that a forged move record cannot hide more usage.
            target = sum(obj.running(move.target).values())
            replicas = max(target, replicas - target)
        return request_of(obj, replicas)
