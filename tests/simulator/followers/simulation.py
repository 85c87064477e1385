"""`--followers`: whole applications, delivered by KubeAdmiral. Every promise of the plain histories holds here too."""

from kubeadmiral_py.api import kinds
from tests.simulator import fleets
from tests.simulator.checks import run
from tests.simulator.followers import checks, events, objects
from tests.simulator.followers.delivery import KubeAdmiralWithFollowers
from tests.simulator.simulation import Simulation
from tests.simulator.writes import Write


class WithFollowers(Simulation):
    events = events.EVENTS

    def __init__(self, rng, options):
        self.rest_of_apply = {}  # by policy: the edit that an apply is about to make
        super().__init__(rng, options)

    def _choose_delivery(self, rng):
        return KubeAdmiralWithFollowers(self, rng.choice((0.1, 0.1, 1, 3)))

    def _deal(self, rng):
        fleets.deal(self, rng, objects.some_objects)

    def wrote(self, key, before, after, cause):
        write = Write(self, self.objects[key], before, after)
        checks.note_consent(write)
        super().wrote(key, before, after, cause)
        run([] if self.is_predicted else checks.ON_WRITE, write)
        if checks.hands_on(write):
            write.obj.handed_on = write.obj.mounts
            # Allowance: nothing tells whether a workload that was sent somewhere with its claim has written to it.
            for each in write.obj.mounts:
                each.sent_to |= write.after.keys()

    def edit(self, obj, **changes):
        if self.objects.get(obj.key) is obj:
            super().edit(obj, **changes)

    def create(self, obj):
        self.objects[obj.key] = obj
        self.hub.put(obj.kind, obj.manifest())

    def delete(self, obj):
        """Its user deletes a workload, which deletes it from every cluster."""
        self.interrupt_commands()
        del self.objects[obj.key]
        for kind in (obj.kind, kinds.STATUS):
            self.hub.delete(kind, obj.key)
        for member in self.members.values():
            member.delete(obj)
            member.terminating = [each for each in member.terminating if each[0] != obj.key]


class WithNamedServices(WithFollowers):
    """Its workloads name their Service, so no edit to that Service's policy may take it from them."""

    events = events.EVENTS | {events.workload_renamed: 16}

    def _deal(self, rng):
        def some_objects(sim, rng):
            for obj in objects.some_objects(sim, rng):
                if isinstance(obj, objects.Leader):
                    obj.calls = "service"
                yield obj

        fleets.deal(self, rng, some_objects)
