# SPDX-License-Identifier: MIT
"""The cache backend, beside LocMemCache and under gunicorn."""
import datetime
import os
import random
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.cache.backends.locmem import LocMemCache
from django.core.exceptions import ImproperlyConfigured

import shmgc
from shmgc.django import ShmgcCache, opened
from support import PATIENCE, SOAK, eventually, fork, status_of
from test_gunicorn import request

VALUES = [None, True, 0, 7, 2**63 - 1, 2**70, 1.5, Decimal("0.1"), "text", b"x" * 5000, (1, [2]),
          {"a": {1}}, datetime.date(2024, 3, 1), range(3)]


@pytest.fixture
def location():
    name = f"django-{os.getpid()}"
    yield name
    opened.clear()
    shmgc.unlink(name)


def random_call(chance):
    def some(choices):
        return chance.sample(choices, chance.randrange(3))

    keys = ["a", "b", "é", 4]
    key, value = chance.choice(keys), chance.choice(VALUES)
    version = chance.choice([{}, {}, {"version": 2}])
    timeout = chance.choice([{}, *({"timeout": each} for each in (None, 0, -1, 5000, 9000.5))])
    return chance.choice([
        ("set", (key, value), {**version, **timeout}),
        ("add", (key, value), {**version, **timeout}),
        ("get", (key,), version), ("get", (key, "absent"), version), ("has_key", (key,), version),
        ("touch", (key,), {**version, **timeout}), ("delete", (key,), version),
        ("incr", (key, chance.choice([1, -3, 0.5, 2**63])), version), ("decr", (key,), version),
        ("get_or_set", (key, value), {**version, **timeout}), ("incr_version", (key,), version),
        ("get_many", (some(keys),), version), ("delete_many", (some(keys),), version),
        ("set_many", (dict(zip(some(keys), some(VALUES))),), {**version, **timeout}),
        ("__contains__", (key,), {}) if chance.randrange(20) else ("clear", (), {})])


def outcome(backend, name, args, keywords):
    try:
        return repr(getattr(backend, name)(*args, **keywords))
    except (TypeError, ValueError) as error:
        return repr(error)


def test_it_agrees_with_locmem(location):
    settings = {"KEY_PREFIX": "p", "TIMEOUT": 2000}
    ours, theirs = ShmgcCache(location, settings), LocMemCache(location, settings)
    chance = random.Random(int(os.environ.get("SHMGC_SEED", 1)))
    for _ in range(100000 if SOAK else 4000):
        call = random_call(chance)
        assert outcome(ours, *call) == outcome(theirs, *call), call
        now = datetime.datetime.now().timestamp()
        for key, expiry in list(theirs._expire_info.items()):
            # LocMemCache's delete() would still report an expired entry that nobody has read.
            if theirs._has_expired(key):
                theirs._delete(key)
            else:
                left = float("inf") if expiry is None else expiry - now
                assert ours._cache.ttl(key) == pytest.approx(left, abs=PATIENCE), call
        assert len(ours._cache) == len(theirs._cache)


def test_entries_expire_and_are_bounded(location):
    cache = ShmgcCache(location, {"OPTIONS": {"MAX_BYTES": "1M"}})
    cache.set("brief", 1, 0.01)
    eventually(lambda: cache.add("brief", 2))
    cache.set("brief", bytes(2 << 20))
    assert cache.get("brief") is None and not cache.add("brief", bytes(2 << 20))
    with pytest.raises(ImproperlyConfigured, match="MAX_BITES"):
        ShmgcCache(location, {"OPTIONS": {"MAX_BITES": 1}})


def test_add_and_incr_are_atomic(location):
    def work():
        for number in range(300):
            cache.incr("integer")
            cache.incr("decimal")
            cache.incr("winners", int(cache.add(number, os.getpid())))

    cache = ShmgcCache(location, {})
    cache.set_many({"integer": 0, "decimal": Decimal(0), "winners": 0})
    assert [status_of(pid) for pid in [fork(work) for _ in range(3)]] == [0] * 3
    assert [cache.get(key) for key in ("integer", "decimal", "winners")] == [900, 900, 300]


def test_it_comes_back_after_a_reset(location):
    cache = ShmgcCache(location, {})
    cache.set("a", 1)
    subprocess.run(["shmgc", "reset", location], check=True)
    assert cache.add("a", 2) and cache.get("a") == 2


def test_it_serves_while_workers_are_killed(location):
    def ask():
        while not done:
            replies.append(request(address, "/"))

    cache, replies, killed, done = ShmgcCache(location, {}), [], set(), False
    cache.set("requests", 0, None)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(3) as pool:
        address = listener.getsockname()
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", "--workers=3", "--preload", "--graceful-timeout=0",
             "--bind", f"fd://{listener.fileno()}", "django_site"], cwd=Path(__file__).parent,
            pass_fds=[listener.fileno()], env={**os.environ, "HEAP": location})
        try:
            clients = [pool.submit(ask) for _ in range(3)]
            for _ in range(100 if SOAK else 6):
                start = len(replies) + 20
                eventually(lambda: any(r and r[2] not in killed for r in replies[start:]))
                victim = next(r[2] for r in replies[start:] if r and r[2] not in killed)
                os.kill(victim, signal.SIGKILL)
                killed.add(victim)
        finally:
            done = True
            pool.shutdown()
            server.terminate()
            server.wait()

    assert [client.result() for client in clients] == [None] * 3
    numbers, makers, _ = zip(*filter(None, replies))
    assert len(set(numbers)) == len(numbers) >= len(replies) - len(killed)
    assert max(numbers) <= cache.get("requests") <= len(replies) and len(set(makers)) == 1


@pytest.mark.parametrize("found, wanted, trusted", [
    (0o666, 0o600, False), (0o600, 0o600, False), (0o666, 0o660, False), (0o660, 0o660, True)])
def test_another_users_heap_is_used_only_on_request(location, monkeypatch, found, wanted, trusted):
    heap = shmgc.Heap(location, create=True, mode=found)
    assert heap._client.owner_and_mode() == (os.geteuid(), found)
    if os.geteuid() == 0:
        subprocess.run(["shmgc", "set", location, "--owner", "12345"], check=True)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    cache = ShmgcCache(location, {"OPTIONS": {"MODE": wanted}})
    if trusted:
        assert cache.add("a", 1)
    else:
        with pytest.raises(ImproperlyConfigured, match="belongs to user"):
            cache.get("a")
