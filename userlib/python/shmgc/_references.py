# SPDX-License-Identifier: MIT
"""Passing values by reference: through share(), and through multiprocessing's and loky's picklers.

Three hooks keep a reference from outliving its use. A pickler that fails revokes the tickets that
it has made. A Connection that sends a pickle binds its tickets to the pipe. And whoever closes a
pipe that then has no reader revokes all that are bound to it.
"""
from __future__ import annotations

import functools
import os
import select
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from . import _shmgc, _tickets
from ._proxy import Proxy


class Reference:
    """Pickles as a reference to a proxy's value, and loads as a proxy."""

    def __init__(self, proxy: Proxy) -> None:
        self._proxy = proxy

    def __reduce__(self) -> tuple[Any, ...]:
        return self._proxy._by_reference()


def share(value: Any) -> Any:
    """Wrap proxies, so that any pickler passes them without a copy. Each pickle loads once."""
    if type(value) in (tuple, list):
        return type(value)(map(share, value))
    if type(value) is dict:
        return {key: share(item) for key, item in value.items()}
    return Reference(value) if isinstance(value, Proxy) else value


class Unloadable:
    """Stands for a reference that failed to load, and raises that failure when it is used.

    Raising it at once would kill a Pool's worker or its result thread, and so hang the Pool.
    """

    def __init__(self, error: Exception) -> None:
        object.__setattr__(self, "error", error)

    def __getattribute__(self, *arguments: Any) -> NoReturn:
        raise object.__getattribute__(self, "error")

    def __repr__(self) -> str:
        return f"<a shmgc reference that failed to load: {object.__getattribute__(self, 'error')}>"


for _name in ("setattr getitem setitem delitem iter len contains bool hash str format bytes call "
              "enter exit eq ne lt le gt ge").split():
    setattr(Unloadable, f"__{_name}__", Unloadable.__getattribute__)


def load_or_defer(load: Callable[..., object], *arguments: object) -> object:
    for argument in arguments:
        if type(argument) is Unloadable:
            return argument
    try:
        return load(*arguments)
    except Exception as error:
        return Unloadable(error.with_traceback(None))


def reduce_for_worker(thing: Any) -> tuple[Any, ...]:
    load, arguments = thing._by_reference() if isinstance(thing, Proxy) else thing.__reduce__()
    return load_or_defer, (load, *arguments)


class Unsent(threading.local):
    """The tickets of the last pickle that this thread has made."""

    tickets: list[bytes] = []


unsent = Unsent()


def revoke(tickets: list[bytes]) -> None:
    for ticket in tickets:
        _tickets.tell_heap(_tickets.heap_of(ticket), _shmgc.Client.revoke_ticket, ticket)


def noting_tickets(dump: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(dump)
    def wrapper(*arguments: Any, **keywords: Any) -> None:
        outer = _tickets.outgoing.tickets
        tickets = _tickets.outgoing.tickets = []
        try:
            dump(*arguments, **keywords)
        except BaseException:
            revoke(tickets)
            raise
        finally:
            _tickets.outgoing.tickets = outer
        unsent.tickets = tickets
    return wrapper


def carrier_of(descriptor: int) -> int:
    status = os.fstat(descriptor)
    return (status.st_dev << 48 ^ status.st_ino) % 2**64


def binding_tickets(send: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    @functools.wraps(send)
    def wrapper(connection: Any, data: Any) -> None:
        tickets, unsent.tickets = unsent.tickets, []
        if not tickets or tickets[-1] not in bytes(data):
            return send(connection, data)
        carrier = carrier_of(connection.fileno())
        for ticket in tickets:
            _tickets.tell_heap(_tickets.heap_of(ticket), _shmgc.Client.bind_ticket, ticket, carrier)
        try:
            send(connection, data)
        except ConnectionError:
            end_carrier(carrier)
            raise
    return wrapper


def end_carrier(carrier: int) -> None:
    for heap_id in _shmgc.heap_ids():
        _tickets.tell_heap(heap_id, _shmgc.Client.end_carrier, carrier)


def has_reader(descriptor: int) -> bool:
    """For a pipe's writing end, or a socket."""
    poller = select.poll()
    poller.register(descriptor, 0)
    return not poller.poll(0)


def open_witness(descriptor: int) -> int | None:
    """A descriptor that can still tell whether there is a reader once this one has been closed."""
    with suppress(OSError):
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            return os.open(f"/proc/self/fd/{descriptor}", os.O_WRONLY | os.O_NONBLOCK)
        return os.dup(descriptor)
    return None


def ending_carriers(close: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(close)
    def wrapper(connection: Any, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing() or not _shmgc.heap_ids():
            return close(connection)
        witness = open_witness(connection._handle)
        try:
            close(connection)
            if witness is not None and not has_reader(witness):
                end_carrier(carrier_of(witness))
        finally:
            if witness is not None:
                os.close(witness)
    return wrapper


def subclasses(kind: type) -> Iterator[type]:
    yield kind
    for child in type.__subclasses__(kind):
        yield from subclasses(child)


def hook_pickler(reduction: Any, others: list[type]) -> None:
    """Takes multiprocessing's or loky's module, and the classes that are not proxies."""
    for kind in (*subclasses(Proxy), Reference, *others):
        reduction.register(kind, reduce_for_worker)
    owner = reduction.ForkingPickler if reduction.__name__.startswith("multi") else reduction
    owner.dump = noting_tickets(owner.dump)
    _tickets.join_family()


def hook_connections(module: Any) -> None:
    module.Connection._send_bytes = binding_tickets(module.Connection._send_bytes)
    module.Connection._close = ending_carriers(module.Connection._close)
