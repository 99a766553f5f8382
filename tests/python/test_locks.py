# SPDX-License-Identifier: MIT
"""Locks and semaphores."""
import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import ForkingPickler

import pytest

import shmgc
from support import PATIENCE, fork, status_of, waiting


def die_holding(lock):
    def child():
        with lock:
            os.kill(os.getpid(), signal.SIGKILL)

    assert status_of(fork(child)) == -signal.SIGKILL


def test_a_lock(heap):
    lock = heap.lock("l")
    with lock as entered:
        assert entered is lock and not lock.owner_died
        start = time.monotonic()
        assert lock.acquire(timeout=0.02) is False and time.monotonic() - start >= 0.02
        assert not heap.lock("l").acquire(blocking=False)
        assert not ForkingPickler.loads(ForkingPickler.dumps(lock)).acquire(timeout=0)
        with pytest.raises(ValueError, match="limit of 1, not 2"):
            heap.semaphore("l", 2).acquire()
    assert heap.lock("l").acquire(timeout=-1) is True  # the hold outlasts that object
    assert not lock.acquire(False)
    lock.release()
    with pytest.raises(RuntimeError, match="does not hold <shmgc.Lock 'l'>"):
        lock.release()
    for bad in (lambda: heap.lock(""), lambda: heap.semaphore("s", 0),
                lambda: heap.semaphore("s", 2**32 + 1), lambda: lock.acquire(False, 1),
                lambda: lock.acquire(timeout=-2)):
        with pytest.raises(ValueError):
            bad()


def test_the_next_holder_is_told_of_a_death(heap):
    lock, pool = heap.lock("l"), heap.semaphore("s", 2)
    die_holding(lock)
    for died in True, False:
        with lock:
            assert lock.owner_died is died
    die_holding(pool)
    with pool, ThreadPoolExecutor(1) as thread:
        assert thread.submit(lambda: pool.acquire() and pool.owner_died).result() is False
        assert pool.owner_died and not pool.acquire(timeout=0)


@pytest.mark.parametrize("permits", [1, 2])
def test_threads_and_processes_exclude_each_other(heap, permits):
    def visit(_):
        with lock:
            assert counts.incr("inside") <= permits
            time.sleep(0.001)
            counts.apply(incr={"inside": -1, "visits": 1})

    def crowd():
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(visit, range(15)))

    lock, counts = heap.semaphore("l", permits), heap.map()
    assert [status_of(pid) for pid in [fork(crowd), fork(crowd)]] == [0, 0]
    assert counts["visits"] == 30


def test_a_child_holds_nothing(heap):
    def child():
        with pytest.raises(RuntimeError):
            lock.release()
        lock.__exit__(None, None, None)
        assert not lock.acquire(timeout=0)

    with heap.lock("l") as lock:
        assert status_of(fork(child)) == 0 and not lock.acquire(timeout=0)
    assert lock.acquire(timeout=0) and not lock.owner_died


def test_closing_the_heap_ends_holds_and_waits(named):
    name, lock = named.name, named.lock("l")
    lock.acquire()
    with waiting(lambda: lock.acquire(timeout=PATIENCE)) as (future,):
        named.close()
    assert repr(future.exception()) == "ValueError('the heap is closed')"
    del future
    with shmgc.Heap(name) as heap, heap.lock("l") as lock:
        assert lock.owner_died


def test_a_signal_never_leaves_a_lock_held(heap):
    def handler(*_):
        raise KeyboardInterrupt

    lock, previous = heap.lock("l"), signal.signal(signal.SIGALRM, handler)
    try:
        for round in range(100):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, (1 + 7 * round) / 10**6)
                while True:
                    with lock:
                        len("a call, after which handlers run")
            assert lock.acquire(timeout=0) and not lock.owner_died
            lock.release()
    finally:
        signal.signal(signal.SIGALRM, previous)
