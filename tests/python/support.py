# SPDX-License-Identifier: MIT
import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SOAK = bool(os.environ.get("SHMGC_SOAK"))
PATIENCE = 120


def live_bytes(heap):
    heap.collect()
    return heap.stats().live_bytes


def fork(function):
    """Run a function in a child, which exits with 0 unless the function raises."""
    if pid := os.fork():
        return pid
    try:
        function()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)


def status_of(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


@contextlib.contextmanager
def cycles(heap):
    """Have another process run cycles, one after another."""
    def collect():
        while True:
            heap.collect()
            time.sleep(0.005)

    pid = fork(collect)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
        assert status_of(pid) == -signal.SIGKILL


@contextlib.contextmanager
def control_c(delay=0.1):
    """Have a thread send SIGINT, which it can only do while the main one lets go of the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)


@contextlib.contextmanager
def waiting(*calls):
    """Give the futures of calls that have begun, each in a thread, and have let go of the GIL.

    Until the end of the block, no thread is made to give up the GIL.
    """
    def run(call):
        begun.release()
        return call()

    interval, begun = sys.getswitchinterval(), threading.Semaphore(0)
    sys.setswitchinterval(PATIENCE)
    try:
        with ThreadPoolExecutor(len(calls)) as pool:
            futures = [pool.submit(run, call) for call in calls]
            assert all(begun.acquire(timeout=PATIENCE) for _ in calls)
            yield futures
    finally:
        sys.setswitchinterval(interval)
