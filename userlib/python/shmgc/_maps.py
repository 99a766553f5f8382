# SPDX-License-Identifier: MIT
"""The tables that processes change together."""
from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _shmgc
from ._proxy import Proxy
from ._ranges import Ranges
from ._sizes import estimate_size
from ._units import FOREVER, to_bytes, to_nanoseconds
from ._values import ABSENT, FrozenTable, Table

Key = Hashable
M = TypeVar("M", bound="Map")
CHANGE_BYTES = 512  # what a change takes until its batch is done, as the library reckons it


def lifetime(ttl: float | None) -> int:
    """For the library, to which 0 means the default."""
    if ttl is None:
        return 0
    if not ttl > 0:
        raise ValueError(f"ttl must be above 0 seconds, not {ttl!r}")
    return to_nanoseconds(ttl, "ttl")


def expiry_flags(keep_ttl: bool | None) -> int:
    """None leaves it to the operation: a put sets the time to live, and an increment keeps it."""
    return 0 if keep_ttl is None else _shmgc.KEEP_TTL if keep_ttl else _shmgc.RENEW_TTL


class Snapshot(Ranges, FrozenTable):
    """The entries that a table had at one moment. Only that of a SortedMap has ranges."""

    __slots__ = ()


class Map(Table, _shmgc.MapBase, MutableMapping[Any, Any]):
    """A table that any number of processes change at once. Its keys are a Dict's.

    Each change is atomic, and a loop sees the entries as they were when it began.
    """

    __slots__ = ()

    def incr(self, key: Key, delta: float = 1, *, create: bool = True) -> Any:
        """Add to an int or a float, and return the sum.

        An absent key counts as 0, or without `create` raises KeyError.
        """
        return self._incr(key, delta, 0, 0, create)

    def add(self, key: Key, value: object) -> bool:
        """Store the value if the key is absent, and say whether it was."""
        return self._apply((_shmgc.ADD, key, value, 0))

    def compare_and_set(self, key: Key, expected: object, value: object) -> bool:
        """Store the value if the key's value equals the expected one, and say whether it did."""
        return self._apply((_shmgc.EXPECT, key, expected, 0), (_shmgc.PUT, key, value, 0))

    def apply(self, *, put: Mapping[Any, object] = {}, incr: Mapping[Any, float] = {},
              delete: Iterable[Key] = (), expect: Mapping[Any, object] = {},
              absent: Iterable[Key] = ()) -> bool:
        """Make all the changes as one, or make none and return False.

        Keys in `expect` must have those values, and keys in `absent` must be absent. Deletions
        come first, then `put`, then `incr`.
        """
        return self._apply_all(put, incr, delete, expect, absent, 0, 0)

    def _apply_all(self, put: Mapping[Any, object], incr: Mapping[Any, float],
                   delete: Iterable[Key], expect: Mapping[Any, object], absent: Iterable[Key],
                   *expiry: int) -> bool:
        if isinstance(delete, (str, bytes)) or isinstance(absent, (str, bytes)):
            raise TypeError("delete and absent take a collection of keys, not one key")
        return self._apply(*((_shmgc.EXPECT, key, value, 0) for key, value in expect.items()),
                           *((_shmgc.ABSENT, key, None, 0) for key in absent),
                           *((_shmgc.DELETE, key, None, 0) for key in delete),
                           *((_shmgc.PUT, key, value, *expiry) for key, value in put.items()),
                           *((_shmgc.INCR, key, delta, *expiry) for key, delta in incr.items()))

    def setdefault(self, key: Key, default: object = None) -> Any:
        """Return the key's value, storing the default first if need be. One process wins."""
        return self._setdefault(key, default, 0)

    def _setdefault(self, key: Key, default: object, ttl_ns: int) -> Any:
        while (value := self.get(key, ABSENT)) is ABSENT:
            default = self._stored(default)
            if self._apply((_shmgc.ADD, key, default, ttl_ns)):
                return default
        return value

    def pop(self, key: Key, default: Any = ABSENT) -> Any:
        """Remove the key and return its value. Only one process gets it."""
        try:
            return self._pop(key)
        except KeyError:
            if default is ABSENT:
                raise
            return default

    def popitem(self) -> tuple[Any, Any]:
        """Remove any entry and return it."""
        while (key := next(iter(self), ABSENT)) is not ABSENT:
            try:
                return self._pop_item(key)
            except KeyError:
                continue
        raise KeyError("the map is empty")

    def clear(self) -> None:
        """Remove all entries at once."""
        self._clear()

    def snapshot(self) -> Snapshot:
        """The entries as they are now, in constant time."""
        frozen: Snapshot = self._frozen()
        return frozen

    def copy(self: M) -> M:
        """An independent table with the same entries, in constant time."""
        twin: M = self._copy()
        return twin

    def __copy__(self: M) -> M:
        return self.copy()


class SortedMap(Ranges, Map):
    """A map whose keys are in order: numbers by value, then str, then bytes, then all others."""

    __slots__ = ()

    def popitem(self, last: bool = True) -> tuple[Any, Any]:
        """Remove the entry with the greatest key, or else the least, and return it."""
        while keys := self._end_key(last):
            try:
                return self._pop_item(keys[0])
            except KeyError:
                continue
        raise KeyError("the map is empty")


class WeakMap(Map):
    """A map whose entries go when their values are collected, as in a WeakValueDictionary.

    A value must be a proxy of the same heap, since nothing would keep a copy. setdefault() also
    takes a plain container, and returns the proxy that keeps it.
    """

    __slots__ = ()

    def __setitem__(self, key: Key, value: object) -> None:
        self._apply((_shmgc.PUT, key, value, 0))

    def __bool__(self) -> bool:
        """Unlike len(), this stops at the first entry."""
        return any(True for _ in self)

    def _apply(self, *changes: tuple[Any, ...]) -> bool:
        for operation, _, value, *_ in changes:
            if operation in (_shmgc.PUT, _shmgc.ADD) and not (
                    isinstance(value, Proxy) and value._client.heap_id == self._client.heap_id):
                raise TypeError(
                    f"a weak map takes only proxies of its own heap, since nothing would keep a "
                    f"copy of this {type(value).__name__}; heap.put([value]) gives one")
        return super()._apply(*changes)


@dataclass(frozen=True)
class CacheStats:
    """Entries that have expired count until they are removed."""

    max_bytes: int
    entries: int
    bytes: int
    evictions: int
    expirations: int
    hits: int = 0
    misses: int = 0


class Cache(Map):
    """A map with a bound in bytes, whose entries can expire.

    A `ttl` is in seconds. None is the cache's default, and math.inf is no limit. With
    `keep_ttl`, an entry that exists keeps its expiry time, and `ttl` is for a new one.
    """

    __slots__ = ()

    def set(self, key: Key, value: object, ttl: float | None = None, *,
            keep_ttl: bool = False) -> None:
        """Store a value with a time to live."""
        self._apply((_shmgc.PUT, key, value, lifetime(ttl), expiry_flags(keep_ttl)))

    def add(self, key: Key, value: object, ttl: float | None = None) -> bool:
        """Store the value if the key is absent, and say whether it was."""
        return self._apply((_shmgc.ADD, key, value, lifetime(ttl)))

    def setdefault(self, key: Key, default: object = None, ttl: float | None = None) -> Any:
        """Return the key's value, storing the default first if need be. One process wins."""
        return self._setdefault(key, default, lifetime(ttl))

    def incr(self, key: Key, delta: float = 1, ttl: float | None = None, *, keep_ttl: bool = True,
             create: bool = True) -> Any:
        """As Map.incr(). By default, a counter that exists keeps its expiry time."""
        return self._incr(key, delta, lifetime(ttl), expiry_flags(keep_ttl), create)

    def compare_and_set(self, key: Key, expected: object, value: object, ttl: float | None = None,
                        *, keep_ttl: bool | None = None) -> bool:
        """As Map.compare_and_set(). By default the entry keeps its expiry time, or takes `ttl`."""
        flags = expiry_flags(ttl is None if keep_ttl is None else keep_ttl)
        return self._apply((_shmgc.EXPECT, key, expected, 0),
                           (_shmgc.PUT, key, value, lifetime(ttl), flags))

    def apply(self, *, put: Mapping[Any, object] = {}, incr: Mapping[Any, float] = {},
              delete: Iterable[Key] = (), expect: Mapping[Any, object] = {},
              absent: Iterable[Key] = (), ttl: float | None = None,
              keep_ttl: bool | None = None) -> bool:
        """As Map.apply(). By default `put` sets times to live, and `incr` keeps them."""
        return self._apply_all(put, incr, delete, expect, absent, lifetime(ttl),
                               expiry_flags(keep_ttl))

    def touch(self, key: Key, ttl: float | None = None) -> bool:
        """Give an entry a new time to live, and say whether it was there."""
        return self._apply((_shmgc.TOUCH, key, None, lifetime(ttl)))

    def configure(self, *, max_bytes: int | str, ttl: float | None = None) -> None:
        """Set the bound and the default time to live for all users, and evict down to the bound."""
        self._configure(to_bytes(max_bytes), lifetime(ttl))

    def ttl(self, key: Key) -> float:
        """The seconds that an entry has left, or math.inf."""
        expiry = self._expiry(key)
        return float("inf") if expiry == FOREVER else max(0, expiry - time.time_ns()) / 1e9

    def purge(self) -> int:
        """Remove the entries that have expired, and return their number."""
        return sum(iter(self._purge, 0))

    def stats(self) -> CacheStats:
        return CacheStats(*self._stats())

    def _could_fit(self, *changes: tuple[Any, ...]) -> bool:
        """Whether evicting could make room for changes that have raised MemoryError.

        The library knows only the one object that was refused, and not the rest of its value.
        """
        heap, stats = self.heap, self.stats()
        limit = min(stats.max_bytes, heap.stats().max_size)
        sizes = [estimate_size(change[2], heap.id, limit) for change in changes]
        if max(sizes, default=0) > limit:
            return False
        # An eighth more is for the builder's own objects, and for the gaps between objects.
        needed = sum(size + size // 8 + CHANGE_BYTES for size in sizes)
        if needed <= stats.bytes:
            return True
        heap.collect()  # until then, the part that was made counts as live
        room = heap.stats()
        return needed + room.live_bytes <= room.max_size + stats.bytes
