"""Rule 2 for a claim that KubeAdmiral's follower controller places beside the workloads that mount it.

That controller deletes the claim as soon as no workload leads it: when a volume is taken out of a pod template, a
workload is deleted, or following is switched off. KubeAdmiral delivers to the union of all controllers' placements, so
an entry of our own, made beforehand, keeps the claim where it is.
"""

from collections.abc import Container, Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.text import few
from kubeadmiral_py.engine.formats import kept_claim
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.kept_claim import KeptClaim
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.classes import classify, consent, mounted_claims
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Tracker
from kubeadmiral_py.errors import SchedulingError

CLAIM = TypeId("v1", "PersistentVolumeClaim")


class Keeping(NamedTuple):
    """What to write on a claim."""

    clusters: list[str]  # for the placement entry of `keys.CLAIM_KEEPER`
    annotations: dict[str, str | None]


class _ByTemplate(Tracker):
    """Finds the federated object that wraps a resource."""

    only: ClassVar[TypeId | None] = None

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self.keys: dict[tuple[str, str], str] = {}  # by the template's kind and key

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old and self.keys.get(name := (old.template.type_id.kind, old.template.key)) == old.key:
            del self.keys[name]
        if new and self.only in (None, new.template.type_id):
            self.keys[new.template.type_id.kind, new.template.key] = new.key

    def beside(self, obj: FederatedObject, kind: str, name: str) -> FederatedObject | None:
        """The one of this kind and name in the object's namespace."""
        return self.cache.object(self.keys.get((kind, kinds.make_key(namespace_of(obj), name)), ""))


class _Claims(_ByTemplate):
    """A fleet without claims pays only for this one. It fires `_changed` for a claim's namespace."""

    only = CLAIM

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        super().update(old, new)
        if (claim := new or old) and claim.template.type_id == CLAIM:
            self.cache.fire(_changed(claim))


def _changed(obj: FederatedObject) -> Hashable:
    return _Claims, namespace_of(obj)


def keeping(obj: FederatedObject, rules: frozenset[Rule], cache: AssumeCache) -> Keeping | None:
    """None for any other kind."""
    if obj.template.type_id != CLAIM:
        return None
    if Rule.DATA not in rules:
        return Keeping([], {keys.KEPT_CLAIM: None})
    followed, leaders = obj.entries.by_controller().get(keys.FOLLOWER_CONTROLLER, ()), _leaders(obj, cache)
    unmounted = _unmounted(obj, leaders)
    # The write that uses consent removes it, so it waits until the follower controller has let go too.
    discarded = frozenset() if consent(obj, unmounted.intersection(followed)) else consent(obj, unmounted)
    kept, record = unmounted - discarded, kept_claim.read(obj.annotations) or KeptClaim(1, tuple(leaders))
    empty = set(record.empty) & {*followed, *kept}
    if not leaders.keys() <= set(record.leaders):
        empty |= set(followed) - _with_data(obj, only_followed=True)
    lists = (leaders, kept, empty if kept - empty else ())
    written = kept_claim.write(KeptClaim(1, *(tuple(sorted(each)) for each in lists)))
    used_consent = {keys.DISCARD_COPIES: None} if discarded and not obj.entries.placed else {}
    return Keeping(sorted({*followed, *kept}), {keys.KEPT_CLAIM: written, **used_consent})


def _leaders(claim: FederatedObject, cache: AssumeCache) -> dict[str, FederatedObject | None]:
    """One that is created again, or drops its volume, gets another name: it may have left a cluster with no consent."""
    found = {f"{kind}/{name}": cache.of(_ByTemplate).beside(claim, kind, name) for kind, name in claim.follows}
    return {f"{n}/{obj.uid}{'' if _mounts(obj, claim) else '/'}" if obj else n: obj for n, obj in found.items()}


def _mounts(workload: FederatedObject, claim: FederatedObject) -> bool:
    return kinds.split_key(claim.template.key)[1] in mounted_claims(workload.template)


def _clusters_of(leaders: Mapping[str, FederatedObject | None]) -> set[str]:
    return set().union(*(each.entries.union() for each in leaders.values() if each))


def _unmounted(claim: FederatedObject, leaders: Mapping[str, FederatedObject | None]) -> set[str]:
    """The clusters on which the claim is left without a workload that mounts it."""
    placed, record = claim.entries.by_controller(), kept_claim.read(claim.annotations)
    mounted = set(placed.get(keys.FOLLOWER_CONTROLLER, ()))
    if all(leaders.values()) and leaders:  # the follower controller may be behind
        mounted &= _clusters_of(leaders)
    unmounted = set(placed.get(keys.CLAIM_KEEPER, ())) - mounted
    if record and leaders.keys() >= set(record.leaders):
        # Its leaders are stateful, so they have left a cluster with consent, and that covers their claims.
        return unmounted.intersection(record.unmounted)
    return unmounted


def _with_data(claim: FederatedObject, *, only_followed: bool = False) -> set[str]:
    """A copy that only its own policy has placed is empty, unless a workload without followers has mounted it."""
    record, kept = kept_claim.read(claim.annotations), claim.entries.by_controller().get(keys.CLAIM_KEEPER, ())
    return {*kept, *(() if only_followed else claim.entries.placed)}.difference(record.empty if record else ())


def mounted_by(workload: FederatedObject, cache: AssumeCache) -> list[FederatedObject]:
    claims = cache.of(_Claims)
    names = sorted(mounted_claims(workload.template)) if claims.keys else ()
    return [claim for name in names if (claim := claims.beside(workload, CLAIM.kind, name))]


def keep_in_step(cycle: CycleState, *, is_placed: bool) -> None:
    """For a new workload: wake its claims once it is placed, and until then have it woken when they change.

    The follower controller writes nothing if its claims are already there.
    """
    claims = mounted_by(cycle.workload.source, cycle.assume_cache)
    if is_placed:
        cycle.wakes += tuple(each.key for each in claims)
    elif claims:
        cycle.wake_on(_changed(cycle.workload.source))


def awaiting(workload: FederatedObject, cache: AssumeCache) -> dict[str, FederatedObject]:
    """The clusters on which a claim that the workload mounts is kept with its data, each with such a claim."""
    found: dict[str, FederatedObject] = {}
    for claim in mounted_by(workload, cache):
        leaders = _leaders(claim, cache)
        clusters = _unmounted(claim, leaders)
        if not all(leaders.values()):  # one has been deleted, and the follower controller has yet to see that
            clusters |= _with_data(claim, only_followed=True) - _clusters_of(leaders)
        clusters &= _with_data(claim)
        found |= dict.fromkeys(clusters - consent(claim, clusters) - consent(workload, clusters), claim)
    return found


def clusters_with_data(workload: FederatedObject, cache: AssumeCache) -> set[str]:
    """Where a new workload would find data: in the claims that it mounts, or those that its predecessor left."""
    found = set(cache.predecessors.clusters(workload.key)).union(*map(_with_data, mounted_by(workload, cache)))
    return found - consent(workload, found)


def why_awaited(claim: FederatedObject, clusters: Sequence[str]) -> str:
    return (
        f"its claim {claim.template.key} is kept with its data on {few(clusters)}; "
        f"to start elsewhere on an empty one, run `kubeadmiral-py discard {claim.key} --from {clusters[0]}`"
    )


def check_edit(workload: FederatedObject, config: TypeConfig, cache: AssumeCache, fleet: Container[str]) -> None:
    """A workload that moved while it mounted no claim must not be delivered with it again, away from the data."""
    has_followers = workload.annotations.get(keys.FOLLOWER_SCHEDULING) == "true"
    for cluster, claim in sorted(awaiting(workload, cache).items()):
        is_astray = _with_data(claim, only_followed=has_followers).isdisjoint(workload.entries.placed)
        if is_astray and cluster in fleet and classify(workload, config).is_stateful:
            advice = f"take the volume out until the workload is back on {cluster}"
            raise SchedulingError(f"its edit is not delivered: {advice}, since {why_awaited(claim, [cluster])}")


def is_kept_on(obj: FederatedObject, cluster: str) -> bool:
    """Whether it is a claim that any controller places there."""
    return obj.template.type_id == CLAIM and cluster in obj.entries.union()


def goes_with_its_leaders(obj: FederatedObject, cluster: str, cache: AssumeCache) -> bool:
    """Whether it is there only for workloads that mount it, so that their consent covers it.

    Their templates are read, since the follower controller may not have seen that one has let go of it.
    """
    if obj.template.type_id != CLAIM or cluster in obj.entries.placed or not obj.follows:
        return False
    if cluster not in obj.entries.by_controller().get(keys.FOLLOWER_CONTROLLER, ()):
        return False
    return all(each and _mounts(each, obj) for each in _leaders(obj, cache).values())
