"""Rules 2 and 4 between Placements: one may deliver the Namespace, the CRD or the ConfigMaps that another needs."""

from kubeadmiral_py.api import placements
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats.application_kinds import Contents
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.guard.situation import Situation
from kubeadmiral_py.engine.guard.supporting import is_being_restored, look_again
from kubeadmiral_py.engine.model.classes import classify, consent, contents_of
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.status import Delivery


def keep(situation: Situation, counts: Counts) -> tuple[Counts, set[str]]:
    """The counts to aim for instead, and the clusters on which the Application stays for other Placements' sake.

    Its replicas may leave those clusters, since a decision of 0 keeps the Application.
    """
    own = contents_of(situation.obj)
    if not (own.containers or own.only_supports):
        return counts, set()
    leaving = situation.dropped(counts).difference(() if own.containers else situation.consent)
    if needed := {name for name in leaving if is_being_restored(situation) or _is_needed(situation, own, name)}:
        look_again(situation)
    held = situation.stored_hold.clusters if situation.stored_hold else {}
    if any(held.get(name) is Rule.SUPPORTING_LAST for name in leaving - needed):
        situation.leaves_before_workloads = True  # the other's federated object may only be being made again
    return counts | {name: situation.written[name] if situation.total is None else 0 for name in needed}, needed


def _is_needed(situation: Situation, own: Contents, cluster: str) -> bool:
    others = (
        obj
        for obj in situation.cycle.assume_cache.objects()
        if obj.template.type_id == placements.TYPE and obj.key != situation.obj.key and _is_on(situation, obj, cluster)
    )
    if own.containers:
        return any(_is_lost_with(situation, own, obj, cluster) for obj in others)
    return any(_may_use(contents_of(obj), own) for obj in others)


def _is_lost_with(situation: Situation, own: Contents, other: FederatedObject, cluster: str) -> bool:
    """Whether deleting our Namespaces and CRDs there would take the other's pods or data, without its consent."""
    theirs, config = contents_of(other), situation.workload.config
    groups = (each.rpartition("/")[0] for each in theirs.kinds)
    is_inside = not theirs.kinds or not own.containers.isdisjoint((*theirs.namespaces, *groups))
    if not is_inside or theirs.only_supports or consent(other, (cluster,)):
        return False
    # Pods may run at a count of 0, but two that each deliver a Namespace must not wait for one another.
    has_replicas = other.entries.counts(config.replicas_pointer).get(cluster) != 0
    return has_replicas or not theirs.containers or classify(other, config).is_stateful


def _is_on(situation: Situation, obj: FederatedObject, cluster: str) -> bool:
    """An Application that is being deleted still has pods."""
    if cluster in obj.entries.placed:
        return True
    may_linger = not situation.cycle.instant and cluster.encode() in obj.delivery
    return may_linger and cluster in Delivery.decode(obj.delivery).by_cluster()


def _may_use(theirs: Contents, own: Contents) -> bool:
    """No DaemonSet waits for another."""
    users = (
        kind.may_have_pods and not (own.has_pods and kind.object_class is ObjectClass.SUPPORTING)
        for kind in theirs.by_name.values()
    )
    is_served = not own.served or not own.served.isdisjoint(theirs.namespaces)
    return not theirs.kinds or (is_served and any(users))
