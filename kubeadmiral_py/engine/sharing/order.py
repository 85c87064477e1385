"""Handing out objects in the order in which they get room. Each admission changes that order."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.sharing.entitlements import Pledged
from kubeadmiral_py.engine.sharing.line import Standing, WaitingLine, lacking
from kubeadmiral_py.engine.sharing.usage import request_of
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Rank


class _Item(NamedTuple):
    borrows: bool
    rank: Rank
    arrival: int
    obj: FederatedObject


class ServingOrder:
    """A heap of namespaces, each with a heap of its objects.

    An admission can only move a namespace and its objects back. So each is judged again when it comes to the top.
    """

    def __init__(self, cache: AssumeCache, *, admits_all: bool = False) -> None:
        """With `admits_all`, each object that is taken counts as placed. That foretells the order."""
        self._cache, self._admits_all = cache, admits_all
        self._admitted: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._items: dict[str, list[_Item]] = {}  # by namespace
        self._heap: list[tuple[Standing, int, str]] = []
        self._latest: dict[str, tuple[Standing, int, str]] = {}  # each namespace's entry in the heap; others are stale
        self._keys: set[str] = set()
        self._arrivals = itertools.count()

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, obj: FederatedObject) -> None:
        if obj.key not in self._keys:
            self._keys.add(obj.key)
            item = _Item(self._borrows(obj), self._cache.rank(obj), next(self._arrivals), obj)
            items = self._items.setdefault(namespace := namespace_of(obj), [])
            heapq.heappush(items, item)
            if items[0] is item:
                self._judge(namespace)

    def __iter__(self) -> Iterator[str]:
        """Take the keys one by one, each by the shares at that moment."""
        while self._heap:
            entry = heapq.heappop(self._heap)
            if self._latest.get(namespace := entry[2]) is not entry:
                continue
            latest = self._judge(namespace)
            if self._heap[0] is not latest:
                continue
            obj = heapq.heappop(self._items[namespace]).obj
            self._keys.remove(obj.key)
            if self._admits_all:
                self._admitted[namespace].update(request_of(obj, lacking(obj)))
            if not self._items[namespace]:
                del self._items[namespace], self._latest[namespace]
            yield obj.key

    def _judge(self, namespace: str) -> tuple[Standing, int, str]:
        items = self._items[namespace]
        while not items[0].borrows and self._borrows(items[0].obj):
            heapq.heapreplace(items, items[0]._replace(borrows=True))
        borrows, rank, arrival, obj = items[0]
        share = self._cache.of(WaitingLine).share(obj, *self._pledged(namespace))
        entry = self._latest[namespace] = Standing(borrows, rank.minus_priority, *share, rank), arrival, namespace
        heapq.heappush(self._heap, entry)
        return entry

    def _borrows(self, obj: FederatedObject) -> bool:
        return self._cache.of(WaitingLine).borrows(obj, *self._pledged(namespace_of(obj)))

    def _pledged(self, namespace: str) -> list[Pledged]:
        return [Pledged(self._admitted[namespace], True)] if self._admits_all else []
