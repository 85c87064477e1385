"""Rule 2 for a claim that KubeAdmiral's follower controller places beside the workloads that mount it.

That controller deletes the claim as soon as no workload leads it: when a volume is taken out of a pod template, a
workload is deleted, or following is switched off. KubeAdmiral delivers to the union of all controllers' placements, so
an entry of our own, made beforehand, keeps the claim where it is.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.engine.formats import kept_claim
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.kept_claim import KeptClaim
from kubeadmiral_py.engine.model.classes import consent, mounted_claims
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Tracker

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
    """A fleet without claims pays only for this one."""

    only = CLAIM


def keeping(obj: FederatedObject, rules: frozenset[Rule], cache: AssumeCache) -> Keeping | None:
    """None for any other kind."""
    if obj.template.type_id != CLAIM:
        return None
    if Rule.DATA not in rules:
        return Keeping([], {keys.KEPT_CLAIM: None})
    followed, leaders = obj.entries.by_controller().get(keys.FOLLOWER_CONTROLLER, ()), _leaders(obj, cache)
    unmounted = _unmounted(obj, leaders)
    discarded = consent(obj, unmounted)
    written = kept_claim.write(KeptClaim(1, tuple(sorted(leaders)), tuple(sorted(unmounted - discarded))))
    used_consent = {keys.DISCARD_COPIES: None} if discarded and not obj.entries.placed else {}
    return Keeping(sorted({*followed, *(unmounted - discarded)}), {keys.KEPT_CLAIM: written, **used_consent})


def _leaders(claim: FederatedObject, cache: AssumeCache) -> dict[str, FederatedObject | None]:
    """Each is named with its UID, since a workload that was created again has given no consent for the old one."""
    found = {f"{kind}/{name}": cache.of(_ByTemplate).beside(claim, kind, name) for kind, name in claim.follows}
    return {f"{name}/{obj.uid}" if obj else name: obj for name, obj in found.items()}


def _unmounted(claim: FederatedObject, leaders: Mapping[str, FederatedObject | None]) -> set[str]:
    """The clusters on which the claim is left without a workload that mounts it."""
    placed, record = claim.entries.by_controller(), kept_claim.read(claim.annotations)
    mounted = set(placed.get(keys.FOLLOWER_CONTROLLER, ()))
    if all(leaders.values()) and leaders:  # the follower controller may be behind
        mounted &= set().union(*(each.entries.union() for each in leaders.values() if each))
    unmounted = set(placed.get(keys.CLAIM_KEEPER, ())) - mounted
    if record and leaders.keys() >= set(record.leaders):
        # Its leaders are stateful, so they have left a cluster with consent, and that covers their claims.
        return unmounted.intersection(record.unmounted)
    return unmounted


def awaiting(workload: FederatedObject, cache: AssumeCache) -> dict[str, FederatedObject]:
    """The clusters on which a claim that the workload mounts is kept with its data, each with such a claim."""
    claims, found = cache.of(_Claims), dict[str, FederatedObject]()
    for name in sorted(mounted_claims(workload.template)) if claims.keys else ():
        if claim := claims.beside(workload, CLAIM.kind, name):
            clusters = _unmounted(claim, _leaders(claim, cache))
            found |= dict.fromkeys(clusters - consent(claim, clusters) - consent(workload, clusters), claim)
    return found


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
    name = kinds.split_key(obj.template.key)[1]
    return all(each and name in mounted_claims(each.template) for each in _leaders(obj, cache).values())
