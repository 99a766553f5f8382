# SPDX-License-Identifier: MIT
"""Acknowledged receives, and receives that are interrupted."""
import gc
import os
import signal
import subprocess
import sys
import weakref

import pytest

import shmgc
from support import PATIENCE, SOAK, TOP, cycles, fork, live_bytes, status_of


class Interrupted(Exception):
    pass


@pytest.fixture
def alarm():
    def handler(*_):
        raise Interrupted

    previous = signal.signal(signal.SIGALRM, handler)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def test_a_job_is_acknowledged_or_given_up(heap):
    jobs = heap.channel("jobs")
    assert jobs and len(jobs) == 0
    jobs.send({"n": 1}, tag=3)
    jobs.send("second")
    with pytest.raises(ZeroDivisionError), jobs.take() as job:
        assert (len(jobs), jobs.unfinished()) == (1, 2)
        1 / 0
    jobs.take().give_up()
    jobs.take()  # dropped, and so given up
    with jobs.take(timeout=0) as job:
        assert (job.value, job.tag, job.deliveries) == ({"n": 1}, 3, 4)
    with jobs.take() as job:
        job.acknowledge()
        with pytest.raises(RuntimeError, match="already"):
            job.give_up()
    with pytest.raises(TimeoutError):
        jobs.take(timeout=0.01)
    assert (job.value, jobs.unfinished(), live_bytes(heap)) == ("second", 0, 0)


def test_a_job_outlasts_its_worker(heap):
    def die():
        with jobs.take():
            os.kill(os.getpid(), signal.SIGKILL)

    def leave_the_parents_block():
        with job, pytest.raises(RuntimeError, match="parent"):
            job.acknowledge()

    jobs = heap.channel("jobs")
    jobs.send([1])
    jobs.send([2])
    assert status_of(fork(die)) == -signal.SIGKILL
    with jobs.take() as job:
        assert (job.value, job.deliveries) == ([1], 2)
        assert status_of(fork(leave_the_parents_block)) == 0 and jobs.unfinished() == 2
        jobs.close()
    assert heap.channel("jobs").unfinished() == 1


def test_an_unreadable_message_does_not_block_the_channel(named):
    jobs = named.channel("jobs")
    subprocess.run([TOP / "build/tests/python-peer", "spoil", named.name], check=True)
    jobs.send("next")
    with pytest.raises(ValueError, match="(?i)utf-8"), jobs.take() as job:
        assert job.deliveries == 1
        job.value
    assert len(jobs) == 2
    with pytest.raises(ValueError, match="(?i)utf-8"):
        jobs.receive()
    assert jobs.receive(timeout=0) == "next" and not jobs.unfinished()


def test_an_unreadable_job_does_not_keep_its_frames(named):
    def work(local):
        job = jobs.take()
        with pytest.raises(ValueError):
            job.value
        return weakref.ref(local)

    jobs = named.channel("jobs")
    subprocess.run([TOP / "build/tests/python-peer", "spoil", named.name], check=True)
    local = work(Interrupted())
    gc.collect()
    assert local() is None and len(jobs) == 1


def test_a_receive_leaves_nothing_to_acknowledge(heap):
    """A signal during an acknowledgement would be handled after the return, and drop the result."""
    jobs = heap.channel("jobs")
    jobs._message = lambda *_: jobs.unfinished()
    jobs.send("only")
    assert jobs.receive_message() == 0


def test_a_signal_after_the_message_was_taken(heap, alarm):
    """The handler runs inside the receive, while that builds its result."""
    jobs = heap.channel("jobs")
    jobs._message = lambda *_: signal.raise_signal(signal.SIGALRM)
    jobs.send("first")
    jobs.send("second")
    with pytest.raises(Interrupted):
        jobs.receive_message()
    with jobs.take() as job:
        assert (job.value, job.deliveries) == ("first", 1)


def test_signals_at_random_lose_nothing(heap, alarm):
    jobs, received, interruptions = heap.channel("jobs"), [], 0
    ballast = heap.put([[i] for i in range(5000)])
    with cycles(heap):
        while interruptions < (5000 if SOAK else 100):
            number = len(received)
            jobs.send({"job": number})
            while len(received) == number:
                try:
                    signal.setitimer(signal.ITIMER_REAL, 1.1 ** (interruptions % 70) / 10**6)
                    # No bytecode runs between the receive and the store.
                    received.extend(map(shmgc.Channel.receive, [jobs]))
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except Interrupted:
                    interruptions += 1
                assert jobs.unfinished() == len(jobs) == number + 1 - len(received)
    assert [each["job"] for each in received] == list(range(len(received))) and ballast


def test_the_example():
    output = subprocess.check_output([sys.executable, TOP / "userlib/examples/job_queue.py"],
                                     text=True, timeout=PATIENCE)
    assert output == "sum of squares: 2470\nset aside: ['crash']\n"
