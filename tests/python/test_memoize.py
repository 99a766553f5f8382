# SPDX-License-Identifier: MIT
"""A result is computed once, whoever asks and whoever dies."""
import asyncio
import os
import signal
import subprocess

import pytest

import shmgc
from support import PATIENCE, eventually, fork, status_of


def test_arguments_choose_the_result(heap):
    cache, calls = heap.cache(max_bytes="1M"), []

    @shmgc.memoize(cache, ttl=1000, name="f")
    def function(*args, **keywords):
        calls.append(args)
        return [1 / args[0], keywords] if args else None

    assert function(1, a=1, b=2) == function(1.0, b=2, a=1) == [1, {"a": 1, "b": 2}]
    assert function() is function() is None and function(2, "x" * 10**5) == [0.5, {}]
    assert len(calls) == len(cache) == 3 and all(900 < cache.ttl(key) <= 1000 for key in cache)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            function(0)
    with pytest.raises(TypeError, match="unhashable"):
        function([])
    with pytest.raises(ValueError, match="give memoize a name"):
        shmgc.memoize(cache)(lambda: 1)


def test_others_wait_and_take_over_from_one_that_is_killed(named):
    @shmgc.memoize(named.map(), name="f")
    def function():
        if counts.incr("calls") == 1:
            signal.pause()
        return os.getpid()

    def waiters():
        return subprocess.check_output(["shmgc", "who", named.name], text=True).count("memoize")

    counts, answers = named.map(), named.channel("answers")
    first = fork(function)
    eventually(lambda: counts.get("calls") == 1)
    others = [fork(lambda: answers.send(function())) for _ in range(3)]
    eventually(lambda: waiters() == 4)
    os.kill(first, signal.SIGKILL)
    makers = {answers.receive(timeout=PATIENCE) for _ in others}
    assert [status_of(pid) for pid in (first, *others)] == [-signal.SIGKILL, 0, 0, 0]
    assert len(makers) == 1 and makers < set(others) and counts["calls"] == 2


def test_a_coroutine(heap):
    @shmgc.memoize(heap.map(), name="f")
    async def function(number):
        calls.append(number)
        await asyncio.sleep(0)
        return number + 1

    async def main():
        return await asyncio.gather(function(1), function(1), function(2))

    calls = []
    assert asyncio.run(main()) == [2, 2, 3] and calls == [1, 2]
