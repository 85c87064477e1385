"""Counting problems and placed replicas for the gauges, without a cost to scheduling.

Nothing is done until someone scrapes. Then only the objects that may have changed are diagnosed, a few at a time.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import ProblemKind, Usage, World, diagnose, namespace_of
from kubeadmiral_py.engine.features.limits.limit import Limits
from kubeadmiral_py.kube.clock import Clock

log = logging.getLogger(__name__)

_SLICE = 0.005  # seconds of work, before the event loop gets a turn
_REST = 9  # we pause for this multiple of the time worked, so counting uses at most a tenth of the CPU
_LONGEST_REST = 20.0
_SCRAPE_WAITS = 1.0
_VIOLATION_LASTS = 300.0  # seconds until we diagnose a violation again, since it can end without any event
_MOST_NOTED = 10_000
_CONCERNS_ALL = (kinds.PROFILE, kinds.WEBHOOK, kinds.TYPE_CONFIG, kinds.PLACEMENT_LIMIT)


class _Counted(msgspec.Struct, gc=False):
    """What one object adds to the gauges. To save memory, equal tuples are shared between objects."""

    version: str | None  # None if the object must be diagnosed again
    clusters: tuple[str, ...] = ()
    replicas: tuple[int, ...] = ()
    problems: tuple[tuple[ProblemKind, int], ...] = ()


class ProblemCounts:
    """The totals over the objects that this replica works on. `failing` has why each object's last pass failed."""

    def __init__(
        self, world: World, ownership: Ownership, failing: Mapping[str, str], is_busy: Callable[[], bool], clock: Clock
    ) -> None:
        self._world, self._ownership, self._failing = world, ownership, failing
        self._is_busy, self._clock = is_busy, clock
        self.objects = dict.fromkeys(ProblemKind, 0)
        self.replicas = dict.fromkeys(ProblemKind, 0)
        self.placed: Counter[str] = Counter()  # replicas, by cluster
        self._counted: dict[str, _Counted] = {}
        self._expires: dict[str, float] = {}
        self._changes: set[tuple[Kind, str]] = set()  # the policies and clusters that have changed
        self._all_changed = False
        self._shards, self._failed = frozenset[int](), frozenset[str]()
        self._asked: asyncio.Queue[asyncio.Event] | None = None

    def changed(self, kind: Kind, key: str, old: Any, new: Any) -> None:
        """Note changes to other kinds. We find changed objects by resourceVersion, as our own writes send no event."""
        if kind in kinds.STATUSES:
            if old != new and key in self._counted:
                self._counted[key].version = None
        elif (kind in _CONCERNS_ALL and old != new) or len(self._changes) > _MOST_NOTED:
            self._all_changed = True
        elif kind in kinds.POLICIES or (kind is kinds.CLUSTER and not (old and new and old.traits == new.traits)):
            self._changes.add((kind, key))

    async def refresh(self) -> None:
        """Call before a scrape. If counting takes over a second, the scrape gets the totals so far."""
        if self._asked is not None:
            self._asked.put_nowait(done := asyncio.Event())
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), _SCRAPE_WAITS)

    async def run(self) -> None:
        """Count whenever `refresh` asks. The pauses use real time, not the Clock, since they limit CPU use."""
        asked = self._asked = asyncio.Queue()
        rests_until = -math.inf
        try:
            while True:
                waiting = [await asked.get()]
                waiting += [asked.get_nowait() for _ in range(asked.qsize())]
                if time.monotonic() >= rests_until and (spent := await self._count()) > _SLICE:
                    rests_until = time.monotonic() + min(_REST * spent, _LONGEST_REST)
                for done in waiting:
                    done.set()
        finally:
            self._asked = None

    async def _count(self) -> float:
        """Count in short slices, and return roughly how many seconds that took."""
        spent, began = 0.0, time.monotonic()
        for _ in self.steps():
            if (worked := time.monotonic() - began) > _SLICE:
                await asyncio.sleep(_REST * _SLICE if self._is_busy() else 0)
                spent, began = spent + worked, time.monotonic()
        return spent

    def steps(self) -> Iterator[None]:
        """Bring the totals up to date. The world may change between steps, each of which is short."""
        world, counted = self._world, self._counted
        for keys in _batches(self._outdated()):
            for key in keys:
                if key in counted:
                    counted[key].version = None
            yield
        changed: list[str] = []
        for keys in _batches(list(counted)):
            changed += [key for key in keys if key not in world.objects]
            yield
        for keys in _batches(list(world.objects)):
            changed += [key for key in keys if key not in counted or counted[key].version != self._version(key)]
            yield
        # A quota is shared, so one workload's change can put its namespace's placed ones over it, or back under.
        if limited := world.assume_cache.of(Limits).by_namespace:
            touched = limited.keys() & {self._namespace(key) for key in changed}
            for keys in _batches(list(world.assume_cache.of(Usage).own) if touched else []):
                changed += [key for key in keys if self._namespace(key) in touched]
                yield
        for key in dict.fromkeys(changed):
            self._recount(key)
            yield

    def _outdated(self) -> list[str]:
        """The objects that have not changed themselves, but whose diagnosis may have."""
        changes, self._changes = self._changes, set()
        shards, failed, indexes = frozenset(self._ownership.active), frozenset(self._failing), self._world.indexes
        is_all, self._all_changed = self._all_changed or shards != self._shards, False
        outdated, self._shards, self._failed = set(failed ^ self._failed), shards, failed
        if is_all:
            return list(self._counted)
        now = self._clock.time()
        outdated.update(key for key, when in self._expires.items() if when <= now)
        for kind, name in changes:
            outdated.update(indexes.by_cluster[name] if kind is kinds.CLUSTER else indexes.by_policy[name])
        return list(outdated)

    def _version(self, key: str) -> str:
        obj = self._world.object(key)
        return obj.resource_version if obj else ""

    def _namespace(self, key: str) -> str:
        obj = self._world.object(key)
        return namespace_of(obj) if obj else kinds.split_key(key)[0]

    def _recount(self, key: str) -> None:
        if old := self._counted.pop(key, None):
            self._add(old, -1)
            self._expires.pop(key, None)
        if key in self._world.objects:
            new = self._counted[key] = self._of(key) if self._ownership.works_on(key) else _Counted(self._version(key))
            self._add(new, 1)

    def _of(self, key: str) -> _Counted:
        obj, now = self._world.object(key), self._clock.time()
        try:
            problems, placement, _, expires = diagnose(self._world, key, now, self._failing.get(key, ""))
        except Exception:  # a bug in the diagnosis must not stop the controller
            log.exception("cannot diagnose an object", extra={"object": key})
            return _Counted(self._version(key), problems=((ProblemKind.FAILING, 0),))
        found = tuple((problem.kind, problem.replicas) for problem in problems)
        if any(kind in (ProblemKind.VIOLATING, ProblemKind.LEFTOVER) for kind, _ in found):
            expires = min(expires, now + _VIOLATION_LASTS)
        if expires < math.inf:
            self._expires[key] = expires
        if obj is None:
            return _Counted("", problems=found)
        replicas = tuple(placement.running.get(name, 0) for name in obj.entries.placed)
        return _Counted(obj.resource_version, obj.entries.placed, _shared(replicas), _shared(found))

    def _add(self, counted: _Counted, sign: int) -> None:
        for name, replicas in zip(counted.clusters, counted.replicas, strict=True):
            self.placed[name] += sign * replicas
        for kind, replicas in counted.problems:
            self.objects[kind] += sign
            self.replicas[kind] += sign * replicas


@lru_cache(maxsize=1024)
def _shared(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return values


def _batches(keys: list[str], size: int = 1000) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
