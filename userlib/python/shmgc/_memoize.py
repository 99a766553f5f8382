# SPDX-License-Identifier: MIT
"""Computing a function's result once for all processes."""
from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from . import _keys, _tagged
from ._lock import Lock
from ._maps import Cache, Map, WeakMap
from ._values import ABSENT

Function = Callable[..., Any]


class Call:
    """One set of arguments, and its place in the table."""

    def __init__(self, table: Map, ttl: float | None, name: str, args: tuple[Any, ...],
                 keywords: dict[str, Any]) -> None:
        from hashlib import blake2b  # slow to import
        key = name, args, tuple(sorted(keywords.items()))
        hash(key)
        self.table, self.ttl = table, ttl
        self.key = f"{name} {blake2b(_keys.identity(key), digest_size=20).hexdigest()}"

    def result(self) -> Any:
        return self.table.get(self.key, ABSENT)

    def lock(self) -> Lock:
        return self.table.heap.lock("memoize " + self.key.rpartition(" ")[2])

    def keep(self, value: object) -> Any:
        """Return the value as later callers will get it, unless it is evicted at once."""
        if isinstance(self.table, WeakMap):
            return self.table.setdefault(self.key, value)
        if isinstance(self.table, Cache):
            self.table.set(self.key, value, self.ttl)
        else:
            self.table[self.key] = value
        return self.table.get(self.key, value)


def memoize(table: Map, *, ttl: float | None = None,
            name: str | None = None) -> Callable[[Function], Function]:
    """Keep a function's results in a cache or a map, by its arguments, which must be keys.

    One caller computes a missing result while the others wait. If it raises or is killed, the next
    takes over. Functions with the same `name`, by default their module's and their own, are one.
    """
    if not isinstance(table, Map):
        raise TypeError("memoize takes a cache or a map, as in @shmgc.memoize(cache)")
    if ttl is not None and not isinstance(table, Cache):
        raise TypeError("only a cache's entries can have a ttl")

    def decorate(function: Function) -> Function:
        label = name or _tagged.full_name(function)
        if name is None and ("<" in label or inspect.ismethod(function)):
            raise ValueError(f"{label} may stand for many functions; give memoize a name")
        wrap = wrap_coroutine if inspect.iscoroutinefunction(function) else wrap_function
        return functools.wraps(function)(wrap(function, functools.partial(Call, table, ttl, label)))
    return decorate


def wrap_function(function: Function, find: Callable[..., Call]) -> Function:
    def wrapper(*args: Any, **keywords: Any) -> Any:
        call = find(args, keywords)
        if (value := call.result()) is ABSENT:
            with call.lock():
                if (value := call.result()) is ABSENT:
                    value = call.keep(function(*args, **keywords))
        return value
    return wrapper


def wrap_coroutine(function: Function, find: Callable[..., Call]) -> Function:
    async def wrapper(*args: Any, **keywords: Any) -> Any:
        call = find(args, keywords)
        if (value := call.result()) is ABSENT:
            async with call.lock():
                if (value := call.result()) is ABSENT:
                    value = call.keep(await function(*args, **keywords))
        return value
    return wrapper
