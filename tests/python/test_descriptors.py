# SPDX-License-Identifier: MIT
"""Programs that close or replace descriptors, as daemons do. Each test runs in a child."""
import errno
import os

import pytest

import shmgc
from support import fork, status_of

FDS = range(3, 64)


def is_open(fd):
    return os.path.lexists(f"/proc/self/fd/{fd}")


def test_standard_descriptors_are_never_taken():
    def child():
        os.closerange(0, 3)
        heap = shmgc.Heap(max_size="1M")
        with heap.roots.watch("r"), heap.channel("c"):
            assert not any(map(is_open, range(3)))
            assert status_of(fork(grandchild)) == 0

    def grandchild():
        assert not any(map(is_open, range(3)))

    assert status_of(fork(child)) == 0


def test_replaced_descriptors_are_left_alone():
    def check_replacements():
        assert all(os.readlink(f"/proc/self/fd/{fd}") == "/dev/null" for fd in FDS)

    def child():
        os.closerange(FDS.start, FDS.stop)
        heap = shmgc.Heap(max_size="1M")
        watch = heap.roots.watch("r")
        null = os.open("/dev/null", os.O_RDONLY)
        for fd in FDS:
            os.dup2(null, fd)
        for call in heap.stats, watch.fileno, watch.wait:
            with pytest.raises(OSError, match="closed or replaced") as failure:
                call()
            assert failure.value.errno == errno.EBADF
        assert status_of(fork(check_replacements)) == 0
        watch.close()
        heap.close()
        check_replacements()

    assert status_of(fork(child)) == 0


def test_opening_again_recovers_the_heap(named):
    def child():
        name, table = named.name, named.map("m")
        os.closerange(FDS.start, 1024)
        with pytest.raises(OSError, match="open the heap again"):
            named.stats()
        with shmgc.Heap(name):
            table["k"] = b"x" * 1_000_000

    assert status_of(fork(child)) == 0
    assert len(named.map("m")["k"]) == 1_000_000


def test_a_child_does_not_renew_a_watch_over_the_program_s_file(heap):
    def grandchild():
        assert os.readlink(f"/proc/self/fd/{number}") == "/dev/null"

    def child():
        os.dup2(os.open("/dev/null", os.O_RDONLY), number)
        assert status_of(fork(grandchild)) == 0

    with heap.roots.watch("r") as watch:
        number = watch.fileno()
        assert status_of(fork(child)) == 0
