"""What a drain would do with each object on a cluster: move it, leave it there, or refuse because of it."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import FederatedObject, ObjectClass, Rule, faults, followed_claims, namespace_of, supporting
from kubeadmiral_py.inspect import departures, pods
from kubeadmiral_py.inspect.departures import Fate, is_listed, unreadable_keys, why_unreadable
from kubeadmiral_py.inspect.runner import IN_THE_END
from kubeadmiral_py.inspect.survival import protection_of
from kubeadmiral_py.maintenance import consent
from kubeadmiral_py.maintenance.fleet import LiveFleet
from kubeadmiral_py.manifests import names
from kubeadmiral_py.whatif.baseline import Baseline
from kubeadmiral_py.whatif.converge import converge
from kubeadmiral_py.whatif.effects import Effects, Move


@dataclass
class Plan:
    """What a drain would do. The maps are from a federated object's key to a reason."""

    effects: Effects
    refusals: dict[str, str] = field(default_factory=dict)  # if there are any, the drain must not begin
    stuck: dict[str, str] = field(default_factory=dict)  # with --force the rest is moved, and the drain then fails
    down: dict[str, str] = field(default_factory=dict)  # objects whose pods stop with the cluster
    discarded: dict[str, str] = field(default_factory=dict)  # deleted with consent, and their data or pods are lost
    lapses: dict[str, str] = field(default_factory=dict)  # workloads that would survive less of a later loss
    consents: list[str] = field(default_factory=list)  # the objects on which the drain writes consent
    idle: list[str] = field(default_factory=list)  # objects that stay, but run no pods on the cluster


def _completions(obj: FederatedObject | None) -> int:
    return sum(obj.entries.completions().values()) if obj else 0


class Planner:
    """Tries a drain on the fleet in memory."""

    def __init__(self, fleet: LiveFleet, cluster: str, force: bool, ignore_stateful: bool) -> None:
        self._fleet, self._world, self._runner, self._cluster = fleet, fleet.world, fleet.runner, cluster
        self._force, self.accepts_downtime = force, force or ignore_stateful

    def plan(self, written: Set[str], keeps_written: bool) -> Plan:
        """Plan the drain. `written` has the objects on which an earlier run wrote consent."""
        world, cluster = self._world, self._cluster
        here = [obj for obj in world.readable_objects() if not obj.deleting and is_listed(obj, cluster)]
        stateful = [obj for obj in here if self._is_stateful(obj) and pods.has_pods(world, obj, cluster)]
        mounts = self._mounts(here)
        offered = {obj.key for obj in stateful if self._force or (keeps_written and obj.key in written)}
        offered |= {key for key in mounts if self._force or (keeps_written and key in written)}
        while True:  # keep consent only for replaced objects; withdrawing it from one can affect the others
            with world.undo_log.trial():
                plan, replaced = self._try(here, offered, written)
            usable = {key for key in offered & replaced if mounts.get(key, set()) <= replaced}
            if usable == offered:
                break
            offered = usable
        theirs = {obj.key for obj in here if consent.is_written(obj, cluster)} - written
        plan.consents = sorted(offered - theirs)
        for key in unreadable_keys(world):
            if why := why_unreadable(self._runner, self._fleet.inventory.encoded, key, cluster):
                plan.stuck[key] = why
        if not self._force:
            plan.refusals |= plan.stuck
        return plan

    def _try(self, here: list[FederatedObject], offered: Set[str], written: Set[str]) -> tuple[Plan, set[str]]:
        """Drain the cluster in the world. Returns the plan, and the objects that are replaced on other clusters."""
        world, cluster = self._world, self._cluster
        baseline = Baseline(world, self._runner.now)
        promises = {obj.key: protection_of(world, obj.key, self._runner.now) for obj in here}
        world.put(kinds.CLUSTER, cluster, faults.drained(names.cluster(world, cluster)))
        for obj in here:
            if obj.key in offered or obj.key in written:
                change = consent.add if obj.key in offered else consent.remove
                world.put(obj.kind, obj.key, consent.changed(obj, change, cluster))
        ours = world.in_serving_order(sorted(obj.key for obj in here if cluster in obj.entries.placed))
        passes = converge(self._runner, ours, tells_graceful=True)
        found = baseline.compare(world, {cluster: "drained"}, passes, {})
        plan = Plan(Effects(found.moves, loads=found.loads, evictions=found.evictions))
        for obj in here:
            self._sort(plan, obj, world.object(obj.key) or obj)
        for key, before in promises.items():
            after = before and protection_of(world, key, self._runner.now, without=(cluster,))
            if before and after and after.is_short and after.worst_case < before.worst_case:
                plan.lapses[key] = (
                    f"a further loss may leave {after.worst_case} of the {after.promised} replicas promised"
                )
        for each in found.unplaced:  # existing consent, or --no-guard, deletes these with no replacement
            if each.object in passes.causes and not each.stranded and each.replicas > each.already:
                why = f"it would be deleted from {cluster}, and no other cluster takes {each.replicas} of its replicas"
                plan.discarded.pop(each.object, None)
                (plan.discarded if self._force else plan.refusals)[each.object] = why
        for key, why in self._left_without(found.moves, plan.idle):
            (plan.down if self._force else plan.refusals)[key] = why
        replaced = {
            move.object
            for move in found.moves
            if move.after.get(cluster, 0) == 0
            and sum(gain for gain in move.gains.values() if gain > 0) >= -move.gains.get(cluster, 0) > 0
        }
        # A Job's completions cannot grow, so those of a share are replaced only by a cluster that has none of it yet.
        replaced -= {old.key for old in here if _completions(world.object(old.key)) < _completions(old)}
        return plan, replaced

    def _left_without(self, moves: list[Move], staying: list[str]) -> Iterator[tuple[str, str]]:
        """The workloads that would go where a Service or a ConfigMap that they use has no copy at all."""
        served: defaultdict[str, list[FederatedObject]] = defaultdict(list)
        for obj in filter(None, map(self._world.object, staying)):
            if self._world.classify(obj).object_class is ObjectClass.SUPPORTING and obj.policy_key and not obj.follows:
                served[namespace_of(obj)].append(obj)
        for move in moves if served else ():
            if (workload := self._world.object(move.object)) and self._world.classify(workload).may_have_pods:
                for obj in served[namespace_of(workload)] if move.after else ():
                    if move.after.keys().isdisjoint(obj.entries.union()) and supporting.uses(workload, obj):
                        name, where = f"{obj.template.type_id.kind} {obj.template.key}", names_text(sorted(move.after))
                        yield move.object, f"it uses {name}, which is not placed on {where}: widen that one's policy"

    def _sort(self, plan: Plan, old: FederatedObject, new: FederatedObject) -> None:
        """Add one object to the part of the plan where it belongs."""
        world, key = self._world, old.key
        if is_listed(new, self._cluster) and pods.has_pods(world, new, self._cluster):
            fate, why = departures.fate(world, new, self._cluster, self._runner.preview(key, IN_THE_END))
            is_refused = fate is Fate.STATEFUL and not self.accepts_downtime
            (plan.stuck if fate is Fate.STUCK else plan.refusals if is_refused else plan.down)[key] = why
        elif is_listed(new, self._cluster):
            plan.idle.append(key)
        elif self._is_stateful(old):
            # With the guard on, a stateful object that leaves has consent. With it off, only --force is consent.
            has_consent = self._force or Rule.DATA in world.options.guard
            why = f"it is stateful ({world.classify(old).why}), and is deleted from {self._cluster} with its data"
            (plan.discarded if has_consent else plan.refusals)[key] = why

    def _is_stateful(self, obj: FederatedObject) -> bool:
        return self._world.classify(obj).object_class is ObjectClass.STATEFUL

    def _mounts(self, here: list[FederatedObject]) -> dict[str, set[str]]:
        """For each claim that pods on the cluster mount, the workloads that mount it."""
        found, keys_here = defaultdict(set), {obj.key for obj in here}
        for obj in here:
            for claim in followed_claims.mounted_by(obj, self._world.assume_cache):
                if claim.key in keys_here and pods.has_pods(self._world, obj, self._cluster):
                    found[claim.key].add(obj.key)
        return dict(found)
