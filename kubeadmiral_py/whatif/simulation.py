"""The simulation behind `what-if`: settle the world, apply a change, reschedule, and compare."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import Unreadable, World, faults, trial
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.inspect.drain_state import DrainState
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import names
from kubeadmiral_py.manifests.files import Document
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.whatif import changes, edits, missing_containers, second_core
from kubeadmiral_py.whatif.baseline import Baseline
from kubeadmiral_py.whatif.bystanders import Bystanders
from kubeadmiral_py.whatif.converge import converge
from kubeadmiral_py.whatif.deletions import Deletions
from kubeadmiral_py.whatif.effects import Edit, Effects
from kubeadmiral_py.whatif.later_totals import LaterTotals
from kubeadmiral_py.whatif.removals import Removals

Progress = Callable[[Sequence[str], str], Iterable[str]]


@dataclass(frozen=True)
class Outage:
    """The clusters to drain, make unready or lose."""

    drained: tuple[str, ...] = ()
    unready: tuple[str, ...] = ()  # each a cluster's name, or LABEL=VALUE
    lost: tuple[tuple[str, str], ...] = ()  # a label and its value

    def steps(self) -> list[str]:
        return [
            *(f"drain {name}" for name in self.drained),
            *(f"make {name} unready" for name in self.unready),
            *(f"lose {label}={value}" for label, value in self.lost),
        ]


class Loss(NamedTuple):
    """The two results of `--each` for the clusters that have one value of the label."""

    value: str
    effects: Effects  # if they leave the fleet
    survives_outage: bool  # whether every workload keeps its replicas if these clusters go unready
    stranded: int  # the replicas left on them during that outage


class Simulation:
    """Reconciles a world until nothing moves, then tries any number of changes against that baseline."""

    def __init__(
        self, inventory: Inventory, runner: Runner, progress: Progress, *, allows_removal: bool = False
    ) -> None:
        self._inventory, self._runner, self._progress = inventory, runner, progress
        self._allows_removal = allows_removal
        world = self._world = inventory.world
        self._before = converge(runner, progress=lambda keys: progress(keys, "Settling"))
        self._baseline = Baseline(world, runner.now)
        holds = (world.capacity.reservations.unshown(name, runner.now) for name in world.clusters)
        self._reserved = {each.key for unshown in holds for each in unshown}
        self._contents = trial.contents(world)
        self._deletions = Deletions(inventory)
        self._removals = Removals(inventory, self._deletions.reasons)

    def input_state(self) -> InputState:
        """The errors and warnings of the input and the edits. With an error, some objects were not simulated."""
        world, inventory = self._world, self._inventory
        objects = self._contents[kinds.OBJECT] | self._contents[kinds.CLUSTER_OBJECT]
        unreadable = ((key, obj.problem) for key, obj in objects.items() if isinstance(obj, Unreadable))
        errors = [
            *inventory.errors,
            *(str(inventory.where(kinds.object_kind(k), k).error("", why)) for k, why in unreadable),
        ]
        unlabelled = [obj.key for obj in world.readable_objects() if obj.policy_key is None and obj.key not in objects]
        no_label = f"these new objects have no policy label, so they get no cluster: {names_text(unlabelled)}"
        given = InputState.of(inventory, self._runner.now)._replace(errors=errors)
        return given.warning_of(*self._overruled(), *([no_label] if unlabelled else []))

    def apply(self, documents: Iterable[Document], *, prune: bool = False) -> None:
        """Apply manifests. As with `delete` and `scale`, the edit stays in force for every later run."""
        if prune:
            self._inventory.restart_names()
        given = edits.apply(self._inventory, documents)
        if prune:
            self._deletions.prune(given)

    def delete(self, kinds_and_names: Iterable[str], namespace: str | None = None) -> None:
        for name in kinds_and_names:
            self._deletions.delete(name, namespace)

    def scale(self, scales: Iterable[tuple[str, int]], namespace: str | None = None) -> None:
        for name, replicas in scales:
            edits.scale(self._inventory, name, namespace, replicas)

    def edits(self) -> list[Edit]:
        """The net effect of all the calls to `apply`, `delete` and `scale`."""
        return changes.between(self._contents, trial.contents(self._world))

    def _overruled(self) -> list[str]:
        """A warning for each cluster whose edited status.resources is ignored, since it has a fresh NodeReport."""
        world, clusters, reports = self._world, self._contents[kinds.CLUSTER], self._contents[kinds.NODE_REPORT]
        return [
            f"the status.resources applied to {name} is ignored, since it has a NodeReport; apply a NodeReport too"
            for name, new in world.clusters.items()
            if (old := clusters.get(name))
            and (old.allocatable, old.available) != (new.allocatable, new.available)
            and (report := world.capacity.reports.fresh_one(name, self._runner.now))
            and report is reports.get(name)
        ]

    def run(self, outage: Outage) -> Effects:
        """Reschedule under the outage and the edits, compare with the baseline, and undo the outage and its moves."""
        world = self._world
        with world.undo_log.trial():
            effects = self._try(outage, self._baseline.edited(world))
            drained = (name for name, load in effects.loads.items() if load.state == "drained")
            effects.drains = [DrainState.in_the_end(self._runner, name) for name in drained]
            effects.missing_containers = list(missing_containers.warnings(world, effects.moves))
        effects.input = self.input_state()
        objects = (*self._baseline.objects.values(), *world.readable_objects())
        effects.workloads = {obj.key: (obj.template.key, obj.template.type_id.kind) for obj in objects}
        effects.edits = self.edits()
        return effects

    def each(self, label: str, outage: Outage, *, may_fork: bool = False) -> Iterator[Loss]:
        """For each value of the label, add the loss of its clusters to `outage`, and then their being unready."""
        world, edited = self._world, self._baseline.edited(self._world)
        values = [value for value in world.fleet.index.label_codes(label)[0] if value is not None]
        if not values:
            raise InputError(f"no cluster has the label {label}")
        of_losses, of_outages = Bystanders(self._runner), Bystanders(self._runner)

        def dark(value: str) -> tuple[bool, int]:
            return self._outage(replace(outage, unready=(*outage.unready, f"{label}={value}")), edited, of_outages)

        # A forked process could not share the connections to remote plugins.
        forks = may_fork and not world.webhooks
        with second_core.mapped(dark, values) if forks else nullcontext(map(dark, values)) as outages:
            for value in values:
                with world.undo_log.trial():
                    lost = self._try(replace(outage, lost=(*outage.lost, (label, value))), edited, of_losses)
                yield Loss(value, lost, *next(outages))

    def outage(self, outage: Outage) -> tuple[bool, int]:
        """Whether the fleet survives the outage with no intervention, and how many replicas it strands."""
        return self._outage(outage, self._baseline.edited(self._world), None)

    def _outage(self, outage: Outage, edited: Set[str], bystanders: Bystanders | None) -> tuple[bool, int]:
        with self._world.undo_log.trial():
            effects = self._try(outage, edited, bystanders)
        stranded = sum(each.dark for each in effects.unplaced if not each.has_other_copy)
        # Replicas on unready clusters are counted in `stranded`, so leave them out of the unplaced ones.
        rest = [each._replace(replicas=each.replicas - each.dark) for each in effects.unplaced]
        return not stranded and replace(effects, unplaced=rest).is_survived, stranded

    def _try(self, outage: Outage, edited: Set[str], bystanders: Bystanders | None = None) -> Effects:
        """Apply the outage and reschedule. The caller must undo the changes to the world."""
        world = self._world
        states = self._baseline.stopped(world) | _bring_about(world, outage)
        involved = {*edited, *(key for name in states for key in world.indexes.by_cluster[name])}
        spared = bystanders.find(involved) if bystanders else ()
        order = [key for key in trial.queue_order(world, self._contents) if key not in spared]
        among = {*order, *edited}
        totals = LaterTotals(world, self._runner.now, self._baseline.objects, among, self._reserved)
        passes = converge(
            self._runner,
            order,
            lambda keys: self._progress(keys, "Rescheduling"),
            tells_graceful=bystanders is None,
            observe=bystanders.observe if bystanders else None,
            report=totals.report,
        )
        totals.undo()  # the loads add the moves to the totals from before them
        effects = self._baseline.compare(world, states, passes, ChainMap(passes.reasons, self._before.reasons), among)
        effects.failed = {key: why for key, why in sorted(passes.failed.items()) if key not in self._before.failed}
        effects.unchecked = {key: why for key, why in sorted(passes.failed.items()) if key in self._before.failed}
        for key, held in sorted(passes.held.items()):
            earlier = self._before.held.get(key)
            is_new = earlier is None or not held.clusters.items() <= earlier.clusters.items()
            (effects.held if is_new else effects.held_already).append(held)
        effects.allows_removal = self._allows_removal
        effects.forbidden = sorted(kind.name for kind in self._inventory.forbidden)
        effects.removed = self._removals.find(among, passes.reasons)
        whys = {each.object: each.why for each in effects.meant_removals}
        effects.moves = [move._replace(why=whys.get(move.object, move.why)) for move in effects.moves]
        if bystanders:
            bystanders.learn(involved | effects.concerned | {each.object for each in effects.problems})
        return effects


def _bring_about(world: World, outage: Outage) -> dict[str, str]:
    """Apply the outage to the world's clusters, and return the new state of each cluster that it changed."""
    states = {}
    unready = [name for text in outage.unready for name in _named(world, text)]
    for state, chosen, alter in (("unready", unready, faults.failed), ("drained", outage.drained, faults.drained)):
        for name in chosen:
            world.put(kinds.CLUSTER, name, alter(names.cluster(world, name)))
            states[name] = state
    lost = dict.fromkeys((name for label, value in outage.lost for name in _labelled(world, label, value)), "lost")
    for name in lost:
        world.put(kinds.CLUSTER, name, None)
    return states | lost


def _named(world: World, text: str) -> list[str]:
    label, is_label, value = text.partition("=")
    return _labelled(world, label, value) if is_label else [text]


def _labelled(world: World, label: str, value: str) -> list[str]:
    matching = [name for name, cluster in world.clusters.items() if cluster.traits.labels.get(label) == value]
    if not matching:
        raise InputError(f"no cluster has the label {label}={value}")
    return matching
