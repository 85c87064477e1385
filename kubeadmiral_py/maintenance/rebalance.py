"""Choosing the workloads that are worth rebalancing, and asking the controller for a few at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.engine import Counts, Decision, FederatedObject, Status, trial
from kubeadmiral_py.engine.features import rebalance
from kubeadmiral_py.errors import Error
from kubeadmiral_py.inspect import waits
from kubeadmiral_py.inspect.departures import unreadable_keys
from kubeadmiral_py.inspect.move_state import Held
from kubeadmiral_py.inspect.runner import IN_THE_END
from kubeadmiral_py.inspect.waits import Wait
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.maintenance.fleet import LiveFleet
from kubeadmiral_py.maintenance.outstanding import Waits
from kubeadmiral_py.manifests.selector import Selector
from kubeadmiral_py.whatif.baseline import Baseline
from kubeadmiral_py.whatif.converge import Passes, is_graceful
from kubeadmiral_py.whatif.effects import Effects, Move

# For this long, a planned move may find no room only because a report and a reservation count the same pods.
_REPORTS_CATCH_UP = 90
_OUTDATED = "the fleet has changed, so its planned move to {} is not made; run this again for a new plan"


@dataclass(frozen=True)
class Choice:
    """Which workloads to rebalance."""

    namespace: str | None
    selector: Selector
    onto: str | None
    tolerance: float  # in percent of a workload's replicas
    refills: bool = False  # the tolerance does not apply to a workload that has no replica on `onto`


@dataclass
class Plan:
    """What a rebalance would do. The maps are from a workload's key to a reason."""

    effects: Effects
    moves: dict[str, Move]  # in the order in which they are made
    chosen: int = 0  # how many workloads match
    moving: list[str] = field(default_factory=list)  # the workloads that are already moving
    passed_over: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)


class Rebalance:
    """One run of `rebalance`. It makes one plan, and moves each workload either as that says or not at all."""

    def __init__(self, fleet: LiveFleet, choice: Choice, concurrency: int) -> None:
        self._fleet, self._world, self._runner = fleet, fleet.world, fleet.runner
        self._choice, self._concurrency = choice, concurrency
        self._waits = Waits(fleet, self._look)
        self._before: dict[str, Counts] = {}
        self._versions: dict[str, int] = {}  # the resourceVersion of each request that we wrote
        self._planned: dict[str, Move] = {}
        self._refused_at: dict[str, float] = {}  # when a planned move first did not fit
        self.queue: deque[str] = deque()
        self.done: set[str] = set()
        self.failed: dict[str, str] = {}

    def plan(self, progress: Callable[[Sequence[str]], Iterable[str]] = iter) -> Plan:
        world, passes, baseline = self._world, Passes(), Baseline(self._world, self._runner.now)
        chosen = world.in_serving_order(obj.key for obj in world.readable_objects() if self._is_chosen(obj))
        moving, passed_over = [], dict[str, str]()
        failed = {key: self._runner.preview(key).message for key in unreadable_keys(world) if self._is_within(key)}
        with world.undo_log.trial():
            for obj in filter(None, map(world.object, progress(chosen))):
                if waits.is_moving(obj):
                    moving.append(obj.key)
                    continue
                end = self._end(obj)
                if end.status in (Status.FAILED, Status.BLOCKED):
                    failed[obj.key] = end.message
                elif held := Held.of(obj.key, end):
                    (failed if held.needs_action else passed_over)[obj.key] = held.why
                elif why := self._why_not(obj, end):
                    passed_over[obj.key] = why
                elif self._is_wanted(obj, end):
                    passes.causes[obj.key] = end.trigger.cause or ""
                    if is_graceful(self._runner, self._requested(obj)):
                        passes.graceful.add(obj.key)
                    trial.take_write(world, obj.key, end)
            found = baseline.compare(world, {}, passes, {})
        by_key = {move.object: move for move in found.moves}
        planned = {key: by_key[key] for key in passes.causes if key in by_key}
        return Plan(Effects(found.moves, loads=found.loads), planned, len(chosen), moving, passed_over, failed)

    def begin(self, plan: Plan) -> None:
        """Follow the moves that are under way, and request more, up to the concurrency limit."""
        self._planned, self.queue, self.failed = plan.moves, deque(plan.moves), plan.failed
        for obj in filter(None, map(self._world.object, plan.moving)):
            self._before[obj.key] = waits.origin(self._runner, obj)
        self._waits.update(plan.moving)
        self._ask_for_more()

    def poll(self) -> dict[str, Wait]:
        """What each unfinished workload is waiting for."""
        self._waits.update(self._fleet.take_changed() & self._waits.outstanding.keys())
        self._ask_for_more()
        queued = {key: Wait(f"it waits for {'room' if key in self._refused_at else 'its turn'}") for key in self.queue}
        return queued | self._waits.outstanding

    def _ask_for_more(self) -> None:
        now = self._fleet.clock.monotonic()
        for _ in range(len(self.queue)):
            if len(self._waits.outstanding) >= self._concurrency:
                return
            obj = self._world.object(self.queue.popleft())
            if obj is None or not self._is_chosen(obj):
                continue
            move = self._planned[obj.key]
            end = self._end(obj, rebalance.request_for(move.after))
            # A supporting object may have joined its workloads on the planned clusters already.
            joined = {name for name, count in move.after.items() if count is None} - move.before.keys()
            present = {name: count for name, count in self._world.counts(obj).items() if name not in joined}
            if waits.is_moving(obj) or present != move.before:
                self._give_up(obj.key)
            elif end.status is not Status.HELD and end.result and end.result.counts == move.after:
                self._ask(obj)
            elif now < self._refused_at.setdefault(obj.key, now) + _REPORTS_CATCH_UP:
                self.queue.append(obj.key)
            else:
                self._give_up(obj.key)

    def _give_up(self, key: str) -> None:
        self.failed[key] = _OUTDATED.format(placement_text(self._planned[key].after))

    def _ask(self, obj: FederatedObject) -> None:
        fleet, before = self._fleet, waits.origin(self._runner, obj)
        patch = {"metadata": {"annotations": {keys.REBALANCE: rebalance.request_for(self._planned[obj.key].after)}}}
        try:
            written = fleet.call(fleet.client.patch(obj.kind, obj.key, patch))
        except ApiError as error:
            if error.status == 404:
                return
            raise Error(f"cannot annotate {obj.kind.name} {obj.key}: {error}") from None
        self._before[obj.key], self._versions[obj.key] = before, int(written["metadata"]["resourceVersion"])
        self.done.discard(obj.key)
        self._waits.update([obj.key])

    def _look(self, key: str) -> Wait | None:
        obj = self._world.object(key)
        if obj is None or obj.deleting:
            return None
        if int(obj.resource_version) < self._versions.get(key, 0):
            return Wait("it has been asked to move")
        if waits.is_moving(obj):
            return waits.for_next_step(self._runner, obj)
        if keys.HELD in obj.annotations:  # a supporting object is held for a while, until old copies are deleted
            held = Held.of(key, self._runner.preview(key, IN_THE_END))
            return Wait(held.why, is_hopeless=True) if held else waits.for_next_step(self._runner, obj)
        if key in self._planned and self._world.counts(obj) != self._planned[key].after:
            self._give_up(key)
            return None
        if wait := waits.for_replacements(self._runner, obj, self._before[key]):
            return wait
        self.done.add(key)
        return None

    def _is_within(self, key: str) -> bool:
        return self._choice.namespace in (None, kinds.split_key(key)[0])

    def _is_chosen(self, obj: FederatedObject) -> bool:
        if obj.deleting or obj.policy_key is None or not obj.entries.placed or not self._is_within(obj.key):
            return False
        return self._choice.selector.selects(self._fleet.inventory, obj.key)

    def _requested(self, obj: FederatedObject, request: str = "any") -> FederatedObject:
        return replace(obj, annotations=obj.annotations | {keys.REBALANCE: request})

    def _end(self, obj: FederatedObject, request: str = "any") -> Decision:
        return self._runner.preview(obj.key, IN_THE_END._replace(instead=self._requested(obj, request)))

    def _is_wanted(self, obj: FederatedObject, end: Decision) -> bool:
        """Whether the workload would move, and would gain replicas on the `--onto` cluster if there is one."""
        before, onto = self._world.counts(obj), self._choice.onto
        if end.result is None or end.result.counts == before:
            return False
        return onto is None or obj.running(dict(end.result.counts)).get(onto, 0) > obj.running(before).get(onto, 0)

    def _why_not(self, obj: FederatedObject, end: Decision) -> str:
        if end.cycle is None or end.result is None:
            return end.message or "nothing moves it"
        if why := rebalance.why_not(end.cycle):
            return why
        # The tolerance is a share of divided replicas, so it does not apply to a duplicated workload.
        if not (total := end.cycle.workload.total) or not self._is_wanted(obj, end):
            return ""
        before, after = self._world.replicas_by_cluster(obj), obj.running(dict(end.result.counts))
        if self._choice.refills and self._choice.onto and not before.get(self._choice.onto):
            return ""  # in a large fleet, a drained cluster's share of every workload is under the tolerance
        moved = sum(max(0, count - before.get(name, 0)) for name, count in after.items())
        if moved * 100 < self._choice.tolerance * total:
            return f"only {moved} of its {total} replicas would move, under --tolerance {self._choice.tolerance:g}%"
        return ""
