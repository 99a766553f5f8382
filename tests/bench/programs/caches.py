# SPDX-License-Identifier: MIT
"""usage: caches.py shmgc|lmdb|diskcache|redis COUNT

Set and get COUNT values of two kinds, one call each, over 1000 keys. A get gives plain objects.
"""
import contextlib
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

KEYS = 1000
PASSES = 3
VALUES = {"bytes": bytes(range(256)) * 8,
          "dict": {"id": 7, "name": "Ada Lovelace", "admin": False, "score": 0.5, "groups": [1, 2]}}

# A store's set and get, for bytes or else for other objects.
Calls = tuple[Callable[[str, Any], object], Callable[[str], Any]]
Store = Iterator[dict[str, Calls]]


def pickling(put: Callable[[str, bytes], object], get: Callable[[str], Any]) -> dict[str, Calls]:
    return {"bytes": (put, get),
            "dict": (lambda key, value: put(key, pickle.dumps(value, pickle.HIGHEST_PROTOCOL)),
                     lambda key: pickle.loads(get(key)))}


def open_shmgc(directory: str) -> Store:
    from shmgc import Heap, to_python  # type: ignore[import]
    cache = Heap(max_size="256M").cache(max_bytes="64M")
    yield {"bytes": (cache.__setitem__, cache.get),
           "dict": (cache.__setitem__, lambda key: to_python(cache.get(key)))}


def open_lmdb(directory: str) -> Store:
    import lmdb  # type: ignore[import]

    def put(key: str, value: bytes) -> None:
        with environment.begin(write=True) as transaction:
            transaction.put(key.encode(), value)

    def get(key: str) -> Any:
        with environment.begin() as transaction:
            return transaction.get(key.encode())

    environment = lmdb.open(directory, 256 << 20, sync=False, metasync=False, writemap=True,
                            meminit=False)
    yield pickling(put, get)


def open_diskcache(directory: str) -> Store:
    import diskcache  # type: ignore[import]
    cache = diskcache.Cache(directory, sqlite_synchronous=0)
    yield dict.fromkeys(VALUES, (cache.set, cache.get))


def open_redis(directory: str) -> Store:
    import redis  # type: ignore[import]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port),
                               "--save", "", "--dir", directory], stdout=subprocess.DEVNULL)
    try:
        client = redis.Redis("127.0.0.1", port)
        while server.poll() is None:
            with contextlib.suppress(redis.ConnectionError):
                client.ping()
                break
            time.sleep(0.05)
        yield pickling(client.set, client.get)
    finally:
        server.terminate()
        server.wait()


def measure(calls: Calls, value: object, keys: list[str]) -> tuple[float, float]:
    put, get = calls
    start = time.perf_counter_ns()
    for key in keys:
        put(key, value)
    middle = time.perf_counter_ns()
    for key in keys:
        get(key)
    return (middle - start) / len(keys), (time.perf_counter_ns() - middle) / len(keys)


def main(kind: str, count: int) -> None:
    keys, right = [f"page:{number * 7919 % KEYS}" for number in range(count)], 0
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        with contextlib.contextmanager(globals()[f"open_{kind}"])(directory) as store:
            for name, value in VALUES.items():
                sets, gets = zip(*(measure(store[name], value, keys) for _ in range(PASSES)))
                print(f"figure set_{name}_ns {min(sets)}\nfigure get_{name}_ns {min(gets)}")
                right += sum(repr(store[name][1](key)) == repr(value) for key in set(keys))
    print("figure checksum", right)


main(sys.argv[1], int(sys.argv[2]))
