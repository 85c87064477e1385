"""ServiceAffinity's promise: the workloads of a group change their domain together."""

from kubeadmiral_py.api import keys, kinds
from tests.simulator import writes
from tests.simulator.catalog import STATELESS
from tests.simulator.checks import AT_REST, ON_WRITE, promise


def _others(sim, obj):
    """The other stateless members that have pods to run. Every object of one policy and namespace is in one group."""
    if not (
        obj.has_label and obj.sort.object_class == STATELESS and sim.policy_of(obj)["schedulingProfile"] == "grouped"
    ):
        return []
    same = (each for each in sim.objects.values() if (each.policy, each.namespace) == (obj.policy, obj.namespace))
    placed = (each for each in same if each.has_label and any(each.written(sim.hub.object(each.key)).values()))
    return [each for each in placed if each is not obj and each.sort.object_class == STATELESS]


def _domains(sim, clusters):
    return {sim.hub.get(kinds.CLUSTER, name)["metadata"]["labels"]["slot"] for name in clusters}


@promise(ON_WRITE, "group")
def no_member_leaves_before_the_others_have_arrived(write):
    sim, left = write.sim, _domains(write.sim, write.before) - _domains(write.sim, write.after)
    stopped = [name for name in write.dropped if _domains(sim, [name]) <= left and not write.has_consent(name)]
    copies = (write.copy_on(name) for name in stopped if sim.members[name].is_ready)
    if not any(copy and writes.ready_under(copy, copy.pods.replicas).reported for copy in copies):
        return
    if not write.obj.replicas:
        return  # it is the user's scaling that stops its pods
    for other in _others(sim, write.obj):
        theirs = _domains(sim, other.written(sim.hub.object(other.key)))
        if theirs & left and not theirs & _domains(sim, write.after):
            yield write.obj, f"it leaves {stopped}, though {other.key} has not been sent to its new domain"


@promise(AT_REST, "group")
def members_are_together_or_status_says_why(sim):
    for key, obj in sim.objects.items():
        own, has_problem = _domains(sim, obj.written(sim.hub.object(key))), sim.scheduler.problems
        for other in _others(sim, obj) if own else ():
            theirs = _domains(sim, other.written(sim.hub.object(other.key)))
            if not (own & theirs or has_problem(key) or has_problem(other.key)):
                yield obj, f"it runs in {own}, and {other.key} in {theirs}"
        is_marked = keys.GROUP_MOVE in sim.hub.object(key)["metadata"]["annotations"]
        if is_marked and not any(map(has_problem, sim.objects)):
            yield obj, "its group's move never ends"
