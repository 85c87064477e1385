"""Rule 2 for a claim that KubeAdmiral's follower controller places beside the workloads that mount it.

That controller deletes the claim as soon as no workload leads it: when a volume is taken out of a pod template, a
workload is deleted, or following is switched off. KubeAdmiral delivers to the union of all controllers' placements, so
an entry of our own, made beforehand, keeps the claim where it is.
"""

from collections.abc import Iterable
from typing import NamedTuple

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.engine.formats import kept_claim
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.kept_claim import KeptClaim
from kubeadmiral_py.engine.model.classes import consent, mounted_claims
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of

CLAIM = TypeId("v1", "PersistentVolumeClaim")


class Keeping(NamedTuple):
    """What to write on a claim."""

    clusters: list[str]  # for the placement entry of `keys.CLAIM_KEEPER`
    annotations: dict[str, str | None]


def keeping(obj: FederatedObject, rules: frozenset[Rule]) -> Keeping | None:
    """None for any other kind."""
    if obj.template.type_id != CLAIM:
        return None
    if Rule.DATA not in rules:
        return Keeping([], {keys.KEPT_CLAIM: None})
    placed, record = obj.entries.by_controller(), kept_claim.read(obj.annotations)
    followed, leaders = set(placed.get(keys.FOLLOWER_CONTROLLER, ())), {"/".join(each) for each in obj.follows}
    unmounted = set(placed.get(keys.CLAIM_KEEPER, ())) - followed
    if record and leaders.issuperset(record.leaders):
        # Its leaders are stateful, so they have left a cluster with consent, and that covers their claims.
        unmounted &= set(record.unmounted)
    discarded = consent(obj, unmounted)
    written = kept_claim.write(KeptClaim(1, tuple(sorted(leaders)), tuple(sorted(unmounted - discarded))))
    used_consent = {keys.DISCARD_COPIES: None} if discarded and not obj.entries.placed else {}
    return Keeping(sorted(followed | (unmounted - discarded)), {keys.KEPT_CLAIM: written, **used_consent})


def is_kept_on(obj: FederatedObject, cluster: str) -> bool:
    """Whether it is a claim that any controller places there."""
    return obj.template.type_id == CLAIM and cluster in obj.entries.union()


def goes_with_its_leaders(obj: FederatedObject, cluster: str, objects: Iterable[FederatedObject]) -> bool:
    """Whether it is there only for workloads that mount it, so that their consent covers it.

    Their templates are read, since the follower controller may not have seen that one has let go of it.
    """
    if obj.template.type_id != CLAIM or cluster in obj.entries.placed or not obj.follows:
        return False
    if cluster not in obj.entries.by_controller().get(keys.FOLLOWER_CONTROLLER, ()):
        return False
    namespace, name = namespace_of(obj), kinds.split_key(obj.template.key)[1]
    leaders = {(kind, kinds.make_key(namespace, each)) for kind, each in obj.follows}
    found = [each for each in objects if (each.template.type_id.kind, each.template.key) in leaders]
    return len(found) == len(leaders) and all(name in mounted_claims(each.template) for each in found)
