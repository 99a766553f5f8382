# SPDX-License-Identifier: MIT
"""References: pickles that hold a ticket, and can be loaded once on this machine."""
from __future__ import annotations

import errno
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from . import _shmgc
from ._units import to_nanoseconds

T = TypeVar("T")

KEPT_HEAPS = 2

linger_ms: int | None = None
family = 0

# A pool's worker drops its proxies after each task. Without these it would have to attach to the
# heap again for the next, and fault all its pages in again. By the heap's id, oldest first.
received: dict[int, _shmgc.Client] = {}


class Outgoing(threading.local):
    """The tickets in what multiprocessing is pickling on this thread, if it is."""

    tickets: list[bytes] | None = None


outgoing = Outgoing()


def set_ticket_linger(seconds: float) -> None:
    """Make this process's later references expire so long after it ends, whoever has the heap."""
    global linger_ms
    linger_ms = min(to_nanoseconds(seconds, "the linger time") // 10**6, 2**32 - 1)


def heap_of(ticket: bytes) -> int:
    return int.from_bytes(ticket[:8], sys.byteorder)


def tell_heap(heap_id: int, method: Callable[..., None], *arguments: object) -> None:
    """Call a client's method, unless the heap or the ticket has gone, and with it the need."""
    with suppress(OSError):
        if client := _shmgc.client_of(heap_id):
            method(client, *arguments)


def join_family() -> None:
    """The processes that multiprocessing starts have their parent's key, and so its family."""
    global family
    if process := getattr(sys.modules.get("multiprocessing.process"), "_current_process", None):
        wanted = int.from_bytes(process.authkey, "big") % (2**61 - 1) + 1
        if wanted != family:
            family = wanted
            for heap_id in _shmgc.heap_ids():
                tell_heap(heap_id, _shmgc.Client.join_family, family)


def attaching(attach: Callable[[], T]) -> T:
    """Call attach, and again if an attachment that only `received` keeps may be in the way."""
    try:
        return attach()
    except OSError as error:
        if error.errno not in (errno.ENOTCONN, errno.EBUSY) or not received:
            raise
    received.clear()
    return attach()


def attached(client: _shmgc.Client) -> _shmgc.Client:
    join_family()
    if family:
        tell_heap(client.identity()[0], _shmgc.Client.join_family, family)
    return client


def issue(client: _shmgc.Client, make: Callable[[int, int], bytes]) -> tuple[bytes, bool]:
    """What a reference holds: the arguments of redeem()."""
    if linger_ms is not None:
        ticket = make(0, linger_ms)
    elif outgoing.tickets is None:
        ticket = make(_shmgc.KEPT_BY_ALL, _shmgc.LINGER_MS)
    else:
        join_family()
        ticket = make(_shmgc.KEPT_BY_FAMILY, _shmgc.LINGER_MS)
    if outgoing.tickets is not None:
        outgoing.tickets.append(ticket)
    return ticket, not client.identity()[1]


def redeem(ticket: bytes, writable: bool) -> tuple[_shmgc.Client, Any]:
    heap_id = heap_of(ticket)
    kept = received.get(heap_id)
    if writable and kept and kept.identity()[1]:
        # A process attaches only once, so a read-only attachment has to end before it can write.
        received.pop(heap_id, None)
    del kept
    client, is_new, value = attaching(lambda: _shmgc.redeem(ticket, writable))
    if is_new and (keeper := _shmgc.client_of(heap_id)):
        received[heap_id] = attached(keeper)
        for old in list(received)[:-KEPT_HEAPS]:
            received.pop(old, None)
    return client, value


def load(ticket: bytes, writable: bool) -> Any:
    return redeem(ticket, writable)[1]
