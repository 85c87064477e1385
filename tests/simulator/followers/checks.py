"""The promises about followers. They are checked when a member deletes one, whichever controller has caused that."""

from itertools import product

from tests.simulator import writes
from tests.simulator.checks import promise
from tests.simulator.followers.objects import Follower, followers, leaders
from tests.simulator.rollouts import STARTING

ON_DELETE = []  # given the simulation, a member, and the follower that it is about to delete


def note_consent(write):
    """Consent is used up before the deletion that it allows. That of all its workloads there covers a claim."""
    sim, obj = write.sim, write.obj
    if isinstance(obj, Follower):
        obj.forfeited |= set(
            filter(write.has_consent, obj.delivered(write.old).keys() - obj.delivered(write.new).keys())
        )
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
