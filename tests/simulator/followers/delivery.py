"""KubeAdmiral with its follower controller, which places an object wherever a workload that mounts it is placed."""

from kubeadmiral_py.api import keys, kinds
from tests.simulator import checks
from tests.simulator.delivery import KubeAdmiral
from tests.simulator.followers.checks import ON_DELETE
from tests.simulator.followers.objects import followers, leaders
from tests.simulator.rollouts import READY


class KubeAdmiralWithFollowers(KubeAdmiral):
    def __init__(self, sim, lag):
        super().__init__(sim)
        self._lag = lag

    def changed(self, kind, key):
        super().changed(kind, key)
        if kind in kinds.OBJECTS:
            self._sim.clock.call_once(self._lag, self._follow)

    def _follow(self):
        for leader in leaders(self._sim):
            leader.just_discarded.clear()
        for obj in followers(self._sim):
            leading = [each for each in leaders(self._sim) if obj in each.mounts and self._has_followers(each)]
            clusters = sorted({name for each in leading for name in each.written(self._hub.object(each.key))})
            entries = {each["controller"]: each for each in self._hub.object(obj.key)["spec"].get("placements", ())}
            before = {each["cluster"] for each in entries.get(keys.FOLLOWER_CONTROLLER, {}).get("placement", ())}
            obj.forfeited -= set(clusters) - before
            placement = [{"cluster": name} for name in clusters]
            entries[keys.FOLLOWER_CONTROLLER] = {"controller": keys.FOLLOWER_CONTROLLER, "placement": placement}
            placements = [each for each in entries.values() if each["placement"]]
            follows = [{"group": "apps", "kind": each.sort.kind, "name": each.name} for each in leading]
            if before != set(clusters):
                self._sim.note(f"  {obj.key} follows {[each.name for each in leading]} to {clusters}", obj.key)
            self._hub.patch(obj.kind, obj.key, {"spec": {"placements": placements or None, "follows": follows or None}})

    def _has_followers(self, leader):
        return self._hub.object(leader.key)["metadata"]["annotations"].get(keys.FOLLOWER_SCHEDULING) == "true"

    def _sync(self, obj):
        if self._sim.objects.get(obj.key) is obj:
            super()._sync(obj)

    def _collect(self, obj):
        if self._sim.objects.get(obj.key) is obj:
            super()._collect(obj)

    def _send_to(self, member, obj, replicas):
        if replicas is None and member.is_ready and member.is_reachable and obj.key in member.copies:
            for each in followers(self._sim):
                if each.key in member.copies and (each is obj or each.is_inside(obj)):
                    checks.run(ON_DELETE, self._sim, member, each)
                    each.data_on.discard(member.name)
        return super()._send_to(member, obj, replicas)

    def entries(self, obj):
        for name, member in self._sim.members.items():
            if obj in leaders(self._sim) and (copy := member.copies.get(obj.key)) and copy.pods.count(READY):
                for each in obj.handed_on:
                    each.data_on |= {name} if each.key in member.copies else set()
        return super().entries(obj)
