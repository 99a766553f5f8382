# SPDX-License-Identifier: MIT
"""A limit on each client's requests, which all the workers of a service enforce together.

usage: shmgc run -- python3 rate_limiter.py
"""
import multiprocessing as mp

import shmgc

LIMIT, WINDOW_SECONDS = 100, 3600


def allows(windows: shmgc.Cache, client: str) -> bool:
    # A client's first request starts its window. Later ones keep the counter's expiry time.
    return bool(windows.incr(client, ttl=WINDOW_SECONDS) <= LIMIT)


def serve(windows: shmgc.Cache, seconds: shmgc.Map) -> int:
    served = 0
    for _ in range(80):
        for client in ("alice", "bob"):
            if allows(windows, client):
                seconds.incr(client, 0.25)
                served += 1
    return served


def main() -> None:
    heap = shmgc.Heap(max_size="64M")
    windows, seconds = heap.cache("windows", max_bytes="16M"), heap.map("seconds")
    with mp.Pool(4) as pool:
        served = pool.starmap(serve, [(windows, seconds)] * 4)
    print("served:", sum(served), "of", sum(windows.values()))
    print("seconds used:", sorted(seconds.items()))


if __name__ == "__main__":
    main()
