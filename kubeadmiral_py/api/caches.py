"""Caches that are bounded in bytes. A bound on entries alone is none, where users choose how large an entry is."""

import sys
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

import msgspec

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def footprint(value: object) -> int:
    """Roughly the bytes that a value keeps alive. A class with large parts says so in `__sizeof__`."""
    size = sys.getsizeof(value)
    if isinstance(value, msgspec.Struct):
        return size + sum(map(footprint, msgspec.structs.astuple(value)))
    if isinstance(value, dict):
        return size + sum(map(footprint, (*value, *value.values())))
    if isinstance(value, tuple | list | set | frozenset):
        return size + sum(map(footprint, value))
    return size


class SizedCache:
    """Starts afresh when it is full, so that a hit needs no bookkeeping. Each entry counts for `least` or more."""

    def __init__(self, budget: int, least: int = 0) -> None:
        self._budget, self._least, self._used = budget, least, 0
        self.entries: dict[Hashable, Any] = {}

    def add(self, key: Hashable, value: T) -> T:
        size = max(self._least, footprint(key) + footprint(value))
        if self._used + size > self._budget:
            self.entries.clear()
            self._used = 0
        self._used += size
        self.entries[key] = value
        return value


def sized_cache(budget: int) -> Callable[[Callable[[*Arguments], T]], Callable[[*Arguments], T]]:
    """Like `functools.lru_cache`, but it keeps about `budget` bytes of arguments and results."""

    def decorate(function: Callable[[*Arguments], T]) -> Callable[[*Arguments], T]:
        cache = SizedCache(budget)

        @wraps(function)
        def cached(*arguments: *Arguments) -> T:
            try:
                found: T = cache.entries[arguments]
            except KeyError:
                return cache.add(arguments, function(*arguments))
            return found

        return cached

    return decorate
