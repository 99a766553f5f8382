# SPDX-License-Identifier: MIT
"""Named locks and semaphores, which the kernel releases if their holder dies."""
from __future__ import annotations

import errno
import operator
from typing import TYPE_CHECKING, Any, TypeVar

from . import _shmgc
from ._awaiting import Source, duplicate, persist
from ._units import patience

if TYPE_CHECKING:
    from ._heap import Heap

S = TypeVar("S", bound="Semaphore")


class NotYet(TimeoutError):
    """Unlike a TimeoutError from a signal handler, this is for nobody to see."""


class Semaphore(_shmgc.LockBase):
    """A name that at most `permits` threads or tasks hold at once, across all processes.

    Heap.semaphore() gives one. It is used as threading's is, but only a process that has acquired
    it can release it.
    """

    heap: Heap
    name: str
    permits: int

    @classmethod
    def _named(cls: type[S], heap: Heap, name: str, permits: int) -> S:
        if not 0 < operator.index(permits) < 2**32:
            raise ValueError(f"a semaphore must have from 1 to 2**32 - 1 permits, not {permits}")
        lock = heap._client.new_lock(cls, name, permits)
        lock.heap, lock.name, lock.permits = heap, name, permits
        return lock

    @staticmethod
    def _patience(blocking: object, timeout: float | None) -> int:
        """For LockBase.acquire(). As in threading, a time-out of -1 is none."""
        timeout = None if timeout == -1 else timeout
        if not blocking and timeout is not None:
            raise ValueError("a call that does not block cannot have a timeout")
        return patience(timeout) if blocking else 0

    async def acquire_async(self, timeout: float | None = None) -> bool:
        """As acquire(), for asyncio. If it is cancelled, it holds nothing."""
        claim: _shmgc.Claim | None = None

        def own_claim() -> _shmgc.Claim:
            """The task joins the kernel's queue only when it is the first of its loop."""
            nonlocal claim
            claim = claim or self._claim()
            return claim

        def attempt() -> None:
            if not own_claim().try_to_hold():
                raise NotYet(errno.ETIMEDOUT, "the lock is not free")

        source = Source((self.heap._client,), lambda: duplicate(own_claim().fileno()),
                        (self.name, self.permits))
        try:
            await persist(attempt, source, timeout)
        except BaseException as error:
            if claim:
                claim.cancel()
            if isinstance(error, NotYet):
                return False
            raise
        return True

    async def __aenter__(self: S) -> S:
        await self.acquire_async()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__(*exception)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.heap).semaphore, (self.heap, self.name, self.permits)

    def __repr__(self) -> str:
        return f"<shmgc.Semaphore {self.name!r} of {self.permits}>"


class Lock(Semaphore):
    """A semaphore with one permit. Heap.lock() gives one. It is not reentrant."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.heap).lock, (self.heap, self.name)

    def __repr__(self) -> str:
        return f"<shmgc.Lock {self.name!r}>"
