# SPDX-License-Identifier: MIT
"""Heaps."""
from __future__ import annotations

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from . import _images, _json, _shmgc, _tickets
from ._awaiting import interrupt
from ._channel import Channel
from ._lock import Lock, Semaphore
from ._maps import Cache, Map, SortedMap, WeakMap, lifetime
from ._roots import Roots
from ._units import to_bytes
from ._values import ABSENT

M = TypeVar("M", bound=Map)


@dataclass(frozen=True)
class Stats:
    """A heap's figures. `live_bytes` is as of the last cycle; Heap.collect() runs one."""

    max_size: int
    limit_bytes: int
    committed_bytes: int
    used_bytes: int
    live_bytes: int
    metadata_bytes: int
    allocated_bytes: int
    reclaimed_bytes: int
    moved_bytes: int
    cycles: int
    young_cycles: int
    full_cycles: int
    pause_total_ns: int
    pause_max_ns: int
    clients: int
    roots: int
    pins: int
    tickets: int
    messages: int
    evictions: int
    damaged: bool
    host: str = "module"  # or "daemon"
    traces: int = 0  # collections of old objects that needed no full cycle
    tracing: bool = False  # one is under way
    delayed_ns: int = 0  # time for which writers were held back, so that it could keep up
    last_resorts: int = 0  # full cycles of a large heap that nobody asked for


def size_or_default(size: int | str | None) -> int:
    return 0 if size is None else to_bytes(size)


class Heap:
    """A garbage-collected heap that processes share.

    Without a name it is new, and lasts while any process uses it. With a name it must exist,
    unless `create` is set, and lasts until it is unlinked. Sizes are bytes or strings such as
    "4G". A new heap's `max_size` is "1G" unless given. For a heap that exists, a larger `max_size`
    raises the limit, and a smaller one, `min_size` and `mode` change nothing. A new heap's limit
    can be raised to 4 times `max_size`, or to `size_ceiling` if that is more.
    """

    __slots__ = ("_client", "__weakref__")

    def __init__(self, name: str | None = None, *, create: bool = False, exclusive: bool = False,
                 read_only: bool = False, max_size: int | str | None = None,
                 min_size: int | str = 0, mode: int = 0o600,
                 size_ceiling: int | str | None = None) -> None:
        if not 0 < mode <= 0o777:
            raise ValueError(f"mode must be permission bits, such as 0o660, not {mode:#o}")
        flags = ((_shmgc.CREATE if create or exclusive or name is None else 0)
                 | (_shmgc.EXCLUSIVE if exclusive else 0)
                 | (_shmgc.READ_ONLY if read_only else 0))
        sizes = (size_or_default(max_size), size_or_default(min_size or None),
                 size_or_default(size_ceiling))
        self._client = _tickets.attached(
            _tickets.attaching(lambda: _shmgc.open(name, flags, *sizes, mode)))

    @classmethod
    def restore(cls, file: _images.File, name: str | None = None, *,
                max_size: int | str | None = None, size_ceiling: int | str | None = None,
                progress: _images.Progress = None) -> Heap:
        """Make a new heap from an image that save() wrote. Without a name it is unnamed.

        Others can open it once it is complete. A file that is no whole image raises ValueError.
        """
        sizes = size_or_default(max_size), size_or_default(size_ceiling)
        client = _shmgc.restore(*_images.locate(file), progress, name, *sizes)
        return cls._around(_tickets.attached(client))

    @classmethod
    def _around(cls, client: _shmgc.Client) -> Heap:
        heap = cls.__new__(cls)
        heap._client = client
        return heap

    @property
    def name(self) -> str | None:
        return self._client.name() or None

    @property
    def id(self) -> int:
        return self._client.identity()[0]

    @property
    def read_only(self) -> bool:
        return self._client.identity()[1]

    @property
    def closed(self) -> bool:
        return self._client.closed

    @property
    def roots(self) -> Roots:
        return Roots(self)

    def put(self, value: object) -> Any:
        """Copy a value into the heap and return its proxy. Proxies in it are not copied."""
        return self._client.put(value)

    def load_json(self, file: str | bytes | os.PathLike[Any] | IO[Any], *,
                  lines: bool | None = None) -> Any:
        """Import a JSON document from a path or an open file, without making Python objects.

        With `lines`, the default for a name that ends in .jsonl or .ndjson, give a list of the
        file's documents.
        """
        if not isinstance(file, (str, bytes, os.PathLike)):
            return _json.read(self._client, file, lines)
        with open(file, "rb", buffering=0) as opened:
            return _json.read(self._client, opened, lines)

    def parse_json(self, text: str | bytes, *, lines: bool = False) -> Any:
        """Import a JSON text, or with `lines` JSON Lines as a list."""
        return self.load_json(io.BytesIO(_json.encode(text) if isinstance(text, str) else text),
                              lines=lines)

    def map(self, name: str | None = None) -> Map:
        """Make a map, or with a name give the one in that root, which is made if need be."""
        return self._table(Map, name, self._client.new_map)

    def sorted_map(self, name: str | None = None) -> SortedMap:
        """As map(), for a map whose keys are in order."""
        return self._table(SortedMap, name, self._client.new_sorted_map)

    def weak_map(self, name: str | None = None) -> WeakMap:
        """As map(), for a map that does not keep its values alive."""
        return self._table(WeakMap, name, self._client.new_weak_map)

    def cache(self, name: str | None = None, *, max_bytes: int | str,
              ttl: float | None = None) -> Cache:
        """As map(), for a cache. One that exists takes this bound and default time to live.

        A read-only heap changes neither, and `roots[name]` gives a cache as it is.
        """
        settings = to_bytes(max_bytes), lifetime(ttl)
        cache = self._table(Cache, name, lambda: self._client.new_cache(*settings))
        if not self.read_only:
            cache.configure(max_bytes=max_bytes, ttl=ttl)
        return cache

    def _table(self, kind: type[M], name: str | None, make: Callable[[], object]) -> M:
        if name is None:
            table = make()
        elif (table := self.roots.get(name, ABSENT)) is ABSENT:
            table = self.roots.setdefault(name, make())
        if not isinstance(table, kind) or type(table) is not kind:
            raise TypeError(f"root {name!r} holds a {type(table).__name__}, not a {kind.__name__}")
        return table

    def channel(self, name: str, *, capacity: int = 64) -> Channel:
        """Open a channel, which is made with room for `capacity` messages if need be."""
        if not 0 < capacity <= _shmgc.CAPACITY_MAX:
            raise ValueError(f"capacity must be from 1 to {_shmgc.CAPACITY_MAX}, not {capacity}")
        return Channel._open(self, name, capacity, create=True)

    def lock(self, name: str) -> Lock:
        """Give the lock with this name. It takes no memory while nobody holds or awaits it."""
        return Lock._named(self, name, 1)

    def semaphore(self, name: str, n: int) -> Semaphore:
        """As lock(), for a name that `n` can hold at once. All its users must give the same `n`."""
        return Semaphore._named(self, name, n)

    def collect(self) -> None:
        """Wait until the garbage has been reclaimed. A program never has to."""
        self._client.collect()

    def stats(self) -> Stats:
        return Stats(*self._client.stats())

    def resize(self, max_size: int | str) -> None:
        """Change the heap's limit. Only its owner may."""
        self._client.resize(to_bytes(max_size))

    def save(self, file: _images.File, *, progress: _images.Progress = None) -> None:
        """Write an image of the roots and channels, as of one moment, to a path or a descriptor.

        A file is replaced in one step. `progress` is called with the bytes so far and in all.
        """
        self._client.save(*_images.locate(file), progress)

    def close(self) -> None:
        """Close this handle. Its proxies then raise ValueError, but buffers stay readable."""
        self._client.close()
        interrupt(self._client)
        _tickets.received.pop(self._client.heap_id, None)

    def __enter__(self) -> Heap:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Heap):
            return NotImplemented
        return self._client.heap_id == other._client.heap_id

    def __hash__(self) -> int:
        return hash(self._client.heap_id)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_heap, _tickets.issue(self._client, self._client.ticket)

    def __repr__(self) -> str:
        if self.closed:
            return "<shmgc.Heap, closed>"
        name = self.name
        return f"<shmgc.Heap {self.id}, {repr(name) if name else 'unnamed'}>"


def load_heap(ticket: bytes, writable: bool) -> Heap:
    return Heap._around(_tickets.redeem(ticket, writable)[0])


def unlink(name: str) -> None:
    """Remove a heap's name. The heap lives on until nobody uses it."""
    _shmgc.unlink(name)
