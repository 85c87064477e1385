"""The promises about what a workload needs: its followers, whichever controller removes them, and its Services."""

from itertools import product

from kubeadmiral_py.api import keys, kinds
from tests.simulator import writes
from tests.simulator.catalog import SUPPORTING
from tests.simulator.checks import promise, staying
from tests.simulator.followers.objects import Follower, Leader, followers, leaders
from tests.simulator.rollouts import STARTING

ON_WRITE = []
ON_DELETE = []  # given the simulation, a member, and the follower that it is about to delete


def note_consent(write):
    """Consent is used up before the deletion that it allows. That of all its workloads there covers a claim."""
    sim, obj = write.sim, write.obj
    if isinstance(obj, Follower):
        obj.forfeited |= set(
            filter(write.has_consent, obj.delivered(write.old).keys() - obj.delivered(write.new).keys())
        )
    if isinstance(obj, Leader):
        obj.just_discarded |= set(filter(write.has_consent, write.dropped))
    for follower, name in product(followers(sim), write.dropped):
        stored = {each: write.old if each is obj else sim.hub.object(each.key) for each in _mounting(sim, follower)}
        users = [each for each, manifest in stored.items() if name in each.written(manifest)]
        is_taken_along = users == [obj] or (users and follower.is_inside(obj))
        if is_taken_along and all(writes.has_consent(sim, each, stored[each], name) for each in users):
            follower.forfeited.add(name)


def _mounting(sim, follower):
    return [each for each in leaders(sim) if follower in each.mounts]


@promise(ON_DELETE, "claim")
def no_data_is_deleted_without_consent(sim, member, obj):
    has_consent = writes.has_consent(sim, obj, sim.hub.object(obj.key), member.name)
    if obj.is_claim and member.name in obj.data_on and not has_consent:
        yield obj, f"it is deleted from {member.name} with its data, without consent"


@promise(ON_DELETE, "mounted")
def no_running_pod_loses_what_it_mounts(sim, member, obj):
    for leader in _mounting(sim, obj):
        copy, manifest = member.copies.get(leader.key), sim.hub.object(leader.key)
        if not (copy and copy.pods.count(STARTING) and member.name in leader.written(manifest)):
            continue
        is_asked_for = not obj.is_claim and sim.policy_of(leader).get("disableFollowerScheduling")
        if not (is_asked_for or writes.has_consent(sim, obj, sim.hub.object(obj.key), member.name)):
            yield obj, f"it is deleted from {member.name}, where pods of {leader.key} mount it"


def hands_on(write):
    is_ours = write.new["metadata"]["annotations"][keys.PENDING_CONTROLLERS] != "[]"
    return isinstance(write.obj, Leader) and write.after and not is_ours


@promise(ON_WRITE, "empty claim")
def no_workload_takes_up_a_claim_away_from_its_data(write):
    sim, obj = write.sim, write.obj
    for claim in (
        (each for each in obj.mounts if each.is_claim and each not in obj.handed_on) if hands_on(write) else ()
    ):
        manifest, others = sim.hub.object(claim.key), [each for each in _mounting(sim, claim) if each is not obj]
        listed = claim.delivered(manifest).keys()
        idle = (claim.data_on & listed).difference(*(each.written(sim.hub.object(each.key)) for each in others))
        idle = {
            name for name in idle if not (write.has_consent(name) or writes.has_consent(sim, claim, manifest, name))
        }
        if idle and claim.sent_to.isdisjoint(write.after):
            yield obj, f"it starts on an empty {claim.key}, whose data is on {sorted(idle)}"


@promise(ON_WRITE, "passed over")
def a_new_workload_prefers_the_clusters_that_have_its_data(write):
    sim, obj = write.sim, write.obj
    if write.before or not hands_on(write) or writes.limit_of(sim, obj):
        return
    for claim in (each for each in obj.mounts if each.is_claim and each.sent_to.isdisjoint(write.after)):
        manifest = sim.hub.object(claim.key)
        for name in sorted(claim.data_on & claim.delivered(manifest).keys()):
            member = sim.members[name]
            pods = len(member.terminating) + sum(copy.pods.replicas for copy in member.copies.values())
            is_open = member.is_ready and not (sim.taints(name) or member.faults["blank"])
            is_possible = is_open and member.cpus - pods >= obj.replicas and not _is_ruled_out(sim, obj, name)
            if is_possible and not (write.has_consent(name) or writes.has_consent(sim, claim, manifest, name)):
                yield obj, f"it starts on an empty {claim.key}, though it could run with the data on {name}"


@promise(ON_WRITE, "shared edit")
def a_service_stays_under_workloads_whose_own_policy_rules_the_cluster_out(write):
    """An edit that takes a Service off a cluster is not meant for it alone if its workloads are to leave too."""
    sim, obj = write.sim, write.obj
    if obj.sort.object_class != SUPPORTING:
        return
    for name, copy in staying(write, lambda other: other.namespace == obj.namespace):
        if copy.pods.count(STARTING) and _is_ruled_out(sim, copy.obj, name) and not write.has_consent(name):
            yield obj, f"it was dropped from {name}, where pods of {copy.obj.key} have yet to leave"


@promise(ON_WRITE, "named")
def no_edit_takes_a_service_from_the_pods_that_name_it(write):
    obj = write.obj
    for name, copy in staying(write, lambda other: isinstance(other, Leader) and other.calls == obj.name):
        if copy.pods.count(STARTING) and not write.has_consent(name):
            yield obj, f"it was dropped from {name}, where pods of {copy.obj.key} name it"


def _is_ruled_out(sim, obj, cluster):
    policy = sim.policy_of(obj) | sim.rest_of_apply.get(obj.policy, {})
    labels = sim.hub.get(kinds.CLUSTER, cluster)["metadata"]["labels"]
    has_own_selector = keys.CLUSTER_SELECTOR in sim.hub.object(obj.key)["metadata"]["annotations"]
    is_selected = has_own_selector or policy.get("clusterSelector", {}).items() <= labels.items()
    return not (
        is_selected and cluster in [each["cluster"] for each in policy.get("placement", [{"cluster": cluster}])]
    )
