# SPDX-License-Identifier: MIT
"""Waiting in asyncio.

A coroutine repeats a call that does not wait, and in between awaits a descriptor. It has taken
nothing while it is suspended, so cancelling it loses nothing.

A loop's tasks that await the same thing stand in a line, and only the first of them does that. So
neither the descriptors nor the calls for each event grow with the number of tasks.
"""
from __future__ import annotations

import contextlib
import errno
import fcntl
import os
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ._units import FOREVER, patience

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """What to await. Tasks whose sources are equal stand in one line.

    `open` makes a descriptor, which is closed after use. interrupt() takes one of `owners`.
    """

    owners: tuple[object, ...]
    open: Callable[[], int] = field(compare=False)
    key: Hashable = None
    writable: bool = False


def duplicate(fd: int) -> int:
    """Descriptors 0 to 2 are the program's even while they are closed."""
    return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3)


class Waiter:
    """One task's place in a line."""

    def __init__(self, loop: asyncio.AbstractEventLoop, source: Source) -> None:
        self.loop, self.source = loop, source
        self.woken: asyncio.Future[None] | None = None
        self.fd: int | None = None
        self.line = lines.setdefault((loop, source), OrderedDict())
        self.line[self] = None

    def is_first(self) -> bool:
        return next(iter(self.line)) is self

    def wake(self) -> None:
        if self.woken and not self.woken.done():
            self.woken.set_result(None)

    async def sleep(self, deadline: float | None) -> None:
        """Until it is woken, the deadline comes, or it is first and its source is ready."""
        loop, writable = self.loop, self.source.writable
        self.woken = loop.create_future()
        timer = None if deadline is None else loop.call_at(deadline, self.wake)
        try:
            if self.is_first():
                self.fd = self.source.open()
                (loop.add_writer if writable else loop.add_reader)(self.fd, self.wake)
            await self.woken
        finally:
            if timer:
                timer.cancel()
            if self.fd is not None:
                (loop.remove_writer if writable else loop.remove_reader)(self.fd)
                self.close()

    def close(self) -> None:
        fd, self.fd = self.fd, None
        if fd is not None:
            os.close(fd)

    def leave(self) -> None:
        was_first = self.is_first()
        del self.line[self]
        if not self.line:
            lines.pop((self.loop, self.source), None)
        elif was_first and not self.loop.is_closed():
            next(iter(self.line)).wake()


# Each is a set in order of arrival. Only its loop's thread changes it.
lines: dict[tuple[asyncio.AbstractEventLoop, Source], OrderedDict[Waiter, None]] = {}


def wake_all(line: OrderedDict[Waiter, None]) -> None:
    for waiter in line:
        waiter.wake()


def interrupt(owner: object) -> None:
    """Make the tasks that await something of `owner` repeat their calls. Any thread may."""
    for (loop, source), line in lines.copy().items():
        if any(each is owner for each in source.owners):
            with contextlib.suppress(RuntimeError):  # the loop is closed
                loop.call_soon_threadsafe(wake_all, line)


def forget_inherited() -> None:
    """In a child of fork(). The loops are the parent's, so they are left alone."""
    while lines:
        for waiter in lines.popitem()[1]:
            waiter.close()


async def persist(attempt: Callable[[], T], source: Source, timeout: float | None) -> T:
    """Repeat `attempt` whenever `source` is ready, while it fails with ETIMEDOUT and time lasts."""
    import asyncio  # slow to import, and most programs never need it

    loop = asyncio.get_running_loop()
    nanoseconds = patience(timeout)
    deadline = None if nanoseconds == FOREVER else loop.time() + nanoseconds / 10**9
    waiter = Waiter(loop, source)  # before the first attempt, so that interrupt() cannot miss it
    try:
        if nanoseconds and not waiter.is_first():
            await waiter.sleep(deadline)
        while True:
            try:
                return attempt()
            except TimeoutError as error:
                # One without that number comes from a signal handler.
                if error.errno != errno.ETIMEDOUT or (deadline is not None
                                                      and loop.time() >= deadline):
                    raise
            await waiter.sleep(deadline)
    finally:
        waiter.leave()


os.register_at_fork(after_in_child=forget_inherited)
