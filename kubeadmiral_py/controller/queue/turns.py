"""Giving the workloads that compete for room or quota their turns, one at a time and in the serving order.

An admission changes who is next, so the next is chosen only once a decision has been assumed. Of a cohort of workloads
that ask for the same, only the first is tried: if it has to wait, so do the rest. So the cost of an admission does not
grow with the number that wait.
"""

import bisect
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from kubeadmiral_py.engine import Decision, QueueClass, Rank, ServingOrder, Wait, WaitChecker, World
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue

_COHORTS_CHECKED_EACH_TURN = 256  # with more, they are checked only at each tick


@dataclass
class _Cohort:
    wait: Wait  # that of its first member
    members: list[tuple[Rank, str]] = field(default_factory=list)


class Turns:
    """Stands between the watches and the work queue, and holds the workloads that have pending replicas."""

    def __init__(self, world: World, queue: WorkQueue, clock: Clock) -> None:
        self._world, self._queue, self._clock = world, queue, clock
        self._order = ServingOrder(world.assume_cache)
        self._due: dict[str, int] = {}  # the queue class of each key that needs a pass, whatever it waits for
        self._cohorts: dict[Hashable, _Cohort] = {}
        self._members: dict[str, tuple[Hashable, Rank]] = {}
        self._turn: str | None = None
        self._follows_a_pass = False  # an earlier pass over that key was still under way
        self._checked_at: object = None

    @property
    def waiting(self) -> int:
        """The objects that need a pass, and are not on the work queue only because their turn has not come."""
        return len(self._due)

    def add(self, keys: Iterable[str], queue_class: int) -> None:
        """Queue these objects: those that compete in their turn, and the others at once."""
        competing = False
        for key in keys:
            if (obj := self._world.object(key)) and self._world.competes(obj):
                self._due[key], competing = min(queue_class, self._due.get(key, queue_class)), True
                self._order.add(obj)
            else:
                self._queue.add(key, queue_class)
        if competing:
            self._give_turn()

    def decided(self, key: str, decision: Decision) -> None:
        """Call once the decision is assumed, and before it is written."""
        obj, wait = self._world.object(key), decision.wait if decision.waits else None
        place = (wait.cohort, self._world.assume_cache.rank(obj)) if obj and wait and wait.cohort else None
        if self._members.get(key) != place:
            self._leave(key)
        if wait and place:
            cohort = self._cohorts.setdefault(wait.cohort, _Cohort(wait))
            if key not in self._members:
                self._members[key] = place
                bisect.insort(cohort.members, (place[1], key))
            if cohort.members[0][1] == key:
                cohort.wait, self._checked_at = wait, None
        if self._turn == key:
            self._turn = None
            self._give_turn()

    def forget(self, key: str) -> None:
        self._leave(key)
        self._due.pop(key, None)
        if self._turn == key:
            self._turn = None
        self._give_turn()

    def pass_ended(self, key: str) -> None:
        """If its turn has not ended, the pass came to no decision. Whatever stopped it will queue it again."""
        if self._turn == key and self._follows_a_pass:
            self._follows_a_pass = False
        elif self._turn == key:
            self._turn = None
            self._leave(key)
        self._give_turn()

    def follows_another(self, key: str) -> bool:
        """Whether the first of its cohort speaks for it."""
        return key in self._members and self._cohorts[self._members[key][0]].members[0][1] != key

    def wake(self) -> None:
        """Line up the cohorts whose wait is over."""
        if self._turn and self._turn not in self._queue:
            self._turn = None
        self._check_cohorts()
        self._give_turn()

    def _leave(self, key: str) -> None:
        if (place := self._members.pop(key, None)) is None:
            return
        members = self._cohorts[place[0]].members
        position = bisect.bisect_left(members, (place[1], key))
        members.pop(position)
        if not members:
            del self._cohorts[place[0]]
        elif not position and (obj := self._world.object(members[0][1])):
            self._due.setdefault(obj.key, QueueClass.AFFECTED)
            self._order.add(obj)

    def _check_cohorts(self) -> None:
        now = self._clock.time()
        if not self._cohorts or self._checked_at == (present := WaitChecker.basis(self._world, now)):
            return
        self._checked_at, checker = present, WaitChecker(self._world, now)
        for cohort in self._cohorts.values():
            if checker.is_over(cohort.wait) and (obj := self._world.object(cohort.members[0][1])):
                self._order.add(obj)

    def _give_turn(self) -> None:
        if self._turn or not self._order:
            return
        if len(self._cohorts) <= _COHORTS_CHECKED_EACH_TURN:
            self._check_cohorts()  # one that has just become free to go may be ahead
        checker = WaitChecker(self._world, self._clock.time())
        for key in self._order:
            cohort = self._cohorts[self._members[key][0]] if key in self._members else None
            if key in self._due or (cohort and not self.follows_another(key) and checker.is_over(cohort.wait)):
                # Never as backlog, since all the others wait for this pass.
                self._queue.add(key, min(self._due.pop(key, QueueClass.AFFECTED), QueueClass.AFFECTED))
                if not self._calls_out(key):
                    self._turn, self._follows_a_pass = key, key in self._queue.active
                    return

    def _calls_out(self, key: str) -> bool:
        """Whether its decision may wait for a remote plugin, which must not hold up the line."""
        obj = self._world.object(key)
        profile = self._world.profile_of(obj) if obj else None
        return profile is not None and any(plugin.target for plugin in profile.plugins.values())
