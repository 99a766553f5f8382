# SPDX-License-Identifier: MIT
"""A Django cache backend that all of a machine's workers share.

    CACHES = {"default": {"BACKEND": "shmgc.django.ShmgcCache", "LOCATION": "mysite",
                          "OPTIONS": {"MAX_BYTES": "256M"}}}

As in Django's own backends, values are pickled, so the heap's writers must be trusted.
"""
from __future__ import annotations

import errno
import functools
import math
import os
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache  # type: ignore[import]
from django.core.exceptions import ImproperlyConfigured  # type: ignore[import]

from . import Cache, Heap
from ._units import to_bytes

F = TypeVar("F", bound=Callable[..., Any])

# Django's own two are accepted so that a project can change its BACKEND alone.
OPTIONS = {"MAX_BYTES", "MAX_SIZE", "MODE", "MAX_ENTRIES", "CULL_FREQUENCY"}

# Django makes a backend for each thread and task. They share these, by their settings.
opened: dict[tuple[str, int, int, int], Cache] = {}


def encode(value: object) -> object:
    """Integers stay as they are, so that the heap can add to them."""
    if type(value) is int and -2**63 <= value < 2**63:
        return value
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def decode(stored: Any) -> Any:
    return stored if type(stored) is int else pickle.loads(bytes(stored))


def check_owner(heap: Heap, wanted_mode: int) -> None:
    """Any user can take a free name, and would then choose the pickles that the site loads."""
    owner, mode = heap._client.owner_and_mode()
    writers = wanted_mode & 0o022
    if owner not in (0, os.geteuid()) and (not writers or mode & 0o022 & ~writers):
        raise ImproperlyConfigured(
            f"heap {heap.name!r} belongs to user {owner} and has mode {mode:#o}, so its pickles "
            "are not trusted; choose another LOCATION, or give that MODE to share it")


def reattaching(method: F) -> F:
    """Try once more if an operator has reset the heap or evicted this process."""
    @functools.wraps(method)
    def wrapper(self: ShmgcCache, *args: Any, **keywords: Any) -> Any:
        try:
            return method(self, *args, **keywords)
        except OSError as error:
            if error.errno != errno.ENOTCONN:
                raise
        for settings, cache in list(opened.items()):
            if settings[0] == self._settings[0] and opened.pop(settings, None) is not None:
                cache.heap.close()
        return method(self, *args, **keywords)
    return cast(F, wrapper)


class ShmgcCache(BaseCache):  # type: ignore[misc]
    """LOCATION names the heap. MAX_BYTES bounds the entries, and MAX_SIZE the heap."""

    def __init__(self, location: str, params: dict[str, Any]) -> None:
        super().__init__(params)
        options = params.get("OPTIONS", {})
        if unknown := set(options) - OPTIONS:
            raise ImproperlyConfigured(f"ShmgcCache has no option {', '.join(sorted(unknown))}")
        max_bytes = to_bytes(options.get("MAX_BYTES", "64M"))
        max_size = to_bytes(options.get("MAX_SIZE", 2 * max_bytes + (16 << 20)))
        self._settings = location or "django", max_bytes, max_size, options.get("MODE", 0o600)

    @property
    def _cache(self) -> Cache:
        cache = opened.get(self._settings)
        if cache is None:
            name, max_bytes, max_size, mode = self._settings
            heap = Heap(name, create=True, max_size=max_size, mode=mode)
            check_owner(heap, mode)
            cache = opened.setdefault(self._settings, heap.cache("django", max_bytes=max_bytes))
        return cache

    def _key(self, key: object, version: int | None) -> str:
        made: str = self.make_key(key, version=version)
        self.validate_key(made)
        return made

    def _ttl(self, timeout: Any) -> float:
        seconds = self.default_timeout if timeout is DEFAULT_TIMEOUT else timeout
        return math.inf if seconds is None else seconds

    @reattaching
    def get(self, key: object, default: object = None, version: int | None = None) -> Any:
        stored = self._cache.get(self._key(key, version))
        return default if stored is None else decode(stored)

    @reattaching
    def has_key(self, key: object, version: int | None = None) -> bool:
        return self._key(key, version) in self._cache

    @reattaching
    def set(self, key: object, value: object, timeout: Any = DEFAULT_TIMEOUT,
            version: int | None = None) -> None:
        name, stored, ttl = self._key(key, version), encode(value), self._ttl(timeout)
        if ttl > 0:
            try:
                return self._cache.set(name, stored, ttl)
            except ValueError:  # larger than the cache; the old value must not stay
                pass
        self._cache.pop(name, None)

    @reattaching
    def add(self, key: object, value: object, timeout: Any = DEFAULT_TIMEOUT,
            version: int | None = None) -> bool:
        name, stored, ttl = self._key(key, version), encode(value), self._ttl(timeout)
        try:
            return self._cache.add(name, stored, ttl) if ttl > 0 else name not in self._cache
        except ValueError:  # larger than the cache
            return False

    @reattaching
    def touch(self, key: object, timeout: Any = DEFAULT_TIMEOUT,
              version: int | None = None) -> bool:
        name, ttl = self._key(key, version), self._ttl(timeout)
        return self._cache.touch(name, ttl) if ttl > 0 else self._cache.pop(name, None) is not None

    @reattaching
    def incr(self, key: object, delta: Any = 1, version: int | None = None) -> Any:
        name, cache = self._key(key, version), self._cache
        if type(delta) is int:
            try:
                return cache.incr(name, delta, create=False)
            except (KeyError, TypeError, OverflowError):
                pass
        while (stored := cache.get(name)) is not None:
            total = decode(stored) + delta
            if cache.compare_and_set(name, stored, encode(total)):
                return total
        raise ValueError(f"Key '{name}' not found")

    @reattaching
    def delete(self, key: object, version: int | None = None) -> bool:
        return self._cache.pop(self._key(key, version), None) is not None

    @reattaching
    def clear(self) -> None:
        self._cache.clear()
