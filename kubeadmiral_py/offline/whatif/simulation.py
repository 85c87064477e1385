"""Bringing a world to rest, changing it, and letting the engine answer as the controller's would."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import faults, trial
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.offline import names
from kubeadmiral_py.offline.converge import Passes, converge
from kubeadmiral_py.offline.files import Document
from kubeadmiral_py.offline.inventory import Inventory
from kubeadmiral_py.offline.runner import Runner
from kubeadmiral_py.offline.whatif import edits
from kubeadmiral_py.offline.whatif.effects import Baseline, Effects

Progress = Callable[[Sequence[str], str], Iterable[str]]


@dataclass(frozen=True)
class Outage:
    """The clusters to drain, make unready or lose."""

    drained: tuple[str, ...] = ()
    unready: tuple[str, ...] = ()
    lost: tuple[tuple[str, str], ...] = ()  # a label and its value

    def steps(self) -> list[str]:
        return [
            *(f"drain {name}" for name in self.drained),
            *(f"make {name} unready" for name in self.unready),
            *(f"lose {label}={value}" for label, value in self.lost),
        ]


class Simulation:
    """Brings a world to rest once, then tries any number of changes against that baseline."""

    def __init__(self, inventory: Inventory, runner: Runner, progress: Progress) -> None:
        self._inventory, self._runner, self._progress = inventory, runner, progress
        world = self._world = inventory.world
        self._before = self._converge(world.in_serving_order(world.objects), "Settling")
        self._baseline = Baseline(world, runner.now)
        self._contents = trial.contents(world)

    @property
    def failing_already(self) -> Mapping[str, str]:
        return self._before.failed

    def apply(self, documents: Iterable[Document]) -> None:
        """Apply manifests. Like `scale`, this holds for every later `run`."""
        edits.apply(self._inventory, documents)

    def overruled(self) -> list[str]:
        """A warning for each cluster whose totals were edited in vain."""
        world, clusters, reports = self._world, self._contents[kinds.CLUSTER], self._contents[kinds.NODE_REPORT]
        return [
            f"the room of {name} goes by its NodeReport, not by the status.resources applied; apply a NodeReport too"
            for name, new in world.clusters.items()
            if (old := clusters.get(name))
            and (old.allocatable, old.available) != (new.allocatable, new.available)
            and (report := world.capacity.reports.fresh_one(name, self._runner.now))
            and report is reports.get(name)
        ]

    def scale(self, scales: Iterable[tuple[str, int]]) -> None:
        for name, replicas in scales:
            edits.scale(self._world, name, replicas)

    def run(self, outage: Outage) -> Effects:
        """Reschedule under the outage and the edits, compare with the baseline, and undo the outage and its moves."""
        world = self._world
        with world.undo_log.trial():
            states = self._bring_about(outage)
            passes = self._converge(trial.queue_order(world, self._contents), "Rescheduling", tells_graceful=True)
            moves, unplaced, loads = self._baseline.compare(
                world, states, passes, self._before.reasons | passes.reasons
            )
        failed = {key: why for key, why in sorted(passes.failed.items()) if key not in self._before.failed}
        return Effects(moves, unplaced, loads, failed, len(passes.evicted))

    def each(self, label: str, outage: Outage) -> Iterable[tuple[str, Effects]]:
        """One run for each value of the label, in which the clusters with that value are lost too."""
        values = [value for value in self._world.fleet.index.label_codes(label)[0] if value is not None]
        if not values:
            raise InputError(f"no cluster has the label {label}")
        return ((value, self.run(replace(outage, lost=(*outage.lost, (label, value))))) for value in values)

    def _bring_about(self, outage: Outage) -> dict[str, str]:
        world, states = self._world, {}
        for state, chosen, alter in (
            ("unready", outage.unready, faults.failed),
            ("drained", outage.drained, faults.drained),
        ):
            for name in chosen:
                world.put(kinds.CLUSTER, name, alter(names.cluster(world, name)))
                states[name] = state
        for label, value in outage.lost:
            matching = [name for name, cluster in world.clusters.items() if cluster.traits.labels.get(label) == value]
            if not matching:
                raise InputError(f"no cluster has the label {label}={value}")
            states |= dict.fromkeys(matching, "lost")
        for name in [name for name, state in states.items() if state == "lost"]:
            world.put(kinds.CLUSTER, name, None)
        return states

    def _converge(self, order: Sequence[str], description: str, *, tells_graceful: bool = False) -> Passes:
        return converge(
            self._runner, order, lambda keys: self._progress(keys, description), tells_graceful=tells_graceful
        )
