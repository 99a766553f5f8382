# SPDX-License-Identifier: MIT
"""Awaiting channels, watches and locks."""
import asyncio
import errno
import functools
import os
import random
import subprocess
import threading

import pytest

from shmgc._awaiting import lines
from support import PATIENCE


def in_loop(test):
    """Also checks that the test leaves no task in a line."""
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), PATIENCE))
        assert not lines

    return run


async def suspended(coroutine):
    task = asyncio.ensure_future(coroutine)
    await asyncio.sleep(0)
    assert not task.done()
    return task


@in_loop
async def test_channels(heap):
    channel = heap.channel("c", capacity=1)
    with pytest.raises(TimeoutError):
        await channel.receive_async(timeout=0.01)
    descriptors = len(os.listdir("/proc/self/fd"))
    receivers = [await suspended(channel.receive_async(tag=1)) for _ in range(20)]
    assert len(os.listdir("/proc/self/fd")) == descriptors + 1
    tagged = await suspended(channel.receive_message_async(tag=2))
    for number in range(20):
        await channel.send_async([number], tag=1)
    assert [each[0] for each in await asyncio.gather(*receivers)] == list(range(20))
    await channel.send_async("last", tag=2)
    assert (await tagged).value == "last"

    taker = await suspended(channel.take_async())
    channel.send("job")
    with await taker as job:
        assert job.value == "job"
    assert channel.unfinished() == 0 and len(os.listdir("/proc/self/fd")) == descriptors


@in_loop
async def test_a_message_with_another_tag_wakes_nobody(heap):
    channel, attempts = heap.channel("c"), []
    receive = channel.receive
    channel.receive = lambda **options: attempts.append(1) or receive(**options)
    channel.send("other", tag=1)
    with pytest.raises(TimeoutError):
        await channel.receive_async(tag=2, timeout=0.05)
    assert len(attempts) <= 3


@in_loop
async def test_a_message_does_not_wake_every_task(heap):
    channel, attempts = heap.channel("c"), []
    receive = channel.receive
    channel.receive = lambda **options: attempts.append(1) or receive(**options)
    receivers = [await suspended(channel.receive_async()) for _ in range(30)]
    for number, receiver in enumerate(receivers):
        channel.send(number)
        assert await receiver == number
    assert len(attempts) <= 2 * len(receivers)


@in_loop
async def test_a_line_of_tasks_for_a_lock(heap):
    """It takes two descriptors, and goes on whichever of them leave."""
    lock = heap.lock("l")
    lock.acquire()
    descriptors = len(os.listdir("/proc/self/fd"))
    tasks = [await suspended(heap.lock("l").acquire_async()) for _ in range(100)]
    assert len(os.listdir("/proc/self/fd")) == descriptors + 2
    assert await lock.acquire_async(timeout=0.01) is False
    for task in tasks[:50] + tasks[51:99]:
        task.cancel()
    for task in tasks[50], tasks[99]:
        lock.release()
        assert await task is True
    lock.release()
    assert lock.acquire(timeout=0) and len(os.listdir("/proc/self/fd")) == descriptors


@in_loop
async def test_a_handlers_timeout_is_not_swallowed(heap):
    def handler(*_):
        raise TimeoutError("alarm")

    channel, alarms = heap.channel("c"), [handler]
    channel._message = lambda *_: alarms and alarms.pop()()
    channel.send("kept")
    with pytest.raises(TimeoutError, match="alarm"):
        await channel.receive_message_async()
    assert channel.receive(timeout=0) == "kept"


@in_loop
async def test_cancelling_loses_nothing(heap):
    """Each task is cancelled a few turns of the loop before or after what it waits for has come."""
    async def race(coroutine, event):
        task = await suspended(coroutine)
        event()
        for _ in range(turns.randrange(5)):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        outcomes.add(task.cancelled())
        return task

    turns, outcomes = random.Random(1), set()
    channel, lock = heap.channel("c", capacity=1), heap.lock("l")
    with heap.roots.watch("r") as watch:
        for number in range(15):
            task = await race(channel.receive_async(), lambda: channel.send(number))
            assert (channel.receive(timeout=0) if task.cancelled() else task.result()) == number

            channel.send("in the way")
            task = await race(channel.send_async(number), channel.receive)
            assert task.cancelled() or channel.receive(timeout=0) == number
            assert channel.unfinished() == 0

            task = await race(watch.wait_async(), lambda: heap.roots.update(r=number))
            if task.cancelled():
                watch.wait(0)

            assert lock.acquire(timeout=0)
            task = await race(lock.acquire_async(), lock.release)
            assert lock.acquire(timeout=0) is task.cancelled() and not lock.owner_died
            lock.release()
    assert outcomes == {True, False}


@in_loop
async def test_tasks_share_a_lock(heap):
    async def visit(number):
        async with lock:
            visits.append(number)
            await asyncio.sleep(0.001)
            visits.append(number)

    lock, visits = heap.lock("l"), []
    await asyncio.gather(*map(visit, range(10)))
    assert visits[::2] == visits[1::2] == list(range(10))
    with lock:
        assert await lock.acquire_async(timeout=0.01) is False
    assert await lock.acquire_async(timeout=0) is True


@in_loop
async def test_a_reset_ends_every_wait(named):
    channel, lock = named.channel("c", capacity=1), named.lock("l")
    channel.send("in the way")
    lock.acquire()
    waits = [lambda: channel.receive_async(tag=1), lambda: channel.send_async(1),
             lock.acquire_async]
    tasks = [await suspended(wait()) for wait in 2 * waits]
    subprocess.run(["shmgc", "reset", named.name], check=True)
    errors = await asyncio.gather(*tasks, return_exceptions=True)
    assert [error.errno for error in errors] == len(tasks) * [errno.ENOTCONN]


@in_loop
async def test_another_thread_ends_a_wait(heap):
    async def failure_after(action, coroutine):
        task = await suspended(coroutine)
        thread = threading.Thread(target=action)
        thread.start()
        await asyncio.wait([task])
        thread.join()
        return task.exception()

    channel, watch, lock = heap.channel("c"), heap.roots.watch("r"), heap.lock("l")
    assert (await failure_after(channel.cancel, channel.receive_async())).errno == errno.ECANCELED
    channel.resume()
    assert "channel is closed" in str(await failure_after(channel.close, channel.take_async()))
    assert "watch is closed" in str(await failure_after(watch.close, watch.wait_async()))
    lock.acquire()
    other = await suspended(lock.acquire_async())
    assert "heap is closed" in str(await failure_after(heap.close, heap.channel("c").take_async()))
    with pytest.raises(ValueError, match="heap is closed"):
        await other
